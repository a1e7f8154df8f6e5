"""Secrets from end to end: what a person is told, and what stays in the file."""

import json
import os

import pytest

from engram_md import Draft, EngramError
from engram_md.memory.file_secrets import masked_text, secrets_in_file, without_secrets
from tests.project import Project

# Built from pieces, so that secret scanners do not take this file for a leak.
ALARM = "9f86d081" + "884c7d65"
OTHER = "4e07408562" + "bedb8b60ce"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9" + "J0k1L2m3N4o5P6q7R8"


def everything_written(project):
    files = (file for file in project.root.rglob("*") if file.is_file())
    return b"".join(file.read_bytes() + os.fsencode(file.name) for file in files)


def test_the_warning_gives_kind_and_place_but_no_value(project):
    text = f"---\ntitle: Use {TOKEN}\n---\nOne.\n\ntoken: {OTHER}\n"
    result = project.run("save", stdin=text)
    assert "credential on line 6, GitHub token in title" in result.stderr
    assert "--not-secret" in result.stderr
    assert TOKEN not in result.output and OTHER not in result.output


def test_a_kept_false_alarm_is_served_and_another_value_is_not(project):
    text = f"Zebra fixture token: {ALARM}, real token: {OTHER}"
    name = project.save(text, "--not-secret", ALARM)
    project.run("update", name, "--tag", "tests")
    for command in (["show", name, "--full"], ["recall", "zebra fixture"], ["export"]):
        output = project.run(*command).stdout
        assert f"token: {ALARM}" in output and OTHER not in output
    assert "No problems" in project.run("lint").stdout


def test_a_second_false_alarm_is_kept_beside_the_first(project):
    name = project.save(f"token: {ALARM}", "--not-secret", ALARM)
    text = f"token: {ALARM}, other token: {OTHER}"
    project.run("update", name, text, "--not-secret", OTHER)
    assert project.json("show", name, "--full")["body"] == text
    project.run("update", name, "--not-secret", "")
    assert ALARM not in project.json("show", name, "--full")["body"]


def test_a_secret_in_an_unreadable_field_does_not_stop_an_export(project):
    project.note("a", "Text.", expires=f"api_key={OTHER}")
    exported = project.run("export").stdout
    assert "[REDACTED]" in exported and OTHER not in exported


def test_a_kept_false_alarm_survives_export_and_import(project, tmp_path):
    project.note("a", f"token: {ALARM}", not_secret=ALARM, summary=f"token={ALARM}")
    project.run("export", "--output", tmp_path / "all.jsonl")
    other = Project.create(tmp_path / "other")
    other.run("import", tmp_path / "all.jsonl", "--yes")
    assert (other.memories / "a.md").read_bytes() == (project.memories / "a.md").read_bytes()


def test_decay_copies_a_title_with_its_kept_text_and_no_bare_tag(project):
    old = {"created": "2001-01-01"}
    project.note("kept", f"token: {ALARM}", not_secret=ALARM, topic_key="a", **old)
    project.note("code", "```\ngh repo create <private> --clone\n```", topic_key="b", **old)
    project.note(
        "cut", f"Run `gh repo create <private> {'--clone ' * 12}` now", topic_key="c", **old
    )
    project.commit(date="2001-01-01")
    project.run("decay")
    assert f"[STALE] token: {ALARM}" in (project.memories / "kept.md").read_text()
    assert "No problems" in project.run("lint").stdout


def test_lint_says_how_to_keep_one_and_when_that_is_no_longer_needed(project):
    project.note("a", f"token: {ALARM}")
    output = project.run("lint", exit=1).stdout
    assert "a.md:4" in output and "not_secret" in output and ALARM not in output
    project.note("a", f"token: {ALARM}", not_secret=f'["{ALARM}"]')
    assert "No problems" in project.run("lint").stdout
    project.note("a", "Gone.", not_secret=ALARM)
    assert "a.md:3: warning: not_secret" in project.run("lint").stdout


def test_an_edit_may_add_only_a_secret_that_it_keeps(project):
    project.note("a", "Text.")
    with project.open() as store:
        original = store.source("a")
        edited = original + f"token: {ALARM}\n".encode()
        with pytest.raises(EngramError, match=r"a\.md:5: secret: credential"):
            store.replace_source("a", original, edited)
        edited = edited.replace(b"id: a", f"id: a\nnot_secret: {ALARM}".encode())
        store.replace_source("a", original, edited)
        assert ALARM in store.show("a").memory.body


@pytest.mark.parametrize(
    ("draft", "place"),
    [(Draft("One.\n<private> pay"), "on line 2"), (Draft("One.", title="<private>"), "in title")],
)
def test_an_unclosed_tag_is_refused_on_save(project, draft, place):
    with project.open() as store, pytest.raises(EngramError, match=f"{place} is never closed"):
        store.save(draft)
    assert not list(project.memories.glob("*.md"))


def test_an_unclosed_tag_in_a_file_is_named_and_stops_nothing(project):
    file = project.note("a", "Zebra.\n\n<private> salary", topic_key="a", date="2001-01-01")
    project.commit(date="2001-01-01")
    shown = project.run("show", "a", "--full", "--no-touch")
    assert "a.md:8: an unclosed <private>" in shown.stderr
    assert "Zebra" in shown.stdout and "salary" not in shown.output
    assert project.run("lint", exit=1).stdout.count("a.md:8") == 1
    project.run("decay")
    assert "[STALE]" in file.read_text() and file.read_text().endswith("<private> salary\n")


