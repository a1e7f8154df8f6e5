import pytest

from engram_md.formats.source import File, read_source

OLD, NEW = "Settings are read from a file.", "Settings move to the database."
LOGS = {
    "sections": "## Decision\n\n* [2025-01-02] {0}\n\n## Rationale\n\n* It is simple.\n\n---\n\n"
    "## Decision\n\n[2025-06-02 09:30] - {1}\n\n## Rationale\n\n* It is shared.\n",
    "dated headings": "## 2 June 2025: {1}\n\nWe agreed.\n\n## 2 January 2025: {0}\n\nWe agreed.\n",
    "one day": "### 2025-06-02\n\n{0}\n\n### 2025-06-02\n\n{1}\n",
    "date lines": "## {0}\n\n- **Date:** 2025-01-02\n- Review it (2026-01-02)\n\n"
    "## {1}\n\nDate: 2025-06-02\n",
    "bullets": "- **2025-01-02**: {0}\n  - It is simple.\n- **2025-06-02**: {1}\n",
    "appended": "## Decision\n\n* [2025-01-02] {0}\n\n## Details\n\n* None.\n\n"
    "[2025-06-02 09:30:00] - {1}\n\n## Decision\n\n## Details\n",
    "no blank lines": "[2025-01-02 09:00] - {0}\nIt is simple.\n[2025-06-02 09:30] - {1}\n",
    "stamps above sections": "[2025-01-02] - {0}\n\n## Why\n\nIt is simple, and all of us know "
    "how to edit a file.\n\n## Cost\n\n- None, since the parser is there already.\n"
    "[2025-06-02] - {1}\n\n## Why\n\nIt is shared by all of the servers that we run today.\n",
    "rules below text": "### Decision\n[2025-01-02] - {0}\n\n**Why:**\nIt is simple.\n---\n"
    "### Decision\n[2025-06-02] - {1}\n",
    "appended heading": "## Decision\n\n[2025-01-02] {0}\n\n## Details\n\nNone.\n\n"
    "### 2025-06-02 {1}\n\n## Decision\n\n## Details\n",
    "dates last": "- {1} (2025-06-02)\n- {0} — Jan 2, 2025\n",
    "days first": "## 02.01.2025\n\n{0}\n\n## 22.06.2025\n\n{1}\n",
    "table": "| Date | Decision |\n|--|--|\n| 2025-01-02 | {0} |\n| 2025-06-02 | {1} |\n",
}


def entries(path, text):
    return read_source([File(path, text.encode())])[0]


@pytest.mark.parametrize("form", LOGS)
def test_each_entry_is_a_decision_with_its_date(form):
    text = "# Decision Log\n\nOur choices.\n\n" + LOGS[form].format(OLD, NEW)
    rest, older, newer = entries("decisionLog.md", text)
    assert (rest.get("title"), rest.get("type")) == ("Decision Log", "fact")
    assert OLD in older.get("title") and NEW in newer.get("title")
    assert "simple" not in newer.get("title") and "None." not in rest.memory.body
    assert older.get("created") < newer.get("created") and newer.get("type") == "decision"
    served = {line for entry in (rest, older, newer) for line in entry.memory.body.split("\n")}
    assert served >= set(text.split("\n")) - {"---"}
    assert text.split("\n")[newer.line - 1] in newer.memory.body


def test_an_entry_keeps_its_heading_status_and_privacy():
    text = (
        "---\nprivate: true\n---\n# Decisions\n\n## 2025-01-02 Use cron\n\nStatus: Withdrawn\n\n"
        "## Turned down\n\n### 2025-02-02 Use Redis\n\nIt is fast.\n"
    )
    _, cron, redis = found = entries("choices.md", text)
    assert cron.get("status") == "retracted"
    assert redis.get("title") == "Turned down: 2025-02-02 Use Redis"
    assert all(entry.personal for entry in found)


def test_a_recurring_heading_governs_the_dated_headings_below_it():
    half = "## 2025-01-02 Cron\n\n{}\n\n## Rejected\n\n### 2025-02-02 Redis\n\n{}\n\n"
    found = entries("decisions.md", half.format(OLD, NEW) * 2)[1:]
    assert [e.memory.title if "Cron" in e.memory.body else e.get("title") for e in found] == [
        "2025-01-02 Cron",
        "Rejected: 2025-02-02 Redis",
    ] * 2


