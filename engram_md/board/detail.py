"""One memory's page."""

from engram_md.board.asked import PAGE_ROWS, Asked
from engram_md.board.markup import render
from engram_md.board.rows import fades_at, mention, rows
from engram_md.errors import UsageError
from engram_md.index.cards import Card
from engram_md.retrieval import views
from engram_md.retrieval.graph import Graph, graph_of
from engram_md.retrieval.hits import hits_of, standings
from engram_md.retrieval.views import Json
from engram_md.store import Store
from engram_md.workspace import Workspace

_FIELDS = (
    "topic_key", "importance", "confidence", "created", "updated", "expires", "aliases", "roles",
    "namespace", "session", "level", "anchors", "contract", "check", "prs",
)  # fmt: skip
_SUPERSEDES = "supersedes"


def memory(store: Store, asked: Asked) -> Json:
    workspace = store.workspace
    snapshot, card = workspace.snapshot(), _card(workspace, asked)
    graph, floor = graph_of(snapshot), workspace.settings(card.scope).retention_floor
    [hit], [alive] = hits_of(workspace, snapshot, [card]), standings(workspace, [card])
    edges = [edge for edge in graph.edges_of(card) if edge.relation != _SUPERSEDES]
    links = [
        mention(workspace, edge.target if edge.source == card else edge.source)
        | {"relation": edge.relation, "outgoing": edge.source == card}
        for edge in edges[:PAGE_ROWS]
    ]
    curve = {"fades_at": fades_at(alive, floor), "floor": floor, "now": workspace.seconds()}
    return rows(workspace, [card])[0] | {
        "html": render(hit.memory, lambda target: graph.resolve(card.scope, target)),
        "lead": hit.memory.summary if "summary" in hit.memory.stated else "",
        "fields": views.as_json(hit, _FIELDS),
        "extra": hit.memory.extra,
        "curve": alive._asdict() | curve,
        "chain": [mention(workspace, link) for link in _chain(graph, card)],
        "links": links,
        "more_links": len(edges) - len(links),
    }


def history(store: Store, asked: Asked) -> Json:
    """Apart from the page, since git may take a while and a purged memory still has one."""
    reference, workspace = _reference(asked), store.workspace
    if asked.text("path"):
        card = _card(workspace, asked)
        is_first = workspace.snapshot().find(card.id, workspace.seconds()) == card
        reference = card.id if is_first else card.path
    return store.history(reference, full=True).to_json()


def _reference(asked: Asked) -> str:
    if not (reference := asked.text("id")):
        raise UsageError("no memory is named; give its id")
    return reference


def _card(workspace: Workspace, asked: Asked) -> Card:
    """The path tells apart files that were copied with their id."""
    scope = asked.text("scope") or None
    cards = workspace.snapshot().find_all(_reference(asked), workspace.seconds(), scope)
    return next((card for card in cards if card.path == asked.text("path")), cards[0])


def _chain(graph: Graph, card: Card) -> list[Card]:
    """What led to this memory and what replaced it, oldest first. Empty if it stands alone."""
    older, newer = _reached(graph, card, is_back=True), _reached(graph, card, is_back=False)
    chain = list(dict.fromkeys([*reversed(older), card, *newer]))
    return chain if len(chain) > 1 else []


def _reached(graph: Graph, card: Card, is_back: bool) -> list[Card]:
    found = [card]
    for near in found:
        for edge in graph.edges_of(near):
            start, end = (edge.source, edge.target) if is_back else (edge.target, edge.source)
            is_step = edge.relation == _SUPERSEDES and start == near
            if is_step and end not in found and len(found) <= PAGE_ROWS:
                found.append(end)
    return found[1:]
