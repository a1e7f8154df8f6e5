"""A memory's id is the same from everywhere, and what was stored under an earlier one counts."""

import pytest

from engram_md.memory.ids import derived_id
from tests.project import Project

AT_HOME = derived_id("project", "testing.md")
"""The top store's file has it, and it is the former id of a package's file of that name."""
IN_WEB = derived_id("project", "//web/memories/testing.md")


@pytest.fixture
def web(project, without_a_model):
    project.note("testing", "Test it all.", id=None)
    project.write("web/memories/testing.md", "Test the pages.\n")
    project.write("api/memories/other.md", "Routes are plural.\n")
    project.commit(date="2026-01-01")
    return Project(project.root / "web")


def body(place, reference):
    return place.json("show", reference, "--full")["body"]


def test_a_file_without_an_id_has_one_id_in_every_command(project, web):
    assert {*web.ids("list")} == {AT_HOME, IN_WEB}
    assert IN_WEB in project.ids("--store", "web/memories", "list")
    assert (body(web, AT_HOME), body(project, IN_WEB)) == ("Test it all.", "Test the pages.")
    assert f"now {IN_WEB}" in web.run("show", AT_HOME).stderr
    assert IN_WEB in web.ids("search", "pages", "--as-of", "HEAD")
    project.write("web/memories/testing.md", "Test the forms.\n")
    assert [change["id"] for change in web.json("diff", "HEAD")["changes"]] == [IN_WEB]
    (web.memories / "testing.md").unlink()
    assert "Test the pages." in project.run("history", IN_WEB, "--full").stdout


def test_references_under_the_former_id_reach_the_package_s_own_file(project, web):
    project.write("web/memories/new.md", f"---\nid: new\nsupersedes: {AT_HOME}\n---\nSkip it.\n")
    assert {*web.ids("list")} == {AT_HOME, "new"}
    assert project.json("show", IN_WEB)["superseded_by"] == ["new"]
    assert "dangling" not in web.run("lint").stdout
    web.run("restore", IN_WEB)
    assert {*web.ids("list")} == {AT_HOME, IN_WEB, "new"}


def test_a_new_reference_to_the_top_store_is_not_taken_for_a_former_id(project, web):
    new = web.save("Use ports.", "--depends-on", AT_HOME)
    for place in (project, web):
        said = place.run("brief", new).stdout
        assert "Test it all." in said
        assert "Test the pages." not in said


def test_former_ids_outlive_a_write_a_rename_and_a_moved_package(project, web):
    project.git("rm", "-q", "memories/testing.md")
    project.note("top", "Reviews are short.")
    web.run("update", IN_WEB, "--tag", "size")
    project.write("web/memories/plain.md", "Forms are short.\n")
    project.commit()
    project.git("mv", "web/memories/testing.md", "web/memories/tests.md")
    assert web.json("show", AT_HOME)["id"] == IN_WEB
    project.git("reset", "-q", "--hard")
    plain = web.json("show", "plain")["id"]
    project.git("mv", "web", "site")
    project.commit()
    assert body(project, plain) == "Forms are short."


def test_references_outlive_a_package_s_move_to_the_top(project, web):
    project.git("rm", "-qr", "memories")
    project.write("web/memories/new.md", f"---\nid: new\nsupersedes: {IN_WEB}\n---\nSkip it.\n")
    project.commit()
    project.git("mv", "web/memories", "memories")
    assert project.ids("list") == ["new"]
    project.commit()
    assert project.ids("list") == ["new"]
    assert body(Project(project.root / "api"), IN_WEB) == "Test the pages."
    assert "dangling" not in project.run("lint").stdout


def test_use_under_the_former_id_counts_and_is_published(project, web, clock, tmp_path):
    clock("2027-06-01")
    with web.open() as store:
        store.folder.journal.record_use([AT_HOME], store.caller.now().timestamp())
    assert "1 in all" in web.run("decay", "--dry-run", "--force").stdout
    project.git("init", "-q", "--bare", tmp_path / "remote")
    project.git("remote", "add", "origin", tmp_path / "remote")
    assert web.json("sync")["published"] == 1
    assert web.json("show", IN_WEB)["retention"] == pytest.approx(1)


def test_an_id_that_two_stores_state_means_the_nearest(project, web):
    project.note("style", "Use tabs.")
    project.write("web/memories/style.md", "---\nid: style\n---\nUse spaces.\n")
    project.commit()
    assert web.ids("list").count("style") == 2
    for place, text in ((project, "Use tabs."), (web, "Use spaces.")):
        shown = place.run("show", "style")
        assert text in shown.stdout
        assert "has the id style too" in shown.stderr
        assert "the id 'style' is also stated by" in place.run("lint").stdout
    web.save("Use a formatter.", "--supersedes", "style")
    assert web.json("show", "style")["status"] == "superseded"
    assert "could mean" in web.run("show", "memories/style.md", exit=1).stderr
    assert web.json("show", "../../memories/style.md")["status"] == "active"
    assert project.git("diff", "--name-only") == "web/memories/style.md"


def test_a_write_does_not_pick_between_two_packages(project, web):
    for package in ("web", "api"):
        project.write(f"{package}/memories/style.md", "---\nid: style\n---\nUse spaces.\n")
    assert "none is nearer" in project.run("forget", "style", exit=1).stderr
    project.run("forget", "web/memories/style.md")
    assert web.json("show", "style")["status"] == "retracted"


def test_an_included_file_keeps_an_id_that_the_store_states_too(project, without_a_model):
    project.write("memories/engram.toml", 'include = ["docs"]\n')
    project.write("docs/style.md", "---\nid: style\n---\nUse spaces.\n")
    project.note("style", "Use tabs.")
    assert project.ids("list") == ["style", "style"]
    assert body(project, "style") == "Use tabs."
    assert "also stated by docs/style.md" in project.run("lint").stdout
