"""Windows's search of the current folder cannot run here. A relative PATH has the same effect."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from engram_md.repo import programs
from engram_md.repo.programs import find_program, search_variables

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts"),
    pytest.mark.usefixtures("without_a_model"),
]
LIBRARY_USE = """
import os, engram_md
before = dict(os.environ)
with engram_md.open_store() as store:
    store.list(), store.history("a"), store.diff("HEAD")
assert {name: os.environ[name] for name in before} == before
assert not any(name.startswith("GIT_PYTHON") for name in os.environ)
"""


@pytest.fixture
def ran(project, tmp_path):
    """Fills the clone with programs, each of which makes the file that is returned."""
    project.note("a", "Text.")
    mark = tmp_path / "ran"
    for name in ("git", "bin/git", "myeditor"):
        project.write(name, f"#!/bin/sh\n: > '{mark}'\n").chmod(0o755)
    project.commit()
    return mark


def with_path(entry, **more):
    return os.environ | {"PATH": f"{entry}{os.pathsep}{os.environ['PATH']}", **more}


@pytest.mark.parametrize("entry", ["", ".", "bin"])
def test_the_library_runs_no_git_from_the_clone(project, ran, entry):
    subprocess.run([sys.executable, "-c", LIBRARY_USE], env=with_path(entry), check=True)
    assert not ran.exists()


def test_git_starts_nothing_from_the_clone(project, store, ran, monkeypatch):
    monkeypatch.setenv("PATH", with_path(".")["PATH"])
    store.folder.repository.ask("-c", "alias.edit=!myeditor", "edit")
    assert not ran.exists()


def test_the_command_takes_no_editor_or_module_from_the_clone(project, ran):
    project.write("click.py", f"open({str(ran)!r}, 'w')\n")
    _, err = project.process("edit", "a", env=with_path(".", EDITOR="myeditor")).communicate()
    assert "Editing failed" in err and not ran.exists()


def test_a_path_of_only_the_current_folder_finds_nothing(project, ran):
    assert find_program("git", {"PATH": "."}) is None
    assert shutil.which("git", path=search_variables({"PATH": "."})["PATH"] or ".") is None


def test_windows_gets_its_suffixes_and_its_switch(project, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "sys", SimpleNamespace(platform="win32"))
    for file in (project.root / "claude.exe", tmp_path / "claude.cmd", tmp_path / "git.cmd"):
        file.touch(0o755)
    environ = {"PATH": f'.{os.pathsep}"{tmp_path}"', "PATHEXT": ".EXE;.CMD;"}
    assert find_program("claude", environ) == str(tmp_path / "claude.cmd")
    assert find_program("git.exe", environ) is None
    assert search_variables(environ)["NODEFAULTCURRENTDIRECTORYINEXEPATH"] == "1"
