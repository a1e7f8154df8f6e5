"""Remembers what was found out about code, so that a recall seldom parses a file or runs git."""

import hashlib
import marshal
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from engram_md.repo.caches import cache_name
from engram_md.repo.database import Database
from engram_md.repo.folder import Folder

T = TypeVar("T")
_SCHEMA = "CREATE TABLE IF NOT EXISTS answers (question BLOB PRIMARY KEY, answer BLOB);"
_KEPT = 200_000


class Answers:
    """A question holds all that its answer depends on. Answers are made of built-in values."""

    def __init__(self, folder: Folder) -> None:
        self._database = Database(folder.state / cache_name() / "code.sqlite", _SCHEMA)
        self._new: dict[bytes, bytes] = {}

    def get(self, question: object) -> Any:
        """Gives the stored answer to a question, or None if it is not known."""
        key = _key(question)
        try:
            if key in self._new:
                return marshal.loads(self._new[key])
            rows = self._database.rows("SELECT answer FROM answers WHERE question=?", [key])
            return marshal.loads(rows[0][0]) if rows else None
        except (sqlite3.Error, ValueError, EOFError, TypeError):
            self._database.discard()
            return None

    def put(self, question: object, answer: Any) -> None:
        self._new[_key(question)] = marshal.dumps(answer)

    def remembered(self, question: object, find: Callable[[], T]) -> T:
        """A question of None is not remembered."""
        if question is None:
            return find()
        answer: T | None = self.get(question)
        if answer is None:
            self.put(question, answer := find())
        return answer

    def close(self) -> None:
        if self._new:
            with suppress(OSError, sqlite3.Error), self._database.transaction() as connection:
                connection.executemany("REPLACE INTO answers VALUES (?,?)", self._new.items())
                connection.execute(
                    "DELETE FROM answers WHERE rowid < (SELECT max(rowid) FROM answers) - ?",
                    [_KEPT],
                )
        self._database.close()


def _key(question: object) -> bytes:
    return hashlib.sha256(repr(question).encode("utf-8", "replace")).digest()[:16]
