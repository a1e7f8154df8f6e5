"""Reads a log of dated entries, such as a memory bank's `decisionLog.md`, entry by entry.

An entry starts at a dated heading, item, row or line. It runs to the next one, or to a heading
that is no part of it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from engram_md.formats import decision_records, notes
from engram_md.formats.entry import Entry, from_fields
from engram_md.formats.parts import is_label, stray_line
from engram_md.formats.points import looks_ahead
from engram_md.memory.dates import date_in, format_day, without_dates
from engram_md.memory.labels import Label, fields_in, label_of, labelled
from engram_md.memory.model import Status
from engram_md.memory.opening import as_shown
from engram_md.memory.outline import PASSAGE_BYTES, TITLE_CHARACTERS
from engram_md.memory.text import clip, one_line
from engram_md.prose import Block, blocks, cells, sentences

_LOG_NAME = re.compile(
    r"(?im)(?:\b(?:(?:decisions?|change|work|dev|progress) ?)?log|(?-i:Log))\W*$"
    r"|\b(?:decisions|journal|progress)\b"
)
_SHARED_FIELDS = ("type", "tags", "anchors", "namespace", "importance")
_DATE_CHARACTERS = 24
_LEAD_IN_CHARACTERS = 160
_MOST_ABOVE = 5  # Headings and paragraphs, past which a title takes no more prose.
_STAMP = re.compile(r"\n(?=[\[*]{0,3}\d{4}-\d\d-\d\d[ T\d:]*(?:\]|\W*[-–—:] ))")
_IN_FIGURES = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)\2(\d{4})(?!\d)")
_OF_A_PART = (
    "its status may be about only a part of the entry, so it leaves it in force; to retire all "
    "of it, give it one status, right below its first line"
)
_LEAD_IN, _TEXT = 7, 8
"""These levels are below those of the six headings."""


@dataclass
class _Part:
    """Holds a heading, item, row or paragraph. One that starts an entry grows to hold all of it."""

    block: Block
    level: int
    moment: datetime | None
    columns: str = ""
    """A row needs these first lines of its table."""
    recurs: bool = False
    """This is a heading that many entries have, such as "Rationale"."""


class _Dated(NamedTuple):
    moment: datetime
    part: _Part
    above: list[str]
    """The entry stands under these headings and this lead-in."""


def read(page: Entry) -> list[Entry]:
    """Gives what is left of the file and then its entries, or nothing if it is no log."""
    body = page.memory.body
    name = f"{page.stem}\n{page.memory.title}".replace("_", " ")
    is_named = bool(_LOG_NAME.search(name))
    is_short = not is_named and len(body.encode()) <= PASSAGE_BYTES
    if is_short or page.text("id") or decision_records.is_numbered(page):
        return []
    parts = _parts(_with_years_first(body), is_named)
    found = _entries(parts)
    if _is_interrupted(parts, found, body):
        return []
    spans = (one.part.block for one in found)
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(body)]
    rest = "".join(body[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    # Many a note has a few dates, so a file that is not called a log must be little else.
    fewest, most_left = (2, 0.5) if is_named else (3, 0.2)
    if len(found) < fewest or len(rest) > most_left * len(body):
        return []
    rest = rest.strip() or f"# {notes.name_as_title(page.stem)}"
    preamble = from_fields(page.file, "", page.header, rest, page.format)
    entries = [notes.with_dates_and_alias(notes.read(replace(preamble, notes=page.notes)))]
    shared = {key: page.header[key] for key in _SHARED_FIELDS if key in page.header}
    if "decision" in name.lower() or label_of(page.memory.title) is Label.DECISION:
        shared["type"] = "decision"
    if page.memory.status is not Status.ACTIVE:
        shared["status"] = page.memory.status_text
    # Entries of one moment are set a second apart, so that they keep the log's order.
    earlier: Counter[datetime] = Counter()
    for moment, part, above in found if found[0].moment <= found[-1].moment else reversed(found):
        fields = {**shared, "created": moment + timedelta(seconds=earlier[moment])}
        earlier[moment] += 1
        text = body[part.block.start : part.block.end].rstrip().removesuffix("\n---").rstrip()
        entry = from_fields(page.file, format_day(moment), fields, part.columns + text, "log")
        if entry.memory.type == "decision":
            is_sure = "status" in shared or _has_one_decision(text)
            entry = decision_records.with_status(entry, doubt="" if is_sure else _OF_A_PART)
        line = page.first_line + body.count("\n", 0, part.block.start)
        entries.append(replace(_titled(entry, part, above), is_excerpt=True, line=line))
    return [replace(entry, root=page.root, personal=page.personal) for entry in entries]


def _entries(parts: Sequence[_Part]) -> list[_Dated]:
    found: list[_Dated] = []
    above: list[_Part] = []
    entry = None
    for part in parts:
        if entry and _goes_on(entry, part):
            entry.block = entry.block._replace(end=part.block.end)
            if part.recurs and part.level <= entry.level:  # Its subsections go with it.
                entry.level, entry.recurs = part.level, True
            continue
        above = [heading for heading in above if heading.level < part.level]
        entry = part if part.moment else None
        if part.moment:
            found.append(_Dated(part.moment, part, [heading.block.text for heading in above]))
        elif part.level < _TEXT:
            above.append(part)
        elif _introduces(part, above):
            text = clip(one_line(part.block.text).rstrip(".。"), _LEAD_IN_CHARACTERS)
            level = above[-1].level if above else 1
            above.append(_Part(part.block._replace(text=text), level, None))
    return found


def _introduces(prose: _Part, above: Sequence[_Part]) -> bool:
    """Prose below a subheading governs as that does. At the top, most prose describes the log."""
    if prose.block.kind != "paragraph" or len(above) >= _MOST_ABOVE:
        return False
    if above and above[-1].level > 1:
        return True
    return looks_ahead(prose.block.text) and len(sentences(prose.block.text)) == 1


def _is_interrupted(parts: Sequence[_Part], found: Sequence[_Dated], body: str) -> bool:
    """Says whether words between a list's entries may be about those above, or those below."""
    items = {one.part.block.start for one in found if one.part.block.kind == "item"}
    for part, after in pairwise(parts):
        if {part.block.start, after.block.start} <= items:
            last = stray_line(body[part.block.start : part.block.end])
            if is_label(last) and not labelled(last):
                return True
    return any(
        {before.block.start, after.block.start} <= items
        and (part.level == _TEXT and not part.moment)
        and (part.block.kind == "paragraph" or looks_ahead(part.block.text))
        for before, part, after in zip(parts, parts[1:], parts[2:], strict=False)
    )


