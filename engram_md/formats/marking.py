"""Marks the entries that are personal by where they lie, or by what they list."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from engram_md.formats.entry import Entry
from engram_md.formats.link_targets import Links, Target
from engram_md.formats.personal import Personal, UserPlaces

_INDEX = Personal("an index that describes personal notes", False)
_INDEX_LINE = re.compile(r"\s*(?:[-*+|]|\d+[.)])?[\s*]*\[")


def with_personal_marked(
    entries: Sequence[Entry], base: Path | None, project: Path, environ: Mapping[str, str]
) -> list[Entry]:
    """Adds to the marks that the readers found. The entries' paths lead from `base`, if any."""
    if base:
        places = UserPlaces(environ, project)
        marks = {path: places.mark_of(base / path) for path in {e.source_file for e in entries}}
        entries = [_marked(entry, marks[entry.source_file]) for entry in entries]
    if not any(entry.personal for entry in entries):
        return [*entries]
    links = Links((entry, Target(str(n), entry.file)) for n, entry in enumerate(entries))

    def lists_personal(entry: Entry) -> bool:
        """An index repeats the titles and summaries of the notes that it lists."""
        if entry.personal or entry.is_copy or not entry.memory.links or not _is_index(entry):
            return False
        targets = (links.find(entry, name) for name in entry.memory.links)
        return any(entries[int(target.id)].personal for target in targets if target)

    return [_marked(entry, _INDEX) if lists_personal(entry) else entry for entry in entries]


def _marked(entry: Entry, mark: Personal | None) -> Entry:
    return replace(entry, personal=mark) if mark else entry


def _is_index(entry: Entry) -> bool:
    lines = [line for line in entry.memory.body.split("\n") if line.strip() and line[0] != "#"]
    listed = sum(bool(_INDEX_LINE.match(line)) for line in lines)
    return entry.stem == "MEMORY" or (listed > 1 and 2 * listed >= len(lines))
