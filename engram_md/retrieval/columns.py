"""The cards' dates and sessions as arrays."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engram_md.index.cards import Card
from engram_md.index.embedder import Floats
from engram_md.memory.retention import DAY
from engram_md.retrieval.periods import Period

# Things are written down in the days after they happen, so those count for a part.
AFTERMATH_DAYS = 8
AFTERMATH_SHARE = 0.6


class Columns:
    def __init__(self, cards: Sequence[Card]) -> None:
        self._cards = cards
        self.created = np.array([card.created for card in cards], float)
        """NaN where unknown."""
        numbers: dict[tuple[str, str], int] = {}
        self.session = np.array(
            [
                numbers.setdefault((card.scope, card.session), len(numbers) + 1)
                if card.session
                else 0
                for card in cards
            ],
            np.int64,
        )
        """0 for none."""
        self.place = np.empty(len(cards), np.int64)
        """Consecutive for consecutive memories of one session."""
        self._by_place = np.lexsort((self.created, self.session))
        self.place[self._by_place] = np.arange(len(cards))

    def beside(self, cards: NDArray[np.int64], distances: Sequence[int]) -> NDArray[np.int64]:
        """The memories at those distances from any of the cards, within their sessions."""
        cards = cards[self.session[cards] > 0]
        places = (self.place[cards][:, None] + distances).clip(0, len(self.place) - 1)
        near = self._by_place[places]
        return np.asarray(near[self.session[near] == self.session[cards][:, None]])

    @cached_property
    def updated(self) -> Floats:
        return np.array([card.updated for card in self._cards], float)

    @cached_property
    def _positions(self) -> dict[tuple[str, str], int]:
        return {(card.scope, card.path): n for n, card in enumerate(self._cards)}

    def marking(self, cards: Sequence[Card]) -> Floats:
        """1 for each of those cards, else 0."""
        marks = np.zeros(len(self._cards), np.float32)
        found = (self._positions.get((card.scope, card.path)) for card in cards)
        marks[[position for position in found if position is not None]] = 1
        return marks

    def nearness(self, periods: Sequence[Period]) -> Floats:
        """1 for a memory made or updated within a period, less just after one, else 0."""
        near = np.zeros(len(self.created), np.float32)
        for period in periods:
            start, end = period.start.timestamp(), period.end.timestamp()
            for times in (self.created, self.updated):
                found = np.flatnonzero((times >= start) & (times < end + AFTERMATH_DAYS * DAY))
                shares = np.where(times[found] < end, 1, AFTERMATH_SHARE)
                near[found] = np.maximum(near[found], shares)
        return near
