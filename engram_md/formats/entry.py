"""Defines the entry, a future memory cleaned of secrets, into which every format is read."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from engram_md.errors import FormatError
from engram_md.formats.personal import Personal, marked_in
from engram_md.memory.document import read_document, unix_newlines
from engram_md.memory.fields import Memory
from engram_md.memory.file_secrets import secrets_in_file, without_secrets
from engram_md.memory.header import read_header
from engram_md.memory.labels import label_of
from engram_md.memory.model import Status, Value, canonical_type
from engram_md.memory.parse import parse
from engram_md.memory.patch import BOOKKEEPING, Fields, render
from engram_md.memory.provenance import DIGESTS, digest_of
from engram_md.memory.readers import read_status
from engram_md.memory.text import one_line, printable
from engram_md.secrets.mask import MASK, listed, mask


class Remark(NamedTuple):
    """Tells why something in the source was skipped, or what to know about it."""

    source: str
    reason: str

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"


@dataclass(frozen=True)
class Entry:
    origin: str
    """This is the entry's path within the source, and after `#` its place within that file."""
    format: str
    data: bytes
    """This is a Markdown file that holds no secrets."""
    memory: Memory
    """This is what `data` says as it stands."""
    header: Mapping[str, Value]
    fields: Fields = field(default_factory=dict)
    """These are to be set in `data`, so that it means here what it meant in its source."""
    notes: tuple[str, ...] = ()
    is_copy: bool = False
    """The entry is from our own export, and is to be written as it is, at `memory.path`."""
    is_excerpt: bool = False
    """The entry is one of several with the same origin."""
    line: int = 1
    """An excerpt starts at this line of its file."""
    root: str = ""
    """A link that starts with `/` leads from this folder, the top of the vault or bundle."""
    personal: Personal | None = None
    """Its source marks it as one person's, so `import` keeps it from the project's store."""
    prefix: str = ""
    """This leads from the top of the repository to the source, if the source lies in it."""

    @property
    def file(self) -> str:
        return self.memory.path

    @property
    def from_top(self) -> str:
        """Hosts go by this path to tell what a file is and where it applies."""
        return self.prefix + self.file

    @property
    def source_file(self) -> str:
        """This differs from `file` for a copy, whose origin is the export's name and a line."""
        return self.origin.rpartition(":")[0] if self.is_copy else self.file

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.file))[0]

    @cached_property
    def first_line(self) -> int:
        """The memory's body starts at this line of the file."""
        document = read_document(self.data)
        return document.body_start + 1 + len(document.body) - len(document.body.lstrip("\n"))

    @cached_property
    def digest(self) -> str:
        return meaning(self.data)

    def get(self, name: str) -> Any:
        """Gives a field as the memory will have it."""
        if name == "status" and name in self.fields:  # It is set in its author's words.
            return read_status(str(self.fields[name] or ""))
        return self.fields[name] if name in self.fields else getattr(self.memory, name)

    def text(self, key: str) -> str:
        """Gives a value of the source's header, if it is text."""
        value = self.header.get(key)
        return value.strip() if isinstance(value, str) else ""

    def having(self, **fields: object) -> "Entry":
        return replace(self, fields={**self.fields, **fields})

    def defaulting(self, **fields: object) -> "Entry":
        """Sets those of the fields that have a value and are not given yet."""
        given = {*self.memory.stated, *self.fields}
        return self.having(**{n: value for n, value in fields.items() if value and n not in given})

    def with_when_of(self, page: "Entry") -> "Entry":
        """Takes the page's `description` as `when`, since a host loads the page by that line."""
        if self.memory.when or "when" in self.header:
            return self
        return self.defaulting(when=one_line(page.text("description")))

    def adding(self, name: str, *items: object) -> "Entry":
        """Adds items to a list field."""
        joined = list(dict.fromkeys([*(self.get(name) or ()), *items]))
        return self.having(**{name: joined}) if items else self

    def retyped(self, memory_type: str) -> "Entry":
        """The type that the source gave stays, as `source_type`."""
        own = self.text("type") or (self.memory.type if "type" in self.memory.stated else "")
        kept = {"source_type": own} if own and canonical_type(own) != memory_type else {}
        return self.having(type=memory_type, **kept)

    def with_status(self, status: Status, typed: str) -> "Entry":
        """Sets the status in its author's words.

        Any that a store would misread go to `source_status`.
        """
        if read_status(typed) is not status:
            return self.having(status=status, source_status=typed)
        return self if typed == self.memory.status_text else self.having(status=typed)

    def noting(self, note: str) -> "Entry":
        return replace(self, notes=(*self.notes, note))


def from_markdown(
    path: str, data: bytes, format: str = "markdown", has_lines: bool = True
) -> Entry:
    """Raises FormatError for a file that cannot be a memory.

    `has_lines` is whether `data` is the source's own file, so that a line of it can be named.
    """
    plain = normalised(data)
    clean = without_secrets(plain)
    path = printable(mask(path))
    parsed = parse(normalised(clean) if clean != plain else clean, path)
    if not (parsed.memory.body.replace(MASK, "").strip() or parsed.header.entries):
        why = f" once its {masking_note(plain, has_lines)}" if clean != plain else ""
        raise FormatError(f"there is no text{why}")
    data = "".join(parsed.document.lines).encode()
    header = parsed.header.values
    entry = Entry(
        path, format, data, parsed.memory, header, personal=marked_in(header, parsed.memory)
    )
    if clean != plain:
        entry = entry.noting(masking_note(plain, has_lines))
    unreadable = {problem.line for problem in parsed.problems}
    for name, given in parsed.header.entries.items():
        if given.line in unreadable and name not in parsed.memory.stated:
            entry = entry.having(**{name: None, f"source_{name}": given.node.value})
            # A mapping, such as the `prs` of Ember's RFCs, is another tool's field and no slip.
            if label_of(name) or "id" in header or not isinstance(given.node.value, dict):
                entry = entry.noting(f"its {name} cannot be read, and is kept as source_{name}")
    return entry


def from_fields(path: str, place: str, fields: Fields, body: str, format: str) -> Entry:
    """Makes the entry of a memory that is only a part of its file."""
    entry = from_markdown(path, render(fields, body), format, has_lines=False)
    return replace(entry, origin=f"{entry.origin}#{printable(mask(place))}".removesuffix("#"))


def meaning(data: bytes, *ignored: str) -> str:
    """Gives a digest of what a file says, whatever its use, encoding and layout of the header."""
    document = read_document(data)
    values = read_header(document).values
    ignored = (*ignored, *BOOKKEEPING, DIGESTS)
    said = {name: value for name, value in values.items() if name not in ignored}
    return digest_of(said, document.body)


def normalised(data: bytes) -> bytes:
    """Gives the file in UTF-8 with Unix line ends, and with the header as valid YAML."""
    document = read_document(data)
    lines = list(document.lines)
    if document.fences:
        for number, line in read_header(document).repairs.items():
            lines[document.fences[0] + 1 + number] = line + "\n"
    return unix_newlines("".join(lines)).encode()


def masking_note(data: bytes, has_lines: bool = True) -> str:
    """Tells what `without_secrets` takes from a file, and on which lines if `has_lines`."""
    found = secrets_in_file(data)
    places = [f"{f.secret.kind} on line {f.line}" if has_lines else f.secret.kind for f in found]
    return f"secrets were replaced with {MASK}: {listed(places)}"
