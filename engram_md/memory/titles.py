"""Recognises titles that engram-md copied from a text. They follow it, and chosen ones do not.

Decay copies the whole title, to carry its tag. An imported point may have its first line
there, after its heading. A comment with a checksum marks both, so a reworded title is no copy.
"""

import zlib
from enum import StrEnum

from engram_md.memory.document import Document
from engram_md.memory.header import Header
from engram_md.memory.model import STALE_TAG, without_stale_tag
from engram_md.memory.outline import TITLE_CHARACTERS
from engram_md.memory.patch import Remarked, remark_on
from engram_md.memory.provenance import ORIGIN
from engram_md.memory.text import clip, one_line, without_link_targets
from engram_md.prose import is_fence


class Copied(StrEnum):
    """Each value is the wording of the comment that marks a copied title."""

    WHOLE = "copied from the text"
    AFTER_HEADING = "a heading, then copied from the text"


def marked(title: str, how: Copied) -> Remarked:
    """The checksum is always of the tagged title, since people take the tag off by hand."""
    tagged = f"{STALE_TAG} {without_stale_tag(title)}"
    return Remarked(title, f"{how} ({zlib.crc32(tagged.encode(errors='replace')) & 0xFFFF:04x})")


def how_copied(document: Document, header: Header) -> Copied | None:
    """Reads the title's comment. It gives None for a title that someone has chosen or reworded."""
    entry = header.entries.get("title")
    if not (entry and isinstance(entry.node.value, str) and (remark := remark_on(document, entry))):
        return None
    title = entry.node.value.strip()
    return next((how for how in Copied if marked(title, how).remark == remark), None)


def under_heading(heading: str, text: str) -> str:
    lines = (line for line in text.split("\n") if not is_fence(line))
    opening = without_link_targets(next(lines, "")).replace("**", "")
    return clip(one_line(f"{heading}: {opening}"), TITLE_CHARACTERS).rstrip(":")


def current_title(title: str, document: Document, header: Header, body: str, default: str) -> str:
    """Gives a stated title as it is served. `default` is what the file would have without one."""
    how = how_copied(document, header)
    if how is Copied.WHOLE:
        current = default
    elif how is Copied.AFTER_HEADING:
        bare = without_stale_tag(title)
        current = under_heading(heading_in(bare, header), body)
        if current == bare:
            return title
    else:
        return title
    return f"{STALE_TAG} {without_stale_tag(current)}" if title.startswith(STALE_TAG) else current


def heading_in(title: str, header: Header) -> str:
    """The origin ends in the headings, joined by slashes. One may hold a slash or a colon."""
    origin = str(header.values.get(ORIGIN) or "")
    parts = one_line(origin.partition("#")[2]).split("/")[-TITLE_CHARACTERS:]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((e for e in endings if title.startswith(f"{e}: ")), title.partition(": ")[0])
