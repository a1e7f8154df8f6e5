"""Finds a file's later versions, which tell what it said before its conversion to UTF-8."""

from contextlib import suppress
from functools import cached_property

from engram_md.errors import FormatError
from engram_md.memory.conversion import as_converted
from engram_md.memory.document import is_text
from engram_md.repo.folder import Folder, read_limited
from engram_md.repo.private import contained
from engram_md.repo.renames import Life, lives


class LaterVersions:
    """Reads the store's history only if it meets a version that the work tree does not explain."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def as_text(self, path: str, data: bytes) -> bytes:
        """Converts an old version to UTF-8 by any later one.

        The path is from the repository's top.
        """
        if is_text(data):
            return data
        data = as_converted(data, later_version(self._folder, path))
        if is_text(data) or not (repository := self._folder.repository):
            return data
        for name, life in self._lives.items():
            if any(step.change.path == path for step in life.steps):
                blobs = repository.blobs(step.change.blob for step in life.steps)
                for later in (*blobs.values(), later_version(self._folder, name)):
                    data = as_converted(data, later)
        return data

    @cached_property
    def _lives(self) -> dict[str, Life]:
        head = self._folder.repository and self._folder.repository.resolve()
        return lives(self._folder, head) if head else {}


def later_version(folder: Folder, path: str, commit: str | None = None) -> bytes | None:
    """Reads a file by its path from the repository's top, in a commit or else in the work tree."""
    if commit and folder.repository:
        name = f"{commit}:{path}"
        return folder.repository.blobs([name]).get(name)
    file = folder.boundary / path
    with suppress(FormatError):
        if contained(folder.boundary, file) == file and file.is_file():  # So it is behind no link.
            return read_limited(str(file))
    return None
