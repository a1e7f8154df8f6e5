"""Finds where things stand in a memory's file, to the character."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from engram_md.memory.document import Document, read_document
from engram_md.memory.fields import READERS
from engram_md.memory.header import Header, read_header, scalars
from engram_md.memory.links import Link, links_in, read_links
from engram_md.memory.occasions import is_own_use


class Span(NamedTuple):
    """A span is some characters of one line. Its line and columns count from 0."""

    line: int
    start: int
    end: int


def span_of(text: str, lines: Sequence[str], first: int = 0, start: int = 0) -> Span | None:
    """Finds the text from that line and column on, if possible as no part of a longer name."""
    found = [(n, line) for n, line in enumerate(lines[first:], first) if text in line]
    for pattern in (rf"(?<![\w-])(?<!\w/){re.escape(text)}(?![\w/#-]|\.\w)", re.escape(text)):
        for number, line in found:
            if match := re.compile(pattern).search(line, start if number == first else 0):
                return Span(number, *match.span())
    return None


def filled_span(line: str, number: int, start: int = 0) -> Span:
    """Gives the line from `start`, without the space around it."""
    end = max(len(line.rstrip()), start)
    return Span(number, end - len(line[start:end].lstrip()), end)


class Places:
    def __init__(self, document: Document, header: Header) -> None:
        self.document, self.header = document, header
        self._first = document.fences[0] + 1 if document.fences else 0

    @classmethod
    def of(cls, data: bytes) -> Self:
        """Raises FormatError for a broken file."""
        document = read_document(data)
        return cls(document, read_header(document))

    def key(self, name: str) -> Span:
        entry = self.header.entries[name]
        return Span(entry.line - 1, entry.key.start.column, entry.key.end.column)

    def value(self, name: str) -> Span:
        """Locates a value's first line, or the file's first line if it lacks the field."""
        if not (entry := self.header.entries.get(name)):
            return filled_span("".join(self.document.lines[:1]), 0)
        start, end = entry.node.start, entry.node.end
        number = self._first + start.line
        if start.line == end.line and start.line not in self.header.repairs:
            return Span(number, start.column, end.column)
        after_key = self.key(name).end + 1 if number == entry.line - 1 else 0
        return filled_span(self.document.lines[number], number, after_key)

    def item(self, name: str, text: str) -> Span:
        """Locates a list's item, or the whole value if YAML's escapes changed the item's text."""
        entry = self.header.entries.get(name)
        having = [node for node in scalars(entry.node) if text in str(node.value)] if entry else []
        # A whole item, rather than another that starts like it.
        for node in sorted(having, key=lambda node: node.value != text):
            first, last = self._first + node.start.line, self._first + node.end.line
            is_repaired = node.start.line in self.header.repairs
            column = self.value(name).start if is_repaired else node.start.column
            if found := span_of(text, self.document.lines[: last + 1], first, column):
                return found
        return self.value(name)

    def in_body(self, text: str) -> Span | None:
        return span_of(text, self.document.lines, self.document.body_start)

    def links(self) -> Iterator[tuple[Span, Link]]:
        """Locates the links in the body, and in the header's keys that are not ours."""
        for name, entry in self.header.entries.items():
            if name not in READERS or is_own_use(name, entry.node.value):
                yield from ((self.item(name, k.target), k) for k in links_in(entry.node.value))
        for link in read_links(self._body):
            number = bisect_right(self._line_starts, link.start) - 1
            start, line = self._line_starts[number], self.document.body_start + number
            end = min(link.end - start, len(self.document.lines[line].rstrip("\r\n")))
            yield Span(line, link.start - start, end), link

    @cached_property
    def _body(self) -> str:
        return self.document.body

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer("\n", self._body))]
