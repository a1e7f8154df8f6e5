"""Finds the memories that have left their source. In any doubt, none has."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from engram_md.errors import FormatError
from engram_md.formats.entry import Entry, from_markdown
from engram_md.formats.source import JSON
from engram_md.gate.import_marks import Known
from engram_md.importers.whereabouts import ImportSource
from engram_md.memory.document import decode_text
from engram_md.memory.patch import patch
from engram_md.memory.provenance import FILE, SOURCE
from engram_md.repo.deleted import is_inside
from engram_md.repo.folder import read_limited

# An import or an export rewrites these parts of a link, and leaves the words around them.
_LINK_PARTS = re.compile(
    r"\[mem:[^\[\]\n]{1,200}\]|(?<=\])\([^()\n]{0,500}\)|(?<=\[\[)[^\[\]|\n]{1,400}\|"
)
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?")


def departed(
    source: ImportSource, entries: Sequence[Entry], known: Sequence[Known], matched: Sequence[Known]
) -> list[Known]:
    """Lists the memories that have left the source.

    `matched` are those that its entries stand for.
    """
    present = {item.card.path for item in matched}
    # Outside the repository a path proves little: /tmp/notes is another folder every week.
    is_same_place = any(item.place and source.file_of(item) for item in matched)
    others = [
        item
        for item in known
        if item.written_digest and item.is_in_force and item.card.path not in present
    ]
    reading = _ReadFiles(source, entries)
    return [
        item
        for item in others
        if (path := source.file_of(item))
        and (item.file or is_same_place)
        and (source.has_lost(item) or reading.lacks(item, path))
    ]


def worded_lines(text: str) -> list[str]:
    """Gives the words of each line, which an import leaves as they are."""
    lines = _LINK_PARTS.sub("", text).casefold().split("\n")
    bare = (line[found.end() :] if (found := _MARKER.match(line)) else line for line in lines)
    return [words for line in bare if (words := " ".join(re.findall(r"[^\W_]+", line)))]


def without_false_source(source: ImportSource, entry: Entry) -> Entry:
    """Drops an entry's source file if it is only a namesake of one in the exporting repository."""
    path, repository = entry.text(FILE), source.repository
    if not (path and repository):
        return entry
    file = repository.root / path
    with suppress(OSError, FormatError):
        is_readable = is_inside(repository, path) and file.is_file()
        data = read_limited(str(file)) if is_readable else None
        if data and set(worded_lines(entry.memory.body)) <= _lines_of(data):
            return entry
    return replace(entry, data=patch(entry.data, {FILE: None, SOURCE: None}))


class _ReadFiles:
    """Holds what the readers made of each file."""

    def __init__(self, source: ImportSource, entries: Sequence[Entry]) -> None:
        self._files = source.files
        self._understood = {entry.file for entry in entries if not entry.is_copy}
        self._skipped_parts = {remark.source for remark in source.skipped} - set(source.files)
        self._withheld = {entry.origin for entry in source.withheld}
        self._lines: dict[str, set[str]] = {}

    def lacks(self, known: Known, path: str) -> bool:
        """Says whether a file that no longer gives the memory was read well enough to tell."""
        origin = path + known.origin.removeprefix(known.origin_file)
        if path not in self._files or {origin, origin.rpartition("/")[0]} & self._skipped_parts:
            return False
        if origin in self._withheld:
            return False
        if path in self._understood:
            return True
        return _is_legible(path, self._files[path]) and not self._holds(known, path)

    def _holds(self, known: Known, path: str) -> bool:
        if path not in self._lines:
            self._lines[path] = _lines_of(self._files.get(path, b""))
        return _is_among(known, self._lines[path])


def _is_among(known: Known, lines: set[str]) -> bool:
    """Says whether a memory's lines are among those. A point's heading must be there too."""
    own = worded_lines(known.memory.body)
    headings = known.origin.removeprefix(known.origin_file).removeprefix("#").split("/")
    # A heading may hold a slash, so any end of the path may be the last one.
    ends = [worded_lines("/".join(headings[n:])) for n in range(len(headings))]
    return bool(own) and lines.issuperset(own) and any(map(lines.issuperset, ends))


def _lines_of(data: bytes) -> set[str]:
    try:
        return set(worded_lines(decode_text(data)))
    except FormatError:
        return set()


def _is_legible(path: str, data: bytes) -> bool:
    if path.lower().endswith(JSON):
        return False
    try:
        from_markdown(path, data)
    except FormatError:
        return not data.strip()
    return True
