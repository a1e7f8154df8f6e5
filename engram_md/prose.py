"""Reads Markdown as blocks, sentences and code, so that every part of the program agrees on them.

markdown-it is imported on first use, and plain text is read without it, since hooks come here.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from engram_md.lazy_regex import lazy_regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

FENCE = r"`{3,}+(?!.*`)|~{3,}+"
"""This pattern matches the run of characters that opens or closes a code block."""
_BULLET = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
_FENCE_LINE = lazy_regex(rf"((?:[ \t>]|{_BULLET})*+)({FENCE})")
_LINE_END = lazy_regex(r"\r\n|\r|\n")
_BACKTICKS = lazy_regex(r"(?<!\\)(\\*+)(`+)")
_CELL_END = lazy_regex(r"(?<!\\)\|")
_IN_HTML = r"(?<!\\)<!(?=--)(?>(?:(?!<!--).)*?-->)"
_COMMENT = lazy_regex(
    # Above a table's row it takes its line along, since a blank one would end the table.
    rf"\n[ \t]*+{_IN_HTML}(?=[ \t]*+\n[ \t]*+(?:\||<!--))"
    rf"|(?<![ \t])([ \t]*+){_IN_HTML}|^\[[^\]\n]*\]: (?:#|<>) [^\n]*",
    re.S | re.M,
)
# A line that opens with bold words in lower case, and no colon, goes on with a wrapped sentence.
_LABEL = r"\*\*(?![a-z][^*:\n]*+\*\*(?!:))|\w++: "
_BLOCK_END = lazy_regex(
    rf"^#{{1,6}} .*\n\s*|\n(?:\s*\n|(?=[ \t]*+(?:{_BULLET}|#{{1,6}} |\||{FENCE})|{_LABEL}))",
    re.M,
)
_CLOSERS = r"[\"'”’)*_]*+"
# The last alternative ends a sentence. The others pass over what only looks like an end.
_STOP = lazy_regex(
    r"``.{1,300}?``|`[^`]+`"
    r"|(?:^[ \t>#]*+\d{1,3}|: 1)\.(?= )"
    r"|\b(?:[Ee]\.g|[Ii]\.e|vs|[Cc]f|incl|approx|resp|z\.B|Mrs?|Dr)\."
    r"|\b(?:etc|min|max|esp|al|No|[Ff]ig|\w\.[A-Za-z])\.(?=\s+[a-z\d(])"
    r"|(?:\.\.\.|[.!?][\"'”’)])(?=\s+[a-z])"
    rf"|(?P<end>[.!?]{_CLOSERS}\s+|[。！？]+[」』）]*{_CLOSERS}\s*)",
    re.M,
)


class Block(NamedTuple):
    kind: str
    """The kind is `h1` to `h6`, `paragraph`, `item` or `other`."""
    start: int
    end: int
    text: str

    @property
    def is_heading(self) -> bool:
        return self.kind.startswith("h")


class FencedBlock(NamedTuple):
    lines: range
    """The lines are counted from 0, and include the fences."""
    fence: str
    is_closed: bool = True
    takes_the_rest: bool = False
    """This is true if text that is added at the end would be part of the block."""


@cache
def parser(html: bool = True) -> "MarkdownIt":
    """Parses blocks only. With `html`, a tag alone on its line swallows a fence under it."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": html}).enable("table").disable("inline")


@lru_cache(maxsize=256)  # The format readers ask about each file several times.
def blocks(body: str) -> list[Block]:
    """Lists the top-level blocks, with each item of a list as a block."""
    if "\n" not in body and body[:1].isalpha():  # The common one-line note needs no parser.
        return [Block("paragraph", 0, len(body), body)]
    offsets = [0, *accumulate(len(line) + 1 for line in body.split("\n"))]
    tokens = parser().parse(body)
    found = []
    for n, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_item) or token.type.endswith("list_open"):
            continue
        kind = {"heading_open": token.tag, "paragraph_open": "paragraph"}.get(token.type, "other")
        inline = next((t.content for t in tokens[n + 1 : n + 3] if t.type == "inline"), "")
        end = min(offsets[token.map[1]], len(body))
        found.append(Block("item" if is_item else kind, offsets[token.map[0]], end, inline))
    return found


