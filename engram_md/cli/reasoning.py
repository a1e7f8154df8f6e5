"""think, ask, summarize, ingest, auto-feedback and conflicts."""

import click

from engram_md.cli import gate, options
from engram_md.cli.invocation import Invocation
from engram_md.errors import UsageError
from engram_md.lifecycle.gate import Approval
from engram_md.llm.transcripts import MAX_BYTES
from engram_md.retrieval.filters import Filters

_answers = options.together(options.budget(1500), options.touch, options.filters, options.reports)


@click.command()
@options.words("question")
@_answers
def think(run: Invocation, question: str, budget: int, touch: bool, filters: Filters) -> None:
    """Answer QUESTION from the best memories and those linked to them, with citations.

    Without a language model, or if it cites nothing that it was given, print those memories.

    \b
    Example:
      engram-md think "why did billing move to Postgres?"
    """
    run.emit(run.store.think(question, budget, touch, filters=filters))


@click.command()
@options.words("query")
@_answers
def ask(run: Invocation, query: str, budget: int, touch: bool, filters: Filters) -> None:
    """Think if QUERY asks why, how or for a comparison, and otherwise recall.

    \b
    Examples:
      engram-md ask "staging database port"
      engram-md ask "how do refunds reach the ledger?"
    """
    run.emit(run.store.ask(query, budget, touch, filters=filters))


@click.command()
@click.argument("count", type=click.IntRange(1), default=10, metavar="[N]")
@click.option("--save", is_flag=True, help="Keep the summary as a memory.")
@options.budget(1500)
@gate.writes
def summarize(
    run: Invocation, count: int, save: bool, budget: int, scope: str | None, approval: Approval
) -> None:
    """Summarise the N newest memories (10 by default), with citations.

    Without a language model, print those memories.

    \b
    Example:
      engram-md summarize 20 --save
    """
    run.emit(run.store.summarize(count, save, budget, scope=scope, approval=approval))


@click.command()
@options.words("text", required=False)
@options.input_file("Read the messages from a file; - for stdin.")
@gate.writes
def ingest(
    run: Invocation, text: str, file: str | None, scope: str | None, approval: Approval
) -> None:
    """Store the messages that name an entity, linked to it, and drop the rest.

    Messages are JSON with role and content, or a transcript. Without a language model, the
    entities are known ones, identifiers and proper names.

    \b
    Examples:
      engram-md ingest '[{"role": "user", "content": "Checkout uses Redis."}]'
      engram-md ingest --file chat.json --dry-run
    """
    if text and file:
        raise UsageError("give the messages or --file, not both")
    text = text or options.read_input(file, "messages", MAX_BYTES)
    run.emit(run.store.ingest(text, scope=scope, approval=approval))


@click.command("auto-feedback")
@options.words("message")
@click.option(
    "--id",
    "reference",
    metavar="ID",
    shell_complete=options.complete_id,
    help="The memory meant. Default: one that is cited, or was just recalled.",
)
@gate.writes
def auto_feedback(
    run: Invocation, message: str, reference: str | None, scope: str | None, approval: Approval
) -> None:
    """Rate the memory that MESSAGE confirms or corrects. Do nothing when unsure.

    \b
    Example:
      engram-md auto-feedback "No, that's out of date." --id k3f9
    """
    run.emit(run.store.auto_feedback(message, reference, scope=scope, approval=approval))


@click.command()
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(1),
    metavar="N",
    default=30,
    show_default=True,
    help="The most pairs to judge. Each is one call to the model.",
)
@options.filters
@options.reports
def conflicts(run: Invocation, limit: int, filters: Filters) -> None:
    """List active memories that contradict each other, and exit 1 if there are any.

    Nothing is changed. Without a language model, the wording decides, and other close pairs are
    listed for you to judge.

    \b
    Example:
      engram-md conflicts --type decision
    """
    audit = run.store.conflicts(limit, filters=filters)
    run.emit(audit)
    if audit.conflicts:
        raise click.exceptions.Exit(1)
