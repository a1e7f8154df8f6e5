"""Decides what decay does to each memory. It writes nothing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from engram_md.index.cards import Card
from engram_md.index.snapshot import Snapshot
from engram_md.lifecycle.past import Past
from engram_md.memory.dates import format_day, from_seconds
from engram_md.memory.model import STALE_TAG, Status
from engram_md.memory.retention import DAY, half_life, retention
from engram_md.repo.journal import Use
from engram_md.repo.settings import Settings

FOLD_DAYS = 30


class Finding(NamedTuple):
    kind: str
    """`decayed`, `expired`, `revived`, `stale`, `verified` (the tag is cleared) or `used`."""
    reason: str
    retention: float | None = None


@dataclass
class Ruling:
    card: Card
    findings: list[Finding] = field(default_factory=list)
    fields: dict[str, object] = field(default_factory=dict)
    tag: bool | None = None
    """Whether to add or remove the stale tag."""


@dataclass(frozen=True)
class Ageing:
    snapshot: Snapshot
    settings: Settings
    uses: Mapping[str, Use]
    past: Past
    now: float
    is_dormant: bool

    def rulings(self, cards: list[Card]) -> list[Ruling]:
        """For those of the cards that are to change."""
        cards = [
            card
            for card in cards
            if card.status in (Status.ACTIVE, Status.DECAYED) and not self.snapshot.successors(card)
        ]
        horizons = [self._edits_matter_since(card) for card in cards]
        windows = [(card.path, since) for card, since in zip(cards, horizons, strict=True)]
        month_ago = self.now - FOLD_DAYS * DAY
        self.past.fetch(windows + [(c.path, month_ago) for c in cards if self._is_fold_due(c)])
        rulings = map(self._rule, cards, horizons)
        return [ruling for ruling in rulings if ruling.findings]

    def _rule(self, card: Card, since: float) -> Ruling:
        ruling = Ruling(card)
        if card.expires is not None and card.expires <= self.now:
            ruling.fields["status"] = Status.EXPIRED
            ruling.findings.append(Finding("expired", f"its time ran out on {_day(card.expires)}"))
            return ruling
        edited = self.past.last_edit(card.path, since)
        if card.status == Status.DECAYED:
            self._revive(ruling, edited)
        else:
            self._fade(ruling, edited)
        if Status.ACTIVE in (card.status, ruling.fields.get("status")):
            self._tag(ruling, edited)
        self._fold(ruling)
        return ruling

    def _fade(self, ruling: Ruling, edited: float | None) -> None:
        card = ruling.card
        last = _latest(self._written(card), self._used(card), edited)
        left = self._retention(card, _latest(last, self.past.hidden_until.get(card.path)))
        if last is not None and left < self.settings.retention_floor and not self.is_dormant:
            left, floor = self._retention(card, last), self.settings.retention_floor
            reason = f"unused since {_day(last)}; retention {left:.3f} is under {floor:g}"
            ruling.fields["status"] = Status.DECAYED
            ruling.findings.append(Finding("decayed", reason, round(left, 4)))

    def _revive(self, ruling: Ruling, edited: float | None) -> None:
        card = ruling.card
        was_updated = card.created and card.updated and card.updated > card.created
        used, edited = self._used(card), _latest(edited, card.updated if was_updated else None)
        last = _latest(used, edited)
        left = self._retention(card, last)
        if card.pinned:
            reason = "it is pinned"
        elif last is not None and left >= self.settings.retention_floor:
            reason = f"{'used' if last == used else 'edited'} on {_day(last)}"
        else:
            return
        ruling.fields["status"] = Status.ACTIVE
        ruling.findings.append(Finding("revived", reason, round(left, 4)))

    def _tag(self, ruling: Ruling, edited: float | None) -> None:
        card = ruling.card
        if not _can_go_stale(card) or (updated := _latest(self._written(card), edited)) is None:
            return
        is_tagged = card.title.startswith(STALE_TAG)
        limit = self.now - self.settings.stale_days * DAY
        if is_tagged and updated > limit:
            ruling.tag = False
            ruling.findings.append(Finding("verified", f"updated on {_day(updated)}"))
        elif (
            not is_tagged and max(updated, self.past.hidden_until.get(card.path, updated)) <= limit
        ):
            ruling.tag = True
            ruling.findings.append(Finding("stale", f"not updated since {_day(updated)}"))

    def _fold(self, ruling: Ruling) -> None:
        """At most monthly, unless the status changes anyway."""
        card = ruling.card
        month_ago = self.now - FOLD_DAYS * DAY
        is_due = self._is_fold_due(card) and not self.past.was_folded(card.path, month_ago)
        if (is_due or "status" in ruling.fields) and (fields := self._unfolded(card)):
            use = self.uses[card.id]
            ruling.fields |= fields
            reason = f"{use.times:,} in all, the last on {_day(min(use.last, self.now))}"
            ruling.findings.append(Finding("used", reason))

    def _is_fold_due(self, card: Card) -> bool:
        is_recent = card.last_access and card.last_access > self.now - FOLD_DAYS * DAY
        return not is_recent and bool(self._unfolded(card))

    def _unfolded(self, card: Card) -> dict[str, object]:
        fields: dict[str, object] = {}
        if use := self.uses.get(card.id):
            day = min(use.last, self.now) // DAY * DAY
            if card.last_access is None or day > card.last_access:
                fields["last_access"] = from_seconds(day).date()
            if use.times > card.access_count:
                fields["access_count"] = use.times
        return fields

    def _edits_matter_since(self, card: Card) -> float:
        """An earlier edit could change no ruling, so its versions need not be read."""
        written, since = self._written(card), math.inf
        floor = self.settings.retention_floor
        known = self._retention(card, _latest(written, self._used(card)))
        if card.status == Status.DECAYED or known < floor:
            days = self._half_life(card)
            since = self.now + days * DAY * math.log2(floor) if days and floor else -math.inf
        limit = self.now - self.settings.stale_days * DAY
        if _can_go_stale(card) and (written is None or written <= limit):
            since = min(since, limit)
        return since

    def _written(self, card: Card) -> float | None:
        return _latest(card.updated, card.created) or self.past.added.get(card.path)

    def _used(self, card: Card) -> float | None:
        use = self.uses.get(card.id)
        return _latest(card.last_access, min(use.last, self.now) if use else None)

    def _half_life(self, card: Card) -> float | None:
        return half_life(card.type, card.importance, card.pinned, self.settings.half_lives)

    def _retention(self, card: Card, last_use: float | None) -> float:
        return retention(self._half_life(card), last_use, self.now)


def _can_go_stale(card: Card) -> bool:
    """An entity's title is the name by which links find it."""
    return bool(card.topic_key) and card.type != "entity"


def _latest(*times: float | None) -> float | None:
    return max((time for time in times if time is not None), default=None)


def _day(seconds: float) -> str:
    return format_day(from_seconds(seconds))
