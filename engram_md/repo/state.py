"""Finds the folders for local state, and holds the locks that guard it."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from engram_md.errors import EngramError
from engram_md.repo.files import is_disk_full

if TYPE_CHECKING:
    from filelock import BaseFileLock


APP = "engram-md"
_QUIET_SECONDS = 3
_LOCKS: "dict[Path, BaseFileLock]" = {}


def user_folder(kind: Literal["config", "data", "cache"], environ: Mapping[str, str]) -> Path:
    """Returns one of the user's own folders, after closing it to other users."""
    if home := environ.get("ENGRAM_MD_HOME"):
        path = Path(home).expanduser().absolute() / kind
    else:
        from platformdirs import PlatformDirs

        path = getattr(PlatformDirs(APP, appauthor=False), f"user_{kind}_path")
    make_private(path)
    return path


def make_private(folder: Path) -> None:
    """Creates the folder for its owner alone, or closes an existing one to other users.

    All local state is kept below such a folder. Where this fails, as in a sandbox, so will the
    write that follows, and reading must go on.
    """
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if os.name == "posix" and (mode := folder.stat().st_mode) & 0o077:
            folder.chmod(mode & 0o7700)


def temporary_folder() -> Path:
    """Gives this user's own folder among temporary files. It may not exist yet."""
    import tempfile

    user = os.getuid() if hasattr(os, "getuid") else "user"
    return Path(tempfile.gettempdir(), f"{APP}-{user}")


def is_private(folder: Path) -> bool:
    """Says whether nobody else could have put files there, since index files are unpickled."""
    try:
        found = folder.lstat()
    except OSError:
        return False
    return not hasattr(os, "getuid") or (found.st_uid == os.getuid() and not found.st_mode & 0o077)


def make_writable(folder: Path) -> bool:
    """Creates the folder inside a private one, and says whether files may be made in it.

    A full disk is no refusal: it passes, and the lock and the journal must stay where they are.
    """
    make_private(folder.parent)
    probe = folder / f".probe-{os.urandom(6).hex()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Sandboxes deny writes that os.access allows, so only trying tells.
        probe.touch()
        probe.unlink()
    except OSError as error:
        return is_disk_full(error)
    return True


def state_folder(preferred: Path | None, name: str, environ: Mapping[str, str]) -> Path:
    """Gives the first writable of `preferred`, the user's cache and a private temporary folder."""
    if preferred and make_writable(preferred):
        return preferred
    if make_writable(cached := user_folder("cache", environ) / name):
        return cached
    temporary = temporary_folder()
    try:
        temporary.mkdir(mode=0o700, exist_ok=True)
        if is_private(temporary) and make_writable(temporary / name):
            return temporary / name
    except OSError:
        pass
    raise EngramError("no writable folder for the index; set ENGRAM_MD_HOME to one")


def fallback_folders(name: str, environ: Mapping[str, str]) -> list[Path]:
    """Lists where a process that could not write to the git directory would have kept its state."""
    temporary = temporary_folder()
    cached = user_folder("cache", environ) / name
    return [cached, temporary / name] if is_private(temporary) else [cached]


@contextmanager
def hold_lock(
    path: Path, seconds: float, doing: str, warn: Callable[[str], None]
) -> Iterator[None]:
    """Waits at most `seconds` for the lock. The thread that holds it may take it again."""
    from filelock import Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = _lock(path)
    try:
        try:
            lock.acquire(min(_QUIET_SECONDS, seconds), poll_interval=0.01)
        except Timeout:
            warn(f"waiting for another engram-md process that is {doing}")
            lock.acquire(max(seconds - _QUIET_SECONDS, 0), poll_interval=0.02)
    except Timeout:
        raise EngramError(
            f"another engram-md process is still {doing} after {seconds:g} s; "
            "try again when it has finished"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hold_lock_if_free(path: Path) -> Iterator[bool]:
    """Takes the lock without waiting, and says whether it has it."""
    lock = _lock(path)
    try:
        lock.acquire(blocking=False)
    except OSError:  # Filelock's Timeout is one.
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def _lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    # Not `functools.cache`, which gives threads that come at once an object each. A thread that
    # took the lock through one would wait for itself on the other.
    return _LOCKS.get(path) or _LOCKS.setdefault(path, FileLock(path))
