"""Holds every memory at one moment, and what follows from seeing them together."""

import math
import operator
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

from engram_md.errors import EngramError, NotFoundError
from engram_md.index.cards import Card
from engram_md.memory.fields import Memory, file_of
from engram_md.memory.ids import has_our_form, id_in_repository
from engram_md.memory.model import Problem, Scope, Severity, Status
from engram_md.memory.provenance import FILE
from engram_md.memory.readers import bare_id
from engram_md.memory.text import clip, without_link_targets
from engram_md.secrets.mask import mask

T = TypeVar("T")
Ignored = Callable[[list[str]], Collection[str]]
"""This function picks the paths in a store that git ignores."""
RULE = "rule"
OVERRIDE_TAG = "override"
_LANGUAGE_SHARE = 0.05  # A stray note must not change how all the others are read.
_MEMOS_KEPT = 32


class Snapshot:
    """A snapshot never changes. The cards of a nearer store come first, and global ones last."""

    def __init__(
        self,
        cards: Sequence[Card],
        problems: Sequence[Problem],
        load: Callable[[Card], Memory],
        roots: Mapping[str, Path],
        unreviewed: frozenset[str] = frozenset(),
        place: str = "",
        moved_ids: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        """`roots` has each scope's folder. `unreviewed` has paths of files that `diff` lacks.

        `place` is the nearest store's path from the top of the repository. `moved_ids` gives
        the present id for each that a file had before its store moved from a package to the top.
        """
        self._unreviewed, self._place, self._moved_ids = unreviewed, place, moved_ids
        self.roots = roots
        self.cards = cards
        self._file_problems = problems
        self.load = load
        """This function gives a memory as its own file states it."""
        self._memos: dict[object, Any] = {}

    @cached_property
    def own(self) -> "Snapshot":
        """Gives this snapshot without what is included or belongs to another store of the
        repository.
        """
        return self.of([card for card in self.cards if card.is_own])

    def among(self, homes: Sequence[str]) -> "Snapshot":
        """Keeps just those stores of the repository, the nearest first, and the global one."""
        ours = [card for card in self.cards if card.scope == Scope.PROJECT]
        cards = [card for home in homes for card in ours if card.home == home]
        return self.of([*cards, *self.cards[len(ours) :]])

    def of(self, cards: list[Card]) -> "Snapshot":
        """Gives the same stores with just those cards."""
        if len(cards) == len(self.cards) and all(map(operator.is_, cards, self.cards)):
            return self
        return Snapshot(
            cards,
            self._file_problems,
            self.load,
            self.roots,
            self._unreviewed,
            self._place,
            self._moved_ids,
        )

    def memo(self, key: object, compute: Callable[[], T]) -> T:
        """Keeps what a higher layer derives from these cards, for as long as they are current."""
        value: T = self._memos.pop(key) if key in self._memos else compute()
        self._memos[key] = value
        for stale in list(self._memos)[:-_MEMOS_KEPT]:
            self._memos.pop(stale, None)
        return value

    def languages(self, named: Sequence[str]) -> tuple[str, ...]:
        """Gives the languages beside English: those that are named, or else the memories' own."""

        def written() -> list[str]:
            counts = Counter(card.language for card in self.cards)
            return [code for code in counts if counts[code] >= _LANGUAGE_SHARE * len(self.cards)]

        return tuple(sorted({*(named or self.memo("languages", written))} - {"", "en"}))

    def memory(self, card: Card, now: float) -> Memory:
        """Gives the whole memory, with the status and successors that the whole store gives it."""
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
        """Gives the ids of what supersedes this memory, whichever side says so."""
        claimed = self._claims.get(card.key, ())
        if not claimed and not card.superseded_by:
            return ()
        stated = (self.id_meant_by(card, name) for name in card.superseded_by)
        ids = dict.fromkeys((*(i for i in stated if i != card.id), *(new.id for new in claimed)))
        return tuple(ids)

    def served(self, now: float) -> list[bool]:
        """Says for each card whether recall may return it: active, and its topic's one memory."""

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

    def served_once(self, now: float) -> list[bool]:
        """Does as `served`, less each included memory that only repeats an earlier one.

        Twin files such as AGENTS.md and CLAUDE.md do that, as does the source of an imported copy.
        """

        def compute() -> list[bool]:
            served = list(self.served(now))
            by_subject: dict[object, list[Card]] = defaultdict(list)
            for number, card in enumerate(self.cards):
                earlier = by_subject[_subject(card)]
                if served[number] and card.is_included and not card.has_check:
                    served[number] = not any(self._repeats(card, one) for one in earlier)
                if served[number]:
                    earlier.append(card)
            return served

        if not any(is_included for _, _, is_included in self._layers):
            return self.served(now)
        return self.memo(("served once", self.expired_count(now)), compute)

    def distinct(self, now: float) -> list[Card]:
        return list(compress(self.cards, self.served_once(now)))

    def expired_count(self, now: float) -> int:
        """Counts the expired memories, which tells whether any expired between two moments."""
        return sum(expiry <= now for expiry in self._expiries)

    def problems(self, now: float, ignored: Ignored = lambda paths: ()) -> list[Problem]:
        """Lists what is wrong in single files, and a warning for each topic with two memories."""
        clashes = [
            Problem(
                other.path,
                1,
                f"topic key '{other.topic_key}' also belongs to {first.path}, which is served "
                f"instead; {how_to_settle(other, first, ignored)}",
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
        """Finds a memory by the exact id that it has now, in the nearest store that has it."""
        return next(iter(self.with_id(scope, memory_id)), None)

    def with_id(self, scope: str, memory_id: str) -> list[Card]:
        """Lists the memories with an id, which are several if a file was copied or two stores state
        it.
        """
        return [card for card in self._by_id.get(memory_id, ()) if card.scope == scope]

    def meant(self, scope: str, name: str, home: str = "") -> list[Card]:
        """Finds what an id means in a file of the store `home`, with any copies of that file.

        That store is asked first, then each above it. A former id counts in its own store's turn.
        """
        current = self.with_id(scope, name)
        former = [c for c in self._by_former_id.get(name, ()) if c.scope == scope]
        found = [*current, *(card for card in former if self.holds_in(card, home))]
        if len(found) > 1:
            found.sort(key=lambda card: self._distance(card, home))
            return [c for c in found if is_copy(c, found[0])]
        return found or self._at_place(scope, name)

    def meant_by(self, source: Card, name: str) -> Card | None:
        return next(iter(self.meant(source.scope, name, source.home)), None)

    def id_meant_by(self, source: Card, name: str) -> str:
        """Gives the present id of what a memory refers to, or the name if that is unknown."""
        target = self.meant_by(source, name)
        return target.id if target else name

    def name_for(self, card: Card) -> str:
        """Gives the id by which a file of the nearest store refers to that memory.

        Where its own id would mean a nearer one, it is the id that its path from the top gives.
        """
        if card.is_own or card in self.meant(card.scope, card.id):
            return card.id
        return self._id_of_place(card)

    def namesakes(self, card: Card) -> list[Card]:
        """Lists the memories that have its id in another store, or among included files."""
        return [other for other in self.with_id(card.scope, card.id) if not is_copy(other, card)]

    def holds_in(self, card: Card, home: str = "") -> bool:
        """Says whether a memory belongs to the store `home` or to one above it."""
        return card.home == home or self._package(home).is_relative_to(self._package(card.home))

    def _distance(self, card: Card, home: str) -> float:
        if card.home == home:
            return 0
        if not self.holds_in(card, home):
            return math.inf
        return 1 + len(self._package(home).parts) - len(self._package(card.home).parts)

    def _package(self, home: str) -> Path:
        return Path(os.path.normpath(self.roots[Scope.PROJECT] / home)).parent

    def _at_place(self, scope: str, name: str) -> list[Card]:
        if scope != Scope.PROJECT or not has_our_form(name):
            return []
        if name in self._by_place:
            return [self._by_place[name]]
        return self.with_id(scope, self._moved_ids().get(name, name))

    def _id_of_place(self, card: Card) -> str:
        return id_in_repository(posixpath.normpath(f"{self._place}/{card.path}"))

    def topic(self, scope: str, key: str, namespace: str | None, now: float) -> Card | None:
        """Gives the active memory on that topic key."""
        return next(iter(self.on_topic(scope, key, namespace, now)), None)

    def on_topic(self, scope: str, key: str, namespace: str | None, now: float) -> list[Card]:
        """Lists every active memory that has the key, starting with the one that is served."""
        found = self._by_topic.get((key.casefold(), (namespace or "").casefold()), ())
        return [card for card in self._active_first(found, now) if card.scope == scope]

    def current(self, card: Card) -> Card:
        """Gives the end of the chain of supersession."""
        seen = {card.key}
        while True:
            stated = (self.meant_by(card, name) for name in card.superseded_by)
            newer = (c for c in (*stated, *self._claims.get(card.key, ())) if c)
            if (successor := next((c for c in newer if c.key not in seen), None)) is None:
                return card
            card = successor
            seen.add(card.key)

    def claims_place_of(self, new: Card, old: Card) -> bool:
        """Says whether the new memory has the old one's topic key, or claims to supersede it."""
        if any(old in self.meant(new.scope, name, new.home) for name in new.supersedes):
            return True
        topics = {
            ((c.topic_key or "").casefold(), (c.namespace or "").casefold()) for c in (new, old)
        }
        return bool(new.topic_key and len(topics) == 1)

    def find(self, reference: str, now: float, scope: str | None = None) -> Card:
        """Finds a memory by id, citation, topic key, path or prefix of one id, in the project
        first.
        """
        return self.find_all(reference, now, scope)[0]

    def find_all(self, reference: str, now: float, scope: str | None = None) -> list[Card]:
        """Finds a memory as `find` does, with every copy of its file in the same store."""
        if not (name := bare_id(reference)):
            raise NotFoundError("no memory is named; give an id, a topic key or a path")
        path = name.replace("\\", "/").removeprefix("./")
        lookups: tuple[Callable[[], Iterable[Card]], ...] = (
            lambda: self._by_id.get(reference) or self._by_id.get(name, ()),
            lambda: self._formerly(name),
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
            if not found:
                continue
            copies = [card for card in found if is_copy(card, found[0])]
            others = [c for c in found if c.scope == found[0].scope and c not in copies]
            if others and not found[0].id.lower().startswith(name.lower()):
                names = ", ".join(card.path for card in found[:5])
                raise EngramError(f"'{name}' could mean {names}; give one of these paths")
            return copies
        where = f" in the {scope} store" if scope else ""
        raise NotFoundError(
            f"no memory{where} has the id or topic key '{clip(mask(name), 80)}'; "
            "find it with 'engram-md search'"
        )

    def _formerly(self, name: str) -> list[Card]:
        return self.meant(Scope.PROJECT, name) or self._by_former_id.get(name, [])

    def _at(self, path: str) -> list[Card]:
        """Finds files by a path from outside the store, whose folders must be those that lead to
        it.
        """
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
        """Finds an entity by its name or an alias, or a session's summary by the session's id."""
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
        """Lists the active cards, starting with the one that is served."""
        active = [card for card in cards if self.status(card, now) is Status.ACTIVE]
        return sorted(active, key=self._precedence, reverse=True)

    def _precedence(self, card: Card) -> tuple[int, float, str]:
        """Ranks by the nearest store, then own files before included ones, then the newest."""
        return -self._layers[card.scope, card.home, card.is_included], card.date or 0, card.path

    def _repeats(self, card: Card, earlier: Card) -> bool:
        if card.text_digest == earlier.text_digest:
            return True
        if earlier.is_included or FILE not in (copy := self.load(earlier)).extra:
            return False
        # An import points the links of its copies at each other.
        return without_link_targets(copy.body) == without_link_targets(self.load(card).body)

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
    def _by_former_id(self) -> dict[str, list[Card]]:
        found = defaultdict(list)
        for card in self.cards:
            for name in card.former_ids:
                found[name].append(card)
        return dict(found)

    @cached_property
    def _by_place(self) -> dict[str, Card]:
        if self.own is self:
            return {}
        return {self._id_of_place(c): c for c in self.cards if c.scope == Scope.PROJECT}

    @cached_property
    def _by_topic(self) -> dict[tuple[str, str], list[Card]]:
        found = defaultdict(list)
        for card in self.cards:
            if card.topic_key:
                found[card.topic_key.casefold(), (card.namespace or "").casefold()].append(card)
        return dict(found)

    @cached_property
    def _claims(self) -> dict[tuple[str, str], list[Card]]:
        """Maps a memory's key to the memories that say they supersede it."""
        found = defaultdict(list)
        for card in self.cards:
            for name in card.supersedes:
                for old in self.meant(card.scope, name, card.home):
                    if not is_copy(old, card) and self._may_displace(card, old):
                        found[old.key].append(card)
        return dict(found)

    @cached_property
    def _expiries(self) -> list[float]:
        return [card.expires for card in self.cards if card.expires is not None]


def _subject(card: Card) -> tuple[object, ...]:
    """Holds what a memory is called, and where and for whom it holds."""
    return card.title, card.type, card.scope, card.home, card.anchors, card.roles, card.namespace


def how_to_settle(old: Card, new: Card, ignored: Ignored) -> str:
    """Says what to do about two memories with one topic key."""
    if len(private := ignored([old.path, new.path])) == 1:
        return f"git ignores {min(private)}, so give that one another key"
    return f"run 'engram-md supersede {old.id} {new.id}'"


def is_copy(one: Card, other: Card) -> bool:
    """Says whether two have one id among the same store's own files, or among those it includes."""
    return len({(card.id, card.scope, card.home, card.is_included) for card in (one, other)}) == 1


def is_override(card: Card) -> bool:
    """Says whether the gate holds a memory back when it takes the place of another store's rule."""
    is_marked = card.type == RULE or OVERRIDE_TAG in card.tags
    return is_marked and bool(card.topic_key or card.supersedes)
