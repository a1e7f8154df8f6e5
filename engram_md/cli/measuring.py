"""eval."""

import click

from engram_md.cli import options
from engram_md.cli.invocation import Invocation


@click.command("eval")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@options.budget(None)
@click.option(
    "--min-recall",
    type=click.FloatRange(0, 1),
    metavar="0-1",
    help="Exit 1 under this. Default: the file's min_recall, else 1.",
)
@options.reports
def eval_(run: Invocation, file: str, budget: int | None, min_recall: float | None) -> None:
    """Recall for each of your own questions, and fail if too few expected memories come back.

    FILE is YAML or JSON: a list of entries with `question` and `expect` (ids or topic keys).

    \b
    Example:
      engram-md eval questions.yml --budget 500 --min-recall 0.9
    """
    evaluation = run.store.evaluate(options.read_input(file, "questions"), budget, min_recall)
    run.emit(evaluation)
    if not evaluation.passed:
        raise click.exceptions.Exit(1)
