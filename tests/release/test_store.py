"""A store that a release wrote opens whole. `story.py` tells how it came to be."""

import json

import pytest

from tests.project import Project
from tests.release.pins import RELEASES

ANCHORED = ("symbol", "file", "folder", "languages")

since_8ae26ae = pytest.mark.parametrize(
    "release", [one for one in RELEASES if one.name != "6dc935b"], ids=lambda one: one.name
)


def show(project, memory_id):
    return project.json("show", memory_id, "--full", "--no-touch")


def drifted(project, ids):
    briefs = {name: project.json("brief", ids[name], "--no-touch")["brief"] for name in ANCHORED}
    return [name for name, brief in briefs.items() if brief["drift"]["stale"]]


def edit(project, path, old, new):
    text = (project.root / path).read_text("utf-8")
    assert old in text
    project.write(path, text.replace(old, new))


def test_every_memory_reads_as_it_did(release, old):
    listed = {memory["id"]: memory for memory in old.json("list", "--all", "--full")["results"]}
    lines = (release / "store/memories.jsonl").read_text("utf-8").splitlines()
    assert len(listed) == len(lines)
    for pinned in map(json.loads, lines):
        memory = listed[pinned["id"]]
        memory["relations"] = [
            {key: edge[key] for key in ("relation", "target")} for edge in memory["relations"]
        ]
        assert {name: memory[name] for name in pinned} == pinned
    assert old.json("status")["problems"] == []
    assert old.json("lint")["errors"] == 0
    assert not old.dirty


def test_memories_are_found_by_question_topic_name_and_citation(old, ids):
    assert old.ids("recall", "billing ledger in Postgres")[0] == ids["ledger"]
    assert show(old, "billing/db")["id"] == ids["ledger"]
    edges = old.json("graph", "--neighbour", "books")["edges"]
    assert (ids["entity"], "uses", ids["ledger"]) in [
        (edge["source"], edge["relation"], edge["target"]) for edge in edges
    ]
    [citation] = old.json("expand", stdin=f"[mem:{ids['files']}]")["citations"]
    assert citation["current"] == ids["ledger"]
    assert not old.dirty


def test_writes_join_the_topics_and_sessions_that_are_there(old, ids):
    assert ids["summary"] in old.ids("session", "context")
    saved = old.json("save", "Staging is rebuilt every hour.", "--topic-key", "deploy/staging")
    assert (saved["outcome"], saved["id"]) == ("updated", ids["staging"])
    assert show(old, old.save("Invoices are numbered by year."))["session"] == "invoices"


def test_the_marks_of_decay_come_off_as_they_went_on(old, ids):
    for name in ("ledger", "staging", "upgrade"):
        old.run("verify", ids[name])

    def source(name):
        return (old.memories / show(old, ids[name])["path"]).read_text("utf-8")

    assert show(old, ids["ledger"])["title"] == "Billing keeps its ledger in Postgres"
    assert "title:" not in source("staging")
    assert "\nstatus: open\n" in source("upgrade")


def test_code_around_an_anchor_is_not_drift(old, ids):
    assert drifted(old, ids) == []
    edit(old, "src/ledger.py", "return 0", "return 1")
    old.write("src/other.py", "LIMIT = 1\n")
    assert drifted(old, ids) == []


@pytest.mark.parametrize(
    ("name", "path", "before", "after"),
    [
        ("symbol", "src/ledger.py", "100", "1000"),
        ("file", "src/limits.toml", "3", "5"),
        ("languages", "src/tax.go", "20", "21"),
    ],
)
def test_an_older_fingerprint_shows_drift_by_history(old, ids, name, path, before, after):
    edit(old, path, before, after)
    old.commit()
    assert drifted(old, ids) == [name]


def test_a_fingerprint_of_a_folder_or_of_comments_no_longer_counts(old, ids):
    edit(old, "src/mail/footer.txt", "Thank you", "Thanks")
    edit(old, "src/limits.toml", "3", "3  # Enough.")
    assert drifted(old, ids) == []
    old.git("rm", "-rfq", "src/mail")
    assert drifted(old, ids) == ["folder"]


def test_importing_again_changes_nothing(old):
    head = old.git("rev-parse", "HEAD")
    for source in ("docs/adr", "AGENTS.md"):
        report = old.json("import", source, "--yes")
        assert (report["created"], report["updated"], report["unchanged"]) == (0, 0, 1)
        assert report["skipped"] == []
    assert old.git("rev-parse", "HEAD") == head
    assert not old.dirty


