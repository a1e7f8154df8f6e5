"""Finding and reading memories."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engram_md.store.base import Base

if TYPE_CHECKING:
    from engram_md.retrieval.evaluation import Evaluation
    from engram_md.retrieval.filters import Filters
    from engram_md.retrieval.recall import Pack
    from engram_md.retrieval.search import Results
    from engram_md.retrieval.show import Shown
    from engram_md.retrieval.status import IndexReport, StoreStatus


class Reading(Base):
    def search(self, query: str, limit: int = 5, *, filters: Filters | None = None) -> Results:
        """The most relevant memories, best first. Records no use."""
        from engram_md.retrieval.search import search

        return search(self.workspace, query, limit, filters)

    def recall(
        self,
        query: str,
        budget: int = 800,
        touch: bool = True,
        *,
        filters: Filters | None = None,
        limit: int | None = None,
    ) -> Pack:
        """The most relevant memories as text of at most `budget` tokens. `touch` records use."""
        from engram_md.retrieval.recall import recall

        return recall(self.workspace, query, budget, touch, filters, limit)

    def show(self, reference: str, full: bool = False, touch: bool = True) -> Shown:
        """One memory, by id, id prefix, citation, topic key or path."""
        from engram_md.retrieval.show import show

        return show(self.workspace, reference, full, touch)

    def list(
        self,
        containing: str | None = None,
        limit: int | None = None,
        *,
        filters: Filters | None = None,
    ) -> Results:
        """Memories, newest first, optionally only those that contain some text."""
        from engram_md.retrieval.search import list_memories

        return list_memories(self.workspace, containing, limit, filters)

    def evaluate(
        self, questions: str, budget: int | None = None, min_recall: float | None = None
    ) -> Evaluation:
        """Scores recall on a team's own questions, given as YAML or JSON. Records no use."""
        from engram_md.retrieval.evaluation import evaluate

        return evaluate(self.workspace, questions, budget, min_recall)

    def status(self) -> StoreStatus:
        """Counts, and the files that cannot be read."""
        from engram_md.retrieval.status import status

        return status(self.workspace)

    def index(self, rebuild: bool = False) -> IndexReport:
        """Brings the index up to date now. Every search does so by itself."""
        from engram_md.retrieval.status import build_index

        return build_index(self.workspace, rebuild)
