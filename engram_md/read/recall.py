"""`recall`: the answers to a question and a few leads, under a hard budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engram_md.budget import rendering
from engram_md.budget.answers import answer_items
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.rendering import Item
from engram_md.find.edges import resolve
from engram_md.find.filters import Filters
from engram_md.find.find import Found, find
from engram_md.find.hits import Hit, hits_of
from engram_md.memory.model import Status
from engram_md.stores.view import View

_TOKENS_PER_CANDIDATE = 16  # A citation, a date and a few words.
_LEAST_CANDIDATES = 20
_MOST_CANDIDATES = 1000
_LEADERS = 3


def recall(
    view: View,
    text: str,
    budget: int,
    touch: bool,
    filters: Filters | None,
    limit: int | None = None,
    *,
    wide: bool = False,
    with_leads: bool = True,
) -> Pack:
    found = candidates(view, text, budget, touch, filters, limit, wide=wide)
    request = Request(view, "recall", text, touch)
    return delivered(request, found, budget, limit, wide=wide, with_leads=with_leads)[1]


def candidates(
    view: View,
    text: str,
    budget: int,
    touch: bool = False,
    filters: Filters | None = None,
    limit: int | None = None,
    *,
    wide: bool = False,
    explains: bool = False,
) -> Found:
    count = min(max(budget // _TOKENS_PER_CANDIDATE, _LEAST_CANDIDATES), _MOST_CANDIDATES)
    count = min(count, limit or count)
    return find(view, text, filters, count, touch=touch, selects=not wide, explains=explains)


def delivered(
    request: Request,
    found: Found,
    budget: int,
    limit: int | None = None,
    *,
    wide: bool = False,
    with_leads: bool = True,
) -> tuple[list[Item], Pack]:
    """Gives what was offered to the packer, and what came of it."""

    def packed(hits: Sequence[Hit], request: Request | None = None) -> tuple[list[Item], Pack]:
        if wide or not found.query.text:
            items = [rendering.item(hit) for hit in hits]
        else:
            items = answer_items(hits, found.leads if with_leads else None, budget)
        unlisted = 0 if limit else found.beyond
        return items, deliver(items, budget, request, empty=found.guidance, unlisted=unlisted)

    hits = found.hits
    if not limit and any(hit.memory.depends_on for hit in hits):
        given = packed(hits)[1].results
        if extended := _with_dependencies(request.view, hits, given):
            # They come only into room that the best hits leave.
            with_room = packed(extended)[1].results
            hits = extended if all(hit in with_room for hit in given[:_LEADERS]) else hits
    return packed(hits, request)


def _with_dependencies(view: View, hits: Sequence[Hit], packed: Sequence[Hit]) -> list[Hit] | None:
    """Adds what the packed hits depend on. What the best few need comes straight after them."""
    snapshot = view.snapshot
    present = {hit.memory.key for hit in packed}

    def needed_by(dependents: Sequence[Hit]) -> Iterator[Hit]:
        for hit in dependents:
            for name in hit.memory.depends_on:
                card = resolve(snapshot, hit.memory.scope, name, hit.memory.home)
                card = card and snapshot.current(card)
                is_new = card is not None and card.key not in present
                if card and is_new and view.status(card) is Status.ACTIVE:
                    present.add(card.key)
                    [needed] = hits_of(view, [card])
                    marks = (*needed.marks, f"needed by {hit.id}")
                    yield replace(needed, marks=marks, needed_by=hit.id)

    leaders, others = packed[:_LEADERS], packed[_LEADERS:]
    extended = [*leaders, *needed_by(leaders), *others, *needed_by(others)]
    rest = [hit for hit in hits if hit.memory.key not in present]
    return extended + rest if len(extended) > len(packed) else None
