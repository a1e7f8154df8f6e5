"""Reads a source's files, and nothing outside the source."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engram_md.errors import EngramError, NotFoundError
from engram_md.importers.entry import Remark
from engram_md.memory.document import MAX_FILE_BYTES
from engram_md.repo.folder import contained

MAX_FILES = 100_000
MAX_JSON_BYTES = 256 << 20
MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
JSON = (".json", ".jsonl", ".ndjson")
_DEPENDENCIES = ("node_modules", "site-packages", "__pycache__")


class File(NamedTuple):
    path: str
    """Within the source, with forward slashes."""
    data: bytes


def read_files(source: Path, store: Path) -> Iterator[File | Remark]:
    """A file that is named itself is read whatever its suffix."""
    if not source.exists():
        raise NotFoundError(f"{source} does not exist; name a file or folder to import")
    root = source.resolve()
    if root.is_dir():
        if root.is_relative_to(store):
            raise EngramError(f"{source} is in the store already; name a folder outside it")
        yield from _walk(root, store)
    elif source.is_symlink() and not contained(source.parent.resolve(), source):
        raise EngramError(
            f"{source} is a link that leads out of its folder; if you trust it, name the file "
            "that it leads to"
        )
    else:
        yield _read(source.name, root)


def _walk(root: Path, store: Path) -> Iterator[File | Remark]:
    pending, seen = [root], 0
    while pending:
        folder = pending.pop()
        try:
            children = sorted(folder.iterdir())
        except OSError as error:
            yield Remark(f"{folder.relative_to(root).as_posix()}/", _unreadable(error))
            continue
        if (seen := seen + len(children)) > MAX_FILES:
            raise EngramError(f"the source is over the limit of {MAX_FILES:,} files; name a part")
        for child in children:
            path = child.relative_to(root).as_posix()
            is_folder = os.path.isdir(child)
            if reason := _obstacle(child, is_folder, root, store):
                yield Remark(path + "/" * is_folder, reason)
            elif is_folder:
                pending.append(child)
            else:
                yield _read(path, child)


def _obstacle(child: Path, is_folder: bool, root: Path, store: Path) -> str | None:
    if child.name.startswith("."):
        return "hidden; name it to import it"
    # Windows junctions are not symlinks, so every folder is resolved.
    if is_folder or os.path.islink(child):
        if (target := contained(root, child)) is None:
            return "a link that leads outside the source"
        if is_folder and target != child:
            return "a link to another folder of the source"
    if child == store:
        return "the store itself"
    if is_folder:
        return "installed packages" if child.name in _DEPENDENCIES else None
    return None if child.suffix.lower() in MARKDOWN + JSON else "not Markdown"


def _read(path: str, file: Path) -> File | Remark:
    limit = MAX_FILE_BYTES if path.lower().endswith(MARKDOWN) else MAX_JSON_BYTES
    try:
        if not file.is_file():
            return Remark(path, "not a regular file")
        if file.stat().st_size > limit:
            return Remark(path, f"over the limit of {limit >> 20} MiB; split it")
        return File(path, file.read_bytes())
    except OSError as error:
        return Remark(path, _unreadable(error))


def _unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror}"
