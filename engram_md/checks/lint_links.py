"""Finds, for `lint`, the bad references from one memory to another."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from engram_md.checks.flaw import Flaw
from engram_md.checks.lint_targets import LinkTargets
from engram_md.find.edges import graph_of
from engram_md.index.cards import Card
from engram_md.index.snapshot import Ignored, Snapshot, how_to_settle
from engram_md.memory.links import LinkKind
from engram_md.memory.model import Problem, Severity, Status
from engram_md.memory.places import Places
from engram_md.memory.text import clip
from engram_md.repo.folder import path_from
from engram_md.stores.view import View

_INDEXED = re.compile(r"[A-Za-z\d)]")


class References:
    """Checks the references among one store's memories. Their files are given to find places in."""

    def __init__(self, snapshot: Snapshot, scope: str, targets: LinkTargets) -> None:
        self._snapshot = snapshot
        self._graph = graph_of(snapshot)
        self._scope = scope
        self._targets = targets

    def flaws(self, files: Mapping[str, bytes], now: float) -> Iterator[Flaw]:
        """What lies between several files is reported in one of them."""
        cards = [card for card in self._snapshot.cards if card.scope == self._scope and card.is_own]
        first: dict[str, Card] = {}
        older: dict[Card, set[Card]] = defaultdict(set)
        for card in cards:
            data = files.get(card.path, b"")
            if (other := first.setdefault(card.id, card)) is not card:
                yield _shared_id(card, data, other)
            if (served := self._topic_holders(card, now)[:1]) and served[0].path != card.path:
                yield _shared_topic(card, data, served[0], False, self._targets.ignored)
            yield from self._dangling(card, data)
            yield from self._dangling_links(card, data)
            older[card] |= self._found(card.supersedes)
            for newer in self._found(card.superseded_by):
                older[newer].add(card)
        yield from _cycles("supersedes", older, files)
        yield from _cycles("depends_on", {c: self._found(c.depends_on) for c in cards}, files)

    def flaws_of(self, card: Card, data: bytes, now: float) -> Iterator[Flaw]:
        """Yields the flaws that one memory has a part in, at a cost that does not grow with the
        store.

        The card may be of unsaved text, and then stands in for the snapshot's at its path.
        """
        copies = (c for c in self._snapshot.with_id(self._scope, card.id) if c.is_own)
        if other := next((copy for copy in copies if copy.path != card.path), None):
            yield _shared_id(card, data, other)
        if rival := next((c for c in self._topic_holders(card, now) if c.path != card.path), None):
            is_served = (card.date or 0, card.path) > (rival.date or 0, rival.path)
            if rival.is_own:
                yield _shared_topic(card, data, rival, is_served, self._targets.ignored)
        yield from self._dangling(card, data)
        yield from self._dangling_links(card, data)

        def newer(old: Card) -> set[Card]:
            claimed = (i for i in self._snapshot.successors(old) if i != card.id)
            found = self._found([*claimed, *old.superseded_by], card)
            return found | {card} if old.id in card.supersedes else found

        if ring := _ring(card, newer):
            yield _cycle("supersedes", ring[::-1], data)
        if ring := _ring(card, lambda one: self._found(one.depends_on, card)):
            yield _cycle("depends_on", ring, data)

    def _topic_holders(self, card: Card, now: float) -> list[Card]:
        if not card.topic_key or self._snapshot.status(card, now) is not Status.ACTIVE:
            return []
        return self._snapshot.on_topic(card.scope, card.topic_key, card.namespace, now)

    def _dangling(self, card: Card, data: bytes) -> Iterator[Flaw]:
        for field, targets in named_by(card).items():
            for target in targets:
                # Only a whole id retires a memory.
                found = self._snapshot.meant_by(card, target)
                if not field.startswith("supersede"):
                    found = self._graph.resolve(card.scope, target)
                if target != card.id and not found:
                    message = f"dangling {field}: no memory has the id '{clip(target, 80)}'"
                    yield _at(card, data, field, message, target, Severity.WARNING)

    def _dangling_links(self, card: Card, data: bytes) -> Iterator[Flaw]:
        missing = {t for t in card.links if t != card.id and not self._graph.linked(card, t)}
        if not missing:
            return
        places = Places.of(data)
        for span, link in places.links():
            # `rows[[name]]` is code that lacks its backticks.
            before = places.document.lines[span.line][span.start - 1 : span.start]
            is_index = link.kind is LinkKind.WIKI and _INDEXED.match(before)
            is_missing = link.reference in missing and not is_index
            if is_missing and self._targets.is_broken(link, card.file):
                kind = "citation" if link.kind is LinkKind.CITATION else "link"
                absent = "file" if link.kind is LinkKind.PATH else "memory in this store"
                message = f"dangling {kind}: '{clip(link.target, 80)}' names no {absent}"
                yield Flaw(Problem(card.file, span.line + 1, message, Severity.WARNING), span)

    def _found(self, targets: Iterable[str], unsaved: Card | None = None) -> set[Card]:
        found = (
            unsaved if unsaved and name == unsaved.id else self._graph.resolve(self._scope, name)
            for name in targets
        )
        return {unsaved if unsaved and c.path == unsaved.path else c for c in found if c}


