"""Reads an import's marks on a memory: where it came from, and whether it was edited since."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from engram_md.errors import FormatError
from engram_md.formats.entry import Entry, meaning
from engram_md.gate import decay_marks
from engram_md.index.cards import Card
from engram_md.index.snapshot import Snapshot
from engram_md.memory.document import read_document
from engram_md.memory.fields import Memory
from engram_md.memory.header import read_header
from engram_md.memory.model import STALE_TAG, Status
from engram_md.memory.patch import patch
from engram_md.memory.provenance import DIGESTS, FILE, LEFT, ORIGIN, SOURCE, digest_of

_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".json")


@dataclass(frozen=True)
class Known:
    """Holds a memory of the store with what an import recorded in it. Other values are empty."""

    card: Card
    memory: Memory
    origin: str
    source_digest: str
    written_digest: str
    file: str
    """This is the source file, from the top of the repository."""
    folder: str
    """This is the imported folder, from the top too. It is empty if the file was named itself."""
    contents: str
    """This is a digest of all that the source held."""
    place: str
    """This is a digest of the path of a source file outside the repository."""

    @property
    def origin_file(self) -> str:
        """Gives the origin without its place in the file.

        A name may hold a `#` too, as in `C#.md`.
        """
        parts = self.origin.split("#")
        ends = (n for n, part in enumerate(parts, 1) if part.lower().endswith(_SUFFIXES))
        return "#".join(parts[: next(ends, 1)])

    @property
    def is_placed(self) -> bool:
        return bool(self.file or self.place)

    @property
    def is_in_force(self) -> bool:
        """A decayed memory counts as in force, since use brings it back."""
        return self.memory.status in (Status.ACTIVE, Status.DECAYED)

    @property
    def has_left(self) -> bool:
        return self.memory.status is Status.RETRACTED and LEFT in self.memory.extra


def read_known(snapshot: Snapshot, scope: str, now: float) -> list[Known]:
    return [_known(c, snapshot.memory(c, now)) for c in snapshot.cards if c.scope == scope]


def contents_digest(entries: Iterable[Entry]) -> str:
    return digest_of({}, " ".join(sorted({entry.digest for entry in entries})))


def is_as_imported(data: bytes) -> bool:
    """Says whether no person has edited the file.

    What decay and feedback leave in it is no edit.
    """
    digests = read_header(read_document(data)).values.get(DIGESTS)
    with suppress(FormatError):
        return str(digests).partition("-")[2] in _meanings(data)
    return False


def retired(data: bytes) -> bytes:
    """Retracts an imported file and renews its digest, so that this does not pass for an edit."""
    data = patch(data, {"status": Status.RETRACTED, LEFT: True})
    read = str(read_header(read_document(data)).values[DIGESTS]).partition("-")[0]
    return patch(data, {DIGESTS: f"{read}-{meaning(data)}"})


def _known(card: Card, memory: Memory) -> Known:
    origin, file, digests = (str(memory.extra.get(key) or "") for key in (ORIGIN, FILE, DIGESTS))
    read, _, written = digests.partition("-")
    source = found if isinstance(found := memory.extra.get(SOURCE), dict) else {}
    folder, contents, place = (str(source.get(k) or "") for k in ("folder", "contents", "place"))
    return Known(card, memory, origin, read, written, file, folder, contents, place)


def _meanings(data: bytes) -> Iterator[str]:
    """Yields digests of the file as it is, then as it may have been before decay and feedback."""
    yield meaning(data)
    values = read_header(read_document(data)).values
    versions = [data]
    if str(values.get("title")).startswith(STALE_TAG):
        versions.append(patch(data, *decay_marks.edits_to_untag(data)))
    if values.get("status") == Status.DECAYED:
        revived = ({"status": None}, decay_marks.fields_to_revive(data))
        versions = [patch(version, fields) for version in versions for fields in revived]
    for version in versions:
        yield meaning(version)
        yield meaning(version, "confidence", "negatives")