def _goes_on(entry: _Part, part: _Part) -> bool:
    if entry.columns:
        return False
    if part.moment:  # Agents append dated lines below the last section of a template.
        return part.level > entry.level and not entry.recurs
    return part.level > entry.level or part.level == _TEXT or part.recurs


def _parts(body: str, is_named: bool) -> list[_Part]:
    parts = [part for block in blocks(body) for part in _parts_of(block, body, is_named)]
    is_below_entry = False
    for part, below in pairwise(parts):
        is_below_entry = is_below_entry or bool(part.moment)
        if is_below_entry and dict(fields_in(part.block.text)).get(Label.STATUS):
            continue  # Even in bold, it belongs to the entry above.
        is_line = "\n" not in body[part.block.start : part.block.end].strip()
        may_lead = part.level == _TEXT and (part.block.kind == "paragraph" or is_line)
        if may_lead and is_label(part.block.text) and below.moment and not part.moment:
            part.level = _LEAD_IN
    starts = [number for number, part in enumerate(parts) if part.block.is_heading]
    repeats = Counter(parts[number].block.text for number in starts)
    for start, end in pairwise([*starts, len(parts)]):
        heading, *section = parts[start:end]
        heading.recurs = not heading.moment and repeats[heading.block.text] > 1
        if heading.moment or not section or (heading.level == 1 and not start):
            continue
        if moment := _only_date(section):
            heading.moment, section[0].moment = moment, None
        elif section[0].moment or any(p.moment for p in section if p.block.kind == "item"):
            heading.recurs = False  # It heads entries, and is no part of the one above.
    for heading, below in pairwise(parts[number] for number in starts):
        # "Rejected" heads its dated subheadings. A template's last section is only above them.
        if below.moment and below.level > heading.level and not label_of(heading.block.text):
            heading.recurs = False
    return parts


def _only_date(section: Sequence[_Part]) -> datetime | None:
    """A section with one date, in a `Date:` field or at its start, is one entry."""
    fields = (field for part in section for field in fields_in(part.block.text))
    if days := [date_in(value) for label, value in fields if label is Label.DATE]:
        return days[0] if len(days) == 1 else None
    return None if any(part.moment for part in section[1:]) else section[0].moment


