"""`list`: memories, newest first. It does not count as use."""

from collections.abc import Collection
from enum import Enum

from engram_md.code.anchors import DriftLevel
from engram_md.find.filters import Filters, select
from engram_md.find.hits import Hit, hits_of, with_drift
from engram_md.index.cards import Card
from engram_md.memory.model import STALE_TAG
from engram_md.read.search import Results, checked_limit
from engram_md.stores.view import View


class Concern(Enum):
    """The most urgent first."""

    DRIFTED = DriftLevel.BROKEN
    STALE = STALE_TAG
    TOUCHED = DriftLevel.TOUCHED


def list_memories(
    view: View,
    containing: str | None,
    limit: int | None,
    filters: Filters | None,
    wanted: Collection[Concern] = (),
) -> Results:
    """With `wanted`, only the memories that are in doubt in one of those ways."""
    snapshot, now = view.snapshot, view.now
    cards = select(snapshot, filters or Filters(), now)
    if containing:
        text = containing.casefold()
        memories = ((card, snapshot.memory(card, now.timestamp())) for card in cards)
        cards = [
            card
            for card, m in memories
            if text
            in "\n".join(
                [m.id, m.path, m.type, m.title, m.summary, m.topic_key or "", *m.tags, m.body]
            ).casefold()
        ]
    most = len(cards) if limit is None else checked_limit(limit)
    if wanted:
        hits = _of_concern(view, cards, wanted)
        return Results(hits[:most], omitted=len(hits[most:]), with_reasons=True)
    return Results(hits_of(view, cards[:most]), omitted=len(cards[most:]))


def _of_concern(view: View, cards: list[Card], wanted: Collection[Concern]) -> list[Hit]:
    if {*wanted} == {Concern.STALE}:
        cards = [card for card in cards if card.title.startswith(STALE_TAG)]
    hits = with_drift(view, hits_of(view, cards))
    ordered = (hit for way in Concern if way in wanted for hit in hits if _is(hit, way))
    return list({hit.memory.key: hit for hit in ordered}.values())


def _is(hit: Hit, way: Concern) -> bool:
    if way is Concern.STALE:
        return hit.title.startswith(STALE_TAG)
    return hit.drift is not None and hit.drift.level is way.value
