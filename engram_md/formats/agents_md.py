"""Reads CLAUDE.md, AGENTS.md, editors' rule files and their like, each point as a memory."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engram_md.errors import FormatError
from engram_md.formats import rule_files
from engram_md.formats.entry import Entry, Remark, from_fields
from engram_md.formats.generated import Generated, generated_blocks
from engram_md.formats.instruction_files import NAMES
from engram_md.formats.logs import opening_date
from engram_md.formats.notes import name_as_title
from engram_md.formats.parts import tasks_in
from engram_md.formats.points import Point, only_points_elsewhere, points
from engram_md.memory.dates import format_day
from engram_md.memory.obligations import is_rule
from engram_md.memory.readers import without_struck
from engram_md.prose import without_comments

_PLAIN_IMPORTANCE = 0.4  # Just below the default, which a point that plainly commands keeps.
_STEP, _LEAST_IMPORTANCE = 0.01, 0.2


def is_instructions(page: Entry) -> bool:
    return _is_named_so(page) or rule_files.is_rule_file(page)


def anchors_of(page: Entry) -> list[str]:
    """Says where instructions apply. A file in a subfolder speaks of that folder alone."""
    if not _is_named_so(page):
        return rule_files.anchors(page)
    above = rule_files.folder_above_host(page)
    folder = posixpath.dirname(page.from_top) if above is None else above
    return [f"{folder}/"] if folder else []


def read(page: Entry, anchors: Sequence[str]) -> Iterator[Entry | Remark]:
    skipped = list(generated_blocks(page.memory.body))
    for name in dict.fromkeys(block.name for block in skipped):
        what = "engram-md's own guide" if name == "engram-md" else f"marked as generated ({name})"
        yield Remark(page.origin, f"the part that is {what}")
    body = _without(skipped, page.memory.body)
    found = list(points(body))
    if not found and not skipped:
        yield Remark(page.origin, "there is no text below its headings")
    if found and rule_files.is_on_request(page):
        yield _as_one_rule(page, without_comments(body)).with_when_of(page)
        return
    first_line = page.first_line
    shared: dict[str, object] = {**page.header, "id": None, "title": None, "summary": None}
    if anchors:
        shared["anchors"] = list(anchors)
    found = [point for point in found if not only_points_elsewhere(point.text)]
    ranks = _ranks([point for point in found if not _commands(page, point)])
    for point in found:
        # A store may hold a rule file imported whole. Its points are matched to that by origin.
        place = "/".join(point.headings) if _is_named_so(page) else ""
        fields = {**shared, **_kind(page, point)}
        try:
            entry = from_fields(page.file, place, fields, point.body, "instructions")
        except FormatError as error:
            yield Remark(f"{page.origin}#{place}".removesuffix("#"), str(error))
            continue
        entry = entry.with_when_of(page)
        if fields["type"] == "rule":
            entry = entry.defaulting(importance=ranks.get(point))
        notes = page.notes if point is found[0] else ()
        yield replace(entry, is_excerpt=True, notes=notes, line=first_line + point.line)


def _is_named_so(page: Entry) -> bool:
    """A manual's `docs/agents.md` or `docs/gemini.md` is a page about them."""
    is_in_manual = not {"doc", "docs"}.isdisjoint(page.from_top.split("/")[:-1])
    return (page.stem if is_in_manual else page.stem.upper()) in NAMES or page.stem == "MEMORY"


def _without(blocks: Sequence[Generated], body: str) -> str:
    """Puts a rule and blank lines in each block's place, so that other lines keep their numbers."""
    lines, done = body.split("\n"), 0
    for span in sorted((block.lines for block in blocks), key=lambda span: span.start):
        for number in range(max(span.start, done), span.stop):
            lines[number] = "***" if number == span.start else ""
        done = max(done, span.stop)
    return "\n".join(lines)


def _kind(page: Entry, point: Point) -> dict[str, object]:
    """A host gives an agent every point as an instruction, so its words settle only its rank."""
    opening, ticks = tasks_in(point.text)
    if ticks and not is_rule((), opening):
        return {"type": "todo", "status": "done"} if all(ticks) else {"type": "todo"}
    kind = "fact" if page.stem == "MEMORY" and not _commands(page, point) else "rule"
    if not without_struck(point.text).strip(" ."):
        return {"type": kind, "status": "retracted"}
    return {"type": kind}


def _ranks(plain: Sequence[Point]) -> dict[Point, float]:
    """The sections take turns, so that a long tour of the folders leaves room for the rest.

    Of a section's dated points, the newest has the first turn.
    """
    ranks, turns = {}, Counter[tuple[str, ...]]()
    for point in sorted(plain, key=lambda p: format_day(opening_date(p.text)), reverse=True):
        rank = _PLAIN_IMPORTANCE - _STEP * turns[point.headings]
        ranks[point] = round(max(rank, _LEAST_IMPORTANCE), 2)
        turns[point.headings] += 1
    return ranks


def _commands(page: Entry, point: Point) -> bool:
    return rule_files.is_rule_file(page) or is_rule(point.labels, point.text)


def _as_one_rule(page: Entry, body: str) -> Entry:
    """Keeps a file for one task whole, since each of its points alone would seem to hold always."""
    if body != page.memory.body:
        fields = {**page.header, "id": None}
        bare = from_fields(page.file, "", fields, body.strip(), "")
        page = replace(bare, notes=page.notes, prefix=page.prefix)
    name = name_as_title(page.stem.removesuffix(".instructions"))
    rule = replace(page, format="instructions").retyped("rule")
    return rule.defaulting(
        title=None if body.lstrip("*\n").startswith("#") else name,
        summary=page.text("description"),
        anchors=rule_files.anchors(page),
    )
