"""Finds the files that a store's `include` names, and which of them may be read."""

import os
import posixpath
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from engram_md.errors import FormatError, GitError
from engram_md.formats.instruction_files import (
    is_includable,
    is_of_its_kind,
    line_of_import,
    may_import,
    missed_imports,
    with_brought,
)
from engram_md.locate import SETTINGS_NAME, STORE_NAME
from engram_md.memory.model import Problem, Severity
from engram_md.repo.folder import Folder, as_prefix, read_limited, stamp
from engram_md.repo.private import Fence, contained

MOST_FILES = 20_000
_MOST_WALKED = 10 * MOST_FILES  # Ignored files do not count, but a walk has to end.
_TOO_MANY = f"takes the files over the limit of {MOST_FILES:,}"
_NOT_ENTERED = (STORE_NAME, "node_modules", "site-packages", "__pycache__")
_VAULT = ".obsidian"


class IncludedFiles:
    """Lists what `include` names on disk at this moment."""

    def __init__(self, folder: Folder, include: Sequence[str]) -> None:
        self._folder = folder
        self._now = time.time_ns()
        self.stamps: dict[str, int] = {}
        """This stamps each file to read, and whatever else decides how they are read.
        """
        self.problems: list[Problem] = []
        self.notes: list[Problem] = []
        """These name the imports that lead nowhere, which only `lint` shows."""
        self._fence = Fence(folder.top)
        reals = {path: real for path in sorted(include, key=len) if (real := self._usable(path))}
        walked = {path: self._walk(path, real) for path, real in reals.items()}
        try:
            private = self._fence.ignored(name for own in walked.values() for name in own.values())
        except GitError as error:
            self._refuse(", ".join(include), f"is not read, as git cannot vouch for it: {error}")
            return
        # The shorter path is first, so a folder takes what is also named within it.
        for path, files in walked.items():
            public = {
                name: real for name, real in files.items() if real not in private or name[-1] == "/"
            }
            if files and not public:
                self._refuse(path, "is ignored by git, and so is private", Severity.WARNING)
            else:
                self._add(path, public)
        self._follow_imports()
        for path in [path for path in self.stamps if self._is_duplicate(path)]:
            del self.stamps[path]

    def content(self, path: str) -> bytes | None:
        """Gives a file's bytes, or None if it has gone.

        Raises FormatError if it may not be read.
        """
        if path.endswith("/"):
            return b""
        real = contained(self._folder.top, self._folder.top / path)
        if real is None or not is_of_its_kind(path, real.name):
            raise FormatError("the link leads outside the repository, or not to Markdown")
        return read_limited(str(real)) if real.is_file() else None

    def _follow_imports(self) -> None:
        top = self._fence.top
        reached = with_brought(self._bring_in([*filter(may_import, self.stamps)]), self._bring_in)
        for path, other in missed_imports(top, reached):
            real = contained(top, top / other)
            with suppress(GitError):
                if not real or not (os.path.isfile(real) or self._fence.ignored([other])):
                    message = f"the import of {other} leads to no file of the repository"
                    line = line_of_import(path, reached[path], other)
                    self.notes.append(Problem(path, line, message, Severity.WARNING))

    def _bring_in(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Adds those of the files that may be read, and gives their bytes."""
        new = [path for path in paths if path not in self.stamps and may_be_brought(path)]
        # This spares a call of git.
        new = [path for path in new if os.path.isfile(self._fence.top / path)]
        for path, file in self._fence.readable(new).items():
            if not file.is_relative_to(self._folder.root):
                self._add(path, {path: self._fence.name(file)})
        found = dict.fromkeys(filter(self.stamps.__contains__, paths), b"")
        for path in found:
            with suppress(FormatError):  # A bad file is reported when it is read.
                found[path] = self.content(path) or b""
        return found

    def _is_duplicate(self, path: str) -> bool:
        """Says whether a path links to a file that is included itself, as CLAUDE.md may to
        AGENTS.md.
        """
        top = self._folder.top
        if not os.path.islink(f"{top}/{path}"):
            return False
        real = contained(top, top / path)
        return real is not None and self._fence.name(real) in self.stamps

    def _usable(self, path: str) -> Path | None:
        if (real := contained(self._folder.top, self._folder.top / path)) is None:
            self._refuse(path, "leads outside the repository")
        elif real.is_relative_to(self._folder.root):
            self._refuse(path, "is in the store already", Severity.WARNING)
        elif not os.path.exists(real):
            self._refuse(path, "does not exist", Severity.WARNING)
        elif not (os.path.isdir(real) or (is_includable(path) and is_includable(real.name))):
            self._refuse(path, "is neither a folder, Markdown nor a rule file")
        else:
            return real
        return None

    def _walk(self, path: str, real: Path) -> dict[str, str]:
        """Gives each file's path as `include` has it, and its real one. Both start at the top."""
        if not os.path.isdir(real):
            return {path: self._fence.name(real)}
        found = dict(islice(self._within(path, real), _MOST_WALKED))
        if len(found) < _MOST_WALKED:
            return found
        self._refuse(path, _TOO_MANY)
        return {}

    def _add(self, path: str, files: Mapping[str, str]) -> None:
        top, stamps = self._fence.top, dict[str, int]()
        for name, real in files.items():
            if name.endswith("/"):
                stamps |= self._vault(name)
            elif name not in self.stamps:
                with suppress(OSError):
                    stamps[name] = stamp(os.stat(f"{top}/{real}"), self._now)
        if len(stamps) + len(self.stamps) > MOST_FILES:
            self._refuse(path, _TOO_MANY)
            return
        for above in PurePosixPath(path).parents:
            if os.path.isdir(self._folder.top / above / _VAULT):
                stamps |= self._vault(f"{above / _VAULT}/")
        self.stamps |= stamps

    def _vault(self, marker: str) -> dict[str, int]:
        from engram_md.formats.vaults import SETTINGS

        stamps = {marker: 1}  # Only that it is there matters.
        for name in SETTINGS:
            with suppress(OSError):
                stamps[marker + name] = stamp(os.stat(self._folder.top / marker / name), self._now)
        return stamps

    def _within(self, path: str, real: Path) -> Iterator[tuple[str, str]]:
        top = self._fence.top
        for current, folders, names in os.walk(real):
            inner = current[len(str(real)) :].replace(os.sep, "/")
            lead, real_lead = (_lead(start + inner) for start in (path, self._fence.name(real)))
            if _VAULT in folders:
                yield f"{lead}{_VAULT}/", real_lead + _VAULT
            folders[:] = sorted(
                name
                for name in folders
                if _is_entered(name) and os.path.join(current, name) != str(self._folder.root)
            )
            for name in filter(_is_listed, sorted(names)):
                file, target = os.path.join(current, name), None
                if os.path.islink(file):
                    target = contained(top, Path(file))
                yield lead + name, self._fence.name(target) if target else real_lead + name

    def _refuse(self, path: str, why: str, severity: Severity = Severity.ERROR) -> None:
        settings = (self._folder.root / SETTINGS_NAME).relative_to(self._folder.top).as_posix()
        self.problems.append(Problem(settings, 1, f"include: '{path}' {why}", severity))


def is_within(path: str, include: Sequence[str]) -> bool:
    """Says whether `include` takes a file that is known only by its path, as in a commit."""
    for named in include:
        lead = as_prefix(named)
        *folders, name = path.removeprefix(lead).split("/")
        if path.startswith(lead) and all(map(_is_entered, folders)) and _is_listed(name):
            return True
    return path in include and is_includable(path)


def may_be_brought(path: str) -> bool:
    """Says whether an import may lead to a file. A store's own are served as they are."""
    return path.isprintable() and STORE_NAME not in path.split("/")


def is_vault_setting(path: str) -> bool:
    return f"/{_VAULT}/" in f"/{path}" and path.endswith(".json")


def _lead(folder: str) -> str:
    return as_prefix(posixpath.normpath(folder))


def _is_entered(name: str) -> bool:
    return name[0] != "." and name not in _NOT_ENTERED


def _is_listed(name: str) -> bool:
    return name[0] != "." and name.isprintable() and is_includable(name)
