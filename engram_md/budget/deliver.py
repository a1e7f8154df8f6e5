"""The one way from hits to text within a budget, and the record that they were used."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engram_md.budget import rendering
from engram_md.budget.pack import pack
from engram_md.budget.rendering import Item
from engram_md.budget.tokens import count_tokens
from engram_md.find.guidance import Guidance
from engram_md.find.hits import Hit
from engram_md.memory.text import Json, clip, counted
from engram_md.repo.journal import Event
from engram_md.secrets.mask import mask
from engram_md.stores.usage import renew
from engram_md.stores.view import View

_RESULTS_JOURNALLED = 20


class Request(NamedTuple):
    """This names the command that a text answers."""

    view: View
    command: str
    asked: str
    touch: bool
    """This says whether the answer counts as use."""
    renews: Callable[[Hit], bool] = lambda hit: True
    """This says which of the results are renewed by that use."""


@dataclass(frozen=True)
class Pack:
    text: str
    tokens: int
    budget: int
    results: Sequence[Hit]
    """These memories are in the text, in order of merit."""
    left_out: Sequence[Hit] = ()
    """These memories are relevant, but there was no room for them."""
    shortened: frozenset[str] = frozenset()
    """The results with these ids are given in part."""
    miss_guidance: Guidance | None = None
    omitted: int = 0
    """This many things were left out for want of room."""
    forms: Mapping[int, str] = field(default_factory=dict, kw_only=True, repr=False)
    """This has the text of each thing that had room, by its position among those offered."""
    leads: Sequence[Hit] = field(default=(), kw_only=True)
    """These memories might help, and are named in a line each. That does not count as use."""
    rooms: Mapping[int, int] = field(default_factory=dict, kw_only=True, repr=False)
    """This has the tokens that were left when each thing's turn came, by its position."""

    def sizes(self) -> Json:
        missed = {"miss_guidance": self.miss_guidance.to_json()} if self.miss_guidance else {}
        sizes = {"tokens": self.tokens, "budget": self.budget, "omitted": self.omitted}
        return {"text": self.text, **sizes, **missed}

    def to_json(self) -> Json:
        results = [
            rendering.as_json(hit, (*rendering.LISTED, "score"))
            | {"whole": hit.id not in self.shortened}
            for hit in self.results
        ]
        return {"results": results, "leads": self.listed_leads(), **self.sizes()}

    def listed_leads(self) -> list[Json]:
        return [rendering.as_json(hit, ("id", "title", "path")) for hit in self.leads]


def deliver(
    items: Sequence[Item],
    budget: int,
    request: Request | None = None,
    *,
    separator: str = "\n\n",
    empty: str | Guidance | None = None,
    unlisted: int = 0,
    note_lead: str = "",
) -> Pack:
    """Fits the items, best first, to the budget, and records the use of the hits that had room.

    Without a `request` nothing is recorded. `empty` is given when there are no items. `unlisted`
    more were left out by the caller, and `note_lead` goes before the line that counts them.
    """
    guidance = empty if isinstance(empty, Guidance) else None
    nothing = empty.text if isinstance(empty, Guidance) else empty or ""
    packed = pack(items, budget, separator, nothing, unlisted, note_lead)
    forms = packed.chosen
    given = {n: item.hit for n, item in enumerate(items) if item.hit and n in forms}
    result = Pack(
        packed.text,
        packed.tokens,
        budget,
        list(given.values()),
        [item.hit for n, item in enumerate(items) if item.hit and n not in forms],
        frozenset(
            hit.id for n, hit in given.items() if items[n].is_part or forms[n] != items[n].forms[0]
        ),
        guidance,
        packed.omitted,
        forms=forms,
        rooms=packed.rooms,
        leads=[lead for n in forms if (lead := items[n].lead)],
    )
    if request:
        record_use(request, result)
    return result


def why_packed_so(items: Sequence[Item], position: int, result: Pack) -> str:
    """Says what the budget did to one of the items that were delivered, in a sentence."""
    item, form = items[position], result.forms.get(position)
    if form is None:
        least, room = count_tokens(item.forms[-1]), max(result.rooms[position], 0)
        if least <= room:
            return "It would fit alone, but not once the text is joined."
        what = "Its line" if item.lead else "Its shortest form"
        if item.hit and item.hit.type == "rule":
            what = "A rule is whole or left out. It"
        return f"{what} takes {counted(least, 'token')}, and there was room for {room:,}."
    if item.hit is None:
        return ""
    size = counted(count_tokens(form), "token")
    if item.hit.id not in result.shortened:
        return f"Whole, in {size}."
    return f"Shortened to {size} of its {count_tokens(rendering.whole(item.hit)):,}."


def record_miss(view: View, command: str, asked: str) -> None:
    """For a command that packs nothing, notes that a question found no memory."""
    record_use(Request(view, command, asked, True), Pack("", 0, 0, ()))


def record_use(request: Request, result: Pack) -> None:
    """Notes that these memories reached an agent, which renews them."""
    view = request.view
    if view.is_past or not request.touch:
        return
    renew(view, (hit.memory for hit in result.results if request.renews(hit)))
    memories = [
        {
            "id": hit.id,
            "title": hit.title,
            "score": round(hit.score, 3),
            "parts": {name: round(part, 3) for name, part in hit.parts.items() if part},
        }
        for hit in result.results[:_RESULTS_JOURNALLED]
    ]
    details = {
        "command": request.command,
        "query": clip(mask(request.asked), 300),
        "memories": memories,
        "tokens": result.tokens,
        "budget": result.budget,
        "omitted": result.omitted,
    }
    view.main.journal.record_events([Event("recalled", details)], view.seconds)
