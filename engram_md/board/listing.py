"""The memories: filtered, sorted and paged."""

from engram_md.board.asked import Asked
from engram_md.board.rows import is_overdue, rows
from engram_md.index.cards import Card
from engram_md.memory.model import STALE_TAG, without_stale_tag
from engram_md.retrieval.filters import Filters, select
from engram_md.retrieval.hits import hits_of, marked, standings
from engram_md.retrieval.views import Json
from engram_md.store import Store
from engram_md.workspace import Workspace

_ORDERS = ("newest", "oldest", "weakest", "used", "title")
_FLAGS = ("", "stale", "drifted", "pinned")


def memories(store: Store, asked: Asked) -> Json:
    workspace, status = store.workspace, asked.text("status")
    filters = Filters(
        type=asked.text("type"),
        tag=asked.text("tag"),
        scope=asked.text("scope") or None,
        status=() if status == "all" else status,
        all=status == "all",
    )
    cards = select(workspace.snapshot(), filters, workspace.now())
    text = asked.text("q").casefold()
    if text and asked.choice("within", ("titles", "text")) == "text":
        found = _containing(store, text)
        cards = [card for card in cards if (card.scope, card.path) in found]
    elif text:
        cards = [card for card in cards if text in _names(card)]
    cards = _flagged(workspace, cards, asked.choice("flag", _FLAGS))
    shown, place = asked.page_of(_ordered(workspace, cards, asked.choice("order", _ORDERS)))
    return {"rows": rows(workspace, shown), **place}


def _names(card: Card) -> str:
    names = (card.title, card.id, card.path, card.topic_key or "", *card.tags, *card.aliases)
    return "\n".join(names).casefold()


def _containing(store: Store, text: str) -> set[tuple[str, str]]:
    """This reads every memory, so the answer is kept for other pages and filters."""

    def find() -> set[tuple[str, str]]:
        hits = store.list(text, filters=Filters(all=True))
        return {(hit.memory.scope.value, hit.path) for hit in hits}

    return store.workspace.snapshot().memo(("board containing", text), find)


def _flagged(workspace: Workspace, cards: list[Card], flag: str) -> list[Card]:
    if flag == "pinned":
        return [card for card in cards if card.pinned]
    if flag == "stale":
        now = workspace.seconds()
        return [c for c in cards if c.title.startswith(STALE_TAG) or is_overdue(workspace, c, now)]
    if flag == "drifted":
        anchored = [card for card in cards if card.anchors]
        hits = marked(workspace, hits_of(workspace, workspace.snapshot(), anchored))
        return [c for c, hit in zip(anchored, hits, strict=True) if hit.drift and hit.drift.stale]
    return cards


def _ordered(workspace: Workspace, newest: list[Card], order: str) -> list[Card]:
    if order == "title":
        return sorted(newest, key=lambda card: without_stale_tag(card.title).casefold())
    if order in ("newest", "oldest"):
        return newest if order == "newest" else newest[::-1]
    keys = [s.retention if order == "weakest" else -s.uses for s in standings(workspace, newest)]
    return [newest[n] for n in sorted(range(len(newest)), key=keys.__getitem__)]
