"""Records what this clone has seen: uses, the engine's decisions, and text that writes replaced."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from engram_md.errors import EngramError
from engram_md.repo.database import Database, is_damage, lacks_room

FILE_NAME = "journal.sqlite"
EVENTS_KEPT = 20_000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS uses (id TEXT PRIMARY KEY, count INTEGER, last REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, kind TEXT, details TEXT);
CREATE TABLE IF NOT EXISTS versions (id TEXT, path TEXT, at REAL, reason TEXT, content BLOB);
CREATE INDEX IF NOT EXISTS versions_by_id ON versions (id);
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, total INTEGER) WITHOUT ROWID;
"""
_ADD_USE = """INSERT INTO uses VALUES (?, ?, ?) ON CONFLICT (id)
DO UPDATE SET count = count + excluded.count, last = max(last, excluded.last)"""
_ADD_EVENT = "INSERT INTO events (at, kind, details) VALUES (?, ?, ?)"
_ADD_VERSION = "INSERT INTO versions VALUES (?, ?, ?, ?, ?)"
_ADD_COUNT = """INSERT INTO counters VALUES (?, ?) ON CONFLICT (name)
DO UPDATE SET total = total + excluded.total"""
_TIMES_GIVEN = """SELECT json_extract(value, '$.id'), count(*)
FROM events, json_each(details, '$.memories') WHERE kind = 'recalled' GROUP BY 1 ORDER BY 2 DESC"""
_MISSES = """SELECT * FROM events WHERE kind = 'recalled'
AND NOT json_extract(details, '$.omitted') AND NOT EXISTS (
    SELECT 1 FROM json_each(details, '$.memories') AS given
    WHERE json_extract(given.value, '$.id') NOT IN (SELECT value FROM json_each(?)))
ORDER BY number"""
_TABLES = (
    ("uses", "*", _ADD_USE),
    ("events", "at, kind, details", _ADD_EVENT),
    ("versions", "*", _ADD_VERSION),
    ("counters", "*", _ADD_COUNT),
)


class Use(NamedTuple):
    times: int
    last: float


def total_use(uses: Mapping[str, Use], ids: Iterable[str]) -> Use | None:
    """Adds up the use of one memory under all of its ids."""
    if not (found := [uses[name] for name in ids if name in uses]):
        return None
    return Use(sum(use.times for use in found), max(use.last for use in found))


class Event(NamedTuple):
    """An event is one decision.

    `details` has `id`, `title` and `reason` if it is about one memory.
    """

    kind: str
    details: Mapping[str, Any]
    at: float = 0
    number: int = 0


class Version(NamedTuple):
    """A version is a file as it was until `at`, when a write replaced it for `reason`."""

    id: str
    path: str
    at: float
    reason: str
    content: bytes


class Journal:
    """Times are seconds since the epoch, by the caller's clock."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._database = Database(folder / FILE_NAME, _SCHEMA)
        self._warn = warn
        self._is_full = False

    def record_use(self, ids: Iterable[str], at: float) -> None:
        self._write_if_room(_ADD_USE, [(memory_id, 1, at) for memory_id in ids])

    def uses(self, ids: Sequence[str] | None = None) -> dict[str, Use]:
        """Gives the running totals for those memories, or for all."""
        if ids is None:
            rows = self._read("SELECT * FROM uses")
        else:
            query = "SELECT * FROM uses WHERE id IN (SELECT value FROM json_each(?))"
            rows = self._read(query, json.dumps(ids))
        return {memory_id: Use(count, last) for memory_id, count, last in rows}

    def record_events(self, events: Iterable[Event], at: float) -> None:
        self._write_if_room(
            _ADD_EVENT,
            [(at, event.kind, json.dumps(event.details)) for event in events],
            f"DELETE FROM events WHERE number <= (SELECT max(number) FROM events) - {EVENTS_KEPT}",
        )

    def events(self, after: int = 0, limit: int = EVENTS_KEPT) -> list[Event]:
        """Gives the newest `limit` of the events numbered above `after`, oldest first."""
        rows = self._read(
            "SELECT * FROM events WHERE number > ? ORDER BY number DESC LIMIT ?", after, limit
        )
        return [Event(kind, json.loads(text), at, n) for n, at, kind, text in reversed(rows)]

    def times_given(self) -> dict[str, int]:
        """Counts for each id the kept events in which it reached an agent, highest first."""
        return dict(self._read(_TIMES_GIVEN))

    def misses(self, ignored: Iterable[str]) -> list[Event]:
        """Lists the recalls that had room but gave only `ignored` ids, oldest first."""
        rows = self._read(_MISSES, json.dumps([*ignored]))
        return [Event(kind, json.loads(text), at, n) for n, at, kind, text in rows]

    def record_versions(self, versions: Sequence[Version]) -> None:
        try:
            self._write(_ADD_VERSION, versions)
        except (OSError, sqlite3.Error) as error:
            raise EngramError(
                f"the journal cannot keep the text that is replaced: {error}"
            ) from None

    def versions(self, memory_id: str) -> list[Version]:
        rows = self._read("SELECT * FROM versions WHERE id = ? ORDER BY at, rowid", memory_id)
        return [Version(*row) for row in rows]

    def add_counts(self, counts: Mapping[str, int]) -> None:
        self._write_if_room(_ADD_COUNT, list(counts.items()))

    def counts(self) -> dict[str, int]:
        return dict(self._read("SELECT * FROM counters"))

    def gather(self, folder: Path) -> None:
        """Moves in what a sandboxed process had to journal in `folder`."""
        other = Database(folder / FILE_NAME, _SCHEMA)
        if other.path == self._database.path or not other.path.exists():
            return
        # What cannot be gathered now stays where it is, for the next process.
        with suppress(OSError, sqlite3.Error), other.transaction() as source:
            with self._database.transaction() as target:
                for table, columns, insert in _TABLES:
                    target.executemany(insert, source.execute(f"SELECT {columns} FROM {table}"))
            for table, _, _ in _TABLES:
                source.execute(f"DELETE FROM {table}")
        other.close()

    def close(self) -> None:
        self._database.close()

    def _read(self, query: str, *parameters: object) -> list[Any]:
        with self._replacing_if_damaged():
            return self._database.rows(query, parameters)
        return []

    def _write_if_room(
        self, statement: str, rows: Sequence[Sequence[object]], then: str = ""
    ) -> None:
        """A full disk must not stop an answer."""
        try:
            self._write(statement, rows, then)
            self._is_full = False
        except (OSError, sqlite3.Error) as error:
            if not lacks_room(error):
                raise
            if not self._is_full:
                self._warn(f"use is not recorded: {self._database.path.parent} has no room")
            self._is_full = True

    def _write(self, statement: str, rows: Sequence[Sequence[object]], then: str = "") -> None:
        if not rows:
            return
        for _attempt in range(2):
            with self._replacing_if_damaged(), self._database.transaction() as connection:
                connection.executemany(statement, rows)
                connection.execute(then)
                return

    @contextmanager
    def _replacing_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._database.close()
            kept = self._database.path.replace(self._database.path.with_suffix(".damaged"))
            self._database.discard()
            self._warn(f"the journal was damaged; a new one is started and the old is at {kept}")
