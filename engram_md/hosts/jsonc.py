"""Edits JSON that may hold comments and trailing commas, changing only the lines it must."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from engram_md.errors import FormatError

MAX_DEPTH = 64
Route = Sequence[str | int]
_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.S)
_CLOSERS = {"{": "}", "[": "]"}
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    lead: int = 0
    """This is where the value's key starts, or in a list the value itself."""
    comma: int | None = None
    children: dict[str | int, "_Node"] = field(default_factory=dict)


def loads(text: str) -> Any:
    return _find(text, ()).value


def is_blank(text: str) -> bool:
    """Says whether there is nothing but space and comments."""
    return _skip(text, 0) == len(text)


def put(text: str, route: Route, value: object) -> str:
    """Sets a value, making the objects above it. A list's length as the last step appends."""
    node = _find(text, ())
    for depth, step in enumerate(route):
        if step not in node.children:
            for inner in reversed(route[depth + 1 :]):
                value = [value] if isinstance(inner, int) else {inner: value}
            return _append(text, node, step, value)
        node = node.children[step]
    if node.value == value:
        return text
    return text[: node.start] + _dump(text, value, _indent(text, node.lead)) + text[node.end :]


def remove(text: str, route: Route) -> str:
    """Takes out a value, then each container above it that is left with not even a comment."""
    parent = _find(text, route[:-1])
    node, siblings = parent.children[route[-1]], list(parent.children.values())
    start = len(text[: node.lead].rstrip())
    after = text[node.end :]
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    gap = max([parent.start, *(other.end for other in siblings if other.end <= start)])
    if "//" in text[gap:start].rpartition("\n")[2] and after.partition("\n")[0].strip():
        start = node.lead  # What follows would otherwise join a comment.
    before = text[:start]
    if node.comma is None and len(siblings) > 1 and (comma := siblings[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    text = before + after
    parent = _find(text, route[:-1])
    if text[parent.start + 1 : parent.end - 1].strip():
        return text
    return (
        remove(text, route[:-1])
        if route[:-1]
        else text[: parent.start + 1] + text[parent.end - 1 :]
    )


def _append(text: str, parent: _Node, key: str | int, value: object) -> str:
    outer, last = _indent(text, parent.start), next(reversed(parent.children.values()), None)
    has_own_line = last and "\n" in text[parent.start : last.lead]
    indent = _indent(text, last.lead) if last and has_own_line else outer + _unit(text)
    name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    member = f"\n{indent}{name}{_dump(text, value, indent)}"
    spot = len(text[: parent.end - 1].rstrip())
    if last is None:
        if "\n" not in text[spot : parent.end]:
            member += f"\n{outer}"
    elif last.comma is None:
        return f"{text[: last.end]},{text[last.end : spot]}{member}{text[spot:]}"
    else:
        member += ","
    return text[:spot] + member + text[spot:]


def _dump(text: str, value: object, indent: str) -> str:
    return json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", "\n" + indent)


def _unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.M)
    return found[1] if found else "  "


def _indent(text: str, position: int) -> str:
    line = text[:position].rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip())]


def _find(text: str, route: Route) -> _Node:
    node = _read(text, _skip(text, 0), 0)
    if (rest := _skip(text, node.end)) < len(text):
        raise _fault(text, rest, "there is more after the end of the JSON")
    for step in route:
        node = node.children[step]
    return node


def _read(text: str, start: int, depth: int) -> _Node:
    if depth > MAX_DEPTH:
        raise _fault(text, start, f"nested deeper than the limit of {MAX_DEPTH}")
    if (closer := _CLOSERS.get(text[start : start + 1])) is None:
        try:
            value, end = _DECODER.raw_decode(text, start)
        except ValueError:
            raise _fault(text, start, "expected a JSON value") from None
        return _Node(start, end, value)
    node, position = _Node(start), _skip(text, start + 1)
    while not text.startswith(closer, position):
        key, at = _read_key(text, position) if closer == "}" else (len(node.children), position)
        if key in node.children:
            raise _fault(text, position, f"the key '{key}' is given twice")
        child = node.children[key] = _read(text, at, depth + 1)
        child.lead, position = position, _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise _fault(text, position, f"expected ',' or '{closer}'")
    values = {key: child.value for key, child in node.children.items()}
    node.end, node.value = position + 1, values if closer == "}" else list(values.values())
    return node


def _read_key(text: str, start: int) -> tuple[str | int, int]:
    if not text.startswith('"', start):
        raise _fault(text, start, "expected a key in double quotes")
    key = _read(text, start, 0)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise _fault(text, colon, "expected ':'")
    return key.value, _skip(text, colon + 1)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _fault(text: str, position: int, message: str) -> FormatError:
    return FormatError(message, text.count("\n", 0, position) + 1)
