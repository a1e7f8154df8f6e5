"""The use of memories, which each store's journal keeps for this clone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from engram_md.index.cards import Card
from engram_md.memory.fields import Memory
from engram_md.repo.journal import Use, total_use
from engram_md.stores.view import View

M = TypeVar("M", Card, Memory)


def recorded_uses(view: View, cards: Sequence[Card]) -> list[Use | None]:
    if view.is_past:
        return [None] * len(cards)
    recorded = {}
    for own in _by_home(cards):
        journal = view.folders.home_of(own[0]).journal
        recorded[own[0].scope, own[0].home] = journal.uses([i for card in own for i in card.ids])
    return [total_use(recorded[card.scope, card.home], card.ids) for card in cards]


def renew(view: View, memories: Iterable[Memory]) -> None:
    """Records one use of each memory. Looking at the past is no use."""
    if view.is_past:
        return
    for own in _by_home(memories):
        ids = list(dict.fromkeys(memory.id for memory in own))
        view.folders.home_of(own[0]).journal.record_use(ids, view.seconds)


def _by_home(memories: Iterable[M]) -> Iterable[list[M]]:
    groups = defaultdict(list)
    for memory in memories:
        groups[memory.scope, memory.home].append(memory)
    return groups.values()
