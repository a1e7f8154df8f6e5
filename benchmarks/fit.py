"""Fits the weights that choose answers, what a hook gives, and statements, and tests them.

Each store is then measured with weights that were fitted without it.
"""

import argparse
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import engram_md
from benchmarks import agent_notes, real_notes
from benchmarks.real_notes import Notes, Query
from engram_md.find import bearing, estimates
from engram_md.find.filters import Filters
from engram_md.find.query import Query as Question
from engram_md.find.rank import rank
from engram_md.find.rewording import reworded
from engram_md.find.signals import prepare
from engram_md.index.corpus import Corpus
from engram_md.memory.statements import statements
from engram_md.memory.text import one_line

CANDIDATES = 15
SMALL_STORES = (1, 2, 3, 5, 5, 8, 8, 12, 20)
CROWDED = ("agent", "builds", "clinic")  # Many short notes on a few subjects.
LONG = 3  # Passages.
RELATED = 0.6  # How right it is to give a related memory unasked.
# What each group of queries weighs in the fit of what is asked, and of what is given unasked.
ASKED = {
    "questions": 3, "crowded questions": 1, "prompts": 0.3, "crowded prompts": 0.5, "chatter": 0.5,
    "small questions": 0.5, "small prompts": 0.2, "large": 0.5,
}  # fmt: skip
UNASKED = {
    "questions": 0.5, "crowded questions": 0.2, "prompts": 1, "crowded prompts": 3, "chatter": 1,
    "small questions": 0.1, "small prompts": 1, "large": 0.1,
}  # fmt: skip


class Batch(NamedTuple):
    """Some queries to one store."""

    source: str
    """The store whose labels they are."""
    group: str
    folder: Path
    queries: Sequence[Query]


class Choice(NamedTuple):
    """Some options, with a row of signals for each."""

    signals: np.ndarray
    rightness: np.ndarray
    """For each option. They add up to 1."""
    batch: Batch


class Choices(NamedTuple):
    answerable: list[Choice]
    among: list[Choice]
    unasked: list[Choice]
    statements: list[Choice]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, help="a folder of stores, with questions/NAME.json")
    parser.add_argument("agent_notes", type=Path, help="a file of memories, prompts and questions")
    parser.add_argument("--keywords", action="store_true", help="fit for searching with no model")
    given = parser.parse_args()
    if given.keywords:
        os.environ["ENGRAM_MD_MODEL"] = "none"
    name = "KEYWORDS_ONLY" if given.keywords else "WITH_MODEL"
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        outside = [*real_notes.labelled(given.notes, scratch)]
        stores = [*outside, *real_notes.own(scratch)]
        agent = agent_notes.read(given.agent_notes, scratch)
        choices = Choices([], [], [], [])
        for batch in _batches(stores, agent, scratch):
            _collect(batch, choices)
        weights, sentences = _fitted(choices)
        print(f"{name} = {weights}\nWEIGHTS = {sentences}\n", flush=True)
        rows, pushed = {}, {}
        for notes in (*stores, agent):
            with _leaving_out(notes.name, choices, name):
                for form in _forms(notes):
                    if notes is not agent:
                        rows[form.name] = real_notes.measure(form)
                    if form.prompts:
                        pushed |= agent_notes.rows_for(form)
                if notes.name == "shop":
                    pushed |= agent_notes.rows_for_young(notes, agent.prompts, scratch)
        rows["mean"] = real_notes.means([rows[notes.name] for notes in outside])
    print("Leaving each store out:", real_notes.table(rows), agent_notes.table(pushed), sep="\n\n")


@contextmanager
def _leaving_out(source: str, choices: Choices, name: str) -> Iterator[None]:
    others = ([one for one in kind if one.batch.source != source] for kind in choices)
    weights, sentences = _fitted(Choices(*others))
    with (
        patch.object(estimates, name, weights),
        patch.object(bearing, "WEIGHTS", sentences if name == "WITH_MODEL" else bearing.WEIGHTS),
    ):
        yield


def _forms(notes: Notes) -> list[Notes]:
    return [notes, real_notes.with_when(notes)] if notes.when else [notes]


def _batches(stores: Sequence[Notes], agent: Notes, scratch: Path) -> Iterator[Batch]:
    """The weights must hold with and without `when`, at any size, and for whatever people say."""
    chatter = agent_notes.unanswerable("chatter")
    # The agent's notes say how that team commits and reviews, so they answer some of these.
    foreign = [*chatter, *agent_notes.unanswerable("other_projects")]
    for notes in (*stores, agent):
        kind = "crowded " if notes.name in CROWDED else ""
        unanswerable = chatter if notes is agent else foreign
        forms = _forms(notes)
        for form in forms:
            yield Batch(notes.name, f"{kind}questions", form.folder, notes.queries)
            yield Batch(notes.name, f"{kind}prompts", form.folder, notes.prompts)
            yield Batch(notes.name, "chatter", form.folder, unanswerable)
        yield from _small(forms, unanswerable, scratch)
    for notes in stores:
        real_notes.write(scratch / "all" / notes.name, real_notes.texts_of(notes))
    for notes in stores:
        moved = [
            query._replace(
                answers=frozenset(f"{notes.name}/{path}" for path in query.answers),
                related=frozenset(f"{notes.name}/{path}" for path in query.related),
            )
            for query in notes.queries
        ]
        yield Batch(notes.name, "large", scratch / "all", moved)


