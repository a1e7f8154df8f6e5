"""The one write path. Everything that writes plans a Change, and `apply` carries it out."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from engram_md.errors import ConflictError, EngramError, GitError
from engram_md.memory.document import MAX_FILE_BYTES, decode_text
from engram_md.memory.model import Scope
from engram_md.memory.secrets import mask
from engram_md.memory.text import clip, one_line, printable
from engram_md.repo.folder import Folder
from engram_md.repo.journal import Version

_DRAFT = ".engram-md-{}.tmp"
_SUBJECT_CHARACTERS = 72
_REPLACE_ATTEMPTS = 20


class Edit(NamedTuple):
    """One file of the store. None means that it is absent, before or after."""

    path: str
    before: bytes | None
    after: bytes | None
    id: str = ""
    """The memory in it, under which the replaced text is journalled."""


@dataclass(frozen=True)
class Change:
    scope: Scope
    edits: tuple[Edit, ...]
    """Applied in order, so put first what is harmless alone: a new memory, then the old one."""
    subject: str
    details: str = ""

    @cached_property
    def message(self) -> str:
        subject = clip(one_line(mask(self.subject)), _SUBJECT_CHARACTERS)
        return printable(f"{subject}\n\n{mask(self.details)}".strip() + "\n")

    def diff(self) -> str:
        """For people to read: in Unix line ends, with secrets masked."""
        from difflib import unified_diff

        lines: list[str] = []
        for edit in self.edits:
            before, after = (mask(decode_text(data or b"")).splitlines() for data in edit[1:3])
            old = "/dev/null" if edit.before is None else f"a/{edit.path}"
            new = "/dev/null" if edit.after is None else f"b/{edit.path}"
            lines += unified_diff(before, after, old, new, lineterm="")
        return printable("\n".join(lines))


class Applied(NamedTuple):
    commit: str | None = None
    uncommitted_because: str | None = None
    """Set when a commit was wanted and the write stayed in the work tree."""


def apply(folder: Folder, change: Change, commit: bool, now: float) -> Applied:
    """Raises ConflictError, having written nothing, if a file is not what the plan saw."""
    edits = [edit for edit in change.edits if edit.before != edit.after]
    if not edits:
        return Applied()
    with folder.lock():
        targets = [_checked(folder, edit) for edit in edits]
        paths = [target.relative_to(folder.boundary).as_posix() for target in targets]
        obstacle = _commit_obstacle(folder, paths) if commit else None
        reason = change.message.partition("\n")[0]
        folder.journal.record_versions(
            [Version(e.id, e.path, now, reason, e.before) for e in edits if e.before is not None]
        )
        folder.root.mkdir(parents=True, exist_ok=True)
        for leftover in folder.root.glob(_DRAFT.format("*")):  # From a writer that was killed.
            leftover.unlink(missing_ok=True)
        # One flush a file would dominate a change of thousands, whose old text the journal has.
        _write_all(folder, list(zip(targets, edits, strict=True)), flush=len(edits) < 100)
        repository = folder.repository
        if not commit or obstacle or not repository:
            return Applied(None, obstacle)
        try:
            return Applied(repository.commit(paths, change.message))
        except GitError as error:
            return Applied(None, str(error))


def _checked(folder: Folder, edit: Edit) -> Path:
    target = folder.writable(edit.path)
    if edit.after is not None and len(edit.after) > MAX_FILE_BYTES:
        raise EngramError(f"{edit.path} would be over the limit of 1 MiB; split the text")
    if folder.read(edit.path) != edit.before:
        raise ConflictError(f"{edit.path} changed meanwhile, so nothing was written; try again")
    # Removing a link must not remove what it leads to.
    is_link = edit.after is None and (folder.root / edit.path).is_symlink()
    return folder.root / edit.path if is_link else target


def _commit_obstacle(folder: Folder, paths: Sequence[str]) -> str | None:
    repository = folder.repository
    if repository is None:
        return "the store is not in a git repository"
    try:
        if edited := repository.uncommitted(folder.prefix or ".").intersection(paths):
            return f"{min(edited)} already had uncommitted edits"
    except GitError as error:
        return str(error)
    return repository.commit_obstacle()


def _write_all(folder: Folder, work: Sequence[tuple[Path, Edit]], flush: bool) -> None:
    """If one file cannot be written, those before it are put back."""
    for done, (target, edit) in enumerate(work):
        try:
            _write(folder, target, edit.after, flush)
        except OSError as error:
            for earlier, undone in reversed(work[:done]):
                with suppress(OSError):
                    _write(folder, earlier, undone.before, flush)
            raise EngramError(f"cannot write {target}: {error.strerror}") from None


def _write(folder: Folder, target: Path, data: bytes | None, flush: bool) -> None:
    if data is None:
        target.unlink()
        return
    draft = folder.root / _DRAFT.format(os.urandom(4).hex())
    try:
        with open(draft, "xb") as file:
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        try:
            os.chmod(draft, stat.S_IMODE(target.stat().st_mode))
        except FileNotFoundError:
            target.parent.mkdir(parents=True, exist_ok=True)
        _replace(draft, target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while a reader has the target open, which lasts a moment."""
    for _ in range(_REPLACE_ATTEMPTS if os.name == "nt" else 0):
        with suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(0.05)
    return os.replace(draft, target)
