"""Reads a store's front matter alone, which is all that decay needs of most memories.

Decay runs in a fresh clone, where a snapshot would outline, mask and cache every body.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from engram_md.errors import FormatError
from engram_md.gate.decay_marks import STALE_SINCE
from engram_md.memory.conversion import with_remedy
from engram_md.memory.dates import parse_date
from engram_md.memory.document import read_document
from engram_md.memory.fields import READERS, Memory
from engram_md.memory.header import read_header
from engram_md.memory.ids import derived_id
from engram_md.memory.model import STALE_TAG, Problem, Scope
from engram_md.memory.parse import Parsed, kept_in, parse, presentable
from engram_md.memory.provenance import ORIGIN
from engram_md.memory.titles import how_copied
from engram_md.repo.file_ids import FileIds
from engram_md.repo.folder import Folder, scan
from engram_md.repo.renames import current_origins

_DEFAULT = Memory("", "")


class FileHeader:
    """Holds one file's header. Its fields are named as a Card's are, with times in seconds."""

    def __init__(self, data: bytes, path: str, scope: Scope) -> None:
        self.data, self.path, self.scope = data, path, scope
        self.document = read_document(data)
        self.header = read_header(self.document)
        values = self.header.values
        self._may_be_tagged = any(STALE_TAG in line for line in self.document.lines)
        self.problems: tuple[Problem, ...] = ()
        try:
            fields = {n: READERS[n](v) for n, v in values.items() if n in READERS and v is not None}
            is_plain = "date" not in values and all(value != "" for value in fields.values())
        except ValueError:
            is_plain = False
        if not is_plain:  # The full reader knows what else such a header may mean.
            memory, self.problems = self._parsed.memory, self._parsed.problems
            fields = {name: getattr(memory, name) for name in (*memory.stated, "created")}
        self._fields: dict[str, Any] = fields
        self.stated_id: str | None = fields.get("id")
        self.id = self.stated_id or derived_id(scope, path)
        self.former_ids: tuple[str, ...] = ()
        self.type: str = self._get("type")
        self.status: str = self._get("status")
        self.status_text = str(values.get("status") or "")
        self.topic_key: str | None = self._get("topic_key")
        self.importance: float = self._get("importance")
        self.pinned: bool = self._get("pinned")
        self.access_count: int = self._get("access_count")
        self.supersedes: tuple[str, ...] = self._get("supersedes")
        self.superseded_by: tuple[str, ...] = self._get("superseded_by")
        self.created, self.updated, self.last_access, self.expires = map(
            self._seconds, ("created", "updated", "last_access", "expires")
        )

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.former_ids

    @cached_property
    def title(self) -> str:
        title = self._fields.get("title")
        if not title or ORIGIN in self.header.entries or how_copied(self.document, self.header):
            title = self._parsed.memory.title
        # One from the body is masked again as a field, which is what decay makes of it.
        return str(presentable(title, "title", kept_in(self.header)))

    @property
    def is_tagged(self) -> bool:
        return self._may_be_tagged and self.title.startswith(STALE_TAG)

    @property
    def stale_since(self) -> float | None:
        with suppress(ValueError):
            return parse_date(str(self.header.values.get(STALE_SINCE))).timestamp()
        return None

    @cached_property
    def _parsed(self) -> Parsed:
        return parse(self.data, self.path, self.scope)

    def _get(self, name: str) -> Any:
        return self._fields.get(name, getattr(_DEFAULT, name))

    def _seconds(self, name: str) -> float | None:
        moment = self._fields.get(name)
        return float(moment.timestamp()) if moment else None


def read_headers(
    folder: Folder,
    warn: Callable[[str], None],
    read: Callable[[bytes, str, Scope], FileHeader] = FileHeader,
) -> list[FileHeader]:
    """Gives the memories that no other supersedes, in order of path.

    A file with a problem is named and left out: a value that cannot be read may be the very date or
    pin that keeps it alive. One that git ignores is left out too, as it would be in CI.
    """
    listing, found = scan(str(folder.root)), []
    for path in sorted(listing.stamps.keys() - folder.withheld_files()):
        try:
            if (data := folder.read(path)) is not None:
                found.append(read(data, path, folder.scope))
        except FormatError as error:
            listing.problems.append(
                Problem(path, error.line, with_remedy(error, path, folder.scope))
            )
    for problem in (*listing.problems, *(problem for file in found for problem in file.problems)):
        warn(str(problem))
    _name(folder, found)
    claimed = {old for file in found for old in file.supersedes if old not in file.ids}
    current = (f for f in found if claimed.isdisjoint(f.ids) and {*f.superseded_by} <= {*f.ids})
    return [file for file in current if not file.problems]


def _name(folder: Folder, files: list[FileHeader]) -> None:
    plain = FileIds(folder, {})
    if derived := [file for file in files if plain.depends_on_path(file.path, file.stated_id)]:
        ids = FileIds(folder, current_origins(folder, None)[1])
        for file in derived:
            file.id, file.former_ids = ids.of(file.path, file.stated_id)
