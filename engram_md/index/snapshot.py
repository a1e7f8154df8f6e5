"""Every memory at one moment, and what follows from seeing them together."""

import operator
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from engram_md.errors import EngramError, NotFoundError
from engram_md.index.cards import Card
from engram_md.memory.fields import Memory, file_of
from engram_md.memory.model import Problem, Scope, Severity, Status
from engram_md.memory.readers import bare_id
from engram_md.memory.text import clip
from engram_md.secrets.mask import mask

T = TypeVar("T")
RULE = "rule"
OVERRIDE_TAG = "override"
_MEMOS_KEPT = 32


class Snapshot:
    """Never changes. The cards of a nearer store come first, and global ones last."""

    def __init__(
        self,
        cards: Sequence[Card],
        problems: Sequence[Problem],
        load: Callable[[Card], Memory],
        roots: Mapping[str, Path],
        unreviewed: frozenset[str] = frozenset(),
    ) -> None:
        """`roots` has each scope's folder. `unreviewed` has paths of files that `diff` lacks."""
        self._unreviewed = unreviewed
        self.roots = roots
        self.cards = cards
        self._file_problems = problems
        self.load = load
        """Gives a memory as its own file states it."""
        self._memos: dict[object, Any] = {}

    @cached_property
    def own(self) -> "Snapshot":
        """Without what is included or belongs to another store of the repository."""
        return self.of([card for card in self.cards if card.is_own])

    def among(self, homes: Sequence[str]) -> "Snapshot":
        """With just those stores of the repository, the nearest first, and the global one."""
        ours = [card for card in self.cards if card.scope == Scope.PROJECT]
        cards = [card for home in homes for card in ours if card.home == home]
        return self.of([*cards, *self.cards[len(ours) :]])

    def of(self, cards: list[Card]) -> "Snapshot":
        """The same stores with just those cards."""
        if len(cards) == len(self.cards) and all(map(operator.is_, cards, self.cards)):
            return self
        return Snapshot(cards, self._file_problems, self.load, self.roots, self._unreviewed)

    def memo(self, key: object, compute: Callable[[], T]) -> T:
        """Keeps what a higher layer derives from these cards, for as long as they are current."""
        value: T = self._memos.pop(key) if key in self._memos else compute()
        self._memos[key] = value
        for stale in list(self._memos)[:-_MEMOS_KEPT]:
            self._memos.pop(stale, None)
        return value

    def memory(self, card: Card, now: float) -> Memory:
        """The whole memory, with the status and successors that the store as a whole gives it."""
        memory = self.load(card)
        status, successors = self.status(card, now), self.successors(card)
        if status is memory.status and successors == memory.superseded_by:
            return memory
        return replace(memory, status=status, superseded_by=successors)

    def status(self, card: Card, now: float) -> Status:
        if card.status not in (Status.ACTIVE, Status.DECAYED):
            return Status(card.status)
        if self.successors(card):
            return Status.SUPERSEDED
        if card.expires is not None and card.expires <= now:
            return Status.EXPIRED
        return Status(card.status)

    def successors(self, card: Card) -> tuple[str, ...]:
        """Ids of what supersedes this memory, whichever side says so."""
        claimed = self._claims.get((card.scope, card.id), ())
        if not claimed and not card.superseded_by:
            return ()
        return tuple(i for i in dict.fromkeys((*card.superseded_by, *claimed)) if i != card.id)

    def served(self, now: float) -> list[bool]:
        """For each card, whether recall may return it: active, and its topic's one memory."""

        def compute() -> list[bool]:
            hidden = {
                card.key
                for rivals in self._rivals(now)
                for number, card in enumerate(rivals)
                if any(self._may_displace(nearer, card) for nearer in rivals[:number])
            }
            claims = self._claims
            return [
                card.status == "active"
                if not (card.topic_key or card.expires or card.superseded_by or claims)
                else self.status(card, now) is Status.ACTIVE and card.key not in hidden
                for card in self.cards
            ]

        return self.memo(("served", self.expired_count(now)), compute)

    def active(self, now: float) -> list[Card]:
        return [card for card, served in zip(self.cards, self.served(now), strict=True) if served]

    def expired_count(self, now: float) -> int:
        """The same for two moments between which no memory expires."""
        return sum(expiry <= now for expiry in self._expiries)

    def problems(self, now: float) -> list[Problem]:
        """What is wrong in single files, and a warning for each topic with two memories."""
        clashes = [
            Problem(
                other.path,
                1,
                f"topic key '{other.topic_key}' also belongs to {first.path}, which is served "
                f"instead; run 'engram-md supersede {other.id} {first.id}'",
                Severity.WARNING,
            )
            for first, *rest in self.memo(
                ("rivals", self.expired_count(now)), lambda: self._rivals(now)
            )
            for other in rest
            if other.scope == first.scope and other.is_own and first.is_own
        ]
        return [*self._file_problems, *clashes]

    def get(self, scope: str, memory_id: str) -> Card | None:
        """By exact id, within one store, as references between memories are."""
        return next(iter(self.with_id(scope, memory_id)), None)

    def with_id(self, scope: str, memory_id: str) -> list[Card]:
        """More than one if a file was copied."""
        return [card for card in self._by_id.get(memory_id, ()) if card.scope == scope]

    def topic(self, scope: str, key: str, namespace: str | None, now: float) -> Card | None:
        """The active memory on that topic key."""
        return next(iter(self.on_topic(scope, key, namespace, now)), None)

    def on_topic(self, scope: str, key: str, namespace: str | None, now: float) -> list[Card]:
        """Every active memory that has the key, the one that is served first."""
        found = self._by_topic.get((key.casefold(), (namespace or "").casefold()), ())
        return [card for card in self._active_first(found, now) if card.scope == scope]

    def current(self, card: Card) -> Card:
        """The end of the chain of supersession."""
        seen = {card.id}
        while successor := next(
            (c for i in self.successors(card) if i not in seen and (c := self.get(card.scope, i))),
            None,
        ):
            card = successor
            seen.add(card.id)
        return card

    def find(self, reference: str, now: float, scope: str | None = None) -> Card:
        """By id, citation, topic key, path, or a prefix of one id. The project comes first."""
        return self.find_all(reference, now, scope)[0]

    def find_all(self, reference: str, now: float, scope: str | None = None) -> list[Card]:
        """As `find`, with every file that shares the id."""
        if not (name := bare_id(reference)):
            raise NotFoundError("no memory is named; give an id, a topic key or a path")
        path = name.replace("\\", "/").removeprefix("./")
        lookups: tuple[Callable[[], Iterable[Card]], ...] = (
            lambda: self._by_id.get(reference) or self._by_id.get(name, ()),
            lambda: self._by_key(name, now, scope),
            lambda: [c for c in self.cards if path in (c.path, c.path[:-3], c.file)],
            lambda: self._at(path),
            lambda: self._named(reference.strip().casefold(), now),
            lambda: [c for c in self.cards if c.id.lower().startswith(name.lower())],
        )
        for lookup in lookups:
            found = [card for card in lookup() if scope in (None, card.scope)]
            if len({card.id for card in found}) > 1:
                names = ", ".join(f"{card.id} ({card.path})" for card in found[:5])
                raise EngramError(f"'{name}' could mean {names}; give the whole id")
            if found:
                return [card for card in found if card.scope == found[0].scope]
        where = f" in the {scope} store" if scope else ""
        raise NotFoundError(
            f"no memory{where} has the id or topic key '{clip(mask(name), 80)}'; "
            "find it with 'engram-md search'"
        )

    def _at(self, path: str) -> list[Card]:
        """By a path from outside the store, whose folders must be those that lead to it."""
        name = path.rpartition("/")[2]
        files = {
            card: os.path.normpath(self.roots[card.scope] / card.path)
            for card in self.cards
            if name in (posixpath.basename(card.path), posixpath.basename(card.file))
        }
        if os.path.isabs(path):
            wanted = os.path.join(os.path.realpath(os.path.dirname(path)), name)
            return [card for card, file in files.items() if wanted in (file, file_of(file))]
        ending = "/" + re.sub(r"^(\.\./)+", "", path)
        return [
            card
            for card, file in files.items()
            if (not card.is_own or (ending.endswith("/" + card.path) and ending != "/" + card.path))
            and any(Path(f).as_posix().endswith(ending) for f in (file, file_of(file)))
        ]

    def _named(self, name: str, now: float) -> list[Card]:
        """An entity by its name or an alias, or a session's summary by the session's id."""
        return [
            card
            for card in self.cards
            if (card.type == "session" and name == (card.session or "").casefold())
            or (card.type == "entity" and name in map(str.casefold, (card.title, *card.aliases)))
            if self.status(card, now) is not Status.RETRACTED and not self.successors(card)
        ]

    def _by_key(self, key: str, now: float, scope: str | None) -> list[Card]:
        groups = [
            [card for card in cards if scope in (None, card.scope)]
            for (topic, _), cards in self._by_topic.items()
            if topic == key.casefold()
        ]
        found = [active[0] for group in groups if (active := self._active_first(group, now))]
        found = found or [max(group, key=self._precedence) for group in groups if group]
        return [card for card in found if not card.namespace] or found

    def _active_first(self, cards: Iterable[Card], now: float) -> list[Card]:
        """The active ones, the one that is served first."""
        active = [card for card in cards if self.status(card, now) is Status.ACTIVE]
        return sorted(active, key=self._precedence, reverse=True)

    def _precedence(self, card: Card) -> tuple[int, float, str]:
        """The nearest store first, its own files before those it includes, then the newest."""
        return -self._layers[card.scope, card.home, card.is_included], card.date or 0, card.path

    def _may_displace(self, new: Card, old: Card) -> bool:
        """Another store's rule gives way only to what passes the gate and shows in `diff`."""
        if old.type != RULE or old.scope != new.scope or old.home == new.home:
            return True
        return is_override(new) and not new.is_included and new.path not in self._unreviewed

    def _rivals(self, now: float) -> list[list[Card]]:
        crowded = (cards for cards in self._by_topic.values() if len(cards) > 1)
        return [rivals for cards in crowded if len(rivals := self._active_first(cards, now)) > 1]

    @cached_property
    def _layers(self) -> dict[tuple[str, str, bool], int]:
        layers = dict.fromkeys((card.scope, card.home, card.is_included) for card in self.cards)
        return {layer: number for number, layer in enumerate(layers)}

    @cached_property
    def _by_id(self) -> dict[str, list[Card]]:
        found = defaultdict(list)
        for card in self.cards:
            found[card.id].append(card)
        return dict(found)

    @cached_property
    def _by_topic(self) -> dict[tuple[str, str], list[Card]]:
        found = defaultdict(list)
        for card in self.cards:
            if card.topic_key:
                found[card.topic_key.casefold(), (card.namespace or "").casefold()].append(card)
        return dict(found)

    @cached_property
    def _claims(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for card in self.cards:
            for old in card.supersedes:
                if all(self._may_displace(card, one) for one in self.with_id(card.scope, old)):
                    found[card.scope, old].append(card.id)
        return dict(found)

    @cached_property
    def _expiries(self) -> list[float]:
        return [card.expires for card in self.cards if card.expires is not None]


def claims_place_of(new: Card, old: Card) -> bool:
    """Whether the new memory has the old one's topic key, or says that it supersedes it."""
    topics = {((c.topic_key or "").casefold(), (c.namespace or "").casefold()) for c in (new, old)}
    return old.id in new.supersedes or bool(new.topic_key and len(topics) == 1)


def is_override(card: Card) -> bool:
    """Whether the gate holds the memory back when it takes the place of another store's rule."""
    is_marked = card.type == RULE or OVERRIDE_TAG in card.tags
    return is_marked and bool(card.topic_key or card.supersedes)
