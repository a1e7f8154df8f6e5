"""Measures how each likely memory matches a query, before anything is weighed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engram_md.index import analyzer
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Embedding, Floats, OnnxEmbedder, unit
from engram_md.index.embeddings import token_matches, vectors_of
from engram_md.index.vectors import Rows
from engram_md.retrieval.bm25 import KeywordScores, rarity

PASSAGES_PER_MEMORY = 6
STOP_WORD_WEIGHT = 0.1
"""Of a word that the store lacks. Stop words tell a question's kind, so they keep a little."""
WHOLE_MEMORY = 0.2


class Evidence(NamedTuple):
    """One value for each of `rows`. Without a model, `meaning` and `tokens` are zero."""

    rows: Rows
    meaning: Floats
    """The cosine between the query and the passage."""
    tokens: Floats
    """How well each token of the query is matched by some token of the passage."""


def embed_query(corpus: Corpus, text: str) -> Embedding | None:
    """None where keywords must do: to an English model, all text in another script is alike."""
    embedder = corpus.embedder
    if isinstance(embedder, OnnxEmbedder) and embedder.is_english_only and not text.isascii():
        letters = [character for character in text if character.isalpha()]
        if 2 * sum(letter < "\u0250" for letter in letters) <= len(letters):
            return None
    return next(embedder.embed([text])) if embedder else None


def shortlist(
    corpus: Corpus,
    query: Embedding | None,
    quick: Floats,
    bonus: Floats | None,
    allowed: NDArray[np.bool_],
    count: int,
) -> Rows:
    """The passages worth a close look, by their `quick` keyword score and their vector."""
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


def measure(corpus: Corpus, text: str, query: Embedding | None, rows: Rows) -> Evidence:
    zeros = np.zeros(len(rows), np.float32)
    if query is None or not len(rows):
        return Evidence(rows, zeros, zeros)
    stored = corpus.stored(rows)
    meaning = vectors_of(stored) @ query.vector
    if query.tokens is None:
        return Evidence(rows, meaning, zeros)
    weights = _token_weights(corpus, text, len(query.tokens))
    return Evidence(rows, meaning, token_matches(stored, unit(query.tokens)) @ weights)


def keyword_evidence(corpus: Corpus, scores: KeywordScores) -> Floats:
    """For each passage: its own keyword score, with some of its whole memory's."""
    mixed = (1 - WHOLE_MEMORY) * scores.rows
    matched = np.flatnonzero(mixed > 0)
    mixed[matched] += WHOLE_MEMORY * scores.texts[corpus.text_of_row[matched]]
    return mixed


def _token_weights(corpus: Corpus, text: str, count: int) -> Floats:
    """Each of the model's tokens weighs as much as its word is rare in this store."""
    assert corpus.embedder
    weights: list[float] = []
    for word in text.split():
        if len(weights) >= count:
            break
        having = [len(corpus.postings(term)[0]) for term in analyzer.terms(word)]
        weight = rarity(min(having), corpus.row_total) if having else 0
        core = word.rstrip("?!.,;:").removesuffix("'s")
        pieces = corpus.embedder.token_count(core) if core else 0
        marks = corpus.embedder.token_count(word) - pieces if core != word else 0
        floor = STOP_WORD_WEIGHT * rarity(0, corpus.row_total)
        weights += [max(weight, floor) / max(pieces, 1) ** 0.5] * pieces + [floor / 10] * marks
    found = np.array((weights + [1e-3] * count)[:count], np.float32)
    return np.asarray(found / found.sum(), np.float32)
