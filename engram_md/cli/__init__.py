"""The command line. A command parses its arguments, calls the store and prints."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from engram_md import __version__
from engram_md.cli.commands import ALIASES, COMMANDS, FIRST_COMMANDS, PHRASES, SECTIONS
from engram_md.errors import EngramError, UsageError
from engram_md.repo.programs import search_variables

_EXAMPLES = """\b
Examples:
  engram-md init
  engram-md save decision "Billing uses Postgres: refunds need transactions."
  engram-md recall "why postgres?" --budget 500
  engram-md --store docs/decisions search "build tool"
"""
_WANTS_ALL = "engram_md.help_all"


class _Commands(click.Group):
    """Loads a command's module only when that command runs, and handles every expected error."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            return None
        module = import_module(f"engram_md.cli.{COMMANDS[name][0]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        command = next(command for command in commands if command.name == name)
        command.short_help = COMMANDS[name][1]
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if meant := PHRASES.get(" ".join(args[:2])):
            args = [*meant.split(), *args[2:]]
        name = args[0]
        if not ctx.resilient_parsing and name[:1] != "-" and not self.get_command(ctx, name):
            from difflib import get_close_matches

            close = get_close_matches(name, [*COMMANDS, *PHRASES], 1)
            hint = "".join(f" Did you mean '{n}'?" for n in close)
            ctx.fail(f"No such command '{name}'.{hint}")
        for argument in args:
            if _is_undecodable(argument) and not ctx.resilient_parsing:
                ctx.fail("An argument is not valid UTF-8. Convert the text first.")
        found, command, rest = super().resolve_command(ctx, args)
        return found, command, _with_dashes_as_text(command, rest) if command else rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        wants_all = ctx.meta.get(_WANTS_ALL)
        sections = SECTIONS if wants_all else FIRST_COMMANDS
        width = max(len(name) for names in sections.values() for name in names)
        for title, names in sections.items():
            with formatter.section(title):
                for name in names:
                    formatter.write(f"  {name:<{width}}  {COMMANDS[name][1]}\n")
        formatter.write_paragraph()
        if not wants_all:
            formatter.write(f"'engram-md --help-all' lists all {len(COMMANDS)} commands.\n")
        formatter.write("'engram-md COMMAND --help' explains one, with examples.\n")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except (EngramError, OSError) as error:
            raise _Failure(error, ctx) from None
        except Exception as error:
            import sqlite3  # Not before it is needed, or `--help` would pay for it.

            if not isinstance(error, sqlite3.OperationalError):
                raise
            raise _Failure(EngramError(f"local state cannot be used: {error}"), ctx) from None


def _is_undecodable(argument: str) -> bool:
    """Python passes such bytes on as surrogates. A file's name may hold any."""
    return any("\udc80" <= c <= "\udcff" for c in argument) and not os.path.lexists(argument)


def _with_dashes_as_text(command: click.Command, arguments: list[str]) -> list[str]:
    """A Markdown list starts with a dash, but no option has a space in its name."""
    if "--" in arguments or isinstance(command, click.Group):
        return arguments
    options = [option for option in command.params if isinstance(option, click.Option)]
    taking_values = {name for option in options if not option.is_flag for name in option.opts}
    kept: list[str] = []
    texts: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        is_text = argument[:1] == "-" and len(argument.partition("=")[0].split()) > 1
        if is_text and before not in taking_values:
            texts.append(argument)
        else:
            kept.append(argument)
    return [*kept, "--", *texts] if texts else kept


class _Failure(click.ClickException):
    def __init__(self, error: Exception, context: click.Context) -> None:
        super().__init__(context.obj.message(str(error)) if context.obj else str(error))
        self.exit_code = 2 if isinstance(error, UsageError) else 1  # type: ignore[misc]


def _show_all(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        context.meta[_WANTS_ALL] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    "engram-md",
    cls=_Commands,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--store",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="The folder of memories. Default: the nearest memories/.",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_all,
    help="List every command and exit.",
)
@click.pass_context
def cli(context: click.Context, store: str | None) -> None:
    """Memory for coding agents, kept as Markdown files in git."""
    if context.obj is None:
        from engram_md.cli.invocation import Invocation

        context.obj = Invocation(store)
        context.call_on_close(context.obj.close)


def run() -> None:
    os.environ.update(search_variables(os.environ))  # For the editor and the browser.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Whatever the locale, as memories are Unicode.
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Click would otherwise expand `*`, `~` and `%NAME%` inside a query on Windows.
    cli.main(prog_name="engram-md", windows_expand_args=False)
