"""Cuts a body into statements, each with those that it depends on, and makes excerpts of them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from engram_md.lazy_regex import lazy_regex
from engram_md.memory.fields import Memory
from engram_md.memory.model import without_stale_tag
from engram_md.memory.outline import PASSAGE_BYTES, VERDICT, pieces
from engram_md.memory.text import one_line, without_link_targets
from engram_md.prose import parser, sentence_spans, without_comments

if TYPE_CHECKING:
    from markdown_it.token import Token

_TAG = lazy_regex(r"<[^<>]*>")
_CONTENTS_ENTRY = lazy_regex(
    r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]\(#[^\s)]*\)|\[\[?_?TOC_?\]\]?|\{:toc\}", re.I
)
_BARE_LINK = lazy_regex(r"\[[^\[\]]+\](?:\(\S+\)|\[[^\[\]]*\])\.?|<?https?://\S+")
_REFERS_BACK = lazy_regex(
    r"[*_]*(?:It|Its|This|These|That|Those|They|So|But|However|Thus|Therefore|Hence|Instead"
    r"|Otherwise|Unless|Except|Then|Besides|Similarly|For example|Both)\b"
)
_TAKES_BACK = lazy_regex(r"[*_]*(?:But|However|Unless|Except|Only (?:if|when))\b")
_POINTS_AHEAD = lazy_regex(r"\b(?:the following|as follows|(?:any|none|all) of these)\b", re.I)
_BOLD_LINE = lazy_regex(r"\*\*[^*]+\*\*:?")
_LEADS_ON = lazy_regex(rf"(?::|\bbecause|^{_BOLD_LINE.pattern})[*_]*$")
_BELOW_HEADINGS = "h7"
_LONGEST_SENTENCE = 3 * PASSAGE_BYTES


@dataclass(frozen=True)
class Statement:
    """A statement is a heading, a sentence, a row of a table or some lines of code."""

    text: str
    at: int
    """The statement starts at about this offset in the body."""
    block: int
    """The sentences of one paragraph share this number, as do the parts of one code block."""
    needs: tuple[int, ...]
    """The statement needs the headings, lead-in and parent items that govern it, a sentence that it
    refers to, and one that takes some of it back.
    """
    indent: str = ""
    """The line of its paragraph starts with this, which may include a bullet."""
    fence: str = ""
    is_heading: bool = False
    """The statement heads a section or a table."""
    is_verdict: bool = False
    """The statement is in the paragraph that opens a section such as "Decision" or "Fix"."""
    continues: list[int] = field(default_factory=list)
    """These are the items or code that a lead-in announces."""

    @property
    def is_bare_link(self) -> bool:
        return bool(_BARE_LINK.fullmatch(self.text))


def statements(memory: Memory) -> Sequence[Statement]:
    """Lists a body's statements, without comments, a table of contents or the title's heading."""
    return _read(memory.body, without_stale_tag(memory.title))


@lru_cache(maxsize=32)
def _read(body: str, title: str) -> Sequence[Statement]:
    return _Reader(body, title).read()


def has_clutter(body: str) -> bool:
    """Says whether a body may have a comment or a table of contents."""
    return "<!--" in body or "](#" in body


def excerpt(found: Sequence[Statement], chosen: Collection[int], linked: int | None = None) -> str:
    """Joins the chosen statements as Markdown, with a mark at each gap but one that a heading ends.

    Even that is marked if it cuts a list short, which would otherwise seem complete.
    Addresses are dear and rarely wanted, so if `linked` is given, only that statement keeps them.
    """
    text, last = "", -1
    for number in sorted(chosen):
        statement = found[number]
        if last >= 0 and found[last].block == statement.block:
            space = "\n" if statement.fence else " "
            text += space if number == last + 1 else f"{space}…{space}"
        else:
            text += _closing(found, last) + _opening(found, number, last)
        keeps_links = linked in (None, number) or statement.fence
        text += statement.text if keeps_links else without_link_targets(statement.text)
        last = number
    more = "\n…" if last < len(found) - 1 else ""
    return (text + _closing(found, last) + more).lstrip("\n")


def _opening(found: Sequence[Statement], number: int, last: int) -> str:
    statement, is_next = found[number], number == last + 1
    if statement.fence:
        return f"\n{statement.fence}\n" if is_next else f"\n…\n{statement.fence}\n"
    is_inside = number > 0 and found[number - 1].block == statement.block
    if is_next:
        return f"\n{statement.indent}"
    if statement.is_heading:
        return "\n…\n" if last >= 0 and found[last].indent and found[last + 1].indent else "\n"
    if is_inside or not (statement.indent or statement.text.startswith("|")):
        return f"\n{statement.indent}… "
    return f"\n…\n{statement.indent}"


def _closing(found: Sequence[Statement], number: int) -> str:
    fence = re.match("`+|~+", found[number].fence) if number >= 0 else None
    return f"\n{fence[0]}" if fence else ""


class _Reader:
    def __init__(self, body: str, title: str) -> None:
        self._tokens, self._title = parser().parse(body), title
        tops = sum(token.type == "heading_open" and token.tag == "h1" for token in self._tokens)
        self._lone_top = "h1" if tops == 1 else None
        self._lines = body.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._found: list[Statement] = []
        self._headings: dict[str, int] = {}
        self._parents: list[int | None] = []
        """This has the lead-in of each open list, and the first statement of each open item."""
        self._bullet = self._quote = ""
        self._table_head: int | None = None
        self._before_quote: int | None = None
        self._last_prose: int | None = None
        """This is the sentence before the current block, unless a list or quote ended with it."""
        self._is_first_heading = True

    def read(self) -> list[Statement]:
        for token, following in pairwise([*self._tokens, *self._tokens[:1]]):
            self._take(token, following.content)
        return self._found

    def _take(self, token: "Token", content: str) -> None:
        first = token.map[0] if token.map else 0
        match token.type:
            case "heading_open":
                self._heading(token.tag, one_line(without_comments(content)), first)
            case "paragraph_open":
                self._paragraph(content, first)
            case "html_block" if _TAG.sub("", without_comments(token.content)).strip():
                self._paragraph(token.content, first)
            case "fence" | "code_block":
                self._code(token, first)
            case "bullet_list_open" | "ordered_list_open" | "table_open":
                self._parents.append(self._last_prose)
                self._last_prose = None
            case "list_item_open":
                self._parents.append(None)
                self._bullet = f"{token.info}{token.markup} "
            case "bullet_list_close" | "ordered_list_close" | "list_item_close" | "table_close":
                self._parents.pop()
                self._bullet, self._table_head, self._last_prose = "", None, None
            case "blockquote_open" | "blockquote_close":
                self._quote = "> " if token.nesting > 0 else ""
                self._before_quote = self._last_prose if self._quote else None
            case "tr_open":
                self._row(one_line(without_comments(self._lines[first].strip())), first)

    def _heading(self, level: str, text: str, line: int) -> None:
        self._headings = {above: n for above, n in self._headings.items() if above < level}
        is_title = self._is_first_heading and (level == self._lone_top or text == self._title)
        self._is_first_heading, self._last_prose = False, None
        if text and not is_title:
            needs, marks = tuple(self._headings.values()), "#" * int(level[1])
            self._headings[level] = len(self._found)
            at = self._offsets[line]
            self._found.append(Statement(f"{marks} {text}", at, line, needs, is_heading=True))

    def _paragraph(self, content: str, line: int) -> None:
        content = without_comments(content).strip()
        if not content or _CONTENTS_ENTRY.fullmatch(content):
            return
        depth = len(self._parents) // 2 - bool(self._bullet)
        indent = self._quote + "  " * depth + self._bullet
        above = self._found[-1] if self._found else None
        is_verdict = bool(above and above.is_heading and VERDICT.search(above.text))
        if is_label := not indent and _BOLD_LINE.fullmatch(content):
            self._headings.pop(_BELOW_HEADINGS, None)
        lead_in = self._last_prose if self._announce(self._last_prose) else None
        spans, first = list(_sentences(content)), len(self._found)
        texts = [one_line(content[start:end]) for start, end in spans]
        for place, ((start, _), text) in enumerate(zip(spans, texts, strict=True)):
            needs = (*self._governing(lead_in), *(first + n for n in _tied(texts, place)))
            if self._bullet:
                self._announce(self._parents[-2])
                self._parents[-1], self._bullet = len(self._found), ""
            at = self._offsets[line] + start
            self._found.append(Statement(text, at, line, needs, indent, is_verdict=is_verdict))
        self._last_prose = len(self._found) - 1
        if is_label:
            self._headings[_BELOW_HEADINGS] = first

    def _code(self, token: "Token", line: int) -> None:
        code, lead_in, first = token.content.rstrip(), self._last_prose, len(self._found)
        fence = f"{token.markup}{token.info}" if token.type == "fence" else "````"
        if code:
            self._announce(lead_in)
        margins: list[int] = []
        for start, end in _runs_of_lines(code):
            text, at = code[start:end].removesuffix("\n"), self._offsets[line] + start
            own = [len(row) - len(row.lstrip()) for row in text.split("\n") if row.strip()] or [0]
            # What opens the block that it starts in may be a guard, such as an `if`.
            opener = (first + n for n in reversed(range(len(margins))) if margins[n] < own[0])
            needs = self._governing(lead_in, next(opener, None) if own[0] else None)
            margins.append(min(own))
            self._found.append(Statement(text, at, line, needs, fence=fence))
        self._last_prose = None

    def _row(self, text: str, line: int) -> None:
        head, at = self._table_head, self._offsets[line]
        needs = self._governing() if head is None else (*self._governing(), head)
        self._table_head = len(self._found) if head is None else head
        self._announce(self._parents[-1])
        self._found.append(Statement(text, at, line, needs, is_heading=head is None))

    def _announce(self, lead_in: int | None) -> bool:
        """Says whether a lead-in needs the next statement, and if so ties the two."""
        if lead_in is None or not _LEADS_ON.search(self._found[lead_in].text):
            return False
        self._found[lead_in].continues.append(len(self._found))
        return True

    def _governing(self, *more: int | None) -> tuple[int, ...]:
        above = (*self._headings.values(), *self._parents, self._before_quote, *more)
        return tuple(number for number in dict.fromkeys(above) if number is not None)


def _tied(sentences: Sequence[str], place: int) -> Iterator[int]:
    """Yields the other sentences of a paragraph without which that one would mislead."""
    if place and _REFERS_BACK.match(sentences[place]):
        yield place - 1
    if place + 1 < len(sentences) and _TAKES_BACK.match(sentences[place + 1]):
        yield place + 1
    if place + 1 == len(sentences):  # It stands for them all before a list.
        yield from (n for n in range(place) if _POINTS_AHEAD.search(sentences[n]))


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    for start, end in sentence_spans(text):
        if end - start > _LONGEST_SENTENCE:
            yield from ((start + a, start + b) for a, b in _runs_of_lines(text[start:end]))
        else:
            yield start, end


def _runs_of_lines(text: str) -> Iterator[tuple[int, int]]:
    """Yields spans of about a passage each. A longer line is cut between words."""
    start = 0
    for left, right in pieces(text, 0, len(text)):
        if right - start > PASSAGE_BYTES and left > start:
            yield start, left
            start = left
    if text[start:].strip():
        yield start, len(text)
