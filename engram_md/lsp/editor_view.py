"""Which store a file goes by, and what is kept of that store between keystrokes."""

import os
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from engram_md.caller import Caller, find_store
from engram_md.checks.lint_links import References
from engram_md.errors import EncodingError, EngramError, FormatError
from engram_md.find.edges import Graph, graph_of
from engram_md.index.cards import Card, card_of, digest
from engram_md.lsp.buffer import Buffer
from engram_md.lsp.code_facts import CodeFacts
from engram_md.memory.conversion import with_remedy
from engram_md.memory.document import decode
from engram_md.memory.model import Scope
from engram_md.memory.parse import Parsed, parse
from engram_md.memory.places import Places
from engram_md.repo.folder import Folder, is_memory_path, read_limited
from engram_md.repo.private import contained
from engram_md.store import Store, open_global_store
from engram_md.stores.view import View

T = TypeVar("T")
_QUICK_LOOK_SECONDS = 0.003
"""This is CPU time. File events keep a look under it, and a scan of a large store does not."""
_LARGE = 1000
"""From so many memories on, taking in one changed file takes long enough to be felt."""


class EditorView:
    """This holds one store and its code as they are on disk.

    Any change to either makes a new view.
    """

    def __init__(self, seen: View, code: CodeFacts) -> None:
        self.latest, self.snapshot, self.code = seen, seen.snapshot, code
        self.folder, self.now = seen.main, seen.seconds
        self._kept: dict[Hashable, Any] = {}

    @property
    def seen(self) -> View:
        """Gives the store's own view of these files, at the present time."""
        return replace(self.latest, now=self.latest.caller.now())

    @property
    def graph(self) -> Graph:
        return graph_of(self.snapshot)

    @cached_property
    def references(self) -> References:
        targets = self.code.link_targets(self.snapshot.cards)
        return References(self.snapshot, self.folder.scope, targets)

    def kept(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes once what a feature derives from the whole store."""
        if key not in self._kept:
            self._kept[key] = compute()
        value: T = self._kept[key]
        return value

    def is_outdated(self) -> bool:
        """Looks for what the snapshot hides: an expiry, or a change in a store that code cites."""
        if "_wider" in self.__dict__:
            wider, latest = self._wider, self._widened()
            if (latest and latest.snapshot) is not (wider and wider.snapshot):
                return True
            if wider and wider.is_outdated():
                return True
        count = self.snapshot.expired_count
        return count(self.now) != count(self.seen.seconds)

    def file_of(self, card: Card) -> Path:
        return Path(os.path.normpath(self.snapshot.roots[card.scope] / card.file))

    def own_card(self, path: str) -> Card | None:
        """Finds a card by its path in the store."""
        card = self.graph.resolve(self.folder.scope, f"./{path}")
        return card if card and card.path == path else None

    def cited(self, name: str) -> Card | None:
        """Finds what a citation in code means: the project's memory, else the user's own."""
        found = (
            self.snapshot.get(s, name) or self.graph.resolve(s, name) for s in self.snapshot.roots
        )
        return next(filter(None, found), None)

    def knowing(self, name: str) -> "EditorView":
        """Gives a view of all the repository's stores, if this one lacks the cited memory."""
        return self if self.cited(name) else self._wider or self

    @cached_property
    def _wider(self) -> "EditorView | None":
        return self._widened()

    def _widened(self) -> "EditorView | None":
        if not self.code.stores[1:]:
            return None
        try:
            return EditorView(self.seen.including(self.code.stores), self.code)
        except EngramError as error:  # Another package's fault must not silence this one.
            self.seen.warn(str(error))
            return None

    def code_path(self, file: Path) -> str | None:
        """Gives a file's path from the repository's top, or None if it is not the project's."""
        inside = self.folder.scope is Scope.PROJECT and contained(self.folder.top, file)
        return inside.relative_to(self.folder.top).as_posix() if inside else None


@dataclass(frozen=True)
class Unsaved:
    """This is a memory as the editor has it."""

    buffer: Buffer
    path: str
    """This path starts at the memory's store."""
    scope: Scope

    @cached_property
    def undecodable(self) -> FormatError | None:
        """Gives the error if the file on disk cannot be decoded.

        The editor has guessed at such a file, and to save an edit would keep its guess.
        """
        try:
            if self.buffer.path.is_file():
                decode(read_limited(str(self.buffer.path)) or b"")
        except EncodingError as error:
            return FormatError(with_remedy(error, self.path, self.scope), error.line)
        except FormatError:
            pass  # Only the editor's text counts for any other fault.
        return None

    @cached_property
    def reading(self) -> Parsed | FormatError:
        if self.undecodable:
            return self.undecodable
        try:
            return parse(self.buffer.data, self.path, self.scope)
        except FormatError as error:
            return error

    @cached_property
    def parsed(self) -> Parsed | None:
        return self.reading if isinstance(self.reading, Parsed) else None

    @cached_property
    def places(self) -> Places | None:
        return Places(self.parsed.document, self.parsed.header) if self.parsed else None

    def card(self, view: EditorView) -> Card | None:
        """A file that states no id keeps the one that the store knows it by."""
        if not self.parsed:
            return None
        card, saved = (
            card_of(self.parsed.memory, digest(self.buffer.data)),
            view.own_card(self.path),
        )
        return card._replace(id=saved.id) if saved and not (card.has_id or saved.has_id) else card


class EditorViews:
    """These views never load the model, and share no lock with anything that does."""

    def __init__(self, named: str | None, caller: Caller) -> None:
        self._named, self._caller = named, caller
        self._all = open_global_store(caller)
        self._all.watch()
        self._views: dict[Path, EditorView] = {}
        self._code: dict[Path, CodeFacts] = {}
        self._is_slow: dict[Path, bool] = {}

    def store_at(self, folder: Path) -> Store | None:
        """Gives the store as a command that was run there would have it, if there is any."""
        is_global = folder.is_relative_to(self._all.root)
        # A relative --store means the same folder for every file.
        named = find_store(self._named, self._caller) if self._names_a_store else None
        caller = replace(self._caller, cwd=folder)
        root = None if is_global else named or find_store(None, caller)
        store = self._all.for_caller(caller)
        if root:
            return store.at(root.resolve())
        return store if store.root.is_dir() else None

    def view(self, store: Store, is_typing: bool = False) -> EditorView:
        """While a person types, a large or slow store is taken as it last was."""
        root = store.root
        view, code = self._views.get(root), self._code.get(root)
        if view and is_typing and (self._is_slow.get(root) or len(view.snapshot.cards) > _LARGE):
            return view
        began = time.thread_time()
        seen = store.view()
        snapshot = seen.snapshot
        if view and view.snapshot is snapshot:
            self._is_slow[root] = time.thread_time() - began > _QUICK_LOOK_SECONDS
        if code and not is_typing and code.are_outdated():
            code.close()
            code = None
        code = self._code[root] = code or CodeFacts(store.folder)
        is_same = view and view.snapshot is snapshot and view.code is code
        if not (view and is_same) or (not is_typing and view.is_outdated()):
            view = self._views[root] = EditorView(seen, code)
        view.latest = seen  # Its settings may have changed.
        return view

    def doubt_code(self, older_than: float = 0) -> None:
        """Notes that any of the code may have changed."""
        for code in self._code.values():
            code.is_doubted |= code.born <= time.monotonic() - older_than

    def close(self) -> None:
        for code in self._code.values():
            code.close()
        self._all.close()

    @property
    def _names_a_store(self) -> bool:
        return bool(self._named or self._caller.environ.get("ENGRAM_MD_STORE"))


def unsaved_in(folder: Folder, buffer: Buffer) -> Unsaved | None:
    """Gives none for a file that is no memory of that store."""
    if not buffer.path.is_relative_to(folder.root):
        return None
    path = buffer.path.relative_to(folder.root).as_posix()
    return Unsaved(buffer, path, folder.scope) if is_memory_path(path) else None
