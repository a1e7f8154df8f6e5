"""Measures how memories match a query: by keywords, vectors, tokens, date and session."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engram_md.find.periods import Period
from engram_md.index import analyzer
from engram_md.index.cards import SUBJECT_MARK, Card
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Embedding, Floats, OnnxEmbedder, unit
from engram_md.index.embeddings import token_matches, vectors_of
from engram_md.index.segments import Rows
from engram_md.memory.model import DAY

# Chosen together on the sets in docs/benchmarks.md. No signal's scale depends on the size of the
# store, so a score means the same among three memories as among 100,000.
KEYWORDS = 0.25
MEANING = 0.35
TOKENS = 1.0
K1 = 1.2
B = 0.3  # Memories are short and a longer one usually says more, so length counts for little.
PASSAGES_PER_MEMORY = 6
STOP_WORD_WEIGHT = 0.1
"""A stop word has this share of the weight of a word that the store lacks.

Stop words tell a question's kind, so they keep a little.
"""
WHOLE_MEMORY = 0.2
# Things are written down in the days after they happen, so those count for a part.
AFTERMATH_DAYS = 8
AFTERMATH_SHARE = 0.6
_TITLES_SAMPLED = 100


class KeywordScores(NamedTuple):
    """Each score is near 1 where every term of the query occurs once."""

    rows: Floats
    texts: Floats
    coverage: Floats
    """For each text, this is the share of the query's weight that it has at all."""
    subject: Floats
    """For each text, this is the share of its title or label that the query names."""


def rarity(having: int, total: int) -> float:
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def keyword_scores(corpus: Corpus, terms: Iterable[str]) -> KeywordScores:
    rows = np.zeros(len(corpus.live), np.float32)
    texts, coverage, subject = np.zeros((3, len(corpus.counts)), np.float32)
    row_weight = text_weight = 1e-9
    for term in terms:
        found, counts = corpus.postings(term)
        owners = corpus.text_of_row[found]
        is_first = np.ones(len(owners), bool)
        np.not_equal(owners[1:], owners[:-1], out=is_first[1:])
        firsts = is_first.nonzero()[0]
        in_rows = rarity(len(found), corpus.row_total)
        in_texts = rarity(len(firsts), corpus.text_total)
        row_weight += in_rows
        text_weight += in_texts
        if not len(found):
            continue
        relative = corpus.lengths[found] * (corpus.row_total / corpus.term_total)
        rows[found] += in_rows * _saturated(counts, relative)
        owners = owners[firsts]
        relative = corpus.text_lengths[owners] * (corpus.text_total / corpus.term_total)
        texts[owners] += in_texts * _saturated(np.add.reduceat(counts, firsts), relative)
        coverage[owners] += in_texts
        named, shares = corpus.postings(SUBJECT_MARK + term)
        subject[corpus.text_of_row[named]] += shares
    rows /= row_weight
    texts /= text_weight
    coverage /= text_weight
    return KeywordScores(rows, texts, coverage, subject)


def _saturated(counts: Floats, relative_length: Floats) -> Floats:
    return np.asarray(counts * (K1 + 1) / (counts + K1 * (1 - B + B * relative_length)), np.float32)


class Evidence(NamedTuple):
    """Each field has one value for each of `rows`.

    Without a model, `meaning` and `tokens` are zero.
    """

    rows: Rows
    keywords: Floats
    meaning: Floats
    """This is the cosine between the query and the passage."""
    tokens: Floats
    """This says how well each token of the query is matched by some token of the passage."""

    @property
    def scores(self) -> Floats:
        weighed = KEYWORDS * self.keywords + MEANING * self.meaning + TOKENS * self.tokens
        return np.asarray(weighed, np.float32)


class Asked(NamedTuple):
    """This holds a question in each form in which passages are compared with it."""

    text: str
    terms: Sequence[str]
    embedding: Embedding | None
    token_weights: Floats | None
    scores: KeywordScores
    keywords: Floats
    """Each passage has its own keyword score here, mixed with some of its whole memory's."""


