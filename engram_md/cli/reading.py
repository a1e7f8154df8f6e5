"""recall, search, show and list."""

import click

from engram_md.cli import options
from engram_md.cli.invocation import Invocation
from engram_md.memory.fields import read_list
from engram_md.retrieval.filters import Filters

_view = options.together(
    click.option("--full", is_flag=True, help="Print each memory whole."),
    click.option("--fields", metavar="A,B", default="", help="Print only these, as id,summary."),
)


@click.command()
@options.words("query")
@options.budget(800)
@options.limit(None)
@options.touch
@options.filters
@options.reports
@options.as_of
def recall(
    run: Invocation, query: str, budget: int, limit: int | None, touch: bool, filters: Filters
) -> None:
    """Pack the best memories for QUERY into a token budget.

    A memory that does not fit is cut to its best passage or its summary. What is printed counts
    as used, which keeps it from decaying.

    \b
    Examples:
      engram-md recall "why postgres?"
      engram-md recall "deploy failures last month" --budget 300 --type error
    """
    run.emit(run.store.recall(query, budget, touch, filters=filters, limit=limit))


@click.command()
@options.words("query")
@options.limit(5)
@_view
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
@options.filters
@options.reports
@options.as_of
def search(
    run: Invocation,
    query: str,
    limit: int,
    full: bool,
    fields: str,
    explain: bool,
    filters: Filters,
) -> None:
    """List the memories that match QUERY by keyword or meaning, one line each.

    Filters can also go in the query: topic:, type:, tag:, session:, after:, before:.

    \b
    Examples:
      engram-md search connection pool
      engram-md search "retries type:decision after:2026-01-01" --explain
    """
    results = run.store.search(query, limit, filters=filters)
    run.emit(results.viewed(full=full, fields=read_list(fields), explain=explain))


@click.command()
@options.memory_id()
@click.option("--full", is_flag=True, help="Print every field and the whole text.")
@options.touch
@options.reports
@options.as_of
def show(run: Invocation, reference: str, full: bool, touch: bool) -> None:
    """Give a memory's summary and key facts.

    ID is an id, the start of one, a [mem:ID] citation, a topic key or a path.

    \b
    Examples:
      engram-md show k3f9
      engram-md show architecture/billing-db --full
    """
    run.emit(run.store.show(reference, full, touch))


@click.command("list")
@click.option("--filter", "containing", metavar="TEXT", help="Only memories that contain this.")
@options.limit(None)
@_view
@options.filters
@options.reports
def list_(
    run: Invocation,
    containing: str | None,
    limit: int | None,
    full: bool,
    fields: str,
    filters: Filters,
) -> None:
    """List memories, newest first.

    \b
    Examples:
      engram-md list --type rule
      engram-md list --filter postgres --all --fields id,status,title
    """
    results = run.store.list(containing, limit, filters=filters)
    run.emit(results.viewed(full=full, fields=read_list(fields)))