def _small(forms: Sequence[Notes], chatter: Sequence[Query], scratch: Path) -> Iterator[Batch]:
    """A few memories of a store alone, with the queries that they answer and some others."""
    chance, notes = random.Random(1), forms[0]

    def for_only(kept: set[str], queries: Sequence[Query], others_each: float) -> list[Query]:
        yes = [q for q in queries if q.answers and q.answers <= kept]
        no = [q for q in queries if kept.isdisjoint(q.answers | q.related)]
        no = chance.sample(no, min(int(others_each * (len(yes) + 2)), len(no)))
        return [*yes, *(query._replace(answers=frozenset()) for query in no)]

    for number, size in enumerate(SMALL_STORES):
        texts = dict(
            chance.sample([*real_notes.texts_of(forms[number % len(forms)]).items()], size)
        )
        folder = real_notes.write(scratch / f"{notes.name}-{number}", texts)
        prompts = [*for_only({*texts}, notes.prompts, 2), *chance.sample(chatter, 3)]
        yield Batch(notes.name, "small questions", folder, for_only({*texts}, notes.queries, 0.5))
        yield Batch(notes.name, "small prompts", folder, prompts)


def _collect(batch: Batch, choices: Choices) -> None:
    def add(kind: list[Choice], signals: Sequence, rightness: Sequence[float]) -> None:
        if total := sum(rightness):
            kind.append(Choice(np.array(signals, float), np.array(rightness) / total, batch))

    def add_yes_or_no(kind: list[Choice], signals: Sequence[float], yes: float) -> None:
        add(kind, [signals, [0] * len(signals)], [yes, 1 - yes])

    def ask(corpus: Corpus, query: Query) -> None:
        snapshot, text = corpus.snapshot, one_line(query.text)
        asked, now = prepare(corpus, reworded(corpus, text)), store.caller.now()
        ranking = rank(corpus, Question(text, Filters()), asked, now, CANDIDATES, True)
        if not (matches := ranking.matches[:CANDIDATES]):
            return
        signals = estimates.answerable_signals(corpus, asked, ranking)
        add_yes_or_no(choices.answerable, signals, bool(query.answers))
        paths = [snapshot.cards[match.card].path for match in matches]
        is_answer = [path in query.answers for path in paths]
        add(
            choices.among, [estimates.candidate_signals(m.score, asked) for m in matches], is_answer
        )
        for path, signals in zip(
            paths, estimates.unasked_signals(corpus, asked, ranking), strict=False
        ):
            helps = 1 if path in query.answers else RELATED * (path in query.related)
            add_yes_or_no(choices.unasked, signals, helps)
        for card in (m.card for m, is_one in zip(matches, is_answer, strict=True) if is_one):
            memory = snapshot.memory(snapshot.cards[card], 0)
            if batch.group == "questions" and len(memory.passages) >= LONG:
                own = statements(memory)
                prose = [n for n, each in enumerate(own) if not (each.fence or each.is_heading)]
                add(
                    choices.statements,
                    bearing.statement_signals(corpus, asked, card, memory)[prose],
                    [real_notes.holds(own[n].text, query.fact) for n in prose],
                )

    with engram_md.open_store(batch.folder) as store:
        store.view().with_corpus(lambda corpus: [ask(corpus, query) for query in batch.queries])


def _fitted(choices: Choices) -> tuple[estimates.Weights, tuple[float, ...]]:
    weights = estimates.Weights(
        _fit(choices.answerable, _by_group(choices.answerable, ASKED), 2e-5),
        _fit(choices.among, _by_group(choices.among, ASKED), 2e-5),
        _fit(choices.unasked, _by_group(choices.unasked, UNASKED), 2e-5),
    )
    sizes = Counter(choice.batch.source for choice in choices.statements)
    by_store = [1 / sizes[choice.batch.source] for choice in choices.statements]
    # The statements' signals are much alike, so they need more of a ridge.
    return weights, _fit(choices.statements, by_store, 2e-4)


def _by_group(choices: Sequence[Choice], shares: Mapping[str, float]) -> list[float]:
    sizes = Counter(choice.batch.group for choice in choices)
    return [shares[choice.batch.group] / sizes[choice.batch.group] for choice in choices]


def _fit(choices: Sequence[Choice], parts: Sequence[float], ridge: float) -> tuple[float, ...]:
    """A softmax over each choice's options, by Newton's method. `parts` weigh the choices."""
    signals = np.concatenate([choice.signals for choice in choices])
    rightness = np.concatenate([choice.rightness for choice in choices])
    sizes = [len(choice.rightness) for choice in choices]
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    part = np.array(parts)[owner] / sum(parts)
    weights = np.zeros(signals.shape[1])
    for _ in range(25):
        logs = signals @ weights
        odds = np.exp(logs - np.maximum.reduceat(logs, starts)[owner])
        shares = odds / np.add.reduceat(odds, starts)[owner]
        centred = signals - np.add.reduceat(shares[:, None] * signals, starts)[owner]
        slope = ridge * weights - (part * rightness) @ centred
        curve = ridge * np.eye(len(weights)) + (centred.T * part * shares) @ centred
        weights -= 0.5 * np.linalg.solve(curve, slope)
    return tuple(round(weight, 2) for weight in weights.tolist())


if __name__ == "__main__":
    main()
