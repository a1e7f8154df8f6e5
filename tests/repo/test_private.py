"""What git ignores is private, however a cloned repository tries to reach it."""

import json
import os

import pytest

from engram_md.repo.private import Fence
from tests.project import Project
from tests.team import publish

pytestmark = pytest.mark.usefixtures("without_a_model")
needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")


def said(project, *arguments):
    result = project.run(*arguments)
    return result.stdout + result.stderr


def test_the_fence_goes_by_git(project):
    project.write(".gitignore", "*.local\nbuild/\n:odd\n")
    for name in ("kept.local", "mine.local", "build/out.md", ":odd", "plain.md"):
        project.write(name, "x")
    project.git("add", "-f", "kept.local")
    names = ["kept.local", "mine.local", "build/out.md", "build/", ":odd", "plain.md", "none"]
    assert Fence(project.root).ignored(names) == {"mine.local", "build/out.md", "build/", ":odd"}


def test_a_nested_repository_has_its_own_ignore_files_and_can_be_ignored_whole(project):
    project.write(".gitignore", "mine/\n*.md\n")
    for name in ("lib", "mine"):
        inner = Project.create(project.root / name)
        inner.write(".git/info/exclude", ".env\n")
    names = ["lib/.env", "lib/a.md", "mine/app.py"]
    assert Fence(project.root).ignored(names) == {"lib/.env", "mine/app.py"}


@needs_links
def test_a_linked_folder_does_not_spoil_the_answer_for_other_paths(project):
    project.write(".gitignore", ".env\n")
    (project.root / "there").symlink_to("memories")
    assert Fence(project.root).ignored(["there/a.md", "there/", ".env"]) == {".env"}


@needs_links
@pytest.mark.parametrize("ignore", [".env\n", ""])
def test_a_link_in_the_store_does_not_serve_a_private_file(project, ignore):
    project.write(".gitignore", ignore)
    (project.memories / "setup.md").symlink_to("../.env")
    project.commit()
    project.write(".env", "DOOR=483920\n")
    for command in ("prime", "export", "list"):
        assert "483920" not in said(project, command)
    assert "setup.md:1: the link leads to" in said(project, "list")


@needs_links
def test_a_link_stops_being_served_as_soon_as_its_target_is_ignored(project, store):
    project.write("diary.md", "Dear diary.\n")
    (project.memories / "a.md").symlink_to("../diary.md")
    assert len(store.list()) == 1
    project.write(".gitignore", "diary.md\n")
    assert not store.list()
    project.write(".gitignore", "diary.md\nmemories/a.md\n")  # Now the link is the user's own.
    assert len(store.list()) == 1


@needs_links
def test_the_settings_and_the_store_itself_cannot_be_links_to_what_is_ignored(project):
    project.write(".gitignore", "secret/\n")
    project.write("secret/a.toml", "door_483920 = 1\n")
    (project.memories / "engram.toml").symlink_to("../secret/a.toml")
    assert "what git ignores" in project.run("prime", exit=1).stderr
    (project.memories / "engram.toml").unlink()
    project.memories.rmdir()
    project.memories.symlink_to("secret")
    assert "what git ignores" in project.run("prime", exit=1).stderr


@needs_links
def test_include_reads_nothing_that_is_ignored(project):
    project.write(".gitignore", "docs/_build/\nCLAUDE.local.md\n")
    project.write("docs/a.md", "Deploys are on Monday.\n")
    project.write("docs/_build/a.md", "Deploys are on Friday.\n")
    project.write("CLAUDE.local.md", "- I leave on Sunday.\n")
    (project.root / "docs/b.md").symlink_to("../CLAUDE.local.md")
    project.write("memories/engram.toml", 'include = ["docs", "CLAUDE.local.md"]\n')
    result = project.run("list")
    assert "Monday" in result.stdout and result.stdout.count("\n") == 1
    assert "'CLAUDE.local.md' is ignored by git" in result.stderr


@needs_links
@pytest.mark.parametrize("anchor", ["local.py", "local.py#LIMIT", "linked.py"])
def test_an_ignored_file_is_not_code(project, anchor):
    project.write(".gitignore", "local.py\n")
    project.write("local.py", "LIMIT = 3\n")
    (project.root / "linked.py").symlink_to("local.py")
    saved = project.save("`LIMIT` is 3.", "--anchor", anchor)
    project.note("rule", "No limits.", type="rule", check="LIMIT")
    project.commit()
    project.write("local.py", "LIMIT = 483920\n")
    assert not project.ids("list", "--drifted")
    for command in (["brief", saved], ["diff", "HEAD"], ["advise", "--check", "local.py"]):
        assert "483920" not in said(project, *command)


@pytest.fixture
def mixed(project, clock):
    """A shared memory and an ignored one, both old, and each of them recalled."""
    clock("2026-01-01")
    project.write(".gitignore", "memories/own/\n")
    project.note("ours", "Deploys are on Monday.", created="2025-12-01", expires="2026-02-01")
    project.commit()
    text = "I interview at a rival."
    project.note("own/job", text, id="rival", created="2025-12-01", expires="2026-02-01")
    assert project.ids("recall", "interview rival") == ["rival"]
    assert project.ids("recall", "deploys Monday") == ["ours"]
    return project


def test_an_ignored_memory_is_in_no_diff_export_or_summary(mixed):
    mixed.run("summarize", "--save")
    assert "rival" not in said(mixed, "diff", "HEAD")
    exported = mixed.run("export")
    assert "Monday" in exported.stdout and "rival" not in exported.stdout
    assert "since git ignores them: 1 memory" in exported.stderr


def test_an_ignored_memory_does_not_hold_up_decay(mixed, clock):
    clock("2026-03-01")
    assert "rival" not in said(mixed, "decay")
    assert "1 expired" in mixed.git("log", "-1", "--format=%s") and not mixed.dirty


def test_the_use_of_an_ignored_memory_is_not_published(mixed):
    publish(mixed)
    mixed.run("sync")
    [ref] = mixed.git("for-each-ref", "--format=%(refname)", "refs/engram").split()
    assert [*json.loads(mixed.git("show", f"{ref}:usage.json"))["uses"]] == ["ours"]


def test_dedup_moves_nothing_out_of_an_ignored_memory(mixed):
    mixed.note("own/twin", "Deploys are on Monday.", id="twin", tags="rival", expires="2026-02-01")
    mixed.run("dedup", "--yes")
    assert not mixed.dirty


def test_a_store_that_is_ignored_whole_is_still_exported_for_its_owner(project):
    project.write(".gitignore", "memories/\n")
    project.commit()
    project.save("Deploys are on Monday.")
    assert "Monday" in project.run("export").stdout
    assert "Monday" not in project.run("diff", "HEAD").stdout
