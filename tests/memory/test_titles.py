import pytest

from engram_md.memory.patch import render
from engram_md.memory.provenance import digest_of
from engram_md.memory.titles import Copied, marked, under_heading
from tests.aging import OLD, decay, edit, text

pytestmark = pytest.mark.usefixtures("new_year", "without_a_model")

LONG = "Deploy on Mondays, once the release manager has signed the checklist and told support."


def title(project, name="a"):
    return project.json("show", name, "--no-touch")["title"]


def about_titles(project):
    return [found for found in project.json("lint")["problems"] if "title" in found["message"]]


def tagged(project, **fields):
    project.note("a", "Deploy on Mondays.", type="decision", topic_key="a", **fields, **OLD)
    project.commit(date="2025-01-01")
    assert decay(project) == {("a", "stale")}


def imported(project, point, heading="Releases", has_comment=True):
    """With its heading in the title alone. Without the comment it is as 6dc935b wrote it."""
    body = point.replace("\n  ", "\n")
    fields = {"type": "fact", "title": under_heading(heading, body), "anchors": ["web/"]}
    digests = f"{digest_of(fields, body)}-0"
    if has_comment:
        fields["title"] = marked(fields["title"], Copied.AFTER_HEADING)
    fields |= {
        "id": "point",
        "imported_from": f"web/AGENTS.md#Team/{heading}",
        "import_digest": digests,
    }
    (project.memories / "point.md").write_bytes(render(fields, body))
    project.commit()
    return "point"


@pytest.mark.parametrize("fields", [{}, {"title": ""}])
def test_no_reader_gives_the_sentence_that_decay_copied_once_it_is_edited(project, fields):
    tagged(project, **fields)
    edit(project, "a", "\nDeploy on Mondays.", "\nDeploy on Fridays.")
    assert title(project) == "[STALE] Deploy on Fridays."
    for command in ("recall deploy", "search deploy", "list", "show a --full", "decay --dry-run"):
        printed = project.run(*command.split()).stdout
        assert "Fridays" in printed and "Mondays" not in printed
    assert [c["title"] for c in project.json("diff", "HEAD")["changes"]] == [title(project)]
    project.run("verify", "a")
    assert "Mondays" not in text(project, "a") and title(project) == "Deploy on Fridays."


def test_a_copy_untagged_by_hand_follows_the_text_and_goes_stale_again(project, clock):
    tagged(project)
    edit(project, "a", "[STALE] ", "")
    edit(project, "a", "\nDeploy on Mondays.", "\nDeploy on Fridays.")
    project.commit(date="2026-01-02")
    clock("2026-06-01")
    assert title(project) == "Deploy on Fridays."
    assert ("a", "stale") in decay(project)
    assert "Mondays" not in text(project, "a")
    assert not decay(project)
    project.run("verify", "a")
    assert "title" not in text(project, "a")


def test_a_comment_beside_an_empty_title_outlives_the_tag(project):
    tagged(project, title=" # Optional.")
    project.run("verify", "a")
    assert "# Optional.\n" in text(project, "a") and title(project) == "Deploy on Mondays."


def test_a_chosen_title_stays_even_if_it_repeated_the_text(project):
    tagged(project, title="Deploy on Mondays.")
    edit(project, "a", "\nDeploy on Mondays.", "\nBut never in August.")
    assert title(project) == "[STALE] Deploy on Mondays."


@pytest.mark.parametrize("has_comment", [True, False])
@pytest.mark.parametrize(
    ("point", "heading"),
    [("Deploy on Mondays.", "CI/CD: when"), (LONG, "CI"), ("Deploy on Mondays.\n  - Early.", "CI")],
)
def test_an_imported_title_follows_the_text(project, point, heading, has_comment):
    name = imported(project, point, heading, has_comment)
    before = title(project, name)
    assert not about_titles(project)
    edit(project, name, "\nDeploy on Mondays", "\nDeploy on Fridays")
    if not has_comment:
        assert title(project, name) == before and about_titles(project)
        assert project.json("lint", "--fix")["fixed"] == ["point.md"]
    assert not about_titles(project)
    assert title(project, name) == before.replace("Mondays", "Fridays")
    assert before.startswith(f"{heading}: Deploy on Mondays")


@pytest.mark.parametrize("has_comment", [True, False])
def test_an_imported_title_that_was_reworded_stays(project, has_comment):
    name = imported(project, "Deploy on Mondays.", has_comment=has_comment)
    edit(project, name, "Releases: Deploy on Mondays.", "Releases: Deploy on Mondays!")
    edit(project, name, "\nDeploy on Mondays", "\nDeploy on Fridays")
    assert project.json("lint", "--fix")["fixed"] == []
    assert title(project, name) == "Releases: Deploy on Mondays!"


def test_lint_marks_an_imported_title_once_and_before_any_edit(project):
    name = imported(project, "Deploy on Mondays.", has_comment=False)
    assert project.json("lint", "--fix")["fixed"] == ["point.md"]
    assert project.json("lint", "--fix")["fixed"] == []
    project.run("update", name, "Deploy on Fridays.", "--yes")
    assert title(project, name) == "Releases: Deploy on Fridays."


def test_an_imported_title_follows_updates_and_tags_until_it_is_given(project, clock):
    name = imported(project, "Deploy on Mondays.")
    project.run("update", name, "--topic-key", "day", "--type", "decision", "--yes")
    clock("2026-06-01")
    decay(project)
    assert title(project, name) == "[STALE] Releases: Deploy on Mondays."
    project.run("update", name, "Deploy on Fridays.", "--yes")
    assert title(project, name) == "Releases: Deploy on Fridays."
    project.run("update", name, "--title", "Releases: Deploy on Mondays.", "--yes")
    assert title(project, name) == "Releases: Deploy on Mondays."


@pytest.mark.parametrize("chosen", ["[WIP]", "[[Deploy day]]", "{draft}"])
def test_a_title_that_yaml_takes_for_a_list_or_mapping_is_no_copy(project, chosen):
    tagged(project, title=chosen)
    assert title(project) == f"[STALE] {chosen}"
    project.run("verify", "a")
    assert title(project) == chosen
