"""The list of memories."""

import re
from contextlib import suppress
from dataclasses import replace

from engram_md.board.parameters import Parameters
from engram_md.board.rows import cards_of, overdue, rows
from engram_md.errors import EngramError
from engram_md.find.filters import Filters, select
from engram_md.find.find import find
from engram_md.find.hits import retention_states
from engram_md.index.cards import Card
from engram_md.memory.model import STALE_TAG, without_stale_tag
from engram_md.memory.text import CITATION, Json
from engram_md.store import Store
from engram_md.workspace import Workspace

MOST_FOUND = 100
_ORDERS = ("newest", "oldest", "weakest", "used", "title")
_FLAGS = ("", "stale", "drifted", "pinned", "included")
_TAG = re.compile(r"(?<!\S)#([^\s#,]+)")


def memories(store: Store, asked: Parameters) -> Json:
    workspace, status = store.workspace, asked.text("status")
    filters = Filters(
        type=asked.text("type"),
        tag=asked.text("tag"),
        scope=asked.text("scope") or None,
        status=() if status == "all" else status,
        all=status == "all",
    )
    text, within = asked.text("q"), asked.choice("within", ("search", "titles", "text"))
    about: Json = {}
    if text and within == "search":
        cards, about = _searched(store, text, filters)
    else:
        cards = select(workspace.snapshot(), filters, workspace.now())
        if text and within == "text":
            found = _containing(store, text.casefold())
            cards = [card for card in cards if (card.scope, card.path) in found]
        elif text:
            cards = [card for card in cards if text.casefold() in _names(card)]
    cards = _flagged(store, cards, asked.choice("flag", _FLAGS), filters)
    if asked.text("order"):
        newest = sorted(cards, key=lambda card: -(card.date or 0))
        cards = _ordered(workspace, newest, asked.choice("order", _ORDERS))
    shown, place = asked.page_of(cards)
    return {"rows": rows(workspace, shown), **about, **place}


def _searched(store: Store, text: str, filters: Filters) -> tuple[list[Card], Json]:
    """As `search`, with citations looked up, an exact id first, and `#tag` read as `tag:`."""
    workspace = store.workspace
    if CITATION.search(text):
        return _cited(workspace, text), {}
    in_use = {tag.casefold() for card in workspace.snapshot().cards for tag in card.tags}
    # What is no tag here may be the number of a pull request, or a colour.
    tags = [tag for tag in _TAG.findall(text) if tag.casefold() in in_use]
    filters = replace(filters, tag=(*filters.tag, *tags))
    if not (words := _TAG.sub(lambda found: "" if found[1] in tags else found[0], text).strip()):
        return select(workspace.snapshot(), filters, workspace.now()), {}
    # Not `Store.search`, by which an open session would note what it was asked about.
    found = find(workspace, words, filters, MOST_FOUND, touch=False)
    suggested = list(found.guidance.suggestions.values()) if found.guidance else []
    about = {"suggestions": suggested, "is_capped": found.beyond > 0}
    named = [card for card in workspace.snapshot().cards if words in (card.id, card.path)]
    return list(dict.fromkeys([*named, *cards_of(workspace, found.hits)])), about


def _cited(workspace: Workspace, text: str) -> list[Card]:
    snapshot, found = workspace.snapshot(), []
    for name in CITATION.findall(text):
        with suppress(EngramError):
            found += snapshot.find_all(name, workspace.seconds())
    return list(dict.fromkeys(found))


def _names(card: Card) -> str:
    names = (card.title, card.id, card.path, card.topic_key or "", *card.tags, *card.aliases)
    return "\n".join(names).casefold()


def _containing(store: Store, text: str) -> set[tuple[str, str]]:
    """This reads every memory, so the answer is kept for other pages and filters."""

    def read() -> set[tuple[str, str]]:
        hits = store.list(text, filters=Filters(all=True))
        return {(hit.memory.scope.value, hit.path) for hit in hits}

    return store.workspace.snapshot().memo(("board containing", text), read)


def _flagged(store: Store, cards: list[Card], flag: str, filters: Filters) -> list[Card]:
    if flag == "pinned":
        return [card for card in cards if card.pinned]
    if flag == "included":
        return [card for card in cards if card.is_included]
    if flag == "stale":
        due = overdue(store.workspace, cards)
        return [card for card in cards if card.title.startswith(STALE_TAG) or card in due]
    if flag == "drifted":
        broken = set(cards_of(store.workspace, store.list(filters=filters, drifted=True)))
        return [card for card in cards if card in broken]
    return cards


def _ordered(workspace: Workspace, newest: list[Card], order: str) -> list[Card]:
    if order == "title":
        return sorted(newest, key=lambda card: without_stale_tag(card.title).casefold())
    if order in ("newest", "oldest"):
        return newest if order == "newest" else newest[::-1]
    keys = [
        s.retention if order == "weakest" else -s.uses for s in retention_states(workspace, newest)
    ]
    return [newest[n] for n in sorted(range(len(newest)), key=keys.__getitem__)]
