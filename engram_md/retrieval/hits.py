"""Memories as results: with a score, the parts of that score, and what matched."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from engram_md.index.cards import Card
from engram_md.index.snapshot import Snapshot
from engram_md.memory.model import Memory, Status
from engram_md.memory.retention import half_life, retention
from engram_md.repo.journal import Use
from engram_md.retrieval.filters import select
from engram_md.retrieval.query import Query
from engram_md.workspace import Workspace

if TYPE_CHECKING:
    from engram_md.index.corpus import Corpus
    from engram_md.retrieval.drift import Drift

# The most that each can move a score, as a share of relevance. Together they reorder near
# ties, and cannot lift a poor match over a good one.
RETENTION = 0.06
IMPORTANCE = 0.05
CONFIDENCE = 0.04
USE = 0.03
_MANY_USES = 30
_SPARE = 10  # How far down the ranking a nudge can reach.


class Standing(NamedTuple):
    """How alive a memory is, by its file and this clone's journal together."""

    retention: float
    uses: int
    last_use: float | None
    half_life: float | None


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float = 0.0
    parts: Mapping[str, float] = field(default_factory=dict)
    """What the score is the sum of."""
    passages: tuple[int, ...] = ()
    """Positions in `memory.passages`, the best match first."""
    similarity: float = 0.0
    retention: float = 1.0
    marks: tuple[str, ...] = ()
    """Warnings to show beside the memory."""
    drift: "Drift | None" = None
    """Of its anchored code, where the command looked."""

    @property
    def id(self) -> str:
        return self.memory.id

    @property
    def title(self) -> str:
        return self.memory.title

    @property
    def type(self) -> str:
        return self.memory.type

    @property
    def status(self) -> Status:
        return self.memory.status

    @property
    def path(self) -> str:
        return self.memory.path


class Ranking(list[Hit]):
    beyond = 0
    """How many more candidates were relevant."""


def standing(card: Card, use: Use | None, half_lives: Mapping[str, float], now: float) -> Standing:
    times = (card.last_access, card.updated, card.created, use and use.last)
    last_use = max((time for time in times if time is not None), default=None)
    days = half_life(card.type, card.importance, card.pinned, half_lives)
    # Decay folds this clone's uses into the file, so adding the two would count them twice.
    uses = max(card.access_count, use.times if use else 0)
    return Standing(retention(days, last_use, now), uses, last_use, days)


def standings(workspace: Workspace, cards: Sequence[Card]) -> list[Standing]:
    now = workspace.seconds()
    lives = {scope: workspace.settings(scope).half_lives for scope in {c.scope for c in cards}}
    pairs = zip(cards, workspace.uses(cards), strict=True)
    return [standing(card, use, lives[card.scope], now) for card, use in pairs]


def hits_of(workspace: Workspace, snapshot: Snapshot, cards: Sequence[Card]) -> list[Hit]:
    """Memories that were chosen by something other than a query."""
    now = workspace.seconds()
    pairs = zip(cards, standings(workspace, cards), strict=True)
    return [Hit(snapshot.memory(card, now), retention=alive.retention) for card, alive in pairs]


def marked(workspace: Workspace, hits: list[Hit]) -> list[Hit]:
    """With drift found. A store without anchors never loads the code for that."""
    if workspace.is_past or not any(hit.memory.anchors for hit in hits):
        return hits
    from engram_md.retrieval.drift import with_drift

    return with_drift(workspace, hits)


def find_hits(
    workspace: Workspace,
    query: Query,
    limit: int,
    only_relevant: bool = True,
    quiet: bool = False,
) -> Ranking:
    """The best `limit` memories. A query of filters alone gives the newest that pass."""
    if not query.text:
        snapshot = workspace.snapshot(quiet)
        newest = select(snapshot, query.filters, workspace.now())
        hits = Ranking(hits_of(workspace, snapshot, newest[:limit]))
        hits.beyond = len(newest) - len(hits)
        return hits
    return workspace.with_corpus(
        lambda corpus: rank_hits(workspace, corpus, query, limit, only_relevant), quiet
    )


def rank_hits(
    workspace: Workspace, corpus: "Corpus", query: Query, limit: int, only_relevant: bool = True
) -> Ranking:
    """For a caller that has many queries and one corpus, from `Workspace.with_corpus`."""
    from engram_md.retrieval.rank import rank

    now = workspace.now()
    relevant = rank(corpus, query, now, limit + _SPARE, only_relevant)
    matches = relevant[: limit + _SPARE]
    cards = [corpus.snapshot.cards[match.card] for match in matches]
    alive = standings(workspace, cards)
    parts = [_nudged(match.parts, cards[n], alive[n]) for n, match in enumerate(matches)]
    scores = [sum(found.values()) for found in parts]
    best = sorted(range(len(cards)), key=lambda n: (-scores[n], -(cards[n].date or 0)))[:limit]
    hits = Ranking()
    hits.beyond = len(relevant) - len(best)
    for n in best:
        memory, match = corpus.snapshot.memory(cards[n], now.timestamp()), matches[n]
        passages = tuple(number for number in match.passages if number < len(memory.passages))
        hits.append(
            Hit(memory, scores[n], parts[n], passages, match.similarity, alive[n].retention)
        )
    return hits


def _nudged(parts: dict[str, float], card: Card, alive: Standing) -> dict[str, float]:
    relevance = sum(parts.values())
    return parts | {
        "retention": relevance * RETENTION * (alive.retention - 1),
        "importance": relevance * IMPORTANCE * (2 * card.importance - 1),
        "confidence": relevance * CONFIDENCE * (2 * card.confidence - 1),
        "use": relevance * USE * min(math.log(1 + alive.uses, 1 + _MANY_USES), 1),
    }
