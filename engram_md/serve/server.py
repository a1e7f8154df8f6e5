"""Listens, on a thread of a process that is running anyway, for the command line's requests."""

import hmac
import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from engram_md.serve import client

Answer = tuple[int, str, str]


class CommandRequest(NamedTuple):
    version: str
    store_option: str | None
    arguments: list[str]
    cwd: str
    environ: dict[str, str]
    """These are only the variables that can change an answer."""
    terminals: tuple[bool, bool]
    """This says whether the caller's stdout and stderr are terminals."""
    event: bytes
    """This is a hook's stdin. The arguments then start with `hook`."""


Handler = Callable[[CommandRequest], Answer | None]


@contextmanager
def listening(store: Path, environ: Mapping[str, str], handle: Handler) -> Iterator[None]:
    """Raises OSError if there is no private place for the socket. `handle` may decline."""
    folder = Path(client.folder(environ))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not client.is_private(str(folder)):
        raise PermissionError(f"{folder} is not private to you; remove it")
    _sweep(folder)
    address = folder / f"{client.key(str(store))}-{os.getpid()}-{os.urandom(2).hex()}"
    server = _Server(address, handle)
    threading.Thread(target=server.serve_until_closed, daemon=True).start()
    try:
        yield
    finally:
        address.unlink(missing_ok=True)
        server.closed.set()


class _Server(socketserver.TCPServer):
    """Takes one request at a time, on one thread, since answers share one lock anyway."""

    request_queue_size = 64
    timeout = 0.5

    def __init__(self, address: Path, handle: Handler) -> None:
        self.answer = handle
        self.version = client.version()
        self.secrets = [] if client.HAS_UNIX_SOCKETS else [os.urandom(16).hex() for _ in range(2)]
        self._working: set[socket.socket] = set()
        self._sending = threading.Lock()
        self.closed = threading.Event()
        if client.HAS_UNIX_SOCKETS:
            self.address_family = socket.AF_UNIX
            super().__init__(str(address), _Connection)  # type: ignore[arg-type]
        else:
            super().__init__(("127.0.0.1", 0), _Connection)
            address.write_text(" ".join([str(self.server_address[1]), *self.secrets]))
        threading.Thread(target=self._keep_alive, daemon=True).start()

    @contextmanager
    def working_for(self, connection: socket.socket) -> Iterator[None]:
        self._working.add(connection)
        try:
            yield
        finally:
            with self._sending:
                self._working.discard(connection)

    def serve_until_closed(self) -> None:
        """Unlike `serve_forever`, this lets the process end in the middle of a long answer."""
        with self:
            while not self.closed.is_set():
                self.handle_request()

    def _keep_alive(self) -> None:
        while not self.closed.wait(client.HEARTBEAT_SECONDS):
            with self._sending:
                for connection in list(self._working):
                    with suppress(OSError):
                        client.send(connection, "working")


class _Connection(socketserver.BaseRequestHandler):
    server: _Server

    def handle(self) -> None:
        connection: socket.socket = self.request
        connection.settimeout(client.ACCEPT_SECONDS)
        try:
            if not self._is_the_user(connection):
                return
            message = client.receive(connection)
            if message[0] != self.server.version:
                return
            client.send(connection, "accepted")
        except (OSError, ValueError, EOFError, TypeError, LookupError):
            return
        with self.server.working_for(connection):
            answer = self.server.answer(CommandRequest(*message))
        with suppress(OSError):
            connection.settimeout(client.SILENCE_SECONDS)
            client.send(connection, answer)

    def _is_the_user(self, connection: socket.socket) -> bool:
        """A Unix socket's private folder vouches for the caller.

        Over loopback, only the secrets can.
        """
        if not self.server.secrets:
            return True
        own, callers = (secret.encode() for secret in self.server.secrets)
        connection.sendall(own)
        return hmac.compare_digest(client.read_exactly(connection, len(callers)), callers)


def _sweep(folder: Path) -> None:
    """Removes the addresses of servers that were killed."""
    family = socket.AF_UNIX if client.HAS_UNIX_SOCKETS else socket.AF_INET
    for path in folder.iterdir():
        with socket.socket(family) as probe, suppress(OSError, ValueError):
            probe.settimeout(0.1)
            try:
                if client.HAS_UNIX_SOCKETS:
                    os.kill(int(path.name.split("-")[1]), 0)
                else:
                    client.connect(probe, str(path))
            except (ProcessLookupError, ConnectionError, TimeoutError):
                path.unlink()
