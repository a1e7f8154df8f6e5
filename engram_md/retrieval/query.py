"""What was asked, apart from running it. Besides inline filters, a query has no syntax."""

import re
from dataclasses import dataclass
from datetime import datetime

from engram_md.errors import UsageError
from engram_md.index.cards import Card
from engram_md.memory.text import one_line, printable
from engram_md.retrieval.filters import Filters
from engram_md.retrieval.periods import Period, named_periods

MAX_QUERY_CHARACTERS = 20_000
_INLINE = re.compile(
    r"(?<!\S)(topic|type|tag|session|after|before|role|namespace|status|scope)"
    r':(?:"([^"]+)"|([^\s":]\S*))'
)


@dataclass(frozen=True)
class Query:
    text: str
    filters: Filters
    periods: tuple[Period, ...] = ()
    also: tuple[str, ...] = ()
    """Other names for what it names."""
    linked: tuple[Card, ...] = ()
    """The entities that it names, and their neighbours."""
    is_strict: bool = False
    """Filters usually mean that weaker matches are wanted too. This says that they are not."""


def parse_query(text: str, filters: Filters | None, now: datetime) -> Query:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"the query is over the limit of {MAX_QUERY_CHARACTERS:,} characters")
    filters = filters or Filters()

    def take(found: re.Match[str]) -> str:
        nonlocal filters
        if found[1] in ("after", "before") and not re.search(r"\d", found[0]):
            return found[0]  # As in `before:each`.
        try:
            inline = Filters(**{found[1]: found[2] or found[3]})  # type: ignore[arg-type]
        except UsageError:  # `status:500` and `scope:read` are words to look for.
            return found[0]
        filters = (filters or Filters()).joined(inline)
        return ""

    words = one_line(printable(_INLINE.sub(take, one_line(text))))
    if not words and not filters.narrows:
        raise UsageError("the query is empty; give some words, or use 'engram-md list'")
    return Query(words, filters, tuple(named_periods(words, now)))
