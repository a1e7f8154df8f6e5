"""Writes a bundle into a folder, and replaces or removes only what an earlier export wrote."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from engram_md.errors import EngramError
from engram_md.index.cards import digest
from engram_md.repo.files import read_if_present, replace_file
from engram_md.repo.private import contained
from engram_md.repo.sparse import refuse_to_shadow

RECORD = ".engram-md-export"
"""Lists each file that an export wrote, with the digests that it may have."""


def write_bundle(output: Path, files: Mapping[str, bytes]) -> None:
    root = Path(os.path.realpath(output))
    refuse_to_shadow(root / path for path in (*files, RECORD))
    try:
        ours = _earlier_export(root, files)
        wanted = {path: {_digest(data)} for path, data in files.items()}
        # Both versions are listed first, so that an export that is cut short can be run again.
        _record(root, {p: ours.get(p, set()) | wanted.get(p, set()) for p in ours | wanted})
        for path, data in files.items():
            if ours.get(path) != wanted[path]:
                replace_file(root / path, data)
        for path in ours.keys() - files.keys():
            _remove(root, path)
        _record(root, wanted)
    except OSError as error:
        raise EngramError(f"cannot write {output}: {error.strerror}") from None


def _earlier_export(root: Path, wanted: Collection[str]) -> dict[str, set[str]]:
    """Finds the files that are as an export left them, and refuses if others are in the way."""
    listed = _listed(root)
    if listed is None and root.exists() and any(n[0] != "." for n in os.listdir(root)):
        raise EngramError(f"{root} holds other files; name a new or empty folder")
    listed, ours = listed or {}, {}
    for path in sorted({*listed, *wanted}):
        file = root / path
        is_plain = contained(root, file) == file and not any(map(os.path.isfile, file.parents))
        found = _digest(file.read_bytes()) if is_plain and file.is_file() else None
        if found and found in listed.get(path, ()):
            ours[path] = {found}
        elif path in wanted and (not is_plain or os.path.lexists(file)):
            raise EngramError(
                f"{file} is not as an export left it, so nothing was written; move it away, or "
                "name another folder"
            )
    return ours


def _listed(root: Path) -> dict[str, list[str]] | None:
    file = root / RECORD
    with suppress(ValueError, RecursionError):
        if file.is_file() and isinstance(found := json.loads(read_if_present(file) or b""), dict):
            return {
                path: digests
                for path, digests in found.items()
                if isinstance(digests, list) and path.endswith(".md") and path.isprintable()
            }
    return None


def _record(root: Path, digests: Mapping[str, set[str]]) -> None:
    listed = {path: sorted(digests[path]) for path in sorted(digests)}
    replace_file(root / RECORD, f"{json.dumps(listed, indent=1)}\n".encode(), flush=True)


def _remove(root: Path, path: str) -> None:
    (root / path).unlink(missing_ok=True)
    with suppress(OSError):  # The folder holds something else.
        for folder in Path(path).parents[:-1]:
            (root / folder).rmdir()


def _digest(data: bytes) -> str:
    """Ignores line ends in the digest, since git may have changed them."""
    return digest(data.replace(b"\r\n", b"\n")).hex()
