"""Between a server's requests, loads the model and indexes the backlog."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from engram_md.errors import EngramError
from engram_md.index.cards import DamagedError
from engram_md.index.model_files import find_model
from engram_md.stores.open import OpenStores

_QUIET_SECONDS = 0.25
"""Work starts so long after the last request, since the next one must wait for its slice."""
_BETWEEN_SLICES = 0.01  # Python's locks are not fair, so whoever waits needs a gap.
_AFTER_FAILURE = 60.0


@contextmanager
def working_while_idle(stores: OpenStores, ready: threading.Event | None = None) -> Iterator[None]:
    """Works on a thread while the block runs. Nothing is loaded unasked before `ready`."""
    silent = replace(stores.caller, progress=lambda *_: None)
    stop = threading.Event()
    arguments = stores.for_caller(silent), ready, stop
    thread = threading.Thread(target=_work, args=arguments, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _work(stores: OpenStores, ready: threading.Event | None, stop: threading.Event) -> None:
    pause = _QUIET_SECONDS
    while not stop.wait(pause):
        pause, before = _QUIET_SECONDS, stores.index.backlog
        is_first = ready is not None and ready.is_set()
        idle = time.monotonic() - stores.catalogs.asked_at
        if not (before or is_first) or idle < _QUIET_SECONDS:
            continue
        try:
            if is_first:
                ready = None
            # A download, or a paid endpoint, waits until somebody searches.
            if before or _has_local_model(stores):
                _index_a_slice(stores)
        except (EngramError, DamagedError, OSError, sqlite3.Error):
            pause = _AFTER_FAILURE  # The next search meets the same, and mends or reports it.
        else:
            pause = _QUIET_SECONDS if stores.index.backlog == before else _BETWEEN_SLICES


def _index_a_slice(stores: OpenStores) -> None:
    """Loads the model if need be. Its own look at the files does not count as a request."""
    with stores.catalogs.lock:
        asked_at = stores.catalogs.asked_at
        view = stores.view(quiet=True)
        stores.index.load(view.snapshot, view.settings, view.caller).index_a_slice(view.snapshot)
        stores.catalogs.asked_at = asked_at


def _has_local_model(stores: OpenStores) -> bool:
    settings = stores.settings_of(stores.main)
    return not settings.embed_url and bool(find_model(settings, stores.caller.environ))
