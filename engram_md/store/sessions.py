"""Sessions, meetings and time. `session` defaults to the caller's open one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engram_md.store.base import Base

if TYPE_CHECKING:
    from engram_md.lifecycle.gate import Approval, Written
    from engram_md.lifecycle.meetings import Meeting
    from engram_md.lifecycle.sessions import Started, Summarised, Summary
    from engram_md.retrieval.lookback import Seance, SessionContext, Timeline


class Sessions(Base):
    def start_session(self, goal: str = "", *, session: str | None = None) -> Started:
        """Opens a session, which later saves join. It writes no memory."""
        from engram_md.lifecycle.sessions import start

        return start(self.workspace, goal, session)

    def session_context(
        self, limit: int = 3, budget: int = 800, touch: bool = True, *, session: str | None = None
    ) -> SessionContext:
        """What the session has saved, and the summaries of the sessions before it."""
        from engram_md.retrieval.lookback import session_context

        return session_context(self.workspace, session, limit, budget, touch)

    def session_summary(
        self,
        summary: Summary | str = "",
        *,
        end: bool = False,
        session: str | None = None,
        approval: Approval | None = None,
    ) -> Summarised:
        """Writes or extends the session's summary, which cites what it saved. `end` closes it."""
        from engram_md.lifecycle.sessions import Summary, summarise

        summary = Summary(summary) if isinstance(summary, str) else summary
        return summarise(self.workspace, summary, session, end, approval)

    def meeting(
        self, meeting: Meeting, *, scope: str | None = None, approval: Approval | None = None
    ) -> Written:
        """Saves a meeting, and each decision and action item as a linked memory."""
        from engram_md.lifecycle.meetings import record_meeting

        return record_meeting(self.workspace, meeting, scope, approval)

    def seance(self, query: str, limit: int = 3, budget: int = 800, touch: bool = True) -> Seance:
        """Past sessions on a topic, with their summaries and decisions, retired ones included."""
        from engram_md.retrieval.lookback import seance

        return seance(self.workspace, query, limit, budget, touch)

    def timeline(
        self,
        reference: str,
        before: int = 5,
        after: int = 5,
        budget: int = 800,
        *,
        minutes: float | None = None,
    ) -> Timeline:
        """The memories made just before and after one, optionally within so many minutes."""
        from engram_md.retrieval.lookback import timeline

        return timeline(self.workspace, reference, before, after, minutes, budget)
