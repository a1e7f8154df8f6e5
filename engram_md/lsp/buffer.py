"""A file's text as the editor has it, and positions in the editor's units."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from engram_md.errors import FormatError
from engram_md.memory.document import decode, split_lines, unix_newlines
from engram_md.memory.places import Span
from engram_md.repo.folder import read_limited

_BOM = "\ufeff"


@dataclass(frozen=True)
class Buffer:
    """This holds a file's text. The class in pygls also ends lines at form feeds and U+2028."""

    uri: str
    path: Path
    """The links among this path's folders are resolved, as they are in a store's root."""
    text: str
    version: int | None
    codec: PositionCodec
    was_on_disk: bool = False

    @property
    def has_left_the_disk(self) -> bool:
        """Says whether the file was moved or deleted while it was open."""
        return self.was_on_disk and not os.path.lexists(self.path)

    @cached_property
    def data(self) -> bytes:
        """A lone surrogate becomes one question mark, so the columns stay."""
        return self.text.encode("utf-8", "replace")

    @cached_property
    def lines(self) -> tuple[str, ...]:
        """Gives the lines as the parser counts them, with their ends and no byte order mark."""
        return split_lines(self.text.removeprefix(_BOM))

    @cached_property
    def code(self) -> bytes:
        """Gives the text as a tree gives a file of code: in UTF-8, with Unix line ends."""
        return unix_newlines(self.text.removeprefix(_BOM)).encode("utf-8", "replace")

    def line(self, number: int) -> str:
        return self.lines[number].rstrip("\r\n") if number < len(self.lines) else ""

    def cursor(self, position: lsp.Position) -> Span:
        """Gives an empty span at a position. One past the end of its line means that end."""
        units, column = position.character - self._lead(position.line), 0
        for character in self.line(position.line):
            if (units := units - self.codec.client_num_units(character)) < 0:
                break
            column += 1
        return Span(position.line, column, column)

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self._position(span.line, span.start), self._position(span.line, span.end))

    def location(self, span: Span) -> lsp.Location:
        return lsp.Location(self.uri, self.range(span))

    def edits_to(self, data: bytes) -> Iterator[lsp.TextEdit]:
        """Edits only the lines that differ, so that the cursor, marks and folds elsewhere stay."""
        old, new = split_lines(decode(self.data)[0]), split_lines(decode(data)[0])
        for kind, first, after, start, end in SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                replaced = lsp.Range(self._line_start(first), self._line_start(after))
                yield lsp.TextEdit(replaced, "".join(new[start:end]))

    def _line_start(self, number: int) -> lsp.Position:
        """Past a last line that has no line end, there is only the end of that line."""
        if number and not self.lines[number - 1].endswith(("\n", "\r")):
            return self._position(number - 1, len(self.lines[number - 1]))
        return self._position(number, 0)

    def _position(self, line: int, column: int) -> lsp.Position:
        units = self.codec.client_num_units(self.line(line)[:column])
        return lsp.Position(line, self._lead(line) + units)

    def _lead(self, line: int) -> int:
        return self.codec.client_num_units(_BOM) if not line and self.text[:1] == _BOM else 0


class Buffers:
    """Holds the open files. Any other is read from disk when it is asked for."""

    def __init__(self, codec: PositionCodec) -> None:
        self._codec = codec
        self.open: dict[str, Buffer] = {}

    def put(self, uri: str, text: str, version: int) -> Buffer | None:
        """Gives none for what is no file, such as a diff or an untitled tab."""
        if (path := path_of(uri)) is None:
            return None
        was_on_disk = os.path.lexists(path) or (uri in self.open and self.open[uri].was_on_disk)
        self.open[uri] = Buffer(uri, _in_real_folder(path), text, version, self._codec, was_on_disk)
        return self.open[uri]

    def get(self, uri: str) -> Buffer | None:
        path = None if uri in self.open else path_of(uri)
        return self.at(_in_real_folder(path)) if path else self.open.get(uri)

    def at(self, path: Path) -> Buffer:
        """A file that cannot be read is empty."""
        if opened := next((buffer for buffer in self.open.values() if buffer.path == path), None):
            return opened
        try:
            text = decode(read_limited(str(path)) or b"")[0]
        except FormatError:
            text = ""
        return Buffer(path.as_uri(), path, text, None, self._codec)

    def uri_of(self, path: Path) -> str:
        """Gives a file's URI, which is spelt as the editor spells it if the file is open."""
        return next((b.uri for b in self.open.values() if b.path == path), path.as_uri())


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path and os.path.isabs(path) and "\0" not in path else None


def _in_real_folder(path: Path) -> Path:
    """Resolves the links among a path's folders. On Windows, a name also gets its case on disk."""
    if os.path.islink(path):
        return Path(os.path.realpath(path.parent), path.name)
    return Path(os.path.realpath(path))
