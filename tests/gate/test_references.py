"""A shared memory never comes to refer to one that git ignores."""

import pytest


@pytest.fixture(autouse=True)
def notes(project, without_a_model):
    project.write(".gitignore", "memories/mine.md\n")
    project.note("team", "Reviews are short.")
    project.note("mine", "My reviews are long.")
    project.commit()


def test_each_way_to_refer_to_it_is_refused(project, editing):
    editing("id: team", "id: team\ndepends_on: mine")
    for command in (
        ["supersede", "team", "mine"],
        ["supersede", "mine", "team"],
        ["link", "team", "serves", "mine"],
        ["update", "team", "--depends-on", "mine"],
        ["edit", "team"],
        ["save", "Use ports.", "--supersedes", "mine"],
        ["save", "Use ports, as [mem:mine] says."],
    ):
        assert "git ignores mine.md" in project.run(*command, exit=1).stderr, command
    assert not project.dirty


def test_it_may_refer_to_a_shared_one_and_old_references_stop_no_write(project):
    project.run("link", "mine", "serves", "team")
    project.note("team", "Reviews are short.", depends_on="mine")
    project.run("update", "team", "--tag", "size")


def test_nothing_suggests_retiring_one_by_the_other(project):
    project.note("team", "Reviews are short.", topic_key="reviews")
    project.note("mine", "My reviews are long.", topic_key="reviews")
    for said in (project.run("lint", exit=1).stdout, project.run("list").stderr):
        assert "git ignores mine.md" in said
        assert "supersede" not in said
