"""A store ends at its repository."""

import os

import pytest

from engram_md.locate import nearest_store
from tests.project import Project

pytestmark = pytest.mark.usefixtures("without_a_model")


@pytest.fixture
def inner(project):
    """A repository with no store, inside one that has a store."""
    created = Project.create(project.root / "inner")
    created.memories.rmdir()
    return created


def test_no_store_is_found_above_the_repository(project, inner):
    project.note("outer", "Therapy is on Tuesday.")
    assert "no memories/ folder" in inner.run("save", "It uses Postgres.", exit=1).stderr
    assert "Therapy" not in inner.run("prime", exit=1).output
    inner.run("init")
    assert (inner.memories / "engram.toml").is_file()


def test_a_store_that_is_a_repository_is_found_from_within(project):
    own = Project(project.memories)
    own.git("init", "-q")
    own.write("topics/a.md", "Text.\n")
    assert nearest_store(str(own.root / "topics")) == str(own.root)


@pytest.mark.parametrize("source", ["__init__.py", "store.go", "[id]/page.tsx", "src/lib.rs"])
def test_a_source_package_is_no_store(project, source):
    project.write(f"app/memories/{source}", "")
    project.write("app/memories/prompts/system.md", "Answer in rhyme.\n")
    project.note("a", "Text.")
    assert nearest_store(str(project.root / "app")) == str(project.memories)
    assert project.json("status", "--stores")["stores"] == ["memories"]
    assert "rhyme" not in project.run("prime", "--paths", "app/views.py").stdout


def test_a_store_may_hold_a_script(project):
    project.save("Deploys are on Monday.")
    project.write("memories/count.py", "")
    assert len(project.ids("list")) == 1


def test_init_takes_a_source_package_only_when_it_is_named(project):
    project.write("memories/__init__.py", "")
    assert "holds source code, such as __init__.py" in project.run("init", exit=1).stderr
    project.run("init", "memories")
    assert nearest_store(str(project.root)) == str(project.memories)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
@pytest.mark.parametrize(
    ("link", "named"), [("memories", []), ("memories", ["memories"]), ("web", ["web/memories"])]
)
@pytest.mark.parametrize("target", ["../outside", ".git/outside"])
def test_a_link_does_not_lead_init_out_of_the_repository(inner, link, named, target):
    (inner.root / link).symlink_to(target)
    assert "leads outside the repository" in inner.run("init", *named, exit=1).stderr
    assert not (inner.root / target).exists()
