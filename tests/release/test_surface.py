"""What a release's manual showed still works. More may be added."""

import os
import shutil

import pytest

from tests.release import cases, pins, surface


@pytest.fixture
def scene(old, ids, monkeypatch):
    cases.set_scene(old, ids, monkeypatch)
    return old


def assert_kept(pinned, found):
    assert pinned
    if broken := pins.breaks(pinned, found):
        pytest.fail("\n".join(["A released interface has changed:", *broken]), pytrace=False)


def test_python_names_and_signatures(release):
    pinned = pins.read(release / "python.txt")
    assert_kept(pinned, surface.python_names(pinned["engram_md"]))


def test_commands_arguments_and_flags(release):
    pinned = pins.read(release / "commands.txt")
    assert_kept(pinned, surface.commands(pinned))


def test_json_keys_and_exit_codes(release, scene, ids, monkeypatch):
    # `setup` has a note to give only where the command is not installed.
    folders = (one for one in os.get_exec_path() if not shutil.which("engram-md", path=one))
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    pinned = pins.read(release / "output.txt")
    assert_kept(pinned, surface.outputs(scene, ids, pinned))


@pytest.mark.usefixtures("forked")
def test_mcp_tools_and_arguments(project):
    # Servers are slow to start, and their tools do not depend on the store.
    found = surface.mcp_tools(project, cases.MCP_SERVERS)
    for release in pins.RELEASES:
        assert_kept(pins.read(release / "mcp.txt"), found)


@pytest.mark.usefixtures("forked")
def test_board_routes_and_keys(release, scene, ids):
    pinned = pins.read(release / "board.txt")
    assert_kept(pinned, surface.board_routes(scene, ids, pinned))


def test_arguments_of_one_kind_keep_their_order(project):
    project.note("first", "Builds run on Debian.")
    project.note("second", "Builds run on Alpine.")
    project.commit()
    project.run("link", "second", "replaces", "first")
    project.run("supersede", "first", "second")
    second = project.json("show", "second")
    assert second["relations"][0]["target"] == "first"
    assert second["supersedes"] == ["first"]
    project.commit()
    assert project.json("diff", "HEAD~1", "HEAD")["changes"]


def test_a_hook_exits_0_whatever_it_is_given(project):
    hook = project.process("hook", "no-such-host")
    hook.communicate(timeout=60)
    assert hook.returncode == 0
