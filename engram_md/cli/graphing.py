"""entity, link and graph."""

import click

from engram_md.cli import gate, options
from engram_md.cli.invocation import Invocation
from engram_md.errors import UsageError
from engram_md.lifecycle.gate import Approval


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
@gate.writes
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
@gate.writes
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
