"""Measures what two texts have in common by their words, as wholes and sentence by sentence."""

import math
import re
from collections import Counter
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from engram_md.index import analyzer
from engram_md.memory.text import one_line
from engram_md.prose import sentences, without_comments

if TYPE_CHECKING:
    from engram_md.index.corpus import Corpus

_OPENING_CHARACTERS = 4000  # A page. It says what a document is about, and bounds the work.
_ALIKE_SHARE = 0.5  # Of the terms. Rewordings of a sentence keep so many.
_FEWEST_TERMS = 3  # A heading of two words is in many a sentence.
_LINKED_ITEM = re.compile(r"\s*(?:[-*+|]|\d+\.)\s*(?:\[\[|\[[^\]]+\]\((?!#|\w+:))")


class Shared(NamedTuple):
    """Says how many different terms two texts have in common, and how many the longer has."""

    both: int
    longer: int

    @property
    def share(self) -> float:
        return self.both / max(self.longer, 1)


def shared(one: str, other: str) -> Shared:
    ones, others = _terms(one), _terms(other)
    return Shared(len(ones & others), max(len(ones), len(others)))


def term_count(text: str) -> int:
    return len(_terms(text))


def are_alike(one: str, other: str) -> bool:
    return shared(_opening(one), _opening(other)).share >= _ALIKE_SHARE


def rare_overlap(corpus: "Corpus", new: str, old: str, is_new_stored: bool) -> float:
    """Gives the tf-idf cosine of two texts' openings, from 0 to 1.

    A term weighs as much as it is rare in the *other* memories. A template's words then count for
    nothing, and a store of two is judged like a store of thousands.
    """
    news, olds = (Counter(analyzer.terms(_opening(text), corpus.languages)) for text in (new, old))
    others = max(corpus.text_total - 1 - is_new_stored, 0)
    dot = new_square = old_square = 0.0
    for term in sorted(news.keys() | olds.keys()):
        having = corpus.texts_with(term) - (term in olds) - (is_new_stored and term in news)
        rarity = math.log((others + 1.5) / (min(max(having, 0), others) + 1))
        one, other = (rarity * math.log1p(counts[term]) for counts in (news, olds))
        dot += one * other
        new_square += one * one
        old_square += other * other
    return dot / math.sqrt(new_square * old_square) if dot else 0


def alike_sentences(one: str, other: str) -> tuple[str, str] | None:
    """Finds the two sentences of two texts' openings that are most alike, if any are."""
    pairs = product(_sentences(_opening(one)), _sentences(_opening(other)))
    counted = ((shared(*pair), pair) for pair in pairs)
    alike = [
        (terms.share, pair)
        for terms, pair in counted
        if terms.both >= _FEWEST_TERMS
        and terms.share >= _ALIKE_SHARE
        and min(len(sentence.split()) for sentence in pair) >= _FEWEST_TERMS
    ]
    return max(alike)[1] if alike else None


def differences(one: str, other: str) -> tuple[str, str]:
    """Drops from two texts the sentences that both have, provided that each has some of its own."""
    ones, others = _sentences(one), _sentences(other)
    both = set(ones) & set(others)
    added, dropped = (" ".join(s for s in side if s not in both) for side in (ones, others))
    return (added, dropped) if added and dropped else (one, other)


def is_listing(text: str) -> bool:
    """Says whether most of its lines point to other files, as an index page's do."""
    lines = [line for line in _opening(text).splitlines() if line.strip() and line[0] != "#"]
    return 2 * sum(bool(_LINKED_ITEM.match(line)) for line in lines) > max(len(lines), 2)


@lru_cache(maxsize=32)
def _opening(text: str) -> str:
    return (without_comments(text) if "<!--" in text else text)[:_OPENING_CHARACTERS]


@lru_cache(maxsize=256)
def _terms(text: str) -> frozenset[str]:
    return frozenset(analyzer.terms(text))


def _sentences(text: str) -> list[str]:
    bare = (one_line(part).lstrip("#-*+ ") for part in sentences(text))
    return list(dict.fromkeys(filter(None, bare)))
