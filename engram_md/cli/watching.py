"""board."""

import signal
import threading
import time
from contextlib import suppress

import click

from engram_md.cli.invocation import Invocation


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=7463,
    show_default=True,
    metavar="N",
    help="The port on 127.0.0.1. 0 picks a free one.",
)
@click.option("--no-open", is_flag=True, help="Only print the address; do not open a browser.")
@click.pass_obj
def board(run: Invocation, port: int, no_open: bool) -> None:
    """Watch the store in a browser, until you stop the command.

    The page shows each decision as any process makes it, the memories and their history, a recall
    playground, what will fade, and the proposals. It only reads, and nothing on it counts as use.

    \b
    Examples:
      engram-md board
      engram-md board --port 0 --no-open
    """
    import webbrowser

    from engram_md.board.server import serving
    from engram_md.cli.serving import warm_path

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    store = run.store
    with suppress(KeyboardInterrupt), warm_path(store), serving(store, port) as url:
        store.workspace.snapshot()  # Fails here, and not on the page, if there is no store.
        run.write(url)
        click.echo(f"Watching {store.root}; stop with Ctrl-C.", run.err)
        if not no_open:  # A browser that runs in the terminal would hold up this thread.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            time.sleep(1)
