"""Tells answers from leads: whether the store answers at all, and then which memories do.

The best score that chance brings rises with the passages searched, and the score that a true
answer reaches falls with the words asked, so both go into the estimate.
"""

import math
from typing import NamedTuple

from engram_md.find.edges import ENTITY
from engram_md.find.hits import MOST_LEADS
from engram_md.find.query import Query
from engram_md.find.rank import Match, Ranking
from engram_md.find.signals import Asked
from engram_md.index import analyzer
from engram_md.index.corpus import Corpus


class Weights(NamedTuple):
    """Of two regressions. `python -m benchmarks.fit` prints them."""

    answerable: tuple[float, ...]
    """Log-odds that the store has an answer, over `answerable_signals`."""
    among: tuple[float, ...]
    """Log-odds of one memory against another, over `candidate_signals`."""


WITH_MODEL = Weights((-5.82, 8.61, 4.4, -0.38, 1.16), (12.1, 4.07))
KEYWORDS_ONLY = Weights((-1.49, 19.34, 0.01, -0.47, 1.23), (24.17, 8.85))
# The likelihoods that it takes, chosen on the real notes of docs/benchmarks.md. A missed answer
# costs more than a needless one, and a needless one costs by its length.
SHORT_ANSWER = 0.4
LONG_ANSWER = 0.5
FURTHER_ANSWER = 0.11
LEAD = 0.005
LEAD_SHARE = 0.72
"""Of the best answer's score. That also makes a lead, since dates and sessions widen the gaps."""
_FEW_PASSAGES = 20
"""Among fewer, the bar falls in step: all of them together would cost less than one miss."""
_SHORT = 2  # Passages.
_MOST_LONG = 4  # Where more long documents match alike, they do so by their common words.
_MOST_WORDS = 30  # Past the lengths that were fitted, more words must not make an answer likelier.
_USUAL_LEAD = 0.3  # Of the best score over the median, under the default model.
_LEAST_LEAD = 0.05


class Judged(NamedTuple):
    answers: list[Match]
    leads: list[Match]
    likelihoods: dict[int, float]
    """By card."""


def judge(corpus: Corpus, query: Query, asked: Asked, ranking: Ranking) -> Judged:
    """An entity outscores all else on its own name, so what follows it is judged without it."""
    judged, cards = _judge(corpus, query, asked, ranking), corpus.snapshot.cards
    if not ranking.matches or cards[ranking.matches[0].card].type != ENTITY:
        return judged
    others = [match for match in ranking.matches if cards[match.card].type != ENTITY]
    rest = _judge(corpus, query, asked, ranking._replace(matches=others))
    answers = {match.card: match for match in (*judged.answers, *rest.answers)}
    leads = {m.card: m for m in (*rest.leads, *judged.leads) if m.card not in answers}
    likelihoods = judged.likelihoods | rest.likelihoods
    return Judged([*answers.values()], [*leads.values()][:MOST_LEADS], likelihoods)


def _judge(corpus: Corpus, query: Query, asked: Asked, ranking: Ranking) -> Judged:
    matches = ranking.matches
    if not matches:
        return Judged([], [], {})
    if named := [match for match in matches if match.is_named]:
        return _beside_named(named, matches)
    scores = [match.score for match in matches]
    weights = WITH_MODEL if asked.embedding else KEYWORDS_ONLY
    if asked.embedding and corpus.embedder and not corpus.embedder.is_default:
        # Another model's scores have a scale of their own, so only their order and gaps tell.
        scale = _USUAL_LEAD / max(scores[0] - ranking.median, _LEAST_LEAD)
        scores, answerable = [score * scale for score in scores], 1.0
    else:
        signals = answerable_signals(ranking, query.text)
        answerable = 1 / (1 + math.exp(-_weighed(weights.answerable, signals)))
    sharpness = _weighed(weights.among, candidate_signals(1, query.text))
    chances = [answerable * math.exp(sharpness * (score - scores[0])) for score in scores]
    count = _answer_count(corpus, ranking, chances)
    near = sum(score >= LEAD_SHARE * scores[0] for score in scores) if count else 0
    leads = matches[count : max(sum(chance >= LEAD for chance in chances), near)][:MOST_LEADS]
    return Judged(
        matches[:count], leads, {m.card: c for m, c in zip(matches, chances, strict=True)}
    )


def _beside_named(named: list[Match], matches: list[Match]) -> Judged:
    """Whoever gives a record's number wants that record."""
    least = LEAD_SHARE * max(match.score for match in named)
    leads = [match for match in matches if not match.is_named and match.score >= least]
    likelihoods = {match.card: 1 if match.is_named else LEAD for match in matches}
    return Judged(named, leads[:MOST_LEADS], likelihoods)


def _answer_count(corpus: Corpus, ranking: Ranking, chances: list[float]) -> int:
    likely = ranking.matches[: max(sum(chance >= FURTHER_ANSWER for chance in chances), 1)]
    long = [n for n, m in enumerate(likely) if corpus.counts[corpus.text_of_card[m.card]] > _SHORT]
    least = LONG_ANSWER if 0 in long else SHORT_ANSWER
    if chances[0] < least * min(ranking.passages / _FEW_PASSAGES, 1):
        return 0
    return long[_MOST_LONG] if len(long) > _MOST_LONG else len(likely)


def answerable_signals(ranking: Ranking, question: str) -> tuple[float, ...]:
    best = ranking.matches[0]
    return 1, best.score, best.similarity, math.log(ranking.passages), _log_words(question)


def candidate_signals(score: float, question: str) -> tuple[float, ...]:
    """The more words are asked, the closer together the scores lie, and the more a gap says."""
    return score, score * _log_words(question)


def _log_words(question: str) -> float:
    words = analyzer.words(question)
    count = sum(len(word) / 2 if analyzer.is_unspaced(word) else 1 for word in words)
    return math.log(min(max(count, 1), _MOST_WORDS))


def _weighed(weights: tuple[float, ...], signals: tuple[float, ...]) -> float:
    return sum(weight * signal for weight, signal in zip(weights, signals, strict=True))
