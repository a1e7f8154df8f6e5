"""Gives each entry of a source an id and a file in the store, or a reason to have neither."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

from engram_md.importers.entry import Entry, Remark
from engram_md.importers.linking import Target
from engram_md.importers.matching import Known, is_edited, match
from engram_md.lifecycle.plan import Planner
from engram_md.memory import ids
from engram_md.memory.model import Status
from engram_md.repo.folder import INBOX, contained, is_memory_path

_USABLE_ID = re.compile(r"\w[\w./-]{0,99}")
_UNSAFE_PATH = re.compile(r"[\\\n\t\ufffd]" + (r'|[<>:"|?*]' if os.name == "nt" else ""))


class Placed(NamedTuple):
    entry: Entry
    target: Target
    outcome: str
    """`created`, `updated`, `unchanged` or `skipped`."""
    known: Known | None = None
    reason: str = ""

    @property
    def remark(self) -> Remark:
        return Remark(self.entry.origin, self.reason)


def place(
    planner: Planner, entries: Sequence[Entry], known: Sequence[Known], overwrite: bool
) -> Iterator[Placed]:
    matches = match(planner, entries, known)
    room = _Room(planner, entries, known)
    first: dict[str, Placed] = {}
    for n, entry in enumerate(entries):
        if not entry.is_copy and (twin := first.get(entry.digest)):
            yield Placed(entry, twin.target, "skipped", reason=f"the same as {twin.entry.origin}")
            continue
        if n not in matches:
            placed = room.admit(entry)
        else:
            earlier, has_changed = matches[n]
            target = Target(earlier.card.id, earlier.card.path)
            if not has_changed:
                placed = Placed(entry, target, "unchanged", earlier)
            elif overwrite or not (entry.is_copy or is_edited(planner, earlier)):
                placed = Placed(room.claim_topic(entry, target.id), target, "updated", earlier)
            else:
                cause = "differs from" if entry.is_copy else "has changed, and so has"
                reason = f"it {cause} [mem:{target.id}] in the store; --overwrite replaces that"
                placed = Placed(entry, target, "skipped", earlier, reason)
        if not entry.is_copy:
            first[entry.digest] = placed
        yield placed


class _Room:
    """The ids, paths and topic keys that are taken."""

    def __init__(self, planner: Planner, entries: Sequence[Entry], known: Sequence[Known]) -> None:
        self._root = planner.folder.root
        self._ids = {item.card.id for item in known} | {e.memory.id for e in entries if e.is_copy}
        self._paths: set[str] = set()
        self._folders: set[str] = set()
        self._topics = {
            _topic(item.card.topic_key, item.card.namespace): item.card.id
            for item in known
            if item.card.topic_key and item.memory.status is Status.ACTIVE
        }

    def admit(self, entry: Entry) -> Placed:
        memory_id = entry.memory.id if entry.is_copy else self._free_id(entry)
        entry = self.claim_topic(entry, memory_id)
        path = next(path for path in _paths(entry, memory_id) if self._is_free(path))
        if entry.is_copy and path != entry.file:
            entry = entry.noting(f"its path is taken or unusable, so it is now {path}")
        self._ids.add(memory_id)
        self._paths.add(path.casefold())
        self._folders.update(map(str, PurePosixPath(path.casefold()).parents))
        return Placed(entry, Target(memory_id, path), "created")

    def claim_topic(self, entry: Entry, memory_id: str) -> Entry:
        """An import never pushes a memory of the store off its topic."""
        key = entry.get("topic_key")
        if not key or entry.is_copy or entry.get("status") is not Status.ACTIVE:
            return entry
        holder = self._topics.setdefault(_topic(key, entry.get("namespace")), memory_id)
        if holder == memory_id:
            return entry
        entry = entry.having(topic_key=None, source_topic_key=key)
        return entry.noting(f"its topic key belongs to [mem:{holder}], and is now source_topic_key")

    def _free_id(self, entry: Entry) -> str:
        """Made from the source alone, so that two branches that import it write the same files."""
        if _USABLE_ID.fullmatch(own := entry.text("id")) and own not in self._ids:
            return own
        made = (ids.derived_id("import", f"{entry.digest}/{attempt}") for attempt in count())
        return next(memory_id for memory_id in made if memory_id not in self._ids)

    def _is_free(self, path: str) -> bool:
        parts = path.split("/")
        if (
            not is_memory_path(path)
            or _UNSAFE_PATH.search(path)
            or parts[0].casefold() == INBOX
            or len(path) > 1000
            or not all(0 < len(part.encode()) <= 255 for part in parts)
            or path.casefold() in self._paths
            or path.casefold() in self._folders
        ):
            return False
        file = self._root / path
        above = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        if any(p.casefold() in self._paths or os.path.isfile(self._root / p) for p in above):
            return False
        return not os.path.lexists(file) and contained(self._root, file) == file


def _paths(entry: Entry, memory_id: str) -> Iterator[str]:
    if entry.is_copy:
        yield entry.file
    if key := entry.get("topic_key"):
        yield ids.topic_file_name(key, entry.get("namespace"))
    for attempt in count(1):
        yield ids.file_name(entry.get("title") or "", memory_id + f"-{attempt}" * (attempt > 1))


def _topic(key: str, namespace: str | None) -> tuple[str, str]:
    return key.casefold(), (namespace or "").casefold()
