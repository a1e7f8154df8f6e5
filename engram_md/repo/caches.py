"""Names the folder of caches after the code that fills it, so that no other code reads them."""

import hashlib
import os
import sys
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import engram_md

ABOVE_THE_CACHES = frozenset({
    "board", "budget", "checks", "cli", "compare", "decay", "find", "gate", "graph", "hosts",
    "importers", "init", "lsp", "mcp", "pages", "read", "serve", "sessions", "stores", "write",
})  # fmt: skip
"""The code that fills a cache may not import these folders. To leave one out only costs time."""
_PARSERS = ("markdown_it", "pygments", "pystemmer", "pyyaml", "regex-", "tree_sitter", "whoosh")
_KEPT_FOLDERS = 4
_KEPT_SECONDS = 30 * 24 * 3600


@cache
def cache_name() -> str:
    """Gives a name that changes with our source, with any parser's version, and with Python."""
    sources = sorted(_source_stamps(os.path.dirname(engram_md.__file__), ABOVE_THE_CACHES))
    makers = [engram_md.__version__, sys.version, *sources, *_parser_versions()]
    return "cache-" + hashlib.sha256(os.fsencode("\n".join(makers))).hexdigest()[:16]


def mark_caches_used(state: Path) -> None:
    with suppress(OSError):
        os.utime(state / cache_name())


def remove_unused_caches(state: Path) -> None:
    """Removes all caches but the few that were used lately, as installations may share a clone."""
    import shutil

    others = [path for path in state.glob("cache-*") if path.name != cache_name()]
    others.sort(key=_idle_seconds)
    unused = others[_KEPT_FOLDERS - 1 :]
    # Earlier releases named theirs `index-…` and `code-…`.
    for path in (*others, *state.glob("index-*"), *state.glob("code-*")):
        if _idle_seconds(path) > _KEPT_SECONDS:
            unused.append(path)
    for path in unused:
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _idle_seconds(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return 0


def _source_stamps(folder: str, skipped: Container[str] = ()) -> Iterator[str]:
    """Gives each file's size and time, as Python checks its own bytecode. Reading takes longer."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                with suppress(FileNotFoundError):  # An editor's lock file is a dead link.
                    found = entry.stat()
                    yield f"{entry.path} {found.st_size} {found.st_mtime_ns}"
            elif entry.name != "__pycache__" and entry.name not in skipped and entry.is_dir():
                yield from _source_stamps(entry.path)


def _parser_versions() -> Iterator[str]:
    """Gives the parsers' `.dist-info` names, since `importlib.metadata` is slow to load."""
    for folder in sys.path:
        with suppress(OSError):
            names = (name.lower() for name in os.listdir(folder) if name.endswith("-info"))
            yield from sorted(name for name in names if name.startswith(_PARSERS))
