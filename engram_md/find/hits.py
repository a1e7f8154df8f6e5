"""Memories as results: with a score, how alive they are, and their drift."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from engram_md.code.anchors import Drift, DriftLevel
from engram_md.index.cards import Card
from engram_md.memory.concepts import stale_after
from engram_md.memory.dates import format_day
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope, Status, half_life, retention
from engram_md.repo.folder import Folder
from engram_md.repo.journal import Use
from engram_md.stores.usage import recorded_uses
from engram_md.stores.view import View

MOST_LEADS = 5


class RetentionState(NamedTuple):
    """This says how alive a memory is, by its file and this clone's journal together."""

    retention: float
    uses: int
    last_use: float | None
    half_life: float | None


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float = 0.0
    parts: Mapping[str, float] = field(default_factory=dict)
    """The score is the sum of these parts."""
    passages: tuple[int, ...] = ()
    """These are positions in `memory.passages`, the best match first."""
    similarity: float = 0.0
    retention: float = 1.0
    marks: tuple[str, ...] = ()
    """These warnings are shown beside the memory."""
    drift: Drift | None = None
    """This is the drift of the code that the memory is about, if the command looked."""
    needed_by: str | None = None
    """This is the id of the result that depends on the memory, when that is why it is given."""
    likelihood: float | None = None
    """This is the chance that it helps with the question, if answers were told from leads."""
    bearings: tuple[float, ...] = field(default=(), repr=False)
    """Each statement of a long answer has its chance here of being the one wanted."""
    why: str = field(default="", repr=False)
    """This says why the memory is an answer, a lead or neither, if that was asked for."""

    @property
    def id(self) -> str:
        return self.memory.id

    @property
    def title(self) -> str:
        return self.memory.title

    @property
    def type(self) -> str:
        return self.memory.type

    @property
    def status(self) -> Status:
        return self.memory.status

    @property
    def path(self) -> str:
        return self.memory.path


def retention_state(
    card: Card, use: Use | None, half_lives: Mapping[str, float], now: float
) -> RetentionState:
    times = (card.last_access, card.updated, card.created, use and use.last)
    last_use = max((time for time in times if time is not None), default=None)
    days = half_life(card.type, card.importance, card.pinned or card.is_included, half_lives)
    # Decay folds this clone's uses into the file, so adding the two would count them twice.
    uses = max(card.access_count, use.times if use else 0)
    return RetentionState(retention(days, last_use, now), uses, last_use, days)


def retention_states(view: View, cards: Sequence[Card]) -> list[RetentionState]:
    now = view.seconds
    homes = {(card.scope, card.home): card for card in cards}
    lives = {key: view.settings_of(view.folders.home_of(c)).half_lives for key, c in homes.items()}
    pairs = zip(cards, recorded_uses(view, cards), strict=True)
    return [retention_state(card, use, lives[card.scope, card.home], now) for card, use in pairs]


def hits_of(view: View, cards: Sequence[Card]) -> list[Hit]:
    """Makes hits of memories that were chosen by something other than a query."""
    pairs = zip(cards, retention_states(view, cards), strict=True)
    found = ((view.memory(card), alive.retention) for card, alive in pairs)
    return [Hit(m, retention=kept, marks=stale_marks(m, view.seconds)) for m, kept in found]


def stale_marks(memory: Memory, now: float) -> tuple[str, ...]:
    """Past its `stale_after` a memory is in doubt, not false, so it is served with a mark."""
    limit = stale_after(memory.extra)
    return (f"stale since {format_day(limit)}",) if limit and limit.timestamp() <= now else ()


def with_drift(view: View, hits: list[Hit]) -> list[Hit]:
    """Adds each hit's drift. The checker is not even imported unless a memory speaks of code."""
    folder = view.main
    if view.is_past or not any(_can_drift(folder, hit.memory) for hit in hits):
        return hits
    from engram_md.code.drift import DriftChecker

    with closing(DriftChecker(folder)) as code:
        drifts = code.drifts([hit.memory for hit in hits])
    return [
        replace(hit, drift=drift, marks=(*hit.marks, "drifted"))
        if drift.level is DriftLevel.BROKEN
        else replace(hit, drift=drift)
        for hit, drift in zip(hits, drifts, strict=True)
    ]


def _can_drift(folder: Folder, memory: Memory) -> bool:
    if memory.anchors or memory.fingerprint:
        return True
    from engram_md.code.claims import claims_of

    return bool(folder.repository and memory.scope is Scope.PROJECT and claims_of(memory))
