"""Keeps a store's proposals and raw notes outside the work tree.

No ignore file, link or tracked file of a clone can therefore expose them or add to them, and
they outlive `git clean` and a removed worktree.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from engram_md.errors import EngramError
from engram_md.lazy_regex import lazy_regex
from engram_md.locate import SETTINGS_NAME
from engram_md.repo.files import replace_file
from engram_md.repo.folder import INBOX, Folder, short_hash
from engram_md.repo.moves import earlier_prefixes
from engram_md.repo.state import APP, is_private, make_writable, temporary_folder, user_folder

PROPOSALS = "proposal-*.json"
NOTES = "notes/*.md"
_SHORTEST_ID = 4
_OWNER_ONLY = 0o600
_GENERATED_NAME = lazy_regex(r"proposal-.+\.json|notes/\d{4}-\d\d-\d\d-.*-[0-9a-f]{8}\.md")


@dataclass(frozen=True)
class Inbox:
    """A name may be in several places, of which the newest file counts.

    An empty file stands for the removal of one that a sandbox could not delete.
    """

    folder: Folder
    environ: Mapping[str, str]
    warn: Callable[[str], None]

    def files(self, pattern: str) -> dict[str, Path]:
        """Gives the files by their names in the inbox, in order. The work tree is left as it is."""
        self.gather()
        found = []
        for name, file in self._copies(pattern):
            with suppress(FileNotFoundError):  # Another process has just dealt with it.
                about = file.stat()
                found.append((name, about.st_mtime_ns, about.st_size, file))
        newest = {name: (size, file) for name, _, size, file in sorted(found)}
        return {name: file for name, (size, file) in newest.items() if size}

    def proposes(self, name: str) -> bool:
        """Says whether the id of a proposal, or of one of its memories, starts with `name`."""
        if len(name) < _SHORTEST_ID or not name.isalnum():
            return False
        for file in self.files(PROPOSALS).values():
            with suppress(OSError):
                if f'"id": "{name}'.encode() in file.read_bytes():
                    return True
        return False

    def put(self, name: str, data: bytes) -> Path:
        file = self._writable_place() / name
        replace_file(file, data, flush=True, mode=_OWNER_ONLY)
        return file

    def remove(self, name: str) -> None:
        pattern = NOTES if "/" in name else PROPOSALS
        copies = self._copies(pattern)
        try:
            for file in (file for found, file in copies if found == name):
                file.unlink(missing_ok=True)
        except OSError:
            self.put(name, b"")

    def gather(self) -> None:
        """Moves in what had to be kept elsewhere, in a sandbox or before `git init`."""
        home, *others = self._places()
        for place, pattern in product(others, (PROPOSALS, NOTES)):
            for name, file in _listed(place, pattern):
                _move(file, home / name)

    def move_out_of_work_tree(self) -> None:
        """Takes in what earlier versions kept in the store's `inbox/`. Only a write may call it."""
        for pattern in (PROPOSALS, NOTES):
            for name, file in self._in_work_tree(pattern):
                if _GENERATED_NAME.fullmatch(name):
                    _move(file, self._writable_place() / name)

    def _places(self) -> list[Path]:
        """Lists the inbox's places, best first.

        Caches and the index's folder may get deleted, so they are not among them.
        """
        keys, places = [short_hash(str(self.folder.root))], []
        if repository := self.folder.repository:
            store = short_hash(self.folder.prefix)
            places.append(repository.common_dir / f"{APP}-{INBOX}" / store)
            keys.insert(0, short_hash(f"{repository.common_dir.resolve()}/{store}"))
        places += [user_folder("data", self.environ) / INBOX / key for key in keys]
        if is_private(temporary_folder()):
            places += [temporary_folder() / INBOX / key for key in keys]
        return places

    def _writable_place(self) -> Path:
        if place := next(filter(make_writable, self._places()), None):
            return place
        with suppress(OSError):
            temporary_folder().mkdir(mode=0o700, exist_ok=True)
        if place := next(filter(make_writable, self._places()), None):
            return place
        raise EngramError("no writable folder for the inbox; set ENGRAM_MD_HOME to one")

    def _copies(self, pattern: str) -> list[tuple[str, Path]]:
        places = (self._in_places, self._left_behind, self._in_work_tree)
        return [copy for listed in places for copy in listed(pattern)]

    def _left_behind(self, pattern: str) -> Iterator[tuple[str, Path]]:
        """Yields what waits under an earlier path of the store.

        It stays there, since other branches and worktrees may still have the store at that path.
        """
        if (repository := self.folder.repository) is None:
            return
        own = self._places()[0]
        if not any(_listed(other, pattern) for other in own.parent.glob("*") if other != own):
            return
        for prefix in earlier_prefixes(self.folder):
            if not (
                repository.root / prefix / SETTINGS_NAME
            ).exists():  # Else it is another store's.
                yield from _listed(own.parent / short_hash(prefix), pattern)

    def _in_places(self, pattern: str) -> Iterator[tuple[str, Path]]:
        for place in self._places():
            yield from _listed(place, pattern)

    def _in_work_tree(self, pattern: str) -> Iterator[tuple[str, Path]]:
        """What is tracked or behind a link may have come with the clone, and is left out."""
        old = self.folder.root / INBOX
        if not (found := _listed(old, pattern)):
            return
        tracked = self._tracked()
        for name, file in found:
            path = Path(self.folder.prefix.casefold(), INBOX, name.casefold())
            if tracked.intersection([path, *path.parents]) or os.path.realpath(file) != str(file):
                self.warn(f"{INBOX}/{name} is passed over, since it is in git or behind a link")
            else:
                yield name, file

    def _tracked(self) -> set[Path]:
        """Lists the inbox's tracked paths, with a submodule as its folder.

        They are folded, since some file systems ignore the case of a name.
        """
        if (repository := self.folder.repository) is None:
            return set()
        inbox = f":(icase,literal){self.folder.prefix}{INBOX}"
        names = os.fsdecode(repository.run("ls-files", "-z", "--", inbox)).split("\0")
        return {Path(name.casefold()) for name in names if name}


def _listed(place: Path, pattern: str) -> list[tuple[str, Path]]:
    if not os.path.isdir(place):
        return []
    files = filter(os.path.isfile, place.glob(pattern))
    return [(file.relative_to(place).as_posix(), file) for file in files]


def _move(source: Path, target: Path) -> None:
    """A file that cannot be moved now stays where it is, and is still found there."""
    with suppress(OSError):
        written = source.stat().st_mtime_ns
        if not target.exists() or target.stat().st_mtime_ns < written:
            replace_file(target, source.read_bytes(), flush=True, mode=_OWNER_ONLY)
            os.utime(target, ns=(written, written))
        source.unlink()