def _parts_of(block: Block, body: str, is_named: bool) -> Iterator[_Part]:
    """Unless the file is called a log, a table of dates or a date among words may be a deadline."""
    if block.is_heading and "\n" not in block.text:  # Else it is text with `---` right below it.
        moment = date_in(block.text) if is_named else _date_set_apart(block.text)
        yield _Part(block, int(block.kind[1]), moment)
    elif block.kind == "other":
        yield from (is_named and _rows(block, body)) or [_Part(block, _TEXT, None)]
    else:
        is_item = block.kind == "item"
        moment = _date_set_apart(block.text) if is_named and is_item else opening_date(block.text)
        # Agents append dated lines with no blank one above, which Markdown joins to a block.
        cuts = [found.end() for found in _STAMP.finditer(body, block.start, block.end)]
        if not moment:  # A memory bank's preamble ends in a bare date.
            cuts = [cut for cut in cuts if body[cut] == "["]
        last = stray_line(body[block.start : block.end]) if is_item else ""
        if last.rstrip("*_").endswith((":", "：")) or looks_ahead(last):
            cuts = sorted({*cuts, body.rindex(last, block.start, block.end)})
        first = block._replace(kind="item" if is_item else "paragraph", end=min([*cuts, block.end]))
        yield _Part(first, _TEXT, moment)
        for start, end in pairwise([*cuts, block.end]):
            text = body[start:end].strip()
            yield _Part(Block("paragraph", start, end, text), _TEXT, opening_date(text))


def _rows(table: Block, body: str) -> list[_Part]:
    lines = body[table.start : table.end].splitlines(keepends=True)
    labels = [label_of(cell) for cell in cells(lines[0])]
    if len(labels) < 2 or Label.DATE not in labels:
        return []
    columns, rows = "".join(lines[:2]), []
    start = table.start + len(columns)
    for row in lines[2:]:
        moment = date_in(dict(zip(labels, cells(row), strict=False)).get(Label.DATE, ""))
        rows.append(_Part(Block("item", start, start + len(row), ""), _TEXT, moment, columns))
        start += len(row)
    return rows


def _with_years_first(body: str) -> str:
    """One date such as 22.06.2025 settles how all are meant. The text keeps its length."""
    dates = [*_IN_FIGURES.finditer(body)]
    days = [place for place in (1, 3) if any(int(date[place]) > 12 for date in dates)]
    if len(days) != 1:
        return body
    return _IN_FIGURES.sub(r"\4-\3-\1" if days == [1] else r"\4-\1-\3", body)


def opening_date(text: str) -> datetime | None:
    opening = re.sub(r"^\W+", "", text)[:_DATE_CHARACTERS]
    return date_in(opening) if without_dates(opening.lower()).startswith(" ") else None


def _date_set_apart(text: str) -> datetime | None:
    """Finds a date that opens a line or is set apart at its end, unlike in "Version 2024-06-20"."""
    ending = re.split(r"[(（\[|]| [-–—] ", text)[-1][: 2 * _DATE_CHARACTERS]
    has_more = any(map(str.isalnum, without_dates(ending.lower())))
    return opening_date(text) or (None if has_more else date_in(ending))


def _has_one_decision(text: str) -> bool:
    """A day may have several decisions, and the status of one must not retire the others.

    With one, only known fields and sections come before the status, and neither comes twice.
    """
    labels, section = [], None
    for line in filter(str.strip, text.split("\n")[1:]):
        whole, field = label_of(line.strip("# ")), labelled(line)
        if line.startswith("#"):
            section = whole
        labels.append(field[0] if field else whole)
        if not (labels[-1] or section or Label.STATUS in labels):
            return False
    return all(labels.count(label) <= 1 for label in (Label.STATUS, Label.DECISION))


def _titled(entry: Entry, part: _Part, above: Sequence[str]) -> Entry:
    """A title says more than the date, and keeps a heading such as "Rejected" that it was under."""
    memory = entry.memory
    choices = [memory.title, memory.verdict, memory.summary, *memory.key_facts]
    if part.columns:
        choices = cells(memory.body.split("\n")[2])
    worded = (text for text in choices if sum(map(str.isalpha, without_dates(text.lower()))) > 2)
    title = clip(as_shown(next(worded, memory.title)), TITLE_CHARACTERS)
    names = (as_shown(text).strip("*: ") for text in above)
    if telling := [name for name in names if not (label_of(name) or _LOG_NAME.fullmatch(name))]:
        title = f"{' > '.join(telling)}: {title}"
    return entry if title == memory.title else entry.having(title=title)
