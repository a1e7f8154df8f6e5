"""`diff --all-stores`: describes at once what a branch has done to every store."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from engram_md.checks.diff import compared_commits, diff_between
from engram_md.checks.diff_markdown import MemoryDiff, render_stores
from engram_md.memory.text import Json
from engram_md.repo.nesting import all_stores
from engram_md.stores.open import OpenStores


@dataclass(frozen=True)
class StoreDiffs:
    stores: Mapping[str, MemoryDiff]
    """This has each store's changes, by its path from the top of the repository."""

    @property
    def text(self) -> str:
        return render_stores(self.stores)

    def to_json(self) -> Json:
        stores = {name: found.to_json() for name, found in self.stores.items()}
        return {"stores": stores, "text": self.text}


def diff_stores(stores: OpenStores, base: str, head: str | None) -> StoreDiffs:
    folder, found = stores.folders.in_repository(stores.caller.cwd).named(), {}
    fork, head = compared_commits(folder, base, head)
    for root in all_stores(folder, {fork, head or fork}):
        there = stores
        if root != stores.main.root:
            # Found from its own folder, a store holds for its package alone.
            there = stores.for_caller(replace(stores.caller, cwd=root.parent)).at(root)
        found[root.relative_to(folder.top).as_posix()] = diff_between(there, fork, head)
    return StoreDiffs(found)
