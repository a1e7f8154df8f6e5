"""Serves one client on stdin and stdout, until it closes stdin."""

import os
import signal
import sys
import threading
from contextlib import redirect_stdout
from typing import Any, TextIO

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server

_GRACE_SECONDS = 2
"""For a write in progress. Indexing and model calls are cut short, which loses nothing."""


def serve_stdio(server: Server[Any], wire: TextIO) -> None:
    """`wire` is the real stdout, which the caller has kept from whatever prints."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # No exception can end a read of stdin.
    try:
        with redirect_stdout(wire):
            anyio.run(_serve, server)
    finally:
        deadline = threading.Timer(_GRACE_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()


async def _serve(server: Server[Any]) -> None:
    # The SDK points descriptor 1 at stderr, but a buffered `print` would outlast that.
    async with stdio_server() as (incoming, outgoing):
        with redirect_stdout(sys.stderr):
            await server.run(incoming, outgoing, server.create_initialization_options())
