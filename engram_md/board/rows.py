"""A memory as one row of a list, and the dates at which time will change it."""

import math
from collections.abc import Sequence

from engram_md.index.cards import Card
from engram_md.lifecycle.ageing import can_go_stale
from engram_md.memory.model import STALE_TAG, Status, without_stale_tag
from engram_md.memory.retention import DAY
from engram_md.memory.text import clip, without_link_targets
from engram_md.retrieval import views
from engram_md.retrieval.hits import Hit, Standing, hits_of, marked
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace

_SUMMARY_CHARACTERS = 200


def row(hit: Hit) -> Json:
    memory = hit.memory
    summary = without_link_targets(memory.summary) if memory.has_own_title else ""
    return views.as_json(hit, (*views.LISTED, "tags", "pinned", "retention")) | {
        "title": without_stale_tag(memory.title),
        "summary": clip(summary, _SUMMARY_CHARACTERS),
        "stale": memory.title.startswith(STALE_TAG),
    }


def rows(workspace: Workspace, cards: Sequence[Card]) -> list[Json]:
    """Loads each memory whole, so give only the cards that will be shown."""
    hits = marked(workspace, hits_of(workspace, workspace.snapshot(), cards))
    now = workspace.seconds()
    return [
        row(hit) | {"overdue": hit.status is Status.ACTIVE and is_overdue(workspace, card, now)}
        for card, hit in zip(cards, hits, strict=True)
    ]


def mention(workspace: Workspace, card: Card) -> Json:
    """Enough to link to a memory."""
    return {
        "id": card.id,
        "scope": card.scope,
        "path": card.path,
        "type": card.type,
        "title": without_stale_tag(card.title),
        "status": workspace.snapshot().status(card, workspace.seconds()),
        "at": card.created or card.updated,
    }


def is_overdue(workspace: Workspace, card: Card, moment: float) -> bool:
    """Whether, by its own dates, `decay` would add the stale tag at that moment."""
    if not can_go_stale(card) or card.date is None:
        return False
    limit = moment - workspace.settings(card.scope).stale_days * DAY
    return card.date <= limit and not card.title.startswith(STALE_TAG)


def fades_at(alive: Standing, floor: float) -> float | None:
    """When retention reaches the floor if the memory is not used again."""
    if alive.half_life is None or alive.last_use is None or not floor:
        return None
    moment = alive.last_use - alive.half_life * DAY * math.log2(floor)
    return moment if math.isfinite(moment) else None
