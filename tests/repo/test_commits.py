"""Git as the audit trail, and writes that meet other processes."""

import subprocess
import sys

import pytest

from engram_md import Draft
from tests.project import Project


@pytest.fixture
def committing(project):
    project.run("init", "--commit")
    return project


def subjects(project):
    return project.git("log", "--format=%s").splitlines()


def test_beside_code_a_save_rides_with_the_developers_commit(project):
    project.run("init")
    project.save("The cache is Redis.")
    assert subjects(project) == ["Start"]


def test_a_new_repository_of_memories_alone_commits_each_write(tmp_path):
    alone = Project(tmp_path)
    alone.git("init", "-q")
    alone.run("init")
    alone.save("decision", "Use `$(Redis)`.")
    assert (subjects(alone)[0], alone.dirty) == ("Add decision: Use `$(Redis)`.", "")


def test_a_commit_leaves_the_users_staged_and_unstaged_work_alone(committing):
    committing.git("update-index", "--index-version", "4")
    committing.write("app.py", "staged\n")
    committing.git("add", "app.py")
    committing.write("app.py", "unstaged\n")
    saved = committing.json("save", "The cache is Redis.")
    assert committing.git("show", "--name-only", "--format=") == f"memories/{saved['path']}"
    assert committing.dirty == "MM app.py"


def merging(project):
    project.git("switch", "-qc", "other")
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "other")


def refusing_hook(project):
    project.write("../hooks/pre-commit", "#!/bin/sh\necho not today >&2\nexit 1\n").chmod(0o755)
    project.git("config", "core.hooksPath", "../hooks")


@pytest.mark.parametrize(
    ("obstacle", "told"),
    [
        (merging, "a merge"),
        (refusing_hook, "not today"),
        (lambda project: project.git("switch", "-q", "--detach"), "detached"),
        (lambda project: project.git("config", "user.name", ""), "user.name"),
        (lambda project: project.note("a", "Edited by hand."), "uncommitted edits"),
    ],
)
def test_when_it_cannot_commit_the_write_stays_and_says_why(committing, obstacle, told):
    committing.note("a", "Text.")
    committing.commit("Before")
    obstacle(committing)
    assert told in committing.run("update", "a", "--tag", "new").stderr
    assert (subjects(committing)[0], committing.dirty) == ("Before", " M memories/a.md")


def test_a_linked_worktree_and_an_inherited_git_dir(committing, tmp_path, monkeypatch):
    committing.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked, stranger = Project(tmp_path / "linked"), Project.create(tmp_path / "stranger")
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(stranger.root / ".git"))
        saved = linked.save("The cache is Redis.")
        linked.run("show", saved)
    assert (len(subjects(linked)), subjects(stranger)) == (3, ["Start"])
    committing.git("worktree", "remove", str(linked.root))
    with committing.open() as store:
        assert saved in store.workspace.main.journal.uses()


def test_history_crosses_renames_and_has_what_only_the_journal_holds(project, store, clock):
    project.note("lookalike", "First wording of the cache note.")
    project.commit("Add another", date="2025-12-01")
    project.note("a", "First wording of the cache note.")
    project.commit("Add it", date="2026-01-01")
    project.git("mv", "memories/a.md", "memories/b.md")
    project.commit("Move it", date="2026-01-02")
    clock("2026-01-03")
    for text in ("Second wording.", "Third wording."):
        store.update("a", Draft(text))
    project.commit("Reword it", date="2026-01-04")
    versions = store.history("a").versions
    assert [(v.source, v.body.split()[0], v.author) for v in versions] == [
        ("git", "Third", "Test"),
        ("journal", "Second", None),
        ("git", "First", "Test"),
        ("git", "First", "Test"),
    ]
    assert versions[2].changed == ["path"]
    assert "id: a" in project.run("history", "a", "--full").stdout


def test_a_shallow_clone_says_that_history_is_incomplete(project, tmp_path):
    project.note("a", "Text.")
    project.commit()
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "shallow"))
    assert "incomplete" in Project(tmp_path / "shallow").run("history", "a").stderr


def test_sixteen_processes_saving_at_once_lose_nothing(committing):
    topics = [["--topic-key", "shared"] if number < 4 else [] for number in range(16)]
    running = [committing.process("save", f"Fact {n}.", *flags) for n, flags in enumerate(topics)]
    for process in running:
        assert (process.communicate()[0][:7], process.returncode) in (
            ("Created", 0),
            ("Updated", 0),
        )
    assert (len(committing.ids("list")), len(subjects(committing))) == (13, 18)
    assert len(committing.json("history", "shared")["versions"]) == 4
    assert committing.dirty == ""


# Dies, with no chance to tidy, just before its Nth operation on a file or call of git in `apply`.
DYING = """
import os, sys
import engram_md
from engram_md.lifecycle import gate

left, apply = int(sys.argv[1]), gate.apply

def watch(event, arguments):
    global left
    is_step = event in ("os.rename", "os.chmod", "os.remove", "subprocess.Popen")
    if is_step or (event == "open" and ".tmp" in str(arguments[0])):
        left -= 1
        if left < 0:
            os._exit(9)

gate.apply = lambda *arguments: (sys.addaudithook(watch), apply(*arguments))[1]
engram_md.open_store().supersede("old", "new")
"""


def test_a_kill_at_any_step_leaves_whole_files_and_a_usable_store(committing):
    committing.note("old", "We use MySQL.")
    committing.note("new", "We use Postgres.")
    committing.commit()
    start, kills = committing.git("rev-parse", "HEAD"), 0
    while subprocess.run([sys.executable, "-c", DYING, str(kills)]).returncode == 9:
        kills += 1
        listed = committing.json("list", "--all", "--full")["results"]
        assert sorted(hit["body"] for hit in listed) == ["We use MySQL.", "We use Postgres."]
        committing.run("supersede", "old", "new")
        assert committing.ids("list") == ["new"]
        assert ".tmp" not in committing.dirty
        committing.git("reset", "-q", "--hard", start)
    assert kills >= 12
    assert subjects(committing)[0].startswith("Supersede")