def sentences(text: str) -> list[str]:
    """A heading, an item or a table's row is a sentence too, and keeps its marker."""
    found = (text[start:end].strip() for start, end in sentence_spans(text))
    return list(filter(None, found))


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The spans cover the whole text, so each has the white space that follows it."""
    edges = [0, *(found.end() for found in _BLOCK_END.finditer(text)), len(text)]
    for start, end in pairwise(edges):
        stops = (found.end() for found in _STOP.finditer(text, start, end) if found["end"])
        yield from (span for span in pairwise([start, *stops, end]) if span[0] < span[1])


def is_fence(line: str) -> bool:
    return bool(_FENCE_LINE.match(line))


def fenced_blocks(text: str) -> list[FencedBlock]:
    if "```" not in text and "~~~" not in text:
        return []
    text = text.replace("\r", " ")  # markdown-it would count a lone one as the end of a line.
    if (plain := _plainly_fenced(text.split("\n"))) is not None:
        return plain
    found = []
    for token in parser(html=False).parse(text + "\n"):
        if token.type == "fence" and token.map:
            lines = range(*token.map)
            is_closed = len(lines) == token.content.count("\n") + 2
            found.append(
                FencedBlock(lines, token.markup, is_closed, not (is_closed or token.level))
            )
    return found


def _plainly_fenced(lines: list[str]) -> list[FencedBlock] | None:
    """Pairs the fences, or gives None if any is nested, unclosed or otherwise in doubt."""
    marks = [(n, found) for n, line in enumerate(lines) if (found := _FENCE_LINE.match(line))]
    if len(marks) % 2:
        return None
    paired = []
    for (first, opening), (last, _) in zip(marks[::2], marks[1::2], strict=True):
        margin, fence = opening.groups()
        if margin not in ("", " ", "  ", "   ") or lines[last].rstrip(" ") != margin + fence:
            return None
        if not all(line.startswith(margin) for line in lines[first:last] if line):
            return None
        paired.append(FencedBlock(range(first, last + 1), fence))
    return paired


def fenced_lines(text: str) -> set[int]:
    return {number for block in fenced_blocks(text) for number in block.lines}


def without_code(text: str) -> str:
    """Empties the lines of fenced blocks. Code within a sentence stays."""
    if not (code := fenced_lines(text)):
        return text
    return "\n".join("" if n in code else line for n, line in enumerate(text.split("\n")))


def cells(row: str) -> list[str]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in _CELL_END.split(inner)]


def without_comments(text: str, line_end: str = "") -> str:
    """Drops the comments outside code. `line_end` stands for each line end that goes with them."""
    if "<!--" not in text and "]: " not in text:
        return text
    has_fences = "```" in text or "~~~" in text

    def replacement(found: re.Match[str]) -> str:
        start, end = found.end() - len(found[0].lstrip()), found.end()
        is_plain = not has_fences and text[start - 1 : start] in ("", "\n")
        if not (is_plain or _is_comment(text, start, end)):
            return found[0]
        gap = found[1] if found[1] and text[end : end + 1].isalnum() else ""
        return gap + line_end * found[0].count("\n")

    return _COMMENT.sub(replacement, text)


def _is_comment(text: str, start: int, end: int) -> bool:
    """As in CommonMark, a comment starts outside code and ends within its paragraph, cell or item.

    Only one that opens a block at the top level may run on.
    """
    code, leaves = _layout(text)
    if (at := bisect_right(code, (start, len(text)))) and start < code[at - 1][1]:
        return False
    if not (at := bisect_right(leaves, start, key=lambda leaf: leaf[0])):
        return True
    _, leaf_end, kind = leaves[at - 1]
    if kind == "tr_open" and _CELL_END.search(text, start, end):
        return False
    return kind == "html_block" or start >= leaf_end or end <= leaf_end


@lru_cache(maxsize=8)
def _layout(text: str) -> tuple[list[tuple[int, int]], list[tuple[int, int, str]]]:
    """Lists the code, and the blocks that hold text with their kinds. Nested HTML is `inline`."""
    return [*code_spans(text)], [*_leaves(text, html=True)]


def _leaves(text: str, html: bool) -> Iterator[tuple[int, int, str]]:
    starts = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text)]
    done = 0
    for token in parser(html).parse(text):
        # A row comes before its cells, which all have the lines of that row.
        is_leaf = token.type in ("inline", "tr_open", "html_block", "fence", "code_block")
        if is_leaf and token.map and token.map[0] >= done:
            first, done = token.map
            kind = "inline" if token.level and token.type == "html_block" else token.type
            yield starts[first], starts[done], kind


def code_spans(text: str) -> Iterator[tuple[int, int]]:
    """Gives the offsets of all code, in order: fenced, indented or within a sentence."""
    if not any(sign in text for sign in ("`", "~~~", "    ", "\t")):
        return
    for start, end, kind in _leaves(text, html=False):
        if kind in ("fence", "code_block"):
            yield start, end
        else:
            yield from _inline_code(text, start, end)


def _inline_code(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Pairs backticks as CommonMark does, since markdown-it's inline parser gives no offsets."""
    runs = list(_BACKTICKS.finditer(text, start, end))
    by_length: dict[int, list[int]] = {}
    for number, run in enumerate(runs):
        by_length.setdefault(len(run[2]), []).append(number)
    closed = -1
    for number, run in enumerate(runs):
        # A backslash escapes a backtick that would open a span, but none within one.
        others = by_length.get(len(run[2]) - len(run[1]) % 2, [])
        if number > closed and (later := bisect_right(others, number)) < len(others):
            closed = others[later]
            yield run.start(2), runs[closed].end()
