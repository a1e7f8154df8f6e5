"""Tells the formats apart. It goes file by file, so one folder may hold several."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from engram_md.errors import FormatError
from engram_md.importers import (
    claude_memory,
    decision_records,
    engram_folders,
    engram_json,
    instructions,
    json_lines,
    notes,
)
from engram_md.importers.entry import Entry, Remark, from_markdown
from engram_md.importers.files import JSON, MARKDOWN, File
from engram_md.memory.document import decode_text
from engram_md.memory.secrets import mask
from engram_md.memory.text import printable


def read_source(files: Iterable[File | Remark]) -> tuple[list[Entry], list[Remark]]:
    """What a source holds, and what in it is skipped."""
    found: list[Entry | Remark] = []
    pages: list[Entry] = []
    for file in files:
        if isinstance(file, Remark):
            found.append(file)
            continue
        try:
            if _is_json(file):
                found += _read_json(file)
            else:
                pages.append(from_markdown(*file))
        except FormatError as error:
            found.append(Remark(file.path, f"line {error.line}: " * (error.line > 1) + str(error)))
    found += _read_pages(pages)
    skipped = [item for item in found if isinstance(item, Remark)]
    return (
        [item for item in found if isinstance(item, Entry)],
        [Remark(*(printable(mask(part)) for part in remark)) for remark in skipped],
    )


def _is_json(file: File) -> bool:
    name = file.path.lower()
    if name.endswith(MARKDOWN):
        return False
    return name.endswith(JSON) or bool(re.match(r"\s*(\[\s*)?\{", decode_text(file.data)))


def _read_json(file: File) -> Iterable[Entry | Remark]:
    text = decode_text(file.data)
    if json_lines.is_export(text):
        return json_lines.read(file.path, text)
    if not text.strip():
        raise FormatError("there is no text")
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"not valid JSON ({error.msg})", error.lineno) from None
    except (ValueError, RecursionError):
        raise FormatError("the JSON nests too deep, or holds too long a number") from None
    if engram_json.is_export(content):
        return engram_json.read(file.path, content)
    with suppress(TypeError, LookupError):  # What `export --json` or `jq --slurp` prints.
        records = content if isinstance(content, list) else content["memories"]
        if json_lines.MARKER in records[0]:
            return json_lines.read(file.path, "\n".join(map(json.dumps, records)))
    raise FormatError("JSON, but not an export that engram-md knows")


def _read_pages(pages: list[Entry]) -> Iterator[Entry | Remark]:
    labels = claude_memory.index_labels(pages)
    record_folders = {page.folder for page in pages if decision_records.is_record(page)}
    roots = {root for page in pages if (root := engram_folders.root_of(page)) is not None}
    for page in pages:
        if claude_memory.is_index(page):
            yield Remark(page.origin, "an index of the other files, not a memory")
        elif instructions.is_instructions(page):
            yield from instructions.read(page)
        elif reason := engram_folders.why_not_a_memory(page, roots):
            yield Remark(page.origin, reason)
        elif page.folder in record_folders and decision_records.is_furniture(page):
            yield Remark(page.origin, "the index or template of a decision log, not a decision")
        elif engram_folders.root_of(page) is not None:
            yield notes.completed(engram_folders.read(page))
        elif claude_memory.is_memory(page):
            yield notes.completed(claude_memory.read(page, labels))
        elif page.folder in record_folders and decision_records.is_in_log(page):
            yield notes.completed(decision_records.read(page))
        else:
            yield notes.completed(notes.read(page))
