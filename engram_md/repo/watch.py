"""Tells a server which files changed, so that it need not scan before every answer.

Linux queues an inotify event inside the system call that changes a file. Emptying the queue
is therefore a barrier: every change that finished earlier is in it. No other platform's watcher
promises that without writing a marker into the work tree, so elsewhere the server scans.
"""

import os
import sys
from pathlib import Path

from engram_md.repo.folder import is_memory_name

# Edits made by another machine, or by a virtual machine's host, raise no events on the others.
_LOCAL_FILE_SYSTEMS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"}


class Watcher:
    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify

        self._root = root
        self._inotify = INotify(nonblocking=True)
        self._folders: dict[int, str] = {}
        self._identity: tuple[int, int] | None = None

    def enter(self, folder: str) -> None:
        """Watches one folder. A scan calls this before listing it, so nothing falls between."""
        from inotify_simple import flags, masks

        if not folder:
            self._identity = self._root_identity()
        reading = flags.ACCESS | flags.OPEN | flags.CLOSE_NOWRITE
        try:
            number = self._inotify.add_watch(self._root / folder, masks.ALL_EVENTS & ~reading)
            self._folders[number] = folder
        except OSError:  # Out of watches, or gone already.
            self._identity = None

    def changes(self) -> set[str] | None:
        """Gives the files that may have changed, or None when only a scan can tell."""
        from inotify_simple import flags

        changed: set[str] = set()
        is_complete = self._identity is not None and self._identity == self._root_identity()
        while events := self._inotify.read(timeout=0):
            for event in events:
                folder = self._folders.get(event.wd)
                if event.mask & flags.IGNORED:
                    self._folders.pop(event.wd, None)
                if folder is None or not event.name or event.mask & flags.ISDIR:
                    is_complete = False
                elif is_memory_name(folder, event.name):
                    changed.add(folder + event.name)
                elif os.path.islink(self._root / folder / event.name):
                    is_complete = False
        return changed if is_complete else None

    def close(self) -> None:
        self._inotify.close()

    def _root_identity(self) -> tuple[int, int] | None:
        try:
            found = self._root.stat()
        except OSError:
            return None
        return found.st_dev, found.st_ino


def watch(root: Path) -> Watcher | None:
    """Gives a watcher, or None where events cannot be trusted to be complete."""
    try:
        if sys.platform == "linux" and _file_system(root) in _LOCAL_FILE_SYSTEMS:
            return Watcher(root)
    except OSError:
        pass
    return None


def _file_system(path: Path) -> str:
    lines = Path("/proc/self/mounts").read_text(errors="replace").splitlines()
    mounts = {line.split()[1].replace("\\040", " "): line.split()[2] for line in lines}
    return next((mounts[str(p)] for p in (path, *path.parents) if str(p) in mounts), "")
