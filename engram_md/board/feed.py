"""The engine's decisions, from the journal that every process writes to."""

from collections import Counter

from engram_md.board.asked import PAGE_ROWS, Asked
from engram_md.retrieval.views import Json
from engram_md.store import Store


def decisions(store: Store, asked: Asked) -> Json:
    """The newest of those numbered between `after` and `before`. `counts` covers every kind."""
    journal, after = store.workspace.main.journal, asked.number("after", 0)
    # Read first: it may then lag behind the events, but can never skip one.
    latest = max((event.number for event in journal.events(limit=1)), default=0)
    events = [event for event in journal.events(after) if event.number <= latest]
    before, kind = asked.number("before", latest + 1), asked.text("kind")
    wanted = [event for event in events if event.number < before and kind in ("", event.kind)]
    return {
        "events": [event._asdict() for event in reversed(wanted[-PAGE_ROWS:])],
        "more": len(wanted) > PAGE_ROWS,
        "counts": Counter(event.kind for event in events),
        "latest": latest,
        "now": store.workspace.seconds(),
    }
