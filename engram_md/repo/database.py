"""Opens sQLite files that several processes and threads share."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from engram_md.repo.files import is_disk_full

BUSY_SECONDS = 60


class Database:
    """Connects on first use, and again when the file has been deleted or replaced."""

    def __init__(self, path: Path, schema: str) -> None:
        self.path = path
        self._schema = schema
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        """On a full disk SQLite cannot even read its file as usual, and a copy answers."""
        with self._lock:
            try:
                return self._connect().execute(query, parameters).fetchall()
            except (OSError, sqlite3.Error) as error:
                if not lacks_room(error):
                    raise
            with closing(self._copy_in_memory()) as copy:
                return copy.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def discard(self) -> None:
        with self._lock:
            self.close()
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):
                    Path(f"{self.path}{suffix}").unlink()

    def _current_inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    def _connect(self) -> sqlite3.Connection:
        if self._connection and self._inode == self._current_inode():
            return self._connection
        self.close()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            _prepare(connection, self._schema)
        except sqlite3.Error:
            connection.close()
            raise
        self._connection, self._inode = connection, self._current_inode() or 0
        return connection

    def _copy_in_memory(self) -> sqlite3.Connection:
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        if self._connection:
            self._connection.backup(copy)
        elif self.path.exists():
            with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as source:
                source.backup(copy)
        copy.executescript(self._schema)
        return copy


class Cache(Database):
    """A cache holds what can be computed again. When the disk is full, it goes on in memory."""

    _in_memory: sqlite3.Connection | None = None

    def keep(self, statements: Mapping[str, Sequence[Sequence[object]]]) -> None:
        """Runs each statement on its rows, in one transaction."""
        with self._lock:
            try:
                self._run(statements)
            except (OSError, sqlite3.Error) as error:
                if not lacks_room(error):
                    raise
                self._in_memory = self._copy_in_memory()
                self._run(statements)

    def close(self) -> None:
        with self._lock:
            super().close()
            if self._in_memory:
                self._in_memory.close()
            self._in_memory = None

    def _run(self, statements: Mapping[str, Sequence[Sequence[object]]]) -> None:
        with self.transaction() as connection:
            for statement, rows in statements.items():
                connection.executemany(statement, rows)

    def _connect(self) -> sqlite3.Connection:
        try:
            return self._in_memory or super()._connect()
        except (OSError, sqlite3.Error) as error:
            if not lacks_room(error):
                raise
        self._in_memory = self._copy_in_memory()
        return self._in_memory


def lacks_room(error: OSError | sqlite3.Error) -> bool:
    """SQLite reports a full disk in three ways, by which of its files could not grow."""
    if isinstance(error, OSError):
        return is_disk_full(error)
    codes = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in codes


def is_damage(error: sqlite3.Error) -> bool:
    """Tells a damaged database from a full disk, a busy file or a bug."""
    code = getattr(error, "sqlite_errorcode", None)
    if code is None:  # Python's own complaint that stored text is not UTF-8.
        return isinstance(error, sqlite3.OperationalError)
    if str(error).startswith("no such "):  # A table or column whose name was garbled.
        return True
    return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _prepare(connection: sqlite3.Connection, schema: str) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;{schema}")
            return
        except sqlite3.OperationalError as error:
            # Switching a new file to WAL fails at once, without waiting, if another does the same.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
