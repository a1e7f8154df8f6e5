"""Reads files and folders of any number of commits through one git process."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from engram_md.errors import GitError
from engram_md.repo.git import Repository

if TYPE_CHECKING:
    from subprocess import Popen

Entries = dict[str, tuple[bool, str]]
"""Each name maps to whether it is a folder, and to its id. Links and submodules are left out."""


class Objects:
    """Starts git at the first read, and must be closed when done."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._process: Popen[bytes] | None = None
        self._folders: dict[str, Entries] = {}

    def read(self, name: str) -> bytes:
        if self._process is None:
            self._process = self._repository.start("cat-file", "--batch")
        asking, answers = self._process.stdin, self._process.stdout
        assert asking and answers
        with suppress(OSError):  # Git has ended, which the empty answer shows.
            asking.write(f"{name}\n".encode())
            asking.flush()
        about = answers.readline().split()
        if len(about) != 3:
            self.close()
            raise GitError(f"this clone does not have the object {name}")
        return answers.read(int(about[2]) + 1)[:-1]

    def blob_at(self, commit: str, path: str) -> str | None:
        is_folder, name = True, commit
        for part in path.split("/"):
            if not (is_folder and (entry := self._entries(name).get(part))):
                return None
            is_folder, name = entry
        return None if is_folder else name

    def paths(self, commit: str, without: str, listed: set[tuple[str, str]]) -> Iterator[str]:
        """Yields a commit's files, skipping the folders in `listed` and adding the rest to it."""
        pending = [("", commit)]
        while pending:
            prefix, folder = pending.pop()
            if prefix == without or (prefix, folder) in listed:
                continue
            listed.add((prefix, folder))
            for name, (is_folder, inner) in self._entries(folder).items():
                if is_folder:
                    pending.append((f"{prefix}{name}/", inner))
                else:
                    yield prefix + name

    def close(self) -> None:
        if self._process:
            with suppress(OSError):
                self._process.communicate()
        self._process = None

    def _entries(self, name: str) -> Entries:
        """`name` is the whole id of a commit or a tree."""
        if name not in self._folders:
            entry = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(name) // 2), re.S)
            self._folders[name] = {
                os.fsdecode(inner): (mode == b"40000", found.hex())
                for mode, inner, found in entry.findall(self.read(f"{name}^{{tree}}"))
                if mode.startswith((b"40", b"100"))
            }
        return self._folders[name]
