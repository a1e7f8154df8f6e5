"""Estimates which statements of a long answer bear on the question."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from engram_md.find.hits import Hit
from engram_md.find.signals import Asked, measure, rarity
from engram_md.index import analyzer
from engram_md.index.cards import searched_texts
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Floats, unit
from engram_md.index.embeddings import token_cosines
from engram_md.index.segments import Rows
from engram_md.memory.fields import Memory
from engram_md.memory.statements import has_clutter, statements
from engram_md.memory.text import one_line, without_link_targets

WEIGHTS = (0.22, 6.33, 10.27, 0.51, 1.5)
"""These weigh `statement_signals` into log-odds. `python -m benchmarks.fit` prints them."""
CODE = -1.5
"""Code repeats a question's names without answering it. The labels, all prose, would say less."""
BARE_LINK = -3.0
"""A bare link names a topic and says nothing of it, as in a list of references."""
_WITH_MOST_TOKENS = 24
"""So many of a memory's best passages are compared statement by statement."""
_MOST_EMBEDDED = 12
"""Of a memory that is not indexed yet, so many passages are chosen by keywords and embedded.

The others score as the worst of these.
"""
_NEARBY = np.exp(-abs(np.arange(-18, 19)) / 6)
_EXACT_TOKENS = 0.4  # What a statement's keywords count for where there are no token vectors.


def with_bearings(corpus: Corpus, asked: Asked, hits: Mapping[int, Hit]) -> list[Hit]:
    """Gives each long hit the chance that each of its statements is the one wanted.

    `hits` are keyed by their positions among the snapshot's cards.
    """
    found: list[Hit] = []
    for card, hit in hits.items():
        memory = hit.memory
        is_long = len(memory.passages) > 1 or has_clutter(memory.body)
        if is_long and (own := statements(memory)):
            odds = statement_signals(corpus, asked, card, memory) @ WEIGHTS
            odds += [CODE if one.fence else BARE_LINK if one.is_bare_link else 0 for one in own]
            says = [not statement.is_heading for statement in own]
            odds = np.exp(odds - odds.max()) * (says if any(says) else 1)
            hit = replace(hit, bearings=tuple((odds / max(odds.sum(), 1e-9)).tolist()))
        found.append(hit)
    return found


def statement_signals(corpus: Corpus, asked: Asked, card: int, memory: Memory) -> Floats:
    """Gives a row of signals for each statement.

    They are its passage's score, that of the text around it, how well its own tokens match, its
    share of the question's keywords, and whether it says what was decided.
    """
    own, starts = statements(memory), [passage.start for passage in memory.passages]
    rows = corpus.starts[corpus.text_of_card[card]] + np.arange(len(starts))
    passage_of = [bisect(starts, each.at + len(each.text) // 3) - 1 for each in own]
    scores, best = _passage_scores(corpus, asked, rows)
    around = _blurred(scores[passage_of]) / _blurred(np.ones(len(own), np.float32))
    texts = [without_link_targets(statement.text) for statement in own]
    close = {n: passage for n, passage in enumerate(passage_of) if passage in best}
    keywords, tokens = np.zeros((2, len(own)), np.float32)
    keywords[[*close]] = _keyword_shares(corpus, asked, [texts[n] for n in close])
    if asked.token_weights is None:
        tokens = _EXACT_TOKENS * keywords
    elif close:
        tokens[[*close]] = _token_matches(corpus, asked, memory, rows, close, texts)
    verdict = [statement.is_verdict for statement in own]
    return np.stack([scores[passage_of], around, tokens, keywords, verdict], axis=1)


def _passage_scores(corpus: Corpus, asked: Asked, rows: Rows) -> tuple[Floats, set[int]]:
    """Scores each of a memory's passages, and says which are worth a closer look."""
    if not (asked.embedding and corpus.deferred[rows[0]]):
        scores = measure(corpus, asked, rows).scores
        return scores, set(np.argsort(-scores)[:_WITH_MOST_TOKENS].tolist())
    best = np.argsort(-asked.keywords[rows], kind="stable")[:_MOST_EMBEDDED]
    measured = measure(corpus, asked, rows[best]).scores
    scores = np.full(len(rows), measured.min(), np.float32)
    scores[best] = measured
    return scores, set(best.tolist())


def _blurred(values: Floats) -> Floats:
    reach = len(_NEARBY) // 2
    return np.asarray(np.convolve(values, _NEARBY)[reach:-reach], np.float32)


def _keyword_shares(corpus: Corpus, asked: Asked, texts: Sequence[str]) -> list[float]:
    weights = {t: rarity(len(corpus.postings(t)[0]), corpus.row_total) for t in asked.terms}
    total = sum(weights.values()) or 1
    shared = (weights.keys() & analyzer.terms(text, corpus.languages) for text in texts)
    return [sum(weights[term] for term in sorted(terms)) / total for terms in shared]


def _token_matches(
    corpus: Corpus,
    asked: Asked,
    memory: Memory,
    rows: Rows,
    passage_of: Mapping[int, int],
    texts: Sequence[str],
) -> list[float]:
    """Scores each statement by its share of its passage's stored tokens, so nothing is embedded."""
    assert asked.embedding and asked.embedding.tokens is not None
    groups = {p: [*numbers] for p, numbers in groupby(passage_of, passage_of.__getitem__)}
    stored = corpus.stored(rows[[*groups]])
    cosines, edges = token_cosines(stored, unit(asked.embedding.tokens))
    embedded, found = searched_texts(memory), []
    for (passage, numbers), first, end in zip(groups.items(), edges, edges[1:], strict=False):
        per_character = (end - first) / max(len(one_line(embedded[passage].meaning)), 1)
        sizes = [max(round(per_character * (len(texts[n]) + 1)), 1) for n in numbers]
        start = max(end - sum(sizes), first)  # The title and heading come before them.
        for size in sizes:
            span = cosines[min(start, end - 1) : min(start + size, end)]
            found.append(float(span.max(axis=0) @ asked.token_weights))
            start += size
    return found
