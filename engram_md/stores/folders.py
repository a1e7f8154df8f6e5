"""Says which folder each scope and each memory belongs to, for one caller."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from engram_md.errors import NotFoundError, UsageError
from engram_md.index.cards import Card
from engram_md.locate import STORE_NAME
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope
from engram_md.repo.folder import Folder, path_from
from engram_md.repo.git import find_repository
from engram_md.repo.nesting import stores_in, stores_over

NO_STORE = (
    "no memories/ folder here or above; create one with 'engram-md init', or name any folder "
    "of Markdown with --store DIR"
)


@dataclass(frozen=True)
class Folders:
    project: Folder | None
    """There is no project's store outside any project."""
    personal: Folder
    """This is the global store, whose folder may not exist yet."""
    at: Callable[[Path], Folder]
    """Gives any store of the repository by its root."""
    is_borrowed: bool = False
    """This says whether `project` only stands in, since the caller is in no store's folder."""

    @property
    def main(self) -> Folder:
        """Gives the project's store, or the global one outside any project."""
        return self.project or self.personal

    @property
    def by_scope(self) -> list[Folder]:
        """Lists the project's store if there is one, and then the global one."""
        return [*filter(None, [self.project]), self.personal]

    def named(self, scope: str | None = None) -> Folder:
        """Gives the store of a scope, which is the project unless it says otherwise."""
        if scope not in (None, *Scope):
            raise UsageError(f"unknown scope '{scope}'; use project or global")
        if scope == Scope.GLOBAL:
            return self.personal
        if self.project is None:
            raise NotFoundError(NO_STORE)
        return self.project

    def home_of(self, memory: Card | Memory) -> Folder:
        """Gives the store that holds or includes a memory."""
        if not memory.home:
            return self.named(memory.scope)
        return self.at(Path(os.path.normpath(self.main.root / memory.home)))

    def shares(self, memory: Card | Memory) -> bool:
        """Says whether others may read a memory, which is not so for a global or ignored one."""
        if memory.scope == Scope.GLOBAL:
            return False
        home = self.home_of(memory)
        return path_from(home.root, self.main.root, memory.path) not in home.withheld_files()

    def above(self) -> list[Folder]:
        """Lists the repository's stores that hold wherever the project's does, nearest first."""
        main = self.main
        if main.scope is Scope.GLOBAL or main.place.name != STORE_NAME or not main.repository:
            return []
        found = stores_over(main.top, main.place.parent.parent)
        return [self.at(root) for root in found if not main.root.is_relative_to(root)]

    def in_repository(self, cwd: Path) -> "Folders":
        """Where only a repository's packages have stores, lets the first be the project's."""
        if self.project or not (repository := find_repository(cwd.resolve())):
            return self
        roots = stores_in(repository)
        return replace(self, project=self.at(roots[0]), is_borrowed=True) if roots else self
