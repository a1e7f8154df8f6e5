"""Serves MCP over stdio or streamable HTTP."""

import ipaddress
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any, TextIO

import anyio
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from engram_md.errors import EngramError
from engram_md.serve.guard import Guard

_GRACE_SECONDS = 2
"""A write in progress gets so long to end. Indexing and model calls are cut short at no loss."""
TOKEN_VARIABLE = "ENGRAM_MD_MCP_TOKEN"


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


@dataclass(frozen=True)
class ListenAddress:
    """An address that other machines can reach needs a token that the user chose for it."""

    host: str
    port: int
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        if not self.is_loopback and not self.token:
            raise EngramError(
                f"'{self.host}' is not a loopback address, so it needs a bearer token; "
                f"set {TOKEN_VARIABLE} to a long random text"
            )

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def name(self) -> str:
        """Gives the host as a URL spells it."""
        return f"[{self.host}]" if ":" in self.host else self.host


def serve_http(
    server: Server[Any], address: ListenAddress, guard: Guard, announce: Callable[[str], None]
) -> None:
    app = _guarded(server.streamable_http_app(transport_security=_security(address)), guard)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Uvicorn raises it again once stopped.
    with _listen(address) as listener, suppress(KeyboardInterrupt):
        announce(f"http://{address.name}:{listener.getsockname()[1]}/mcp")
        uvicorn.Server(config).run([listener])


def _listen(address: ListenAddress) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    host = "127.0.0.1" if address.host == "localhost" else address.host
    try:
        return socket.create_server((host, address.port), family=family)
    except OSError as error:
        raise EngramError(
            f"cannot listen on {address.name}:{address.port} ({error.strerror}); "
            "choose another --port or --host"
        ) from None


def _security(address: ListenAddress) -> TransportSecuritySettings:
    """Keeps web pages out. Beyond loopback the server cannot know its names, and has the token."""
    names = {"127.0.0.1", "localhost", "[::1]", address.name}
    hosts = [name + port for name in names for port in ("", ":*")]
    return TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"http://{host}" for host in hosts],
        validate_host=address.is_loopback,
    )


def _guarded(app: ASGIApp, guard: Guard) -> ASGIApp:
    refusal = PlainTextResponse(
        "Send 'Authorization: Bearer' with the token. The server said where it is when it started.",
        401,
        {"WWW-Authenticate": "Bearer"},
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        authorization = dict(scope.get("headers", ())).get(b"authorization", b"")
        is_allowed = scope["type"] == "lifespan" or guard.admits(
            authorization.decode(errors="replace"), scope["query_string"].decode(errors="replace")
        )
        await (app if is_allowed else refusal)(scope, receive, send)

    return guarded
