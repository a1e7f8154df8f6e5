"""What waits in the inbox follows a store that is moved."""

import pytest

from tests.project import Project


def waiting(place, *options):
    return "Never push." in place.run(*options, "review").stdout


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_proposal_follows_a_renamed_store(project, without_a_model, is_committed):
    project.note("a", "Reviews are short.")
    project.commit()
    proposal = project.json("save", "Never push.", "--type", "rule", exit=None)["proposal"]
    project.git("mv", "memories", "first")
    project.commit()
    project.git("mv", "first", "notes")
    if is_committed:
        project.commit()
    assert waiting(project, "--store", "notes")
    project.run("--store", "notes", "review", "--accept", proposal)
    assert not waiting(project, "--store", "notes")


def test_a_package_takes_its_own_proposals_and_no_other_s(project, without_a_model):
    project.git("branch", "without")
    project.write("web/memories/a.md", "Pages are short.\n")
    project.commit()
    web, site = Project(project.root / "web"), Project(project.root / "site")
    web.run("save", "Never push.", "--type", "rule", exit=None)
    project.git("checkout", "-qb", "moved")
    project.git("mv", "web", "site")
    project.commit()
    assert waiting(site)
    project.git("checkout", "-q", "-")
    assert waiting(web)
    project.git("checkout", "-q", "without")
    project.write("site/memories/a.md", "Pages are short.\n")
    project.commit()
    assert not waiting(site)
