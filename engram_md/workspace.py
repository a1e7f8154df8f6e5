"""The stores that one caller sees, with their settings, clock and index.

Everything above this module is a function of a Workspace.
"""

import copy
import functools
import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from engram_md.caller import Caller
from engram_md.errors import (
    ConflictError,
    EngramError,
    FormatError,
    ModelError,
    NotFoundError,
    UsageError,
)
from engram_md.index.cards import Card, DamagedError
from engram_md.index.catalog import Catalog
from engram_md.index.included import IncludedCatalog
from engram_md.index.layers import Layer, joined, unreviewed_overrides, without
from engram_md.index.snapshot import Snapshot
from engram_md.locate import STORE_NAME, nearest_store
from engram_md.memory.dates import parse_date
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope
from engram_md.repo.database import is_damage
from engram_md.repo.folder import Folder
from engram_md.repo.git import find_repository
from engram_md.repo.inbox import Inbox
from engram_md.repo.journal import Event, Use
from engram_md.repo.settings import FILE_NAME, Settings, load_settings
from engram_md.repo.state import user_folder
from engram_md.repo.stores import all_stores, is_nested, stores_in, stores_over
from engram_md.repo.transaction import recover

if TYPE_CHECKING:
    from engram_md.index.corpus import Corpus
    from engram_md.index.embedder import Embedder
    from engram_md.index.indexer import SearchIndex
    from engram_md.llm.client import Model

T = TypeVar("T")
M = TypeVar("M", Card, Memory)
P = ParamSpec("P")
NO_STORE = (
    "no memories/ folder here or above; create one with 'engram-md init', or name any folder "
    "of Markdown with --store DIR"
)
_PROBLEMS_NAMED = 20
_READ_ATTEMPTS = 12
_SECONDS_BETWEEN_READS = 0.05


class _Shared:
    """What a server's callers have in common."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.others: dict[Path, Folder] = {}
        """The repository's other stores that have been looked at."""
        self.catalogs: dict[Path, Catalog] = {}
        self.included: dict[Path, IncludedCatalog] = {}
        self.joined: dict[object, tuple[list[object], object, Snapshot]] = {}
        """For each kind of view: the lists that its last snapshot was made of, and that."""
        self.index: SearchIndex | None = None
        self.index_settings: object = None
        self.is_watching = False
        self.past: Snapshot | None = None
        self.held: dict[object, Any] | None = None
        """While an answer is being made: the snapshot and settings that it has looked up."""
        self.asked_at = time.monotonic()