def prepare(corpus: Corpus, text: str, by_keywords: bool = False) -> Asked:
    terms, embedding = terms_of(corpus, text), None if by_keywords else _embed(corpus, text)
    scores = keyword_scores(corpus, terms)
    keywords = (1 - WHOLE_MEMORY) * scores.rows
    matched = np.flatnonzero(keywords > 0)
    keywords[matched] += WHOLE_MEMORY * scores.texts[corpus.text_of_row[matched]]
    tokens = embedding.tokens if embedding else None
    weights = None if tokens is None else _token_weights(corpus, text, len(tokens))
    return Asked(text, terms, embedding, weights, scores, keywords)


def terms_of(corpus: Corpus, text: str) -> list[str]:
    """Lists a text's terms, each once.

    Of a word's stems in several languages, the one that finds most is taken.
    """
    words = analyzer.words(text)
    parts = (stems for word in words for stems in analyzer.word_parts(word, corpus.languages))
    best = (max(stems, key=lambda stem: len(corpus.postings(stem)[0])) for stems in parts)
    return list(dict.fromkeys(best))


def _embed(corpus: Corpus, text: str) -> Embedding | None:
    """Gives None where keywords must do: to an English model, all foreign text is alike."""
    embedder = corpus.embedder
    english = embedder if isinstance(embedder, OnnxEmbedder) and embedder.is_english_only else None
    if english and (_is_in_another_script(text) or _is_foreign(corpus, text, english)):
        return None
    return next(embedder.embed([text])) if embedder else None


def _is_in_another_script(text: str) -> bool:
    if text.isascii():
        return False
    letters = [character for character in text if character.isalpha()]
    return 2 * sum(letter < "\u0250" for letter in letters) <= len(letters)


def _is_foreign(corpus: Corpus, text: str, english: OnnxEmbedder) -> bool:
    """Says whether the text is in one of the store's other languages."""
    if not corpus.languages:
        return False
    words = analyzer.words(text.lower())
    lead = _foreign_lead(corpus.languages, words)
    if lead > 0 or lead < -1:  # One such as "in" or "was" may belong to both.
        return lead > 0
    # The model lacks English jargon too, so unknown words need another sign beside them.
    titles = " ".join(card.title for card in corpus.snapshot.cards[:_TITLES_SAMPLED]).lower()
    is_likely = not text.isascii() or _foreign_lead(corpus.languages, analyzer.words(titles)) > 0
    return is_likely and 2 * sum(english.token_count(word) == 1 for word in words) <= len(words)


def _foreign_lead(languages: analyzer.Languages, words: Sequence[str]) -> int:
    """Counts how many more stop words are of those languages than of English."""
    stop = [word for word in words if word in analyzer.stop_words(languages)]
    return len(stop) - 2 * sum(word in analyzer.STOP_WORDS for word in stop)


