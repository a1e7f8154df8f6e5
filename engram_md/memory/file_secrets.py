"""Finds the secrets of a whole file: in its fields, its comments and its body."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from engram_md.errors import FormatError
from engram_md.memory.document import Document, decode_text, read_document, with_gaps
from engram_md.memory.header import Header, Node, read_header, scalars
from engram_md.memory.parse import kept_in
from engram_md.memory.patch import patch
from engram_md.secrets.mask import (
    CLOSE_IT,
    MASK,
    NOT_SECRET,
    UNCLOSED,
    Secret,
    find_secrets,
    mask,
    mask_field,
    replaced,
    with_lines,
)


class Located(NamedTuple):
    line: int
    """The line is counted from 1, at the top of the file."""
    secret: Secret
    text: str
    """The secret's text is for comparing, and must never be printed."""

    @property
    def message(self) -> str:
        if self.secret.kind == UNCLOSED:
            return f"an {UNCLOSED} hides what follows it; {CLOSE_IT}"
        if self.secret.is_private:
            return f"secret: {self.secret.kind}; remove it, since git would publish it"
        return (
            f"secret: {self.secret.kind}; remove it, and revoke it if it was ever pushed. "
            f"If it is no secret, add '{NOT_SECRET}: [\"THE VALUE\"]' to the front matter"
        )


def secrets_in_file(data: bytes) -> list[Located]:
    """Raises FormatError only for what is not text."""
    try:
        document = read_document(data)
        header = read_header(document)
    except FormatError:
        return list(_in_text(decode_text(data), 0, ()))
    kept = kept_in(header)
    found = [
        Located(_line_of(text, document, entry.line, entry.node), secret, text)
        for name, entry in header.entries.items()
        for secret, text in mask_field(name, entry.node.value, kept)[1]
    ]
    for index, line, secrets in _outside_values(document, header, kept):
        found += [Located(index + 1, s, line[s.start : s.end]) for s in secrets]
    found += _in_text(document.body, document.body_start, kept)
    return sorted(found)


def without_secrets(data: bytes) -> bytes:
    """Masks a file's secrets, and keeps its bytes if it has none.

    A broken one raises FormatError.
    """
    document = read_document(data)
    header = read_header(document)
    kept = kept_in(header)
    fields = {name: mask_field(name, value, kept) for name, value in header.values.items()}
    if hidden := {name: value for name, (value, found) in fields.items() if found}:
        data = patch(data, hidden)
        document = read_document(data)
        header = read_header(document)
    lines = list(document.lines[: document.body_start])
    for index, line, secrets in _outside_values(document, header, kept):
        ending = lines[index][len(lines[index].rstrip("\r\n")) :]
        # A key that began with a bracket would be a list to YAML.
        for secret in reversed(secrets):
            is_comment = "#" in line[: secret.start + 1]
            line = replaced(line, [secret], MASK if is_comment else MASK.strip("[]"))
        lines[index] = line + ending
    text = "".join(lines) + mask("".join(document.lines[document.body_start :]), kept)
    return data if text == "".join(document.lines) else document.encode(text)


def masked_text(data: bytes) -> str:
    """Gives a file for people to read, with Unix line ends, even if it is broken or is not text."""
    data = with_gaps(data)
    try:
        return decode_text(without_secrets(data))
    except FormatError:
        return mask(decode_text(data))


def _in_text(text: str, lines_above: int, kept: Sequence[str]) -> Iterator[Located]:
    for line, secret in with_lines(text, find_secrets(text, kept)):
        yield Located(lines_above + line, secret, text[secret.start : secret.end])


def _line_of(text: str, document: Document, first: int, node: Node) -> int:
    """Finds the text's line, or the field's first if YAML's escapes or folding changed the text."""
    last = min((document.fences or (0, 0))[0] + 2 + node.end.line, document.body_start)
    return next((n for n in range(first, last + 1) if text in document.lines[n - 1]), first)


def _outside_values(
    document: Document, header: Header, kept: Sequence[str]
) -> Iterator[tuple[int, str, list[Secret]]]:
    """Yields the header's lines with secrets in a comment or a top-level key, by file index."""
    if not document.fences:
        return
    typed = (line.rstrip("\r\n") for line in document.header_lines)
    lines = [header.repairs.get(number, line) for number, line in enumerate(typed)]
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    characters = list("\n".join(lines) + "\n")
    for entry in header.entries.values():
        for node in scalars(entry.node):
            start, end = (starts[line] + column for line, column in (node.start, node.end))
            start = starts[node.start.line + 1] if node.style in ("|", ">") else start
            characters[start:end] = ["\n" if c == "\n" else "\0" for c in characters[start:end]]
    rest = "".join(characters)
    if not (secrets := find_secrets(rest, kept)):
        return
    for number, line in enumerate(lines):
        start, end = starts[number], starts[number] + len(line)
        comment = rest.find("#", start, end)
        found = []
        for secret in (s for s in secrets if s.start < end and s.end > start):
            if secret.start >= start:
                found.append(
                    Secret(secret.kind, secret.start - start, min(secret.end, end) - start)
                )
            elif comment >= 0 and secret.end > comment + 1:  # It goes on, but spares the fields.
                found.append(Secret(secret.kind, comment + 1 - start, min(secret.end, end) - start))
        if found:
            yield document.fences[0] + 1 + number, line, found
