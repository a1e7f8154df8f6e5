"""Holds the one function that writes to a store. Only `gate.submit` may import it."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from engram_md.errors import EncodingError, EngramError
from engram_md.memory.conversion import is_conversion, with_remedy
from engram_md.memory.document import MAX_FILE_BYTES, decode, is_text
from engram_md.repo.change import Change, Edit
from engram_md.repo.folder import Folder
from engram_md.repo.machine_paths import portable
from engram_md.repo.transaction import RECORD, Applied, Transaction, recover


def apply(
    folder: Folder,
    change: Change,
    commit: bool,
    now: float,
    warn: Callable[[str], None],
    branch: str | None = None,
) -> Applied:
    """Writes a change, or nothing and raises ConflictError if a file is not what the plan saw.

    A commit goes to `branch` or nowhere. By default that is the branch of this moment.
    """
    edits = [edit for edit in change.edits if edit.before != edit.after]
    if not edits:
        return Applied()
    if large := next((e for e in edits if len(e.after or b"") > MAX_FILE_BYTES), None):
        raise EngramError(f"{large.path} would be over the limit of 1 MiB; split the text")
    for edit in edits:
        _refuse_unless_text(folder, edit)
    subject, details = portable(change.subject, folder), portable(change.details, folder)
    change = replace(change, subject=subject, details=details)
    with folder.lock():
        recover(folder, warn)
        wanted = [edit.path for edit in edits if commit and edit.path not in change.not_to_commit]
        write = Transaction(folder, change.message.partition("\n")[0], now, edits, wanted)
        write.refuse_if_not_checked_out()
        obstacle = write.prepare_commit(branch)
        try:
            write.record()
            write.replace_files()
            applied = write.commit(change.message) if write.to_commit else Applied(None, obstacle)
        except Exception:
            with suppress(OSError):  # The record then stays, for the next command.
                write.abandon(warn)
            raise
        except BaseException:  # Ctrl-C, which may fall between any two steps.
            if os.path.exists(folder.state / RECORD):
                warn(write.settle(is_cancelled=True))
            raise
        write.drop_record()
        return applied


def _refuse_unless_text(folder: Folder, edit: Edit) -> None:
    """A file that is not text can only be converted."""
    try:
        decode(edit.before or b"")
    except EncodingError as error:
        if not is_conversion(edit.before or b"", edit.after or b""):
            remedy = with_remedy(error, edit.path, folder.scope)
            raise EngramError(f"nothing was written: {edit.path}:{error.line}: {remedy}") from None
    if not is_text(edit.after or b""):
        raise EngramError(f"nothing was written: {edit.path} would not be UTF-8")