def test_what_follows_a_row_is_no_part_of_it():
    rows = f"| 2025-01-02 | {OLD * 3} |\n| open | Use Redis. |\n| 2025-06-02 | {NEW * 3} |\n"
    rest, *_ = entries("decisions.md", f"| Date | Decision |\n|--|--|\n{rows}\nAsk first.\n")
    assert rest.memory.body.endswith("|--|--|\n| open | Use Redis. |\n\nAsk first.")


def test_an_entry_keeps_the_title_and_lead_in_that_govern_it():
    text = f"# Past decisions\n\n- 2025-01-02 {NEW}\n\nUndone:\n\n- 2025-02-02 {OLD}\n"
    assert entries("a.md", text)[2].get("title") == f"Past decisions > Undone: 2025-02-02 {OLD}"


@pytest.mark.parametrize(
    "text",
    [
        "# Freezes\n\nNever deploy on:\n\n- 2025-12-24 Christmas\n- 2025-12-31 New Year\n",
        f"# Design\n\n{OLD * 9}\n\n## Update 2025-01-02\n\nDone.\n\n## Update 2025-02-02\n\nYes.\n",
        f"# Stripe\n\n## Version 2023-10-16\n\n{OLD}\n\n## Version 2024-06-20\n\n{NEW}\n",
        "".join(f"## Phase {n} (by 2027-0{n}-01)\n\n{NEW}\n\n" for n in (1, 2, 3)),
        "".join(f"## model-2024-0{n}-06\n\n{NEW}\n\n" for n in (1, 2, 3)),
        "# Log rotation\n\n- 2027-01-02: the collector's key\n- 2027-05-02: the shipper's key\n",
        f"---\nid: k3f9a2qd\n---\n## 2025-01-02\n\n{OLD}\n\n## 2025-06-02\n\n{NEW}\n",
    ],
)
def test_a_note_that_only_has_dates_stays_whole(text):
    assert len(entries("note.md", text)) == 1


@pytest.mark.parametrize("form", ["- 2025-0{}-02: {}\n", "## Ablage (2025-0{}-02)\n\n{}\n\n"])
def test_a_long_log_is_known_without_its_name(form):
    text = "".join(form.format(month, OLD * 9) for month in (1, 2, 3))
    assert len(entries("verlauf.md", f"# Entscheidungen\n\n{text}")) == 4


def test_a_heading_that_comes_twice_still_governs_its_items():
    area = "## {}\n\n### Rejected\n\nNot these.\n\n- 2025-01-02 {}\n- 2025-02-02 {}\n\n"
    text = "# Log\n\n" + area.format("Web", OLD, NEW) + area.format("API", OLD, NEW)
    assert entries("a.md", text)[3].get("title") == f"API > Rejected > Not these: 2025-01-02 {OLD}"


@pytest.mark.parametrize(
    "form",
    [
        "{lead}\n\n{items}",
        "{others}\n{lead}\n\n{items}",
        "{others}{lead}\n{items}",
        "{others}- {lead}\n{items}",
        "{others}\n## Storage\n\n{lead}\n\nAsk Kim.\n\n{items}",
        "{others}\n## Storage\n\n{lead}\n\nWeb:\n\n{items}",
        "{others}\n## Storage\n\n{lead}\n\n### 2025-02-02 Use Mongo\n\n### 2025-02-03 Use SOAP\n",
    ],
)
def test_no_entry_is_parted_from_a_sentence_that_leads_it_in(form):
    lead, items = "These were turned down", "- 2025-02-02 Use Mongo\n- 2025-02-03 Use SOAP\n"
    others = f"- 2025-01-02 {OLD}\n- 2025-01-03 {NEW}\n"
    text = "# Decisions\n\n" + form.format(lead=f"{lead}.", items=items, others=others)
    [entry] = [entry for entry in entries("a.md", text) if "SOAP" in entry.memory.body]
    assert lead in (entry.get("title") if entry.is_excerpt else entry.memory.body)


@pytest.mark.parametrize("lead", ["Verworfen:", "**Verworfen:**", "**Verworfen**"])
def test_a_lead_in_right_below_an_entry_governs_the_next_in_any_language(lead):
    text = f"- 2025-01-02 {OLD}\n{lead}\n- 2025-02-02 SOAP\n"
    [entry] = [entry for entry in entries("decisions.md", text) if "SOAP" in entry.memory.body]
    assert "Verworfen" in (entry.get("title") if entry.is_excerpt else entry.memory.body)


