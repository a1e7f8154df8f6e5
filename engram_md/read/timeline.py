"""`timeline`: the memories made just before and after one."""

from dataclasses import dataclass, replace

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, deliver
from engram_md.budget.rendering import Item
from engram_md.find.hits import hits_of
from engram_md.index.cards import Card
from engram_md.memory.text import Json
from engram_md.stores.view import View


@dataclass(frozen=True)
class Timeline(Pack):
    """`results` are in order of time."""

    focus: str = ""

    def to_json(self) -> Json:
        found = super().to_json()
        results = found["results"]
        at = next((n for n, result in enumerate(results) if result["id"] == self.focus), 0)
        return {"id": self.focus, "before": results[:at], "after": results[at + 1 :], **found}


def timeline(
    view: View,
    reference: str,
    before: int,
    after: int,
    minutes: float | None,
    budget: int,
) -> Timeline:
    view, focus, _ = view.look_up(reference)
    snapshot = view.snapshot
    if not made_at(focus):
        view.warn(f"{focus.id} has no date, so nothing is known to be before or after it")
    others = (c for c in snapshot.cards if c.scope == focus.scope and made_at(c) and made_at(focus))
    near = [
        c for c in others if minutes is None or abs(made_at(c) - made_at(focus)) <= 60 * minutes
    ]
    ordered = sorted(near, key=made_at) or [focus]
    at = ordered.index(focus)
    positions = range(max(at - before, 0), min(at + after + 1, len(ordered)))
    nearest_first = sorted(positions, key=lambda n: abs(n - at))
    hits = hits_of(view, [ordered[n] for n in nearest_first])
    items = [
        Item([("> " if n == at else "  ") + rendering.line(hit, with_time=True)], place=n, hit=hit)
        for n, hit in zip(nearest_first, hits, strict=True)
    ]
    given = deliver(items, budget, separator="\n")
    in_order = [hits[n] for n in sorted(given.forms, key=lambda n: nearest_first[n])]
    return Timeline(**vars(replace(given, results=in_order)), focus=focus.id)


def made_at(card: Card) -> float:
    return card.created or card.updated or 0
