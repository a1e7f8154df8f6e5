"""Where a new line goes in existing front matter, so that branches merge.

Git conflicts when two branches change adjacent lines. The lines that decay adds therefore go
between the lines that people change least. Every writer uses the same place for the same field,
because one key added in two places would merge cleanly into a file that states it twice.
"""

from collections.abc import Sequence
from typing import NamedTuple

from engram_md.memory.header import Header

BOOKKEEPING_COMMENT = "# kept by engram-md decay"
BOOKKEEPING = ("last_access", "access_count")

# How likely a branch is to change a line, by rank.
_RESTLESS = {
    "id": 0, "created": 0, "date": 0, "type": 1, "topic_key": 1, "namespace": 1, "session": 1,
    "title": 3, "status": 3, "last_access": 9, "access_count": 9, "updated": 9,
    "fingerprint": 9,
}  # fmt: skip
_OTHER_FIELD = 2
_END = 6  # Where people and `update` append.
_SHARED = 3


class Places(NamedTuple):
    """Each is the line of the front matter before which to insert."""

    fields: dict[str, int]
    """For `id`, `status` and `title`, where the file lacks them."""
    other: int
    bookkeeping: int
    has_comment: bool


def places(lines: Sequence[str], header: Header) -> Places:
    stripped = [line.strip() for line in lines]
    costs = _gaps(lines, header)
    fields, other = {}, len(lines)

    def take(line: int) -> int:
        costs[line] = costs.get(line, 0) + _SHARED
        return line

    def quietest() -> int:
        return take(min(costs, key=lambda line: (costs[line], line)))

    if "id" not in header.entries:
        fields["id"] = take(0)
    if has_comment := BOOKKEEPING_COMMENT in stripped:
        comment = stripped.index(BOOKKEEPING_COMMENT)
        later = {
            e.key.start.line: n for n, e in header.entries.items() if e.key.start.line > comment
        }
        bookkeeping = comment + 1
        while later.get(bookkeeping) in BOOKKEEPING:
            bookkeeping += 1
        if all(name in BOOKKEEPING for name in later.values()):
            other = comment
        for line in costs:  # As it was when the comment took its place.
            costs[line] += _SHARED * (comment <= line <= bookkeeping + 1)
    else:
        bookkeeping = quietest()
    fields |= {name: quietest() for name in ("status", "title") if name not in header.entries}
    return Places(fields, other, bookkeeping, has_comment)


def _gaps(lines: Sequence[str], header: Header) -> dict[int, int]:
    """The risk of a conflict at each place between two fields."""
    costs, above = {}, 0
    for name, entry in header.entries.items():
        line, below = entry.key.start.line, _RESTLESS.get(name, _OTHER_FIELD)
        start = _above_comments(lines, line, entry.key.start.column)
        if name not in BOOKKEEPING:
            is_spaced = start > 0 and not lines[start - 1].strip()
            costs[start] = (0 if is_spaced else above) + (below if start == line else 0)
        above = below
    if not costs or BOOKKEEPING_COMMENT not in map(str.strip, lines):
        costs[len(lines) if costs else 0] = above + _END
    return costs


def _above_comments(lines: Sequence[str], line: int, indent: int) -> int:
    """A comment stays with the field under it."""
    while line and lines[line - 1][: indent + 1].lstrip() == "#":
        line -= 1
    return line
