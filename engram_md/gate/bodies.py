"""Makes small edits to a body as it was typed. Each leaves every other line as it is."""

from collections.abc import Sequence

from engram_md.gate.draft import Draft, check_draft
from engram_md.gate.planner import Planner
from engram_md.index.cards import Card
from engram_md.memory.document import read_document
from engram_md.memory.patch import patch
from engram_md.prose import Block, blocks
from engram_md.secrets.mask import Secret, find_secrets


def checked_text(planner: Planner, card: Card | None, text: str) -> str:
    """Clears a memory's new text of secrets. What its file holds already is left alone."""
    kept = planner.memory(card).not_secret if card else ()
    return check_draft(planner.view, Draft(text), planner.scope, kept).text or ""


def with_opening(body: str, text: str) -> str:
    """Replaces a body's first paragraph, or puts `text` on top if the body opens otherwise."""
    if not text or f"\n{text}\n" in f"\n{body}\n":
        return body
    found = blocks(body)
    first = next((block for block in found if not block.is_heading), None)
    is_opening = first and first.kind == "paragraph" and found.index(first) < 2
    if first and is_opening and _is_open(first, find_secrets(body)):
        return _spliced(body, first.start, first.end, text)
    start = found[0].end if found and found[0].kind == "h1" else 0
    return "\n\n".join(filter(None, [body[:start].strip("\n"), text, body[start:].strip("\n")]))


def with_lead(body: str, text: str, until: tuple[str, ...]) -> str:
    """Puts `text` in the place of all that stands above the first line that starts with `until`."""
    ends = (block.start for block in blocks(body) if body.startswith(until, block.start))
    lead = Block("other", 0, next(ends, len(body)), "")
    if not _is_open(lead, find_secrets(body)):
        return with_opening(body, text)
    return f"{text}\n\n{body[lead.end :]}".rstrip("\n")


def with_bullet(
    body: str, line: str, replacing: str | None = None, before: Sequence[str] = ()
) -> str:
    """Adds a bullet, or puts it in the place of the one whose text starts with `replacing`.

    A new one goes above the first that starts with any of `before`, else below the last.
    """
    secrets = find_secrets(body)
    items = [block for block in blocks(body) if block.kind == "item" and _is_open(block, secrets)]
    for item in items:
        # Its first paragraph, which may be wrapped. What is nested under it stays.
        present = "\n".join(body[item.start : item.end].split("\n")[: item.text.count("\n") + 1])
        if present.rstrip() == line:
            return body
        if replacing and item.text.startswith(replacing):
            marker = present[: present.find(replacing)]
            return _spliced(body, item.start, item.start + len(present), marker + line[2:])
    if later := [item.start for item in items if body.startswith(tuple(before), item.start)]:
        return f"{body[: later[0]]}{line}\n{body[later[0] :]}"
    if items and body.startswith("- ", items[-1].start):
        end = len(body[: items[-1].end].rstrip("\n"))
        return f"{body[:end]}\n{line}{body[end:]}"
    return f"{body}\n\n{line}".lstrip("\n")


def _is_open(block: Block, secrets: Sequence[Secret]) -> bool:
    """Says whether it can be replaced without laying bare a part of a secret that goes on outside
    it.
    """
    return not any(
        secret.start < edge < secret.end for secret in secrets for edge in (block.start, block.end)
    )


def _spliced(body: str, start: int, end: int, text: str) -> str:
    return body[:start] + text + body[len(body[:end].rstrip("\n")) :]


def with_note(body: str, note: str) -> str:
    return f"{body.rstrip()}\n\nNote: {note}" if note else body


def file_with_note(data: bytes, note: str) -> bytes:
    return patch(data, {}, with_note(read_document(data).body, note))
