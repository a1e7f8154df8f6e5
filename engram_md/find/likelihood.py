"""Tells answers from leads, and which answers are sure enough to be given unasked."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from engram_md.find import estimates
from engram_md.find.edges import ENTITY
from engram_md.find.hits import MOST_LEADS
from engram_md.find.rank import Match, Ranking
from engram_md.find.signals import Asked
from engram_md.index.corpus import Corpus

# The likelihoods that it takes, chosen on the notes of docs/benchmarks.md. A missed answer costs
# more than a needless one.
ANSWER = 0.3
LONG_ANSWER_BY_KEYWORDS = 0.48
FURTHER_ANSWER = 0.15
# These are on the scale of `estimates.unasked`, which expects most texts to need no memory.
UNASKED = 0.36
FURTHER_UNASKED = 0.47
_LEAST_SHARE_UNASKED = 0.05  # In a tiny store, even a distant second leads the pack.
LEAD = 0.005
LEAD_SHARE = 0.72
"""This share of the best answer's score also makes a lead, since dates and sessions widen gaps."""
_FEW_PASSAGES = 20
"""Among fewer passages the bar falls in step, since all together would cost less than one miss."""
_LOWEST_BAR = 0.05  # Or a lone memory would answer anything.
_MOST_LONG = 4  # Where more long documents match alike, they do so by their common words.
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
    likely: int = 0
    """This many of the answers met their bars. The rest are those that a hook would give."""

    def why_answer(self, match: Match) -> str:
        if self.cut is Cut.NAMED:
            return "The question gives its number."
        if match in self.answers[self.likely :]:
            return "It leads the rest by so much that a hook would give it unasked."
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


def judge(corpus: Corpus, asked: Asked, ranking: Ranking) -> Judged:
    """An entity outscores all else on its own name, so what follows it is judged without it."""
    rounds, cards = [_judge(corpus, asked, ranking)], corpus.snapshot.cards
    if ranking.matches and cards[ranking.matches[0].card].type == ENTITY:
        others = [match for match in ranking.matches if cards[match.card].type != ENTITY]
        rest = _judge(corpus, asked, ranking._replace(matches=others))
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


def judge_unasked(corpus: Corpus, asked: Asked, ranking: Ranking) -> Judged:
    """Gives the answers that are worth an interruption, and no leads."""
    if named := [match for match in ranking.matches if match.is_named]:
        return Judged(named, [], {match.card: 1 for match in named}, ())
    likelihoods = estimates.unasked(corpus, asked, ranking)
    best = ranking.matches[: len(likelihoods)]
    shares = estimates.shares(asked, [match.score for match in best])
    answers = [
        match
        for place, match in enumerate(best)
        if likelihoods[match.card] >= (FURTHER_UNASKED if place else UNASKED)
        and shares[place] >= _LEAST_SHARE_UNASKED
    ]
    return Judged(answers, [], likelihoods, ())


def _judge(corpus: Corpus, asked: Asked, ranking: Ranking) -> _Round:
    matches = ranking.matches
    if not matches:
        return _Round([], [], {})
    if named := [match for match in matches if match.is_named]:
        return _beside_named(named, matches)
    scores = [match.score for match in matches]
    if asked.embedding and corpus.embedder and not corpus.embedder.is_default:
        # Another model's scores have a scale of their own, so only their order and gaps tell.
        scale = _USUAL_LEAD / max(scores[0] - ranking.median, _LEAST_LEAD)
        scores, first, bar, sure = [score * scale for score in scores], 1.0, ANSWER, []
    else:
        first = estimates.first_likelihood(corpus, asked, ranking)
        bar = _first_bar(corpus, asked, ranking)
        sure = judge_unasked(corpus, asked, ranking).answers
    chances = [first * share for share in estimates.shares(asked, scores)]
    likely, cut = _answer_count(corpus, matches, chances, bar)
    count = max([likely, *(matches.index(match) + 1 for match in sure)])
    near = sum(score >= LEAD_SHARE * scores[0] for score in scores) if count else 0
    leads = matches[count : max(sum(chance >= LEAD for chance in chances), near)]
    likelihoods = {m.card: c for m, c in zip(matches, chances, strict=True)}
    return _Round(matches[:count], leads, likelihoods, cut, bar, likely=likely)


def _beside_named(named: list[Match], matches: list[Match]) -> _Round:
    """Whoever gives a record's number wants that record."""
    least = LEAD_SHARE * max(match.score for match in named)
    leads = [match for match in matches if not match.is_named and match.score >= least]
    likelihoods = {match.card: 1 if match.is_named else LEAD for match in matches}
    return _Round(named, leads, likelihoods, Cut.NAMED)


def _first_bar(corpus: Corpus, asked: Asked, ranking: Ranking) -> float:
    is_by_common_words = not asked.embedding and estimates.is_long(corpus, ranking.matches[0])
    bar = LONG_ANSWER_BY_KEYWORDS if is_by_common_words else ANSWER
    return max(bar * min(ranking.passages / _FEW_PASSAGES, 1), _LOWEST_BAR)


def _answer_count(
    corpus: Corpus, matches: list[Match], chances: list[float], bar: float
) -> tuple[int, Cut]:
    """Gives the number of answers, and what ended them."""
    if chances[0] < bar:
        return 0, Cut.NO_ANSWER
    likely = matches[: max(sum(chance >= FURTHER_ANSWER for chance in chances), 1)]
    long = [n for n, match in enumerate(likely) if estimates.is_long(corpus, match)]
    if len(long) > _MOST_LONG:
        return long[_MOST_LONG], Cut.MANY_LONG
    return len(likely), Cut.UNLIKELY
