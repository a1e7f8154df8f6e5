import shlex

import pytest

from benchmarks import duplicates
from engram_md.compare import comparison
from tests.statements import AFTER, BEFORE, CALLS, PAIRS, REVERSED

BILLING = "The billing service keeps its ledger in Postgres because refunds need transactions."
REWORDED = "Billing service keeps its ledger in **Postgres**, because refunds need transactions"


def differences(report):
    return [tuple(found.values()) for pair in report["listed"] for found in pair["differences"]]


def test_the_newest_supersedes_its_copies_and_keeps_their_labels(project):
    project.note("old", BILLING, tags="a", importance=0.9, created="2025-01-01", depends_on="new")
    project.note("older", BILLING, confidence=0.2, created="2024-01-01")
    project.note("new", REWORDED, tags="b", created="2025-06-01")
    project.note("other", "Deploys run on Fridays.")
    project.commit()
    assert project.json("dedup", "--dry-run")["superseded"] == ["old", "older"]
    assert not project.dirty
    assert "merged with 2 duplicates" in project.run("dedup").stdout
    kept = project.json("show", "new")
    assert (kept["tags"], kept["supersedes"]) == (["b", "a"], ["old", "older"])
    assert (kept["importance"], kept["confidence"]) == (0.9, 0.2)
    assert "depends_on" not in (project.memories / "new.md").read_text()
    assert sorted(project.ids("list")) == ["new", "other"]
    again = project.json("dedup")
    assert (again["outcome"], again["listed"]) == ("unchanged", [])
    project.run("restore", "old")
    assert len(project.ids("list")) == 3


def test_of_the_tuning_pairs_no_opposite_is_merged(tmp_path):
    outcomes = zip(PAIRS, duplicates.run(tmp_path, PAIRS), strict=True)
    merged = [pair for pair, outcome in outcomes if outcome == "merged"]
    assert [pair for pair in merged if pair.kind == "opposite"] == []
    assert merged, "merging nothing would pass too"


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_a_close_pair_is_listed_with_the_command_that_settles_it(project, options):
    project.note("old", AFTER, created="2025-01-01")
    project.note("new", BEFORE, created="2025-06-01")
    text, report = project.run("dedup", *options).stdout, project.json("dedup", *options)
    (pair,) = report["listed"]
    assert (report["superseded"], differences(report)) == ([], [("text", "before", "after")])
    for part in (
        f"[mem:old] {AFTER}",
        f"[mem:new] {BEFORE}",
        '"before" / "after"',
        pair["command"],
    ):
        assert part in text
    assert "merged with" not in text
    project.run(*shlex.split(pair["command"])[1:])
    assert (project.ids("list"), project.json("dedup")["listed"]) == (["new"], [])


def test_only_so_many_pairs_are_printed(project):
    for n in range(30):
        project.note(f"n{n}", f"{BILLING} Its pool holds {n + 100} connections.")
    text, report = project.run("dedup").stdout, project.json("dedup")
    assert text.count("engram-md supersede") == 20
    assert 20 < len(report["listed"]) == report["listed_total"] <= 90
    assert f"{report['listed_total'] - 20} more" in text


def test_long_memories_that_differ_in_one_line_are_listed_and_not_dropped(project, store):
    body = "\n\n".join(f"Step {n}. {BILLING}" for n in range(30))
    project.note("a", f"{body}\n\n{BEFORE}")
    assert store.save(f"{body}\n\n{AFTER}").related[0].kind != comparison.DUPLICATE
    report = project.json("dedup")
    assert (report["superseded"], differences(report)) == ([], [("text", "after", "before")])


@pytest.mark.parametrize(
    "fields", [{"namespace": "other"}, {"type": "decision"}, {"expires": "2999-01-01"}]
)
def test_memories_of_different_kinds_are_not_compared(project, fields):
    project.note("one", BILLING)
    project.note("other", BILLING, **fields)
    report = project.json("dedup", "--threshold", "0.7")
    assert (report["superseded"], report["listed"]) == ([], [])


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("title", "Staging only", "Production only"),
        ("summary", "No longer true", None),
        ("contract", "post(entry) -> None", None),
        ("anchors", "web/", "api/"),
        ("owner", "payments", None),
        ("status", "proposed", "accepted"),
        ("topic_key", "db/staging", "db/production"),
        ("expires", "soon", None),
    ],
)
def test_a_twin_whose_fields_say_something_else_is_listed(project, name, one, other):
    project.note("one", BILLING, **{name: one})
    project.note("other", BILLING, **{name: other})
    report = project.json("dedup", "--yes")
    assert report["superseded"] == []
    assert [found[0] for found in differences(report)] == [
        "unreadable field in" if name == "expires" else name
    ]


def test_texts_that_differ_under_a_mask_are_not_merged(project):
    for letter in "aB":
        project.note(letter, f"The bot uses ghp_{(letter + '1x9Q7z') * 5}k for releases.")
    assert project.json("dedup")["superseded"] == []


def test_differing_fields_are_listed_by_name(project):
    project.note("one", BILLING, level="core", contract="post(entry)", anchors="web/")
    project.note("other", BILLING, level="advanced", contract="post()", anchors="api/")
    names = [found[0] for found in differences(project.json("dedup", "--yes"))]
    assert names == ["anchors", "contract", "level"]


@pytest.mark.parametrize("checked", ["everywhere", "web"])
def test_merging_neither_narrows_nor_widens_a_check(project, checked):
    for name, anchors, created in (("everywhere", None, 2024), ("web", "web/", 2025)):
        check = "print" if name == checked else None
        fields = {"anchors": anchors, "check": check, "created": f"{created}-01-01"}
        project.note(name, "Never print.", type="rule", **fields)
    report = project.json("dedup", "--yes")
    assert (report["superseded"], report["listed"][0]["first"]["id"]) == ([], "everywhere")
    project.run("advise", "--check", "app.py", exit=1 if checked == "everywhere" else 0)


def test_checks_on_the_same_code_are_joined(project):
    for name in ("print", "eval"):
        project.note(name, "Leave no debugging code.", type="rule", anchors="app.py", check=name)
    assert project.json("dedup", "--yes")["superseded"] == ["eval"]
    assert project.json("show", "print")["check"] == ["print", "eval"]


def test_rules_wait_for_approval_and_no_model_is_needed(project, monkeypatch):
    monkeypatch.setenv("ENGRAM_MD_MODEL", "none")
    project.note("a", "Don't force-push.", type="rule")
    project.note("b", "Do not force-push", type="rule")
    project.note("c", CALLS)
    project.note("d", REVERSED)
    report = project.json("dedup")
    assert (len(project.ids("list")), report["listed_total"]) == (4, 1)
    project.run("review", "--accept", report["proposal"])
    assert len(project.ids("list")) == 3
    project.run("dedup", "--threshold", "90", exit=2)


def test_folders_that_say_what_the_text_does_not_keep_two_apart(project):
    for name in ("do/x", "dont/x"):
        project.note(name, "Direct pushes are allowed.", id=None)
    result = project.json("dedup")
    assert (result["superseded"], result["listed_total"]) == ([], 1)
