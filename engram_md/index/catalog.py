"""Keeps one store's files parsed and in step with the disk. It loads no model and no NumPy."""

import os
import sqlite3
import stat
import time
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import Any

from engram_md.caller import Progress
from engram_md.errors import ConflictError, FormatError
from engram_md.index import cards
from engram_md.index.cards import Card, DamagedError, Reading
from engram_md.index.recent import Recent
from engram_md.memory.document import CONFLICT
from engram_md.memory.fields import Memory
from engram_md.memory.model import Problem
from engram_md.repo.caches import cache_name, mark_caches_used
from engram_md.repo.database import Cache, is_damage
from engram_md.repo.file_ids import FileIds
from engram_md.repo.folder import UNSETTLED, Folder, Listing, scan, stamp
from engram_md.repo.git import is_unmerged
from engram_md.repo.renames import Origins, current_origins
from engram_md.repo.watch import Watcher, watch

STATE_NAME = cache_name()
_BATCH = 500
_REFUSED = 2  # In place of a stamp, so that the link is read again once it may be followed.
_KEPT_IN_MEMORY = 1024
_SMALL_BODY = 8000
_MOST_LOOKS = 20
_SECONDS_BETWEEN_LOOKS = 0.05
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp INTEGER, reading BLOB);
CREATE TABLE IF NOT EXISTS records (path TEXT PRIMARY KEY, digest BLOB, memory BLOB);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB);
"""


class Stage(StrEnum):
    """Names the stages of bringing the index up to date."""

    READING = "Reading"
    INDEXING = "Indexing"


class Catalog:
    """Processes share the database without a lock: a row counts only while its stamp matches."""

    is_included = False

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._database = Cache(folder.state / STATE_NAME / "catalog.sqlite", _SCHEMA)
        self._stamps: dict[str, int] | None = None
        self._readings: dict[str, Reading] = {}
        self._listing = Listing({}, [], set())
        self._unsettled: set[str] = set()
        self._watcher: Watcher | None = None
        self._recent: Recent[object, Memory] = Recent(_KEPT_IN_MEMORY)
        self._origins: dict[str, str] = {}
        self._git_stamp: tuple[int, ...] | None = None
        self.cards: list[Card] = []
        """The cards are in order of path, and each change makes a new list."""
        self.problems: list[Problem] = []

    def watch(self) -> None:
        """From now on, trust file events instead of scanning, where the platform allows."""
        self._watcher = self._watcher or watch(self.folder.root)

    def refresh(self, progress: Progress) -> None:
        try:
            try:
                self._refresh_until_still(progress)
            except (DamagedError, sqlite3.Error) as error:
                if isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
                self.discard()
                self._refresh(progress)
        except BaseException:
            self._stamps = None  # Events were consumed, so only a scan can be trusted next.
            raise

    def memory(self, card: Card) -> Memory:
        key = (card.path, card.id, card.digest)
        if memory := self._recent.get(key):
            return memory
        memory = self._load_memory(card)
        return self._recent.keep(key, memory) if len(memory.body) < _SMALL_BODY else memory

    def _load_memory(self, card: Card) -> Memory:
        try:
            query = "SELECT memory FROM records WHERE path = ? AND digest = ?"
            rows = self._database.rows(query, (card.path, card.digest))
            memory = cards.unpack_memory(rows[0][0]) if rows else None
        except (DamagedError, sqlite3.Error):
            self.discard()
            memory = None
        if memory is None:
            reading, memory = self._read(card.path)
            if reading and reading.card and reading.card.digest != card.digest:
                memory = None
        if memory is None:
            raise ConflictError(f"{card.path} changed while it was being read; try again")
        return memory if memory.id == card.id else replace(memory, id=card.id)

    def discard(self) -> None:
        self._database.discard()
        self._stamps = None

    def close(self) -> None:
        self._database.close()
        if self._watcher:
            self._watcher.close()
            self._watcher = None

    def _refresh_until_still(self, progress: Progress) -> None:
        """In the middle of a checkout, the files are partly one branch's and partly another's."""
        repository = self.folder.repository
        for _ in range(_MOST_LOOKS):
            before = repository and repository.stamp()
            has_changed = self._refresh(progress)
            if not (has_changed and repository):
                return
            if not repository.is_busy and repository.stamp() == before:
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _refresh(self, progress: Progress) -> bool:
        """Says whether any file had to be read again."""
        is_first = self._stamps is None
        stamps = self._stamps = self._load() if self._stamps is None else self._stamps
        problems_before = self._listing.problems
        suspects = self._watcher.changes() if self._watcher else None
        if is_first or suspects is None or not self._restat(suspects):
            entering = self._watcher.enter if self._watcher else None
            self._listing = scan(str(self.folder.root), entering)
            suspects = self._listing.stamps.keys() | stamps.keys()
        found = self._listing.stamps
        if self._listing.linked:
            found |= dict.fromkeys(self.folder.refused_links(self._listing.linked), _REFUSED)
        changed = [
            p for p in suspects if found.get(p) != stamps.get(p) or found.get(p) == UNSETTLED
        ]
        self._unsettled = {path for path in changed if found.get(path) == UNSETTLED}
        moved = any((path in found) != (path in stamps) for path in changed)
        differs = False
        for start in range(0, len(changed), _BATCH):
            differs |= self._update(changed[start : start + _BATCH], stamps)
            progress(Stage.READING, min(start + _BATCH, len(changed)), len(changed))
        differs |= self._follow_renames(moved, differs or is_first)
        if differs or is_first or problems_before != self._listing.problems:
            self._publish()
        return bool(changed)

    def _load(self) -> dict[str, int]:
        mark_caches_used(self.folder.state)
        rows = self._database.rows("SELECT * FROM files")
        self._readings = {path: cards.unpack_reading(sealed) for path, _, sealed in rows}
        return {path: file_stamp for path, file_stamp, _ in rows}

    def _restat(self, suspects: set[str]) -> bool:
        """Updates the listing for just these files. False when one of them needs a real scan."""
        listing = self._listing
        if listing.problems and suspects:
            return False
        suspects |= self._unsettled | listing.linked
        for path in suspects:
            full = os.path.join(self.folder.root, path)
            try:
                found = os.stat(full, follow_symlinks=path in listing.linked)
            except OSError:
                if os.path.lexists(full):
                    return False
                listing.stamps.pop(path, None)
                listing.linked.discard(path)
                continue
            if not stat.S_ISREG(found.st_mode) or not path.isprintable():
                return False
            if found.st_nlink > 1:
                listing.linked.add(path)
            listing.stamps[path] = stamp(found, time.time_ns())
        return True

    def _update(self, paths: Iterable[str], stamps: dict[str, int]) -> bool:
        """Reads those files again, and says whether any turned out to differ."""
        files, records, gone = [], [], []
        differs = False
        for path in paths:
            reading, memory = self._read(path) if path in self._listing.stamps else (None, None)
            differs |= reading != self._readings.get(path)
            if reading is None:
                gone.append((path,))
                stamps.pop(path, None)
                self._readings.pop(path, None)
                continue
            stamps[path], self._readings[path] = self._listing.stamps[path], reading
            files.append((path, stamps[path], cards.pack_reading(reading)))
            if memory and reading.card:
                records.append((path, reading.card.digest, cards.pack_memory(memory)))
        self._database.keep(
            {
                "REPLACE INTO files VALUES (?, ?, ?)": files,
                "REPLACE INTO records VALUES (?, ?, ?)": records,
                "DELETE FROM files WHERE path = ?": gone,
                "DELETE FROM records WHERE path = ?": gone,
            }
        )
        return differs

    def _read(self, path: str) -> tuple[Reading | None, Memory | None]:
        try:
            data = self.folder.read(path)
            if data and (at := data.find(b"\n<<<<<<< ")) >= 0 and self._is_unmerged(path):
                # Inside a code block, the parser takes markers for an example. Git knows better.
                raise FormatError(CONFLICT, data.count(b"\n", 0, at) + 2)
        except FormatError as error:
            return cards.unreadable(path, error), None
        return (None, None) if data is None else cards.read_file(data, path, self.folder.scope)

    def _is_unmerged(self, path: str) -> bool:
        repository = self.folder.repository
        return bool(repository and is_unmerged(repository, self.folder.prefix + path))

    def _follow_renames(self, moved: bool, differs: bool) -> bool:
        """Asks git only when some id is derived, and a file has moved or git's own state has."""
        repository = self.folder.repository
        git_stamp = repository.stamp() if repository else ()
        if not differs and git_stamp == self._git_stamp:
            return False
        self._git_stamp = git_stamp
        ids = FileIds(self.folder, {})
        found = (reading.card for reading in self._readings.values() if reading.card)
        derived = [card.path for card in found if ids.depends_on_path(card.path, _stated(card))]
        origins: dict[str, str] = {}
        if derived and repository:
            state = (git_stamp, cards.digest("\0".join(sorted(derived)).encode()))
            noted_state, committed, origins = self._note("origins") or (None, None, {})
            if moved or noted_state != state:
                at_head, origins = current_origins(self.folder, committed and Origins(*committed))
                sealed = cards.seal((state, at_head and tuple(at_head), origins))
                self._database.keep({"REPLACE INTO notes VALUES ('origins', ?)": [[sealed]]})
        before, self._origins = self._origins, origins
        return before != origins

    def _note(self, name: str) -> Any:
        rows = self._database.rows("SELECT value FROM notes WHERE name = ?", [name])
        return cards.unseal(rows[0][0]) if rows else None

    def _publish(self) -> None:
        readings = [self._readings[path] for path in sorted(self._readings)]
        self.cards = with_ids([r.card for r in readings if r.card], self.folder, self._origins)
        self.problems = self._listing.problems + [p for r in readings for p in r.problems]


def with_ids(found: list[Card], folder: Folder, origins: dict[str, str]) -> list[Card]:
    """Corrects the ids that parsing derived, which knows of neither packages nor renames."""
    if not (origins or folder.is_package):
        return found
    file_ids, named = FileIds(folder, origins), []
    for card in found:
        own, former = file_ids.of(card.path, _stated(card))
        if own != card.id or former:
            card = card._replace(id=own, former_ids=former)
        named.append(card)
    return named


def _stated(card: Card) -> str | None:
    return card.id if card.has_id else None
