"""What will have left recall by some day, if nothing is used or edited until then."""

from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

from engram_md.board.asked import Asked
from engram_md.board.rows import fades_at, is_overdue, rows
from engram_md.index.cards import Card
from engram_md.memory.retention import DAY, retention
from engram_md.retrieval.hits import Standing, standings
from engram_md.retrieval.views import Json
from engram_md.store import Store
from engram_md.workspace import Workspace

HORIZON_DAYS = 730


class _Departure(NamedTuple):
    at: float
    fate: str
    card: Card
    alive: Standing


def fading(store: Store, asked: Asked) -> Json:
    workspace = store.workspace
    now = workspace.seconds()
    then = now + asked.number("days", 90, high=HORIZON_DAYS) * DAY
    active = workspace.snapshot().active(now)
    departures = _departures(workspace, active)
    times = [departure.at for departure in departures]
    gone = departures[: bisect_right(times, then)]
    shown, place = asked.page_of(gone[::-1])
    lost = Counter(departure.card.type for departure in gone)
    found = [
        row | {"fate": d.fate, "at": d.at, "retention": _retention(d.alive, then)}
        for row, d in zip(rows(workspace, [d.card for d in shown]), shown, strict=True)
    ]
    return {
        "now": now,
        "then": then,
        "active": len(active),
        "fates": Counter(departure.fate for departure in gone),
        "stale": sum(is_overdue(workspace, card, then) for card in active),
        "remaining": [
            len(active) - bisect_right(times, now + day * DAY) for day in range(HORIZON_DAYS + 1)
        ],
        "types": [
            {"type": name, "total": total, "remaining": total - lost[name]}
            for name, total in Counter(card.type for card in active).most_common()
        ],
        "rows": found,
        **place,
    }


def _departures(workspace: Workspace, cards: list[Card]) -> list[_Departure]:
    """The earliest first."""
    floors = {
        scope: workspace.settings(scope).retention_floor for scope in {c.scope for c in cards}
    }
    found = []
    for card, alive in zip(cards, standings(workspace, cards), strict=True):
        ends = [(fades_at(alive, floors[card.scope]), "decays"), (card.expires, "expires")]
        if known := [(at, fate) for at, fate in ends if at is not None]:
            found.append(_Departure(*min(known), card, alive))
    return sorted(found, key=lambda departure: departure.at)


def _retention(alive: Standing, moment: float) -> float:
    return retention(alive.half_life, alive.last_use, moment)
