"""`board`: the HTTP server and its routes. Nothing here writes, or counts as use."""

import errno
import json
import re
import secrets
import socketserver
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from engram_md.errors import EngramError, NotFoundError, UsageError
from engram_md.memory.text import Json
from engram_md.repo.folder import short_hash
from engram_md.serve.guard import Guard, kept_token
from engram_md.store import Store

_NEVER_WAIT = ("stores", "decisions")  # For the store, which indexing may hold for minutes.
_ADDRESS = "127.0.0.1"
# Any port, so that a tunnel works. A site that rebinds its name to loopback still sends that name.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.I)
# Not from `mimetypes`: the Windows registry may call a script text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Allow": "GET",
}
_NO_TOKEN = (
    "The board needs its token. Open the address that 'engram-md board' printed, "
    "which ends in ?token=…"
)


class BoardApi:
    def __init__(self, store: Store) -> None:
        self._store = store.for_caller(
            replace(store.caller, progress=self._advance, may_defer=False)
        )
        self._answering = 0
        self._idle = threading.Condition()
        self._progress: Json = {}
        self._stopped = threading.Event()
        self.identity = short_hash(str(store.root))
        """Tells a page that was left open that another project's board now has the port."""

    def answer(self, name: str, query_string: str) -> Json:
        if name == "progress":
            return self._progress
        with self._idle:
            self._check_running()
            self._answering += 1
        try:
            return self._store.page(name, query_string)
        finally:
            if name not in _NEVER_WAIT:
                self._progress = {}
            with self._idle:
                self._answering -= 1
                self._idle.notify_all()

    def stop(self) -> None:
        """Abandons any indexing, and returns once the store is free to be closed."""
        self._stopped.set()
        with self._idle:
            self._idle.wait_for(lambda: not self._answering)

    def _advance(self, doing: str, done: int, total: int) -> None:
        self._check_running()
        self._progress = {"doing": doing, "done": done, "total": total}

    def _check_running(self) -> None:
        if self._stopped.is_set():
            raise EngramError("the board is stopping")


@contextmanager
def serving(store: Store, port: int) -> Iterator[str]:
    """Serves the board while the block runs, and gives its URL, which has the token in it.

    Port 0 picks a free one.
    """
    token = kept_token("board", store.caller.environ, store.caller.warn)
    try:
        server = _Server(port, BoardApi(store), token)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
        raise EngramError(
            f"port {port} {cause}; name another with --port, or --port 0 for any free one"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{_ADDRESS}:{server.server_address[1]}/?token={token}"
        finally:
            server.shutdown()
            server.routes.stop()


class _Server(socketserver.ThreadingTCPServer):
    """This is no `HTTPServer`, which looks up the machine's name and can wait long on that."""

    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = sys.platform != "win32"  # There it would let two servers share a port.

    def __init__(self, port: int, routes: BoardApi, token: str) -> None:
        self.routes = routes
        self.static = {
            f"/{file.name}": (media_type, file.read_bytes())
            for file in (files("engram_md.board") / "static").iterdir()
            if (media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix))
        }
        self.static["/"] = self.static["/index.html"]
        super().__init__((_ADDRESS, port), _Request)
        # A browser sends a cookie to every port of its host. So this one is not the token, and
        # it is worthless once the board has stopped.
        cookie = f"engram-md-{self.server_address[1]}={secrets.token_urlsafe(32)}"
        self.guard = Guard(token, cookie)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # The page drops outdated requests.
            super().handle_error(request, client_address)


class _Request(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30
    _is_admitted = False

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        is_foreign = self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if not _LOCAL_HOST.fullmatch(self.headers.get("Host", "")):
            self._refuse(HTTPStatus.FORBIDDEN, f"open the board at {_ADDRESS} or localhost")
        elif is_foreign and self.path.partition("?")[0] != "/":
            self._refuse(HTTPStatus.FORBIDDEN, "other sites may not read the board")
        elif self.command != "GET":
            self._refuse(HTTPStatus.METHOD_NOT_ALLOWED, "the board only reads; use GET")
        else:
            return True
        return False

    def do_GET(self) -> None:
        path, _, query_string = self.path.partition("?")
        self._is_admitted = self.server.guard.admits(
            self.headers.get("Authorization", ""), query_string, self.headers.get("Cookie", "")
        )
        if path in self.server.static:
            return self._send(HTTPStatus.OK, *self.server.static[path])
        if not self._is_admitted:
            return self._refuse(HTTPStatus.UNAUTHORIZED, _NO_TOKEN)
        try:
            answer = self.server.routes.answer(path.removeprefix("/api/"), query_string)
        except UsageError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except NotFoundError as error:
            return self._refuse(HTTPStatus.NOT_FOUND, str(error))
        except (EngramError, OSError, sqlite3.OperationalError) as error:
            return self._refuse(HTTPStatus.CONFLICT, str(error))
        return self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks every second, which would flood the terminal and log the token."""

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        if self._is_admitted:
            self.send_header("Engram-Board", self.server.routes.identity)
            cookie = f"{self.server.guard.cookie}; Path=/api/; HttpOnly; SameSite=Strict"
            self.send_header("Set-Cookie", cookie)
        if status is HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", "Bearer")
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
