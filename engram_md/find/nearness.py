"""Finds the memories about some files, the most specific first. It reads cards alone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple

from engram_md.code.anchors import parse_anchor
from engram_md.code.file_set import FileSet
from engram_md.code.trees import WorkTree
from engram_md.find.packages import Package
from engram_md.find.paths import AskedFiles
from engram_md.index.cards import Card
from engram_md.memory.globs import patterns_in
from engram_md.memory.model import Scope
from engram_md.stores.view import View

_OCCASIONS = ("session", "episode", "meeting", "progress")
"""Memories of these types list the files that were touched, and say nothing lasting about them."""
_PERSONAL = ("rule", "preference")
"""A global memory of any other type that names a file means that of some other project."""
_LEADING_MENTIONS = 3  # Many notes name a README or a manifest, and would leave rules no room.
_NAMED, _UNANCHORED = 0.9, 0.3


class Reach(IntEnum):
    """This says how a memory is tied to the files. The most specific way comes first."""

    ASKED_FOLDER = 0
    SYMBOL = 1
    FILE = 2
    NAME = 3
    FOLDER = 4
    GENERAL = 5
    PASSING = 6
    """These are further memories that name a file, and records of work somewhere in its folder."""


class Near(NamedTuple):
    card: Card
    reach: Reach
    score: float
    names: tuple[str, ...] = ()
    """The memory's text calls the files by these names.

    They are set only if no anchor is as near.
    """


class Audience(NamedTuple):
    """Leaves out what is marked as being for others. What is unmarked is for everyone."""

    role: str | None = None
    namespace: str | None = None

    def admits(self, card: Card) -> bool:
        role, namespace = self
        if role and card.roles and role.casefold() not in map(str.casefold, card.roles):
            return False
        return not namespace or (card.namespace or namespace).casefold() == namespace.casefold()


def audience_of(view: View) -> Audience:
    """Gives the role and namespace that are set where a host runs its hooks."""
    environ = view.caller.environ
    return Audience(environ.get("ENGRAM_MD_ROLE"), environ.get("ENGRAM_MD_NAMESPACE"))


def anchored(packages: Sequence[Package]) -> list[Near]:
    """Lists the memories with an anchor on the files, closest first."""
    found: list[Near] = []
    for asked, cards in packages:
        found += filter(None, map(_Anchors(asked).nearest, cards))
    return _once(sorted(found, key=lambda near: (-near.score, -near.card.importance)))


def memories_about(view: View, packages: Sequence[Package]) -> list[Near]:
    """Lists the memories that are anchored to the files or name them, and the general rules."""
    tree = WorkTree(view.main)
    found = (near for asked, cards in packages for near in _memories_about(tree, cards, asked))
    return _once(sorted(found, key=_order))


def _once(nears: Sequence[Near]) -> list[Near]:
    """A memory that holds in two packages keeps its first place."""
    first: dict[tuple[str, str], Near] = {}
    for near in nears:
        first.setdefault(near.card.key, near)
    return list(first.values())


def _memories_about(tree: WorkTree, cards: Sequence[Card], asked: AskedFiles) -> list[Near]:
    if not asked.files:
        return []
    anchors, names = _Anchors(asked), _Names(tree, asked)
    found = [near for card in cards if (near := _near(card, anchors, names))]
    found.sort(key=_order)
    mentions = (
        number
        for number, near in enumerate(found)
        if near.reach is Reach.NAME and near.card.type != "rule"
    )
    for number in [*mentions][_LEADING_MENTIONS:]:
        otherwise = _near(found[number].card, anchors, None)
        found[number] = otherwise or found[number]._replace(reach=Reach.PASSING)
    return found


def _near(card: Card, anchors: "_Anchors", names: "_Names | None") -> Near | None:
    if card.is_closed and not card.has_check:
        return None
    near = anchors.nearest(card)
    if near and near.reach < Reach.NAME:
        return near
    if not near and anchors.is_kept_out(card):  # Its text may name the files as the exception.
        return None
    if names and card.names and _may_name(card) and (used := names.among(card.names)):
        return Near(card, Reach.NAME, _NAMED, used)
    if near and card.type in _OCCASIONS:
        return near._replace(reach=Reach.PASSING)
    is_general = not card.anchors and (card.type == "rule" or card.has_check)
    return Near(card, Reach.GENERAL, _UNANCHORED) if is_general else near


def _may_name(card: Card) -> bool:
    return card.type in _PERSONAL if card.scope == Scope.GLOBAL else card.type not in _OCCASIONS


def _order(near: Near) -> tuple[float, ...]:
    card = near.card
    kind = 0 if card.type == "rule" else 2 if card.type in _OCCASIONS else 1
    in_title = any(name in card.title for name in near.names)
    # The fewer files a memory names, the more it is about each.
    breadth = len(card.names) if near.names else 0
    return near.reach, kind, -near.score, not in_title, -card.importance, breadth


class _Anchors:
    def __init__(self, asked: AskedFiles) -> None:
        self._files, self._paths = FileSet(asked.files), set(asked.paths)
        self._asked = asked.files
        self._folders = self._paths.difference(asked.files)
        self._place = cache(self._find_place)

    def nearest(self, card: Card) -> Near | None:
        places = [place for text in card.anchors if (place := self._place(text))]
        return Near(card, *min(places, key=lambda p: (p[0], -p[1]))) if places else None

    def is_kept_out(self, card: Card) -> bool:
        """Says whether an anchor with `!` leaves out every one of the files."""
        return any(
            all(patterns.verdict(file) is False for file in self._asked)
            for patterns in filter(None, map(patterns_in, card.anchors))
        )

    def _find_place(self, text: str) -> tuple[Reach, float] | None:
        anchor = parse_anchor(text)
        own = Reach.SYMBOL if anchor.symbol else Reach.FILE
        files = self._files.covered(anchor)
        if (file := next(files, None)) is None:
            # What it is about has gone from a folder that was asked for.
            is_inside = not self._paths.isdisjoint(_folders_above(anchor.path))
            if not is_inside or not anchor.is_inside:
                return None
            return (Reach.FOLDER, _UNANCHORED) if anchor.is_glob else (own, 1)
        if file == anchor.path:
            return own, 1
        reach = Reach.ASKED_FOLDER if anchor.path in self._folders else Reach.FOLDER
        if anchor.is_glob:
            return reach, anchor.closeness(file)
        return reach, max(map(anchor.closeness, [file, *files]))


class _Names:
    """A file goes by its path, and by any ending of that which fits no other file."""

    def __init__(self, tree: WorkTree, asked: AskedFiles) -> None:
        self._tree, self._files = tree, asked.files
        paths, root = {*asked.files, *asked.paths}, self._tree.root.as_posix()
        self._paths = {top + path for path in paths for top in ("", "/", f"{root}/")}
        self._endings = {ending for file in asked.files for ending in _endings(file)}

    def among(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(
            name
            for name in names
            if name in self._paths or (name in self._endings and self._bearers[name] == 1)
        )

    @cached_property
    def _bearers(self) -> Counter[str]:
        files = {*self._tree.files, *self._files}
        return Counter(ending for file in files for ending in _endings(file))


def _endings(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def _folders_above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])
