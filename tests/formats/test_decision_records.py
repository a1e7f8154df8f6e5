from datetime import UTC, datetime

import pytest

from engram_md.formats.source import File, read_source
from engram_md.memory.parse import parse
from engram_md.memory.patch import patch


def read(files):
    """Each file as it is served, with its notes."""
    entries, _ = read_source([File(path, text.encode()) for path, text in files.items()])
    return {e.file: (parse(patch(e.data, e.fields), e.file).memory, e.notes) for e in entries}


def record(top, name="docs/adr/0001-queue.md"):
    header, top = (top, "") if top.startswith("---") else ("", top)
    text = (
        f"{header}# Queue\n\n{top}\n\n## Context\n\nJobs pile up.\n\n## Decision\n\nQueue them.\n"
    )
    return read({name: text})[name]


def with_status(words):
    return record(f"## Status\n\n{words}")


@pytest.mark.parametrize(
    "words",
    [
        "Accepted",
        "✅ **Accepted** (2024-05-01)",
        "Accepted. The alternative was\nrejected.",
        "Accepted\n\nSuperseded by: none",
        "Accepted\n\nSuperseded by: —",
        "Accepted, not deprecated",
        "Accepted. We weighed cron, rejected in 2023.",
        "Accepted\n\nWe weighed cron, rejected in 2023.",
        "~~Rejected~~ Accepted",
        "- [ ] Proposed\n- [x] Accepted\n- [ ] Deprecated",
        "☐ Proposed ☑ Accepted ☐ Deprecated",
        "[x] Accepted [ ] Superseded",
        "- Accepted: 2024-05-01\n- Deprecated: n/a\n- Superseded: -",
        "Accepted <!-- Proposed | Accepted | Deprecated -->",
        "Accepted\n\n* `draft`: being written\n* `final`: agreed\n* `withdrawn`: given up",
        "-",
        "已接受",
        "승인됨",
        "Принято",
    ],
)
def test_a_record_in_force_stays_active_with_nothing_to_report(words):
    memory, notes = with_status(words)
    assert (memory.status, memory.superseded_by, notes) == ("active", (), ())


@pytest.mark.parametrize(
    "words",
    [
        "Withdrawn",
        "Obsolete",
        "Deprecated :warning:",
        "Deprecated by ADR-3",
        "Deprecated: 2024-05-01",
        "Withdrawn in May 2024",
        "2024-05-01 — Rejected",
        "~~Accepted~~ Deprecated",
        "<del>Accepted</del> Deprecated",
        "Accepted, now obsolete",
        "Proposed → Accepted → Deprecated",
        "Accepted\n\nDeprecated on 2024-05-01",
        "This decision was withdrawn.",
        "* `proposed`: May 2020\n* `accepted`: June 2020\n* `deprecated`: July 2022",
        "![Status: rejected](badge.svg)",
        "却下",
        "已废弃",
        "폐기됨",
        "Abgelehnt",
        "Rechazada",
        "Отклонено",
    ],
)
def test_a_record_that_is_given_up_is_retracted(words):
    memory, notes = with_status(words)
    assert (memory.status, notes) == ("retracted", ())


@pytest.mark.parametrize(
    "words",
    [
        "~~Accepted~~ **Superseded by ADR-3**",
        "~~Accepted~~\n\nSuperseded by ADR-0003",
        "Accepted, later superseded by ADR-0003",
        "Accepted (superseded by ADR-0003)",
        "Superseded by 3",
        "Superseded ADR-3",
        "Accepted\n\nSuperseded: ADR-3",
        "Superseded by ADR-0003-use-kafka (2024-05-01)",
        "Superseded\xa0by [ADR-0003][next] as of 1 May 2024",
        "Accepted\n\nSuperseded by ADR-3\n\nAmended by ADR-2",
        "Superseded by: ADR-0003",
        "Superseded by [Use Kafka (v2), at last](https://example.com/adr/0003-kafka.md)",
        "Superseded on May 1, 2024 by ADR-0003",
        "Superseded (by ADR-0003)",
        "Obsoleted by ADR-0003",
        "Deprecated (replaced by ADR #0003)",
        "置き換え済み（ADR-0003 により置き換え）",
        "Ersetzt durch ADR-0003",
        "Remplacée le 2024-05-01 par l'ADR-0003",
        "Substituída por [ADR-0003](/adr/0003-kafka/)",
        "Заменено на ADR 0003",
        "ADR-0003 により置き換え",
        "已被 ADR-0003 取代",
        "ADR-0003으로 대체됨",
    ],
)
def test_a_superseded_record_names_its_successor(words):
    memory, notes = with_status(words)
    assert (memory.status, memory.superseded_by, notes) == ("superseded", ("ADR-0003",), ())


