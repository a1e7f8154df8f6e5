"""The stores that may load the model: they answer the command line, and searches by symbol."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from engram_md.caller import Caller
from engram_md.memory.fields import Memory
from engram_md.store import Store, open_store

WhileOpen = Callable[[Store], AbstractContextManager[object]]


class Lent(ExitStack):
    """Each store is opened apart from the editor's view, so a search never holds up typing."""

    def __init__(self, while_open: WhileOpen) -> None:
        super().__init__()
        self._while_open = while_open
        self.stores: dict[Path, Store] = {}

    def lend(self, root: Path, caller: Caller) -> None:
        """Nothing is read or loaded until somebody asks."""
        if root not in self.stores:
            store = self.stores[root] = self.enter_context(open_store(root, caller))
            self.enter_context(self._while_open(store))

    def search(self, root: Path, query: str, most: int) -> list[Memory]:
        return [hit.memory for hit in self.stores[root].look_up(query, most)]
