"""Finds a memory that the store no longer serves, since its file is gone or cannot be read."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from engram_md.errors import FormatError, GitError
from engram_md.memory.model import Problem, Severity
from engram_md.memory.readers import bare_id
from engram_md.repo.file_ids import FileIds, Ids
from engram_md.repo.folder import Folder, is_memory_path, path_from
from engram_md.repo.renames import lives
from engram_md.stores.view import View

# Not by the YAML reader, which may be what failed.
_ID_LINE = re.compile(rb"""^id:[ \t]*["']?([^\s"']+)""", re.M)


@dataclass(frozen=True)
class Lost:
    folder: Folder
    path: str
    ids: Ids
    problem: Problem | None = None
    """This is None when the file is gone."""

    @property
    def id(self) -> str:
        return self.ids.id


def find_lost(view: View, reference: str) -> Lost | None:
    """Finds a lost memory by its whole id or its path, in the nearest store that had it."""
    name, main = bare_id(reference), view.main
    former = None
    for folder in dict.fromkeys([*view.stores_of_repository(), *view.folders.by_scope]):
        if not folder.root.is_dir():
            continue
        for lost in chain(_unreadable(view, folder), _purged(view, folder, name), _deleted(folder)):
            if name in (lost.id, lost.path, path_from(main.root, folder.root, lost.path)):
                return lost
            if name in lost.ids.former_ids:
                former = former or lost
    return former


def _unreadable(view: View, folder: Folder) -> Iterator[Lost]:
    for problem in view.snapshot.problems(view.seconds):
        file = Path(os.path.normpath(view.main.root / problem.path))
        if problem.severity is not Severity.ERROR or not file.is_relative_to(folder.root):
            continue
        path, data = file.relative_to(folder.root).as_posix(), b""
        if not is_memory_path(path):
            continue
        with suppress(FormatError):
            data = folder.read(path) or b""
        yield Lost(folder, path, FileIds(folder, {}).of(path, _id_in(data)), problem)


def _purged(view: View, folder: Folder, name: str) -> Iterator[Lost]:
    for version in folder.journal.versions(name)[-1:]:
        if not (view.withholds and folder.ignored([version.path])):
            yield Lost(folder, version.path, Ids(version.id))


def _deleted(folder: Folder) -> Iterator[Lost]:
    with suppress(GitError):
        repository = folder.repository
        if repository is None or (head := repository.resolve()) is None:
            return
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
        contents, ids = repository.blobs(blobs.values()), FileIds(folder, {})
        # The newest name first, where it was renamed before it was deleted.
        for path, blob in reversed(blobs.items()):
            yield Lost(folder, path, ids.of(path, _id_in(contents.get(blob, b""))))


def _id_in(data: bytes) -> str | None:
    found = _ID_LINE.search(data)
    return found[1].decode(errors="replace") if found else None
