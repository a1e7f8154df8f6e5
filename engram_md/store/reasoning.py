"""What a language model helps with. Each method also works without one.

Every result has `mode` in its JSON: `model`, `no_model` or `model_failed`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from engram_md.store.base import Base

if TYPE_CHECKING:
    from engram_md.lifecycle.assisted import Assisted
    from engram_md.lifecycle.audit import Audit
    from engram_md.lifecycle.gate import Approval
    from engram_md.lifecycle.summary import Summary
    from engram_md.retrieval.filters import Filters
    from engram_md.retrieval.think import Answer


class Reasoning(Base):
    def think(
        self,
        question: str,
        budget: int = 1500,
        touch: bool = True,
        *,
        filters: Filters | None = None,
    ) -> Answer:
        """An answer that cites the memories it rests on; without a model, those memories."""
        from engram_md.retrieval.think import think

        return think(self.workspace, question, budget, touch, filters)

    def ask(
        self, query: str, budget: int = 1500, touch: bool = True, *, filters: Filters | None = None
    ) -> Answer:
        """`think` for a question of why or how, `recall` for anything else. See its `route`."""
        from engram_md.retrieval.think import ask

        return ask(self.workspace, query, budget, touch, filters)

    def summarize(
        self,
        count: int = 10,
        save: bool = False,
        budget: int = 1500,
        *,
        filters: Filters | None = None,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Summary:
        """Covers the `count` newest memories of one store. `save` keeps that as a memory."""
        from engram_md.lifecycle.summary import summarize

        return summarize(self.workspace, count, save, budget, filters, scope, approval)

    def ingest(
        self,
        messages: Sequence[Mapping[str, object]] | str,
        *,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Assisted:
        """Stores the messages that name an entity. Each has `role` and `content`; text is read
        as a transcript."""
        from engram_md.lifecycle.ingest import ingest

        return ingest(self.workspace, messages, scope, approval)

    def auto_feedback(
        self,
        message: str,
        reference: str | None = None,
        *,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Assisted:
        """Rates the memory that a message confirms or corrects, and does nothing when unsure."""
        from engram_md.lifecycle.auto_feedback import auto_feedback

        return auto_feedback(self.workspace, message, reference, scope, approval)

    def conflicts(self, limit: int = 30, *, filters: Filters | None = None) -> Audit:
        """The `limit` likeliest pairs of active memories that contradict. Changes nothing."""
        from engram_md.lifecycle.audit import audit

        return audit(self.workspace, limit, filters)

    def distil(
        self,
        transcript: str | None = None,
        latest: int = 0,
        notes: bool = False,
        *,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Assisted:
        """Proposes memories from a transcript's text, this project's `latest` transcripts on
        disk, and the inbox's `notes`."""
        from engram_md.lifecycle.distil import distil

        return distil(self.workspace, transcript, latest, notes, scope, approval)
