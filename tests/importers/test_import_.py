import os
import shutil

import pytest

from engram_md.gate.submit import Approval, Verdict

NOTES = {
    "cache.md": "# Cache\n\nEntries live an hour and are evicted oldest first. See [[queue]].\n",
    "sub/queue.md": "# Queue\n\nJobs are retried three times.\n",
}
RULE = {"rule.md": "---\ntype: rule\n---\nNever push on Fridays.\n"}
TOKEN = "ghp_" + "a1B2" * 9


def counts(report):
    return {n: report[n] for n in ("created", "updated", "proposed", "unchanged") if report[n]}


def commits(project):
    return int(project.git("rev-list", "--count", "HEAD"))


def test_an_import_is_one_commit_that_names_no_path_of_this_machine(project, source):
    folder = source(NOTES)
    project.write("app.py", "work in progress\n")
    report = project.json("import", folder)
    assert (commits(project), report["commit"]) == (2, project.git("rev-parse", "HEAD"))
    assert project.dirty == " M app.py"
    assert folder.parent.name not in project.git("log", "-p")


def test_no_commit_and_dry_run(project, source):
    preview = project.json("import", source(NOTES | RULE), "--dry-run")
    assert counts(preview) == {"created": 2, "proposed": 1}
    assert "+Jobs are retried" in preview["diff"]
    assert not any(project.memories.iterdir())
    project.run("import", source(NOTES), "--no-commit")
    assert (commits(project), len(project.dirty.splitlines())) == (1, 2)


def test_it_counts_as_a_use_and_leaves_the_dates_alone(store, imported, clock):
    clock("2026-06-11T10:00:00Z")
    old = imported({"n.md": "---\ncreated: 2019-01-01\n---\nOld."})["n.md"]
    assert (old.created.year, old.updated) == (2019, None)
    assert old.last_access.date().isoformat() == "2026-06-11"
    assert store.folder.journal.uses()[old.id].times == 1


def test_a_second_run_adds_nothing_from_a_copy_a_part_or_another_encoding(project, source, clock):
    project.run("import", source(NOTES))
    clock("2031-01-01")
    windows = {path: text.replace("\n", "\r\n").encode("utf-16") for path, text in NOTES.items()}
    copy = source(windows, "elsewhere")
    assert counts(project.json("import", copy)) == {"unchanged": 2}
    assert counts(project.json("import", copy / "sub" / "queue.md")) == {"unchanged": 1}
    assert (commits(project), project.dirty) == (2, "")


def test_a_copy_of_the_store_itself_adds_nothing(project, source, tmp_path):
    project.note("own", "Written here.")
    project.run("import", source(NOTES))
    shutil.copytree(project.memories, tmp_path / "copy")
    assert counts(project.json("import", tmp_path / "copy")) == {"unchanged": 3}


def test_a_changed_source_updates_only_what_nobody_edited(project, source, imported, memories):
    before = imported(NOTES)
    file = project.memories / before["cache.md"].path
    file.write_text(file.read_text() + "\nOur own remark.\n")
    changed = source({path: text + "\nNew.\n" for path, text in NOTES.items()})

    report = project.json("import", changed)
    assert counts(report) == {"updated": 1}
    assert "--overwrite" in report["skipped"][0]["reason"]
    assert "Our own remark" in file.read_text()
    assert memories()["sub/queue.md"].id == before["sub/queue.md"].id
    assert memories()["sub/queue.md"].body.endswith("New.")

    assert counts(project.json("import", changed, "--overwrite")) == {"updated": 1, "unchanged": 1}
    assert "Our own remark" not in file.read_text()


@pytest.mark.parametrize("name", ["notes.md", "2026-03-02.md"])
def test_another_source_with_the_same_file_name_replaces_nothing(project, source, name):
    project.run("import", source({name: "The shop runs on Django."}))
    other = source({name: "Invoices go out monthly."}, "other")
    assert counts(project.json("import", other)) == {"created": 1}


def test_a_retracted_memory_is_not_brought_back(project, source, imported, memories):
    project.run("forget", imported(NOTES)["cache.md"].id)
    assert counts(project.json("import", source(NOTES))) == {"unchanged": 2}
    assert memories()["cache.md"].status == "retracted"


def test_with_nobody_to_ask_only_rules_are_proposed_and_only_once(project, source, memories, clock):
    said = project.run("import", source(NOTES | RULE)).stdout
    assert set(memories()) == set(NOTES)
    clock("2031-01-01")
    again = project.json("import", source(NOTES | RULE))
    assert counts(again) == {"unchanged": 2, "proposed": 1}
    (proposal,) = project.json("review")["proposals"]
    assert again["proposals"] == [proposal["id"]]
    assert f"review --accept {proposal['id']}" in said
    project.run("review", "--accept", proposal["id"])
    assert counts(project.json("import", source(NOTES | RULE))) == {"unchanged": 3}


