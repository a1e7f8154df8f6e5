"""Finds a memory that the store no longer serves, since its file is gone or cannot be read."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engram_md.errors import FormatError, GitError
from engram_md.memory.ids import derived_id
from engram_md.memory.model import Problem, Severity
from engram_md.memory.readers import bare_id
from engram_md.repo.folder import Folder, is_memory_path
from engram_md.repo.renames import lives
from engram_md.workspace import Workspace

# Not by the YAML reader, which may be what failed.
_ID_LINE = re.compile(rb"""^id:[ \t]*["']?([^\s"']+)""", re.M)


@dataclass(frozen=True)
class Lost:
    folder: Folder
    id: str
    path: str
    problem: Problem | None = None
    """None when the file is gone."""


def find_lost(workspace: Workspace, reference: str) -> Lost | None:
    """By its whole id, or by its path in the store."""
    name = bare_id(reference)
    stores = [*workspace.folders.values(), *map(workspace.store_at, workspace.stores_above())]
    folders = [folder for folder in stores if folder.root.is_dir()]
    for folder in folders:
        if lost := _unreadable(workspace, folder, name) or _purged(folder, name):
            return lost
    with suppress(GitError):
        return next(filter(None, (_deleted(folder, name) for folder in folders)), None)
    return None


def _unreadable(workspace: Workspace, folder: Folder, name: str) -> Lost | None:
    for problem in workspace.snapshot().problems(workspace.seconds()):
        file = Path(os.path.normpath(workspace.main.root / problem.path))
        if problem.severity is not Severity.ERROR or not file.is_relative_to(folder.root):
            continue
        path, data = file.relative_to(folder.root).as_posix(), b""
        if not is_memory_path(path):
            continue
        with suppress(FormatError):
            data = folder.read(path) or b""
        if name in (path, memory_id := _id_in(data, folder, path)):
            return Lost(folder, memory_id, path, problem)
    return None


def _purged(folder: Folder, name: str) -> Lost | None:
    versions = folder.journal.versions(name)
    return Lost(folder, versions[-1].id, versions[-1].path) if versions else None


def _deleted(folder: Folder, name: str) -> Lost | None:
    repository = folder.repository
    if repository is None or (head := repository.resolve()) is None:
        return None
    last = {
        file.removeprefix(folder.prefix): life.steps[-1].change
        for file, life in lives(folder, head).items()
        if life.steps and not (repository.root / file).exists()
    }
    blobs = {
        path: change.old_blob if change.status == "D" else change.blob
        for path, change in last.items()
        if is_memory_path(path)
    }
    contents = repository.blobs(blobs.values())
    # The newest name first, where it was renamed before it was deleted.
    for path, blob in reversed(blobs.items()):
        if name in (path, memory_id := _id_in(contents.get(blob, b""), folder, path)):
            return Lost(folder, memory_id, path)
    return None


def _id_in(data: bytes, folder: Folder, path: str) -> str:
    found = _ID_LINE.search(data)
    return found[1].decode(errors="replace") if found else derived_id(folder.scope, path)
