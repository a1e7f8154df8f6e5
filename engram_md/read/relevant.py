"""`relevant`: the memories about some files, whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.nearby import most_that_fit
from engram_md.code.anchors import Drift
from engram_md.find.filters import Filters
from engram_md.find.find import find
from engram_md.find.hits import Hit
from engram_md.find.nearness import anchored
from engram_md.find.packages import place_paths
from engram_md.find.query import Query
from engram_md.memory.text import Json
from engram_md.read.advise import NAMED_FILES, hits_near
from engram_md.stores.view import View

_BY_NAME = 0.5  # The most that a memory can score which is found by a file's name alone.
_FOUND_BY_NAME = 5


@dataclass(frozen=True)
class Relevant(Pack):
    def to_json(self) -> Json:
        found = super().to_json()
        for result, hit in zip(found["results"], self.results, strict=True):
            given = "summary" if hit.id in self.shortened else "body"
            result |= rendering.as_json(hit, (given, "anchors"))
            result.setdefault("drift", Drift().to_json())
        return found


def relevant(view: View, paths: Sequence[str], staged: bool, budget: int, touch: bool) -> Relevant:
    """Gives the memories anchored to the files, then those that a search for their names finds."""
    widened, asked, packages = place_paths(view, paths, staged=staged)
    nears = anchored(packages)
    hits = hits_near(widened, nears[: most_that_fit(budget)])
    unlisted = len(nears) - len(hits)
    # Without the ending, or every memory about any Python file would be found.
    names = " ".join(file.rpartition(".")[0] or file for file in asked.files[:NAMED_FILES])
    can_search = names and view.files
    found = find(view, Query(names, Filters()), None, _FOUND_BY_NAME).hits if can_search else []
    hits += [
        replace(hit, score=_BY_NAME * min(hit.score, 1), parts={})
        for hit in found
        if not hit.memory.anchors and hit.parts["keywords"] > 0
    ]
    items = [rendering.item(replace(hit, marks=_details(hit)))._replace(hit=hit) for hit in hits]
    request = Request(widened, "relevant", names, touch)
    empty = "No memories about these files."
    return Relevant(**vars(deliver(items, budget, request, empty=empty, unlisted=unlisted)))


def _details(hit: Hit) -> tuple[str, ...]:
    drift = [str(hit.drift)] if hit.drift and hit.drift.stale else []
    anchors = () if hit.applies_to else hit.memory.anchors
    return (*hit.marks, *drift, f"score {hit.score:.2f}", *anchors)
