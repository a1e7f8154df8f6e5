"""Which memories a command looks at. Each filter is declared once.

Its test, its flag and its inline form in a query all come from the annotations of `Filters`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from engram_md.errors import UsageError
from engram_md.index.cards import Card
from engram_md.index.snapshot import Snapshot
from engram_md.memory.dates import as_utc, parse_date, parse_duration
from engram_md.memory.model import Scope, Status, canonical_type
from engram_md.memory.readers import read_list

Words = str | Sequence[str]


Test = Callable[[Card], bool]


class Filter(NamedTuple):
    help: str
    metavar: str | None = None
    test: Callable[[Any, datetime], Test] | None = None
    """This makes the test from the given value and the time.

    It is None for a filter that `filter_mask` applies itself.
    """
    choices: tuple[str, ...] = ()
    is_date: bool = False


def _of_type(names: Sequence[str], _: datetime) -> Test:
    types = set(map(canonical_type, names))
    return lambda card: card.type in types


def _with_tags(names: Sequence[str], _: datetime) -> Test:
    tags = {tag.removeprefix("#") for tag in names}
    return lambda card: tags.issubset(map(str.casefold, card.tags))


def _on_topic(start: str, _: datetime) -> Test:
    """People name the topic, and leave out the family that its key begins with."""
    part = re.compile("(?:^|[:/])" + re.escape(start.rstrip("*").casefold()))
    return lambda card: bool(card.topic_key and part.search(card.topic_key.casefold()))


def _in_session(session: str, _: datetime) -> Test:
    return lambda card: bool(card.session) and session in ("*", card.session)


def _for_role(names: Sequence[str], _: datetime) -> Test:
    roles = set(names)
    return lambda card: not roles.isdisjoint(map(str.casefold, card.roles))


def _in_namespace(name: str, _: datetime) -> Test:
    namespace = name.casefold()
    return lambda card: (card.namespace or "").casefold() == namespace


def _in_scope(scope: str, _: datetime) -> Test:
    return lambda card: card.scope == scope


def _after(given: datetime | str, now: datetime) -> Test:
    start = parse_moment(given, now, "after").timestamp()
    return lambda card: card.date is not None and card.date >= start


def _before(given: datetime | str, now: datetime) -> Test:
    end = parse_moment(given, now, "before").timestamp()
    return lambda card: card.date is not None and card.date < end


@dataclass(frozen=True)
class Filters:
    """A memory must pass every filter given. Of several types, roles or statuses it needs one;
    of several tags, all."""

    # Programs may give these by position, so a new one goes at the end.
    type: Annotated[Words, Filter("Only this type. Repeatable.", "TYPE", _of_type)] = ()
    tag: Annotated[Words, Filter("Only with this tag. Repeatable.", "TAG", _with_tags)] = ()
    topic: Annotated[
        str | None, Filter("Only topic keys with a part that starts so.", "PREFIX", _on_topic)
    ] = None
    session: Annotated[
        str | None, Filter("Only from this session; * for any.", "ID", _in_session)
    ] = None
    role: Annotated[Words, Filter("Only for this role.", "ROLE", _for_role)] = ()
    namespace: Annotated[str | None, Filter("Only in this namespace.", "NAME", _in_namespace)] = (
        None
    )
    status: Annotated[Words, Filter("Only with this status.", choices=(*map(str, Status),))] = ()
    scope: Annotated[
        str | None, Filter("Only from this store.", None, _in_scope, (*map(str, Scope),))
    ] = None
    after: Annotated[
        datetime | str | None,
        Filter("Dated on or after this; also an age, as 7d.", "DATE", _after, is_date=True),
    ] = None
    before: Annotated[
        datetime | str | None, Filter("Dated before this.", "DATE", _before, is_date=True)
    ] = None
    all: Annotated[bool, Filter("Include retired memories.")] = False

    def __post_init__(self) -> None:
        for name, about in FILTERS.items():
            given = getattr(self, name)
            if name in LIST_FILTERS:
                items = read_list(given if isinstance(given, str) else ",".join(given or ()))
                given = tuple(item.casefold() for item in items)
                object.__setattr__(self, name, given)
            for word in given if name in LIST_FILTERS else [given]:
                if about.choices and word not in (None, *about.choices):
                    raise UsageError(f"unknown {name} '{word}'; use {_any_of(about.choices)}")

    @property
    def depends_on_time(self) -> bool:
        return any(FILTERS[name].is_date for name, _ in self._given())

    @property
    def narrows(self) -> bool:
        return any(value for name, value in self._given() if name != "all")

    def joined(self, other: "Filters") -> "Filters":
        """Combines two sets of filters. Lists are joined, and elsewhere `other` wins."""
        changes = {
            name: getattr(self, name) + value if isinstance(value, tuple) else value
            for name, value in other._given()
        }
        return replace(self, **changes)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return " ".join(
            f"{name}:{','.join(value) if isinstance(value, tuple) else value}"
            for name, value in self._given()
        )

    def _given(self) -> list[tuple[str, object]]:
        return [(f.name, value) for f in fields(self) if (value := getattr(self, f.name))]


FILTERS: dict[str, Filter] = {
    name: hint.__metadata__[0] for name, hint in Filters.__annotations__.items()
}
LIST_FILTERS = {about.name for about in fields(Filters) if about.default == ()}
SWITCHES = {about.name for about in fields(Filters) if about.default is False}
"""These filters take no value, and so have no inline form."""


def filter_mask(snapshot: Snapshot, filters: Filters, now: datetime) -> list[bool]:
    """Says for each of the snapshot's cards whether it passes the filters."""
    seconds = now.timestamp()
    # Hiding a global memory behind the project's on the same topic makes no sense in its own scope.
    if filters.status or (filters.scope == Scope.GLOBAL and not filters.all):
        wanted = filters.status or (Status.ACTIVE,)
        passed = [snapshot.status(card, seconds) in wanted for card in snapshot.cards]
    else:
        passed = [True] * len(snapshot.cards) if filters.all else snapshot.served_once(seconds)
    for name, about in FILTERS.items():
        if about.test and (given := getattr(filters, name)):
            test = about.test(given, now)
            passed = [ok and test(card) for ok, card in zip(passed, snapshot.cards, strict=True)]
    return passed


def select(snapshot: Snapshot, filters: Filters, now: datetime) -> list[Card]:
    """Lists the memories that pass the filters, newest first."""
    pairs = zip(snapshot.cards, filter_mask(snapshot, filters, now), strict=True)
    return sorted((card for card, ok in pairs if ok), key=lambda card: -(card.date or 0))


def parse_moment(given: datetime | str, now: datetime, name: str) -> datetime:
    """Reads a date, a month, a year, or an age counted back from now."""
    if isinstance(given, datetime):
        return as_utc(given)
    if (age := parse_duration(given)) is not None:
        return now - age
    try:
        return parse_date(given + {4: "-01-01", 7: "-01"}.get(len(given), ""))
    except ValueError as error:
        raise UsageError(f"{name}: cannot read '{given}': {error}") from None


def _any_of(choices: Sequence[str]) -> str:
    return " or ".join(choices) if len(choices) == 2 else f"one of {', '.join(choices)}"
