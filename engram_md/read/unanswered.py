"""The questions that most often got no answer, and that the store still cannot answer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from engram_md.errors import UsageError
from engram_md.find.hits import Hit
from engram_md.index import analyzer
from engram_md.memory.secrets import mask
from engram_md.memory.text import one_line, printable
from engram_md.read.recall import candidates
from engram_md.repo.journal import Event
from engram_md.workspace import Workspace, at_one_moment

MOST_LISTED = 30
_MOST_TRIED = 150
_MOST_WORDINGS = 2000
_ASKING = ("recall", "think", "brief")
_SHARED = 2 / 3
"""Of all the terms in two wordings. One term in three may be added, but not replaced."""
_BUDGET = 800


@dataclass(frozen=True)
class Question:
    wordings: Sequence[str]
    """The most common first, and among equals the shortest."""
    times: int
    last: float
    answer: Hit | None
    """The first that a recall gives today."""


@dataclass(frozen=True)
class Unanswered:
    questions: Sequence[Question]
    """The most often asked first, and among equals the latest."""
    answered: Sequence[Question]
    """Those that have an answer now. It may be a poor one, so they are not simply dropped."""
    untried: int


@at_one_moment
def unanswered(workspace: Workspace) -> Unanswered:
    misses = [e for e in workspace.main.journal.misses() if e.details.get("command") in _ASKING]
    groups = _grouped(misses, workspace.settings().language)
    snapshot = workspace.snapshot()
    moment = snapshot.expired_count(workspace.seconds()), repr(workspace.settings())
    known: dict[str, Hit | None] = snapshot.memo(("unanswered", moment), dict)
    questions: list[Question] = []
    answered: list[Question] = []
    for group in groups[:_MOST_TRIED]:
        if len(questions) == MOST_LISTED:
            break
        wordings = [mask(text) for text in group]
        if wordings[0] not in known:
            known[wordings[0]] = _answer(workspace, wordings[0])
        times, answer = [at for own in group.values() for at in own], known[wordings[0]]
        (answered if answer else questions).append(
            Question(wordings, len(times), max(times), answer)
        )
    return Unanswered(questions, answered, len(groups) - len(questions) - len(answered))


def _answer(workspace: Workspace, question: str) -> Hit | None:
    try:
        return next(iter(candidates(workspace, question, _BUDGET).hits), None)
    except UsageError:  # A filter in it may be wrong, or cut short by the journal.
        return None


def _grouped(misses: Iterable[Event], languages: tuple[str, ...]) -> list[dict[str, list[float]]]:
    """For each question, the times at which it was asked in each wording."""
    asked = defaultdict(list)
    for event in misses:
        asked[one_line(printable(event.details.get("query", "")))].append(event.at)
    common = sorted(asked, key=lambda text: (-len(asked[text]), len(text)))
    groups: list[dict[str, list[float]]] = []
    sizes: list[int] = []
    having: dict[str, list[int]] = defaultdict(list)
    for text in common[:_MOST_WORDINGS]:
        if not (terms := set(analyzer.terms(text, languages))):
            continue
        shared = Counter(number for term in terms for number in having[term])
        alike = (
            n for n, both in shared.items() if both >= _SHARED * (len(terms) + sizes[n] - both)
        )
        if (number := min(alike, default=None)) is None:
            number = len(groups)
            groups.append({})
            sizes.append(len(terms))
            for term in terms:
                having[term].append(number)
        groups[number][text] = asked[text]
    return sorted(groups, key=lambda g: (-sum(map(len, g.values())), -max(map(max, g.values()))))
