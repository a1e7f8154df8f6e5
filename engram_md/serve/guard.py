"""Keeps the machine's other users out of the board and of `mcp --http`."""

import hmac
import os
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qs

from engram_md.errors import EngramError
from engram_md.repo.files import read_if_present, replace_file
from engram_md.repo.state import hold_lock, is_private, make_private, state_folder, user_folder

_TOKEN = re.compile(rb"[\w-]{32,}")
_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Guard:
    token: str = field(repr=False)
    cookie: str | None = field(default=None, repr=False)
    """This is the `name=value` of a cookie that is accepted in place of the token."""

    def admits(self, authorization: str, query_string: str, cookies: str = "") -> bool:
        scheme, _, bearer = authorization.partition(" ")
        if scheme.lower() == "bearer" and _is_same(bearer, self.token):
            return True
        if any(_is_same(given, self.token) for given in parse_qs(query_string).get("token", [])):
            return True
        # Not `http.cookies`, which gives up at an odd cookie of some other local server.
        return any(_is_same(given, self.cookie) for given in cookies.split(";"))


def token_folder(environ: Mapping[str, str]) -> Path:
    folder = state_folder(user_folder("data", environ) / "tokens", "tokens", environ)
    make_private(folder)
    if not is_private(folder):
        raise EngramError(
            f"{folder} cannot be made private to you, so it cannot hold a token; "
            "set ENGRAM_MD_HOME to a folder of your own"
        )
    return folder


def kept_token(
    server: Literal["board", "mcp"], environ: Mapping[str, str], warn: Callable[[str], None]
) -> str:
    """Returns the user's token for that server, which is made on first use.

    Each server has its own, because the board's ends up in bookmarks and MCP can write.
    """
    folder = token_folder(environ)
    path = folder / server
    with hold_lock(folder / "lock", _WAIT_SECONDS, "making a token", warn):
        if (token := read_if_present(path)) is None:
            replace_file(folder / ".gitignore", b"*\n")  # A home folder may be a repository.
            token = secrets.token_urlsafe(32).encode()
            replace_file(path, token + b"\n", flush=True, mode=0o600)
    if not _TOKEN.fullmatch(token.strip()):
        raise EngramError(f"{path} does not hold a token; delete it to get a new one")
    return token.strip().decode()


def _is_same(given: str, secret: str | None) -> bool:
    if not secret:
        return False
    return hmac.compare_digest(os.fsencode(given.strip()), os.fsencode(secret))
