import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from engram_md.code.trees import GitTree, WorkTree
from engram_md.code.violations import new_violations
from tests.project import COMMAND, Project

OLD = "".join(f"print({number})\n" for number in range(150))
HOOKS = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())


@pytest.fixture
def branch(project):
    """On a branch, with a rule that `main` already breaks many times."""
    project.note("quiet", "Never print.", type="rule", check="'^\\s*print\\('")
    project.write("old.py", OLD)
    project.commit()
    project.git("switch", "-qc", "work")
    return project


def new(project, *arguments, since="main"):
    found = project.json("advise", "--since", since, *arguments)["violations"]
    return [(violation["path"], violation["line"]) for violation in found]


def test_only_added_lines_fail(branch):
    branch.run("advise", "--check", "--since", "main")
    branch.write("old.py", f"# A comment.\n\n{OLD}")
    branch.run("advise", "--check", "--since", "main")
    branch.write("old.py", f"{OLD}print('new')\n")
    branch.commit()
    branch.write("untracked.py", "pass\nprint(1)\n")
    assert new(branch) == [("old.py", 151), ("untracked.py", 2)]
    assert (new(branch, "old.py"), new(branch, "app.py")) == ([("old.py", 151)], [])
    branch.run("advise", "--check", "--since", "main", exit=1)


def test_what_the_other_branch_did_since_is_not_new(branch):
    branch.git("switch", "-q", "main")
    branch.write("old.py", "pass\n")
    branch.commit()
    branch.git("switch", "-q", "work")
    assert new(branch) == []


def test_a_rename_or_other_line_ends_add_no_lines(branch):
    (branch.root / "old.py").rename(branch.root / "moved.py")
    branch.write("app.py", "print('hello')\r\n")
    assert new(branch) == []
    branch.git("add", "-A")
    assert new(branch) == new(branch, "--staged") == []
    branch.write("moved.py", f"print('new')\n{OLD}")
    assert new(branch) == [("moved.py", 1)]


def test_staged_takes_the_branch_and_the_staging_area(branch):
    branch.write("a.py", "print(1)\n")
    branch.commit()
    branch.write("b.py", "print(1)\n")
    branch.git("add", "b.py")
    branch.write("b.py", "pass\n")
    branch.write("c.py", "print(1)\n")
    assert new(branch, "--staged") == [("a.py", 1), ("b.py", 1)]


def test_a_match_of_several_lines_counts_if_any_is_added(project):
    project.note("m", "Never swallow errors.", type="rule", check="'except:\\s+pass\\s*'")
    project.write("a.py", "except:\n    log()\nexcept:\n    pass\n")
    project.commit()
    project.write("a.py", "except:\n    pass\nexcept:\n    pass\n\nmore()\n")
    assert new(project, since="HEAD") == [("a.py", 1)]


def test_names_content_and_attributes_hide_no_line(branch):
    branch.write(".gitattributes", "* -diff\n")
    names = ["a b.py", "größe.py"]
    for name in names:
        branch.write(name, f"++ other.py\ndiff --git a b\n@@ -1 +9 @@\nprint({name!r})")
    branch.commit()
    assert new(branch) == [(name, 4) for name in names]


def test_a_bad_revision_and_a_shallow_clone_say_what_to_do(branch, tmp_path):
    assert "not a commit" in branch.run("advise", "--since", "nope", exit=2).stderr
    branch.commit()
    options = ("-q", "--depth=1", "--no-single-branch")
    branch.git("clone", *options, branch.root.as_uri(), str(tmp_path / "clone"))
    refused = Project(tmp_path / "clone").run("advise", "--since", "origin/main", exit=1)
    assert "--unshallow" in refused.stderr


def test_the_commit_hook_refuses_new_lines_from_the_first_commit_on(tmp_path):
    project = Project(tmp_path / "fresh")
    project.note("quiet", "Never print.", type="rule", check="print")
    project.git("init", "-q")
    [entry] = [hook["entry"].split()[1:] for hook in HOOKS if hook["id"] == "engram-md-check"]
    script = f"#!/bin/sh\nexec {shlex.join([*COMMAND, *entry])}\n"
    project.write(".git/hooks/pre-commit", script).chmod(0o755)
    project.write("a.py", "print(1)\n")
    with pytest.raises(AssertionError, match=r"a\.py:1: breaks"):
        project.commit()
    project.git("commit", "-qm", "Old", "--no-verify")
    project.write("a.py", "print(1)\npass\n")
    project.git("commit", "-qam", "Fine")
    project.write("a.py", "print(1)\npass\nprint(2)\n")
    with pytest.raises(AssertionError, match=r"a\.py:3: breaks"):
        project.git("commit", "-qam", "New")


def test_new_violations_start_git_no_more_for_more_files_and_rules(branch, store, monkeypatch):
    for number in range(250):
        branch.write(f"src/{number}.py", f"pass\nprint({number})\n")
    branch.commit()
    folder, memories = store.folder, [hit.memory for hit in store.list()] * 3
    repository = folder.repository
    committed = GitTree(folder, repository, repository.tree("HEAD"))
    started, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: started.append(a) or run(*a, **k))
    found = new_violations(memories, committed, repository, "main", "HEAD")
    assert (len(found), len(started)) == (750, 2)
    assert new_violations(memories, WorkTree(folder), repository, "main") == found


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_a_plain_move_with_an_edit_adds_only_the_edit(branch, start):
    branch.write("old.py", start + OLD)
    branch.commit()
    (branch.root / "old.py").unlink()
    branch.write("moved.py", f"{start}{OLD}print('new')\nprint(7)\n")
    branch.write("other.py", "print(1)\nsomething_else_entirely()\n")
    assert new(branch, since="HEAD") == [("moved.py", 151), ("moved.py", 152), ("other.py", 1)]


def test_a_link_does_not_add_the_lines_of_its_target(branch):
    (branch.root / "app.py").unlink()
    for name in ("app.py", "link.py"):
        (branch.root / name).symlink_to("old.py")
    assert new(branch) == []


def test_what_a_merge_in_progress_brings_is_not_new(branch):
    branch.write("mine.py", "print(1)\n")
    branch.commit()
    branch.git("switch", "-q", "main")
    branch.write("theirs.py", "print(1)\n")
    branch.commit()
    branch.git("switch", "-q", "work")
    branch.git("merge", "--no-commit", "main")
    assert new(branch, "--staged", since="HEAD") == []
    branch.write("theirs.py", "print(1)\nprint(2)\n")
    assert new(branch) == [("mine.py", 1), ("theirs.py", 2)]


def test_a_repository_without_a_store_is_told_that_it_needs_one(tmp_path):
    project = Project(tmp_path / "bare")
    project.write("a.py", "pass\n")
    project.git("init", "-q")
    assert "needs a store" in project.run("advise", "--staged", exit=1).stderr