def test_a_note_that_would_retire_a_rule_needs_approval_too(project, source, memories):
    project.note("law", "Never push on Fridays.", type="rule")
    report = project.json("import", source({"n.md": "---\nsupersedes: law\n---\nPush any day."}))
    assert counts(report) == {"proposed": 1}
    assert memories()["law"].status == "active"


def test_a_person_can_discard_an_import_or_pick_from_it(store, source, memories):
    folder = source(NOTES | RULE)
    report = store.import_from(folder, approval=Approval(ask=lambda _: Verdict(False)))
    assert (len(report.skipped), report.results, memories()) == (3, (), {})

    def pick_the_rule(plan):
        titles = [effect.title for effect in plan.effects]
        return Verdict(True, picked=(titles.index("Never push on Fridays."),))

    store.import_from(folder, approval=Approval(ask=pick_the_rule))
    assert list(memories()) == ["rule.md"]


def test_a_topic_key_of_the_store_stays_with_its_memory(project, imported):
    project.note("ours", "Postgres.", topic_key="db")
    theirs = imported({"n.md": "---\ntopic_key: db\n---\nMySQL."})["n.md"]
    assert (theirs.topic_key, theirs.extra["source_topic_key"]) == (None, "db")


def test_secrets_reach_neither_disk_nor_output(project, source):
    files = {
        "a.md": f"---\ntitle: Key {TOKEN}\n# was {TOKEN}\npassword: hunter2hunter2\n"
        f'deep: {{a: ["\\x67{TOKEN[1:]}"]}}\ncheck: password=\\w+abc\n---\n'
        f"Use {TOKEN}. <private>my salary</private>\n",
        f"{TOKEN}.md": "Named badly.",
        f"{TOKEN}.txt": "Skipped.",
    }
    result = project.run("import", source(files), "--json")
    written = "".join(f.name + f.read_text() for f in project.memories.rglob("*.md"))
    everything = written + result.output + project.git("log", "-p")
    for secret in (TOKEN[1:], TOKEN[4:20].lower(), "hunter2", "salary"):
        assert secret not in everything
    assert "check: password=\\w+abc" in written
    assert "Named badly." in written


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks and named pipes")
def test_links_never_lead_out_of_the_source(project, source, memories):
    outside = source({"private.md": "Not for import."}, "outside")
    folder = source({"n.md": "See [it](../outside/private.md)."})
    (folder / "file.md").symlink_to(outside / "private.md")
    (folder / "folder").symlink_to(outside)
    (folder / "loop").symlink_to(folder)
    (folder / "self.md").symlink_to(folder / "self.md")
    os.mkfifo(folder / "pipe.md")
    skipped = {item["source"] for item in project.json("import", folder)["skipped"]}
    assert skipped == {"file.md", "folder/", "loop/", "self.md", "pipe.md"}
    assert list(memories()) == ["n.md"]
    assert "leads out of its folder" in project.run("import", folder / "file.md", exit=1).stderr


def test_every_skip_has_its_reason(project, source):
    unusable = {
        "empty.md": ("", "no text"),
        "binary.md": (b"\x00\x01\x02\x00\xff", "binary"),
        "huge.md": ("x" * (2 << 20), "limit of 1 MiB"),
        "twice.md": ("---\nid: a\nid: b\n---\nText", "line 3"),
        "picture.png": ("", "not Markdown"),
        "package.json": ("{}", "not an export"),
        "deep.json": ("[" * 100_000, "too deep"),
        "z-copy.md": (NOTES["cache.md"], "the same as cache.md"),
    }
    folder = source(NOTES | {name: content for name, (content, _) in unusable.items()})
    report = project.json("import", folder)
    reasons = {item["source"]: item["reason"] for item in report["skipped"]}
    assert (report["created"], set(reasons)) == (2, set(unusable))
    for name, (_, reason) in unusable.items():
        assert reason in reasons[name]


def test_a_source_with_nothing_in_it_is_refused(project, source):
    assert "does not exist" in project.run("import", "nowhere", exit=1).stderr
    assert "a.png: not Markdown" in project.run("import", source({"a.png": ""}), exit=1).stderr
    assert "in the store already" in project.run("import", "memories", exit=1).stderr


def test_the_store_is_left_out_of_a_source_that_holds_it(project):
    project.note("own", "Written here.")
    project.write("docs/n.md", "A note.")
    assert [r["source"] for r in project.json("import", ".")["results"]] == ["docs/n.md"]


def test_it_needs_neither_git_nor_the_model(project, source, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-models"))
    (tmp_path / "bare").mkdir()
    process = project.process("--store", tmp_path / "bare", "import", source(NOTES))
    assert process.communicate()[1] == ""
    assert len(list((tmp_path / "bare").glob("*.md"))) == 2
