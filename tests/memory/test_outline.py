import pytest

from engram_md.memory.parse import parse


def memory(text, path="note.md"):
    return parse(text.encode(), path).memory


@pytest.mark.parametrize(
    "clutter",
    [
        "Date: 2024-05-01",
        "**Date**: 2025-03-04\n**Severity**: high\n**Status**: done",
        "**Severity**: high\n**Date**: 2025-03-04",
        "* Status: accepted\n* Deciders: Kim",
        "*Last updated: 4 March 2025*",
        "2025-03-04",
        "![flow](data:image/png;base64,AAAABBBB)",
        "[![CI](https://example.com/ci.svg)](https://example.com/ci) ![MIT][licence]",
        "![[diagram.png]]",
        "[TOC]",
        "- [Setup](#setup)\n- [Use](#use)",
        "#queue #ops",
        "> [!warning] Careful\n> It is shared.",
        "```sh\nmake\n```",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "<!-- generated -->",
        "import Tabs from '@theme/Tabs';",
    ],
)
def test_clutter_is_neither_title_nor_summary_nor_key_fact(clutter):
    text = "The queue feeds the warehouse."
    titled, bare = memory(f"# Flow\n\n{clutter}\n\n{text}"), memory(f"{clutter}\n\n{text}")
    assert (titled.title, titled.summary, titled.key_facts) == ("Flow", text, ())
    assert (bare.title, bare.summary) == (text, text)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("```markdown\n# Active context\n\nWe are moving.\n```", "Active context"),
        ("# Shop [![CI](ci.svg)](ci) {#top}", "Shop"),
        ("# Use [[k3f9a2qd|Postgres]] and `a[0](b)`", "Use Postgres and `a[0](b)`"),
        ('<h1 align="center">Shop</h1>\n\nA Django app.', "Shop"),
        ("## Use pnpm\n\nIt is strict.\n\n### Why\n\nHoisting.", "Use pnpm"),
        ("## Use pnpm\n\n## Status\n\nAccepted\n\n## Context\n\nHoisting.", "Use pnpm"),
        ("## Symptom\n\nThe disk filled.\n\n## Cure\n\nRotate logs.", "Symptom: The disk filled."),
        ("# Status\n\nAccepted\n\n# Context\n\nJobs pile up.", "Jobs pile up."),
        ("# Status\n\nThe move is half done.", "Status"),
        ("> [!tip]\n> Drain it first.", "Drain it first."),
        ("| Keywords | File |\n|---|---|\n| rebase | git |", "note"),
        ("![flow](data:image/png;base64,AAAA)", "note"),
        ("Owner: Kim", "Owner: Kim"),
        ("Owner: Kim\nVersion: 3", "Owner: Kim"),
        ("Status: the move waits for legal.\nAsk Kim.", "Status: the move waits for legal."),
        ("Data: kept in Postgres\nand nowhere else", "Data: kept in Postgres"),
    ],
)
def test_the_title_is_what_a_person_would_know_it_by(text, title):
    assert memory(text).title == title


def test_a_name_that_is_written_out_beats_a_subheading():
    assert memory("## Meetings\n\nMet in May.", "Ana Ruiz.md").title == "Ana Ruiz"


def test_a_name_that_was_made_from_the_title_is_not_the_title():
    assert memory("---\nid: k3f9\n---\n```sh\nmake up\n```", "make-up-k3f9.md").title == "make up"


def test_a_notice_gives_way_to_what_the_text_is_about():
    assert memory("# SDK\n\n*This is on hold.*\n\nIt helps authors.").summary == "It helps authors."


def test_a_records_context_may_be_a_list():
    text = "# Covers\n\n## Context\n\n* Users want covers.\n\n## Options\n\nPut them in:"
    assert memory(text).summary == "Users want covers."


def test_a_list_of_one_is_its_item():
    text = (
        "---\ntype:\n  - '[[Kinds/Cities]]'\nstatus: [[Rejected]]\ncreated: '[[2024-05-01]]'\n---\n"
    )
    parsed = parse(text.encode(), "porto.md")
    found = parsed.memory
    assert (found.type, found.status, found.status_text) == ("cities", "retracted", "Rejected")
    assert (found.created.year, parsed.problems) == (2024, ())


@pytest.mark.parametrize(
    ("header", "title"),
    [
        ("- Feature Name: `try_trait`\n- Start Date: 2025-04-02\n- RFC PR: (leave)", "try_trait"),
        ("* Feature Name: N/A\n* RFC PR:\n* Start Date: 2025-04-02", "0001-imports"),
        ("<!-- Fill this in. -->\n- Feature Name: a\n- Start Date: 2025-04-02", "a"),
        ("- Funktion: Importe\n- Startdatum: 2025-04-02", "0001-imports"),
        ("Title: Style guide\nAuthor: Kim,\n    Lee\nStatus: Active", "Style guide"),
        ("PEP: 8\nTitle: Style guide\nType: Process\nPost-History: 2001", "Style guide"),
        ("# Imports\n\n* Proposal: SE-1\n* Authors: Kim\n* Review Manager: Lee", "Imports"),
    ],
)
def test_a_leading_list_of_keys_is_a_header(header, title):
    text = f"{header}\n\n## Summary\n\nAllow it.\n\n## Motivation\n\nIt is long.\n"
    found = memory(text, "0001-imports.md")
    assert (found.title, found.summary, found.key_facts) == (title, "Allow it.", ())


def test_a_header_ends_where_the_subject_starts():
    text = "# Shop\n\n- Status: Accepted\n- Decision: Ship one program.\n\n## Effects\n\nFew.\n"
    assert memory(text).key_facts == ("Decision: Ship one program.",)


def test_a_header_may_be_followed_by_prose():
    found = memory(
        "- Feature Name: N/A\n- Start Date: 2025-04-02\n\nAllow it.\n", "0001-imports.md"
    )
    assert (found.title, found.summary) == ("0001-imports", "Allow it.")


def test_a_statement_keeps_what_it_stood_under():
    found = memory(
        "# Cache\n\n## Rejected\n\nKeep it in Redis.\n\n## Options\n\n### Disk\n\n**Cons**\n\n"
        "- Slow\n\n#### Result\n\nIt failed.\n\n## Decision\n\nUse RAM.\n\nNever\n\n- Share\n"
    )
    assert found.summary == "Rejected: Keep it in Redis."
    assert found.key_facts == (
        "Use RAM.",
        "Options > Disk: It failed.",
        "Options > Disk > Cons: Slow",
        "Decision > Never: Share",
    )


def test_pasted_text_reads_as_its_plain_form():
    found = memory("#\xa0Speed\n\n-\u202fSee [[Cache%20plan]] and [[Hot\xa0keys]].\n")
    assert (found.title, len(found.key_facts)) == ("Speed", 1)
    assert found.links == ("Cache plan", "Hot keys")
