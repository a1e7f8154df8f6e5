import pytest

from engram_md.read import list as listing
from tests.project import Project

pytestmark = pytest.mark.usefixtures("without_a_model")
MARKS = ["proposed", "disputed", "changed"]


@pytest.fixture
def doubted(project):
    """Has a decision that is only proposed, has had negative feedback, and whose code changed."""
    project.write("label.py", "def shorten(text):\n    return text[:40]\n")
    fields = {"type": "decision", "session": "s", "anchors": "label.py", "created": "2026-01-01"}
    project.note("cut", "Labels are cut by bytes.", status="Draft", negatives=1, **fields)
    project.note("next", "Printers are slow.", depends_on="cut")
    project.commit()
    project.write("label.py", "def shorten(text):\n    return text.strip()[:40]\n")


def test_every_command_shows_every_doubt(project, doubted):
    asked = [(name, "labels cut by bytes") for name in ("recall", "search", "think", "seance")]
    asked += [(name, "cut") for name in ("show", "brief", "timeline")]
    asked += [("advise", "label.py"), ("relevant", "label.py"), ("list",), ("prime",)]
    asked += [("brief", "next"), ("expand", project.write("a.txt", "[mem:cut]"))]
    asked += [("session", "context", "--session", "s")]
    for command in asked:
        assert "(proposed, disputed, changed" in project.run(*command).stdout, command
        assert f"'marks': {MARKS}" in str(project.json(*command)), command
    assert project.run("graph").stdout.count("(proposed, disputed, changed)") == 2
    assert "proposed, disputed, changed" in project.run("graph", "--mermaid").stdout
    assert f"'marks': {MARKS}" in str(project.json("graph"))
    assert "Recent decisions" not in project.run("prime").stdout
    assert "Recent decisions" not in project.run("recall", "penguins").stdout


@pytest.mark.parametrize(
    ("kind", "status", "is_proposed"),
    [
        ("decision", "Under review", True),
        ("decision", "vorgeschlagen", True),
        ("decision", "Proposed → Accepted", False),
        ("decision", "implemented", False),
        ("fact", "draft", True),
        ("todo", "open", False),
    ],
)
def test_only_what_awaits_acceptance_is_proposed(project, kind, status, is_proposed):
    project.note("a", "Orders go to DynamoDB.", type=kind, status=status)
    assert ("(proposed)" in project.run("list").stdout) is is_proposed


@pytest.mark.parametrize(
    ("command", "is_disputed"),
    [
        (("verify", "a"), False),
        (("update", "a", "Gift cards can be refunded."), False),
        (("update", "a", "--tag", "cards"), True),
        (("feedback", "a", "positive"), True),
    ],
)
def test_a_dispute_ends_by_a_check_or_a_correction(project, command, is_disputed):
    project.note("a", "Gift cards cannot be refunded.")
    project.run("feedback", "a", "negative")
    project.run(*command)
    assert ("(disputed)" in project.run("show", "a").stdout) is is_disputed
    assert project.ids("list", "--disputed") == (["a"] if is_disputed else [])


def test_a_long_listing_says_that_it_did_not_check_all_the_code(project, doubted, monkeypatch):
    project.note("new", "The entry point is small.", anchors="app.py", created="2026-02-01")
    monkeypatch.setattr(listing, "_MOST_CHECKED", 1)
    listed = project.run("list")
    assert "(proposed, disputed)" in listed.stdout and "--touched" in listed.stderr
    assert project.ids("list", "--touched") == ["cut"]
    assert project.run("list", "--fields", "id").stderr == ""


def test_an_instruction_for_some_files_says_which(project):
    project.note("old", "Never use async.", type="rule", anchors="[legacy/**, lib]")
    project.note("all", "Never use eval.", type="rule")
    project.write("api/AGENTS.md", "- Tests run with vitest.\n")
    project.write("memories/engram.toml", 'include = ["api/AGENTS.md"]')
    project.write("web/memories/a.md", "---\ntype: rule\n---\nNever use jQuery.")
    assert "for legacy/**, lib) Never use async" in project.run("recall", "async").stdout
    briefing = Project(project.root / "web").run("prime").stdout
    assert "(for web/) Never use jQuery" in briefing and "rule Never use eval" in briefing
    assert "(for api/) Tests run" in briefing
