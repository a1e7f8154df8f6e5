"""Represents one store on disk: its files, its repository and its local state."""

import hashlib
import os
import posixpath
import stat
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from engram_md.errors import EngramError, FormatError, GitError
from engram_md.locate import STORE_NAME
from engram_md.memory.document import MAX_FILE_BYTES, TOO_LARGE
from engram_md.memory.model import Problem, Scope
from engram_md.repo.git import Repository, find_repository
from engram_md.repo.journal import Journal
from engram_md.repo.private import Fence, contained
from engram_md.repo.sessions import Sessions
from engram_md.repo.state import APP, fallback_folders, hold_lock, hold_lock_if_free, state_folder

INBOX = "inbox"
WRITE_WAIT_SECONDS = 60
UNSETTLED = 0
"""This stamp marks a file so new that it could change again without its times moving."""
_FINE_CLOCK_NS = 30_000_000
_COARSE_CLOCK_NS = 2_100_000_000  # FAT counts in steps of two seconds.


class Folder:
    """The paths that its methods take are relative to the store, with forward slashes."""

    def __init__(
        self, root: Path, scope: Scope, environ: Mapping[str, str], warn: Callable[[str], None]
    ) -> None:
        self.root = root.resolve()
        self.place = root.parent.resolve() / root.name if root.is_symlink() else self.root
        """The store was found at this path, which differs from its root if it is a link."""
        self.scope = scope
        self._environ = environ
        self.warn = warn
        self._repository: Repository | None = None
        self._places_for_git = [
            os.path.join(path, ".git") for path in (self.root, *self.root.parents)
        ]

    @property
    def repository(self) -> Repository | None:
        """Looks for the repository until found, as `git init` may happen while a server runs."""
        if self._repository and os.path.isdir(self._repository.git_dir):
            return self._repository
        if not any(map(os.path.lexists, self._places_for_git)):
            return None
        found = find_repository(self.root)
        # A home folder that is a repository of dotfiles is not the global store's.
        if found and self.scope is Scope.GLOBAL and found.root != self.root:
            return None
        self._repository = found
        return found

    @property
    def code_repository(self) -> Repository | None:
        """Gives the repository of the code that the memories are about.

        Commits go to `repository`.
        """
        repository = self.repository
        if repository and repository.root == self.root and self.scope is Scope.PROJECT:
            return self._superproject or repository
        return repository

    @cached_property
    def _superproject(self) -> Repository | None:
        """Finds the project in which the store is a submodule, or has a `.git` of its own."""
        own, outer = self.repository, find_repository(self.root.parent)
        if not own or not outer or outer == own:
            return None
        if own.common_dir.is_relative_to(outer.git_dir / "modules"):
            return outer
        # A repository of dotfiles is not the project of whatever is cloned below it.
        home = Path(self._environ.get("HOME") or self._environ.get("USERPROFILE") or Path.home())
        if self.root.name != STORE_NAME or home.resolve().is_relative_to(outer.root):
            return None
        with suppress(GitError):
            package = self.root.parent
            if package == outer.root or not Fence(outer.root).ignored([outer.relative(package)]):
                return outer
        return None

    @property
    def boundary(self) -> Path:
        """Nothing in the store may lead a read outside this folder."""
        repository = self.repository
        return repository.root if repository else self.root

    @property
    def top(self) -> Path:
        """Anchors and `include` start here: at the repository, else the parent of `memories/`."""
        if repository := self.code_repository:
            return repository.root
        return self.root.parent if self.root.name == STORE_NAME else self.root

    @property
    def prefix(self) -> str:
        """Gives the store's path in its repository, such as `memories/`, or nothing at the top."""
        return as_prefix(self.root.relative_to(self.boundary).as_posix())

    @property
    def is_package(self) -> bool:
        """Says whether the store is a `memories/` below the top of its project."""
        top, place = self.top, self.place
        usual = top / STORE_NAME
        if self.scope is Scope.GLOBAL or place.name != STORE_NAME or place == usual:
            return False
        return top in place.parents and usual.resolve() != self.root

    def from_top(self, path: str) -> str:
        """Turns a path from the store, which may lead out of it, into one from `top`."""
        return posixpath.normpath(f"{self.root.relative_to(self.top).as_posix()}/{path}")

    @cached_property
    def state(self) -> Path:
        """Gives the folder for what belongs to this worktree: the index and the write lock."""
        repository = self.repository
        preferred = repository.git_dir / self._name_in_git if repository else None
        return state_folder(preferred, self._name_elsewhere, self._environ)

    @cached_property
    def shared_state(self) -> Path:
        """Gives the folder for what outlives a worktree: the journal and the embeddings."""
        repository = self.repository
        if not repository or repository.common_dir == repository.git_dir:
            return self.state
        preferred = repository.common_dir / self._name_in_git
        return state_folder(preferred, self._name_elsewhere, self._environ)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.shared_state, self.warn)

    @property
    def sessions(self) -> Sessions:
        repository = self.repository
        usual = repository.git_dir / self._name_in_git if repository else self.state
        return Sessions(
            self.state / "sessions", None if usual == self.state else usual / "sessions"
        )

    def relocate_state(self) -> None:
        """Looks for the state folders again, now that the store has become a repository."""
        self.close()
        for name in ("state", "shared_state", "journal"):
            self.__dict__.pop(name, None)

    def gather_journals(self) -> None:
        """Takes in what sandboxed processes, or any before `git init`, journalled elsewhere."""
        repository = self.repository
        if repository and self.shared_state.is_relative_to(repository.common_dir):
            for other in fallback_folders(self._name_elsewhere, self._environ):
                self.journal.gather(other)

    def lock(self) -> AbstractContextManager[None]:
        return hold_lock(self.state / "write.lock", WRITE_WAIT_SECONDS, "writing", self.warn)

    def lock_if_free(self) -> AbstractContextManager[bool]:
        return hold_lock_if_free(self.state / "write.lock")

    def read(self, path: str) -> bytes | None:
        return read_limited(self.locate(path))

    def locate(self, path: str, fence: Fence | None = None) -> str:
        """Gives the file to read. Raises FormatError for a link that may not be followed."""
        current = str(self.root)
        parts = path.split("/")
        full = os.path.join(current, *parts)
        for part in parts:
            current = os.path.join(current, part)
            if part in ("", "..") or "\\" in part or os.path.islink(current):
                return str((fence or self.fence()).follow(Path(full)))
        return full

    def refused_links(self, paths: Collection[str]) -> set[str]:
        """Picks the links that may not be followed. An edit to `.gitignore` can change that."""
        fence, refused = self.fence(), set()
        fence.expect_links(self.root / path for path in paths)
        for path in paths:
            try:
                self.locate(path, fence)
            except FormatError:
                refused.add(path)
        return refused

    def fence(self) -> Fence:
        return Fence(self.boundary)

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Picks the paths that git ignores. They are their owner's own, and are never shared."""
        prefix = self.prefix
        found = self.fence().ignored(prefix + path for path in paths)
        return {name.removeprefix(prefix) for name in found}

    def private_files(self) -> set[str]:
        """Lists the files of the store that git ignores."""
        if self.repository is None:
            return set()
        prefix = self.prefix
        return {name.removeprefix(prefix) for name in self.fence().ignored_under(prefix or ".")}

    def withheld_files(self) -> set[str]:
        """Lists the private files of a store that also has shared ones.

        A store that git ignores as a whole is one person's, and keeps nothing back from them.
        """
        private = self.private_files()
        if private and self.repository and self.repository.files([self.prefix or "."]):
            return private
        return set()

    def writable(self, path: str) -> Path:
        """Gives the file to write, which no name or link can place outside the store."""
        target = contained(self.root, self.root / path)
        if target is None or target == self.root:
            raise EngramError(f"{path} leads outside the store {self.root}; nothing was written")
        return target

    def close(self) -> None:
        if "journal" in self.__dict__:
            self.journal.close()

    @property
    def _name_in_git(self) -> str:
        return f"{APP}/{short_hash(self.prefix)}"

    @property
    def _name_elsewhere(self) -> str:
        return f"stores/{short_hash(str(self.root))}"


