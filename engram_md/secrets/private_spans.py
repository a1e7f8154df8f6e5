"""Finds `<private>` spans. In Markdown code the tag is only text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_TAG = re.compile(r"<(/?)private(?:\s{1,20}\w{1,40}=[^<>]{0,200})?\s{0,20}>", re.IGNORECASE)
_MAY_HAVE_CODE = re.compile(r"`|~~~|    |\t")
_LINE_END = re.compile(r"\r\n|\r|\n")
_BACKTICKS = re.compile(r"(?<!\\)(\\*+)(`+)")
_LONGEST_TITLE = 320


class Span(NamedTuple):
    start: int
    end: int
    is_closed: bool


def private_spans(text: str) -> Iterator[Span]:
    """Spans nest, and one that is never closed runs to the end."""
    tags = list(_TAG.finditer(text)) if "<" in text else []
    if all(tag[1] for tag in tags):
        return
    edges = [edge for code in _code(text) for edge in code] if _MAY_HAVE_CODE.search(text) else []
    is_any_closed = any(tag[1] for tag in tags)
    depth = start = 0
    for tag in tags:
        if bisect_right(edges, tag.start()) % 2:
            continue
        if not tag[1]:
            if is_any_closed or not _is_in_clipped_code(text, tag, edges):
                start = start if depth else tag.start()
                depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Span(start, tag.end(), True)
    if depth:
        yield Span(start, len(text), False)


def _code(text: str) -> Iterator[tuple[int, int]]:
    """Fenced blocks, indented blocks and code spans, in order."""
    starts = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text)]
    done = 0
    for token in _parser().parse(text):
        # The cells of a table's row all have the lines of that row.
        if token.type in ("fence", "code_block", "inline") and token.map and token.map[0] >= done:
            first, done = token.map
            if token.type == "inline":
                yield from _code_spans(text, starts[first], starts[done])
            else:
                yield starts[first], starts[done]


def _code_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """As CommonMark pairs backticks. Its inline parser gives no offsets."""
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


def _is_in_clipped_code(text: str, tag: re.Match[str], edges: list[int]) -> bool:
    """A title that is cut short with `…` may lose the backtick that closed its code."""
    at = bisect_right(edges, tag.start())
    earliest = max(tag.start() - _LONGEST_TITLE, edges[at - 1] if at else 0)
    before = text[earliest : tag.start()].rpartition("\n")[2]
    after = text[tag.end() : tag.end() + _LONGEST_TITLE].partition("\n")[0]
    return "`" in before and "…" in after


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without HTML, or a tag alone on its line would swallow the fence under it.
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
