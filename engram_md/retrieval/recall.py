"""`recall`: the best memories, packed under a hard budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engram_md.memory.model import Status
from engram_md.memory.secrets import mask
from engram_md.memory.text import clip
from engram_md.repo.journal import Event
from engram_md.retrieval import views
from engram_md.retrieval.asking import understand
from engram_md.retrieval.filters import Filters
from engram_md.retrieval.graph import resolve
from engram_md.retrieval.guidance import Guidance, guide
from engram_md.retrieval.hits import Hit, find_hits, hits_of, marked
from engram_md.retrieval.pack import Item, Packed, pack
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace, at_one_moment

_TOKENS_PER_CANDIDATE = 16  # A citation, a date and a few words.
_LEAST_CANDIDATES = 20
_MOST_CANDIDATES = 1000
_LEADERS = 3


@dataclass(frozen=True)
class Pack:
    text: str
    tokens: int
    budget: int
    results: Sequence[Hit]
    """The memories in the text, in order of merit."""
    left_out: Sequence[Hit] = ()
    """Relevant memories for which there was no room."""
    shortened: frozenset[str] = frozenset()
    """Ids of the results that are given in part."""
    miss_guidance: Guidance | None = None
    omitted: int = 0
    """How many things were left out for want of room."""

    def sizes(self) -> Json:
        missed = {"miss_guidance": self.miss_guidance.to_json()} if self.miss_guidance else {}
        sizes = {"tokens": self.tokens, "budget": self.budget, "omitted": self.omitted}
        return {"text": self.text, **sizes, **missed}

    def to_json(self) -> Json:
        results = [
            views.as_json(hit, (*views.LISTED, "score")) | {"whole": hit.id not in self.shortened}
            for hit in self.results
        ]
        return {"results": results, **self.sizes()}


@at_one_moment
def recall(
    workspace: Workspace,
    text: str,
    budget: int,
    touch: bool,
    filters: Filters | None,
    limit: int | None = None,
) -> Pack:
    query = understand(workspace, text, filters, touch)
    count = min(max(budget // _TOKENS_PER_CANDIDATE, _LEAST_CANDIDATES), _MOST_CANDIDATES)
    found = find_hits(workspace, query, min(count, limit or count))
    hits, beyond = marked(workspace, found), 0 if limit else found.beyond
    result = _packed(hits, budget, beyond, None if hits else guide(workspace, query))
    if not limit and (extended := _with_dependencies(workspace, hits, result.results)):
        fuller = _packed(extended, budget, beyond, None)
        # They come only into room that the best hits leave.
        if all(hit in fuller.results for hit in result.results[:_LEADERS]):
            result = fuller
    if touch:
        hand_over(workspace, "recall", text, result)
    return result


def _packed(hits: Sequence[Hit], budget: int, beyond: int, guidance: Guidance | None) -> Pack:
    items = [views.item(hit) for hit in hits]
    return to_pack(
        hits,
        items,
        pack(items, budget, empty=guidance.text if guidance else "", unlisted=beyond),
        guidance,
    )


def _with_dependencies(
    workspace: Workspace, hits: Sequence[Hit], packed: Sequence[Hit]
) -> list[Hit] | None:
    """The hits with what the packed ones depend on: the leaders' straight after the leaders."""
    if not any(hit.memory.depends_on for hit in packed):
        return None
    snapshot, now = workspace.snapshot(), workspace.seconds()
    present = {(hit.memory.scope.value, hit.path) for hit in packed}

    def needed_by(dependents: Sequence[Hit]) -> Iterator[Hit]:
        for hit in dependents:
            for name in hit.memory.depends_on:
                card = resolve(snapshot, hit.memory.scope, name)
                card = card and snapshot.current(card)
                is_new = card is not None and (card.scope, card.path) not in present
                if card and is_new and snapshot.status(card, now) is Status.ACTIVE:
                    present.add((card.scope, card.path))
                    [needed] = marked(workspace, hits_of(workspace, snapshot, [card]))
                    yield replace(needed, marks=(*needed.marks, f"needed by {hit.id}"))

    leaders, others = packed[:_LEADERS], packed[_LEADERS:]
    extended = [*leaders, *needed_by(leaders), *others, *needed_by(others)]
    rest = [hit for hit in hits if (hit.memory.scope.value, hit.path) not in present]
    return extended + rest if len(extended) > len(packed) else None


def to_pack(
    hits: Sequence[Hit | None],
    items: Sequence[Item],
    packed: Packed,
    guidance: Guidance | None = None,
) -> Pack:
    """`hits` has, for each item, its memory or None."""
    chosen = packed.chosen
    given = {n: hit for n, hit in enumerate(hits) if hit and n in chosen}
    return Pack(
        packed.text,
        packed.tokens,
        packed.budget,
        list(given.values()),
        [hit for n, hit in enumerate(hits) if hit and n not in chosen],
        frozenset(hit.id for n, hit in given.items() if chosen[n] != items[n].forms[0]),
        guidance,
        packed.omitted,
    )


def hand_over(workspace: Workspace, command: str, asked: str, result: Pack) -> None:
    """Records that these memories reached an agent, which renews them."""
    if workspace.is_past:
        return
    workspace.record_use(hit.memory for hit in result.results)
    memories = [
        {
            "id": hit.id,
            "title": hit.title,
            "score": round(hit.score, 3),
            "parts": {name: round(part, 3) for name, part in hit.parts.items() if part},
        }
        for hit in result.results[:_LEAST_CANDIDATES]
    ]
    details = {
        "command": command,
        "query": clip(mask(asked), 300),
        "memories": memories,
        "tokens": result.tokens,
        "budget": result.budget,
        "omitted": result.omitted,
    }
    workspace.record(Event("recalled", details))
