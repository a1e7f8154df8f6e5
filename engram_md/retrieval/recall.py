"""`recall`: the best memories, packed under a hard budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from engram_md.memory.secrets import mask
from engram_md.memory.text import clip
from engram_md.repo.journal import Event
from engram_md.retrieval import views
from engram_md.retrieval.filters import Filters
from engram_md.retrieval.guidance import Guidance, guide
from engram_md.retrieval.hits import Hit, find_hits
from engram_md.retrieval.pack import Item, Packed, pack
from engram_md.retrieval.query import parse_query
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace

_TOKENS_PER_CANDIDATE = 16  # A citation, a date and a few words.
_LEAST_CANDIDATES = 20
_MOST_CANDIDATES = 1000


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

    @property
    def omitted(self) -> int:
        return len(self.left_out)

    def to_json(self) -> Json:
        results = [
            views.as_json(hit, (*views.LISTED, "score")) | {"whole": hit.id not in self.shortened}
            for hit in self.results
        ]
        sizes = {"tokens": self.tokens, "budget": self.budget, "omitted": self.omitted}
        missed = {"miss_guidance": self.miss_guidance.to_json()} if self.miss_guidance else {}
        return {"results": results, "text": self.text, **sizes, **missed}


def recall(
    workspace: Workspace,
    text: str,
    budget: int,
    touch: bool,
    filters: Filters | None,
    limit: int | None = None,
) -> Pack:
    query = parse_query(text, filters, workspace.now())
    count = min(max(budget // _TOKENS_PER_CANDIDATE, _LEAST_CANDIDATES), _MOST_CANDIDATES)
    hits = find_hits(workspace, query, min(count, limit or count))
    guidance = None if hits else guide(workspace, query)
    items = [views.item(hit) for hit in hits]
    packed = pack(items, budget, empty=guidance.text if guidance else "")
    result = to_pack(hits, items, packed, guidance)
    if touch:
        hand_over(workspace, "recall", text, result)
    return result


def to_pack(
    hits: Sequence[Hit], items: Sequence[Item], packed: Packed, guidance: Guidance | None = None
) -> Pack:
    """`items` has one item for each hit, in the same order."""
    chosen = packed.chosen
    return Pack(
        packed.text,
        packed.tokens,
        packed.budget,
        [hits[n] for n in chosen],
        [hit for n, hit in enumerate(hits) if n not in chosen],
        frozenset(hits[n].id for n, form in chosen.items() if form != items[n].forms[0]),
        guidance,
    )


def hand_over(workspace: Workspace, command: str, asked: str, result: Pack) -> None:
    """Records that these memories reached an agent, which renews them."""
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
