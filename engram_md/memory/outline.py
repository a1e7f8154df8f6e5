"""Reads a body's Markdown structure: its title, summary, key facts and passages."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from engram_md.lazy_regex import lazy_regex
from engram_md.memory.dates import date_in
from engram_md.memory.labels import Field, Label, fields_in, is_unfilled, label_of
from engram_md.memory.model import Passage
from engram_md.memory.opening import ABOUT_THE_DOCUMENT, as_shown, is_aside, wording
from engram_md.memory.text import clip, one_line, without_link_targets
from engram_md.prose import Block, blocks, is_fence, parser, sentence_spans

# In UTF-8 bytes, so that CJK fits the model too: about 110 tokens, near the length that
# MiniLM was trained on.
PASSAGE_BYTES = 480
TITLE_CHARACTERS = 80
SUMMARY_CHARACTERS = 800
MAX_KEY_FACTS = 12
VERDICT = lazy_regex(
    r"\b(decision|outcome|conclusion|summary|abstract|result|resolution|fix)$", re.I
)
_BREAKS = (r"\n", None, r"\s+", rf"(?s).{{{PASSAGE_BYTES // 4}}}")  # None is a sentence's end.
_LEAD_IN = lazy_regex(r"(?s).*[:：][*_]*|(\*\*|__)[^*_]+(?<![.!?。])\1|[^\n.!?。]{1,40}")
Places = dict[int, list[Block]]
"""This holds, by a block's offset, what the block stands under."""


class Outline(NamedTuple):
    title: str
    summary: str
    key_facts: tuple[str, ...]
    verdict: str
    passages: tuple[Passage, ...]


def outline(body: str, name: str = "") -> Outline:
    """`name` is the file's name, if a person chose it. It is the title of a text that has none."""
    found = blocks(body)
    text, parts = _unwrapped(body, found)
    parts, header = _without_header(parts)
    said = _said(text, parts)
    heading = _own_heading(parts, said)
    places = _places(parts, heading)
    first = _summary(parts, said, heading is not None)
    is_unnamed = not heading or label_of(heading.text)
    named = (_title_in(header) or name) if header and is_unnamed else ""
    return Outline(
        named or _title(text, parts, said, heading, name, places),
        clip(one_line(_opening(first, places)), SUMMARY_CHARACTERS) if first else "",
        *_key_facts(parts, said, first, places),
        _passages(body, found),
    )


def names_itself(body: str) -> bool:
    """Says whether a heading or a header names the whole text, and not only a section of it."""
    text, parts = _unwrapped(body, blocks(body))
    parts, header = _without_header(parts)
    return bool(_title_in(header) or _own_heading(parts, _said(text, parts)))


def _without_header(found: list[Block]) -> tuple[list[Block], list[Field]]:
    """Takes off the `Key: value` lines with which an RFC opens, and gives their labels and values.

    They must name, date or describe a document that follows, or they may be what a note has to say.
    """
    if len(found) < 2:
        return found, []
    start = int(found[0].kind in ("h1", "other"))  # A comment may come first.
    items = takewhile(lambda block: block.kind == "item" and _keys(block), found[start:])
    keyed = list(items) or [block for block in found[start : start + 1] if _keys(block)]
    header = [field for block in keyed for field in _keys(block)]
    rest, labels = found[start + len(keyed) :], {label for label, _ in header}
    is_known = labels & ABOUT_THE_DOCUMENT or (not start and any(date_in(v) for _, v in header))
    has_sections = any(block.is_heading for block in (rest[:1] if start else rest))
    if (is_known and has_sections) or (Label.TITLE in labels and rest):
        return found[:start] + rest, header
    return found, []


def _keys(block: Block) -> list[Field]:
    """Gives the fields of a block that has nothing else, and that does not state the subject."""
    lines = block.text.replace(",\n", ", ").split("\n")[: 1 if block.kind == "item" else None]
    fields = fields_in("\n".join(lines))
    is_subject = any(label in (Label.CONTEXT, Label.DECISION) for label, _ in fields)
    return [] if block.is_heading or is_subject or len(fields) < len(lines) else fields


def _title_in(header: list[Field]) -> str:
    values = (as_shown(value).strip("`") for label, value in header if label is Label.TITLE)
    filled = (value for value in values if not is_unfilled(value.partition("(")[0]))
    return clip(next(filled, ""), 4 * TITLE_CHARACTERS)


