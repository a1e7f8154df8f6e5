"""Finds an imported point whose title was copied from its text but has no comment to say so.

`lint --fix` writes the comment once, and the title follows the text from then on.
"""

import posixpath
from collections.abc import Iterator

from engram_md.checks.flaw import Flaw
from engram_md.memory.document import Document, read_document
from engram_md.memory.header import Header, read_header
from engram_md.memory.model import Problem, Severity, without_stale_tag
from engram_md.memory.patch import patch
from engram_md.memory.places import Places
from engram_md.memory.provenance import DIGESTS, ORIGIN, digest_of
from engram_md.memory.titles import Copied, heading_in, how_copied, marked, under_heading

_LONGEST_POINT = 4000  # Characters. With the next, it bounds the digests tried for one file.
_LONGEST_EDIT = 300


def outdated_title(path: str, places: Places) -> Iterator[Flaw]:
    document, header = places.document, places.header
    title = without_stale_tag(_unmarked_copy(document, header))
    if title and title != under_heading(heading_in(title, header), document.body.strip()):
        message = "title: it has the text as it was imported; 'engram-md lint --fix' mends that"
        line = header.entries["title"].line
        yield Flaw(Problem(path, line, message, Severity.WARNING), places.key("title"))


def with_title_marked(data: bytes) -> bytes:
    document = read_document(data)
    if title := _unmarked_copy(document, read_header(document)):
        return patch(data, {"title": marked(title, Copied.AFTER_HEADING)})
    return data


def _unmarked_copy(document: Document, header: Header) -> str:
    """Gives the title if `import_digest` proves it a copy, and an empty text if not.

    The point as it was imported is rebuilt from the title and an end of the present text.
    """
    stated, body = header.values.get("title"), document.body.strip()
    file, _, headings = str(header.values.get(ORIGIN) or "").partition("#")
    if not (headings and isinstance(stated, str)) or how_copied(document, header):
        return ""
    title = without_stale_tag(stated)
    lead = f"{heading_in(title, header)}: "
    # An import rewrites these links in the text alone, so the two differ with no edit.
    has_link = "[[" in title or "[mem:" in title
    if has_link or not title.startswith(lead) or len(body) > _LONGEST_POINT:
        return ""
    fields: dict[str, object] = {"title": title}
    if folder := posixpath.dirname(file):
        fields["anchors"] = [f"{folder}/"]
    imported = str(header.values.get(DIGESTS) or "").partition("-")[0]
    opening = title.removeprefix(lead).removesuffix("…")
    ends = {"", *(body[start:] for start in range(_LONGEST_EDIT))}
    is_copy = any(
        digest_of({"type": kind, **fields}, opening + end) == imported
        for kind in ("rule", "fact")
        for end in ends
    )
    return stated if is_copy else ""