def ids_stated_twice(view: View, files: Mapping[str, bytes]) -> Iterator[Problem]:
    """Warns of each id that the store shares with another store, or with an included file."""
    for card in view.snapshot.cards:
        if card.home:
            continue
        for other in view.namesakes(card):
            if card.is_included and other.is_own:
                continue  # It is reported in the store's own file.
            where = path_from(view.caller.cwd.resolve(), view.main.root, other.file)
            message = (
                f"the id '{card.id}' is also stated by {where}, so a "
                "citation means the nearer one; give one of them another id"
            )
            yield _at(card, files.get(card.path, b""), "id", message, how=Severity.WARNING).problem


def named_by(card: Card) -> dict[str, Iterable[str]]:
    """Gives the other memories that a memory's header names, by field."""
    return {
        "supersedes": card.supersedes,
        "superseded_by": card.superseded_by,
        "depends_on": card.depends_on,
        "relations": [target for _, target in card.relations],
    }


def _shared_id(card: Card, data: bytes, other: Card) -> Flaw:
    message = f"duplicate id '{card.id}', also in {other.path}; change or remove one"
    return _at(card, data, "id", message)


def _shared_topic(card: Card, data: bytes, other: Card, is_served: bool, ignored: Ignored) -> Flaw:
    old, new = (other, card) if is_served else (card, other)
    fate = "which this one hides" if is_served else "which is served instead"
    message = (
        f"topic key '{card.topic_key}' also belongs to {other.path}, {fate}; "
        f"{how_to_settle(old, new, ignored)}"
    )
    return _at(card, data, "topic_key", message)


def _cycles(
    field: str, edges: Mapping[Card, set[Card]], files: Mapping[str, bytes]
) -> Iterator[Flaw]:
    graph = {card: sorted(ends, key=lambda c: c.path) for card, ends in edges.items() if ends}
    while True:
        try:
            return TopologicalSorter(graph).prepare()
        except CycleError as error:
            ring: list[Card] = error.args[1][::-1]
        yield _cycle(field, ring, files.get(ring[0].path, b""))
        for card in ring:
            graph.pop(card, None)


def _cycle(field: str, ring: list[Card], data: bytes) -> Flaw:
    names = clip(" -> ".join(card.id for card in ring), 200)
    return _at(ring[0], data, field, f"cycle of {field}: {names}; remove one of these links")


def _ring(start: Card, following: Callable[[Card], set[Card]]) -> list[Card]:
    """Gives the shortest way from a memory back to it, with both ends."""
    came_from: dict[Card, Card] = {}
    reached = [start]
    for card in reached:
        for other in sorted(following(card).difference(came_from), key=lambda c: c.path):
            came_from[other] = card
            reached.append(other)
        if start in came_from:
            ring = [start, came_from[start]]
            while ring[-1] != start:
                ring.append(came_from[ring[-1]])
            return ring[::-1]
    return []


def _at(
    card: Card,
    data: bytes,
    field: str,
    message: str,
    item: str = "",
    how: Severity = Severity.ERROR,
) -> Flaw:
    places = Places.of(data)
    entry = places.header.entries.get(field)
    problem = Problem(card.file, entry.line if entry else 1, message, how)
    return Flaw(problem, places.item(field, item) if item else places.value(field))
