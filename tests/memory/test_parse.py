import codecs
from datetime import UTC, datetime

import pytest

from engram_md.errors import FormatError
from engram_md.memory.model import Relation, Status
from engram_md.memory.parse import parse

CLEAN = "---\nid: a1\ntitle: Café policy\ntags: [x, y]\n---\nFirst line.\n\nSecond.\n"


def read(header, body="Body."):
    return parse(f"---\n{header}\n---\n{body}\n".encode(), "a.md")


def test_a_bare_file_is_a_memory():
    memory = parse(b"# Use Redis\n\nIt is fast.\nAnd simple.\n\n- No disk\n", "a.md").memory
    assert (memory.title, memory.summary) == ("Use Redis", "It is fast. And simple.")
    assert (memory.type, memory.status, memory.key_facts) == ("fact", "active", ("No disk",))
    assert memory.created is None
    assert memory.id == parse(b"Other text", "a.md").memory.id != parse(b"", "b.md").memory.id


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        ("\n\n" + CLEAN).encode(),
        CLEAN.replace("title:", "Title:").encode(),
        CLEAN.replace("title: ", "title:").encode(),
        CLEAN.replace("title: ", "title:\xa0").encode(),
        CLEAN.replace("\n---\n", "\n...\n").encode(),
        CLEAN.replace("---\n", "---  \n").encode(),
        CLEAN.replace("[x, y]", "x, y").encode(),
        CLEAN.replace("[x, y]", "\n\t- x\n\t- y").encode(),
        CLEAN.replace("[x, y]", "[#x, #y]").encode(),
    ],
)
def test_an_unusual_form_reads_as_the_clean_file(data):
    assert parse(data, "a.md").memory == parse(CLEAN.encode(), "a.md").memory


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("id: 0123456", "id", "0123456"),
        ("tags: [no, on, 3.10]", "tags", ("no", "on", "3.10")),
        ("title: 12:30", "title", "12:30"),
        ("title: Cache: use Redis", "title", "Cache: use Redis"),
        ("title: [STALE] Cache", "title", "[STALE] Cache"),
        ("title: [WIP]", "title", "[WIP]"),
        ("title: `make` is slow", "title", "`make` is slow"),
        ("title: *Never* do this", "title", "*Never* do this"),
        ("title: !important change", "title", "!important change"),
        ('title: "Fast" is relative', "title", '"Fast" is relative'),
        ('importance: "0,8"', "importance", 0.8),
        ("importance: 7", "importance", 0.7),
        ("confidence: 80%", "confidence", 0.8),
        ("type: Knowledge", "type", "fact"),
        ("type: runbook", "type", "runbook"),
        ("topic-key: a/b", "topic_key", "a/b"),
        ("pinned: yes", "pinned", True),
        ("status: Superseded by ADR-0057", "status", Status.SUPERSEDED),
        ("status: accepted; supersedes ADR-0045", "status", Status.ACTIVE),
        ("status: deprecated", "status", Status.RETRACTED),
        ("supersedes: [mem:abc]", "supersedes", ("abc",)),
        ("check: a{1,3}", "check", ("a{1,3}",)),
        ("relations: {uses: [b]}", "relations", (Relation("uses", "b"),)),
        ("relations: [uses b]", "relations", (Relation("uses", "b"),)),
    ],
)
def test_values_are_read_as_meant_and_other_fields_are_kept(line, field, value):
    parsed = read(f"level: before\n{line}\nsession: after")
    assert getattr(parsed.memory, field) == value
    assert (parsed.memory.level, parsed.memory.session, parsed.problems) == ("before", "after", ())


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02",
        "2026/03/02",
        "2 March 2026",
        "March 2nd, 2026",
        "Mon, 02 Mar 2026 00:00:00 GMT",
        "2026-03-02T01:00:00+01:00",
        "2026-3-1 7:00 pm -0500",
    ],
)
def test_dates_are_understood_and_in_utc(text):
    assert read(f"created: {text}").memory.created == datetime(2026, 3, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("created: 03/04/2026", "either way round"),
        ("created: 2026-02-30", "no such date"),
        ("importance: lots", "0 to 1"),
        ("importance: nan", "0 to 1"),
        ("confidence: 3", "0 to 1"),
    ],
)
def test_a_bad_value_is_named_and_the_memory_is_still_served(line, cause):
    parsed = read(f"title: Kept\n{line}")
    [problem] = parsed.problems
    assert (problem.line, parsed.memory.title) == (3, "Kept")
    assert cause in problem.message


def test_unknown_keys_are_kept_as_text():
    memory = read("content: x\n# why\non: 1\n2024: {a: [no]}").memory
    assert memory.extra == {"content": "x", "on": "1", "2024": {"a": ["no"]}}


@pytest.mark.parametrize("prose", ["Some prose here.", "Note: this is prose.\nSo is this.", "# Hi"])
def test_prose_between_rules_stays_in_the_body(prose):
    assert prose in read(prose).memory.body


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "\n".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"---\nid: a\ntags: [a, b\ntype: rule\n---\n", 3, "cannot be understood"),
        (b"---\ntitle: a\nTitle: b\n---\n", 3, "twice"),
        (b"---\nid: a\nBody", 1, "never closed"),
        (b"Text\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", 2, "conflict"),
        (f"---\n{BOMB}\n---\n".encode(), 7, "64 KiB"),
        (b"---\na: " + b"[" * 30_000 + b"]" * 30_000 + b"\n---\n", 2, "20 levels"),
        (b"---\na: " + b"x" * 70_000 + b"\n---\n", 1, "64 KiB"),
        (b"x" * (2**20 + 1), 1, "1 MiB"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", 1, "not valid UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_served_is_refused_with_line_and_cause(data, line, cause):
    with pytest.raises(FormatError, match=cause) as refusal:
        parse(data, "a.md")
    assert refusal.value.line == line


def test_conflict_markers_in_a_code_block_are_an_example():
    assert "HEAD" in read("id: a", "```\n<<<<<<< HEAD\n=======\n>>>>>>> b\n```").memory.body


def test_links_are_found_outside_code():
    body = "See [mem:abc], [[other|label]] and `[mem:no]`.\n\n```sh\n[[x]]\n```"
    assert read("id: a", body).memory.links == ("abc", "other")


@pytest.mark.parametrize("body", ["## Part\n\nSome words here. " * 300, "接続" * 4000, "x" * 9000])
def test_passages_are_short_and_cover_the_whole_body(body):
    memory = read("id: a", body).memory
    texts = [memory.body[passage.start : passage.end] for passage in memory.passages]
    assert "".join(texts) == memory.body
    assert max(len(text.encode()) for text in texts) < 1000
