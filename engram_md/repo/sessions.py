"""Records which sessions are open in a worktree, and whose they are."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engram_md.memory.ids import file_name
from engram_md.repo.files import replace_file

IDLE_SECONDS = 24 * 3600
"""A session that nobody closed counts as over after this long without a save."""


class OpenSession(NamedTuple):
    id: str
    agent: str | None
    """This is the `ENGRAM_MD_AGENT` of whoever opened it. Nobody else joins it."""
    started: float
    active: float
    goal: str = ""
    entity: str = ""
    """A pronoun means the entity with this id, which was the last one asked about."""
    entity_at: float = 0


class Sessions:
    """Keeps each open session in a small file of its own, so that agents never contend for one."""

    def __init__(self, folder: Path, read_only: Path | None = None) -> None:
        """`read_only` has the sessions of processes outside the sandbox that this one is in."""
        self._folder = folder
        # Another user's is closed to us.
        self._read_only = read_only if read_only and os.path.isdir(read_only) else None

    def open(self, now: float) -> list[OpenSession]:
        """Lists the open sessions, oldest first."""
        found = []
        for path in (p for f in (self._read_only, self._folder) if f for p in f.glob("*.json")):
            with suppress(OSError, ValueError, TypeError):
                found.append(OpenSession(**json.loads(path.read_bytes())))
        return sorted((s for s in found if now - s.active < IDLE_SECONDS), key=lambda s: s.started)

    def current(
        self, environ: Mapping[str, str], now: float, warn: Callable[[str], None]
    ) -> str | None:
        """Gives the named session, else the agent's own, else the only one open to anyone."""
        if named := environ.get("ENGRAM_MD_SESSION"):
            return named
        sessions, agent = self.open(now), environ.get("ENGRAM_MD_AGENT")
        own = [session for session in sessions if agent and session.agent == agent][-1:]
        candidates = own or [session for session in sessions if not session.agent]
        if len(candidates) > 1:
            names = ", ".join(session.id for session in candidates)
            warn(f"several sessions are open ({names}); set ENGRAM_MD_SESSION to yours")
        return candidates[0].id if len(candidates) == 1 else None

    def put(self, session: OpenSession) -> None:
        path = self._path(session.id)
        # A copy would stay open after its owner has closed the session.
        if not (self._read_only and (self._read_only / path.name).exists()):
            replace_file(path, json.dumps(session._asdict()).encode())

    def own(self, environ: Mapping[str, str], now: float) -> OpenSession | None:
        """Gives the caller's session, if it has one that was opened here."""
        current = self.current(environ, now, lambda _: None)
        return next((session for session in self.open(now) if session.id == current), None)

    def close(self, session_id: str) -> None:
        self._path(session_id).unlink(missing_ok=True)

    def _path(self, session_id: str) -> Path:
        return (self._folder / file_name("", session_id)).with_suffix(".json")
