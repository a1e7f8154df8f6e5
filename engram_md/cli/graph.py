"""Flags and help for the commands in `graph/`."""

import click

from engram_md.cli import options
from engram_md.cli.approval import writes
from engram_md.cli.invocation import Invocation
from engram_md.errors import UsageError
from engram_md.gate.submit import Approval
from engram_md.sessions.transcripts import MAX_BYTES


@click.group()
def entity() -> None:
    """Named things, such as people, services and libraries, that memories are about.

    \b
    Example:
      engram-md entity add PostgreSQL --type database --alias pg
    """


@entity.command()
@click.argument("name")
@options.words("description", required=False)
@click.option("--type", "--kind", "kind", metavar="KIND", help="Such as person or service.")
@options.many("aliases", "--alias", "NAME", "Another name for it.")
@click.option("--attribute", "pairs", metavar="KEY=VALUE", multiple=True, help="Repeatable.")
@writes
def add(
    run: Invocation,
    name: str,
    description: str,
    kind: str | None,
    aliases: list[str] | None,
    pairs: tuple[str, ...],
    scope: str | None,
    approval: Approval,
) -> None:
    """Add an entity, or add to the one that has this name or alias.

    \b
    Example:
      engram-md entity add Ledger "Posts every payment." --type service --attribute port=8443
    """
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise UsageError(f"write --attribute as KEY=VALUE, not '{bad[0]}'")
    written = run.store.add_entity(
        name,
        kind,
        aliases=aliases or (),
        description=description,
        attributes=dict(pair.split("=", 1) for pair in pairs),
        scope=scope,
        approval=approval,
    )
    run.emit(written)


@click.command()
@options.memory_id("source", "A")
@click.argument("relation")
@options.memory_id("target", "B")
@writes
def link(
    run: Invocation, source: str, relation: str, target: str, scope: str | None, approval: Approval
) -> None:
    """Relate A to B, in A's front matter. Each is an id, a topic key or an entity's name.

    \b
    Examples:
      engram-md link Ledger uses PostgreSQL
      engram-md link k3f9 depends_on m81x
    """
    run.emit(run.store.link(source, relation, target, scope=scope, approval=approval))


@click.command()
@options.words("keyword", required=False)
@click.option("--type", "kind", metavar="TYPE", help="A memory's type or an entity's kind.")
@click.option("--neighbour", "--neighbor", metavar="ID", help="Only what is linked to this.")
@options.depth
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@options.budget(2000)
@options.reports
def graph(
    run: Invocation,
    keyword: str,
    kind: str | None,
    neighbour: str | None,
    depth: int,
    mermaid: bool,
    budget: int,
) -> None:
    """Show entities and linked memories, by keyword, type or neighbour.

    \b
    Examples:
      engram-md graph --type service
      engram-md graph --neighbour Ledger --depth 2 --mermaid
    """
    store = run.store
    run.emit(
        store.graph(keyword, budget, type=kind, neighbour=neighbour, depth=depth, mermaid=mermaid)
    )


@click.command()
@options.words("text", required=False)
@options.input_file("Read the messages from a file; - for stdin.")
@writes
def ingest(
    run: Invocation, text: str, file: str | None, scope: str | None, approval: Approval
) -> None:
    """Propose the messages that name an entity, linked to it, and drop the rest.

    Messages are JSON with role and content, or a transcript. Without a language model, the
    entities are known ones, identifiers and proper names. Even with --yes, nothing is written
    before a person has seen it.

    \b
    Examples:
      engram-md ingest '[{"role": "user", "content": "Checkout uses Redis."}]'
      engram-md ingest --file chat.json --dry-run
    """
    if text and file:
        raise UsageError("give the messages or --file, not both")
    text = text or options.read_input(file, "messages", MAX_BYTES)
    run.emit(run.store.ingest(text, scope=scope, approval=approval))
