"""Runs a hook so that nothing can block or break the host: in a thread, against the clock."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from engram_md.caller import Caller
from engram_md.errors import EngramError, ModelError
from engram_md.hosts import events, hooks
from engram_md.hosts.events import Event
from engram_md.hosts.known import HOSTS, VSCODE, Moment
from engram_md.index.model_files import find_model
from engram_md.memory.secrets import mask
from engram_md.store import Store, open_store

T = TypeVar("T")
STDIN_SECONDS = 1.0
WORK_SECONDS = 7.0
"""Setup gives a hook 10."""
END_SECONDS = 1.1
"""Of the 1.5 that Claude Code allows by default, less the time to start Python."""
_MOST_TO_INDEX = 200
"""Memories. More is left to a server or to `engram-md index`."""


def run_hook(host_name: str, store_path: str | None, caller: Caller) -> str:
    """The reply to the event on stdin, if any. Every failure is a warning."""
    started = time.monotonic()
    try:
        if host_name not in HOSTS:
            raise EngramError(f"unknown host '{host_name}'; use one of {', '.join(HOSTS)}")
        given = _within(STDIN_SECONDS, lambda: events.read_json(sys.stdin.fileno()))
        if given is None:
            raise EngramError("no event came on stdin")
        event = events.understand(HOSTS[host_name], given, caller.cwd, caller.environ)
        if event is None or (host_name == VSCODE.name and _is_repeat(event)):
            return ""
        seconds = END_SECONDS if event.moment is Moment.END else WORK_SECONDS
        with redirect_stdout(sys.stderr):
            left = started + seconds - time.monotonic()
            reply = _within(left, lambda: _handle(event, store_path, caller))
        if reply is None:
            caller.warn(f"{event.name} ran out of time; 'engram-md index' does the slow part")
            os._exit(0)  # A thread cannot be stopped, and every write is atomic.
        return reply
    except Exception as error:  # Even a bug of ours must not stop the user's work.
        caller.warn(mask(str(error) if isinstance(error, EngramError) else repr(error)))
        return ""


def store_base(project: Path, store_path: str | None) -> Path:
    """The folder that a relative `--store` starts from: a host may run us further down."""
    folders = (project, *project.resolve().parents) if store_path else ()
    return next((folder for folder in folders if (folder / str(store_path)).is_dir()), project)


def _handle(event: Event, store_path: str | None, caller: Caller) -> str:
    if event.moment is Moment.EDIT and not event.files:
        return ""
    caller = replace(caller, cwd=store_base(event.project, store_path), progress=_refuse_much)
    with open_store(store_path, caller) as store:
        return hooks.handle(_without_download(store), event)


def _without_download(store: Store) -> Store:
    """Where the model is not on this machine yet, the search is by keywords."""
    caller = store.workspace.caller
    with suppress(ModelError):
        if find_model(store.workspace.settings(), caller.environ):
            return store
    return store.for_caller(replace(caller, environ={**caller.environ, "ENGRAM_MD_MODEL": "none"}))


def _refuse_much(doing: str, done: int, total: int) -> None:
    if doing == "Indexing" and total - done > _MOST_TO_INDEX:
        raise EngramError(f"{total:,} memories are not indexed yet; run 'engram-md index'")


def _is_repeat(event: Event) -> bool:
    from engram_md.hosts.files import project_root
    from engram_md.hosts.wiring import borrows_hooks

    return borrows_hooks(project_root(event.project), event.host)


def _within(seconds: float, work: Callable[[], T]) -> T | None:
    """None if the work takes longer, in which case it goes on."""
    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    return results[0] if results else None
