"""A recall that does not count as use, with the engine's reason for each memory."""

from collections.abc import Sequence
from dataclasses import replace

from engram_md.find.filters import Filters
from engram_md.find.find import find
from engram_md.find.hits import Hit, with_marks
from engram_md.find.query import read_query
from engram_md.memory.model import Status
from engram_md.memory.text import Json
from engram_md.pages.query_string import Parameters
from engram_md.pages.rows import row
from engram_md.read.reasons import recall_with_reasons
from engram_md.stores.view import View

_SEARCHED = 20
_RETIRED_SHOWN = 5
_PASSED_OVER_ROWS = 10


def recall(view: View, asked: Parameters) -> Json:
    text = asked.text("q")
    found = recall_with_reasons(view, text, asked.number("budget", 800, 1, 100_000))

    def listed(hits: Sequence[Hit]) -> list[Json]:
        return [
            row(view, hit) | {"score": hit.score, "parts": hit.parts, "why": hit.why}
            for hit in hits
        ]

    left_out, left_out_place = asked.page_of(found.left_out, name="left_out_page")
    others, others_place = asked.page_of(found.passed_over, _PASSED_OVER_ROWS, "irrelevant_page")
    return found.pack.sizes() | {
        "packed": listed(found.answers),
        "leads": listed(found.leads),
        "left_out": listed(with_marks(view, left_out)),
        "unnamed": listed(found.unnamed),
        "retired": listed(_retired(view, text)),
        "irrelevant": listed(with_marks(view, others)),
        "places": {"left_out": left_out_place, "irrelevant": others_place},
        "keywords_only": found.is_by_keywords,
    }


def _retired(view: View, text: str) -> list[Hit]:
    """Lists what `search --all` adds, unless the question asks for a status itself."""
    query = read_query(view, text, Filters(all=True), touch=False)
    hits = [] if query.filters.status else find(view, query, None, _SEARCHED).hits
    retired = [hit for hit in hits if hit.status is not Status.ACTIVE][:_RETIRED_SHOWN]
    return [replace(hit, why=f"It matches, but is {hit.status}.") for hit in retired]
