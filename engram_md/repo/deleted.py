"""Tells a file that was deleted from one that is only out of sight."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from engram_md.repo.git import Repository
from engram_md.repo.private import Fence, contained


def is_absent(path: Path) -> bool:
    """A file in a folder that cannot be read may well be there."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        return False
    return False


def is_inside(repository: Repository, path: str) -> bool:
    """Says whether a path that a file states, which may lead anywhere, stays in the repository."""
    is_plain = not path.startswith("/") and ".." not in path.split("/") and "\\" not in path
    return is_plain and contained(repository.root, repository.root / path) is not None


def deleted(repository: Repository, paths: Iterable[str]) -> set[str]:
    """Picks the deleted paths.

    A clone also lacks ignored files, and may lack sparse ones and those of a submodule.
    """
    absent = {p for p in set(paths) if is_inside(repository, p) and is_absent(repository.root / p)}
    if not absent:
        return absent
    unseen = set(repository.placeholders())
    absent = {p for p in absent if unseen.isdisjoint([p, *map(str, PurePosixPath(p).parents)])}
    return absent - Fence(repository.root).ignored(absent)
