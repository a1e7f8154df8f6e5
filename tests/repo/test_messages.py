import re

import pytest

from engram_md.memory.model import Scope
from engram_md.repo.change import Change

COMMANDS = [
    "#12", "acme/shop#12", "GH-12", "gh-12", "!12", "@someone", "@acme/team", "fixes SHOP-12",
    "https://github.com/acme/shop/issues/12", "https://gitlab.com/a/b/-/merge_requests/3",
    "[skip ci]", "[CI SKIP]", "[skip-ci]", "[ci_skip]", "[no ci]", "[actions skip]", "***NO_CI***",
]  # fmt: skip
LINES = [
    "Co-authored-by: A <a>", "skip-checks:true", "Signed-off-by :\n A", "Fixes: abc",
    "BREAKING CHANGE: all", "# ------------------------ >8 ------------------------", "---",
    "; note", "/close", "diff --git a/a b/a",
]  # fmt: skip


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_broken_in_the_subject_and_the_body(command):
    message = Change(Scope.PROJECT, (), f"Add: {command}", f"See {command}").message
    assert command not in message
    assert message.replace(" ", "").count(command.replace(" ", "")) == 2


@pytest.mark.parametrize("line", LINES)
def test_a_line_that_would_act_is_quoted(line):
    assert Change(Scope.PROJECT, (), "Add", f"One\n\n{line}").message == f"Add\n\nOne\n\n> {line}\n"


def test_our_own_lines_stay():
    details = "Decayed:\n- [mem:skip-a] C# and UTF-8 (unused)\n\nNote: fine"
    assert Change(Scope.PROJECT, (), "Decay", details).message == f"Decay\n\n{details}\n"


def test_a_save_commits_no_command(project):
    project.run("save", "Fixes #12, says @someone [skip ci]", "--commit")
    message = project.git("log", "-1", "--format=%B")
    assert "someone" in message
    assert not re.search(r"#\d|@\w|\[skip", message)
