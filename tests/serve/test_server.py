import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from engram_md.cli.servers import warm_path
from engram_md.serve import client
from engram_md.serve.server import listening
from tests.project import Project


def ask(project, *arguments, cwd=None, **variables):
    return client.ask(
        [*arguments], str(cwd or project.root), os.environ | variables, (False, False)
    )


@pytest.fixture(params=[True, False][not client.HAS_UNIX_SOCKETS :], ids=str)
def served(request, project, store, monkeypatch):
    """A server in this process, on a Unix socket and then as on Windows."""
    monkeypatch.setattr(client, "HAS_UNIX_SOCKETS", request.param)
    project.note("cache", "The cache is Redis.", expires="2099-01-01", check="print", anchors="src")
    project.write("memories/bad.md", "---\nid: a\nid: b\n---\n")
    project.write("src/a.py", "print(1)\n")
    with warm_path(store):
        yield project


def test_the_server_answers_as_the_command_would(served):
    for command in (["recall", "cache", "--no-touch"], ["search", "cache", "--json"], ["list"]):
        local = served.run(*command)
        assert ask(served, *command) == (0, local.stdout, local.stderr)


def test_it_honours_the_callers_folder_and_settings(served):
    status, out, _ = ask(served, "advise", "a.py", "--check", cwd=served.root / "src")
    assert status == 1 and "src/a.py:1" in out
    assert ask(served, "list", ENGRAM_MD_NOW="2100-01-01")[1] == "No memories.\n"
    assert "Redis" in ask(served, "--store", str(served.memories), "list", cwd=Path.home())[1]
    served.note("cache", "The cache is Valkey.")
    assert "Valkey" in ask(served, "recall", "cache")[1]


def test_it_declines_what_it_cannot_answer_faithfully(served, tmp_path, monkeypatch):
    assert ask(served, "list", ENGRAM_MD_MODEL="none") is None
    assert ask(served, "list", ENGRAM_MD_HOME=str(tmp_path)) is None
    assert ask(served, "show", "nothing") is ask(served, "save", "x") is None
    assert ask(Project.create(tmp_path / "other"), "list") is None
    monkeypatch.setattr(client, "__version__", "0.0.0")
    assert ask(served, "list") is None


def test_a_hook_does_not_wait_for_a_server_that_has_gone_silent(project, monkeypatch):
    monkeypatch.setattr(client, "_read_event", lambda: b"{}")
    monkeypatch.setattr(client, "HOOK_SECONDS", 0.05)
    monkeypatch.setattr(client, "HEARTBEAT_SECONDS", 600)
    released = threading.Event()
    with listening(project.memories, os.environ, lambda _: released.wait(60) and None):
        answer = ask(project, "hook", "codex")
        released.set()
    assert answer[:2] == (0, "") and "ran out of time" in answer[2]


def imported(project, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "engram_md", *arguments]
    done = subprocess.run(command, cwd=project.root, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_serve_spares_the_command_its_imports_and_a_dead_one_is_ignored(project):
    project.note("cache", "The cache is Redis.")
    server = project.process("serve")
    try:
        assert "Serving" in server.stderr.readline()
        assert "click" not in imported(project, "recall", "cache")
    finally:
        server.kill()
        server.communicate()
    assert "onnxruntime" in imported(project, "recall", "cache")


def test_help_show_and_list_load_no_model(project):
    project.note("cache", "The cache is Redis.")
    assert "engram_md.stores.open" not in imported(project, "--help")
    for command in (["list"], ["show", "cache"], ["status"], ["prime"]):
        assert not {"numpy", "onnxruntime", "faiss"} & imported(project, *command)
