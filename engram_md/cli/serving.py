"""serve, and the warm path that `mcp` and `board` offer too."""

import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import click

from engram_md.caller import find_store
from engram_md.cli import cli
from engram_md.cli.invocation import Invocation
from engram_md.errors import EngramError
from engram_md.store import Store
from engram_md.warm.server import Answer, Handler, Request, listening

# These choose the model and the user's folders, which a running server cannot change.
_FIXED = (
    "ENGRAM_MD_HOME",
    "ENGRAM_MD_MODEL",
    "ENGRAM_MD_EMBED",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
)
_SERVER_GC_THRESHOLD = 5_000  # The command starts with one too high for a long life.
_PER_CALLER = ("ENGRAM_MD_", "GIT_INDEX_FILE", "NO_COLOR", "TERM")


@click.command()
@click.pass_obj
def serve(run: Invocation) -> None:
    """Keep the index and the model loaded, in the foreground, until you stop it.

    While it runs, commands that read this store answer in milliseconds, with the same output.
    `mcp` and `board` do the same on the side.

    \b
    Example:
      engram-md serve
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    store = run.store
    store.workspace.watch()
    report = store.index()
    gc.freeze()  # Or each full collection would walk every card.
    with listening(store.root, run.caller.environ, answerer(store)):
        click.echo(f"{report.text} Serving {store.root}; stop with Ctrl-C.", run.err)
        try:
            while not threading.Event().wait(1):  # Windows cannot interrupt an endless wait.
                pass
        except KeyboardInterrupt:
            return


@contextmanager
def warm_path(store: Store) -> Iterator[None]:
    """Answers the command line's reads from this store for as long as the block runs."""
    workspace = store.workspace
    workspace.watch()
    with ExitStack() as stack:
        try:
            stack.enter_context(listening(store.root, workspace.caller.environ, answerer(store)))
        except OSError as error:
            workspace.warn(f"commands will not use this server: {error}")
        yield


def answerer(store: Store) -> Handler:
    gc.set_threshold(_SERVER_GC_THRESHOLD)
    own = store.workspace.caller.environ
    fixed = _fixed(own)
    kept = {name: value for name, value in own.items() if not name.startswith(_PER_CALLER)}
    return lambda asked: _answer(store, kept, asked) if _fixed(asked.environ) == fixed else None


def _answer(store: Store, kept: dict[str, str], request: Request) -> Answer | None:
    """Runs the command as the caller's own process would. Errors are left for it to meet."""
    out, err = (_Captured(is_terminal) for is_terminal in request.terminals)
    run = Invocation(request.store_option, out, err)
    run.caller = replace(
        run.caller,
        cwd=Path(request.cwd),
        environ=kept | request.environ,
        progress=lambda doing, done, total: None,
    )
    try:
        root = find_store(request.store_option, run.caller)
        if root is None or (root != store.root and root.resolve() != store.root):
            return None
        run.store = store.for_caller(run.caller)
        with cli.make_context("engram-md", request.arguments, obj=run) as context:
            cli.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code, out.getvalue(), err.getvalue()
    except (click.ClickException, EngramError):
        return None
    return 0, out.getvalue(), err.getvalue()


class _Captured(io.StringIO):
    def __init__(self, is_terminal: bool) -> None:
        super().__init__()
        self._is_terminal = is_terminal

    def isatty(self) -> bool:
        return self._is_terminal


def _fixed(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name.startswith(_FIXED) and value}
