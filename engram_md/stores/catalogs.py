"""The parsed files of every store that has been looked at, which a server's callers share."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engram_md.caller import Caller
from engram_md.index.catalog import Catalog
from engram_md.index.layers import Layer, joined, unreviewed_overrides, without
from engram_md.index.snapshot import Snapshot
from engram_md.memory.model import Scope
from engram_md.repo.folder import Folder
from engram_md.repo.inbox import Inbox
from engram_md.repo.settings import Settings
from engram_md.repo.transaction import recover
from engram_md.stores.folders import Folders

if TYPE_CHECKING:
    from engram_md.index.included import IncludedCatalog


class _Joined(NamedTuple):
    """This holds a snapshot, with what it was made of."""

    parts: Sequence[object]
    unshared: object
    snapshot: Snapshot


class Catalogs:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Guards the catalogs and the search index, neither of which is safe for threads."""
        self.is_watching = False
        """This says whether to follow file events instead of scanning before each answer."""
        self.asked_at = time.monotonic()
        self._own: dict[Path, Catalog] = {}
        self._included: dict[Path, IncludedCatalog] = {}
        self._joined: dict[object, _Joined] = {}

    def snapshot(
        self,
        folders: Folders,
        further: Sequence[Path],
        withholds: bool,
        settings_of: Callable[[Folder], Settings],
        caller: Caller,
    ) -> Snapshot:
        """Reads the files as they are now. It gives the same object until one of them changes.

        `further` are stores of the repository to add to those that hold for the project.
        `withholds` leaves out the memories that git ignores.
        """
        main, above = folders.main, folders.above()
        wanted = dict.fromkeys([main, *above, *map(folders.at, further), folders.personal])
        with self.lock:
            self.asked_at = time.monotonic()
            layers: list[Layer] = []
            withheld: dict[Layer, set[str]] = {}
            for folder in (folder for folder in wanted if folder.root.is_dir()):
                layers.append(own := self._refreshed(folder, caller))
                if withholds and (paths := folder.withheld_files()):
                    withheld[own] = paths
                if folder.scope is Scope.PROJECT and (include := settings_of(folder).include):
                    layers.append(self.included(folder, include))
            parts = [layer.cards for layer in layers]
            key = main.root, bool(further), bool(withheld)
            unreviewed = unreviewed_overrides(layers, main)
            unshared, last = (withheld, unreviewed), self._joined.get(key)
            if last and [*map(id, parts)] == [*map(id, last.parts)] and unshared == last.unshared:
                return last.snapshot
            layers = [without(layer, withheld.get(layer, ())) for layer in layers]
            beside = {*further} - {folder.root for folder in above}
            snapshot = joined(layers, main, beside, unreviewed)
            self._joined[key] = _Joined(parts, unshared, snapshot)
            return snapshot

    def included(self, folder: Folder, include: Sequence[str]) -> "IncludedCatalog":
        """Reads what a store includes, as it is now."""
        with self.lock:
            catalog = self._included_by(folder)
            catalog.refresh(include)
            return catalog

    def discard(self) -> None:
        """Deletes all that has been parsed of the stores that were looked at."""
        with self.lock:
            for own in self._own.values():
                own.discard()
                self._included_by(own.folder).discard()

    def close(self) -> None:
        with self.lock:
            for own in self._own.values():
                own.close()
            for included in self._included.values():
                included.close()

    def _included_by(self, folder: Folder) -> "IncludedCatalog":
        from engram_md.index.included import IncludedCatalog  # Many stores include nothing.

        if folder.root not in self._included:
            self._included[folder.root] = IncludedCatalog(folder)
        return self._included[folder.root]

    def _refreshed(self, folder: Folder, caller: Caller) -> Catalog:
        recover(folder, caller.warn)
        if (catalog := self._own.get(folder.root)) is None:
            catalog = self._own[folder.root] = Catalog(folder)
            folder.gather_journals()
            Inbox(folder, caller.environ, caller.warn).gather()
        if self.is_watching:
            catalog.watch()
        catalog.refresh(caller.progress)
        return catalog
