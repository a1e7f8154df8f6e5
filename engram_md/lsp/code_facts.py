"""Keeps what has been found out about a repository's code, until that code may have changed."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from engram_md.checks.lint_targets import LinkTargets
from engram_md.code.anchors import Drift
from engram_md.code.drift import DriftChecker
from engram_md.code.stamps import statement
from engram_md.code.trees import WorkTree
from engram_md.index.cards import Card
from engram_md.lsp.choices import Choices
from engram_md.memory.fields import Memory
from engram_md.repo.folder import Folder
from engram_md.repo.nesting import is_nested, project_stores

_LISTING_SECONDS = 5.0
"""Completion keeps its list of files for so long. Nothing tells us of a new one."""


class CodeFacts:
    """With `only_known`, a method gives what it has and does not read git's history."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.born = time.monotonic()
        self.is_doubted = False
        self._git = self._git_stamp()
        self._watched: dict[Path, object] = {}
        self._moved: dict[str, str | None] = {}
        self._drifts: dict[object, Drift] = {}
        self._targets: tuple[int, LinkTargets] | None = None
        self._paths: tuple[float, Choices[str]] | None = None

    @cached_property
    def checker(self) -> DriftChecker:
        """Gives a checker only for asking what is gone. Reading history would leave git running."""
        return DriftChecker(self._folder)

    @cached_property
    def stores(self) -> list[Path]:
        return project_stores(self._folder) if is_nested(self._folder) else []

    def successors(self, dead: Sequence[str], only_known: bool = False) -> dict[str, str]:
        """Says where dead anchors and paths have probably gone."""
        if not only_known and (new := [text for text in dead if text not in self._moved]):
            with closing(DriftChecker(self._folder)) as code:
                self._moved |= dict.fromkeys(new) | code.successors(new)
        return {text: moved for text in dead if (moved := self._moved.get(text))}

    def has_traced(self, dead: str) -> bool:
        return dead in self._moved

    def drift(self, memory: Memory, only_known: bool = False) -> Drift | None:
        key = memory.path, memory.type, memory.fingerprint, statement(memory)
        if key not in self._drifts and not only_known:
            with closing(DriftChecker(self._folder)) as code:
                [self._drifts[key]] = code.drifts([memory])
        return self._drifts.get(key)

    def link_targets(self, cards: Sequence[Card]) -> LinkTargets:
        """Gives the targets of links.

        They outlive an edit to a memory, but not a new or deleted one.
        """
        files = hash(tuple(card.path for card in cards))
        if not self._targets or self._targets[0] != files:
            self._targets = files, LinkTargets(self._folder)
        return self._targets[1]

    def paths(self) -> Choices[str]:
        """Lists files and folders, those nearest to the top first."""
        if not self._paths or time.monotonic() > self._paths[0] + _LISTING_SECONDS:
            files = WorkTree(self._folder).files
            folders = {file[: slash.end()] for file in files for slash in re.finditer("/", file)}
            names = sorted([*folders, *files], key=lambda name: (name.count("/", 0, -1), name))
            self._paths = time.monotonic(), Choices((n, n) for n in names if n.isprintable())
        return self._paths[1]

    def watch(self, file: Path) -> None:
        """These facts are outdated once that file or folder changes, comes or goes."""
        if file not in self._watched:
            self._watched[file] = _stamp(file)

    def are_outdated(self) -> bool:
        has_changed = any(_stamp(file) != old for file, old in self._watched.items())
        return self.is_doubted or has_changed or self._git != self._git_stamp()

    def close(self) -> None:
        if "checker" in self.__dict__:
            self.checker.close()

    def _git_stamp(self) -> object:
        return (repository := self._folder.code_repository) and repository.stamp()


def _stamp(file: Path) -> object:
    with suppress(OSError, ValueError):
        found = os.stat(file)
        return found.st_mtime_ns, found.st_size, found.st_ino
    return None