@pytest.mark.parametrize("by", ["https://example.com/issues/12", "RFC 9110", "PAY-12"])
def test_what_is_no_record_is_no_successor(by):
    memory, [_] = with_status(f"Superseded by {by}")
    assert (memory.status, memory.superseded_by, memory.relations) == ("active", (), ())


@pytest.mark.parametrize(
    "words",
    [
        "Parked",
        "Deprecated in PHP 8",
        "Deprecated in JDK-17",
        "Rejected by ISO 27001",
        "Deprecated in [PHP 8](php-8.md)",
        "Accepted (superseded ADR-1)",
        "Accepted, reverted ADR-1",
        "This decision replaced ADR-1.",
        "- Accepted: 2024-05-01\n- Deprecated:",
        "Accepted\n\nSuperseded by ...",
        "Rejected, because it will not scale",
        "Deprecated (was: Accepted)",
        "Supersedes ADR-2 (rejected)\n\nParked",
        "Accepted\n\nADR-2 is superseded by ADR-1",
        "Deprecated in v3; still applies to v2",
        "Deprecated\n\nOnly for the app. The site still follows this.",
        "Deprecated\n\n`v1`: still applies to existing clients",
        "Rejected until the vendor answers",
        "Rejected\n\nThe licence costs too much.",
        "- 2024-05-01 Accepted\n- 2023-01-05 Rejected",
        "Accepted\n\nRejected: the cron job",
        "~~Accepted~~",
        "Proposed | Accepted | Deprecated",
        "Deprecated calls are being removed",
        "- Accepted\n- Rejected\n- Superseded",
    ],
)
def test_a_status_that_is_not_understood_is_reported_and_retires_nothing(words):
    memory, [note] = with_status(words)
    assert (memory.status, memory.superseded_by) == ("active", ())
    assert "stays active" in note or "leaves the record in force" in note


@pytest.mark.parametrize(
    "words",
    [
        "Accepted, proposed to be superseded by ADR-0003",
        "Accepted (will be superseded by ADR-0003 once that ships)",
        "Accepted. It will be\nsuperseded by ADR-0003.",
        "Accepted\n\nTo be superseded by ADR-0003",
        "Will be superseded by ADR-0003",
        "Accepted; its retry policy is superseded by ADR-0003",
        "Accepted, but superseded in part by ADR 0003: tokens have moved",
        "Superseded in part by ADR-0003",
        "Superseded by ADR-0003, once that ships",
        "Superseded by ADR-0003\n\nReinstated by ADR-0004",
        "Superseded by ADR-0003 (storage part)",
        "Remplacé en partie par l'ADR 0003",
        "承認済み（ADR-0003 により置き換え予定）",
        "Superseded by ADR-0003 for cost reasons",
        "Superseded by ADR-0003, which only keeps the retries",
        "Superseded by ADR-0003; the queue itself remains in force",
        "Accepted, superseded by ADR-0003 for batch jobs",
        "Superseded by ADR-0003 (proposed)",
        "Superseded by ADR-0003 §2",
        "Deprecated\n\nIts retries are superseded by ADR-0003.",
        "Superseded by ADR-0003?",
        "Superseded, pending ADR-0003",
        "Accepted by the board\n\nSuperseded by ADR-3",
        "- Superseded by ADR-0003\n  (2024-05-01): the index is still built.",
        "Superseded by [ADR-0003](https://example.com/0003-kafka.md#retries)",
        "Superseded by ADR-0003\n\nOnly the retries.",
        "Accepted\n\nSuperseded by: ADR-0003 (Wiederholungen)",
        "---\nstatus: superseded by ADR-0003 for retries\n---\n",
        "---\nsuperseded_by: ADR-0003 (retries)\n---\n",
        "---\nstatus: superseded in part\nsuperseded_by: ADR-0003\n---\n",
    ],
)
def test_a_supersession_with_further_words_only_links_and_is_reported(words):
    memory, [note] = record(words) if words.startswith("---") else with_status(words)
    assert (memory.status, memory.superseded_by) == ("active", ())
    assert memory.relations == (("may_be_superseded_by", "ADR-0003"),)
    assert "leaves the record in force" in note


