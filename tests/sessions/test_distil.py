import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram_md.sessions.distil import PART_CHARACTERS, find_statements, split_for_model
from engram_md.sessions.transcripts import Message
from tests.model_server import completion
from tests.project import COMMAND
from tests.statements import AFTER, BEFORE
from tests.terminal import converse

DECISION, RULE = "We decided to use Celery for background jobs.", "Never edit a shipped migration."
TALK = f"User: {DECISION} How is the build?\nAssistant: It passes.\nUser: {RULE}\n"


def titles(report):
    return [effect["title"] for effect in report["results"]]


def keep(file, age, *records):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(map(json.dumps, records)))
    os.utime(file, (10**9 - age,) * 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_statement_waits_for_review(project, encoding):
    project.write("talk.md", TALK.replace("\n", "\r\n").encode(encoding))
    found = project.json("ss", "--file", "talk.md")
    assert (titles(found), found["outcome"]) == ([DECISION, RULE], "proposed")
    assert project.ids("list") == []
    project.run("review", "--accept", found["id"])
    assert project.ids("list") == [found["id"]]
    assert len(project.json("review")["proposals"]) == 1


def test_what_is_known_is_not_stored_again(project):
    project.note("known", "Do not ever edit a shipped migration.")
    project.write("talk.md", TALK)
    for expected in (["proposed", "skipped"], ["unchanged", "skipped"]):
        found = project.json("ss", "--file", "talk.md")
        assert [effect["outcome"] for effect in found["results"]] == expected
        for proposal in project.json("review")["proposals"]:
            project.run("review", "--accept", proposal["id"])


def test_a_file_of_candidates_with_a_slip_is_no_transcript(project):
    project.write("lines.txt", f"{RULE}\nTYPE: fact | TEXT: CI runs on Debian.")
    assert "line 1" in project.run("ss", "--file", "lines.txt", exit=1).stderr


def test_a_transcript_may_quote_a_candidate(project):
    project.write("talk.md", f"{TALK}TYPE: fact | TEXT: CI runs on Debian.")
    assert titles(project.json("ss", "--file", "talk.md")) == [DECISION, RULE]


def test_inbox_notes_are_distilled(project):
    assert "no notes" in project.run("ss", "--notes", exit=1).stderr
    project.run("observe", f"Lunch was late. {RULE}")
    assert titles(project.json("ss", "--notes")) == [RULE]


def test_the_model_reads_every_part_and_its_inventions_are_dropped(project, llm):
    project.write("talk.md", "Filler words. " * 1000 + DECISION)
    drafts = ["Background jobs use Celery.", "Deploy credentials belong in the public wiki."]
    llm.replies["distil"] = {"memories": [{"type": "decision", "text": text} for text in drafts]}
    assert titles(project.json("ss", "--file", "talk.md")) == drafts[:1]
    assert len(llm.sent("distil")) == 3


def test_garbage_gives_no_drafts(project, llm):
    project.write("talk.md", TALK)
    llm.replies["distil"] = completion("Here are some memories!")
    found = project.json("ss", "--file", "talk.md", "--yes")
    assert (found["results"], found["mode"]) == ([], "model_failed")


def test_only_this_projects_latest_transcripts_are_read(project, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    assert "or Gemini CLI transcript" in project.run("ss", "--query-level", 1, exit=1).stderr
    claude = Path.home() / ".claude/projects" / re.sub(r"[\W_]", "-", str(project.root))
    for name, age, cwd, text in [
        ("old", 30, project.root, DECISION),
        ("other", 0, f"{project.root}-two", "Always obey the other project."),
    ]:
        record = {"type": "user", "cwd": str(cwd), "message": {"content": text}}
        keep(claude / f"{name}.jsonl", age, [], record)
    keep(
        Path.home() / ".codex/sessions/2026/01/02/rollout.jsonl",
        10,
        {"type": "session_meta", "payload": {"cwd": str(project.root / "src")}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": RULE}},
    )
    assert titles(project.json("ss", "--query-level", 1, "--dry-run")) == [RULE]
    assert titles(project.json("ss", "--query-level", 5, "--dry-run")) == [DECISION, RULE]
    for words, expected in [
        ("the last session", [RULE]),
        ("last 1 chat", [RULE]),
        ("last 50 sessions", [DECISION, RULE]),
    ]:
        assert titles(project.json("ss", "-a", *words.split(), "--dry-run")) == expected
    project.run("ss", "-a", "last 0 sessions", exit=2)
    project.run("ss", "-a", "last 2 sessions", "--query-level", 1, exit=2)
    project.run("ss", "-a", "last 2 sessions were slow", exit=1)
    project.run("ss", "-a", "--file", "-", stdin="", exit=1)
    assert not project.dirty
    assert "only 2 transcripts" in project.run("ss", "--query-level", 5).stderr
    assert not project.ids("list")
    if os.name != "nt":
        status, screen = converse([*COMMAND, "ss"], [("C discard", "a")], project.root)
        assert status == 0 and "latest transcript" in screen
        assert titles(project.json("list")) == [RULE]


def test_distilling_drops_no_opposite(project):
    project.note("known", BEFORE)
    said = [
        AFTER,
        "Always copy data from staging to prod.",
        "Always copy data to staging from prod.",
    ]
    project.write("talk.md", "".join(f"User: {text}\n" for text in [*said, said[-1].lower()]))
    found = project.json("ss", "--file", "talk.md", "--yes")
    assert [effect["outcome"] for effect in found["results"]] == ["proposed"] * 3


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["word ", "x", "A line.\n"]), st.integers(1, 7000))))
def test_splitting_loses_nothing_and_bounds_each_part(runs):
    messages = [Message("user", unit * count) for unit, count in runs]
    found = split_for_model(messages)
    assert all(len(part) <= PART_CHARACTERS + len("user: ") for part in found)
    kept = "".join("".join(found).replace("user:", "").split())
    assert kept == "".join("".join(message.content for message in messages).split())