def shortlist(
    corpus: Corpus,
    query: Embedding | None,
    quick: Floats,
    bonus: Floats | None,
    allowed: NDArray[np.bool_],
    count: int,
) -> Rows:
    """Chooses the passages worth a close look, by their `quick` keyword score and their vector."""
    scores = np.where(allowed, quick, 0)
    if query is not None:
        near, cosines = corpus.nearest(query.vector, allowed, 3 * count)
        if len(near):
            scores[near] += cosines - cosines[-1] + 1e-4
    rows = np.flatnonzero(scores > 0)
    scores = scores[rows] if bonus is None else scores[rows] + bonus[rows]
    if len(rows) > 20 * count:
        best = np.sort(np.argpartition(-scores, 20 * count)[: 20 * count])
        rows, scores = rows[best], scores[best]
    rows = rows[np.argsort(-scores, kind="stable")]
    # One long memory must not take every place.
    owners = corpus.text_of_row[rows]
    grouped = np.argsort(owners, kind="stable")
    place = np.empty(len(rows), np.int64)
    place[grouped] = np.arange(len(rows)) - np.searchsorted(owners[grouped], owners[grouped])
    chosen = place < PASSAGES_PER_MEMORY
    chosen &= (np.cumsum(chosen) <= count) | ((place == 0) & (np.cumsum(place == 0) <= count // 2))
    return rows[chosen]


def measure(corpus: Corpus, asked: Asked, rows: Rows) -> Evidence:
    meaning = tokens = np.zeros(len(rows), np.float32)
    if asked.embedding and len(rows):
        stored = corpus.stored(rows)
        meaning = vectors_of(stored) @ asked.embedding.vector
        if asked.embedding.tokens is not None and asked.token_weights is not None:
            matches = token_matches(stored, unit(asked.embedding.tokens))
            # With `@`, OpenBLAS on AVX-512 may warn of an invalid value if there are five columns.
            tokens = (matches * asked.token_weights).sum(axis=1)
    return Evidence(rows, asked.keywords[rows], meaning, tokens)


def _token_weights(corpus: Corpus, text: str, count: int) -> Floats:
    """Each of the model's tokens weighs as much as its word is rare in this store."""
    assert corpus.embedder
    weights: list[float] = []
    for word in text.split():
        if len(weights) >= count:
            break
        having = [len(corpus.postings(term)[0]) for term in terms_of(corpus, word)]
        weight = rarity(min(having), corpus.row_total) if having else 0
        core = word.rstrip("?!.,;:").removesuffix("'s")
        pieces = corpus.embedder.token_count(core) if core else 0
        marks = corpus.embedder.token_count(word) - pieces if core != word else 0
        floor = STOP_WORD_WEIGHT * rarity(0, corpus.row_total)
        weights += [max(weight, floor) / max(pieces, 1) ** 0.5] * pieces + [floor / 10] * marks
    found = np.array((weights + [1e-3] * count)[:count], np.float32)
    return np.asarray(found / found.sum(), np.float32)


class Columns:
    def __init__(self, cards: Sequence[Card]) -> None:
        self._cards = cards
        self.created = np.array([card.created for card in cards], float)
        """A card with no date has NaN."""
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
        """A card with no session has 0."""
        self.place = np.empty(len(cards), np.int64)
        """Consecutive memories of one session have consecutive places."""
        self._by_place = np.lexsort((self.created, self.session))
        self.place[self._by_place] = np.arange(len(cards))

    def beside(self, cards: NDArray[np.int64], distances: Sequence[int]) -> NDArray[np.int64]:
        """Finds the memories at those distances from any of the cards, within their sessions."""
        cards = cards[self.session[cards] > 0]
        places = (self.place[cards][:, None] + distances).clip(0, len(self.place) - 1)
        near = self._by_place[places]
        return np.asarray(near[self.session[near] == self.session[cards][:, None]])

    @cached_property
    def updated(self) -> Floats:
        return np.array([card.updated for card in self._cards], float)

    @cached_property
    def _positions(self) -> dict[tuple[str, str], int]:
        return {card.key: n for n, card in enumerate(self._cards)}

    def marking(self, cards: Sequence[Card]) -> Floats:
        """Gives 1 for each of those cards, and 0 for the others."""
        marks = np.zeros(len(self._cards), np.float32)
        found = (self._positions.get(card.key) for card in cards)
        marks[[position for position in found if position is not None]] = 1
        return marks

    def nearness(self, periods: Sequence[Period]) -> Floats:
        """Gives 1 for a memory made or updated within a period, less just after one, and else 0."""
        near = np.zeros(len(self.created), np.float32)
        for period in periods:
            start, end = period.start.timestamp(), period.end.timestamp()
            for times in (self.created, self.updated):
                found = np.flatnonzero((times >= start) & (times < end + AFTERMATH_DAYS * DAY))
                shares = np.where(times[found] < end, 1, AFTERMATH_SHARE)
                near[found] = np.maximum(near[found], shares)
        return near
