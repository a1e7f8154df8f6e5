"""The stores that one board can show: its own, and those of the repository's other packages."""

import threading
from pathlib import Path

from engram_md.errors import NotFoundError
from engram_md.memory.model import Scope
from engram_md.memory.text import Json, clip
from engram_md.repo.stores import all_stores
from engram_md.store import Store
from engram_md.workspace import Workspace


class Stores:
    def __init__(self, own: Store) -> None:
        self._own = Store(own.workspace.without_private())
        self._others: dict[str, Store] = {}
        self._lock = threading.Lock()

    def named(self, name: str) -> Store:
        """By its path from the top of the repository. It is then as `--store` would open it."""
        if not name:
            return self._own
        with self._lock:
            if name not in self._others:
                if (root := self._roots().get(name)) is None:
                    raise NotFoundError(f"the repository has no store '{clip(name, 80)}'")
                if root == self._own.root:
                    return self._own
                workspace = Workspace(root, self._own.workspace.caller)
                self._others[name] = Store(workspace.without_private())
                self._others[name].workspace.watch()
            return self._others[name]

    def to_json(self) -> Json:
        roots = self._roots()
        own = next((name for name in roots if roots[name] == self._own.root), None)
        return {"stores": list(roots), "own": own}

    def release(self) -> None:
        """Waits for any answer that is being made, and closes the stores that it opened."""
        with self._lock, self._own.workspace.one_moment():
            for store in self._others.values():
                store.close()

    def _roots(self) -> dict[str, Path]:
        folder = self._own.workspace.with_any_store().main
        if folder.scope is Scope.GLOBAL or folder.repository is None:
            return {}
        return {root.relative_to(folder.top).as_posix(): root for root in all_stores(folder)}