def test_an_imported_memory_follows_its_source(old, ids):
    edit(old, "docs/adr/0001-queue.md", "a queue", "a durable queue")
    report = old.json("import", "docs/adr")
    assert (report["created"], report["updated"]) == (0, 1)
    assert "durable" in show(old, ids["record"])["body"]


def test_an_edit_to_an_imported_memory_outlives_imports(old, ids):
    edit(old, f"memories/{show(old, ids['record'])['path']}", "time out", "often time out")
    assert old.json("import", "docs/adr")["unchanged"] == 1
    edit(old, "docs/adr/0001-queue.md", "a queue", "a durable queue")
    report = old.json("import", "docs/adr")
    assert (report["created"], report["updated"], len(report["skipped"])) == (0, 0, 1)
    assert "often" in show(old, ids["record"])["body"]


def test_waiting_proposals_are_listed_and_accepted(old, ids):
    waiting = {found["id"]: found["outdated"] for found in old.json("review")["proposals"]}
    assert waiting == {ids["single"]: False, ids["batch"]: False}

    rule = old.json("review", "--accept", ids["single"])["id"]
    assert show(old, rule)["body"] == "Indent with spaces."
    assert show(old, ids["tabs"])["superseded_by"] == [rule]

    batch = [show(old, saved) for saved in old.ids("review", "--accept", ids["batch"])]
    assert [(memory["type"], memory["body"]) for memory in batch] == [
        ("rule", "Never edit a migration."),
        ("fact", "CI runs on Debian."),
    ]
    assert old.json("review")["proposals"] == []


def test_a_proposal_knows_the_file_that_it_was_made_from(old, ids):
    edit(old, f"memories/{show(old, ids['tabs'])['path']}", "with tabs.", "with one tab.")
    old.run("review", "--accept", ids["single"], exit=1)
    assert show(old, ids["tabs"])["status"] == "active"


def test_history_has_the_version_that_only_the_journal_kept(old, ids):
    versions = old.json("history", ids["rounding"])["versions"]
    assert [(version["source"], version["body"]) for version in versions] == [
        ("git", "Refunds round half to even."),
        ("journal", "Refunds round half up."),
    ]


def test_decay_counts_each_use_in_the_journal_and_the_usage_refs_once(old, ids):
    # Another clone used `outage` three times. This one used `backfill` before and after a sync.
    report = old.json("decay")
    assert sorted(report["revived"]) == sorted([ids["outage"], ids["backfill"]])
    assert report["decayed"] == report["stale"] == report["verified"] == []
    for name, count in {"outage": 3, "backfill": 2, "ledger": 1}.items():
        memory = show(old, ids[name])
        assert (memory["status"], memory["access_count"]) == ("active", count)


def test_sync_publishes_on_the_ref_that_the_clone_already_has(old):
    def refs(*where):
        return old.git(*where, "for-each-ref", "--format=%(refname)", "refs/engram/").split()

    before = refs()
    old.git("init", "-q", "--bare", "../origin.git")
    old.git("remote", "add", "origin", "../origin.git")
    assert old.json("sync")["clones"] == 1
    [published] = refs("--git-dir", "../origin.git")
    assert published in before


@since_8ae26ae
def test_a_claim_in_a_fingerprint_breaks_without_history(old, ids):
    edit(old, "web/app.ts", "25", "50")
    old.git("checkout", "-q", "--orphan", "squashed")
    old.commit()
    [broken] = Project(old.root / "web").json("list", "--drifted")["results"]
    assert broken["id"] == ids["package"]


@since_8ae26ae
def test_an_included_record_keeps_the_id_by_which_it_is_cited(old, ids):
    assert show(old, ids["download"])["depends_on"] == [ids["included"]]
    assert "sent as PDF" in show(old, ids["included"])["body"]


@since_8ae26ae
def test_a_package_keeps_its_memories_references_and_proposals(old, ids):
    package = Project(old.root / "web")
    [needed] = show(package, ids["package"])["depends_on"]
    assert show(package, needed)["id"] == ids["ledger"]
    assert package.json("lint")["errors"] == 0
    rule = package.json("review", "--accept", ids["package_rule"])["id"]
    assert "inline a style" in (package.memories / show(package, rule)["path"]).read_text("utf-8")
