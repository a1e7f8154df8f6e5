"""Follows files through git's renames, so that an id derived from a path survives a move."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from engram_md.errors import GitError
from engram_md.repo.folder import Folder
from engram_md.repo.git import Commit, FileChange, Repository

# A merge then shows as one step, in the order that the branch saw it.
FIRST_PARENTS = ("--first-parent", "-m")


class Origins(NamedTuple):
    """Holds the path from which each renamed file's id derives, as of `commit`."""

    commit: str
    paths: dict[str, str]


def committed_origins(folder: Folder, commit: str, known: Origins | None = None) -> Origins:
    """Reads only the history since `known`, where that lies behind `commit`."""
    repository = folder.repository
    if repository is None or (known and known.commit == commit):
        return known or Origins(commit, {})
    revisions, paths = commit, {}
    if known and repository.is_ancestor(known.commit, commit):
        revisions, paths = f"{known.commit}..{commit}", known.paths
    for step in _walk(
        repository, revisions, [folder.prefix or "."], "--diff-filter=R", *FIRST_PARENTS
    ):
        paths = _moved(paths, [(c.old_path, c.path) for c in step.changes], folder.prefix)
    return Origins(commit, paths)


def current_origins(folder: Folder, known: Origins | None) -> tuple[Origins | None, dict[str, str]]:
    """Gives the origins at HEAD, and those with the work tree's uncommitted moves on top."""
    repository = folder.repository
    if repository and (head := repository.tip()):
        with suppress(GitError):
            committed = committed_origins(folder, head, known)
            moves = uncommitted_moves(repository, head, folder.prefix or ".")
            return committed, _moved(committed.paths, moves, folder.prefix)
    return None, {}


class Step(NamedTuple):
    """A step is one version of a file."""

    commit: Commit
    change: FileChange


@dataclass
class Life:
    steps: list[Step] = field(default_factory=list)
    """The steps come oldest first, under whatever names the file had."""
    is_over: bool = False
    """The file was deleted or moved away. Its steps stay, as another branch may still have it."""


def lives(folder: Folder, head: str, *options: str) -> dict[str, Life]:
    """Gives the life of the last file at each path, from one reading of the store's history."""
    assert folder.repository
    return _lives(_walk(folder.repository, head, [folder.prefix or "."], *options))


def _lives(commits: Iterable[Commit]) -> dict[str, Life]:
    found: dict[str, Life] = defaultdict(Life)
    for commit in commits:
        for change in commit.changes:
            if change.status == "A":
                found[change.path] = Life()
            elif change.status == "R":
                found[change.old_path].is_over = True
                found[change.path] = Life(found[change.old_path].steps.copy())
            life = found[change.path]
            life.steps.append(Step(commit, change))
            life.is_over = change.status == "D"
    return dict(found)


def versions_of(
    repository: Repository, head: str, paths: Sequence[str], on_disk: bool, within: Sequence[str]
) -> dict[str, list[Step]]:
    """Lists the versions of each file, newest first and across renames.

    `on_disk` says that the paths are the work tree's, where a file may have moved since `head`.
    `within` are the parts of the repository whose history is read.
    """
    moved = {c.path: c.old_path for c in repository.diff([head], within)} if on_disk else {}
    found = _lives(_walk(repository, head, within))
    return {path: found.get(moved.get(path, path), Life()).steps[::-1] for path in paths}


def _walk(
    repository: Repository, revisions: str, within: Sequence[str], *options: str
) -> Iterator[Commit]:
    """Lists commits, oldest first, in one process. GitPython's diffs would take one for each."""
    return reversed(repository.log(revisions, within, *options))


def uncommitted_moves(repository: Repository, head: str, path: str) -> list[tuple[str, str]]:
    changes = repository.diff([head], [path])
    moves = [(change.old_path, change.path) for change in changes if change.status == "R"]
    if gone := {change.old_blob: change.path for change in changes if change.status == "D"}:
        untracked = repository.untracked_blobs(path).items()
        moves += [(gone.pop(blob), name) for name, blob in untracked if blob in gone]
    return moves


def _moved(
    origins: dict[str, str], moves: Iterable[tuple[str, str]], prefix: str
) -> dict[str, str]:
    inside = [(old.removeprefix(prefix), new.removeprefix(prefix)) for old, new in moves]
    # A later file at a vacated path is another memory, so it must derive another id.
    vacated = {old: f"{origins.get(old, old)}>{new}" for old, new in inside}
    return origins | vacated | {new: origins.get(old, old) for old, new in inside}
