"""session, meeting, seance and timeline."""

from typing import Any

import click

from engram_md.cli import gate, options
from engram_md.cli.invocation import Invocation
from engram_md.lifecycle.gate import Approval
from engram_md.lifecycle.meetings import Meeting
from engram_md.lifecycle.sessions import Summary

_which = click.option("--session", "name", metavar="ID", help="Default: the open one.")
_entries = options.together(
    click.option("--goal", default="", help="What the session set out to do."),
    click.option("--discovery", "discoveries", multiple=True, help="Something learnt. Repeatable."),
    click.option("--accomplished", multiple=True, help="Something done. Repeatable."),
    options.many("files", "--files", "PATH", "Files that it touched."),
    _which,
    gate.approves,
)


@click.group()
def session() -> None:
    """A session groups what one agent saves, and ends with a summary.

    \b
    Example:
      engram-md session start --goal "Fix refund rounding"
    """


@session.command()
@click.option("--goal", default="", help="What the session sets out to do.")
@click.option("--session", "name", metavar="ID", help="Default: a new id.")
@options.reports
def start(run: Invocation, goal: str, name: str | None) -> None:
    """Open a session. Saves join it.

    When several are open in one worktree, each agent sets ENGRAM_MD_SESSION to its own.

    \b
    Example:
      engram-md session start --goal "Fix refund rounding"
    """
    run.emit(run.store.start_session(goal, session=name))


@session.command()
@_which
@options.limit(3, "How many earlier sessions' summaries to give.")
@options.budget(800)
@options.touch
@options.reports
def context(run: Invocation, name: str | None, limit: int, budget: int, touch: bool) -> None:
    """Show what this session has saved, and the summaries of those before it.

    \b
    Example:
      engram-md session context --budget 400
    """
    run.emit(run.store.session_context(limit, budget, touch, session=name))


@session.command()
@options.words("text", required=False)
@_entries
def summary(run: Invocation, name: str | None, approval: Approval, **entries: Any) -> None:
    """Write or extend the session's summary, and keep the session open.

    \b
    Example:
      engram-md session summary --discovery "Refunds round half up" --files src/refund.py
    """
    run.emit(run.store.session_summary(_summary(entries), session=name, approval=approval))


@session.command()
@click.option("--summary", "text", default="", help="What happened, in a few sentences.")
@_entries
def end(run: Invocation, name: str | None, approval: Approval, **entries: Any) -> None:
    """Write the summary, which cites what the session saved, and close the session.

    \b
    Example:
      engram-md session end --summary "Rounding fixed; the backfill is still to run."
    """
    given = _summary(entries)
    run.emit(run.store.session_summary(given, end=True, session=name, approval=approval))


def _summary(entries: dict[str, Any]) -> Summary:
    return Summary(**{name: value for name, value in entries.items() if value})


@click.command()
@options.words("title")
@options.many("attendees", "--attendee --attendees", "NAME", "Who was there.")
@options.many("topics", "--topic --topics", "TEXT", "What was discussed.")
@click.option("--decision", "decisions", multiple=True, help="Saved as a decision. Repeatable.")
@click.option("--action", "--action-item", "action_items", multiple=True, help="Saved as a todo.")
@click.option("--notes", default="", help="Anything else.")
@gate.writes
def meeting(run: Invocation, scope: str | None, approval: Approval, **parts: Any) -> None:
    """Record a meeting. Each decision and action item becomes a memory linked to it.

    \b
    Example:
      engram-md meeting "Billing review" --decision "Bill monthly" --action "Update the terms"
    """
    held = Meeting(**{name: value for name, value in parts.items() if value is not None})
    run.emit(run.store.meeting(held, scope=scope, approval=approval))


@click.command()
@options.words("query")
@options.limit(3, "The most sessions to give.")
@options.budget(800)
@options.touch
@options.reports
def seance(run: Invocation, query: str, limit: int, budget: int, touch: bool) -> None:
    """Find the past sessions that dealt with QUERY, and give their summaries and decisions.

    Decayed and superseded memories are included, and marked.

    \b
    Example:
      engram-md seance "refund rounding"
    """
    run.emit(run.store.seance(query, limit, budget, touch))


@click.command()
@options.memory_id()
@click.option("--before", type=click.IntRange(0), metavar="N", default=5, help="Earlier memories.")
@click.option("--after", type=click.IntRange(0), metavar="N", default=5, help="Later memories.")
@click.option("--minutes", type=click.FloatRange(0), metavar="N", help="Only this near in time.")
@options.budget(800)
@options.reports
def timeline(
    run: Invocation, reference: str, before: int, after: int, minutes: float | None, budget: int
) -> None:
    """Show the memories made just before and after one.

    \b
    Example:
      engram-md timeline k3f9 --before 10 --after 0
    """
    run.emit(run.store.timeline(reference, before, after, budget, minutes=minutes))
