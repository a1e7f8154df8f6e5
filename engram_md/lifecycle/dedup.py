"""`dedup`: merges near-duplicates by supersession, so that every citation still resolves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engram_md.errors import UsageError
from engram_md.index.cards import Card
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Floats
from engram_md.index.embeddings import vectors_of
from engram_md.lifecycle import gate, links, related
from engram_md.lifecycle.gate import Approval, Verdict, Written
from engram_md.lifecycle.plan import Effect, Plan, Planner
from engram_md.lifecycle.related import RECORD_TYPES
from engram_md.memory.text import counted
from engram_md.workspace import Workspace

_ROWS_AT_ONCE = 256
_JOINED_FIELDS = ("tags", "aliases", "anchors", "depends_on", "relations", "check", "prs")


class Cluster(NamedTuple):
    keeper: Card
    copies: list[tuple[Card, float]]
    """Each with its similarity to the keeper."""


def dedup(
    workspace: Workspace, threshold: float, scope: str | None, approval: Approval | None
) -> Written:
    if not 0 < threshold <= 1:
        raise UsageError(f"the threshold is a similarity above 0 and up to 1, not {threshold:g}")
    owner, now = workspace.folder(scope).scope, workspace.seconds()
    clusters = workspace.with_corpus(lambda corpus: _clusters(corpus, owner, threshold, now))

    def make_plan(verdict: Verdict) -> Plan:
        planner = Planner(workspace, scope)
        chosen = [found for n, found in enumerate(clusters) if n in (verdict.picked or [n])]
        effects = [_merge(planner, cluster) for cluster in chosen]
        merged = counted(sum(len(cluster.copies) for cluster in chosen), "duplicate")
        details = "\n".join(line for effect in effects for line in gate.describe(effect))
        return planner.plan(f"Merge {merged}", effects, details)

    return gate.submit(workspace, scope, make_plan, approval)


def _clusters(corpus: Corpus, scope: str, threshold: float, now: float) -> list[Cluster]:
    groups = defaultdict(list)
    served = corpus.snapshot.served(now)
    for n, card in enumerate(corpus.snapshot.cards):
        if served[n] and card.scope == scope and card.type not in RECORD_TYPES:
            groups[card.type, card.namespace, frozenset(card.roles), card.expires].append(n)
    return [
        cluster
        for positions in groups.values()
        if len(positions) > 1
        for cluster in _cluster(corpus, positions, threshold, now)
    ]


def _cluster(
    corpus: Corpus, positions: list[int], threshold: float, now: float
) -> Iterator[Cluster]:
    """Each copy resembles the keeper itself, so a chain of small steps merges nothing unlike."""
    snapshot = corpus.snapshot
    positions.sort(key=lambda n: _precedence(snapshot.cards[n]), reverse=True)
    cards = [snapshot.cards[n] for n in positions]
    taken: set[int] = set()

    def agree(one: Card, other: Card, similarity: float) -> bool:
        new, old = (related.said(snapshot.memory(card, now)) for card in (one, other))
        kinds = related.judge(new, old, similarity)[0], related.judge(old, new, similarity)[0]
        return related.CONFLICT not in kinds

    for n, alike in enumerate(_alike(corpus, positions, threshold)):
        copies = {
            m: similarity
            for m, similarity in (() if n in taken else alike)
            # A topic key is an address that others write to, so its holder is never merged away.
            if m > n
            and m not in taken
            and not (cards[m].topic_key or cards[m].id == cards[n].id)
            and agree(cards[n], cards[m], similarity)
        }
        taken.update(copies)
        if copies:
            yield Cluster(cards[n], [(cards[m], similarity) for m, similarity in copies.items()])


def _precedence(card: Card) -> tuple[bool, bool, float, str]:
    return bool(card.topic_key), card.pinned, card.date or 0, card.path


def _alike(
    corpus: Corpus, positions: Sequence[int], threshold: float
) -> Iterator[Iterable[tuple[int, float]]]:
    """For each memory, those at least that similar. Without a model, those with the same text."""
    if corpus.embedder is None:
        cards = [corpus.snapshot.cards[n] for n in positions]
        same = defaultdict(list)
        for n, card in enumerate(cards):
            same[card.title, card.text_digest].append((n, 1.0))
        yield from (same[card.title, card.text_digest] for card in cards)
        return
    passages = [_passages(corpus, n) for n in positions]
    means = np.stack([vectors.mean(axis=0) for vectors in passages])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    least = threshold - 0.001  # Vectors are stored as 16-bit floats.
    for start in range(0, len(means), _ROWS_AT_ONCE):
        for n, cosines in enumerate(means[start : start + _ROWS_AT_ONCE] @ means.T, start):
            # Every passage of a copy must be matched, or merging would hide what only it says.
            pairs = (
                (m, float((passages[m] @ passages[n].T).max(axis=1).min()))
                for m in np.flatnonzero(cosines >= least).tolist()
            )
            yield (pair for pair in pairs if pair[1] >= least)


def _passages(corpus: Corpus, position: int) -> Floats:
    text = corpus.text_of_card[position]
    return vectors_of(corpus.stored(corpus.starts[text] + np.arange(corpus.counts[text])))


def _merge(planner: Planner, cluster: Cluster) -> Effect:
    keeper, copies = cluster.keeper, [card for card, _ in cluster.copies]
    memories = [planner.memory(card) for card in (keeper, *copies)]
    fields: dict[str, object] = {
        name: list(dict.fromkeys(item for memory in memories for item in getattr(memory, name)))
        for name in _JOINED_FIELDS
    }
    if (importance := max(memory.importance for memory in memories)) > keeper.importance:
        fields["importance"] = importance
    if any(card.pinned for card in copies):
        fields["pinned"] = True
    planner.change(keeper, fields, touch=False)
    for card in copies:
        links.supersede(planner, card, keeper, f"a duplicate of {keeper.id}")
    least = min(similarity for _, similarity in cluster.copies)
    reason = f"merged with {counted(len(copies), 'duplicate')}, similarity {min(least, 1):.2f}"
    return replace(
        planner.effect("updated", keeper, reason), superseded=tuple(c.id for c in copies)
    )
