"""Tells answers from leads: whether the store answers at all, and then which memories do.

The best score that chance brings rises with the passages searched, and the score that a true
answer reaches falls with the words asked, so both go into the estimate.
"""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from engram_md.find.edges import ENTITY
from engram_md.find.hits import MOST_LEADS
from engram_md.find.query import Query
from engram_md.find.rank import Match, Ranking
from engram_md.find.signals import Asked
from engram_md.index import analyzer
from engram_md.index.corpus import Corpus


class Weights(NamedTuple):
    """These are the weights of two regressions. `python -m benchmarks.fit` prints them."""

    answerable: tuple[float, ...]
    """These weigh `answerable_signals` into the log-odds that the store has an answer."""
    among: tuple[float, ...]
    """These weigh `candidate_signals` into the log-odds of one memory against another."""


WITH_MODEL = Weights((-5.82, 8.61, 4.4, -0.38, 1.16), (12.1, 4.07))
KEYWORDS_ONLY = Weights((-1.49, 19.34, 0.01, -0.47, 1.23), (24.17, 8.85))
# The likelihoods that it takes, chosen on the real notes of docs/benchmarks.md. A missed answer
# costs more than a needless one, and a needless one costs by its length.
SHORT_ANSWER = 0.4
LONG_ANSWER = 0.5
FURTHER_ANSWER = 0.11
LEAD = 0.005
LEAD_SHARE = 0.72
"""This share of the best answer's score also makes a lead, since dates and sessions widen gaps."""
_FEW_PASSAGES = 20
"""Among fewer passages the bar falls in step, since all together would cost less than one miss."""
_SHORT = 2  # Passages.
_MOST_LONG = 4  # Where more long documents match alike, they do so by their common words.
_MOST_WORDS = 30  # Past the lengths that were fitted, more words must not make an answer likelier.
_USUAL_LEAD = 0.3  # Of the best score over the median, under the default model.
_LEAST_LEAD = 0.05
_FURTHER_BAR = f"the {FURTHER_ANSWER:.0%} that a further answer needs"


class Cut(Enum):
    """This says why there are no further answers."""

    NO_ANSWER = auto()
    UNLIKELY = auto()
    MANY_LONG = auto()
    NAMED = auto()


class _Round(NamedTuple):
    """A round weighs some matches against each other once."""

    answers: list[Match]
    leads: list[Match]
    """These are all the matches that are good enough to be leads, however many."""
    likelihoods: dict[int, float]
    cut: Cut = Cut.NO_ANSWER
    bar: float = 0
    """The best match had to reach this likelihood."""
    opening: str = "Its likelihood"

    def why_answer(self, match: Match) -> str:
        if self.cut is Cut.NAMED:
            return "The question gives its number."
        bar = self._first_bar if match is self.answers[0] else _FURTHER_BAR
        return f"{self._own(match.card)}, which meets {bar}."

    def why_no_answer(self, card: int) -> str:
        if self.cut is Cut.NAMED:
            return "The question gives the number of another record."
        if self.cut is Cut.MANY_LONG and self.likelihoods[card] >= FURTHER_ANSWER:
            return f"{self._own(card)}, but the answers end after {_MOST_LONG} long documents."
        bar = self._first_bar if self.cut is Cut.NO_ANSWER else _FURTHER_BAR
        return f"{self._own(card)}, short of {bar}."

    def _own(self, card: int) -> str:
        return f"{self.opening} is {_percent(self.likelihoods[card])}"

    @property
    def _first_bar(self) -> str:
        return f"the {_percent(self.bar)} that an answer needs"


class Judged(NamedTuple):
    answers: list[Match]
    leads: list[Match]
    likelihoods: dict[int, float]
    """The keys are positions among the snapshot's cards."""
    rounds: Sequence[_Round]

    def reasons(self) -> dict[int, str]:
        """Says why each match is an answer, a lead or neither, by the position of its card."""
        found = {card: one.why_no_answer(card) for one in self.rounds for card in one.likelihoods}
        good = {match.card for one in self.rounds for match in one.leads}
        for card in found.keys() - {match.card for match in self.leads}:
            found[card] += (
                f" Only the best {MOST_LEADS} leads are named."
                if card in good
                else " It is too weak to be a lead."
            )
        return found | {m.card: one.why_answer(m) for one in self.rounds for m in one.answers}


def _percent(share: float) -> str:
    """Rounds down, so that a share just under a bar does not read as reaching it."""
    return f"{math.floor(round(share * 100, 6))}%" if share >= 0.01 else "under 1%"


def judge(corpus: Corpus, query: Query, asked: Asked, ranking: Ranking) -> Judged:
    """An entity outscores all else on its own name, so what follows it is judged without it."""
    rounds, cards = [_judge(corpus, query, asked, ranking)], corpus.snapshot.cards
    if ranking.matches and cards[ranking.matches[0].card].type == ENTITY:
        others = [match for match in ranking.matches if cards[match.card].type != ENTITY]
        rest = _judge(corpus, query, asked, ranking._replace(matches=others))
        rounds.append(rest._replace(opening="With the entities set aside, its likelihood"))
    answers = {match.card: match for one in rounds for match in one.answers}
    leads = {
        match.card: match
        for one in reversed(rounds)
        for match in one.leads[:MOST_LEADS]
        if match.card not in answers
    }
    likelihoods = {card: chance for one in rounds for card, chance in one.likelihoods.items()}
    return Judged([*answers.values()], [*leads.values()][:MOST_LEADS], likelihoods, rounds)


def _judge(corpus: Corpus, query: Query, asked: Asked, ranking: Ranking) -> _Round:
    matches = ranking.matches
    if not matches:
        return _Round([], [], {})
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
    count, cut, bar = _answer_count(corpus, ranking, chances)
    near = sum(score >= LEAD_SHARE * scores[0] for score in scores) if count else 0
    leads = matches[count : max(sum(chance >= LEAD for chance in chances), near)]
    likelihoods = {m.card: c for m, c in zip(matches, chances, strict=True)}
    return _Round(matches[:count], leads, likelihoods, cut, bar)


def _beside_named(named: list[Match], matches: list[Match]) -> _Round:
    """Whoever gives a record's number wants that record."""
    least = LEAD_SHARE * max(match.score for match in named)
    leads = [match for match in matches if not match.is_named and match.score >= least]
    likelihoods = {match.card: 1 if match.is_named else LEAD for match in matches}
    return _Round(named, leads, likelihoods, Cut.NAMED)


def _answer_count(corpus: Corpus, ranking: Ranking, chances: list[float]) -> tuple[int, Cut, float]:
    """Gives the number of answers, what ended them, and the bar for the first."""
    likely = ranking.matches[: max(sum(chance >= FURTHER_ANSWER for chance in chances), 1)]
    long = [n for n, m in enumerate(likely) if corpus.counts[corpus.text_of_card[m.card]] > _SHORT]
    least = LONG_ANSWER if 0 in long else SHORT_ANSWER
    bar = least * min(ranking.passages / _FEW_PASSAGES, 1)
    if chances[0] < bar:
        return 0, Cut.NO_ANSWER, bar
    if len(long) > _MOST_LONG:
        return long[_MOST_LONG], Cut.MANY_LONG, bar
    return len(likely), Cut.UNLIKELY, bar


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
