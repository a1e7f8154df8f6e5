"""Fits the weights that tell answers from leads and choose statements, and tests them.

Each store is then measured with weights that were fitted without it.
"""

import argparse
import os
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import engram_md
from benchmarks import real_notes
from benchmarks.real_notes import Notes, Query
from engram_md.find import bearing, likelihood
from engram_md.find.filters import Filters
from engram_md.find.query import Query as Question
from engram_md.find.rank import rank
from engram_md.find.rewording import reworded
from engram_md.find.signals import prepare
from engram_md.index.corpus import Corpus
from engram_md.memory.statements import statements

CANDIDATES = 15
SMALL_STORES = (1, 2, 3, 3, 5, 5, 8)
CHATTER = Path(__file__).parent / "data" / "chatter.txt"
LONG = 3  # Passages.
_RIDGES = (2e-5, 2e-5, 2e-4)  # The statements' signals are much alike, so they need more.


class Choice(NamedTuple):
    """Some options, of which one or more are right."""

    signals: np.ndarray
    is_right: np.ndarray
    source: str
    """The store whose labels say so."""
    group: str
    """Each group weighs the same in the fit."""


class Choices(NamedTuple):
    answerable: list[Choice]
    among: list[Choice]
    statements: list[Choice]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, help="a folder of stores, with questions/NAME.json")
    parser.add_argument("--keywords", action="store_true", help="fit for searching with no model")
    given = parser.parse_args()
    if given.keywords:
        os.environ["ENGRAM_MD_MODEL"] = "none"
    name = "KEYWORDS_ONLY" if given.keywords else "WITH_MODEL"
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        outside = list(real_notes.labelled(given.notes, scratch))
        stores = [*outside, *real_notes.own(scratch)]
        choices = Choices([], [], [])
        for notes, group in [
            *((n, n.name) for n in stores),
            *_resized(stores, scratch),
            *_chatter(stores),
        ]:
            _collect(notes, group, choices)
        *selection, sentences = map(_fit, choices, _RIDGES)
        print(f"{name} = Weights{tuple(selection)}\nWEIGHTS = {sentences}\n")
        rows = {}
        for notes in stores:
            others = ([one for one in kind if one.source != notes.name] for kind in choices)
            *selection, sentences = map(_fit, others, _RIDGES)
            with (
                patch.object(likelihood, name, likelihood.Weights(*selection)),
                patch.object(bearing, "WEIGHTS", bearing.WEIGHTS if given.keywords else sentences),
            ):
                rows[notes.name] = real_notes.measure(notes)
            if notes is outside[-1]:
                rows["mean"] = real_notes.means([*rows.values()])
    print("Leaving each store out:\n\n" + real_notes.table(rows))


def _resized(stores: Sequence[Notes], scratch: Path) -> Iterator[tuple[Notes, str]]:
    """All the stores as one, and a few memories of each alone: the weights must hold for both."""
    chance = random.Random(1)
    for notes in stores:
        shutil.copytree(notes.folder, scratch / "all" / notes.name)
    for notes in stores:
        moved = [
            query._replace(
                answers=frozenset(f"{notes.name}/{path}" for path in query.answers),
                related=frozenset(f"{notes.name}/{path}" for path in query.related),
            )
            for query in notes.queries
        ]
        yield Notes(notes.name, scratch / "all", moved), "large"
        paths = sorted(p.relative_to(notes.folder).as_posix() for p in notes.folder.rglob("*.md"))
        for number, size in enumerate(SMALL_STORES):
            kept, folder = set(chance.sample(paths, size)), scratch / f"{notes.name}-{number}"
            for path in kept:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(notes.folder / path, folder / path)
            yes = [q for q in notes.queries if q.answers and q.answers <= kept]
            no = [q for q in notes.queries if kept.isdisjoint(q.answers | q.related)]
            no = [q._replace(answers=frozenset()) for q in chance.sample(no, len(yes) // 2 + 1)]
            yield Notes(notes.name, folder, [*yes, *no]), "small"


def _chatter(stores: Sequence[Notes]) -> Iterator[tuple[Notes, str]]:
    """The prompt hook is asked everything that a person says."""
    lines = [line for line in CHATTER.read_text("utf-8").splitlines() if line[0] != "#"]
    queries = [Query(line, frozenset(), frozenset(), "") for line in lines]
    return ((notes._replace(queries=queries), "chatter") for notes in stores)


def _collect(notes: Notes, group: str, choices: Choices) -> None:
    def add(kind: list[Choice], signals: Sequence, is_right: Sequence[bool]) -> None:
        if any(is_right):
            kind.append(Choice(np.array(signals, float), np.array(is_right), notes.name, group))

    def ask(corpus: Corpus, query: Query) -> None:
        snapshot, asked = corpus.snapshot, prepare(corpus, reworded(corpus, query.text))
        question, now = Question(query.text, Filters()), store.caller.now()
        ranking = rank(corpus, question, asked, now, CANDIDATES, True)
        if not (matches := ranking.matches[:CANDIDATES]):
            return
        scores = [match.score for match in matches]
        yes = likelihood.answerable_signals(ranking, query.text)
        add(choices.answerable, [yes, [0] * len(yes)], [bool(query.answers), not query.answers])
        is_answer = [snapshot.cards[match.card].path in query.answers for match in matches]
        add(choices.among, [likelihood.candidate_signals(s, query.text) for s in scores], is_answer)
        for card in (m.card for m, is_one in zip(matches, is_answer, strict=True) if is_one):
            memory = snapshot.memory(snapshot.cards[card], 0)
            if group == notes.name and len(memory.passages) >= LONG:
                own = statements(memory)
                prose = [n for n, each in enumerate(own) if not (each.fence or each.is_heading)]
                signals = bearing.statement_signals(corpus, asked, card, memory)[prose]
                add(
                    choices.statements,
                    signals,
                    [real_notes.holds(own[n].text, query.fact) for n in prose],
                )

    with engram_md.open_store(notes.folder) as store:
        store.view().with_corpus(lambda corpus: [ask(corpus, q) for q in notes.queries])


def _fit(choices: Sequence[Choice], ridge: float) -> tuple[float, ...]:
    """A softmax over each choice's options, by Newton's method."""
    sizes = Counter(choice.group for choice in choices)
    sizes["chatter"] *= 2  # It has only one kind of label, so it gets half the weight.
    weights = np.zeros(choices[0].signals.shape[1])
    for _ in range(25):
        slope, curve = ridge * weights, ridge * np.eye(len(weights))
        for signals, is_right, _, group in choices:
            odds = np.exp(signals @ weights - (signals @ weights).max())
            shares, part = odds / odds.sum(), 1 / (sizes[group] * len(sizes))
            centred = signals - shares @ signals
            slope -= part * centred[is_right].mean(axis=0)
            curve += part * (centred.T * shares) @ centred
        weights -= 0.5 * np.linalg.solve(curve, slope)
    return tuple(round(weight, 2) for weight in weights.tolist())


if __name__ == "__main__":
    main()
