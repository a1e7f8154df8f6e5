"""Tells whether a status in a log's entry is about all of it, since a day has many decisions."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from engram_md.formats import decision_records, statuses
from engram_md.formats.entry import Entry
from engram_md.formats.stated import in_table, lines_of
from engram_md.memory.dates import without_dates
from engram_md.memory.labels import Label, is_unfilled, label_of, labelled
from engram_md.memory.model import Status
from engram_md.memory.opening import as_shown
from engram_md.memory.text import clip
from engram_md.prose import Block, blocks

_SUBJECT_CHARACTERS = 50
_MOST_STATUSES = 10  # No mark has room for more.
_DECIDING = (None, Label.DECISION, Label.OUTCOME)


class _Line(NamedTuple):
    label: Label | None
    text: str
    depth: int
    """A line may be about one above it that is less deep."""
    section: Label | None = None
    is_title: bool = False

    @property
    def is_status(self) -> bool:
        return self.label is Label.STATUS


def with_status(entry: Entry, text: str) -> Entry:
    """Reads the status in the entry's own `text`. One that may be a part's retires nothing."""
    if entry.memory.status is not Status.ACTIVE:  # The whole log has ended.
        return decision_records.with_status(entry)
    lines = list(_outline(text))
    found = [number for number, line in enumerate(lines) if line.is_status]
    ended = [n for n in found if statuses.read_line(lines[n].text).speaks_of_end]
    if found and (_repeats_a_section(text) or not _is_of_all(lines, found[0])):
        if ended:
            return _in_force(entry, lines, ended[:_MOST_STATUSES])
        # The title comes from the first decision, so only that one's proposal is marked.
        found = [n for n in found[:_MOST_STATUSES] if _parent(lines, n) in (None, lines[0])]
    given = [(Label.STATUS, lines[number].text) for number in found]
    return decision_records.with_status(entry, given) if given else entry


def _repeats_a_section(text: str) -> bool:
    labels = [*filter(None, (label_of(block.text) for block in blocks(text) if block.is_heading))]
    return len(set(labels)) < len(labels)


def _is_of_all(lines: Sequence[_Line], first: int) -> bool:
    """A status is about all if it is the only one, and follows the title or the only statement."""
    status = lines[first]
    if parent := _parent(lines, first):
        others = (line for line in lines if not line.is_status)
        if sum(line.depth < status.depth or line.is_title for line in others) > 1:
            return False
    said = [line for line in lines if line.is_status or line.label in _DECIDING]
    if status.section is Label.STATUS:  # It is about the sections beside it.
        said = [line for line in said if line.is_status or not line.section]
    if sum(is_status for is_status, _ in groupby(line.is_status for line in said)) > 1:
        return False
    is_at_the_top = all(line.is_title or line is parent for line in said[: said.index(status)])
    statements = (line for line in said if not line.is_status)
    return is_at_the_top or sum(line.depth >= 0 or not line.is_title for line in statements) <= 1


def _parent(lines: Sequence[_Line], number: int) -> _Line | None:
    """Finds the bullet, paragraph or subheading that a line stands under."""
    above = (line for line in reversed(lines[:number]) if line.depth < lines[number].depth)
    return next((line for line in above if line.depth >= 0 or not line.is_title), None)


def _in_force(entry: Entry, lines: Sequence[_Line], ended: Sequence[int]) -> Entry:
    """Shows each status with the words that it follows."""
    shown = []
    for number in ended:
        above = (line for line in reversed(lines[:number]) if not line.is_status)
        subject = _parent(lines, number) or next(above, lines[number])
        shown.append(f"{as_shown(lines[number].text)} ({clip(subject.text, _SUBJECT_CHARACTERS)})")
    entry = entry.with_status(Status.ACTIVE, "; ".join(shown))
    if all(_parent(lines, number) for number in ended):
        return entry
    return entry.noting(
        f"'{shown[0]}' may be about only a part of the entry, so it leaves it in force; to retire "
        "all of it, give it one status, right below its first line"
    )


def _outline(text: str) -> Iterator[_Line]:
    """Yields the statuses, and whatever else has words."""
    section = None
    for block in blocks(text):
        typed = text[block.start : block.end]
        if block.is_heading:
            label, value = labelled(block.text) or (None, "")
            section = None if label and value else label_of(block.text)
            if label is Label.STATUS and value:
                yield _Line(label, value, 0)
            elif not section and _has_words(block.text):
                yield _Line(None, as_shown(block.text), -1, is_title=not block.start)
        elif block.kind == "other" and not typed.startswith(">"):
            yield from _in_other(typed, section)
        else:
            yield from _in_prose(block, typed, section)


def _in_other(typed: str, section: Label | None) -> Iterator[_Line]:
    """A table is one statement with its status, unless it only has the entry's fields."""
    rows = [row.strip("| ").split("|") for row in typed.strip().split("\n")]
    has_fields = any(label_of(row[0]) is Label.STATUS for row in rows)
    is_statement = not has_fields and any(label_of(cell) in _DECIDING for cell in rows[0])
    if subject := is_statement and next(filter(_has_words, rows[-1] + rows[0]), ""):
        yield _Line(None, as_shown(subject.strip()), 0, section)
    for label, value in in_table(typed):
        if label is Label.STATUS and not is_unfilled(value):
            yield _Line(label, value, 1 if subject else 0)


def _in_prose(block: Block, typed: str, section: Label | None) -> Iterator[_Line]:
    before = None
    for number, (indent, line) in enumerate(lines_of(typed)):
        label, value = labelled(line) or (None, "")
        if not label and section is Label.STATUS:
            label, value = section, line
        if label is Label.STATUS and block.kind == "paragraph" and before and not before.label:
            indent = max(indent, before.depth + 1)  # It is about the sentence that it follows.
        words = value if label is Label.STATUS else as_shown(value if label else line)
        if _has_words(words):
            is_dated = without_dates(line.lower().lstrip("[( ")).startswith(" ")
            before = _Line(label, words, indent, section, is_dated or not (block.start or number))
            yield before


def _has_words(text: str) -> bool:
    return sum(map(str.isalpha, without_dates(text.lower()))) > 1
