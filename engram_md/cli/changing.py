"""update, edit, supersede, forget, restore and feedback."""

from dataclasses import replace

import click

from engram_md.cli import gate, options
from engram_md.cli.fields import draft_flags
from engram_md.cli.invocation import Invocation
from engram_md.lifecycle.draft import Draft, with_front_matter
from engram_md.lifecycle.gate import Approval, Written


@click.command()
@options.memory_id()
@options.words("text", required=False)
@options.input_file("Read the new text from a file; - for stdin.")
@draft_flags
@gate.writes
def update(
    run: Invocation,
    reference: str,
    text: str,
    file: str | None,
    draft: Draft,
    scope: str | None,
    approval: Approval,
) -> None:
    """Change a memory's text or fields. The rest of its file stays byte for byte.

    A list that you give replaces the old one, and an empty value removes the field.

    \b
    Examples:
      engram-md update k3f9 "Billing uses Postgres 17."
      engram-md update billing/db --tag billing,database --expires ""
    """
    if file or text == "-":
        text = options.read_input(file or "-", "text")
        draft = with_front_matter(replace(draft, text=text), file or "stdin")
    elif text:
        draft = replace(draft, text=text)
    run.emit(run.store.update(reference, draft, scope=scope, approval=approval))


@click.command()
@options.memory_id()
@gate.writes
def edit(run: Invocation, reference: str, scope: str | None, approval: Approval) -> None:
    """Open a memory in $EDITOR. It is checked and saved when the editor closes.

    \b
    Example:
      engram-md edit k3f9
    """
    from engram_md.cli.editor import edit_until_accepted

    original = run.store.source(reference, scope=scope)

    def take(edited: bytes) -> Written:
        return run.store.replace_source(reference, original, edited, scope=scope, approval=approval)

    run.emit(edit_until_accepted(run, original, take))


@click.command()
@options.memory_id("old", "OLD")
@options.memory_id("new", "NEW")
@click.option("--reason", default="", help="Why, for the commit and the journal.")
@gate.writes
def supersede(
    run: Invocation, old: str, new: str, reason: str, scope: str | None, approval: Approval
) -> None:
    """Retire OLD in favour of NEW. Each then points at the other.

    \b
    Example:
      engram-md supersede m81x k3f9 --reason "refunds need transactions"
    """
    run.emit(run.store.supersede(old, new, reason, scope=scope, approval=approval))


@click.command()
@options.memory_id()
@click.option("--purge", is_flag=True, help="Remove the file too.")
@gate.writes
def forget(
    run: Invocation, reference: str, purge: bool, scope: str | None, approval: Approval
) -> None:
    """Retract a memory. It leaves recall, and stays in reach of show, --all and citations.

    \b
    Example:
      engram-md forget k3f9
    """
    run.emit(run.store.forget(reference, purge, scope=scope, approval=approval))


@click.command()
@options.memory_id()
@gate.writes
def restore(run: Invocation, reference: str, scope: str | None, approval: Approval) -> None:
    """Make a superseded, decayed, expired or retracted memory active again.

    \b
    Example:
      engram-md restore k3f9
    """
    run.emit(run.store.restore(reference, scope=scope, approval=approval))


@click.command()
@options.memory_id()
@click.argument("signal", type=click.Choice(["positive", "negative"]))
@gate.writes
def feedback(
    run: Invocation, reference: str, signal: str, scope: str | None, approval: Approval
) -> None:
    """Move a memory's confidence by +0.15 or -0.2.

    Three negatives with confidence under 0.15 retract it.

    \b
    Example:
      engram-md feedback k3f9 negative
    """
    run.emit(run.store.feedback(reference, signal, scope=scope, approval=approval))
