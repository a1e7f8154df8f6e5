"""Finds what a document says of itself, such as its status and date, wherever it says it."""

import re
from collections.abc import Iterator

from engram_md.formats.entry import Entry
from engram_md.formats.statuses import read_line
from engram_md.memory.labels import Label, label_of, labelled
from engram_md.memory.readers import read_single, without_struck
from engram_md.prose import Block, blocks, parser, without_comments

Stated = tuple[Label, str]
_LONGEST_LINE = 2000
_SUPERSESSION = (Label.SUPERSEDES, Label.SUPERSEDED_BY)
_WANTED = (Label.STATUS, Label.DATE, Label.UPDATED, *_SUPERSESSION)
_SENTENCE = re.compile(
    r"(?:this (?:decision|adr|record) (?:is |was |has been )?)?"
    r"(super[sc]edes|super[sc]eded[ _-]by)\b:?(.*)",
    re.I,
)
_BADGE = re.compile(r"(\[)?!\[([^\[\]]*)\]\([^()]*\)(?(1)\]\([^()]*\))")
_NEXT_LABEL = re.compile(r" [|·•] (?=[^:：|\[]{1,30}[:：])")
_UNFINISHED = re.compile(r"(?:\b(?:by|supersedes|and|be|partially|partly)|,)$", re.I)


def stated(page: Entry) -> list[Stated]:
    """Lists labels and their values from the header, sections, tables and labelled lines."""
    found = [
        (label, text)
        for key, value in page.header.items()
        if (label := label_of(key))
        for text in map(read_single if label is Label.STATUS else str, _flat(value))
    ]
    found += _in_body(page.memory.body)
    stage = page.text("stage")[:_LONGEST_LINE]  # Ember's RFCs call their status so.
    if stage and Label.STATUS not in dict(found) and read_line(stage).opening:
        found.append((Label.STATUS, stage))
    # Struck text stays in a status, which may consist of nothing else.
    return [
        (label, (text if label is Label.STATUS else without_struck(text)).strip()[:_LONGEST_LINE])
        for label, text in found
        if label in _WANTED and text.strip()
    ]


def _in_body(body: str) -> Iterator[Stated]:
    section, in_preamble, title, status_level = None, True, None, ""
    has_status = False
    for block in blocks(body):
        if not block.is_heading:
            text = body[block.start : block.end]
            found = [*_of_record(block, text, section, in_preamble, has_status)]
            has_status = has_status or any(label is Label.STATUS for label, _ in found)
            yield from found
            continue
        section, is_first, title = label_of(block.text), title is None, title or block
        # Deeper down than the record's own sections, a status is that of an option.
        status_level = status_level or ("" if is_first and not section else block.kind)
        if section in _WANTED and block.kind > max(status_level, "h2") and not in_preamble:
            section = None
        label, value = labelled(_plain(block.text)) or (None, "")
        if label in _WANTED and label and value and (in_preamble or block.kind <= "h2"):
            yield label, value
        elif is_first and not section:
            continue
        elif section in (*_WANTED, Label.METADATA):
            in_preamble = in_preamble or block.kind <= status_level
        else:
            in_preamble = in_preamble and section in (Label.CONTENTS, Label.DETAIL)


def _of_record(
    block: Block, text: str, section: Label | None, in_preamble: bool, has_status: bool
) -> Iterator[Stated]:
    """What stands below a bullet's or a paragraph's first words may be only about those."""
    opening, is_item = _plain(block.text.partition("\n")[0]), block.kind == "item"
    is_own = bool(section) or _is_label(opening) or not (is_item or has_status)
    if is_item and not is_own and (has_status or not in_preamble):
        indent = len(text) - len(text.lstrip())
        text = re.sub(rf"\n(?:\t| {{{indent + 1}}}).*", "", text)
    limited = (Label.STATUS, *_SUPERSESSION) if is_item else (Label.STATUS,)
    for label, value in _in_block(block, text, section, in_preamble):
        if not is_own and opening and label in limited:
            yield label, opening  # These further words keep it from retiring a record.
        yield label, value


def _in_block(
    block: Block, text: str, section: Label | None, in_preamble: bool
) -> Iterator[Stated]:
    if block.kind == "other" and not text.startswith(">"):
        if in_preamble and "|" in text:
            yield from _in_table(without_comments(text))
        return
    for line in _lines(text):
        label, value = labelled(line) or (None, "")
        # Further down, "Status:" is about an option, and "Replaces:" about the code.
        if label in _WANTED and label and in_preamble:
            yield label, value
        elif (said := _SENTENCE.match(line)) and (verb := label_of(said[1])):
            yield (section, line) if section is Label.STATUS and not label else (verb, said[2])
            if not (section or in_preamble):
                section = verb  # The rest of the paragraph may limit it.
        elif section and not label:
            yield section, line


def _is_label(line: str) -> bool:
    label, _ = labelled(line) or (label_of(line), "")
    return bool(label or _SENTENCE.match(line))


def _lines(text: str) -> Iterator[str]:
    """Yields lines as they were meant: joined where only wrapped, and parted between labels."""
    lines: list[list[str]] = []
    for typed in re.split(r"\n|<br ?/?>", without_comments(text)):
        opening = re.match(r"[>\s]*([-+*] |\d\d?[.)] (?=[^\d\s]+(?!.*\d{4}$)))?", typed[:200])
        line = _plain(typed[opening.end() if opening else 0 :])
        is_item = bool(opening and opening[1])
        last = lines[-1][-1] if lines else ""
        label = labelled(line)
        is_indented = typed.startswith("  ") and not (label and label[0])
        is_wrapped = is_indented or (line.lstrip("(")[:1].islower() and not label)
        goes_on = is_wrapped or _UNFINISHED.search(last[-12:])
        if last and line and not is_item and (goes_on or last.endswith((":", "："))):
            lines[-1].append(line)
        else:
            lines.append([line])
    for parts in lines:
        yield from filter(None, _NEXT_LABEL.split(" ".join(parts)[:_LONGEST_LINE]))


def _in_table(text: str) -> Iterator[Stated]:
    """Labels may run down the first column or along the top."""
    rows: list[list[str]] = []
    for token in parser().parse(text):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(_plain(token.content))
    if not rows:
        return
    pairs = [(row[0], row[1]) for row in rows if len(row) > 1]
    if any(label_of(cell) in _WANTED for cell in rows[0][1:]) or len(rows[0]) > 2:
        # Many rows are a list of other things, unless they are this one's history.
        is_own = len(rows) == 2 or label_of(rows[0][0]) in _WANTED
        pairs = [pair for row in rows[1:] for pair in zip(rows[0], row, strict=False) if is_own]
    yield from ((label, value) for name, value in pairs if (label := label_of(name)))


def _plain(text: str) -> str:
    return re.sub(r"\*+|__", "", _BADGE.sub(r"\2", text)).strip()


def _flat(value: object) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _flat(item)]
    return [value] if isinstance(value, str) else []
