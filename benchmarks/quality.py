"""How much of the evidence is found, through the public API with default settings."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

import engram_md
from benchmarks import datasets
from benchmarks.datasets import Collection, Question
from engram_md.find.signals import keyword_scores
from engram_md.index import analyzer
from engram_md.index.corpus import Corpus

BUDGET = 1000


def run(scratch: Path, locomo: Path, devmembench: Path | None, unrelated: Path | None) -> dict:
    conversations = list(datasets.locomo(locomo))
    rows = [row for c in conversations for row in _measure(scratch / c.name, c, 10)]
    flat = [row for c in conversations for row in _measure(scratch / c.name, c, 10, flat=True)]
    figures = {"locomo": _means(rows), "locomo_flat": _means(flat)}
    if devmembench:
        collection = datasets.devmembench(devmembench)
        figures["devmembench"] = _means(_measure(scratch / collection.name, collection, 3))
    if unrelated:
        questions = [question for c in conversations for question in c.questions]
        with engram_md.open_store(shutil.copytree(unrelated, scratch / "unrelated")) as store:
            figures["unrelated_empty"] = mean(not store.search(q.text) for q in questions)
    return figures


def _measure(folder: Path, collection: Collection, depth: int, flat: bool = False) -> list[dict]:
    datasets.write_store(folder, collection.notes, flat)
    history = sum(engram_md.count_tokens(note.text) for note in collection.notes)
    with engram_md.open_store(folder) as store:
        return [_ask(store, q, depth) | {"history_tokens": history} for q in collection.questions]


def _ask(store: engram_md.Store, question: Question, depth: int) -> dict:
    def found(ids: Sequence[str]) -> float:
        return len(question.evidence.intersection(ids)) / len(question.evidence)

    def alone(signal: Callable[[Corpus, str], np.ndarray]) -> float:
        def best(corpus: Corpus) -> list[str]:
            order = np.argsort(-signal(corpus, question.text)[corpus.text_of_card], kind="stable")
            return [corpus.snapshot.cards[n].id for n in order[:depth]]

        return found(store.view().with_corpus(best))

    hits = store.search(question.text, limit=10)
    pack = store.recall(question.text, budget=BUDGET, touch=False, wide=True)
    chosen = store.recall(question.text, touch=False)
    whole = [store.show(hit.id, full=True, touch=False).text for hit in hits]
    ladder = [store.search(question.text).text]
    ladder += [store.show(hits[0].id, touch=False).text, whole[0]] if hits else []
    return {
        "recall": found([hit.id for hit in hits[:depth]]),
        "recall_at_budget": found([hit.id for hit in pack.results]),
        "in_answers": found([hit.id for hit in chosen.results]),
        "in_answers_or_leads": found([hit.id for hit in (*chosen.results, *chosen.leads)]),
        "bm25": alone(_bm25),
        "vectors": alone(_vectors),
        "empty": not hits,
        "recall_tokens": chosen.tokens,
        "ladder_tokens": sum(map(engram_md.count_tokens, ladder)),
        "ten_full_tokens": sum(map(engram_md.count_tokens, whole)),
    }


def _bm25(corpus: Corpus, text: str) -> np.ndarray:
    return keyword_scores(corpus, set(analyzer.terms(text))).texts


def _vectors(corpus: Corpus, text: str) -> np.ndarray:
    query = next(corpus.embedder.embed([text])).vector
    rows, cosines = corpus.nearest(query, corpus.live, len(corpus.live))
    best = np.full(len(corpus.counts), -1.0)
    np.maximum.at(best, corpus.text_of_row[rows], cosines)
    return best


def _means(rows: Sequence[dict]) -> dict:
    return {"questions": len(rows)} | {name: mean(row[name] for row in rows) for name in rows[0]}