def test_words_that_describe_the_log_are_no_part_of_a_title():
    top = "# Decisions\n\nOur choices. Add new ones below.\n\n"
    found = entries("a.md", f"{top}- 2025-01-02 {OLD}\n- 2025-06-02 {NEW}\n")
    assert found[1].get("title") == f"2025-01-02 {OLD}"


def test_a_dated_list_within_an_entry_does_not_keep_the_log_whole():
    steps = "- 2025-01-03 Tried\n\nIt went well.\n\n- 2025-01-05 Rolled out"
    assert steps in day(f" Use Redis\n\n{steps}").memory.body


def test_a_bold_status_is_that_of_the_entry_above():
    text = f"[2025-01-02] {OLD}\n\n**Status: Rejected**\n\n[2025-06-02] {NEW}\n"
    _, older, newer = entries("decisions.md", text)
    assert (older.get("status"), newer.get("title")) == ("retracted", f"[2025-06-02] {NEW}")


def day(text):
    return entries("decisions.md", f"## 2025-01-02{text}\n\n## 2025-06-02\n\n{NEW}\n")[1]


@pytest.mark.parametrize(
    "text",
    [
        "\n- Use cron\n- Use Redis\n  - Status: Rejected",
        "\n- Use Redis\n  - Status: Rejected\n- Use cron",
        "\n- Use cron\n- Use Redis\n- Status: Rejected",
        "\nUse Redis\nStatus: Rejected\n\nUse cron",
        "\nDecision: Use Redis\nStatus: Rejected\n\nDecision: Use cron",
        "\n### Decision\nUse Redis\n### Status\nRejected\n### Decision\nUse cron",
        " Use cron\n- Use Redis\n  - Status: Rejected",
        " Caching\nOption: Redis\nStatus: Rejected\nChosen: cron",
        " Use cron\n\n| Option | Status |\n|--|--|\n| Use Redis | Rejected |",
    ],
)
def test_the_status_of_one_decision_leaves_the_others_of_its_day_in_force(text):
    entry = day(text)
    assert entry.get("status") == "active"
    assert ["only a part of the entry" in note for note in entry.notes] == [True]


def test_a_status_under_one_of_a_days_headings_is_not_the_days():
    assert day("\n### Use Redis\nStatus: Rejected\n### Use cron").get("status") == "active"


@pytest.mark.parametrize(
    "text",
    [
        " Use Redis\n- Status: Rejected\n- It is fast.\n- It is costly.",
        " Use Redis\nContext: Pages are slow.\nDecision: Cache them.\nStatus: Rejected",
        " Use Redis\n### Context\nPages are slow.\n### Decision\nCache them.\n### Status\nRejected",
    ],
)
def test_a_status_that_is_about_all_of_an_entry_retires_it(text):
    assert day(text).get("status") == "retracted"


def test_a_blank_template_is_no_part_of_a_title():
    text = f"# Log\n\n## Details\n\n*\n[2025-01-02] {OLD}\n[2025-06-02] {NEW}\n"
    assert entries("decisionLog.md", text)[2].get("title") == f"[2025-06-02] {NEW}"


def test_a_list_gives_an_entrys_words_and_not_its_time_stamp(project):
    entries = f"* [2025-01-02 22:21:07] {OLD}\n* [2025-06-02 09:30:00] - {NEW}\n"
    project.write("progress.md", f"# Progress\n\n## Done\n\n{entries}")
    project.run("init", "--include", "progress.md")
    listed = project.run("list").stdout
    assert f"2025-01-02 Done: {OLD}" in listed and f"2025-06-02 Done: {NEW}" in listed


@pytest.mark.parametrize("way", [("init", "--include", "bank"), ("import", "bank", "--yes")])
def test_the_briefing_gives_the_newest_entry_first(project, way):
    project.write("bank/decisionLog.md", "# Log\n\n" + LOGS["sections"].format(OLD, NEW))
    project.commit()
    project.run(*way)
    briefing = project.run("prime").stdout
    assert briefing.index(NEW) < briefing.index(OLD)
