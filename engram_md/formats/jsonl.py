"""Reads back what `export` wrote."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from engram_md.errors import FormatError, UsageError
from engram_md.formats.entry import Entry, Remark, masking_note
from engram_md.formats.personal import Personal
from engram_md.memory.conversion import checked_encoding
from engram_md.memory.document import decode
from engram_md.memory.file_secrets import without_secrets
from engram_md.memory.model import Scope
from engram_md.memory.parse import parse
from engram_md.memory.readers import read_line
from engram_md.memory.text import printable
from engram_md.secrets.mask import mask

MARKER = "engram_md"
FORMAT = 1


def is_export(text: str) -> bool:
    return text.lstrip().startswith("{") and bool(
        re.search(rf'(?m)^[ \t]*\{{(?!"exported").*"{MARKER}": ?\d', text[: 8 << 20])
    )


def read(path: str, text: str) -> Iterator[Entry | Remark]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield _entry(f"{path}:{number}", json.loads(line))
            except FormatError as error:
                yield Remark(f"{path}:{number}", str(error))
            except (ValueError, RecursionError):
                yield Remark(f"{path}:{number}", "not valid JSON; is the line cut short?")


def _file(record: Mapping[str, Any]) -> bytes:
    """Gives a file in the encoding that it had, if a byte order mark tells that, else in UTF-8."""
    text: str = record["markdown"]
    try:
        encoding = checked_encoding(str(record.get("encoding", "utf-8")))
    except UsageError:
        raise FormatError("its encoding is not one of text files") from None
    if record.get("bom"):
        with suppress(FormatError, UnicodeError):
            data = f"\ufeff{text}".encode(encoding)
            if decode(data)[0] == text:
                return data
    return text.encode(errors="replace")


def _entry(origin: str, record: object) -> Entry:
    if not isinstance(record, dict) or MARKER not in record:
        raise FormatError("not a line of an engram-md export")
    if record[MARKER] != FORMAT:
        raise FormatError("written by a newer engram-md; upgrade to read it")
    for key in ("id", "path", "markdown"):
        if not isinstance(record.get(key), str):
            raise FormatError(f"its '{key}' is missing, or is not text")
    given = _file(record)
    data = without_secrets(given)
    parsed = parse(data, printable(mask(record["path"])))
    memory = parsed.memory
    if "id" not in memory.stated:
        memory = replace(memory, id=read_line(printable(mask(record["id"]))) or memory.id)
    personal = Personal("from a global store") if record.get("scope") == Scope.GLOBAL else None
    notes = []
    if data != given:
        notes.append(masking_note(given))
    if record.get("encoding") == "cp1252":
        notes.append("the export took this file for Windows-1252; check that its text reads right")
    header = parsed.header.values
    entry = Entry(printable(mask(origin)), "engram-md", data, memory, header, notes=tuple(notes))
    return replace(entry, is_copy=True, personal=personal)