def _places(found: list[Block], title: Block | None) -> Places:
    """Finds the headings above each block, but for the title, and the line that leads in a list."""
    places: Places = {}
    above: list[Block] = []
    lead_in: list[Block] = []
    for block in found:
        if block.is_heading and (block is not title or _has_peer(block, found)):
            above = [*(other for other in above if other.kind < block.kind), block]
        places[block.start] = [*above, *lead_in] if block.kind == "item" else above
        if block.kind != "item":
            lead_in = (
                [block] if block.kind == "paragraph" and _LEAD_IN.fullmatch(block.text) else []
            )
    return places


def _under(above: Iterable[Block], text: str) -> str:
    names = (clip(as_shown(block.text).strip("*_:： "), TITLE_CHARACTERS) for block in above)
    place = " > ".join(filter(None, names))
    return f"{place}: {text}" if place else text


def _opening(block: Block, places: Places) -> str:
    """A heading such as "Context" or "Fix" goes without saying, and one such as "Rejected" not."""
    above = places[block.start]
    telling = (b for b in above if not (label_of(b.text) or VERDICT.fullmatch(b.text)))
    return _under(telling, block.text)


def _unwrapped(body: str, found: list[Block]) -> tuple[str, list[Block]]:
    """Models often leave a whole document in a fence, and READMEs have their title in HTML."""
    if len(found) == 1 and re.match(r"(?i)(```+|~~~+) *(markdown|md) *\n", body):
        body = parser().parse(body)[0].content
        found = blocks(body)
    if found and body.startswith("<"):
        html = re.search(r"(?is)<h1\b[^<>]*>(.{1,1000}?)</h1>", body[: min(found[0].end, 4000)])
        if html and not body.startswith("<!--"):
            found = [found[0]._replace(kind="h1", text=re.sub("<[^<>]*>", "", html[1])), *found[1:]]
    return body, found


def _said(body: str, found: list[Block]) -> list[Block]:
    """Lists the paragraphs, items and quotations about the subject, each without its clutter."""
    said: list[Block] = []
    details: list[Block] = []
    section, is_titled = None, False
    for block in found:
        if block.is_heading:
            section, is_titled = label_of(block.text), True
            if block is found[0] and block.kind == "h1" and not _has_peer(block, found):
                section = None  # A document may be called "Status".
        elif block.kind == "other" and not body.startswith(">", block.start):
            continue
        elif text := wording(block.text, is_titled):
            # An introduction often follows the contents, with no heading of its own.
            is_introduction = section is Label.CONTENTS and block.kind == "paragraph"
            is_said = is_introduction or section not in ABOUT_THE_DOCUMENT
            if is_said:
                said.append(block._replace(text=text))
            else:
                details.append(block._replace(text=text))
        elif len(found) == 1 and as_shown(block.text) == one_line(block.text):
            details.append(block)
    # What would be a detail of a longer text may be all that a short one has to say.
    return said or details


def _own_heading(found: list[Block], said: list[Block]) -> Block | None:
    headings = [block for block in found if block.is_heading and as_shown(block.text)]
    if not headings:
        return None
    lead = next((block for block in headings if block.kind == "h1"), headings[0])
    has_peer, is_common = _has_peer(lead, headings), label_of(lead.text) is not None
    if lead.kind == "h1":
        return None if has_peer and is_common else lead
    if is_common or any(block.kind != "other" and block.start < lead.start for block in said):
        return None
    # One of several alike heads a section, unless that section would be empty.
    return None if has_peer and said and said[0].start < headings[1].start else lead


def _summary(found: list[Block], said: list[Block], is_titled: bool) -> Block | None:
    """Picks the first paragraph.

    A list is left to the key facts, unless it is a record's context.
    """
    contexts = {
        block.start
        for above, block in pairwise(found)
        if above.is_heading and block.kind == "item" and label_of(above.text) is Label.CONTEXT
    }
    paragraphs = [block for block in said if block.kind == "paragraph" or block.start in contexts]
    plain = (block for block in paragraphs if not (is_titled and is_aside(block.text)))
    quotes = (block for block in said if block.kind == "other")
    return next(chain(plain, quotes, paragraphs), None)


def _has_peer(heading: Block, found: list[Block]) -> bool:
    return any(b.is_heading and b.kind <= heading.kind and b is not heading for b in found)