def path_from(start: Path, base: Path, path: str) -> str:
    """Turns a path from `base` into one from `start`."""
    return Path(os.path.relpath(base / path, start)).as_posix()


def read_limited(path: str) -> bytes | None:
    """Gives a file's bytes, or None if it is absent. Raises FormatError if it is too large."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read() if size <= MAX_FILE_BYTES else None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FormatError(f"the file cannot be read: {error.strerror}") from None
    if data is None:
        raise FormatError(TOO_LARGE)
    return data


def is_memory_folder(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return not parts or (parts[0] != INBOX and not any(part.startswith(".") for part in parts))


def is_memory_name(folder: str, name: str) -> bool:
    lowered = name.lower()
    if not lowered.endswith(".md") or name.startswith((".#", "._")):  # Emacs's and macOS's own.
        return False
    return bool(folder) or lowered != "readme.md"


def is_memory_path(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return is_memory_name(folder, name) and is_memory_folder(folder)


def as_prefix(folder: str) -> str:
    """Gives what the paths in a folder start with, which for `.` is nothing."""
    return "" if folder == "." else folder + "/"


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


class Listing(NamedTuple):
    stamps: dict[str, int]
    problems: list[Problem]
    linked: set[str]
    """These files can change through another name, unseen by a watcher of this folder."""


def scan(root: str, entering: Callable[[str], None] | None = None) -> Listing:
    """Lists a store's files. `entering` is called with each folder before it is listed."""
    listing = Listing({}, [], set())
    now = time.time_ns()
    pending = [""]
    while pending:
        folder = pending.pop()
        if entering:
            entering(folder)
        try:
            with os.scandir(os.path.join(root, folder)) as entries:
                for entry in entries:
                    if _visit(entry, folder, listing, now):
                        pending.append(f"{folder}{entry.name}/")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            message = f"the folder cannot be read: {error.strerror}"
            listing.problems.append(Problem(folder or ".", 1, message))
    return listing


