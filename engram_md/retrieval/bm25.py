"""Keyword scores for every passage and every memory."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Floats
from engram_md.index.texts import SUBJECT_MARK

K1 = 1.2
B = 0.3  # Memories are short and a longer one usually says more, so length counts for little.


class KeywordScores(NamedTuple):
    """Each is near 1 where every term of the query occurs once."""

    rows: Floats
    texts: Floats
    coverage: Floats
    """For each text, the share of the query's weight that it has at all."""
    subject: Floats
    """For each text, the share of its title or label that the query names."""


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
