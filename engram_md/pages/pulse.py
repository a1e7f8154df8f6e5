"""An open page asks for this every second or two. It changes when there is something new."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engram_md.code.anchors import parse_anchor
from engram_md.errors import GitError
from engram_md.gate import inbox
from engram_md.index.cards import digest
from engram_md.memory.model import DAY
from engram_md.memory.text import Json
from engram_md.pages.query_string import Parameters
from engram_md.repo.folder import Folder
from engram_md.repo.inbox import PROPOSALS
from engram_md.repo.private import contained
from engram_md.stores.view import View


def pulse(view: View, asked: Parameters) -> Json:
    snapshot, folders = view.snapshot, view.folders.by_scope
    now, main = view.seconds, view.main
    problems = snapshot.problems(now)

    def files() -> str:
        parts = (card.digest + card.path.encode(errors="replace") for card in snapshot.cards)
        return digest(b"".join(parts)).hex()

    def anchored() -> set[str]:
        return {parse_anchor(text).path for card in snapshot.cards for text in card.anchors}

    watched = () if main.repository else snapshot.memo("board anchors", anchored)
    return {
        "files": snapshot.memo("board files", files),
        "problems": len(problems),
        "expired": snapshot.expired_count(now),
        "inbox": [[*inbox.of(view.caller, f).files(PROPOSALS)] for f in folders],
        "decisions": [event.number for event in main.journal.events(limit=1)],
        "settings": _digest([view.settings_of(folder) for folder in folders]),
        "messages": _digest(problems),
        "anchored": _digest(_stamps(main.top, watched)),
        "day": int(now // DAY),
    }


def code_state(folder: Folder) -> str:
    """Gives a digest that changes with a commit, a checkout, or an edit of any file not ignored."""
    if repository := folder.code_repository:
        with suppress(GitError):
            edited = _stamps(repository.root, repository.uncommitted("."))
            return _digest([repository.resolve(), edited])
    return ""


def _stamps(top: Path, paths: Iterable[str]) -> list[tuple[str, int, int]]:
    found = []
    for path in sorted(paths):
        found.append((path, -1, -1))
        with suppress(OSError, ValueError):
            if file := contained(top, top / path):
                about = os.stat(file)
                found[-1] = path, about.st_mtime_ns, about.st_size
    return found


def _digest(value: object) -> str:
    return digest(ascii(value).encode()).hex()