@pytest.mark.parametrize("way", ["include", "import"])
def test_a_record_that_is_replaced_in_part_is_served_with_its_doubt(project, way):
    text = "# {}\n\n## Status\n\n{}\n\n## Context\n\nCalls.\n\n## Decision\n\n{}\n"
    project.write("adr/0001-a.md", text.format("TLS", "Accepted", "Use TLS, and retry."))
    project.write("adr/0002-b.md", text.format("Wait", "Supersedes ADR-1: retries", "Back off."))
    project.write("adr/0003-c.md", text.format("Cron", "Rejected as too slow", "Use cron."))
    if way == "include":
        project.run("init", "--include", "adr")
    told = project.run("lint") if way == "include" else project.run("import", "adr", "--yes")
    assert told.stdout.count("leaves the record in force") == 2
    lines = project.run("list").stdout.splitlines()
    [newer] = [line.split()[0] for line in lines if "Wait" in line]
    assert any(f"(see the newer {newer}) TLS" in line for line in lines)
    assert any("(status: Rejected as too slow) Cron" in line for line in lines)


@pytest.mark.parametrize(
    ("top", "status", "typed"),
    [
        ("## Status\n\nAccepted", "active", "Accepted"),
        ("* RFC Status: withdrawn", "retracted", "withdrawn"),
        ("* Status: Withdrawn", "retracted", "Withdrawn"),
        ("**Status**: Obsolete | **Date**: 2024-05-01", "retracted", "Obsolete"),
        ("> **ステータス**：却下", "retracted", "却下"),
        ("## 1. Statut / Status\n\nRejeté", "retracted", "Rejeté"),
        ("|Date|Status|\n|--|--|\n||Rejected <!-- pick one -->|", "retracted", "Rejected"),
        ("Status | Rejected\n--|--\nOwner | Kim", "retracted", "Rejected"),
        ("---\nstatus: withdrawn\n---\n", "retracted", "withdrawn"),
        ("---\nstatus:\n  - '[[Obsolete]]'\n---\n", "retracted", "Obsolete"),
        ("---\nstatus: superseded in part\n---\n", "active", "superseded in part"),
    ],
)
def test_the_status_is_kept_as_it_was_typed(top, status, typed):
    memory, _ = record(top)
    assert (memory.status, memory.status_text) == (status, typed)


