"""YAML as text values with positions, read from PyYAML's events.

Events keep `0123` and `no` as typed, and let us stop at the first sign of deep nesting or an
alias bomb, before anything is built.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from engram_md.errors import FormatError
from engram_md.memory.document import MAX_HEADER_BYTES
from engram_md.memory.model import Value

MAX_DEPTH = 20
TOO_DEEP = f"the front matter nests past the limit of {MAX_DEPTH} levels"
_MAX_EXPANDED = 2 * MAX_HEADER_BYTES
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
# YAML refuses these or reads them as line breaks, so private-use characters stand in for them.
_AWKWARD = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_STAND_IN = re.compile("[\U00100000-\U0010fffd]")
_STAND_IN_BASE = 0x100000
_WORD = r"[A-Za-z0-9][\w./+-]*"
_ITEM = re.compile(_WORD)
_SIMPLE = re.compile(
    rf"#[ -~]*|([a-z_]{{1,40}}): (?:({_WORD}(?:[ :,]\w[\w./+-]*)*)|\[({_WORD}(?:, {_WORD})*)\])",
    re.ASCII,
)


class Position(NamedTuple):
    """Counted from 0, within the front matter."""

    line: int
    column: int


class Node(NamedTuple):
    value: Value
    start: Position
    end: Position
    style: str
    """A quote, `|`, `>`, `flow`, `block`, or empty for a plain scalar."""
    children: Sequence["Node"] = ()
    """A list's items; a mapping's keys and values in turn."""
    size: int = 1
    depth: int = 0


class MisreadError(Exception):
    """YAML accepts the line but would drop part of it: `title: !important change`."""

    def __init__(self, line: int) -> None:
        self.line = line


def compose(lines: list[str]) -> Node | None:
    """Most headers are so plain that they can be read without YAML, at a third of the cost."""
    children: list[Node] = []
    for number, line in enumerate(lines):
        if (pair := _simple_pair(line, number) if len(line) < 200 else None) is None:
            return compose_as_yaml(lines)
        children += pair
    return (
        _parent(children, children[0].start, children[-1].end, "block", True) if children else None
    )


@lru_cache(maxsize=1024)
def _simple_pair(line: str, number: int) -> tuple[Node, ...] | None:
    """A key and its value, nothing for a comment, or None for a line that needs YAML."""

    if not (found := _SIMPLE.fullmatch(line)):
        return None
    if not found[1]:
        return ()
    if found[2]:
        return _word(found[1], number, 0), _word(found[2], number, found.start(2))
    items = [_word(item[0], number, item.start()) for item in _ITEM.finditer(line, found.start(3))]
    start, end = Position(number, found.start(3) - 1), Position(number, len(line))
    return _word(found[1], number, 0), _parent(items, start, end, "flow", False)


@lru_cache(maxsize=1024)
def _word(text: str, line: int, column: int) -> Node:
    start, end = Position(line, column), Position(line, column + len(text))
    return Node(None if text in _NULLS else text, start, end, "", (), len(text) + 1)


def _parent(
    children: list[Node], start: Position, end: Position, style: str, is_mapping: bool
) -> Node:
    values = [child.value for child in children]
    value: Value = values
    if is_mapping:
        value = dict(zip(map(str, values[::2]), values[1::2], strict=True))
    size = 1 + sum([child.size for child in children])
    depth = 1 + max([child.depth for child in children], default=0)
    return Node(value, start, end, style, children, size, depth)


def compose_as_yaml(lines: list[str]) -> Node | None:
    text = "\n".join(lines) + "\n"
    text, hidden = _AWKWARD.subn(lambda c: chr(_STAND_IN_BASE + min(ord(c[0]), 0xFFFD)), text)
    events = yaml.parse(text, Loader=_LOADER)
    next(events)
    if isinstance(next(events), yaml.StreamEndEvent):
        return None
    root = _Composer(events, bool(hidden)).node(next(events), 0)
    for _ in events:  # Anything after the mapping is an error that only reading on reveals.
        pass
    return root


class _Composer:
    def __init__(self, events: Iterator[Any], has_stand_ins: bool) -> None:
        self._events = events
        self._has_stand_ins = has_stand_ins
        self._anchors: dict[str, Node] = {}

    def node(self, event: Any, level: int) -> Node:
        start = Position(event.start_mark.line, event.start_mark.column)
        end = Position(event.end_mark.line, event.end_mark.column)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, start, end)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise MisreadError(start.line)
            target = self._anchors[event.anchor]
            return Node(target.value, start, end, "", (), target.size, target.depth)
        else:
            node = self._collection(event, start, level + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any, start: Position, end: Position) -> Node:
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise MisreadError(start.line)
        text, style = event.value, event.style or ""
        if self._has_stand_ins:
            text = _STAND_IN.sub(lambda c: chr(ord(c[0]) - _STAND_IN_BASE), text)
        value = None if not style and text in _NULLS else text
        return Node(value, start, end, style, (), len(text) + 1)

    def _collection(self, opening: Any, start: Position, level: int) -> Node:
        if level > MAX_DEPTH:
            raise FormatError(TOO_DEEP, start.line)
        children = []
        for event in self._events:
            if type(event) in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
                break
            children.append(self.node(event, level))
        is_flow = opening.flow_style
        end = Position(event.end_mark.line, event.end_mark.column) if is_flow else children[-1].end
        is_mapping = isinstance(opening, yaml.MappingStartEvent)
        node = _parent(children, start, end, "flow" if is_flow else "block", is_mapping)
        if node.depth > MAX_DEPTH:
            raise FormatError(TOO_DEEP, start.line)
        if node.size > _MAX_EXPANDED:
            raise FormatError("YAML aliases expand past the limit of 64 KiB", start.line)
        return node
