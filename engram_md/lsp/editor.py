"""What the server knows of one editor: its folders, its open files, and their stores."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pygls.workspace import PositionCodec

from engram_md.caller import Caller
from engram_md.errors import EngramError
from engram_md.lsp.buffer import Buffer, Buffers
from engram_md.lsp.editor_view import EditorView, EditorViews, Unsaved, unsaved_in
from engram_md.lsp.lending import Lent, WhileOpen
from engram_md.store import Store

EXPECTED = (EngramError, OSError, sqlite3.Error)
_WARNINGS_REMEMBERED = 1000


class Situation(NamedTuple):
    buffer: Buffer
    view: EditorView | None
    """This is None where there is no store, or it cannot be read."""
    unsaved: Unsaved | None
    """This is none for a file that is no memory."""


class Editor:
    def __init__(
        self, named: str | None, caller: Caller, while_open: WhileOpen, tell: Callable[[str], None]
    ) -> None:
        """`tell` shows a message to the person. Lesser warnings go to the caller's log."""
        self._log, self._tell = caller.warn, tell
        self._said: set[tuple[bool, str]] = set()
        self.folders = [caller.cwd]
        self.buffers = Buffers(PositionCodec())
        self.views = EditorViews(named, replace(caller, warn=self.warn))
        self.lent = Lent(while_open)

    def situate(self, buffer: Buffer, is_typing: bool = False) -> Situation:
        unsaved = None
        try:
            if store := self._store_at(buffer.path.parent):
                unsaved = unsaved_in(store.folder, buffer)
                return Situation(buffer, self.views.view(store, is_typing), unsaved)
        except EXPECTED as error:
            self.warn(str(error), is_shown=True)
        return Situation(buffer, None, unsaved)

    def all_views(self) -> list[EditorView]:
        """Lists the views of the editor's folders and of its open files."""
        found: dict[Path, EditorView] = {}
        for folder in (*self.folders, *(b.path.parent for b in self.buffers.open.values())):
            with suppress(*EXPECTED):
                if (store := self._store_at(folder)) and store.root not in found:
                    found[store.root] = self.views.view(store)
        return list(found.values())

    def lend_to_folders(self) -> None:
        """Opens the stores of the editor's folders.

        It is called often, since `init` may come later.
        """
        for folder in self.folders:
            with suppress(*EXPECTED):
                self._store_at(folder)

    def warn(self, message: str, is_shown: bool = False) -> None:
        """Gives a warning only once, since every keystroke would meet the same."""
        if len(self._said) > _WARNINGS_REMEMBERED:
            self._said.clear()
        if (is_shown, message) not in self._said:
            self._said.add((is_shown, message))
            if is_shown:
                self._tell(message)
            else:
                self._log(message)

    def close(self) -> None:
        self.views.close()
        self.lent.close()

    def _store_at(self, folder: Path) -> Store | None:
        if store := self.views.store_at(folder):
            self.lent.lend(store.root, store.caller)
        return store
