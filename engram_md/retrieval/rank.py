"""The one retrieval path: from a query to relevant memories, best first."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engram_md.index import analyzer
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Floats
from engram_md.retrieval import evidence
from engram_md.retrieval.bm25 import KeywordScores, keyword_scores
from engram_md.retrieval.columns import Columns
from engram_md.retrieval.filters import passes
from engram_md.retrieval.query import Query

SHORTLIST = 100

# Weights and floors were chosen together on the sets in docs/benchmarks.md. Every signal is on
# a scale of its own that does not depend on the store's size, so the floors mean the same in a
# store of three memories as in one of 100,000.
KEYWORDS = 0.25
MEANING = 0.35
TOKENS = 1.0
SUBJECT = 0.1
DATE = 0.2
ENTITY = 0.2
NEIGHBOURS = {-2: 0.2, -1: 0.4, 1: 0.15, 2: 0.15}
"""The share of a memory's lead that goes to those around it: -1 is from the one before."""
SESSION = 0.3
BASELINE = 50

ON_TOPIC_TOKENS = 0.30
ON_TOPIC_MEANING = 0.45
ON_TOPIC_COVERAGE = 0.6
FLOOR_TOKENS = 0.2
FLOOR_SHARE = 0.4


class Match(NamedTuple):
    card: int
    """A position among the snapshot's cards."""
    parts: dict[str, float]
    """They add up to the relevance."""
    passages: tuple[int, ...]
    """The best ones first."""
    similarity: float
    """The cosine with the best passage, or without a model the share of keywords found."""


class _Measured(NamedTuple):
    """One value for each candidate memory."""

    cards: NDArray[np.int64]
    keywords: Floats
    meaning: Floats
    tokens: Floats
    coverage: Floats
    subject: Floats
    passages: list[tuple[int, ...]]


def rank(
    corpus: Corpus, query: Query, now: datetime, count: int, only_relevant: bool = True
) -> list[Match]:
    snapshot = corpus.snapshot
    columns = snapshot.memo("columns", lambda: Columns(snapshot.cards))
    allowed, allowed_rows = _allowed(corpus, query, now)
    text = " ".join([query.text, *query.also])
    embedding = next(corpus.embedder.embed([text])) if corpus.embedder else None
    scores = keyword_scores(corpus, dict.fromkeys(analyzer.terms(text)))
    keywords = evidence.keyword_evidence(corpus, scores)
    dated = columns.nearness(query.periods) if query.periods else None
    bonus = None if dated is None else _by_row(corpus, dated) * DATE * 2
    linked = columns.marking(query.linked) if query.linked else None
    quick = keywords if linked is None else keywords + _by_row(corpus, linked) * ENTITY
    rows = evidence.shortlist(
        corpus, embedding, quick, bonus, allowed_rows, max(SHORTLIST, 2 * count)
    )
    if not len(rows):
        return []
    found = evidence.measure(corpus, text, embedding, rows)
    measured = _by_memory(corpus, found, keywords, scores, allowed)
    parts = _weighed(measured, columns, dated)
    if linked is not None:
        parts["entity"] = ENTITY * linked[measured.cards]
    total = np.sum([*parts.values()], axis=0)
    keep = _relevant(measured, total, query) if only_relevant else np.ones(len(total), bool)
    if linked is not None:
        keep |= linked[measured.cards] > 0
    similarity = measured.meaning if embedding else measured.coverage
    order = [n for n in np.argsort(-total, kind="stable").tolist() if keep[n]][:count]
    listed = {name: values.tolist() for name, values in parts.items()}
    return [
        Match(
            int(measured.cards[n]),
            {name: values[n] for name, values in listed.items()},
            measured.passages[n],
            float(similarity[n]),
        )
        for n in order
    ]


