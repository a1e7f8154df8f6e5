"""`eval`: measures how much of what a team expects comes back, and how much else."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import mean
from typing import Any, NamedTuple

import yaml

from engram_md.errors import EngramError
from engram_md.memory.readers import read_confidence, read_count, read_ids, read_line
from engram_md.memory.text import Json, counted
from engram_md.read.recall import recall
from engram_md.stores.view import View

_QUESTION = ("question", "query")
_EXPECTED = ("expect", "expected", "expected_ids", "ids")
_UNMEASURED = {
    "precision": "no question that expects a memory got an answer",
    "quiet": "no question has 'expect: []'",
}


class EvaluatedQuestion(NamedTuple):
    question: str
    expected: Sequence[str]
    """An empty list means that nothing should come back."""
    missing: Sequence[str]
    found: Sequence[str]

    @property
    def recall(self) -> float:
        if not self.expected:
            return float(not self.found)
        return 1 - len(self.missing) / len(self.expected)

    def __str__(self) -> str:
        fault = f"missed {', '.join(self.missing)}" if self.expected else "should find nothing"
        return f"{self.question}\n  {fault}; found {', '.join(self.found[:5]) or 'nothing'}"


class EvaluatedSelection(NamedTuple):
    """Holds what a default recall gave as answers to one question."""

    question: str
    is_answerable: bool
    given: Sequence[str]
    noise: Sequence[str]
    """These answers are neither expected nor related."""

    def __str__(self) -> str:
        return f"{self.question}\n  also answered with {', '.join(self.noise[:5])}"


@dataclass(frozen=True)
class Evaluation:
    answers: Sequence[EvaluatedQuestion]
    """These are the results of a wide recall."""
    budget: int
    min_recall: float
    selections: Sequence[EvaluatedSelection] = ()
    min_precision: float = 0
    min_quiet: float = 0

    @property
    def recall(self) -> float:
        return sum(answer.recall for answer in self.answers) / len(self.answers)

    @property
    def precision(self) -> float | None:
        """Gives the mean share of answers that are no noise, or None if no expecting question got
        any.
        """
        answered = [one for one in self.selections if one.is_answerable and one.given]
        return mean(1 - len(one.noise) / len(one.given) for one in answered) if answered else None

    @property
    def quiet(self) -> float | None:
        """Gives the share without noise among any questions that expect nothing."""
        quiet = [not one.noise for one in self.selections if not one.is_answerable]
        return sum(quiet) / len(quiet) if quiet else None

    @property
    def passed(self) -> bool:
        return all(_meets(figure, least) for figure, least in self._figures().values())

    @property
    def text(self) -> str:
        lines = [str(answer) for answer in self.answers if answer.recall < 1]
        for one in self.selections:
            is_checked = self.min_precision if one.is_answerable else self.min_quiet
            if one.noise and is_checked:
                lines.append(str(one))
        scope = f" on {counted(len(self.answers), 'question')} at {self.budget} tokens"
        for name, (figure, least) in self._figures().items():
            verdict = "meets" if _meets(figure, least) else "is under"
            against = f" {verdict} the minimum of {least:g}" if least or scope else ""
            if figure is not None:
                lines.append(f"{name.capitalize()} {figure:.2f}{scope}{against}.")
            elif least:
                lines.append(f"{name.capitalize()} cannot be measured: {_UNMEASURED[name]}.")
            scope = ""
        return "\n".join(lines)

    def to_json(self) -> Json:
        results = [answer._asdict() | {"recall": answer.recall} for answer in self.answers]
        for result, one in zip(results, self.selections, strict=False):
            result |= {"answered": one.given, "noise": one.noise}
        figures = {name: figure for name, (figure, _) in self._figures().items()}
        limits = {f"min_{name}": least for name, (_, least) in self._figures().items()}
        return {
            **figures,
            "passed": self.passed,
            "budget": self.budget,
            **limits,
            "results": results,
        }

    def _figures(self) -> dict[str, tuple[float | None, float]]:
        return {
            "recall": (self.recall, self.min_recall),
            "precision": (self.precision, self.min_precision),
            "quiet": (self.quiet, self.min_quiet),
        }


class _Entry(NamedTuple):
    question: str
    expected: Sequence[str]
    related: Sequence[str]


def evaluate(
    view: View,
    text: str,
    budget: int | None,
    min_recall: float | None,
    min_precision: float | None = None,
    min_quiet: float | None = None,
) -> Evaluation:
    def least(given: float | None, name: str, default: str) -> float:
        return read_confidence(suite.get(name, default)) if given is None else given

    try:
        suite = _load(text)
        budget = budget or read_count(suite.get("budget", "800"))
        min_recall = least(min_recall, "min_recall", "1")
        others = least(min_precision, "min_precision", "0"), least(min_quiet, "min_quiet", "0")
        entries = [_entry(number, entry) for number, entry in enumerate(suite["questions"], 1)]
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise EngramError(f"the questions cannot be read: {error}") from None
    view.with_corpus(lambda corpus: None)  # The figures must not depend on a backlog.
    answers, selections = zip(*(_ask(view, entry, budget) for entry in entries), strict=True)
    return Evaluation(list(answers), budget, min_recall, list(selections), *others)


def _meets(figure: float | None, least: float) -> bool:
    return round(figure or 0, 9) >= least


def _load(text: str) -> dict[str, Any]:
    """Reads a mapping with `questions`, a list of questions, or one on each line as JSON."""
    loaded: Any = None
    with suppress(ValueError):
        lines = [line for line in text.split("\n") if line.strip()]
        loaded = [json.loads(line, parse_int=str, parse_float=str) for line in lines]
        loaded = loaded[0] if len(loaded) == 1 else loaded
    loaded = loaded or yaml.load(text.replace("\t", "  "), yaml.BaseLoader)
    if isinstance(loaded, dict) and any(name in loaded for name in _QUESTION):
        loaded = [loaded]
    suite = loaded if isinstance(loaded, dict) else {"questions": loaded}
    if not suite.get("questions") or not isinstance(suite["questions"], list):
        raise ValueError("expected a list of entries, each with 'question' and 'expect'")
    return suite


def _entry(number: int, entry: Any) -> _Entry:
    given = {str(key).lower(): value for key, value in entry.items()} if type(entry) is dict else {}
    asked, expected = ([given[n] for n in names if n in given] for names in (_QUESTION, _EXPECTED))
    if not (asked and expected and _is_flat(expected[0]) and read_line(asked[0])):
        raise ValueError(f"entry {number} needs 'question', and 'expect' with a list of ids")
    related = given.get("related")
    return _Entry(
        read_line(asked[0]), read_ids(expected[0]), read_ids(related) if _is_flat(related) else ()
    )


def _is_flat(ids: Any) -> bool:
    return type(ids) is str or all(type(name) is str for name in ids or ())


def _ask(view: View, entry: _Entry, budget: int) -> tuple[EvaluatedQuestion, EvaluatedSelection]:
    """A named memory that has been superseded stands for its successor."""
    question, expected, related = entry

    def current(name: str) -> str | None:
        try:
            seen, card, _ = view.resolve(name)
            return seen.snapshot.current(card).id
        except EngramError as error:
            view.warn(str(error))
            return None

    def recalled(wide: bool) -> list[str]:
        results = recall(view, question, budget, False, None, wide=wide).results
        return [hit.id for hit in results]

    ids = {name: current(name) for name in (*expected, *related)}
    found, given = recalled(wide=True), recalled(wide=False)
    missing = [name for name in expected if ids[name] not in found]
    noise = [name for name in given if name not in ids.values()]
    return (
        EvaluatedQuestion(question, expected, missing, found),
        EvaluatedSelection(question, bool(expected), given, noise),
    )
