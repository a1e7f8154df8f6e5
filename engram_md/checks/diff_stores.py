"""`diff --all-stores`: one description of what a branch has done to every store."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from engram_md.checks.diff import MemoryDiff, compared_commits, diff_between
from engram_md.checks.diff_markdown import render_stores
from engram_md.memory.text import Json
from engram_md.repo.stores import all_stores
from engram_md.workspace import Workspace


@dataclass(frozen=True)
class StoreDiffs:
    stores: Mapping[str, MemoryDiff]
    """Each store's changes, by its path from the top of the repository."""

    @property
    def text(self) -> str:
        return render_stores(self.stores)

    def to_json(self) -> Json:
        stores = {name: found.to_json() for name, found in self.stores.items()}
        return {"stores": stores, "text": self.text}


def diff_stores(workspace: Workspace, base: str, head: str | None) -> StoreDiffs:
    workspace, found = workspace.with_any_store(), {}
    fork, head = compared_commits(workspace.folder(), base, head)
    for root in all_stores(workspace.folder(), {fork, head or fork}):
        view = workspace
        if root != workspace.main.root:
            # Found from its own folder, a store holds for its package alone.
            there = workspace.for_caller(replace(workspace.caller, cwd=root.parent))
            view = there.within(workspace.store_at(root))
        found[root.relative_to(workspace.main.top).as_posix()] = diff_between(view, fork, head)
    return StoreDiffs(found)