def _allowed(
    corpus: Corpus, query: Query, now: datetime
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Cards and rows that pass the filters, which apply before anything is cut off."""
    snapshot, filters = corpus.snapshot, query.filters
    moment = now if filters.after or filters.before else snapshot.era(now.timestamp())
    cards = snapshot.memo((filters, moment), lambda: np.array(passes(snapshot, filters, now), bool))
    return cards, corpus.rows_of(cards)


def _by_row(corpus: Corpus, by_card: Floats) -> Floats:
    by_text = np.zeros(len(corpus.counts), np.float32)
    named = np.flatnonzero(by_card)
    np.maximum.at(by_text, corpus.text_of_card[named], by_card[named])
    return by_text[corpus.text_of_row]


def _by_memory(
    corpus: Corpus,
    found: evidence.Evidence,
    keywords: Floats,
    scores: KeywordScores,
    allowed: NDArray[np.bool_],
) -> _Measured:
    """A memory has the best of its passages for each signal."""
    own = KEYWORDS * keywords[found.rows] + MEANING * found.meaning + TOKENS * found.tokens
    texts, owner = np.unique(corpus.text_of_row[found.rows], return_inverse=True)
    passages: list[list[int]] = [[] for _ in texts]
    order = np.argsort(-own, kind="stable")
    numbers = found.rows - corpus.starts[texts][owner]
    for text, number in zip(owner[order].tolist(), numbers[order].tolist(), strict=True):
        passages[text].append(number)
    best = np.zeros((3, len(texts)), np.float32)
    for into, values in zip(best, (keywords[found.rows], found.meaning, found.tokens), strict=True):
        np.maximum.at(into, owner, values)
    is_candidate = np.zeros(len(corpus.counts), bool)
    is_candidate[texts] = True
    cards = np.flatnonzero(is_candidate[corpus.text_of_card] & allowed)
    of_card = corpus.text_of_card[cards]
    at = np.searchsorted(texts, of_card)
    return _Measured(
        cards,
        best[0, at],
        best[1, at],
        best[2, at],
        scores.coverage[of_card],
        scores.subject[of_card],
        [tuple(passages[n]) for n in at.tolist()],
    )


def _weighed(measured: _Measured, columns: Columns, dated: Floats | None) -> dict[str, Floats]:
    parts = {
        "keywords": KEYWORDS * measured.keywords,
        "meaning": MEANING * measured.meaning,
        "tokens": TOKENS * measured.tokens,
    }
    own = np.sum([*parts.values()], axis=0)
    parts["subject"] = SUBJECT * measured.subject
    if dated is not None:
        parts["date"] = DATE * dated[measured.cards]
    parts["session"] = _from_session(own, measured.cards, columns)
    return parts


def _from_session(own: Floats, cards: NDArray[np.int64], columns: Columns) -> Floats:
    """An answer often sits next to the memory that has the question's words."""
    sessions, places = columns.session[cards], columns.place[cards]
    shared = np.zeros(len(own), np.float32)
    if not (sessions > 0).any():
        return shared
    lead = np.maximum(own - np.percentile(own, 100 - BASELINE), 0)
    together = (sessions[:, None] == sessions) & (sessions > 0)
    apart = places - places[:, None]
    for distance, share in NEIGHBOURS.items():
        shared += share * (together & (apart == distance)) @ lead
    # A memory outside any session counts as a session of its own, so it is not put behind.
    best = np.maximum((together * lead).max(axis=1), lead)
    return np.asarray(shared + SESSION * best, np.float32)


def _relevant(measured: _Measured, total: Floats, query: Query) -> NDArray[np.bool_]:
    strong = (
        (measured.tokens >= ON_TOPIC_TOKENS)
        | (measured.meaning >= ON_TOPIC_MEANING)
        | (measured.coverage >= ON_TOPIC_COVERAGE)
    )
    if not strong.any() and (query.is_strict or not query.filters.narrows):
        return strong
    plausible = strong | (measured.tokens >= FLOOR_TOKENS) | (measured.coverage > 0)
    return np.asarray(plausible & (total >= FLOOR_SHARE * total.max()))
