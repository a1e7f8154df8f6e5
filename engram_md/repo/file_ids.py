"""Derives the id of a file that states none. It depends on the file's store, not on who looks."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from engram_md.memory.ids import derived_id, id_in_repository, may_be_derived
from engram_md.repo.folder import Folder
from engram_md.repo.moves import earlier_prefixes


class Ids(NamedTuple):
    id: str
    former_ids: tuple[str, ...] = ()
    """References and recorded use may still have the memory under these ids."""


class FileIds:
    """Names one store's files. `origins` has the first path of each that was renamed."""

    def __init__(self, folder: Folder, origins: Mapping[str, str]) -> None:
        self._folder, self._origins = folder, origins
        self._is_package = folder.is_package

    def of(self, path: str, stated: str | None = None) -> Ids:
        """Gives a file's ids. One into which its derived id was written keeps its former ones."""
        if stated and not self.depends_on_path(path, stated):
            return Ids(stated)
        origin = self._origins.get(path, path)
        names = [id_in_repository(prefix + origin) for prefix in self._prefixes]
        names.append(derived_id(self._folder.scope, origin))
        own = stated or names[0]
        if own not in names:
            return Ids(own)
        return Ids(own, tuple(name for name in names if name != own))

    def depends_on_path(self, path: str, stated: str | None) -> bool:
        return not stated or (self._is_package and may_be_derived(stated, path))

    @cached_property
    def _prefixes(self) -> list[str]:
        if not self._is_package:
            return []
        folder = self._folder
        own = folder.place.relative_to(folder.top).as_posix() + "/"
        return list(dict.fromkeys([own, *earlier_prefixes(folder)]))


def ids_before_move_to_top(folder: Folder, paths: Iterable[str]) -> dict[str, str]:
    """Maps the ids that files had while their store was a package to those that they have now.

    It may read the store's whole history, so ask only about an id that nothing else explains.
    """
    if folder.is_package or not (prefixes := earlier_prefixes(folder)):
        return {}
    return {
        id_in_repository(prefix + path): derived_id(folder.scope, path)
        for path in paths
        for prefix in prefixes
    }
