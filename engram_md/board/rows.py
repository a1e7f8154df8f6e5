"""A memory as a row of a list, or as a link."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from engram_md.budget import views
from engram_md.decay.forecast import Forecast
from engram_md.find.hits import Hit, hits_of, with_drift
from engram_md.index.cards import Card
from engram_md.index.layers import path_from
from engram_md.memory.model import STALE_TAG, without_stale_tag
from engram_md.memory.text import Json, clip, without_link_targets
from engram_md.workspace import Workspace

_SUMMARY_CHARACTERS = 200


def row(workspace: Workspace, hit: Hit) -> Json:
    memory, main = hit.memory, workspace.main
    summary = without_link_targets(memory.summary) if memory.has_own_title else ""
    return views.as_json(hit, (*views.LISTED, "tags", "pinned", "retention")) | {
        "title": without_stale_tag(memory.title),
        "summary": clip(summary, _SUMMARY_CHARACTERS),
        "stale": memory.title.startswith(STALE_TAG),
        "included_from": main.from_top(memory.file) if memory.is_included else None,
        "store": main.from_top(memory.home) if memory.home else None,
    }


def rows(workspace: Workspace, cards: Sequence[Card]) -> list[Json]:
    """Loads each memory whole, so give only the cards that will be shown."""
    hits = with_drift(workspace, hits_of(workspace, workspace.snapshot(), cards))
    due = overdue(workspace, cards)
    return [
        row(workspace, hit) | {"overdue": card in due}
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


def cards_of(workspace: Workspace, hits: Iterable[Hit]) -> list[Card]:
    snapshot = workspace.snapshot()
    cards = snapshot.memo("board cards", lambda: {(c.scope, c.path): c for c in snapshot.cards})
    return [cards[hit.memory.scope, hit.path] for hit in hits]


def overdue(workspace: Workspace, cards: Iterable[Card]) -> dict[Card, str]:
    """Those that `decay` would tag stale today, each with its reason."""
    by_store: dict[tuple[str, str], dict[str, Card]] = defaultdict(dict)
    for card in cards:
        if card.topic_key and not card.is_included:  # The others spare reading the history.
            by_store[card.scope, card.home][path_at_home(workspace, card)] = card
    found: dict[Card, str] = {}
    for own in by_store.values():
        forecast = Forecast(workspace, workspace.home_of(next(iter(own.values()))))
        changes = forecast.changes(workspace.seconds(), own)
        found |= {own[c.path]: c.reason for c in changes if c.kind == "stale"}
    return found


def path_at_home(workspace: Workspace, card: Card) -> str:
    if not card.home:
        return card.path
    return path_from(workspace.home_of(card).root, workspace.main.root, card.path)