class Workspace:
    def __init__(self, root: Path | None, caller: Caller) -> None:
        """Without `root`, only the global store is seen."""
        self.caller = caller
        self._warned: set[str] = set()
        self._shared = _Shared()
        self._further: tuple[Path, ...] = ()
        self._is_borrowed = False
        self.withholds = False
        home = user_folder("data", caller.environ) / "memories"
        self.folders = {Scope.GLOBAL: Folder(home, Scope.GLOBAL, caller.environ, caller.warn)}
        if root and root.resolve() != self.folders[Scope.GLOBAL].root:
            project = Folder(root, Scope.PROJECT, caller.environ, caller.warn)
            self.folders = {Scope.PROJECT: project, **self.folders}

    def for_caller(self, caller: Caller) -> "Workspace":
        """The same loaded index, under another caller's folder, clock and settings."""
        other = copy.copy(self)
        other.caller, other._warned = caller, set()
        return other

    def widened(self, stores: Iterable[Path]) -> "Workspace":
        """A view that also has these stores of the repository, after those that it had."""
        other = copy.copy(self)
        other._further = tuple(stores)
        return other

    def without_private(self) -> "Workspace":
        """Gives a view that lacks the memories which git ignores, for what others may read."""
        other = copy.copy(self)
        other.withholds = True
        return other

    def shares(self, memory: Card | Memory) -> bool:
        """Says whether others may read a memory, which is not so for a global or ignored one."""
        if memory.scope == Scope.GLOBAL:
            return False
        cards = self.without_private().snapshot(quiet=True).cards
        return any(card.path == memory.path and card.scope == memory.scope for card in cards)

    def seeing(self, *references: str) -> "Workspace":
        """Widened to every store if need be, since advice cites those of each file's package."""
        view = self.with_any_store() if references else self
        for reference in references if is_nested(view.main) else ():
            try:
                view.snapshot().find(reference, self.seconds())
            except NotFoundError:
                return view.widened(all_stores(view.main))
            except EngramError:  # It could mean several, which the caller will say.
                continue
        return view

    def within(self, folder: Folder) -> "Workspace":
        """A view in which another store of the repository is the project's."""
        if folder is self.main or folder.scope is Scope.GLOBAL:
            return self
        other = copy.copy(self)
        other.folders = {Scope.PROJECT: folder, Scope.GLOBAL: self.folders[Scope.GLOBAL]}
        other._further = ()
        return other

    def with_any_store(self) -> "Workspace":
        """Where only a repository's packages have stores, the first stands in for the project's."""
        if Scope.PROJECT in self.folders or not (
            found := find_repository(self.caller.cwd.resolve())
        ):
            return self
        if not (stores := stores_in(found)):
            return self
        other = self.within(self.store_at(stores[0]))
        other._is_borrowed = True
        return other

    @property
    def is_named(self) -> bool:
        """Whether the project's store was chosen for the caller, and not found from its folder."""
        nearest = nearest_store(str(self.caller.cwd))
        return not self._is_borrowed and nearest != str(self.main.root)

    def in_the_past(self, snapshot: Snapshot, moment: datetime) -> "Workspace":
        """A view in which the store is `snapshot` and the clock stands at `moment`."""
        environ = {**self.caller.environ, "ENGRAM_MD_NOW": moment.isoformat()}
        other = self.for_caller(replace(self.caller, environ=environ))
        other._shared = _Shared()
        other._shared.past = snapshot
        return other

    @property
    def is_past(self) -> bool:
        return self._shared.past is not None

    @property
    def main(self) -> Folder:
        """The project's store, or the global one outside any project."""
        return next(iter(self.folders.values()))

    def folder(self, scope: str | None = None) -> Folder:
        """The store to write to: the project's unless `scope` says otherwise."""
        if scope not in (None, *Scope):
            raise UsageError(f"unknown scope '{scope}'; use project or global")
        if (found := self.folders.get(Scope(scope or Scope.PROJECT))) is None:
            raise NotFoundError(NO_STORE)
        return found

    def home_of(self, memory: Card | Memory) -> Folder:
        """The store that holds or includes it."""
        if not memory.home:
            return self.folder(memory.scope)
        return self.store_at(Path(os.path.normpath(self.main.root / memory.home)))

    def store_at(self, root: Path) -> Folder:
        """Any store of the repository."""
        if root == self.main.root:
            return self.main
        with self._shared.lock:
            if root not in (others := self._shared.others):
                others[root] = Folder(root, Scope.PROJECT, self.caller.environ, self.caller.warn)
            return others[root]

    def stores_above(self) -> list[Path]:
        """Those of the repository that also hold where the project's does, the nearest first."""
        main = self.main
        if main.scope is Scope.GLOBAL or main.place.name != STORE_NAME or not main.repository:
            return []
        found = stores_over(main.top, main.place.parent.parent)
        return [root for root in found if not main.root.is_relative_to(root)]

    def folders_above(self) -> list[Folder]:
        return [*map(self.store_at, self.stores_above())]

    def writable(self, scope: str | None = None) -> Folder:
        """As `folder`, for a command that is about to write."""
        if self.is_past:
            raise EngramError("a store opened as of an earlier time cannot be changed")
        folder = self.folder(scope)
        if folder.root.is_dir():
            self.settle(folder)
        return folder

    def settle(self, folder: Folder) -> None:
        """Finishes or undoes a write whose process was killed."""
        recover(folder, self.warn)

    def settings(self, scope: str | None = None) -> Settings:
        return self.settings_of(self.folder(scope) if scope else self.main)

    def settings_of(self, folder: Folder) -> Settings:
        return self._held(folder.root, lambda: self._load_settings(folder))

    def _load_settings(self, folder: Folder) -> Settings:
        team = folder.root / FILE_NAME
        if team.is_symlink():
            try:
                folder.locate(FILE_NAME)
            except FormatError as error:
                raise EngramError(f"{team}: {error}; replace it") from None
        personal = user_folder("config", self.caller.environ) / FILE_NAME
        return load_settings(team, personal, self.caller.environ, self.warn, folder.scope)

    def now(self) -> datetime:
        if not (text := self.caller.environ.get("ENGRAM_MD_NOW")):
            return datetime.now(UTC)
        try:
            return parse_date(text)
        except ValueError as error:
            raise UsageError(f"ENGRAM_MD_NOW is '{text}': {error}") from None

    def seconds(self) -> float:
        return self.now().timestamp()

    def warn(self, message: str) -> None:
        """Once for each caller."""
        if message not in self._warned:
            self._warned.add(message)
            self.caller.warn(message)

    def watch(self) -> None:
        """For servers: follow file events instead of scanning before each answer."""
        self._shared.is_watching = True

    def snapshot(self, quiet: bool = False) -> Snapshot:
        """The files as they are now. Names what is wrong with any, unless `quiet`."""
        return self._shared.past or self._held(
            (self.main, self._further, self.withholds), lambda: self._refresh(quiet)
        )

    @contextmanager
    def one_moment(self) -> Iterator[None]:
        """Within the block, the disk is looked at once, and other threads wait. For reads only."""
        shared = self._shared
        with shared.lock:
            outer = shared.held
            shared.held = {} if outer is None else outer
            try:
                yield
            finally:
                shared.held = outer

    def retrying(self, read: Callable[[], T]) -> T:
        """Runs it again when a file changes under it, as a checkout makes them."""
        for _ in range(_READ_ATTEMPTS - 1):
            try:
                return read()
            except ConflictError:
                time.sleep(_SECONDS_BETWEEN_READS)
            with self._shared.lock:
                if self._shared.held:
                    self._shared.held.clear()
        return read()

    def _held(self, name: object, look: Callable[[], T]) -> T:
        with self._shared.lock:
            self._shared.asked_at = time.monotonic()
            if (held := self._shared.held) is None:
                return look()
            if name not in held:
                held[name] = look()
            value: T = held[name]
            return value

    def _refresh(self, quiet: bool) -> Snapshot:
        shared = self._shared
        with shared.lock:
            layers = self._refreshed_layers()
            parts: list[object] = [layer.cards for layer in layers]
            withheld = self._withheld(layers)
            view = self.main.root, bool(self._further), bool(withheld)
            unreviewed = unreviewed_overrides(layers, self.main)
            unshared = withheld, unreviewed
            before, was_unshared, snapshot = shared.joined.get(view, ([], {}, None))
            if not snapshot or [*map(id, parts)] != [*map(id, before)] or unshared != was_unshared:
                layers = [without(layer, withheld.get(layer, set())) for layer in layers]
                further = {*self._further} - {*self.stores_above()}
                snapshot = joined(layers, self.main, further, unreviewed)
                shared.joined[view] = parts, unshared, snapshot
            problems = [] if quiet else snapshot.problems(self.seconds())
        for problem in problems[:_PROBLEMS_NAMED]:
            self.warn(str(problem))
        if len(problems) > _PROBLEMS_NAMED:
            self.warn(f"{len(problems) - _PROBLEMS_NAMED} more; see 'engram-md status'")
        return snapshot

    def _withheld(self, layers: Sequence[Layer]) -> dict[Layer, set[str]]:
        if not self.withholds:
            return {}
        found = {layer: layer.folder.withheld_files() for layer in layers if not layer.is_included}
        return {layer: paths for layer, paths in found.items() if paths}

    def _refreshed_layers(self) -> list[Layer]:
        layers: list[Layer] = []
        for catalog in self._catalogs():
            catalog.refresh(self.caller.progress)
            layers.append(catalog)
            folder = catalog.folder
            if folder.scope is Scope.PROJECT and (paths := self.settings_of(folder).include):
                self.included(folder).refresh(paths)
                layers.append(self.included(folder))
        return layers

    def included(self, folder: Folder) -> IncludedCatalog:
        """As the last snapshot found it."""
        if folder.root not in (catalogs := self._shared.included):
            catalogs[folder.root] = IncludedCatalog(folder)
        return catalogs[folder.root]

    def with_corpus(
        self, work: "Callable[[Corpus], T]", quiet: bool = False, may_defer: bool = False
    ) -> T:
        """Runs `work` on the up-to-date index, rebuilding that if it proves damaged.

        `may_defer` is for work that can do with drafts, and holds if the caller agrees.
        """
        may_defer = may_defer and self.caller.may_defer and not self.is_past

        def work_on(index: "SearchIndex") -> T:
            corpus = index.corpus(snapshot, self.caller.progress, self.warn, may_defer)
            if corpus.backlog and corpus.embedder:
                self.warn(
                    f"{corpus.backlog:,} of {corpus.row_total:,} passages are not indexed yet, and "
                    "are found only if they share a word with the query; 'engram-md index' "
                    "finishes that"
                )
            return work(corpus)

        with self._shared.lock:
            snapshot = self.snapshot(quiet)
            index = self.index()
            try:
                return work_on(index)
            except (DamagedError, sqlite3.Error) as error:
                if isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
                self.warn(f"the index was damaged ({error}) and is being rebuilt")
                index.discard()
                return work_on(index)
            except ModelError as error:  # An embeddings endpoint can fail at any moment.
                self.warn(f"searching by keywords only: {error}")
                return work_on(self._new_index(None))

    @property
    def backlog(self) -> int:
        """How many passages the last search left for later."""
        return index.backlog if (index := self._shared.index) else 0

    @property
    def idle_seconds(self) -> float:
        """Since any caller last looked at the store."""
        return time.monotonic() - self._shared.asked_at

    def work_off(self) -> None:
        """For an idle server: loads the model, and indexes a slice of whatever is missing."""
        shared = self._shared
        with shared.lock:
            asked_at = shared.asked_at
            self.index().work_off(self.snapshot(quiet=True))
            shared.asked_at = asked_at

    def index(self, insist: bool = False) -> "SearchIndex":
        """Loads the model. `insist` tries a download again however lately one failed."""
        from engram_md.index.embedder import choose_embedder, embedder_settings

        shared, chosen = self._shared, self.settings()
        wanted = embedder_settings(chosen)
        with shared.lock:
            if shared.index and shared.index.languages != chosen.language:
                shared.index.close()
                shared.index = self._new_index(shared.index.embedder)
            if shared.index and shared.index.embedder and shared.index_settings == wanted:
                return shared.index
            embedder = choose_embedder(
                chosen, self.caller.environ, self.warn, insist, self.main.journal.add_counts
            )
            if not shared.index or embedder or shared.index.embedder:
                if shared.index:
                    shared.index.close()
                shared.index = self._new_index(embedder)
                shared.index_settings = wanted
            return shared.index

    def _new_index(self, embedder: "Embedder | None") -> "SearchIndex":
        from engram_md.index.indexer import SearchIndex

        state = self.main.state / "past" if self.is_past else self.main.state
        return SearchIndex(state, self.main.shared_state, embedder, self.settings().language)

    def discard_index(self) -> None:
        with self._shared.lock:
            for catalog in self._catalogs():
                catalog.discard()
                self.included(catalog.folder).discard()
            self.index(insist=True).discard()

    def language_model(self) -> "Model | None":
        """None unless the caller has configured one."""
        settings = self.settings()
        if not settings.llm_url:
            if settings.llm_model:
                self.warn("llm_model is set but llm_url is not, so no language model is used")
            return None
        from engram_md.llm.client import Model

        return Model(settings, self.warn, self.main.journal.add_counts, self.caller.environ)

    def uses(self, cards: Sequence[Card]) -> list[Use | None]:
        """What this clone has recorded for each memory."""
        if self.is_past:
            return [None] * len(cards)
        recorded = {
            (own[0].scope, own[0].home): self.home_of(own[0]).journal.uses([*map(_id_at_home, own)])
            for own in _by_home(cards)
        }
        return [recorded[card.scope, card.home].get(_id_at_home(card)) for card in cards]

    def record_use(self, memories: Iterable[Memory]) -> None:
        for own in _by_home(memories):
            ids = list(dict.fromkeys(map(_id_at_home, own)))
            self.home_of(own[0]).journal.record_use(ids, self.seconds())

    def session(self) -> str | None:
        """The id of the caller's open session, which its saves join."""
        return self.main.sessions.current(self.caller.environ, self.seconds(), self.warn)

    def record(self, *events: Event) -> None:
        self.main.journal.record_events(events, self.seconds())

    def close(self) -> None:
        shared = self._shared
        with shared.lock:
            folders = () if self.is_past else self.folders.values()
            for part in (*shared.catalogs.values(), *folders, shared.index):
                if part:
                    part.close()
            for included in shared.included.values():
                included.close()
            for other in shared.others.values():
                other.close()

    def _catalogs(self) -> list[Catalog]:
        shared = self._shared
        others = map(self.store_at, (*self.stores_above(), *self._further))
        folders = dict.fromkeys([self.main, *others, *self.folders.values()])
        present = [folder for folder in folders if folder.root.is_dir()]
        if self.main not in present:
            gone = f"the store {self.main.root} no longer exists"
            raise NotFoundError(gone if self.main.scope is Scope.PROJECT else NO_STORE)
        for folder in present:
            self.settle(folder)
            if folder.root not in shared.catalogs:
                shared.catalogs[folder.root] = Catalog(folder)
                folder.gather_journals()
                Inbox(folder, self.caller.environ, self.warn).gather()
            if shared.is_watching:
                shared.catalogs[folder.root].watch()
        return [shared.catalogs[folder.root] for folder in present]


def at_one_moment(
    read: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate[Workspace, P], T]:
    """Makes a whole answer come from one look at the files."""

    @functools.wraps(read)
    def wrapper(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with workspace.one_moment():
            return workspace.retrying(lambda: read(workspace, *args, **kwargs))

    return wrapper


def retried(
    read: Callable[Concatenate[Workspace, P], T],
) -> Callable[Concatenate[Workspace, P], T]:
    """As `at_one_moment`, for what is too slow to keep a server's other callers waiting."""

    @functools.wraps(read)
    def wrapper(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return workspace.retrying(lambda: read(workspace, *args, **kwargs))

    return wrapper


def _by_home(memories: Iterable[M]) -> Iterable[list[M]]:
    groups = defaultdict(list)
    for memory in memories:
        groups[memory.scope, memory.home].append(memory)
    return groups.values()


def _id_at_home(memory: Card | Memory) -> str:
    return memory.id_at_home or memory.id