def stamp(found: os.stat_result, now: int) -> int:
    changed = found.st_ctime_ns if os.name == "posix" else found.st_mtime_ns
    if abs(now - changed) < (_FINE_CLOCK_NS if changed % 10_000_000 else _COARSE_CLOCK_NS):
        return UNSETTLED
    return hash((found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino)) or 1


def _visit(entry: os.DirEntry[str], folder: str, listing: Listing, now: int) -> bool:
    """Adds the entry to the listing, and says whether it is a folder to enter."""
    name = entry.name
    path = folder + name
    try:
        is_folder = entry.is_dir()
    except OSError:  # A link that leads in a circle.
        is_folder = False
    if is_folder:
        if name.startswith(".") or path == INBOX:
            return False
        if entry.is_symlink():
            message = "a linked folder is not followed; move its files into the store"
            listing.problems.append(Problem(path, 1, message))
        return not entry.is_symlink()
    if not is_memory_name(folder, name):
        return False
    try:
        path.encode()
        found = entry.stat()
    except UnicodeEncodeError:
        readable = path.encode(errors="replace").decode()
        listing.problems.append(Problem(readable, 1, "the name is not valid UTF-8; rename it"))
        return False
    except OSError as error:
        if os.path.lexists(entry.path):
            listing.problems.append(Problem(path, 1, f"the file cannot be read: {error.strerror}"))
        return False
    if not stat.S_ISREG(found.st_mode):
        listing.problems.append(Problem(path, 1, "not a regular file"))
        return False
    listing.stamps[path] = stamp(found, now)
    if found.st_nlink > 1 or entry.is_symlink():
        listing.linked.add(path)
    return False