def _title(
    body: str,
    found: list[Block],
    said: list[Block],
    heading: Block | None,
    name: str,
    places: Places,
) -> str:
    is_written_out = " " in name  # As the notes of a vault are named.
    if heading and (heading.kind == "h1" or not is_written_out):
        return clip(as_shown(heading.text), 4 * TITLE_CHARACTERS)
    opens_with_text = bool(said) and said[0].start == found[0].start and said[0].kind != "other"
    if name and (not said or (is_written_out and not opens_with_text)):
        return name
    if said:
        lead = next((block for block in said if block.kind != "other"), said[0])
        return clip(one_line(_opening(lead, places).partition("\n")[0]), TITLE_CHARACTERS)
    # Nothing but code, a table or headings, in a file that has no name of its own.
    lines = (line for line in body.split("\n") if not is_fence(line))
    bare = (as_shown(line).strip("#|->` ") for line in lines)
    line = next(filter(None, bare), "")
    return clip(line.replace(" | ", ", ") if body.startswith("|") else line, TITLE_CHARACTERS)


def _key_facts(
    found: list[Block], said: list[Block], summary: Block | None, places: Places
) -> tuple[tuple[str, ...], str]:
    """Lists what a "Decision" or "Fix" section opens with, then bullets and bold-led paragraphs."""
    verdicts, points = [], []
    wordings = {block.start: block for block in said if block is not summary}
    lead_ins = {block.start for above in places.values() for block in above}
    for above, block in zip([None, *found], found, strict=False):
        if not (fact := wordings.get(block.start)):
            continue
        if above and above.is_heading and _heads_verdict(above.text):
            verdicts.append(fact)
        elif block.kind == "item" or (fact.text.startswith("**") and block.start not in lead_ins):
            points.append(fact)
    # What the summary has just said, or stood under, is not repeated.
    given = {block.start for block in (*places[summary.start], summary)} if summary else set()
    verdicts.sort(key=lambda block: len(places[block.start]))  # A deeper one may be an option's.
    facts = [_opening(block, places) for block in verdicts[:MAX_KEY_FACTS]]
    for point in points[: MAX_KEY_FACTS - len(facts)]:
        place = places[point.start]
        goes_on = not verdicts and given.issuperset(block.start for block in place)
        facts.append(point.text if goes_on else _under(place, point.text))
        given = given if goes_on else set()
    plain = tuple(clip(one_line(without_link_targets(fact)), 400) for fact in facts)
    return plain, plain[0] if verdicts else ""


def _heads_verdict(heading: str) -> bool:
    return bool(VERDICT.search(heading)) or label_of(heading) in (Label.DECISION, Label.OUTCOME)


def _passages(body: str, found: list[Block]) -> tuple[Passage, ...]:
    """Joins blocks up to the size limit. A heading starts a passage unless the last is tiny."""
    if len(body.encode()) <= PASSAGE_BYTES or not found:
        return tuple(Passage(start, end, "") for start, end in pieces(body, 0, len(body)))
    passages: list[Passage] = []
    heading, size, after_heading = "", 0, False
    # Spans run from block to block, so that link definitions between them are covered too.
    edges = [0, *(block.start for block in found[1:]), len(body)]
    for block, left, right in zip(found, edges, edges[1:], strict=False):
        if block.is_heading:
            heading = "" if block.kind == "h1" else clip(one_line(block.text), TITLE_CHARACTERS)
        for start, end in pieces(body, left, right):
            length = len(body[start:end].encode())
            room = PASSAGE_BYTES // 4 if block.is_heading else PASSAGE_BYTES
            if passages and (size + length <= room or (after_heading and size < room)):
                passages[-1] = passages[-1]._replace(end=end)
                size += length
            else:
                passages.append(Passage(start, end, heading))
                size = length
            after_heading = block.is_heading
    return tuple(passages)


def pieces(body: str, start: int, end: int, level: int = 0) -> Iterator[tuple[int, int]]:
    """Yields the span if it fits, else cuts it at lines, then sentences, words and anywhere."""
    text = body[start:end]
    if len(text.encode()) <= PASSAGE_BYTES or level == len(_BREAKS):
        yield start, end
        return
    if pattern := _BREAKS[level]:
        cuts = [start + found.end() for found in re.finditer(pattern, text)]
    else:
        cuts = [start + stop for _, stop in sentence_spans(text)]
    for left, right in zip([start, *cuts], [*cuts, end], strict=True):
        if left < right:
            yield from pieces(body, left, right, level + 1)
