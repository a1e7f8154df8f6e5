"""From a file's bytes to a Memory."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from engram_md.memory.document import Document, read_document
from engram_md.memory.fields import PROSE_FIELDS, READERS
from engram_md.memory.header import Entry, Header, read_header
from engram_md.memory.ids import derived_id
from engram_md.memory.model import Memory, Problem, Scope, Value
from engram_md.memory.outline import outline
from engram_md.memory.secrets import mask, mask_value
from engram_md.memory.text import clip, find_links, printable


@dataclass(frozen=True)
class Parsed:
    memory: Memory
    problems: tuple[Problem, ...]
    """Values that could not be read. The memory has defaults in their place."""
    document: Document
    header: Header


def parse(data: bytes, path: str, scope: Scope = Scope.PROJECT) -> Parsed:
    """Raises FormatError when the file cannot be served at all.

    Secrets are masked here, once, so that nothing above this layer holds one. Writes patch the
    file's own bytes and never start from a Memory's text.
    """
    document = read_document(data)
    header = read_header(document)
    stated, extra, problems = read_fields(document, header, path)
    body = _presentable(document.body).strip("\n").rstrip()
    found = outline(body)
    defaults: dict[str, Any] = {
        "id": derived_id(scope, path),
        "title": found.title or printable(PurePosixPath(path).stem),
        "summary": found.summary,
    }
    with suppress(ValueError):  # Decision records and site generators call it `date`.
        if "date" in header.entries:
            defaults["created"] = READERS["created"](header.entries["date"].node.value)
    if "status" in stated:
        defaults["status_text"] = presentable(header.entries["status"].node.value)
    memory = Memory(
        path=path,
        scope=scope,
        body=body,
        extra=extra,
        key_facts=found.key_facts,
        verdict=found.verdict,
        links=tuple(dict.fromkeys(target for _, target in find_links(body))),
        passages=found.passages,
        stated=tuple(stated),
        **(defaults | stated),
    )
    return Parsed(memory, tuple(problems), document, header)


def read_fields(
    document: Document, header: Header, path: str
) -> tuple[dict[str, Any], dict[str, Value], list[Problem]]:
    """The known fields, the unknown ones, and the values that could not be read."""
    stated: dict[str, Any] = {}
    extra: dict[str, Value] = {}
    problems = []
    for name, entry in header.entries.items():
        value = _as_typed(document, entry) if name in PROSE_FIELDS else entry.node.value
        # A `check` pattern describes what a secret looks like; masking would break it.
        value = value if name == "check" else presentable(value, name)
        if name not in READERS:
            extra[_presentable(name)] = value
        elif value.strip() if isinstance(value, str) else value:
            try:
                stated[name] = READERS[name](value)
            except ValueError as error:
                message = f"{name}: cannot read '{clip(str(value), 60)}': {error}"
                problems.append(Problem(path, entry.line, message))
    return stated, extra, problems


def presentable(value: Value, key: str = "") -> Value:
    """With secrets masked and control characters replaced, at any depth."""
    if isinstance(value, list):
        return [presentable(item, key) for item in value]
    if isinstance(value, dict):
        return {_presentable(name): presentable(item, name) for name, item in value.items()}
    return value and printable(mask_value(key, value))


def _presentable(text: str) -> str:
    return printable(mask(text))


def _as_typed(document: Document, entry: Entry) -> Value:
    """`title: [WIP]` is text, though YAML sees a list."""
    node = entry.node
    if node.style == "flow" and node.start.line == node.end.line:
        return document.header_lines[node.start.line][node.start.column : node.end.column]
    return node.value
