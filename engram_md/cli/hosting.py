"""mcp, setup, hook and doctor."""

import sys
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

import click

from engram_md.cli import options
from engram_md.cli.invocation import Invocation
from engram_md.errors import UsageError
from engram_md.hosts.known import HOSTS

_HTTP_PORT = 7438
_server_options = options.together(
    click.option(
        "--tools",
        multiple=True,
        type=click.Choice(["default", "mem", "engram"]),
        help="The set of tools to offer. Repeatable.",
    ),
    click.option("--read-only", is_flag=True, help="Offer no tool that writes."),
)


@click.command()
@_server_options
@click.option("--http", is_flag=True, help="Serve streamable HTTP instead of stdio.")
@click.option("--host", metavar="ADDRESS", help="With --http. Default: 127.0.0.1.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"With --http; 0 picks a free one. Default: {_HTTP_PORT}.",
)
@click.option(
    "--project",
    metavar="DIR",
    envvar="CLAUDE_PROJECT_DIR",
    help="Where to look for the store. Default: CLAUDE_PROJECT_DIR, else the current folder.",
)
@click.pass_obj
def mcp(
    run: Invocation,
    tools: tuple[str, ...],
    read_only: bool,
    http: bool,
    host: str | None,
    port: int | None,
    project: str | None,
) -> None:
    """Serve the store to agents over MCP, until stdin closes.

    A host starts this by itself once you have run `setup`. With --http, any address but loopback
    needs a bearer token in ENGRAM_MD_MCP_TOKEN.

    \b
    Examples:
      engram-md mcp
      engram-md mcp --tools mem --read-only
      engram-md mcp --http --port 8080
    """
    if not http and (host, port) != (None, None):
        raise UsageError("--host and --port need --http")
    wire = sys.stdout
    with redirect_stdout(sys.stderr):
        import numpy  # noqa: F401  On Windows, a first import can hang while stdin is being read.

        from engram_md.cli.serving import warm_path
        from engram_md.hosts.running import store_base
        from engram_md.mcp.agents import Agents
        from engram_md.mcp.http import TOKEN_VARIABLE, Address, serve_http
        from engram_md.mcp.server import build_server
        from engram_md.mcp.sets import choose_tools
        from engram_md.mcp.stdio import serve_stdio

        token = run.caller.environ.get(TOKEN_VARIABLE, "").strip()
        address = Address(host or "127.0.0.1", _HTTP_PORT if port is None else port, token)
        cwd = store_base(Path(project or "").absolute(), run.store_option)
        caller = replace(run.caller, cwd=cwd, progress=lambda doing, done, total: None)
        with Agents(run.store_option, caller, warm_path) as agents:
            server = build_server(agents, choose_tools(tools or ["default"], read_only))
            if http:
                serve_http(server, address, lambda url: click.echo(f"Serving {url}", run.err))
            else:
                serve_stdio(server, wire)


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.option("--remove", is_flag=True, help="Take out what setup added. Memories stay.")
@click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")
@click.option("--recall-on-prompt", is_flag=True, help="Also recall for each prompt.")
@click.option("--no-hooks", is_flag=True, help="Install no hooks.")
@_server_options
# It never asks, but takes the flag that scripts give to every other command that writes.
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@click.option(
    "--command",
    metavar="TEXT",
    default="engram-md",
    help="How the host starts engram-md, if that is not on its PATH.",
)
@options.reports
def setup(
    run: Invocation,
    host: str,
    remove: bool,
    dry_run: bool,
    recall_on_prompt: bool,
    no_hooks: bool,
    tools: tuple[str, ...],
    read_only: bool,
    command: str,
) -> None:
    """Add the MCP server, hooks, a usage guide and /engram to a host's project files.

    It shows the diff and keeps everything else in those files. Running it again changes nothing,
    unless the flags differ. It creates the store if there is none.

    \b
    Examples:
      engram-md setup claude-code
      engram-md setup gemini --recall-on-prompt --dry-run
      engram-md setup cursor --remove
    """
    from engram_md.hosts.setup import set_up, take_out
    from engram_md.hosts.wiring import Wiring, split_command

    if remove:
        return run.emit(take_out(HOSTS[host], run.caller, dry_run))
    flags = [word for name in tools for word in ("--tools", name)] + ["--read-only"] * read_only
    wiring = Wiring(split_command(command), flags, not no_hooks, recall_on_prompt)
    return run.emit(set_up(HOSTS[host], wiring, run.store_option, run.caller, dry_run))


# A usage error exits 2, which hosts take as "block this action". So nothing here is one.
@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("host", default="", metavar="HOST")
@click.pass_obj
def hook(run: Invocation, host: str) -> None:
    """Handle one event from a host, given as JSON on stdin. Always exits 0.

    `setup` installs the calls. HOST is claude-code, codex, cursor, gemini or vscode.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | engram-md hook claude-code
    """
    from engram_md.hosts.running import run_hook

    if reply := run_hook(host, run.store_option, run.caller):
        with suppress(OSError):
            run.write(reply)


@click.command()
@options.reports
def doctor(run: Invocation) -> None:
    """Check the store, git, the model, the index and each host's wiring. Exits 1 on a fault.

    It brings the index up to date, downloads nothing and calls no endpoint.

    \b
    Example:
      engram-md doctor
    """
    from engram_md.hosts.doctor import diagnose

    diagnosis = diagnose(run.store_option, run.caller)
    run.emit(diagnosis)
    if diagnosis.faults:
        raise click.exceptions.Exit(1)
