"""Finds where a whole store was before it, or its package, was moved."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from engram_md.errors import GitError
from engram_md.repo.files import replace_file
from engram_md.repo.folder import Folder
from engram_md.repo.git import Commit, Repository
from engram_md.repo.renames import FIRST_PARENTS, uncommitted_moves

_FILE_NAME = "moves.json"


def earlier_prefixes(folder: Folder) -> list[str]:
    """Lists the store's earlier paths on this branch, the latest first.

    The answer is kept until the folder changes, or while the store is uncommitted, until git's
    state does.
    """
    repository, kept = folder.repository, folder.state / _FILE_NAME
    if not (repository and folder.prefix and folder.root.is_dir()):
        return []
    about = os.stat(folder.root)
    settled = [about.st_ino, about.st_ctime_ns]
    pending = [*settled, *repository.stamp()]
    with suppress(OSError, ValueError):
        stamp, prefixes = json.loads(kept.read_bytes())
        if stamp in (settled, pending):
            return list(prefixes)
    if (head := repository.tip()) is None:
        return []
    try:
        is_committed = bool(repository.tree(head, folder.prefix))
        found = _trace(repository, head, folder.prefix, is_committed)
    except GitError:
        return []
    with suppress(OSError):
        replace_file(kept, json.dumps([settled if is_committed else pending, found]).encode())
    return found


def _trace(repository: Repository, commit: str, prefix: str, is_committed: bool) -> list[str]:
    found = []
    if not is_committed:
        old = _source(uncommitted_moves(repository, commit, "."), prefix)
        if old is None or any(
            (repository.root / name).exists() for name in repository.files([old])
        ):
            return []
        found.append(prefix := old)
    while (arrival := _arrival(repository, commit, prefix)) and arrival.parents:
        commit = arrival.parents[0]
        changes = repository.diff([commit, arrival.sha])
        old = _source(((c.old_path, c.path) for c in changes if c.status == "R"), prefix)
        if old is None or repository.tree(arrival.sha, old):  # Only some of its files left.
            break
        found.append(prefix := old)
    return found


def _arrival(repository: Repository, head: str, prefix: str) -> Commit | None:
    """Finds the last commit before which the folder had no files."""
    arrival, files = None, 0
    for commit in reversed(repository.log(head, [prefix], "--diff-filter=AD", *FIRST_PARENTS)):
        if not files:
            arrival = commit
        files += sum(1 if change.status == "A" else -1 for change in commit.changes)
    return arrival


def _source(moves: Iterable[tuple[str, str]], prefix: str) -> str | None:
    """Finds the folder from which most files came to `prefix` under the same names."""
    sources: Counter[str] = Counter()
    for old, new in moves:
        inside = new.removeprefix(prefix)
        if new.startswith(prefix) and old.endswith(f"/{inside}"):
            sources[old.removesuffix(inside)] += 1
    return max(sources, key=sources.__getitem__, default=None)