@pytest.mark.parametrize(
    ("words", "older"),
    [
        ("Accepted. Supersedes ADR-2, ADR-3 and ADR-4.", ("ADR-0002", "ADR-0003", "ADR-0004")),
        ("Accepted\n\nSupersedes: 2, 3", ("ADR-0002", "ADR-0003")),
        ("Akzeptiert, ersetzt ADR-2", ("ADR-0002",)),
        ("Accepted, will supersede ADR-2", ()),
        ("Accepted, supersedes ADR-2 in part", ()),
        ("Accepted, supersedes the retry policy of ADR-2", ()),
        ("Accepted\n\nSupersedes: ADR-2 choice of a cache", ()),
        ("Accepted\n\nSupersedes [ADR-2](0002-a.md) on the question of retries", ()),
        ("Accepted\n\nSupersedes ADR-2 when the migration ends", ()),
        ("Accepted\n\nSupersedes: ADR-2 (the rest of it stands)", ()),
        ("Accepted\n\nSupersedes ADR-2; ADR-3 still applies", ()),
        ("Accepted\n\nSupersedes ADR-2 Use a cache", ()),
        ("Accepted\n\nSupersedes ADR-2 (retry policy)", ()),
        ("Accepted\n\nSupersedes [ADR-2 (retry policy)](0002-a.md)", ()),
        ("Accepted\n\nSupersedes [the retries of ADR-2](0002-a.md)", ()),
        ("Accepted\n\nSupersedes ADR-2, see ADR-3", ()),
        ("Accepted\n\nSupersedes [[0002-a#Retries]]", ()),
        ("Accepted\n\nSupersedes ADR-2\n\nOnly its retries.", ()),
        ("Accepted\n\nSupersedes [2. Only RAM](0002-only-ram.md)", ("0002-only-ram.md",)),
        ("Accepted\n\nSupersedes ADR-2 in full", ("ADR-0002",)),
        ("Accepted\n\nSupersedes ADR-2 on 2024-05-01", ("ADR-0002",)),
        ("Supersedes ADR-2", ("ADR-0002",)),
        ("Supersedes ADR\u20112", ("ADR-0002",)),
        ("Accepted\n\n## Supersedes\n\nADR-2\n\nOnly its retries.", ()),
        ("Accepted\n\n## More\n\nThis ADR supersedes ADR-2.\nOnly its retries change.", ()),
        ("Accepted\n\n## More\n\nThis ADR supersedes ADR-2.\n\nAsk the board.", ("ADR-0002",)),
        ("Accepted\n\nFor retries only.\n\nSupersedes ADR-2", ()),
        ("With the board\n\nSupersedes ADR-2", ()),
        ("Proposed\n\nSupersedes ADR-2", ()),
        ("Rejected\n\nSupersedes ADR-2", ()),
    ],
)
def test_only_an_accepted_and_whole_replacement_retires_another_record(words, older):
    assert with_status(words)[0].supersedes == older


@pytest.mark.parametrize(
    ("link", "status", "is_whole"),
    [
        ("[ADR-1: Calls to partners](0001-http.md)", "Accepted", True),
        ("[[0001-http|HTTP]]", "Accepted", True),
        ("[ADR-1: retries](0001-http.md)", "Accepted", False),
        ("[[0001-http|the retry policy]]", "Accepted", False),
        ("[the old way](0001-http.md)", "Superseded", True),
    ],
)
def test_a_link_retires_a_record_only_by_that_records_name(link, status, is_whole):
    older = f"# Calls to partners\n\nStatus: {status}\n"
    newer = f"# Wait\n\nStatus: Accepted\n\nSupersedes {link}\n"
    memory, notes = read({"0001-http.md": older, "0002-wait.md": newer})["0002-wait.md"]
    assert bool(memory.supersedes) == is_whole != bool(notes)


def test_a_superseded_record_does_not_take_the_one_before_it_for_its_successor():
    memory, _ = with_status("Superseded. Supersedes ADR-2")
    assert (memory.superseded_by, memory.supersedes) == ((), ("ADR-0002",))


def test_a_header_whose_supersedes_cannot_be_read_is_reported():
    memory, [note] = record("---\nsupersedes:\n  - id: ADR-2\n    scope: retries\n---\n")
    assert not memory.supersedes and "cannot be read" in note


def test_a_header_that_supersedes_a_part_retires_nothing():
    memory, [_] = record("---\nstatus: accepted\nsupersedes: ADR-2, retries only\n---\n")
    assert (memory.supersedes, memory.relations) == ((), (("may_supersede", "ADR-0002"),))


def test_the_status_of_an_option_is_not_the_records():
    text = "# Q\n\n## Decision Outcome\n\nKafka.\n\n### Redis\n\n#### Status\n\nRejected\n"
    assert read({"0001-q.md": text})["0001-q.md"][0].status == "active"


@pytest.mark.parametrize(
    "option",
    [
        "- Redis\n  - Status: Rejected",
        "- Redis\n  - Superseded by 3",
        "**Redis**\nStatus: Rejected",
    ],
)
def test_a_status_below_an_options_name_is_not_the_records(option):
    assert record(f"Status: Accepted\n\n{option}")[0].status == "active"


def test_an_only_status_below_a_bullet_is_reported():
    memory, [note] = record("- About it\n  - Status: Rejected")
    assert memory.status == "active" and "leaves the record in force" in note


