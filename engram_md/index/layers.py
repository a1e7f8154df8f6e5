"""Joins what a caller sees into one snapshot: a store, what it includes, and those around it."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from engram_md.errors import GitError
from engram_md.index.cards import Card, Reading, read_file
from engram_md.index.catalog import with_ids
from engram_md.index.snapshot import RULE, Snapshot, is_override
from engram_md.memory.concepts import RESERVED
from engram_md.memory.fields import Memory
from engram_md.memory.model import Problem, Scope
from engram_md.repo.file_ids import ids_before_move_to_top
from engram_md.repo.folder import Folder, path_from


class Layer(Protocol):
    """A layer has a store's own files by their paths in it, or included ones by theirs from the
    top.
    """

    @property
    def folder(self) -> Folder: ...

    @property
    def cards(self) -> Sequence[Card]: ...

    @property
    def problems(self) -> Sequence[Problem]: ...

    @property
    def is_included(self) -> bool: ...

    def memory(self, card: Card) -> Memory: ...


@dataclass(frozen=True)
class FixedLayer:
    """This layer has files that are not on disk, such as those of an earlier commit."""

    folder: Folder
    cards: Sequence[Card]
    problems: Sequence[Problem]
    memories: Mapping[str, Memory]
    is_included: bool

    @classmethod
    def of_store(
        cls, folder: Folder, files: Mapping[str, bytes], origins: dict[str, str]
    ) -> "FixedLayer":
        read = {path: read_file(files[path], path, folder.scope) for path in sorted(files)}
        cards = with_ids([r.card for r, _ in read.values() if r.card], folder, origins)
        problems = [problem for reading, _ in read.values() for problem in reading.problems]
        memories = {path: memory for path, (_, memory) in read.items() if memory}
        return cls(folder, cards, problems, memories, is_included=False)

    @classmethod
    def of_included(
        cls, folder: Folder, readings: Sequence[Reading], memories: Mapping[str, Memory]
    ) -> "FixedLayer":
        cards = [reading.card for reading in readings if reading.card]
        problems = [p for reading in readings if not reading.card for p in reading.problems]
        return cls(folder, cards, problems, memories, is_included=True)

    def memory(self, card: Card) -> Memory:
        return replace(self.memories[card.path], id=card.id)


class _FilteredLayer:
    """This is a layer with some of its files left out."""

    def __init__(self, layer: Layer, left_out: Collection[str]) -> None:
        self.folder, self.is_included, self._layer = layer.folder, layer.is_included, layer
        self.cards = [card for card in layer.cards if card.path not in left_out]
        self.problems = [problem for problem in layer.problems if problem.path not in left_out]

    def memory(self, card: Card) -> Memory:
        return self._layer.memory(card)


def without(layer: Layer, paths: Collection[str]) -> Layer:
    return _FilteredLayer(layer, paths) if paths else layer


def unreviewed_overrides(layers: Sequence[Layer], main: Folder) -> frozenset[str]:
    """Finds the links and ignored files that would switch off a rule of another store.

    The paths lead from `main`. Git is asked only if some file does contest such a rule.
    """
    ours = [layer for layer in layers if layer.folder.scope is Scope.PROJECT]
    found: list[str] = []
    for layer in ours:
        folder = layer.folder
        others = [other for other in ours if other.folder.root != folder.root]
        if layer.is_included or not others:
            continue
        paths = _contesting([card for card in layer.cards if is_override(card)], others)
        try:
            ignored = folder.ignored(paths)
        except GitError:
            ignored = {*paths}
        for path in paths:
            if path in ignored or folder.place != folder.root or (folder.root / path).is_symlink():
                found.append(path_from(main.root, folder.root, path))
    return frozenset(found)


def _contesting(overrides: Sequence[Card], others: Sequence[Layer]) -> list[str]:
    if not overrides:
        return []
    rules = (card for other in others for card in other.cards if card.type == RULE)
    keys = {card.topic_key.casefold() for card in rules if card.topic_key}
    return [c.path for c in overrides if c.supersedes or (c.topic_key or "").casefold() in keys]


def joined(
    layers: Sequence[Layer],
    main: Folder,
    further: Collection[Path] = (),
    unreviewed: frozenset[str] = frozenset(),
) -> Snapshot:
    """The nearest layer comes first. Paths in the repository become relative to `main`.

    Problems of the other stores get their full path, so that they can be told apart. `further`
    are the stores that do not hold where `main` does.
    """
    cards: list[Card] = []
    problems: list[Problem] = []
    views: dict[tuple[str, str, bool], Layer] = {}
    for number, layer in enumerate(layers):
        base = layer.folder.top if layer.is_included else layer.folder.root
        is_main = layer.folder.root == main.root
        problems += [
            problem._replace(path=path_from(main.root, base, problem.path))
            if is_main
            else problem._replace(path=str(base / problem.path))
            for problem in layer.problems
        ]
        home = ""
        if layer.folder.scope is Scope.PROJECT and (layer.is_included or not is_main):
            home = home_name(main, layer.folder.root)
            above = _files_of(layers[number + 1 :], further) if layer.is_included else set()
            layer = _RebasedLayer(layer, main.root, home, cards, above)
        views[layer.folder.scope, home, layer.is_included] = layer
        cards += layer.cards if layer.is_included else _without_bundle_indexes(layer.cards)
    roots = {layer.folder.scope.value: layer.folder.root for layer in layers}
    return Snapshot(
        cards,
        problems,
        lambda card: views[card.scope, card.home, card.is_included].memory(card),
        roots | {main.scope.value: main.root},
        unreviewed,
        main.from_top(""),
        cache(partial(_moved_ids, layers)),
    )


def _moved_ids(layers: Sequence[Layer]) -> dict[str, str]:
    moved: dict[str, str] = {}
    for layer in layers:
        if layer.folder.scope is Scope.PROJECT and not layer.is_included:
            moved |= ids_before_move_to_top(layer.folder, (card.path for card in layer.cards))
    return moved


def _files_of(layers: Sequence[Layer], further: Collection[Path]) -> set[str]:
    """Returns the paths from the top of the files that the stores above have or include."""
    files: set[str] = set()
    for layer in layers:
        if layer.folder.scope is Scope.PROJECT and layer.folder.root not in further:
            lead = "" if layer.is_included else layer.folder.from_top("") + "/"
            files.update(lead + card.file for card in layer.cards)
    return files


def _without_bundle_indexes(cards: Sequence[Card]) -> Sequence[Card]:
    """In a store that is a bundle, an index or a log is no memory, unless it has an id."""
    if not (concepts := [card for card in cards if card.is_concept]):
        return cards
    kept = [c for c in cards if c.has_id or posixpath.basename(c.path) not in RESERVED]
    is_declared = any(posixpath.basename(card.path) == "index.md" for card in concepts)
    return kept if is_declared or 2 * len(concepts) > len(kept) else cards


def home_name(main: Folder, store: Path) -> str:
    """Gives what `Memory.home` says for a memory of that store."""
    return "" if store == main.root else path_from(main.root, store, ".")


class _RebasedLayer:
    """This is a layer as another store sees it. A file that a nearer one has is left out.

    So is an included file that is `above` too, which a package would otherwise make its own.
    """

    def __init__(
        self,
        layer: Layer,
        main: Path,
        home: str,
        nearer: Sequence[Card],
        above: Collection[str],
    ) -> None:
        self.folder, self.problems = layer.folder, layer.problems
        self.is_included = layer.is_included
        self._layer, self._home = layer, home
        base = layer.folder.top if layer.is_included else layer.folder.root
        files = {card.file for card in nearer}
        folders = {posixpath.dirname(card.path) for card in layer.cards}
        leads = {name: path_from(main, base, name) + "/" for name in folders}
        self._originals: dict[str, Card] = {}
        for card in layer.cards:
            folder, name = posixpath.split(card.path)
            path = (leads[folder] + name).removeprefix("./")
            if card.file in above or path.removesuffix(card.path[len(card.file) :]) in files:
                continue
            self._originals[path] = card
        self.cards = [card._replace(path=path, home=home) for path, card in self._originals.items()]

    def memory(self, card: Card) -> Memory:
        memory = self._layer.memory(self._originals[card.path])
        return replace(memory, path=card.path, home=self._home)
