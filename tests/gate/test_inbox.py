import os
import shutil

import pytest

from engram_md.repo import inbox
from engram_md.repo.state import user_folder
from tests.project import Project, bodies

RULE = "Never edit a shipped migration."
NOTE = "We decided to bill monthly from June."


def waiting(project):
    return [proposal["title"] for proposal in project.json("review")["proposals"]]


def kept(project, pattern):
    return sorted((project.root / ".git/engram-md-inbox").glob(f"*/{pattern}"))


def as_released(project):
    """Leaves a proposal and a note where earlier releases kept them."""
    project.save("rule", RULE)
    project.run("observe", NOTE)
    [place] = (project.root / ".git/engram-md-inbox").iterdir()
    shutil.move(place, project.memories / "inbox")


@pytest.fixture
def worktree(project):
    project.note("base", "Billing is in Postgres.")
    project.commit()
    project.git("worktree", "add", "-q", "../other")
    return Project(project.root.parent / "other")


def test_a_planted_proposal_cannot_write_outside_the_memories(project):
    proposed = project.json("save", "rule", "Text")
    [file] = kept(project, "*.json")
    file.write_text(file.read_text().replace(proposed["path"], "../app.py"))
    assert (
        "not a usable proposal" in project.run("review", "--accept", proposed["id"], exit=1).stderr
    )
    assert project.dirty == ""


def test_the_inbox_outlives_a_worktree_a_clean_and_the_index(project, worktree):
    worktree.write("memories/inbox/.gitignore", "!*\n")
    worktree.commit()
    proposal = worktree.save("rule", RULE)
    worktree.run("observe", NOTE)
    assert worktree.git("status", "--porcelain", "--ignored") == ""
    project.git("worktree", "remove", "../other")
    project.git("clean", "-xfdq")
    shutil.rmtree(project.root / ".git/engram-md")
    project.run("review", "--accept", proposal)
    assert RULE in bodies(project)
    assert NOTE in project.run("ss", "--notes").stdout


def test_a_proposal_waits_for_a_work_tree_that_it_fits(project, worktree):
    local = worktree.save("Invoices have numbers.")
    linked = worktree.save("rule", "Never reuse a number.", "--depends-on", local)
    topical = worktree.save("rule", "Indent with tabs.", "--topic-key", "indent")
    project.note("spaces", "Indent with spaces.", topic_key="indent")
    assert local in project.run("review", "--accept", linked, exit=1).stderr
    assert "belongs to spaces" in project.run("review", "--accept", topical, exit=1).stderr
    worktree.run("review", "--accept", linked, "--accept", topical)
    assert waiting(project) == []


def test_a_proposal_does_not_replace_another_of_the_same_id(project):
    project.write("memories/engram.toml", 'gate = ["all"]\n')
    for text in ("First half.", "Second half."):
        project.run("session", "summary", text, "--session", "work")
    assert len(waiting(project)) == 2


@pytest.mark.parametrize("ignored", ["*\n", "*.tmp\n"])
def test_an_old_inbox_is_read_in_place_and_moved_by_a_write(project, ignored):
    as_released(project)
    project.write("memories/inbox/.gitignore", ignored)
    mine = project.write("memories/inbox/notes/mine.md", "Shopping list")
    status = project.dirty
    assert (waiting(project), project.dirty) == ([RULE], status)
    project.save("CI runs on Debian.")
    assert [*(project.memories / "inbox").rglob("[!.]*.*")] == [mine]
    assert waiting(project) == [RULE]
    assert NOTE in project.run("ss", "--notes").stdout


@pytest.mark.parametrize("way", ["tracked", "link", "submodule"])
def test_a_clone_cannot_plant_a_proposal_or_a_note(project, way):
    as_released(project)
    if way == "link":
        (project.memories / "inbox").rename(project.root / "elsewhere")
        (project.memories / "inbox").symlink_to("../elsewhere")
    if way == "submodule":
        project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},memories/inbox")
    else:
        project.commit()
    status = project.dirty
    assert waiting(project) == []
    assert "passed over" in project.run("ss", "--notes", exit=1).stderr
    project.run("observe", "A new note")
    assert (project.dirty, len(kept(project, "**/*.*"))) == (status, 1)


def test_a_store_without_git_keeps_its_inbox_out_of_the_folder_and_the_cache(tmp_path):
    plain = Project(tmp_path / "plain")
    plain.note("base", "Billing is in Postgres.")
    plain.save("rule", RULE)
    assert [file.name for file in plain.memories.iterdir()] == ["base.md"]
    shutil.rmtree(user_folder("cache", os.environ) / "stores")
    plain.git("init", "-q")
    assert waiting(plain) == [RULE]
    assert len(kept(plain, "*.json")) == 1


def test_a_sandbox_that_cannot_write_to_git_proposes_and_decides(project, monkeypatch):
    earlier = project.save("rule", "Never use eval.")
    writable, unlink = inbox.make_writable, inbox.Path.unlink

    def refuse(path, missing_ok=False):
        if "engram-md-inbox" in path.parts:
            raise PermissionError
        unlink(path, missing_ok)

    with monkeypatch.context() as sandbox:
        sandbox.setattr(inbox, "make_writable", lambda p: ".git" not in p.parts and writable(p))
        sandbox.setattr(inbox.Path, "unlink", refuse)
        project.save("rule", RULE)
        project.run("review", "--reject", earlier)
    assert waiting(project) == [RULE]
    assert [RULE in file.read_text() for file in kept(project, "*.json")].count(True) == 1