def test_a_series_keeps_its_own_prefix():
    found = read({
        "teps/0012-a.md": "---\nstatus: implemented\n---\n# TEP-0012: Results\n\nText.\n",
        "teps/0013-b.md": "---\nstatus: implemented\nreplaces: [12]\n---\n# Params\n\nText.\n",
        "rfcs/rfc-007-c.md": "# Locks\n\nStatus: superseded by TEP-12\n\nText.\n",
        "work/task-001.md": "# Paint\n\nStatus: done\n\nText.\n",
    })  # fmt: skip
    a, b, c, task = (memory for memory, _ in found.values())
    assert [m.aliases[0] for m in (a, b, c)] == ["TEP-0012", "TEP-0013", "RFC-0007"]
    assert b.supersedes == c.superseded_by == ("TEP-0012",)
    assert task.type == "fact"


@pytest.mark.parametrize(
    "top",
    [
        "Date: 1st May 2024 (revised 2024-06-02)",
        "**Date:** Wednesday, May 1, 2024",
        "- Date: ~~2024-02-12~~ 2024-05-01",
        "Datum: 1. Mai 2024",
        "**Fecha**: 1 de mayo de 2024",
        "日付：2024年5月1日",
        "날짜: 2024년 5월 1일",
        "## Date\n\n[[2024-05-01]]",
        "## Status\n\nAccepted on 2024-05-01",
    ],
)
def test_dates_are_read_as_people_write_them(top):
    memory, notes = record(top)
    assert (memory.created, notes) == (datetime(2024, 5, 1, tzinfo=UTC), ())
    assert memory.summary == "Jobs pile up."


def test_an_ambiguous_date_is_reported_but_a_month_alone_is_not():
    memory, [note] = record("Date: 03/04/2024")
    assert memory.created is None and "'03/04/2024' cannot be read" in note
    assert record("Date: May 2024")[1] == ()


def test_any_note_takes_its_dates_from_its_lines():
    text = "# Outage\n\n**Date:** 2025-03-04\n**Last updated:** 2025-04-01\n\nThe disk filled.\n"
    memory, _ = read({"outage.md": text})["outage.md"]
    assert (memory.created.month, memory.updated.month, memory.type) == (3, 4, "fact")


@pytest.mark.parametrize(("stage", "status"), [("discontinued", "retracted"), ("2", "active")])
def test_a_known_stage_is_a_status_and_another_tools_field_is_no_slip(stage, status):
    memory, notes = record(f"---\nstage: {stage}\nprs:\n  accepted: pull/1\n---\n")
    assert (memory.status, notes) == (status, ())


@pytest.mark.parametrize(
    "top",
    [
        "---\nstatus: accepted\nstage: deprecated\n---\n",
        "    A | B\n    --|--\n    Status | Rejected",
    ],
)
def test_a_stage_beside_a_status_or_an_example_retires_nothing(top):
    assert record(top)[0].status == "active"


def test_a_finding_shows_the_link_that_leaves_a_status_in_doubt():
    _, [note] = with_status("[Rejected](https://example.com/why)")
    assert "'[Rejected](https://example.com/why)'" in note


@pytest.mark.parametrize(
    "text",
    [
        "- Feature Name: Locks\n- Start Date: 2025-04-02\n\n# Summary\n\nAllow them.\n",
        "> One of our records.\n\n## Locks\n\n### Context\n\nAllow them.\n",
    ],
)
def test_a_title_is_found_past_a_notice_or_a_common_heading(text):
    assert read({"0001-a.md": text})["0001-a.md"][0].title == "Locks"


def test_an_rfc_has_its_start_date_and_a_skill_its_name():
    found = read({
        "0001-imports.md": "- Start Date: 2025-04-02\n\n# Summary\n\nAllow it.\n\n# Design\n",
        "pdf/SKILL.md": "---\nname: fill-pdf\n---\n# Instructions\n\nOpen the form.\n",
    })  # fmt: skip
    rfc, skill = (memory for memory, _ in found.values())
    assert (rfc.title, rfc.created.month, skill.title) == ("0001 imports", 4, "fill-pdf")
