"""Puts decay's marks on a file, so that taking one off leaves what was there before."""

import re

from engram_md.memory.document import Document, read_document
from engram_md.memory.header import Header, read_header
from engram_md.memory.model import STALE_TAG, Status, without_stale_tag
from engram_md.memory.parse import typed_values
from engram_md.memory.patch import Fields, Remarked, remark_on
from engram_md.memory.readers import read_status
from engram_md.memory.titles import Copied, how_copied, marked

STALE_SINCE = "stale_since"
"""This field says when someone asked for the stale tag. Only a later update lets decay clear it."""
_WAS = "was "


def fields_to_decay(status: str) -> Fields:
    """A word such as `accepted` or `done` says more than `active`, so it is kept in a comment."""
    word = status.strip()
    is_worth_keeping = word != Status.ACTIVE and re.fullmatch(r"[\w -]{1,40}", word)
    return {"status": Remarked("decayed", _WAS + word) if is_worth_keeping else Status.DECAYED}


def fields_to_revive(data: bytes) -> Fields:
    document = read_document(data)
    word = remark_on(document, read_header(document).entries["status"]).removeprefix(_WAS)
    return {"status": word if word and read_status(word) is Status.ACTIVE else Status.ACTIVE}


def fields_to_tag(document: Document, header: Header, shown_title: str) -> Fields:
    """Gives the fields that tag a memory stale.

    The body is never touched: a title that comes from it is copied into the front matter.
    """
    typed, how = _typed_title(document, header), how_copied(document, header)
    if not typed or how is Copied.WHOLE:
        return {"title": marked(f"{STALE_TAG} {shown_title}", Copied.WHOLE)}
    title = f"{STALE_TAG} {typed}"
    return {"title": marked(title, how) if how else title}


def edits_to_untag(data: bytes) -> tuple[Fields, str | None]:
    """Gives the fields that clear the stale tag, and the body if someone typed the tag there."""
    document = read_document(data)
    header = read_header(document)
    fields, body = _without_tag(document, header)
    return ({**fields, STALE_SINCE: None} if STALE_SINCE in header.entries else fields), body


def _without_tag(document: Document, header: Header) -> tuple[Fields, str | None]:
    if not (typed := _typed_title(document, header)):
        return {}, re.sub(re.escape(STALE_TAG) + " *", "", document.body, count=1)
    title, how = without_stale_tag(typed), how_copied(document, header)
    if how is Copied.WHOLE:
        entry = header.entries["title"]
        has_comment = (
            not document.lines[entry.line - 1].rstrip().endswith(remark_on(document, entry))
        )
        return {"title": "" if has_comment else None}, None
    return {"title": marked(title, how) if how else title or None}, None


def _typed_title(document: Document, header: Header) -> str:
    """Gives the header's title with nothing masked."""
    title = typed_values(document, header).get("title")
    return title.strip() if isinstance(title, str) else ""
