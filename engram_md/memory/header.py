"""Front matter as entries, with the lines that are not valid YAML read as they were meant."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from engram_md.errors import FormatError
from engram_md.memory.document import Document
from engram_md.memory.fields import field_name
from engram_md.memory.model import Value
from engram_md.memory.nodes import MAX_DEPTH, TOO_DEEP, MisreadError, Node, compose

MAX_REPAIRS = 40
_PAIR = re.compile(r"(\s*(?:- +)?[\w.-]+(?: [\w.-]+)*[ \t]*:)\s*(\S.*?)\s*")
_ITEM = re.compile(r"(\s*-)\s+(\S.*?)\s*")


class Entry(NamedTuple):
    key: Node
    node: Node
    line: int
    """In the file, counted from 1."""


@dataclass(frozen=True)
class Header:
    entries: dict[str, Entry] = field(default_factory=dict)
    """By field name, or by the key as typed when it is no field."""
    repairs: dict[int, str] = field(default_factory=dict)
    """Lines that are not valid YAML, as they were evidently meant."""
    root: Node | None = None

    @property
    def values(self) -> dict[str, Value]:
        return {name: entry.node.value for name, entry in self.entries.items()}


def read_header(document: Document) -> Header:
    if not document.fences:
        return Header()
    first_line = document.fences[0] + 2
    lines = [line.rstrip("\r\n") for line in document.header_lines]
    try:
        root, repairs = _compose_with_repairs(lines)
        return Header(_entries(root, first_line), repairs, root)
    except FormatError as error:
        raise FormatError(str(error), error.line + first_line) from None


def _compose_with_repairs(lines: list[str]) -> tuple[Node | None, dict[int, str]]:
    repairs: dict[int, str] = {}
    while True:
        try:
            root = compose(lines)
            if root is None or isinstance(root.value, dict):
                return root, repairs
            suspects, reason = [root.start.line], "expected 'key: value' lines"
        except MisreadError as error:
            suspects, reason = [error.line], "a value starts with a YAML symbol"
        except yaml.MarkedYAMLError as error:
            marks = (error.problem_mark, error.context_mark)
            suspects = [min(mark.line, len(lines) - 1) for mark in marks if mark]
            reason = error.problem or "invalid YAML"
            if "flow" in (error.context or "") or "quoted" in (error.context or ""):
                suspects = suspects[-1:]  # Where the bracket or quote was opened.
        nearby = (*suspects, max(suspects[0] - 1, 0))
        mended = next(
            ((n, line) for n in nearby if n not in repairs and (line := _repair(lines[n], n))), None
        )
        if mended is None or len(repairs) == MAX_REPAIRS:
            raise FormatError(
                f"the front matter cannot be understood ({reason}); correct this line",
                suspects[0],
            )
        lines[mended[0]] = repairs[mended[0]] = mended[1]


def _repair(line: str, number: int) -> str | None:
    """The line as it was evidently meant, or None when it is fine or past guessing."""
    if re.match(r" *\t", line):
        return re.sub(r"^\s+", lambda indent: indent[0].replace("\t", " "), line)
    found = _PAIR.fullmatch(line) or _ITEM.fullmatch(line)
    if not found:
        return None
    lead, value = found.groups()
    if re.match(rf"(?:[\[{{][^\[\]{{}}]*){{{MAX_DEPTH}}}", value):  # libyaml gave up first.
        raise FormatError(TOO_DEEP, number)
    if _is_value(value):
        return None if line[len(lead)] in " \t" else f"{lead} {value}"
    closer = {"[": "]", "{": "}", '"': '"', "'": "'"}.get(value[0])
    if closer and closer not in value[1:]:
        return None
    if value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    elif value[0] == "[" and value[-1] == "]" and value.count("[") == 1:
        items = [item.strip().strip("\"'") for item in value[1:-1].split(",")]
        return f"{lead} {json.dumps(items, ensure_ascii=False)}"
    return f"{lead} {json.dumps(value, ensure_ascii=False)}"


def _is_value(text: str) -> bool:
    try:
        compose([f"key: {text}"])
    except (yaml.YAMLError, MisreadError):
        return False
    return True


def _entries(root: Node | None, first_line: int) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    children = root.children if root else ()
    for key, node in zip(children[::2], children[1::2], strict=True):
        name = field_name(str(key.value))
        if name in entries:
            raise FormatError(
                f"'{name}' is given twice (first on line {entries[name].line}); remove one",
                key.start.line,
            )
        entries[name] = Entry(key, node, key.start.line + first_line)
    return entries