def test_an_unclosed_tag_does_not_stop_a_batch(project, tmp_path):
    said = ["Ask Ada Lovelace <private> salary", "Ask Grace Hopper."]
    messages = json.dumps([{"role": "user", "content": content} for content in said])
    project.run("review", "--accept", project.json("ingest", stdin=messages)["proposal"])
    (tmp_path / "note.md").write_text("Zebra.\n<private> salary\n")
    imported = project.run("import", tmp_path / "note.md", "--yes")
    assert "unclosed <private> on line 2" in imported.output
    stored = "".join(file.read_text() for file in project.memories.rglob("*.md"))
    assert "Hopper" in stored and "Zebra" in stored and "salary" not in stored


def test_a_token_in_a_check_is_a_secret_everywhere(project):
    assert TOKEN not in project.run("save", "Text.", "--check", TOKEN, exit=2).output
    project.note("a", "Text.", type="rule", check=TOKEN)
    project.write("app.py", "READ = 1\n")
    assert "a.md:4: error: secret: GitHub token" in project.run("lint", exit=1).stdout
    for command in (["show", "a", "--full"], ["export"], ["advise", "--check", "app.py"]):
        assert TOKEN not in project.run(*command).output


def test_a_check_is_validated_by_the_engine_that_runs_it(project):
    project.save("Text.", "--check", r"\p{Lu}+")
    assert "no regular expression" in project.run("save", "More.", "--check", "(", exit=2).stderr
    assert "repeats" in project.run("save", "More.", "--check", "(a{999}){999}", exit=2).stderr


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (f"title: Fine  # {TOKEN}", 3),
        (f"check: ['a+']  # {TOKEN}", 3),
        (f"not_secret: a  # {TOKEN}", 3),
        (f"summary: |  # {TOKEN}\n  Fine", 3),
        (f"summary: |\n  Fine\n  {TOKEN}", 5),
        (f'summary: "\\x67{TOKEN[1:]}"', 3),
        (f"title: Cache: use {TOKEN}", 3),
        (f"{TOKEN}: a", 3),
        (f"db:\n  user: a\n  api_key: {OTHER}", 5),
        (f"env:\n  - name: API_KEY\n    value: {OTHER}", 5),
        ("db:\n\n    note: <private>salary</private>", 5),
        ("# <private>\ntitle: Fine\n# salary\n# </private>", 3),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_lint_finds_in_front_matter_is_what_export_masks(header, line, newline):
    data = f"---\nid: a\n{header}\ntags: [stays]\n---\nText.\n".replace("\n", newline).encode()
    assert secrets_in_file(data)[0].line == line
    clean = without_secrets(data)
    assert not secrets_in_file(clean) and b"tags: [stays]" in clean
    assert not [part for part in (TOKEN[4:], OTHER, "salary") if part in masked_text(data)]


def test_new_text_keeps_what_its_memory_keeps(project):
    name = project.save(f"token: {ALARM}", "--not-secret", ALARM, "--topic-key", "k", "--commit")
    project.run("update", name, f"Second token: {ALARM} and token: {OTHER}", "--commit")
    third = ["save", f"Third token: {ALARM} and token: {OTHER}", "--topic-key", "k"]
    assert f"+Third token: {ALARM} and token: [REDACTED]" in project.run(*third, "--dry-run").stdout
    project.run(*third)
    assert f"Third token: {ALARM} and token: [REDACTED]" in project.run("show", name).stdout
    assert f"Second token: {ALARM}" in project.run("history", name, "--json").stdout


@pytest.mark.parametrize("command", [["observe"], ["ingest"], ["save-session", "--file", "-"]])
def test_an_unclosed_tag_in_what_was_said_is_named(project, command):
    result = project.run(*command, stdin="user: We decided to use Redis.\n<private> salary")
    assert "unclosed <private> on line 2" in result.stderr and "salary" not in result.output


def test_secrets_reach_neither_disk_nor_git_nor_output(project):
    url = "postgres://app:hunter2@db"
    results = [
        project.run(
            "save", f"Use {url} <private>salary</private>", "--title", url, "--tag", url, "--commit"
        ),
        project.run("save", "rule", f"Never share {url}"),
        project.run("observe", stdin=f"Saw {url}"),
        project.run("recall", url),
    ]
    assert "password in a URL" in results[0].stderr
    traces = everything_written(project).decode("latin-1") + project.git("log", "-p")
    traces += "".join(result.output for result in results)
    assert "hunter2" not in traces and "salary" not in traces


def test_a_secret_that_only_its_key_marks_is_removed(project):
    result = project.run("save", stdin="---\ndb: {password: S3cr3tPass99}\n---\nText")
    assert "credential" in result.stderr
    assert b"S3cr3t" not in everything_written(project)


def test_secrets_and_terminal_codes_in_a_file_never_reach_output(project):
    project.note("db", "Use postgres://app:hunter2@db \x1b[2J", title="db at ftp://a:hunter2@b")
    for command in (
        ["recall", "db"],
        ["search", "db", "--full"],
        ["show", "db", "--full"],
        ["list"],
    ):
        for flags in ([], ["--json"]):
            output = project.run(*command, *flags).output
            assert "REDACTED" in output and "hunter2" not in output and "\x1b" not in output
