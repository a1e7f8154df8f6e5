"""`seance`: finds past sessions on a topic, with their summaries and decisions."""

from dataclasses import dataclass, replace

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.find.filters import Filters
from engram_md.find.find import find
from engram_md.find.hits import Hit, hits_of
from engram_md.find.query import read_query
from engram_md.index.cards import Card
from engram_md.index.snapshot import Snapshot
from engram_md.memory.dates import format_day, from_seconds
from engram_md.memory.model import Status
from engram_md.memory.text import Json
from engram_md.read.timeline import made_at
from engram_md.stores.view import View

SUMMARY = "session"
_SEARCHED = 60
_MATCHES_PER_SESSION = 3


@dataclass(frozen=True)
class Seance(Pack):
    def to_json(self) -> Json:
        sessions: dict[str, Json] = {}
        for hit in self.results:
            name = hit.memory.session or hit.id
            found = sessions.setdefault(
                name, {"session": name, "summary": None, "decisions": [], "matches": []}
            )
            about = rendering.as_json(hit, (*rendering.LISTED, "summary", "superseded_by"))
            if hit.type == SUMMARY:
                found["summary"] = about
            else:
                found["decisions" if hit.type == "decision" else "matches"].append(about)
        return {"sessions": list(sessions.values()), **super().to_json()}


def in_session(snapshot: Snapshot, session: str) -> list[Card]:
    """Lists a session's memories, oldest first and whatever their status."""
    own = (
        c for c in snapshot.cards if session == c.session or (c.type, c.id) == (SUMMARY, session)
    )
    return sorted(own, key=made_at)


def seance(view: View, text: str, limit: int, budget: int, touch: bool) -> Seance:
    query = read_query(view, text, Filters(session="*", all=True))
    matched: dict[str, list[str]] = {}
    for hit in find(view, replace(query, is_strict=True), None, _SEARCHED).hits:
        matched.setdefault(hit.memory.session or "", []).append(hit.path)
    snapshot = view.snapshot
    cards, headings, asked_for = [], [], set()
    for session, paths in list(matched.items())[:limit]:
        own = in_session(snapshot, session)
        best = paths[:_MATCHES_PER_SESSION]
        asked_for.update(best)
        shown = [c for c in own if c.type in (SUMMARY, "decision") or c.path in best]
        cards += sorted(shown, key=lambda card: (card.type != SUMMARY, card.path not in best))
        day = format_day(from_seconds(made_at(own[0]))) if own and made_at(own[0]) else ""
        headings += [f"# Session {session} {day}".rstrip()] * len(shown)
    hits = hits_of(view, cards)
    items = [rendering.item(hit, h, briefly=True) for hit, h in zip(hits, headings, strict=True)]

    def renews(hit: Hit) -> bool:
        """Looking at the past must not revive what has decayed, or what only came along."""
        return hit.status is Status.ACTIVE and hit.path in asked_for

    request = Request(view, "seance", text, touch, renews)
    empty = "No past session dealt with that."
    return Seance(**vars(deliver(items, budget, request, separator="\n", empty=empty)))
