"""Tells what is relevant from what is merely nearest. Ranks alone cannot."""

import math

import numpy as np
from numpy.typing import NDArray

from engram_md.index.embedder import Floats

# Likeness is token match plus this much of the cosine, under MiniLM.
_COSINE_SHARE = 0.6
# The best likeness that an unrelated query reaches by chance grows with the number of passages.
# This line lies near its 95th percentile in stores of 20 and of 800.
_CHANCE = 0.32
_CHANCE_PER_LOG = 0.019
_MOST_CHANCE = 0.5
_EXACT_COVERAGE = 0.6
_LEAST_COVERAGE = 0.2  # Without vectors, the share of a query's weight that makes it on topic.
_BELOW_CHANCE = 0.14  # How far under that line a hit may be, once the query is on topic.
_SHARE_OF_BEST = 0.58  # 99% of the evidence in LoCoMo's top 20 is above this.
_SHARE_WITH_KEYWORD = 0.4
_HANDFUL = 5
_LEAST_AMONG_HANDFUL = 0.2  # Beside a good match. With none, the whole handful is given.


class Floor:
    def __init__(
        self, meaning: Floats, tokens: Floats, keywords: Floats, coverage: Floats, passages: int
    ) -> None:
        # An embedder without token vectors has its cosine stand in for them.
        self._likeness = (
            tokens if tokens.any() else _COSINE_SHARE * meaning
        ) + _COSINE_SHARE * meaning
        self._has_vectors = bool(meaning.any())
        self._keywords = keywords
        self._coverage = coverage
        self._chance = min(_CHANCE + _CHANCE_PER_LOG * math.log(max(passages, 20)), _MOST_CHANCE)

    @property
    def is_on_topic(self) -> bool:
        least = _EXACT_COVERAGE if self._has_vectors else _LEAST_COVERAGE
        return bool(self._likeness.max() >= self._chance or self._coverage.max() >= least)

    def passed(self, is_filtered: bool) -> NDArray[np.bool_]:
        """Which candidates are worth giving, if the query is about this store at all.

        Someone whose filters leave a handful of memories wants to see even the distant ones.
        """
        likeness, is_exact = self._likeness, self._coverage >= _EXACT_COVERAGE
        if not self._has_vectors:
            return np.asarray(
                is_exact | (self._keywords >= _SHARE_WITH_KEYWORD * self._keywords.max())
            )
        least = max(_SHARE_OF_BEST * likeness.max(), self._chance - _BELOW_CHANCE)
        if is_filtered and len(likeness) <= _HANDFUL:
            least = _LEAST_AMONG_HANDFUL if self.is_on_topic else -1
        has_keyword = (self._coverage > 0) & (likeness >= _SHARE_WITH_KEYWORD * likeness.max())
        return np.asarray(is_exact | has_keyword | (likeness >= least))
