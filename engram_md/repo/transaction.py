"""Makes a write of many files whole or undone, even if its process is killed.

It is recorded before its first file is touched, and the record goes after its last step, so a
record whose writer is gone tells the next command what to settle.
"""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from engram_md.errors import ConflictError, EngramError, GitError
from engram_md.locate import SETTINGS_NAME
from engram_md.memory.text import counted
from engram_md.repo.change import Edit
from engram_md.repo.files import read_if_present, replace_file, swap_file
from engram_md.repo.folder import Folder, short_hash
from engram_md.repo.journal import Version
from engram_md.repo.sparse import not_checked_out, refusal, refuse_to_shadow

RECORD = "unfinished.json"
_DRAFT = ".engram-md-{}.tmp"
_IDS_NAMED = 10
_MOST_FLUSHED = 100
"""One flush a file would dominate a larger change, whose old texts are in the journal."""


class Applied(NamedTuple):
    commit: str | None = None
    uncommitted_because: str | None = None
    """This is set when a commit was wanted and the write stayed in the work tree."""


def recover(folder: Folder, warn: Callable[[str], None]) -> None:
    """Settles what a writer left unfinished. With nothing left, it costs one look at the disk."""
    record = os.path.join(folder.state, RECORD)
    if not os.path.exists(record):
        return
    with folder.lock_if_free() as is_free:
        try:
            if is_free and (data := read_if_present(Path(record))):
                warn(Transaction.from_record(folder, data).settle())
        except (OSError, EngramError, ValueError, LookupError, TypeError) as error:
            warn(
                f"an interrupted write cannot be settled ({error}), so it may be half done; check "
                f"'git status', and if this warning stays, delete {record}"
            )


