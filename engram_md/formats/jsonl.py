"""Reads back what `export` wrote."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from engram_md.errors import FormatError
from engram_md.formats.entry import Entry, Remark, masking_note
from engram_md.formats.personal import Personal
from engram_md.memory.file_secrets import without_secrets
from engram_md.memory.model import Scope
from engram_md.memory.parse import parse
from engram_md.memory.readers import read_line
from engram_md.memory.secrets import mask
from engram_md.memory.text import printable

MARKER = "engram_md"
FORMAT = 1
_ENCODINGS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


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


def _entry(origin: str, record: object) -> Entry:
    if not isinstance(record, dict) or MARKER not in record:
        raise FormatError("not a line of an engram-md export")
    if record[MARKER] != FORMAT:
        raise FormatError("written by a newer engram-md; upgrade to read it")
    for key in ("id", "path", "markdown"):
        if not isinstance(record.get(key), str):
            raise FormatError(f"its '{key}' is missing, or is not text")
    if (encoding := record.get("encoding", "utf-8")) not in _ENCODINGS:
        raise FormatError(f"its encoding is not one of {', '.join(_ENCODINGS)}")
    bom = "\ufeff" if record.get("bom") else ""
    given = (bom + record["markdown"]).encode(encoding, "replace")
    data = without_secrets(given)
    parsed = parse(data, printable(mask(record["path"])))
    memory = parsed.memory
    if "id" not in memory.stated:
        memory = replace(memory, id=read_line(printable(mask(record["id"]))) or memory.id)
    personal = Personal("from a global store") if record.get("scope") == Scope.GLOBAL else None
    notes = (masking_note(given),) if data != given else ()
    header = parsed.header.values
    entry = Entry(printable(mask(origin)), "engram-md", data, memory, header, notes=notes)
    return replace(entry, is_copy=True, personal=personal)
