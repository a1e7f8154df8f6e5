"""`brief`: one memory with its code, drift and neighbours, to plan from before opening a file."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from engram_md.budget import rendering
from engram_md.budget.answers import answer_items
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.rendering import Item
from engram_md.code.anchors import Drift, parse_anchor
from engram_md.code.drift import DriftChecker
from engram_md.code.symbols import Symbol
from engram_md.errors import NotFoundError
from engram_md.find.edges import graph_of
from engram_md.find.find import find
from engram_md.find.hits import Hit, hits_of
from engram_md.index.cards import Card
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope
from engram_md.memory.text import Json, clip, counted, one_line
from engram_md.stores.view import Resolved, View

_SYMBOLS = 8
_FILES = 20
_NEIGHBOURS = 200


class _Neighbour(NamedTuple):
    item: Item
    about: Json


@dataclass(frozen=True)
class Brief(Pack):
    subject: Hit | None = None
    neighbors: Sequence[Json] = ()
    """These neighbours fitted the budget. The `kind` of each is `code` or `memory`."""

    def to_json(self) -> Json:
        if self.subject is None:
            return {"brief": None, "neighbors": [], "leads": self.listed_leads(), **self.sizes()}
        names = ("id", "title", "type", "summary", "contract", "status", "anchors", "prs")
        about = rendering.as_json(self.subject, names)
        about["drift"] = (self.subject.drift or Drift()).to_json()
        return {"brief": about, "neighbors": list(self.neighbors), **self.sizes()}


def brief(view: View, asked: str, depth: int, budget: int, touch: bool) -> Brief:
    if named := _named(view, asked):
        view, card, _ = named
        [hit] = hits_of(view, [card])
    elif (found := find(view, asked, None, 1, selects=True)).hits:
        [hit] = found.hits
        card = view.snapshot.find(hit.path, view.seconds, hit.memory.scope)
    else:
        items = answer_items([], found.leads, budget)
        request = Request(view, "brief", asked, touch)
        return Brief(**vars(deliver(items, budget, request, empty=found.guidance)))
    neighbours = []
    if depth:
        neighbours = [*_code(view, hit.memory), *_linked(view, card, depth)]
    items = [_lead(hit), *(neighbour.item for neighbour in neighbours)]
    given = deliver(items, budget, Request(view, "brief", asked, touch), separator="\n")
    shown = [neighbours[n - 1].about for n in given.forms if n]
    return Brief(**vars(given), subject=hit, neighbors=shown)


def _named(view: View, asked: str) -> Resolved | None:
    """A word such as `db` may happen to start an id, so only a longer prefix counts as one."""
    try:
        if len(asked) >= 4 or any(asked in (c.id, c.topic_key) for c in view.snapshot.cards):
            return view.look_up(asked)
    except NotFoundError:
        if asked.startswith("[mem:"):
            raise
    return None


def _lead(hit: Hit) -> Item:
    memory = hit.memory
    facts = {
        "contract": memory.contract and one_line(memory.contract),
        "anchors": ", ".join(memory.anchors),
        "drift": str(hit.drift or "") or ("none" if hit.drift and hit.drift.anchors else ""),
        "prs": ", ".join(memory.prs),
    }
    details = [f"{name}: {value}" for name, value in facts.items() if value]
    if memory.type == "rule":
        return Item(["\n".join([rendering.whole(hit, True), *details])], can_clip=False, hit=hit)
    texts = (rendering.gist(memory), clip(memory.summary, 160))
    entries = (rendering.entry(hit, text, among_sections=True) for text in texts)
    return Item(["\n".join([entry, *details]) for entry in entries], hit=hit)


def _code(view: View, memory: Memory) -> Iterator[_Neighbour]:
    if not memory.anchors or memory.scope is not Scope.PROJECT:
        return
    with closing(DriftChecker(view.main)) as code:
        anchors = [parse_anchor(text) for text in memory.anchors]
        paths = dict.fromkeys(path for anchor in anchors for path in code.tree.covered(anchor))
        for path in list(paths)[:_FILES]:
            file = code.code.file(path)
            own = [s for a in anchors if a.symbol and a.covers(path) for s in file.named(a.symbol)]
            public = [s for s in file.shown if not s.name.rpartition(".")[2].startswith("_")]
            public = sorted((s for s in public if not s.is_field), key=_prominence)
            names = list(dict.fromkeys(symbol.name for symbol in own + public))
            lines = {symbol.name: f":{symbol.lines[0]}" for symbol in own}
            listed = [name + lines.get(name, "") for name in names[:_SYMBOLS]]
            if len(names) > _SYMBOLS:
                listed.append(f"+{len(names) - _SYMBOLS}")
            head = f"{path} ({counted(file.lines, 'line')})"
            symbols = f"[{', '.join(listed)}]" if listed else ""
            full = " ".join(filter(None, [head, file.doc, symbols]))
            about = {
                "path": path,
                "lines": file.lines,
                "doc": file.doc,
                "symbols": names[:_SYMBOLS],
            }
            yield _Neighbour(Item([full, head], section="# Code"), {"kind": "code", **about})


def _prominence(symbol: Symbol) -> tuple[bool, bool]:
    """Sorts functions and types, then their methods, then constants."""
    return symbol.name.isupper(), "." in symbol.name


def _linked(view: View, card: Card, depth: int) -> list[_Neighbour]:
    reached = list(graph_of(view.snapshot).around(card, depth))[:_NEIGHBOURS]
    hits = hits_of(view, [other for _, other, _ in reached])
    found = []
    for hit, (edge, other, distance) in zip(hits, reached, strict=True):
        is_outgoing = edge.target.path == other.path
        via = "" if distance == 1 else f"{(edge.source if is_outgoing else edge.target).id} "
        arrow = f"{via}{edge.relation} →" if is_outgoing else f"{via}← {edge.relation}"
        line = (
            f"{arrow} {hit.memory.citation} {hit.type}{rendering.marks(hit)} {clip(hit.title, 100)}"
        )
        about = rendering.as_json(hit, ("id", "title", "type", "status"))
        about |= {"relation": edge.relation, "outgoing": is_outgoing, "depth": distance}
        found.append(_Neighbour(Item([line], section="# Linked"), {"kind": "memory", **about}))
    return found
