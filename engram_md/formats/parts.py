"""Reads instructions as headings, items and paragraphs, as meant where Markdown would differ."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple

from markdown_it.common.html_blocks import block_names

from engram_md.formats.generated import lines_outside_code
from engram_md.memory.obligations import binds
from engram_md.prose import blocks, without_code, without_comments

_TICK = r"\\?\[ ?[ xX~/✓✔-]? ?\\?\]\s|[☐☑☒]"
_CLOSED = frozenset("xX✓✔☑☒-")
_BULLET = re.compile(rf" *(?:[-*+]|\d+[.)](?=[ \t]+(?:{_TICK})))[ \t]+")
_BOX = re.compile(rf"(?m)^(?:[ \t>]*(?:[-*+]|\d+[.)])[ \t]+|\A)({_TICK})")
# Lists that are pasted from a word processor, or typed in Japanese, are none to Markdown.
_PASTED_BULLET = re.compile(rf"^( *)(?:[•・◦▪]\s*|[-*+][\u2000-\u200a\u3000]|(?={_TICK}))")
_BOLD_LINE = re.compile(r"[^\w\n*]{0,9}(\*\*|__)(?:(?!\1).){1,80}(?<![.。])\1[^\w\n]{0,9}")
_WORD = r"[^\s.,;!?。]+"
FEW_WORDS = re.compile(rf"{_WORD}(?: {_WORD}){{0,5}}(?:!*|\.\.\.)")
# "Never do the following" announces a list, and "`dist/`, `gen/`: never edit these" does not.
_ANNOUNCES = re.compile(r"\b(?:the following|as follows|below|of these)\W*$", re.I)
NUMBERING = re.compile(r"^\d+(?:\.\d+)*[.)] +|^\d+(?:\.\d+)+ +")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})>")
_HTML = frozenset({*block_names, "pre", "code"})
_DEEPEST = 6  # Of tags.


@dataclass(frozen=True)
class Part:
    kind: str
    lines: range
    text: str
    """This has a heading's words, or any other block as it is written."""

    @property
    def is_heading(self) -> bool:
        return self.kind.startswith("h")

    @property
    def is_bullet(self) -> bool:
        return self.kind == "item" and bool(_BULLET.match(self.text))

    @property
    def is_step(self) -> bool:
        return self.kind == "item" and not self.is_bullet

    @property
    def is_task(self) -> bool:
        return bool(_BOX.match(self.text))

    @property
    def leads_in(self) -> bool:
        if self.kind == "paragraph":
            return _is_lead_in(self.text)
        if not self.is_bullet or "\n" in self.text:
            return False
        text = _BULLET.sub("", self.text, count=1)
        return is_label(text) or bool(_ANNOUNCES.search(text) and binds(text))

    def without_bullet(self) -> str:
        if not (bullet := _BULLET.match(self.text)):
            return self.text
        return re.sub(r"\n {1,2}", "\n", self.text[bullet.end() :])


class Parted(NamedTuple):
    parts: list[Part]
    lines: list[str]
    """The parts are cut from these lines, which have plain bullets and no comments or tags."""
    numbers: list[int]
    """Each of those lines had this number."""
    tags: list[tuple[str, ...]]
    """Each of those lines stood within these tags."""


def read_parts(body: str) -> Parted:
    # A NUL stands for each line end within a comment, until the lines have been counted.
    marked = without_comments(body, line_end="\0")
    numbers = [0, *accumulate(1 + line.count("\0") for line in marked.split("\n"))]
    lines, tags = _without_tags(_with_plain_bullets(marked.replace("\0", "")))
    parts = _with_bare_headings_joined(_with_numbered_headings([*_parts(lines)]))
    return Parted([*parts], lines, numbers, tags)


def tasks_in(text: str) -> tuple[str, list[bool]]:
    """Gives the text before the first box of a task list, and whether each task is closed."""
    opening, *rest = _BOX.split(without_code(text))
    return opening, [not _CLOSED.isdisjoint(box) for box in rest[::2]]


def is_label(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "：")) or bool(_BOLD_LINE.fullmatch(text.strip()))


