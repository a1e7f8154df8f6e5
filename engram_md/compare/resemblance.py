"""Describes how a text resembles a memory. It loads nothing, since every write names it."""

from typing import NamedTuple


class Related(NamedTuple):
    """Names an existing memory that a new one resembles, for the caller to act on."""

    id: str
    title: str
    kind: str
    """It is `possible_duplicate`, `possible_conflict` or `suggested_depends_on`."""
    similarity: float
    scope: str = "project"
    reason: str = ""
    basis: str = "wording"
    """It is `model` where a language model judged the two texts."""

    def __str__(self) -> str:
        where = " (global)" if self.scope == "global" else ""
        return f"{self.kind.replace('_', ' ', 1)}: [mem:{self.id}]{where} {self.title}"
