"""prime, brief, advise and relevant."""

import click

from engram_md.cli import options
from engram_md.cli.invocation import Invocation

_files = options.together(
    click.argument("paths", nargs=-1, type=click.Path()),
    click.option("--staged", is_flag=True, help="The files staged for commit, as staged."),
)


@click.command()
@click.argument("more_paths", nargs=-1, type=click.Path(), metavar="[PATHS]...")
@options.many("paths", "--paths --path", "PATH", "Focus on these files or folders.")
@options.many("tags", "--tags --tag", "TAG", "Focus on these tags.")
@click.option("--role", metavar="ROLE", help="Leave out what is for other roles.")
@options.budget(1200)
@options.touch
@options.reports
def prime(
    run: Invocation,
    more_paths: tuple[str, ...],
    paths: list[str] | None,
    tags: list[str] | None,
    role: str | None,
    budget: int,
    touch: bool,
) -> None:
    """Brief an agent: rules, active context, the last session, recent decisions and open todos.

    The most important other memories fill what room is left.

    \b
    Examples:
      engram-md prime
      engram-md prime --paths src/billing --role backend --budget 500
    """
    focus = [*(paths or ()), *more_paths]
    run.emit(run.store.prime(budget, touch, paths=focus, tags=tags or (), role=role))


@click.command()
@options.words("id|query", name="asked")
@options.depth
@options.budget(500)
@options.touch
@options.reports
def brief(run: Invocation, asked: str, depth: int, budget: int, touch: bool) -> None:
    """Give one memory's summary, contract and drift, its code files and its linked memories.

    \b
    Examples:
      engram-md brief k3f9
      engram-md brief "how are refunds posted" --depth 2
    """
    run.emit(run.store.brief(asked, budget, touch, depth=depth))


@click.command()
@_files
@click.option("--check", is_flag=True, help="Exit 1 on a violation, or a pattern that cannot run.")
@options.budget(800)
@options.touch
@options.reports
def advise(
    run: Invocation, paths: tuple[str, ...], staged: bool, check: bool, budget: int, touch: bool
) -> None:
    """Give the constraints on some files, and the lines that match their `check` patterns.

    \b
    Examples:
      engram-md advise src/billing/ledger.py
      engram-md advise --staged --check
    """
    advice = run.store.advise(paths, budget, touch, staged=staged)
    run.emit(advice)
    if check and (advice.violations or advice.unchecked):
        raise click.exceptions.Exit(1)


@click.command()
@_files
@options.budget(2000)
@options.touch
@options.reports
def relevant(
    run: Invocation, paths: tuple[str, ...], staged: bool, budget: int, touch: bool
) -> None:
    """Give the memories about some files, whole, with scores, anchors and drift.

    \b
    Example:
      engram-md relevant src/billing --budget 4000
    """
    run.emit(run.store.relevant(paths, budget, touch, staged=staged))