class Transaction:
    def __init__(
        self, folder: Folder, subject: str, at: float, edits: list[Edit], to_commit: list[str]
    ) -> None:
        self._folder, self._subject, self._at, self._edits = folder, subject, at, edits
        self._targets = {edit.path: _target(folder, edit) for edit in edits}
        self._written: list[Edit] = []
        self._tip: tuple[str, str | None] = ("", None)
        self._head = folder.repository.head() if folder.repository else ""
        self.to_commit = to_commit

    @classmethod
    def from_record(cls, folder: Folder, data: bytes) -> "Transaction":
        record = json.loads(data)
        edits = [Edit(path, _bytes(old), _bytes(new), id) for path, old, new, id in record["edits"]]
        write = cls(folder, record["subject"], record["at"], edits, record["to_commit"])
        write._head = record["head"]
        return write

    def refuse_if_not_checked_out(self) -> None:
        """The store's settings count too: without them, the team's gate would not hold."""
        repository, settings = self._folder.repository, self._folder.root / SETTINGS_NAME
        refuse_to_shadow([*self._targets.values(), settings])
        is_new_store = SETTINGS_NAME in self._targets and not settings.exists()
        if repository and is_new_store and self._folder.prefix:
            unseen = not_checked_out(repository, self._folder.prefix)
            if unseen:
                raise refusal(repository, unseen[0])

    def record(self) -> None:
        edits = [(e.path, _text(e.before), _text(e.after), e.id) for e in self._edits]
        about = {"subject": self._subject, "at": self._at, "to_commit": self.to_commit}
        data = json.dumps({**about, "head": self._head, "edits": edits}).encode()
        try:
            replace_file(self._folder.state / RECORD, data, flush=True)
            self._folder.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EngramError(f"nothing was written: {error.strerror}") from None
        for leftover in self._folder.root.glob(_DRAFT.format("*")):
            leftover.unlink(missing_ok=True)

    def drop_record(self) -> None:
        (self._folder.state / RECORD).unlink(missing_ok=True)

    def replace_files(self) -> None:
        for edit in self._edits:
            try:
                is_done = self._swap(edit, edit.before, edit.after)
            except OSError as error:
                raise EngramError(
                    f"cannot write {self._targets[edit.path]}: {error.strerror}"
                ) from None
            if not is_done:
                raise ConflictError(
                    f"{edit.path} changed meanwhile, so nothing was written; try again"
                )
            self._written.append(edit)
        self._journal([(edit, edit.before) for edit in self._edits], self._subject)

    def prepare_commit(self, branch: str | None) -> str | None:
        """Says why there will be no commit, if one was wanted."""
        repository, obstacle = self._folder.repository, None
        if self.to_commit and repository is None:
            obstacle = "the store is not in a git repository"
        elif self.to_commit and repository:
            branch = branch or repository.branch() or "HEAD"
            self._tip = branch, repository.tip(branch)
            try:
                edited = self._status().keys() & self.to_commit
                obstacle = repository.commit_obstacle(branch)
                overlooked = repository.overlooked(self._folder.prefix or ".")
                if hidden := {*self._in_repository(self.to_commit)}.intersection(overlooked):
                    obstacle = f"git is told to overlook changes to {min(hidden)}"
                if edited:
                    obstacle = f"{self._folder.prefix}{min(edited)} already had uncommitted edits"
            except GitError as error:
                obstacle = str(error)
        if obstacle:
            self.to_commit = []
        return obstacle

    def commit(self, message: str) -> Applied:
        from engram_md.repo.commit import Tip, commit_files

        def check() -> None:
            wanted = set(self.to_commit)
            if edit := next((e for e in self._edited_since() if e.path in wanted), None):
                raise GitError(f"{edit.path} was edited meanwhile")

        repository, paths = self._folder.repository, self._in_repository(self.to_commit)
        assert repository
        scratch = self._folder.state / "commit"
        try:
            return Applied(
                commit_files(repository, Tip(*self._tip), paths, message, scratch, check)
            )
        except (GitError, OSError) as error:
            return Applied(None, str(error))

    def abandon(self, warn: Callable[[str], None]) -> None:
        self._rescue_displaced()
        if kept := self._undo(self._written):
            warn(f"'{self._subject}' is left in part, since {kept[-1].path} was edited meanwhile")
        self.drop_record()

    def settle(self, is_cancelled: bool = False) -> str:
        """Undoes half a change, or finishes it if somebody has since built on that half.

        One whose files were all written stays, unless its own user has just cancelled it.
        """
        self._rescue_displaced()
        repository, status = self._folder.repository, self._status()
        present = {path: read_if_present(target) for path, target in self._targets.items()}
        written = [edit for edit in self._edits if present[edit.path] == edit.after]
        waiting = [edit for edit in self._edits if present[edit.path] == edit.before]
        is_edited = len(written) + len(waiting) < len(self._edits)
        # Only a commit stages anything for us, and that starts when no file is waiting.
        not_taken = " ?" if waiting else " ?AMD"
        is_taken = repository and any(status.get(e.path, "-")[0] not in not_taken for e in written)
        if (waiting or (is_cancelled and self.to_commit)) and not (is_edited or is_taken):
            outcome = self._take_back(written)
        elif repository and repository.head() != self._head:
            outcome = "the branch has changed since, so look at 'git status' and 'git log'"
        else:
            outcome = self._finish(waiting)
        self.drop_record()
        return f"'{self._subject}' was interrupted; {outcome}"

    def _take_back(self, written: Sequence[Edit]) -> str:
        from engram_md.repo.commit import unstage

        self._journal([(edit, edit.after) for edit in written], f"Undo: {self._subject}")
        self._undo(written)
        if self.to_commit and (repository := self._folder.repository):
            unstage(repository, self._in_repository(self.to_commit))
        new = [edit.id for edit in written if edit.before is None and edit.id]
        kept = f" ('engram-md history' has the text of {', '.join(new[:_IDS_NAMED])})"
        return "it is undone, so run it again" + (kept if new else "")

    def _finish(self, waiting: Sequence[Edit]) -> str:
        for edit in waiting:
            self._swap(edit, edit.before, edit.after)
        self._journal([(edit, edit.before) for edit in self._edits], self._subject)
        outcome = "its files are written"
        if edited := self._edited_since():
            outcome += f", but for {counted(len(edited), 'file')} edited since: {edited[0].path}"
        if left := self._status():
            outcome += f"; {counted(len(left), 'file')} to commit"
        return outcome

    def _swap(self, edit: Edit, expected: bytes | None, data: bytes | None) -> bool:
        target = self._targets[edit.path]
        if data is None and target.is_symlink():  # It holds no text, and may lead nowhere by now.
            target.unlink()
            return True
        return swap_file(
            target, expected, data, self._draft(edit), len(self._edits) < _MOST_FLUSHED
        )

    def _undo(self, written: Sequence[Edit]) -> Sequence[Edit]:
        """Undoes the edits, and returns those that stay: a file edited since, and all before it."""
        for count in range(len(written), 0, -1):
            edit = written[count - 1]
            if not self._swap(edit, edit.after, edit.before):
                self._journal([(kept, kept.before) for kept in written[:count]], self._subject)
                return written[:count]
        return []

    def _edited_since(self) -> list[Edit]:
        return [e for e in self._edits if read_if_present(self._targets[e.path]) != e.after]

    def _rescue_displaced(self) -> None:
        """A draft that is none of our own texts is an edit, caught as the files traded places."""
        for edit in self._edits:
            draft = self._draft(edit)
            data = read_if_present(draft)
            if data and not any((own or b"").startswith(data) for own in edit[1:3]):
                self._journal([(edit, data)], self._subject)
                draft.unlink()
                self._swap(edit, edit.after, data)
            draft.unlink(missing_ok=True)

    def _draft(self, edit: Edit) -> Path:
        """Names the draft after its file, so that what a kill leaves in it can be put back."""
        return self._folder.root / _DRAFT.format(short_hash(edit.path))

    def _journal(self, texts: Sequence[tuple[Edit, bytes | None]], reason: str) -> None:
        self._folder.journal.record_versions(
            [Version(e.id, e.path, self._at, reason, text) for e, text in texts if text is not None]
        )

    def _status(self) -> dict[str, str]:
        """Gives git's two letters for each of these files that is not committed as it is."""
        repository, paths = self._folder.repository, list(self._targets)
        status = repository.status(self._folder.prefix or ".") if repository else {}
        pairs = zip(paths, self._in_repository(paths), strict=True)
        return {path: status[whole] for path, whole in pairs if whole in status}

    def _in_repository(self, paths: Sequence[str]) -> list[str]:
        # By slicing, since `relative_to` is slow over thousands of files.
        start = len(os.path.join(self._folder.boundary, ""))
        return [str(self._targets[path])[start:].replace(os.sep, "/") for path in paths]


def _target(folder: Folder, edit: Edit) -> Path:
    target = folder.writable(edit.path)
    # Removing a link must not remove what it leads to.
    is_link = edit.after is None and (folder.root / edit.path).is_symlink()
    return folder.root / edit.path if is_link else target


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("latin-1")


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