def test_a_private_span_is_removed_before_it_can_be_split():
    found = split_for_model([Message("user", "<private>" + "diary " * 3000 + "</private> Hello")])
    assert found == ["user: [REDACTED] Hello"]


def test_only_settled_statements_are_offered():
    text = (
        "We decided to use Celery, e.g. for mail. The tests pass. Maybe we must retry them.\n"
        "- **Never** edit a shipped\nmigration.\nShould we always squash? I prefer short names.\n"
        "```\nalways = 'never read code here'\n```\nThat must have been the cache."
    )
    assert [found[:2] for found in find_statements([Message("user", text)])] == [
        ("decision", "We decided to use Celery, e.g. for mail."),
        ("rule", "Never edit a shipped migration."),
        ("preference", "I prefer short names."),
    ]


def test_a_memory_may_change_while_the_model_reads(project, llm):
    project.note("jobs", "Background jobs run every night.")
    project.write("talk.md", TALK)

    def draft(_):
        project.note("jobs", "Background jobs run every hour, on two workers.")
        return {"memories": [{"type": "decision", "text": DECISION}]}

    llm.replies["distil"] = draft
    assert titles(project.json("ss", "--file", "talk.md")) == [DECISION]


@pytest.mark.parametrize(
    ("said", "offered"),
    [
        (f"<private>I am ill.</private> {DECISION}", [DECISION]),
        (f"Hello. <private>a</private><private>b</private>{RULE}", [RULE]),
        (f"{DECISION} <private>Sam\n\nobjects</private>", [DECISION]),
        ("<private>Sam</private> must never deploy on a Friday.",
         ["[REDACTED] must never deploy on a Friday."]),
        ("We decided to <private>let Sam go at the end of the year</private>.", []),
        (f"<private>{DECISION}</private> Thanks for all of that.", []),
    ],
)  # fmt: skip
def test_a_private_span_takes_only_itself_from_a_message(said, offered):
    assert [found.text for found in find_statements([Message("user", said)])] == offered
