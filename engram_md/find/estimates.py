"""The regressions that turn a ranking into likelihoods, and the signals that they weigh.

A high score says little by itself: where memories are dense and alike, anything scores high. So
each estimate also goes by how far a match leads the pack of those behind it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engram_md.find.rank import Match, Ranking
from engram_md.find.signals import Asked, rarity
from engram_md.index import analyzer
from engram_md.index.corpus import Corpus
from engram_md.index.embeddings import vectors_of
from engram_md.index.segments import Rows


class Weights(NamedTuple):
    """These are the weights of three regressions. `python -m benchmarks.fit` prints them."""

    answerable: tuple[float, ...]
    """These weigh `answerable_signals` into the log-odds that the store has an answer."""
    among: tuple[float, ...]
    """These weigh `candidate_signals` into the log-odds of one memory against another."""
    unasked: tuple[float, ...]
    """These weigh `unasked_signals` into the log-odds that a memory helps with a prompt."""


WITH_MODEL = Weights(
    answerable=(-4.96, 7.2, 1.9, 1.21, -7.0),
    among=(13.65, 2.21),
    unasked=(-3.3, 8.84, 4.64, 0.98, -0.81, -2.09),
)
KEYWORDS_ONLY = Weights(
    answerable=(-1.68, -1.74, 12.27, 0.67, -0.18),
    among=(21.44, 9.38),
    unasked=(-0.76, 18.63, -0.7, 2.19, -1.55, -2.26),
)
UNASKED_CANDIDATES = 3
# Past the lengths that were fitted, more words must not make an answer likelier.
_MOST_WORDS = 30
_MOST_SHARED = 12.5  # Three rare words. A text that shares more than that is merely long.
_FEW_TERMS = 2
# Of the labelled questions whose best match has all their terms, or this score, over 95% have an
# answer.
_PLAIN_SCORE = 0.8
_PLAIN_MATCH = 0.95
_MOST_CROWDING = 0.48  # That of the most crowded store that was fitted.
_SAMPLED = 512
_PROBES = 128
_NEIGHBOURS = 8
_ABSENT_NEIGHBOUR = 0.25  # The usual cosine of a memory's neighbours in a store of 20.


def answerable(corpus: Corpus, asked: Asked, ranking: Ranking) -> float:
    """Estimates the likelihood that the store has an answer at all.

    Where many memories match well, none leads, so a match that leaves no doubt needs no lead.
    """
    found = _likelihood(_weights(asked).answerable, answerable_signals(corpus, asked, ranking))
    best = ranking.matches[0]
    has_every_term = 0 < len(_shared_terms(corpus, asked, best)) == len(asked.terms)
    return max(found, _PLAIN_MATCH) if has_every_term or best.score >= _PLAIN_SCORE else found


def shares(asked: Asked, scores: Sequence[float]) -> list[float]:
    """Says how likely each is to be an answer, as a share of how likely the first is."""
    sharpness = float(np.dot(_weights(asked).among, candidate_signals(1, asked)))
    return [math.exp(sharpness * (score - scores[0])) for score in scores]


def unasked(corpus: Corpus, asked: Asked, ranking: Ranking) -> dict[int, float]:
    """Estimates for each of the best few, by its card, how likely it is to be welcome unasked."""
    weights = _weights(asked).unasked
    return {
        match.card: _likelihood(weights, unasked_signals(corpus, asked, ranking, match))
        for match in ranking.matches[:UNASKED_CANDIDATES]
    }


def answerable_signals(corpus: Corpus, asked: Asked, ranking: Ranking) -> tuple[float, ...]:
    """A score is a mean over the question's tokens, so chance leads by less among more of them.

    Without vectors, the number of passages stands in for how crowded the store is.
    """
    best = ranking.matches[0].score
    lead = (best - ranking.pack) * math.sqrt(min(_breadth(asked), _MOST_WORDS))
    rivalry = crowding(corpus, ranking) if asked.embedding else math.log(ranking.passages)
    return 1, best, lead, _log_words(asked), rivalry


def candidate_signals(score: float, asked: Asked) -> tuple[float, ...]:
    """The more words are asked, the closer together the scores lie, and the more a gap says."""
    return score, score * _log_words(asked)


def unasked_signals(
    corpus: Corpus, asked: Asked, ranking: Ranking, match: Match
) -> tuple[float, ...]:
    """Gives the match's lead and similarity, the rarity of the terms that its best passage shares
    with the text, that passage's length, and whether the text is too short to have a subject."""
    terms = _shared_terms(corpus, asked, match)
    shared = sum(rarity(len(corpus.postings(term)[0]), corpus.row_total) for term in terms)
    is_short = len(asked.terms) <= _FEW_TERMS
    if not asked.embedding:  # Two shared terms are then as much evidence as is usually had.
        is_short = is_short and len(terms) < _FEW_TERMS
    return (
        1,
        match.score - ranking.pack,
        match.similarity,
        math.log1p(min(shared, _MOST_SHARED)),
        math.log1p(corpus.lengths[_best_row(corpus, match)]),
        is_short,
    )


def crowding(corpus: Corpus, ranking: Ranking) -> float:
    """Measures the mean cosine between a memory and its nearest neighbours.

    It is about 0.3 where each note has a subject of its own, and 0.5 where many share one.
    """
    if corpus.backlog:  # Only what was measured is sure to have been embedded.
        return _crowding_of(corpus, np.array([_best_row(corpus, m) for m in ranking.matches]))

    def of_sample() -> float:
        texts = corpus.text_of_card[corpus.counts[corpus.text_of_card] > 0]
        texts = texts[:: math.ceil(len(texts) / _SAMPLED)]
        return _crowding_of(corpus, corpus.starts[texts] + corpus.counts[texts] // 2)

    assert corpus.embedder
    return corpus.snapshot.memo(("crowding", corpus.embedder.name), of_sample)


def _crowding_of(corpus: Corpus, rows: Rows) -> float:
    vectors = vectors_of(corpus.stored(np.unique(rows)))
    probes = vectors[:: math.ceil(len(vectors) / _PROBES)]
    nearest = np.sort(probes @ vectors.T)[:, -_NEIGHBOURS - 1 : -1]
    absent = _NEIGHBOURS - nearest.shape[1]
    found = float(nearest.sum(axis=1).mean() + absent * _ABSENT_NEIGHBOUR) / _NEIGHBOURS
    return min(found, _MOST_CROWDING)


def _shared_terms(corpus: Corpus, asked: Asked, match: Match) -> list[str]:
    row = _best_row(corpus, match)
    return [term for term in asked.terms if row in corpus.postings(term)[0]]


def _best_row(corpus: Corpus, match: Match) -> int:
    return int(corpus.starts[corpus.text_of_card[match.card]]) + match.passages[0]


def _breadth(asked: Asked) -> float:
    """Says how many tokens of equal weight the question amounts to."""
    if asked.token_weights is None:
        return len(asked.terms)
    return 1 / float(asked.token_weights @ asked.token_weights)


def _log_words(asked: Asked) -> float:
    words = analyzer.words(asked.text)
    count = sum(len(word) / 2 if analyzer.is_unspaced(word) else 1 for word in words)
    return math.log(min(max(count, 1), _MOST_WORDS))


def _weights(asked: Asked) -> Weights:
    return WITH_MODEL if asked.embedding else KEYWORDS_ONLY


def _likelihood(weights: Sequence[float], signals: Sequence[float]) -> float:
    return (1 + math.tanh(np.dot(weights, signals) / 2)) / 2
