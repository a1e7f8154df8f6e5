"""The regressions that turn a ranking into likelihoods, and the signals that they weigh.

A high score says little by itself: where memories are dense and alike, anything scores high. So
each estimate also goes by how far a match leads the pack of those behind it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engram_md.find.rank import PACK, Match, Ranking
from engram_md.find.signals import Asked, rarity, terms_of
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
    answerable=(-4.71, 7.81, 1.25, 1.28, -8.09),
    among=(13.45, 2.77),
    unasked=(-4.9, 7.97, 5.96, 0.65, 4.48, -0.39, -1.81),
)
KEYWORDS_ONLY = Weights(
    answerable=(-2.19, 1.57, 9.8, 0.87, -0.17),
    among=(19.72, 10.32),
    unasked=(-2.66, 15.49, -0.93, 1.34, 8.13, -0.73, -1.45),
)
_UNASKED_CANDIDATES = 3
_TERMS_ADDED = 10  # To a passage's length, or one word would be much of a one-line memory.
# Past the lengths that were fitted, more words must not make an answer likelier.
_MOST_WORDS = 30
_MOST_SHARED = 12.5  # Three rare words. A text that shares more than that is merely long.
_FEW_TERMS = 2
# Of the labelled questions whose best match has all their terms, or this score, over 95% have an
# answer.
_PLAIN_SCORE = 0.8
_PLAIN_MATCH = 0.95
_COMMONEST = 1000  # English words, among which are "know", "work" and "anything".
_SHORT = 2  # Passages.
_MOST_RIVALS = 3  # So that a store that is sure to have an answer gives one.
_USUAL_CROWDING = 0.32  # That of the labelled stores in which each note has its own subject.
_MOST_CROWDING = 0.48  # That of the most crowded store that was fitted.
_SAMPLED = 512
_PROBES = 128
_NEIGHBOURS = 8
_ABSENT_NEIGHBOUR = 0.25  # The usual cosine of a memory's neighbours in a store of 20.


def first_likelihood(corpus: Corpus, asked: Asked, ranking: Ranking) -> float:
    """Estimates the likelihood that the best match is an answer.

    Where many memories match well, none leads, so a match that leaves no doubt needs no lead.
    """
    best = ranking.matches[0]
    found = _likelihood(_weights(asked).answerable, answerable_signals(corpus, asked, ranking))
    if best.score >= _PLAIN_SCORE or _have_all(corpus, [best], asked.terms):
        return max(found, _PLAIN_MATCH)
    if not asked.embedding or is_long(corpus, best):
        return found
    if _is_on_a_broad_subject(corpus, asked, ranking):
        return max(found, _PLAIN_MATCH)
    # Among many short notes on one subject, a near miss reads like an answer. A tie there means
    # that it is unknown which one answers, so the rivals divide the likelihood among them.
    rivals = min(sum(shares(asked, [match.score for match in ranking.matches])), _MOST_RIVALS)
    degree = np.interp(crowding(corpus, ranking), (_USUAL_CROWDING, _MOST_CROWDING), (0, 1))
    return float(found / rivals**degree)


def is_long(corpus: Corpus, match: Match) -> bool:
    return bool(corpus.counts[corpus.text_of_card[match.card]] > _SHORT)


def shares(asked: Asked, scores: Sequence[float]) -> list[float]:
    """Says how likely each is to be an answer, as a share of how likely the first is."""
    sharpness = float(np.dot(_weights(asked).among, candidate_signals(1, asked)))
    return [math.exp(sharpness * (score - scores[0])) for score in scores]


def unasked(corpus: Corpus, asked: Asked, ranking: Ranking) -> dict[int, float]:
    """Estimates for each of the best few, by its card, how likely it is to be welcome unasked."""
    weights = _weights(asked).unasked
    pairs = zip(ranking.matches, unasked_signals(corpus, asked, ranking), strict=False)
    return {match.card: _likelihood(weights, signals) for match, signals in pairs}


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


def unasked_signals(corpus: Corpus, asked: Asked, ranking: Ranking) -> Iterator[tuple[float, ...]]:
    """Yields the signals of each of the best few matches.

    A score is a mean over the text's words, so a long prompt dilutes it. The overlap is not
    diluted: it is the rarity of the shared terms for each term of the passage.
    """
    matches = ranking.matches[: PACK.stop]
    rows = np.array([_best_row(corpus, match) for match in matches], np.int64)
    lengths = corpus.lengths[rows]
    shared, counts = np.zeros((2, len(rows)))
    for term in asked.terms:
        having = corpus.postings(term)[0]
        has_it = np.isin(rows, having)
        shared += has_it * rarity(len(having), corpus.row_total)
        counts += has_it
    overlaps = shared / (lengths + _TERMS_ADDED)
    pack_overlap = overlaps[PACK.start :].sum() / len(PACK)
    for n, match in enumerate(matches[:_UNASKED_CANDIDATES]):
        is_short = len(asked.terms) <= _FEW_TERMS
        if not asked.embedding:  # Two shared terms are then as much evidence as is usually had.
            is_short = is_short and counts[n] < _FEW_TERMS
        yield (
            1,
            match.score - ranking.pack,
            match.similarity,
            math.log1p(min(shared[n], _MOST_SHARED)),
            overlaps[n] - pack_overlap,
            math.log1p(lengths[n]),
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


def _is_on_a_broad_subject(corpus: Corpus, asked: Asked, ranking: Ranking) -> bool:
    """Says whether each of the best few has every word of the question but the commonest.

    So "what do we know about deposits?" asks for no more than "deposits" does.
    """
    assert corpus.embedder
    rank, best = corpus.embedder.frequency_rank, ranking.matches[:_MOST_RIVALS]
    words = [word for word in analyzer.words(asked.text) if (rank(word) or math.inf) > _COMMONEST]
    return len(best) == _MOST_RIVALS and _have_all(corpus, best, terms_of(corpus, " ".join(words)))


def _have_all(corpus: Corpus, matches: Sequence[Match], terms: Sequence[str]) -> bool:
    rows = [_best_row(corpus, match) for match in matches]
    return bool(terms) and all(np.isin(rows, corpus.postings(term)[0]).all() for term in terms)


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
