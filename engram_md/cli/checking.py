"""lint and diff."""

import json

import click

from engram_md.cli import options
from engram_md.cli.invocation import Invocation


@click.command()
@click.option("--fix", is_flag=True, help="Quote invalid YAML and remove invisible characters.")
@click.option("--strict", is_flag=True, help="Exit 1 for warnings too.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "github"]),
    help="github prints annotations. Default: github inside GitHub Actions.",
)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of the front matter instead.")
@options.scope("The store to check.")
@options.reports
def lint(
    run: Invocation, fix: bool, strict: bool, style: str | None, schema: bool, scope: str | None
) -> None:
    """Report what is wrong in the files, by line. Exits 1 if there is an error.

    Errors: bad or misspelt fields, duplicate ids and topics, cycles, conflict markers, secrets
    and invisible characters. Warnings: invalid YAML, dangling links and dead paths.

    \b
    Examples:
      engram-md lint
      engram-md lint --fix
      engram-md --store docs/decisions lint --strict
    """
    if schema:
        from engram_md.checks.schema import front_matter_schema

        run.write(json.dumps(front_matter_schema(), indent=2))
        return
    report = run.store.lint(fix, scope=scope)
    in_actions = run.caller.environ.get("GITHUB_ACTIONS") == "true"
    if not run.as_json and (style == "github" or (in_actions and not style)):
        run.write(report.annotations)
    else:
        run.emit(report)
    if report.errors or (strict and report.problems):
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("base")
@click.argument("head", required=False)
@options.reports
def diff(run: Invocation, base: str, head: str | None) -> None:
    """Describe what HEAD has done to memory since it left BASE, as Markdown for a pull request.

    Rules come first, and each addition is shown beside what it may repeat or contradict.
    Without HEAD, the work tree is compared.

    \b
    Examples:
      engram-md diff main
      engram-md diff origin/main HEAD >> "$GITHUB_STEP_SUMMARY"
    """
    run.emit(run.store.diff(base, head))
