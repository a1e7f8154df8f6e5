"""Makes a file fit to store or hand on, and changes no more of it than that takes."""

import re
from collections.abc import Sequence

from engram_md.memory.document import Document, read_document, unix_newlines
from engram_md.memory.header import read_header
from engram_md.memory.parse import presentable
from engram_md.memory.patch import patch
from engram_md.memory.secrets import MASK, find_secrets, mask

_DESCRIBES = re.compile(r"[\\*^|?]|\.\+")
_BARE_MASK = re.compile(rf"(?m)(?<=[:-] ){re.escape(MASK)}(?=[ \t]*\r?$)")


def normalised(data: bytes) -> bytes:
    """In UTF-8 with Unix line ends, and with the header as valid YAML."""
    document = read_document(data)
    lines = list(document.lines)
    if document.fences:
        for number, line in read_header(document).repairs.items():
            lines[document.fences[0] + 1 + number] = line + "\n"
    return unix_newlines("".join(lines)).encode()


def without_secrets(data: bytes) -> bytes:
    """The very same bytes when there are none."""
    document = read_document(data)
    # Values first, since YAML's escapes and folding can hide a secret from a scan of the lines.
    hidden = {
        name: presentable(value)
        for name, value in read_header(document).values.items()
        if name != "check" and any(map(find_secrets, _texts(value)))
    }
    if hidden:
        data = patch(data, hidden)
        document = read_document(data)
    start, end = (document.fences[0] + 1, document.fences[1]) if document.fences else (0, 0)
    lines, body_start = document.lines, document.body_start
    parts = [*lines[:start], _masked_header(document), *lines[end:body_start]]
    text = "".join(parts) + mask("".join(lines[body_start:]))
    return data if text == "".join(lines) else document.encode(text)


def _masked_header(document: Document) -> str:
    """Catches comments, and values that only their key shows to be secret."""
    lines = document.header_lines
    text = original = "".join(lines)
    secrets = find_secrets(text)
    patterns = range(0)
    if secrets and (check := read_header(document).entries.get("check")):
        start, end = (len("".join(lines[:n])) + at for n, at in (check.node.start, check.node.end))
        patterns = range(start, end)
    for _, start, end in reversed(secrets):
        # A `check` pattern may describe a secret, but not spell one out.
        if not (start in patterns and _DESCRIBES.search(text[start:end])):
            text = text[:start] + MASK + text[end:]
    if text == original:
        return text
    text = _BARE_MASK.sub(f'"{MASK}"', text)
    return text if text.endswith(("\n", "\r")) else text + document.newline


def _texts(value: object) -> Sequence[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []
