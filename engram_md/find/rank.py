"""Weighs the signals into one score, and tells what is relevant from what is merely nearest."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engram_md.find.filters import Filters, filter_mask
from engram_md.find.query import Query
from engram_md.find.signals import (
    KEYWORDS,
    MEANING,
    TOKENS,
    Asked,
    Columns,
    Evidence,
    KeywordScores,
    measure,
    shortlist,
)
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Floats
from engram_md.index.segments import NUMBER_SHARE

SHORTLIST = 80
LEADERS = 15
"""The session neighbours of so many of the shortlist are measured too."""
EXACT_TOKENS = 0.55
"""The same words usually score this. Tags and file names are not embedded, but match as well."""
SUBJECT = 0.12
LENGTH = 0.035
"""Each e-fold of a memory's passages costs this, since one of many matches anything by chance."""
ALONE = 0.15
"""A memory loses this share of how far its best passage is above the mean of its best three."""
DATE = 0.25
ENTITY = 0.2
NEIGHBOURS = {-2: 0.25, -1: 0.4, 1: 0.2, 2: 0.1}
"""A memory gets these shares of the leads of those around it. -1 is the one before."""
SESSION = 0.4
"""A memory gets this share of the best lead in its session."""
LEADING = 0.7
"""A lead is how far a memory is above the worst of this best share of the candidates."""
PACK = range(2, 10)
"""These places show what chance scores. The second is left out, since it is often an answer too."""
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
_CHANCE_SCORE = 0.25
_CHANCE_SCORE_BY_KEYWORDS = 0.05
_ROWS_FOR_EACH = 8
_HANDFUL = 5
_LEAST_AMONG_HANDFUL = 0.2  # Beside a good match. With none, the whole handful is given.


class Match(NamedTuple):
    card: int
    """This is a position among the snapshot's cards."""
    parts: dict[str, float]
    """These parts add up to the relevance."""
    passages: tuple[int, ...]
    """These are positions among the memory's passages, the best first."""
    similarity: float
    """This is the cosine with the best passage, or without a model the share of keywords found."""
    is_named: bool
    """This says whether the query gives its number, as in "ADR 3"."""

    @property
    def score(self) -> float:
        return sum(self.parts.values())


class Ranking(NamedTuple):
    matches: list[Match]
    """The best match comes first."""
    passages: int
    """The filters left this many passages to choose from."""
    median: float
    """This is the median score of all candidates, relevant or not."""
    pack: float
    """This is the mean score of the third to the tenth candidate, relevant or not."""


class _Measured(NamedTuple):
    """Each field has one value for each candidate memory."""

    cards: NDArray[np.int64]
    keywords: Floats
    meaning: Floats
    tokens: Floats
    coverage: Floats
    subject: Floats
    length: Floats
    passages: list[tuple[int, ...]]


def rank(
    corpus: Corpus, query: Query, asked: Asked, now: datetime, count: int, only_relevant: bool
) -> Ranking:
    """Ranks every relevant memory among at least `count` candidates."""
    columns = corpus.snapshot.memo("columns", lambda: Columns(corpus.snapshot.cards))
    boosts = {}
    if query.periods:
        boosts["date"] = DATE * columns.nearness(query.periods)
    if query.linked:
        boosts["entity"] = ENTITY * columns.marking(query.linked)
    allowed = _allowed(corpus, query, now)
    measured = _measure(corpus, asked, allowed, columns, boosts, max(SHORTLIST, count))
    if measured is None:
        return Ranking([], 0, 0, 0)
    parts = _weighed(measured, columns) | {n: b[measured.cards] for n, b in boosts.items()}
    scores = np.sum([*parts.values()], axis=0)
    order = np.argsort(-scores, kind="stable")
    median = float(scores[order[len(order) // 2]])
    is_named = measured.subject >= NUMBER_SHARE
    if only_relevant:
        keep = _relevant(corpus, query, asked, now, measured) | (parts.get("entity", 0) > 0)
        order = order[(keep | is_named)[order]]
    similarity = measured.meaning if measured.meaning.any() else measured.coverage
    values = np.stack([*parts.values()], axis=1)[order].tolist()
    rest = (column[order].tolist() for column in (measured.cards, similarity, is_named))
    matches = [
        Match(card, dict(zip(parts, own, strict=True)), measured.passages[n], near, named)
        for n, own, card, near, named in zip(order.tolist(), values, *rest, strict=True)
    ]
    pack = _pack_score(np.sort(scores)[::-1], asked)
    return Ranking(matches, int(np.count_nonzero(allowed[1])), median, pack)


def _pack_score(best_first: Floats, asked: Asked) -> float:
    """A small store has no pack, so the empty places score what chance usually does."""
    found, size = best_first[PACK.start : PACK.stop], len(PACK)
    by_chance = _CHANCE_SCORE if asked.embedding else _CHANCE_SCORE_BY_KEYWORDS
    return float(found.sum() + by_chance * (size - len(found))) / size


def rank_for_each(
    corpus: Corpus, cards: Sequence[int], now: datetime, count: int
) -> Iterator[list[Match]]:
    """Yields for each card the other active memories nearest in meaning to its first passage."""
    allowed, allowed_rows = _allowed(corpus, Query("", Filters()), now)
    owners = defaultdict(list)
    for card in np.flatnonzero(allowed).tolist():
        owners[corpus.text_of_card[card]].append(card)
    # Its own passages are the nearest of all, and a neighbour may have several too.
    depth = int(corpus.counts.max()) + _ROWS_FOR_EACH * count
    firsts = corpus.starts[corpus.text_of_card[cards]]
    nearest = corpus.nearest_to_each(firsts, allowed_rows, depth) if owners else ()
    for own, (rows, cosines) in zip(cards, nearest, strict=False):
        matches: dict[int, Match] = {}
        for row, cosine in zip(rows.tolist(), cosines.tolist(), strict=True):
            text = corpus.text_of_row[row]
            passages = (row - int(corpus.starts[text]),)
            for card in (c for c in owners[text][: count + 1] if c != own and c not in matches):
                matches[card] = Match(card, {"meaning": cosine}, passages, cosine, False)
            if len(matches) >= count:
                break
        yield [*matches.values()][:count]


def _measure(
    corpus: Corpus,
    asked: Asked,
    filtered: tuple[NDArray[np.bool_], NDArray[np.bool_]],
    columns: Columns,
    boosts: dict[str, Floats],
    count: int,
) -> _Measured | None:
    (allowed, allowed_rows), keywords = filtered, asked.keywords
    # A link makes a memory a candidate by itself. A date only helps one that is.
    quick = keywords + _by_row(corpus, boosts["entity"]) if "entity" in boosts else keywords
    bonus = 2 * _by_row(corpus, boosts["date"]) if "date" in boosts else None
    if asked.embedding and corpus.backlog:
        # Apart, or the rows that have a vector to add to their score would take every place.
        # Each deferred one has to be embedded now, and half as many found as much on real notes.
        deferred = allowed_rows & corpus.deferred
        rows = np.union1d(
            shortlist(corpus, asked.embedding, quick, bonus, allowed_rows & ~deferred, count),
            shortlist(corpus, None, quick, bonus, deferred, count // 2),
        )
        rows = rows[np.argsort(-quick[rows], kind="stable")]
    else:
        rows = shortlist(corpus, asked.embedding, quick, bonus, allowed_rows, count)
    if not len(rows):
        return None
    beside = columns.beside(corpus.card_of_text[corpus.text_of_row[rows[:LEADERS]]], [*NEIGHBOURS])
    texts = {*corpus.text_of_card[beside[allowed[beside]]].tolist()}
    texts.difference_update(corpus.text_of_row[rows].tolist())
    others = [corpus.starts[text] for text in sorted(texts) if corpus.counts[text]]
    rows = np.concatenate([rows, np.array(others, np.int64)])
    return _by_memory(corpus, measure(corpus, asked, rows), asked.scores, allowed)


def _allowed(
    corpus: Corpus, query: Query, now: datetime
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Marks the cards and rows that pass the filters, which apply before anything is cut off."""
    snapshot, filters = corpus.snapshot, query.filters
    moment = now if filters.depends_on_time else snapshot.expired_count(now.timestamp())
    cards = snapshot.memo(
        (filters, moment), lambda: np.array(filter_mask(snapshot, filters, now), bool)
    )
    return cards, corpus.live if cards.all() else corpus.rows_of(cards)


def _by_row(corpus: Corpus, by_card: Floats) -> Floats:
    by_text = np.zeros(len(corpus.counts), np.float32)
    named = np.flatnonzero(by_card)
    np.maximum.at(by_text, corpus.text_of_card[named], by_card[named])
    return by_text[corpus.text_of_row]


def _by_memory(
    corpus: Corpus,
    found: Evidence,
    scores: KeywordScores,
    allowed: NDArray[np.bool_],
) -> _Measured:
    """A memory has the best of its passages for each signal."""
    own = found.scores
    texts, owner = np.unique(corpus.text_of_row[found.rows], return_inverse=True)
    passages: list[list[int]] = [[] for _ in texts]
    order = np.argsort(-own, kind="stable")
    numbers = found.rows - corpus.starts[texts][owner]
    places = []
    for text, number in zip(owner[order].tolist(), numbers[order].tolist(), strict=True):
        places.append(len(passages[text]))
        passages[text].append(number)
    top, three = order[np.equal(places, 0)], order[np.less(places, 3)]
    of_three = np.bincount(owner[three], own[three]) / np.bincount(owner[three])
    alone = np.bincount(owner[top], own[top]) - of_three
    length = LENGTH * np.log(corpus.counts[texts]) + ALONE * alone
    best = np.zeros((3, len(texts)), np.float32)
    for into, values in zip(best, (found.keywords, found.meaning, found.tokens), strict=True):
        np.maximum.at(into, owner, values)
    is_candidate = np.zeros(len(corpus.counts), bool)
    is_candidate[texts] = True
    cards = np.flatnonzero(is_candidate[corpus.text_of_card] & allowed)
    of_card = corpus.text_of_card[cards]
    at = np.searchsorted(texts, of_card)
    exact = np.minimum(best[0, at], scores.coverage[of_card]) ** 2
    return _Measured(
        cards,
        best[0, at],
        best[1, at],
        np.maximum(best[2, at], EXACT_TOKENS * exact * best[2].any()),
        scores.coverage[of_card],
        scores.subject[of_card],
        length[at] * best[2].any(),
        [tuple(passages[n]) for n in at.tolist()],
    )


def _weighed(measured: _Measured, columns: Columns) -> dict[str, Floats]:
    parts = {
        "keywords": KEYWORDS * measured.keywords,
        "meaning": MEANING * measured.meaning,
        "tokens": TOKENS * measured.tokens,
    }
    own = np.sum([*parts.values()], axis=0)
    parts["subject"] = SUBJECT * measured.subject
    parts["length"] = 0 - measured.length
    parts["session"] = _from_session(own, measured.cards, columns)
    return parts


def _from_session(own: Floats, cards: NDArray[np.int64], columns: Columns) -> Floats:
    """An answer often sits next to the memory that has the question's words."""
    sessions, places = columns.session[cards], columns.place[cards]
    if not sessions.any():
        return np.zeros(len(own), np.float32)
    lead = np.maximum(own - np.sort(own)[int(len(own) * (1 - LEADING))], 0)
    best = np.zeros(sessions.max() + 1, np.float32)
    np.maximum.at(best, sessions, lead)
    # A memory outside any session counts as a session of its own, so it is not put behind.
    shared = SESSION * np.where(sessions > 0, best[sessions], lead)
    order = np.argsort(places)
    for distance, share in NEIGHBOURS.items():
        other = order[np.searchsorted(places[order], places + distance).clip(max=len(own) - 1)]
        is_there = (places[other] == places + distance) & (sessions[other] == sessions)
        shared += share * lead[other] * (is_there & (sessions > 0))
    return np.asarray(shared, np.float32)


def _relevant(
    corpus: Corpus, query: Query, asked: Asked, now: datetime, measured: _Measured
) -> NDArray[np.bool_]:
    """Filters may leave only weak matches. They count if the whole store has a good one."""
    signals = (measured.meaning, measured.tokens, measured.keywords, measured.coverage)
    floor = RelevanceFloor(*signals, corpus.row_total)
    is_on_topic = floor.is_on_topic
    is_filtered = query.filters.narrows and not query.is_strict
    if is_filtered and not is_on_topic:
        unfiltered = Query(query.text, Filters(all=True))
        is_on_topic = bool(rank(corpus, unfiltered, asked, now, 1, True).matches)
    return floor.passed(is_filtered) & is_on_topic


class RelevanceFloor:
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
        """Says which candidates are worth giving, if the query is about this store at all.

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
