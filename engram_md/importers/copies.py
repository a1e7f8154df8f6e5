"""Finds the notes that are only copies: leaving one out loses nothing, not even its name."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence

from engram_md.formats.entry import Entry
from engram_md.gate.import_marks import Known
from engram_md.memory.fields import Memory
from engram_md.memory.provenance import FILE, SOURCE

_NO_NAME = "stdin"


def without_copies(
    entries: Sequence[Entry], known: Sequence[Known], is_edited: Callable[[Known], bool]
) -> tuple[dict[int, Entry], dict[int, int]]:
    """Gives, by position, the entries to keep, and for each copy the entry that stands for it.

    That one takes the names of its copies as aliases.
    """
    imported = {(item.source_digest, item.origin): item for item in known}
    groups = defaultdict[object, list[int]](list)
    for n, entry in enumerate(entries):
        groups[n if entry.is_copy else _all_but_name(entry)].append(n)
    kept, copies = dict(enumerate(entries)), {}
    for group in (group for group in groups.values() if len(group) > 1):
        stored = {n: imported.get((entries[n].digest, entries[n].origin)) for n in group}
        first = next((n for n in group if stored[n]), group[0])
        holder, entry = stored[first], entries[first]
        taken = {*(holder.memory.aliases if holder else entry.get("aliases")), entry.stem}
        names = []
        for n in group:
            name = _name_beside(entries[n], entry)
            is_lost = name is not None and name not in taken
            if n == first or (is_lost and holder and (stored[n] or is_edited(holder))):
                continue
            if name is not None and is_lost:
                names.append(name)
            copies[n] = first
            del kept[n]
        if names:
            kept[first] = entry.adding(
                "aliases", *(holder.memory.aliases if holder else ()), *names
            )
    return kept, copies


def is_named(known: Known, entry: Entry) -> bool:
    """Says whether the memory has the name of the entry's file, if that is a name of the entry."""
    memory, stem = known.memory, _stem(known.origin_file)
    if entry.origin != entry.file or entry.is_excerpt or entry.file == _NO_NAME:
        return True
    names = (stem, _stem(memory.path), memory.title, memory.id, *memory.aliases)
    return entry.stem in names or stem == _NO_NAME


def is_titled(entry: Entry, title: str) -> bool:
    """Says whether the entry has that title, from its header or a heading."""
    return entry.memory.has_own_title and entry.get("title") == title


def says_all_of(memory: Memory, entry: Entry) -> bool:
    """Says whether a memory that has an entry's text also says all else that the entry does."""
    titles = [entry.get("title")]
    if entry.is_excerpt or _stem(memory.path) == entry.stem:
        titles.append(entry.memory.title)
    lists = ("tags", "anchors", "check", "roles")
    return (
        memory.title in titles
        and memory.namespace == entry.get("namespace")
        and entry.get("topic_key") in (None, memory.topic_key)
        and (
            "type" not in entry.memory.stated
            or entry.is_excerpt
            or entry.get("type") == memory.type
        )
        and all(set(entry.get(name) or ()) <= set(getattr(memory, name)) for name in lists)
    )


def _all_but_name(entry: Entry) -> object:
    """Gives a key that is equal for entries that differ only in a name that an alias can carry."""
    fields = {k: v for k, v in entry.fields.items() if k not in ("aliases", FILE, SOURCE)}
    is_whole = entry.origin == entry.file and not entry.is_excerpt
    return (
        entry.digest,
        repr(sorted(fields.items())),
        entry.origin.removeprefix(entry.file) if entry.is_excerpt else "",
        # With no title of its own, the file's name is what the text is about.
        entry.stem if is_whole and not entry.memory.has_own_title else "",
        # The same link leads elsewhere from another folder.
        entry.folder if "](" in entry.memory.body or "[[" in entry.memory.body else "",
    )


def _name_beside(copy: Entry, first: Entry) -> str | None:
    """Gives a copy's name, with its folder if that is what tells it from the first."""
    if copy.origin != copy.file or copy.is_excerpt:
        return None
    return copy.stem if copy.folder == first.folder else posixpath.join(copy.folder, copy.stem)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
