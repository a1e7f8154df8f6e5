"""Asks git when a person last changed a memory, which its dates may not tell.

Only diffs are read, since squashing loses messages and authors. Only first parents are followed, so
that an edit dates from when it reached this branch.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from engram_md.errors import FormatError
from engram_md.gate.decay_marks import STALE_SINCE
from engram_md.memory.conversion import as_converted
from engram_md.memory.document import Document, is_text, read_document
from engram_md.memory.header import read_header
from engram_md.memory.model import STALE_TAG, Status, Value
from engram_md.memory.readers import read_status
from engram_md.memory.titles import how_copied
from engram_md.repo.folder import Folder
from engram_md.repo.later import later_version
from engram_md.repo.renames import FIRST_PARENTS, lives

_WORK_TREE = ""


class AuthoredParts(NamedTuple):
    """Holds the parts of one version of a file that tell a person's change from decay's."""

    body: list[str]
    title: str | None
    """This is the title as the front matter states it, without the tag."""
    is_stale: bool
    status: Status
    updated: Value
    bookkeeping: tuple[Value, Value]
    stale_since: Value
    is_title_copied: bool = False


class _BlobChange(NamedTuple):
    at: float
    old_blob: str
    blob: str


class LastEdits:
    """Dates the edits to a store's files.

    Paths are relative to the store, and times are never later than `now`.
    """

    def __init__(self, folder: Folder, now: float) -> None:
        self._folder = folder
        self._repository = folder.repository
        self._now = now
        self._steps: dict[str, list[_BlobChange]] = {}
        self._contents: dict[str, bytes] = {}
        self.added: dict[str, float] = {}
        self.hidden_until: dict[str, float] = {}
        """In a shallow clone, a file may have had unseen edits up to this time."""
        self.uncommitted: set[str] = set()
        if self._repository:
            self._read()

    def at(self, now: float) -> "LastEdits":
        """Gives a copy as if read at that time, which must not be after this one's own."""
        other = copy.copy(self)
        other._now = now
        other.added = {path: min(at, now) for path, at in self.added.items()}
        other.hidden_until = {path: min(at, now) for path, at in self.hidden_until.items()}
        return other

    def fetch(self, windows: Iterable[tuple[str, float]]) -> None:
        """Reads, in one call, the versions that each path has had since a time."""
        steps = (step for path, since in windows for step in self._since(path, since))
        wanted = [blob for step in steps for blob in step[1:] if blob not in self._contents]
        if self._repository and wanted:
            self._contents |= self._repository.blobs(wanted)

    def last_edit(self, path: str, since: float) -> float | None:
        """Says when a person last changed what a memory says, or took back one of decay's marks."""
        return next((at for at, old, new in self._changes(path, since) if is_edit(old, new)), None)

    def was_folded(self, path: str, since: float) -> bool:
        changes = self._changes(path, since)
        return any(old and new and old.bookkeeping != new.bookkeeping for _, old, new in changes)

    def _read(self) -> None:
        repository, prefix = self._repository, self._folder.prefix
        assert repository
        self.uncommitted = {p.removeprefix(prefix) for p in repository.uncommitted(prefix or ".")}
        if (head := repository.resolve()) is None:
            return
        is_shallow = repository.is_shallow
        for name, life in lives(self._folder, head, *FIRST_PARENTS).items():
            if life.is_over:
                continue
            path = name.removeprefix(prefix)
            for commit, (status, _, _, old_blob, blob) in life.steps:
                at = min(commit.committed, self._now)
                if status == "A":
                    is_cut = not commit.parents and is_shallow
                    (self.hidden_until if is_cut else self.added)[path] = at
                elif blob != old_blob:
                    self._steps.setdefault(path, []).append(_BlobChange(at, old_blob, blob))
        for path in self.uncommitted:
            if path in self.added or path in self.hidden_until:
                step = _BlobChange(self._now, f"{head}:{prefix}{path}", _WORK_TREE)
                self._steps.setdefault(path, []).append(step)

    def _since(self, path: str, since: float) -> list[_BlobChange]:
        """Lists a file's changes, newest first. None predates its parent, whatever a clock said."""
        steps = self._steps.get(path, ())
        times = accumulate((min(step.at, self._now) for step in steps), max)
        dated = zip(times, steps, strict=True)
        return [_BlobChange(at, *step[1:]) for at, step in dated if at > since][::-1]

    def _changes(
        self, path: str, since: float
    ) -> Iterator[tuple[float, AuthoredParts | None, AuthoredParts | None]]:
        for at, old_blob, blob in self._since(path, since):
            new = self._contents.get(blob) if blob else self._folder.read(path)
            old = self._contents.get(old_blob)
            yield at, *_wordings(self._as_text(old, path), self._as_text(new, path))

    def _as_text(self, version: bytes | None, path: str) -> bytes | None:
        """Decodes a version, since to convert a file is no edit.

        Versions that nothing explains are compared by bytes.
        """
        if version is None or is_text(version):
            return version
        version = as_converted(version, later_version(self._folder, self._folder.prefix + path))
        return version.decode(errors="backslashreplace").encode()


def _wordings(
    old: bytes | None, new: bytes | None
) -> tuple[AuthoredParts | None, AuthoredParts | None]:
    """Reads two versions of a file, and gives None for both if either is missing or unreadable."""
    if old is None or new is None:
        return None, None
    try:
        before, after = read_document(old), read_document(new)
        if before.header_lines == after.header_lines:  # Then it need not be parsed.
            return _wording(before, {}), _wording(after, {})
        return _whole_wording(before), _whole_wording(after)
    except FormatError:
        return None, None


@lru_cache(maxsize=16)
def _whole_wording(document: Document) -> AuthoredParts:
    """This is cached: a version is the new side of one change and the old side of the next."""
    header = read_header(document)
    is_copied = bool(how_copied(document, header))
    return _wording(document, header.values)._replace(is_title_copied=is_copied)


def _wording(document: Document, values: Mapping[str, Value]) -> AuthoredParts:
    title, status = str(values.get("title") or "").strip(), str(values.get("status") or "")
    return AuthoredParts(
        document.body.split(),
        " ".join(title.removeprefix(STALE_TAG).split()) or None,
        title.startswith(STALE_TAG),
        read_status(status),
        values.get("updated"),
        (values.get("last_access"), values.get("access_count")),
        values.get(STALE_SINCE),
    )


def is_edit(old: AuthoredParts | None, new: AuthoredParts | None) -> bool:
    """Says whether a change counts as an update from the time when it landed."""
    if old is None or new is None:
        return True
    if old.is_stale and not new.is_stale:
        return True
    if old.status is not Status.ACTIVE and new.status is Status.ACTIVE:
        # When use revives a memory, decay folds that use in the same change.
        return old.bookkeeping == new.bookkeeping or old.body != new.body
    if new.is_stale and old.stale_since != new.stale_since:
        return False  # Someone asked for the tag. What else they changed carries its own date.
    if old.updated != new.updated and new.updated:
        # It carries its own date, unless it was made on a branch that had not seen the marks.
        return old.is_stale or old.status is Status.DECAYED
    is_title_from_decay = new.is_stale and (old.title is None or new.is_title_copied)
    return old.body != new.body or (old.title != new.title and not is_title_from_decay)
