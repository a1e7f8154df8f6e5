"""Memories as results: with a score, how alive they are, and their marks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from engram_md.code.anchors import Drift, DriftLevel
from engram_md.find.applicability import applies_to
from engram_md.index.cards import Card
from engram_md.memory.concepts import stale_after
from engram_md.memory.dates import format_day
from engram_md.memory.fields import Memory
from engram_md.memory.model import (
    MAY_BE_SUPERSEDED,
    MAY_SUPERSEDE,
    Scope,
    Status,
    half_life,
    retention,
)
from engram_md.memory.text import clip, one_line
from engram_md.repo.folder import Folder
from engram_md.repo.journal import Use
from engram_md.stores.usage import recorded_uses
from engram_md.stores.view import View

MOST_LEADS = 5
_STATUS_CHARACTERS = 80
_SURELY_IN_FORCE = ("", "active", "accepted")
"""These statuses spare loading the words of all the others."""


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
    applies_to: tuple[str, ...] = ()
    """An instruction that is for only some files has their paths or globs here."""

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


def hits_of(view: View, cards: Sequence[Card], is_patient: bool = False) -> list[Hit]:
    """Makes marked hits of memories that were chosen by something other than a query."""
    return with_marks(view, unmarked_hits(view, cards), is_patient=is_patient)


def unmarked_hits(view: View, cards: Sequence[Card]) -> list[Hit]:
    """Makes hits that must pass through `with_marks` before anybody reads them."""
    pairs = zip(cards, retention_states(view, cards), strict=True)
    return [Hit(view.memory(card), retention=alive.retention) for card, alive in pairs]


def with_marks(
    view: View, hits: Sequence[Hit], most_checked: int | None = None, is_patient: bool = False
) -> list[Hit]:
    """Adds to each hit where it applies, its drift, and every doubt that is known about it.

    Of the memories that speak of code, only the first `most_checked` are held against that code.
    A caller that `is_patient` waits for a long history to be searched for dead symbols.
    """
    drifts = _drifts(view, [hit.memory for hit in hits], most_checked, is_patient)
    places = applies_to(view, [hit.memory for hit in hits])
    marked = []
    for hit, place in zip(hits, places, strict=True):
        drift = drifts.get(hit.memory.key)
        marks = tuple(dict.fromkeys([*_doubts(view, hit.memory, drift), *hit.marks]))
        if drift or marks or place:
            hit = replace(hit, drift=drift, marks=marks, applies_to=place)
        marked.append(hit)
    return marked


def accepted_decisions(view: View, cards: Sequence[Card], most: int) -> list[Card]:
    """Picks the first few decisions that are more than proposals."""
    decisions = (card for card in cards if card.type == "decision")
    return list(islice((card for card in decisions if not _is_proposed(view.memory(card))), most))


def _is_proposed(memory: Memory) -> bool:
    return _status_mark(memory) == "proposed"


def _status_mark(memory: Memory) -> str | None:
    """Tells of an active record whose status says that it is not accepted, or may have ended."""
    if memory.status is not Status.ACTIVE or memory.status_text.lower() in _SURELY_IN_FORCE:
        return None
    if memory.type not in ("decision", "rule"):  # A task or a bug that is "open" is no proposal.
        return "proposed" if memory.status_text.lower().startswith(("propos", "draft")) else None
    from engram_md.formats.statuses import Meaning, read_line

    line = read_line(memory.status_text)
    if line.speaks_of_end:
        return f"status: {clip(one_line(memory.status_text), _STATUS_CHARACTERS)}"
    return "proposed" if line.opening is Meaning.PROPOSED else None


def _possible_successors(view: View, memory: Memory) -> list[str]:
    """Lists the records that replace some or all of this one, whichever of the two says so."""

    def claims() -> list[tuple[str, Card]]:
        cards = (card for card in view.snapshot.cards if card.relations)
        return [
            (to, card) for card in cards for name, to in card.relations if name == MAY_SUPERSEDE
        ]

    if memory.type != "decision" or memory.status is not Status.ACTIVE:
        return []
    newer = [card.id for to, card in view.snapshot.memo(MAY_SUPERSEDE, claims) if to == memory.id]
    return newer + [to for name, to in memory.relations if name == MAY_BE_SUPERSEDED]


def _doubts(view: View, memory: Memory, drift: Drift | None) -> Iterator[str]:
    if mark := _status_mark(memory):
        yield mark
    for newer in _possible_successors(view, memory):
        yield f"see the newer {newer}"
    if memory.negatives:
        yield "disputed"
    if drift and drift.stale:
        yield "drifted" if drift.level is DriftLevel.BROKEN else "changed"
    if (limit := stale_after(memory.extra)) and limit.timestamp() <= view.seconds:
        yield f"stale since {format_day(limit)}"


def _drifts(
    view: View, memories: Sequence[Memory], most: int | None, is_patient: bool
) -> dict[tuple[str, str], Drift]:
    """Gives drifts by key. The checker is not even imported unless a memory speaks of code."""
    if view.is_past:
        return {}
    about_code = (memory for memory in memories if _can_drift(view.main, memory))
    if not (checked := list(islice(about_code, most))):
        return {}
    if any(about_code):
        view.warn(
            f"only the first {len(checked):,} memories about code were checked against it; "
            "--drifted and --touched check them all"
        )
    from engram_md.code.drift import DriftChecker

    with closing(DriftChecker(view.main)) as code:
        found = dict(zip((memory.key for memory in checked), code.drifts(checked), strict=True))
        if any(memory.is_included for memory in checked):
            from engram_md.find.dead_references import dead_by_memory, with_dead

            for key, dead in dead_by_memory(code, checked, is_patient).items():
                found[key] = with_dead(found[key], dead)
    return found


def _can_drift(folder: Folder, memory: Memory) -> bool:
    if memory.anchors or memory.fingerprint:
        return True
    from engram_md.code.claims import claims_of

    if not (folder.repository and memory.scope is Scope.PROJECT):
        return False
    # A command or a link in an included file may be dead, though it makes no claim.
    may_name = memory.is_included and any(sign in memory.body for sign in ("`", "~~~", "/", ".md"))
    return may_name or bool(claims_of(memory))
