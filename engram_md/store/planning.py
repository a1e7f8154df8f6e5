"""Context before code. Each result has `text` of at most `budget` tokens, and records use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engram_md.store.base import Base

if TYPE_CHECKING:
    from engram_md.retrieval.advise import Advice, Relevant
    from engram_md.retrieval.brief import Brief
    from engram_md.retrieval.prime import Briefing


class Planning(Base):
    def prime(
        self,
        budget: int = 1200,
        touch: bool = True,
        *,
        paths: Sequence[str] = (),
        tags: Sequence[str] = (),
        role: str | None = None,
    ) -> Briefing:
        """Rules, active context, the last session, recent decisions and open todos."""
        from engram_md.retrieval.prime import prime

        return prime(self.workspace, budget, paths, tags, role, touch)

    def brief(self, asked: str, budget: int = 500, touch: bool = True, *, depth: int = 1) -> Brief:
        """One memory, by id or by query, with its code, drift and linked memories."""
        from engram_md.retrieval.brief import brief

        return brief(self.workspace, asked, depth, budget, touch)

    def advise(
        self,
        paths: Sequence[str] = (),
        budget: int = 800,
        touch: bool = True,
        *,
        staged: bool = False,
        known: Sequence[str] = (),
    ) -> Advice:
        """The constraints on some files and their violations, less those with an id in `known`."""
        from engram_md.retrieval.advise import advise

        return advise(self.workspace, paths, staged, budget, touch, known)

    def relevant(
        self,
        paths: Sequence[str] = (),
        budget: int = 2000,
        touch: bool = True,
        *,
        staged: bool = False,
    ) -> Relevant:
        """The memories about some files, whole, with scores, anchors and drift."""
        from engram_md.retrieval.advise import relevant

        return relevant(self.workspace, paths, staged, budget, touch)
