"""The parameters of a request, checked."""

from collections.abc import Sequence
from typing import TypeVar
from urllib.parse import parse_qsl

from engram_md.errors import UsageError
from engram_md.memory.text import Json, clip

T = TypeVar("T")
PAGE_ROWS = 50


class Parameters:
    def __init__(self, query_string: str) -> None:
        self._values = dict(parse_qsl(query_string))

    def text(self, name: str) -> str:
        return self._values.get(name, "").strip()

    def number(self, name: str, default: int, low: int = 0, high: int = 10**15) -> int:
        given = self.text(name) or str(default)
        if not (given.isdecimal() and len(given) < 20 and low <= int(given) <= high):
            raise UsageError(
                f"{name} is '{clip(given, 40)}'; give a whole number from {low:,} to {high:,}"
            )
        return int(given)

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first choice is the default."""
        if (given := self.text(name) or choices[0]) not in choices:
            known = ", ".join(filter(None, choices))
            raise UsageError(f"unknown {name} '{clip(given, 40)}'; use one of {known}")
        return given

    def page_of(
        self, items: Sequence[T], size: int = PAGE_ROWS, name: str = "page"
    ) -> tuple[Sequence[T], Json]:
        """Gives the items on the page asked for, or on the last one, and where that page is."""
        pages = max(-(-len(items) // size), 1)
        page = min(self.number(name, 1, low=1), pages)
        shown = items[(page - 1) * size : page * size]
        return shown, {"total": len(items), "page": page, "pages": pages}
