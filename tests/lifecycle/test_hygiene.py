import pytest

BILLING = "The billing service keeps its ledger in Postgres because refunds need transactions."
REWORDED = "The billing service stores its ledger in Postgres, because refunds need transactions."


def test_dedup_lets_the_newest_supersede_its_copies_and_keeps_their_labels(project):
    project.note("old", BILLING, tags="a", importance=0.9, created="2025-01-01")
    project.note("new", REWORDED, tags="b", created="2025-06-01")
    project.note("other", "Deploys run on Fridays.")
    project.commit()
    assert project.json("dedup", "--dry-run")["superseded"] == ["old"]
    assert not project.dirty
    project.run("dedup")
    kept = project.json("show", "new")
    assert (kept["tags"], kept["importance"], kept["supersedes"]) == (["b", "a"], 0.9, ["old"])
    assert sorted(project.ids("list")) == ["new", "other"]
    assert project.json("dedup")["outcome"] == "unchanged"


@pytest.mark.parametrize(
    ("one", "other", "fields"),
    [
        ("The API times out after 30 seconds.", "The API times out after 60 seconds.", {}),
        ("Retry failed payments at night.", "Never retry failed payments at night.", {}),
        (BILLING, BILLING, {"namespace": "other"}),
        (BILLING, BILLING, {"type": "decision"}),
        (BILLING, BILLING, {"expires": "2999-01-01"}),
    ],
)
def test_dedup_leaves_what_only_looks_alike(project, one, other, fields):
    project.note("one", one)
    project.note("other", other, **fields)
    assert project.json("dedup", "--threshold", "0.7")["superseded"] == []


def test_dedup_of_rules_waits_for_approval_and_works_without_a_model(project, monkeypatch):
    monkeypatch.setenv("ENGRAM_MD_MODEL", "none")
    for name in "ab":
        project.note(name, "Never force-push.", type="rule")
    proposal = project.json("dedup")["proposal"]
    assert len(project.ids("list")) == 2
    project.run("review", "--accept", proposal)
    assert len(project.ids("list")) == 1
    project.run("dedup", "--threshold", "90", exit=2)


def test_cleanup_retires_and_only_purge_deletes(project):
    gone = project.note("gone", "Freeze.", expires="2020-01-01")
    others = [
        project.note("later", "x", expires="2999-01-01"),
        project.note("d", "x", status="decayed"),
    ]
    assert project.ids("cleanup") == ["gone"]
    assert "status: expired" in gone.read_text()
    assert project.ids("cleanup") == []
    assert project.ids("cleanup", "--purge") == ["gone"]
    assert [file.exists() for file in (gone, *others)] == [False, True, True]