def stray_line(item: str) -> str:
    """Gives an item's last line if that is not indented, as it may introduce the next items.

    With no blank line above it, Markdown takes such a line for a part of the item.
    """
    before, _, last = item.rstrip().rpartition("\n")
    return last if before and not last[0].isspace() else ""


def _is_lead_in(text: str) -> bool:
    """Recognises a label, or a few words like "Never" that bind and are no sentence."""
    return is_label(text) or bool(FEW_WORDS.fullmatch(text.strip()) and binds(text))


def _with_plain_bullets(body: str) -> str:
    lines = body.split("\n")
    for number, _ in lines_outside_code(body):
        lines[number] = _PASTED_BULLET.sub(r"\1- ", lines[number])
    return "\n".join(lines)


def _without_tags(body: str) -> tuple[list[str], list[tuple[str, ...]]]:
    """Gives the lines without tags that prompts use as headings, and the tags around each line."""
    lines = body.split("\n")
    found = {n: tag for n, line in lines_outside_code(body) if (tag := _TAG.fullmatch(line))}
    last_closed = {tag[2]: n for n, tag in found.items() if tag[1] and tag[2] not in _HTML}
    around: list[tuple[str, ...]] = []
    inside: tuple[str, ...] = ()
    for number in range(len(lines)):
        if (tag := found.get(number)) and not lines[number].startswith(" "):
            if tag[1] and tag[2] in inside:
                inside, lines[number] = inside[: inside.index(tag[2])], "***"
            elif not tag[1] and last_closed.get(tag[2], 0) > number and len(inside) < _DEEPEST:
                inside, lines[number] = (*inside, tag[2]), "***"
        around.append(inside)
    return lines, around


def _parts(lines: Sequence[str]) -> Iterator[Part]:
    body, line, position = "\n".join(lines), 0, 0
    found = blocks(body)
    for before, block in zip([None, *found], found, strict=False):
        line, position = line + body.count("\n", position, block.start), block.start
        text = body[block.start : block.end].rstrip()
        end = line + text.count("\n") + 1
        if block.is_heading:
            words = block.text if block.text.strip("=-#*_ ") else ""
            if words or not (before and before.is_heading):  # Else it is a banner's lower edge.
                yield Part(block.kind, range(line, end), words)
        elif not "".join(text.split()).strip("-*_"):
            if block.kind != "item":
                yield Part("break", range(line, end), "")
        elif block.kind == "item" and _is_lead_in((last := stray_line(text)).rstrip("。")):
            yield Part("item", range(line, end - 1), text.removesuffix(f"\n{last}"))
            yield Part("paragraph", range(end - 1, end), last)
        else:
            yield Part(block.kind, range(line, end), text)


def _with_numbered_headings(parts: list[Part]) -> list[Part]:
    """Plain text has "1. Forbidden" for a heading. It has text below it, and no step beside it."""
    found = {}
    for before, part, after in zip([None, *parts], parts, parts[1:], strict=False):
        is_alone = part.is_step and not (after.is_step or (before and before.is_step))
        has_text = not after.is_heading and after.kind != "break"
        if is_alone and has_text and FEW_WORDS.fullmatch(words := NUMBERING.sub("", part.text)):
            found[part] = Part("h7", part.lines, words)
    if not any(binds(heading.text) for heading in found.values()):
        return parts
    return [found.get(part, part) for part in parts]


def _with_bare_headings_joined(parts: Sequence[Part]) -> Iterator[Part]:
    """Some write every line after a `#`. Those lines stay together, as one may govern the rest."""

    def bare_level(pair: tuple[Part, Part | None]) -> str:
        part, after = pair
        is_bare = not after or (after.is_heading and after.kind <= part.kind)
        return part.kind if part.is_heading and is_bare else ""

    for level, pairs in groupby(zip(parts, [*parts[1:], None], strict=False), bare_level):
        run = [part for part, _ in pairs]
        if level and run[1:]:
            run = [replace(run[0], text="\n".join(part.text for part in run))]
        yield from run
