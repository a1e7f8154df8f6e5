"""`brief`: one memory with its code, drift and neighbours, to plan from before opening a file."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from engram_md.budget import views
from engram_md.budget.answers import answer_items
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.views import Item
from engram_md.code.anchors import Drift, parse_anchor
from engram_md.code.drift import DriftChecker
from engram_md.code.symbols import Symbol
from engram_md.errors import NotFoundError
from engram_md.find.edges import graph_of
from engram_md.find.find import find
from engram_md.find.hits import Hit, hits_of, with_drift
from engram_md.index.cards import Card
from engram_md.index.snapshot import Snapshot
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope
from engram_md.memory.text import Json, clip, counted, one_line
from engram_md.workspace import Workspace, at_one_moment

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
    """Those that fitted the budget. Each has `kind`: `code` or `memory`."""

    def to_json(self) -> Json:
        if self.subject is None:
            return {"brief": None, "neighbors": [], "leads": self.listed_leads(), **self.sizes()}
        names = ("id", "title", "type", "summary", "contract", "status", "anchors", "prs")
        about = views.as_json(self.subject, names)
        about["drift"] = (self.subject.drift or Drift()).to_json()
        return {"brief": about, "neighbors": list(self.neighbors), **self.sizes()}


@at_one_moment
def brief(workspace: Workspace, asked: str, depth: int, budget: int, touch: bool) -> Brief:
    snapshot = workspace.snapshot()
    if card := _named(snapshot, asked, workspace.seconds()):
        [hit] = with_drift(workspace, hits_of(workspace, snapshot, [card]))
    elif (found := find(workspace, asked, None, 1, selects=True)).hits:
        [hit] = found.hits
        card = snapshot.find(hit.path, workspace.seconds(), hit.memory.scope)
    else:
        items = answer_items([], found.leads, budget)
        request = Request(workspace, "brief", asked, touch)
        return Brief(**vars(deliver(items, budget, request, empty=found.guidance)))
    neighbours = []
    if depth:
        neighbours = [*_code(workspace, hit.memory), *_linked(workspace, snapshot, card, depth)]
    items = [_lead(hit), *(neighbour.item for neighbour in neighbours)]
    given = deliver(items, budget, Request(workspace, "brief", asked, touch), separator="\n")
    shown = [neighbours[n - 1].about for n in given.forms if n]
    return Brief(**vars(given), subject=hit, neighbors=shown)


def _named(snapshot: Snapshot, asked: str, now: float) -> Card | None:
    """A word such as `db` may happen to start an id, so only a longer prefix counts as one."""
    try:
        if len(asked) >= 4 or any(asked in (card.id, card.topic_key) for card in snapshot.cards):
            return snapshot.find(asked, now)
    except NotFoundError:
        if asked.startswith("[mem:"):
            raise
    return None


def _lead(hit: Hit) -> Item:
    memory = hit.memory
    facts = {
        "contract": memory.contract and one_line(memory.contract),
        "anchors": ", ".join(memory.anchors),
        "drift": hit.drift and any(hit.drift) and (str(hit.drift) or "none"),
        "prs": ", ".join(memory.prs),
    }
    details = [f"{name}: {value}" for name, value in facts.items() if value]
    if memory.type == "rule":
        return Item(["\n".join([views.whole(hit, True), *details])], can_clip=False, hit=hit)
    texts = (views.gist(memory), clip(memory.summary, 160))
    entries = (views.entry(hit, text, among_sections=True) for text in texts)
    return Item(["\n".join([entry, *details]) for entry in entries], hit=hit)


def _code(workspace: Workspace, memory: Memory) -> Iterator[_Neighbour]:
    if not memory.anchors or memory.scope is not Scope.PROJECT:
        return
    with closing(DriftChecker(workspace.main)) as code:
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
            listed += [f"+{len(names) - _SYMBOLS}"] if len(names) > _SYMBOLS else []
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
    """Functions and types, then their methods, then constants."""
    return symbol.name.isupper(), "." in symbol.name


def _linked(workspace: Workspace, snapshot: Snapshot, card: Card, depth: int) -> list[_Neighbour]:
    reached = list(graph_of(snapshot).around(card, depth))[:_NEIGHBOURS]
    hits = hits_of(workspace, snapshot, [other for _, other, _ in reached])
    found = []
    for hit, (edge, other, distance) in zip(hits, reached, strict=True):
        is_outgoing = edge.target.path == other.path
        via = "" if distance == 1 else f"{(edge.source if is_outgoing else edge.target).id} "
        arrow = f"{via}{edge.relation} →" if is_outgoing else f"{via}← {edge.relation}"
        line = f"{arrow} {hit.memory.citation} {hit.type}{views.marks(hit)} {clip(hit.title, 100)}"
        about = views.as_json(hit, ("id", "title", "type", "status"))
        about |= {"relation": edge.relation, "outgoing": is_outgoing, "depth": distance}
        found.append(_Neighbour(Item([line], section="# Linked"), {"kind": "memory", **about}))
    return found
