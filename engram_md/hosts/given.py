"""Remembers what a session's agent has been given since its context was last emptied."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engram_md.hosts.events import HostEvent
from engram_md.hosts.table import Moment
from engram_md.memory.ids import file_name
from engram_md.store import Store

_KEPT_SECONDS = 7 * 24 * 3600


class AlreadyGiven:
    def __init__(self, store: Store, event: HostEvent, kind: Moment) -> None:
        folder = store.folder.state / "given"
        name = Path(file_name("", event.session + event.subagent)).stem
        self._path = folder / f"{name}.{kind.name.lower()}" if event.session else None

    def ids(self) -> list[str]:
        with suppress(OSError):
            return self._path.read_text("utf-8", "replace").splitlines() if self._path else []
        return []

    def add(self, ids: Iterable[str]) -> None:
        if self._path:
            with suppress(OSError):  # On a full disk, advice is merely repeated.
                self._path.parent.mkdir(exist_ok=True)
                with self._path.open("a", encoding="utf-8") as file:  # Hooks run side by side.
                    file.write("".join(f"{memory_id}\n" for memory_id in ids))

    def clear(self) -> None:
        """Forgets what was given, and removes what sessions that never ended left behind."""
        if self._path is None:
            return
        for path in self._path.parent.glob("*"):
            with suppress(OSError):
                if path == self._path or path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    path.unlink()
