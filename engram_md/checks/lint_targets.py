"""Says whether a link that leads to no memory is surely broken."""

import os
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from engram_md.memory.links import Link, LinkKind, without_suffix
from engram_md.memory.text import folded
from engram_md.repo.folder import Folder
from engram_md.repo.private import Fence

# A table of contents, a template's blank, a footnote's number, and lists in code or mathematics.
_NO_NAME = re.compile(
    r"""(?i)_?to(?:c|sp)_?|.*(?:\{\{|<%|\$\{).*|<.*>|\d{1,3}|[-\d. ]*,[-\d., ]*|["'].*["']|[.…]+"""
)


class LinkTargets:
    """Knows the files that a store's links may mean: its repository's, or else its own."""

    def __init__(self, folder: Folder) -> None:
        self.ignored = folder.ignored
        self._root = folder.root
        self._repository = folder.code_repository
        self._top = self._repository.root if self._repository else folder.root
        self._fence = Fence(self._top)

    def is_broken(self, link: Link, source: str) -> bool:
        """Says whether a link is surely broken. `source` is its file's path, from the store."""
        if link.kind is LinkKind.CITATION:
            return True
        if link.kind is LinkKind.WIKI and _NO_NAME.fullmatch(link.target):
            return False
        if link.kind is LinkKind.PATH and link.target.startswith("/"):
            return False  # Only a site's generator knows its root.
        place = Path(os.path.normpath(self._root / posixpath.dirname(source) / link.target))
        if not place.is_relative_to(self._top) or self._has_ending(link.target):
            return False
        return self._is_known_absent(place.relative_to(self._top), link.kind is LinkKind.PATH)

    def _has_ending(self, target: str) -> bool:
        """Vaults and site generators find a file by the end of its path, from any folder."""
        ending = _key(re.sub(r"^(?:\.{0,2}/)+", "", posixpath.normpath(target)))
        return any(path.endswith(ending) for path in self._by_name[ending.rpartition("/")[2]])

    def _is_known_absent(self, path: Path, is_exact: bool) -> bool:
        """Says whether a path is surely absent: not generated, in a submodule or behind a link."""
        is_in_store = (self._top / path).is_relative_to(self._root)
        parents = [p for p in path.parents if not (is_in_store and self._top / p == self._root)]
        if any(parent.as_posix() in self._files for parent in parents):
            return False
        if os.path.lexists(self._top / path):
            return False
        if not (is_exact and self._repository):
            return True
        if is_in_store:
            return not self.ignored([(self._top / path).relative_to(self._root).as_posix()])
        return not self._fence.ignored([path.as_posix()])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in map(_key, self._files):
            found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _files(self) -> set[str]:
        own = set()
        for folder, inner, names in os.walk(self._root):
            inner[:] = [name for name in inner if name != ".git"]
            lead = f"{Path(folder).relative_to(self._top).as_posix()}/".removeprefix("./")
            own |= {lead + name for name in names}
        if self._repository:
            own.update(self._repository.files())
        return own


def _key(path: str) -> str:
    return "/" + folded(without_suffix(path))
