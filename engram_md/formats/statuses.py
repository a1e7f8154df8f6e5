"""Reads a decision's status, and what it supersedes, from the words that people use.

Only a plain status retires a record: words of the table, then references, and dates anywhere.
A further word may limit it in a way that only a reader can judge.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache
from itertools import islice, takewhile

from engram_md.formats import status_words as words
from engram_md.memory.dates import date_in, without_dates
from engram_md.memory.readers import without_struck

_REFERENCE = re.compile(
    # A link, an address or a file's name.
    r"\[\[[^\[\]]{1,400}\]\]|\[[^\[\]]{0,300}\]\([^()]{1,500}\)|https?://[^\s)]+"
    r"|(?<![\w./-])[\w./-]{1,200}\.md\b"
    # A number with its series, such as ADR-12.
    r"|\[?(?<![A-Za-z])(?:(?i:adr)[- _]?|[A-Z]{1,6}-|[A-Z]{2,6} (?!(?:19|20)\d\d))#?\d{1,5}"
    r"(?![\d/]|[-.]\d)(?:-[a-z\d]+)*\]?"
    # A bare number, where only a record can be meant.
    r"|(?:(?<=by )|(?<=by: )|(?<=edes )|(?<=edes: )|(?<=\d, )|(?<=\d and ))"
    r"\[?#?(?:0\d{1,4}|\d{1,3})(?![\d/a-z]|[-.]\d| (?!and\b|on\b|in\b)[A-Za-z])(?:-[a-z\d]+)*\]?"
)
_LINK_TO_A_SECTION = re.compile(r"(?:\]\(|://|\[\[)[^|]*#")
# A template offers its statuses as choices, or as labels that wait for a value.
_CHOICE = re.compile(r"[|/／]")
_NO_VALUE = re.compile(r"(?i)(?:[:：]|\bby)[\W_]*$")
_OBJECT = re.compile(r"[ :：]*@")
_MARKUP = re.compile(r"^\[[xX]\]|:[a-z_]+:|</?[a-z]+\b[^<>]*>|(?<=\])\[[^\[\]]*\]|@")


class Meaning(IntEnum):
    """Tells what a word means. A plain line has its words in this order."""

    PROPOSED = auto()
    IN_FORCE = auto()
    DECLINED = auto()
    ENDED = auto()
    SUPERSEDED = auto()
    SUPERSEDES = auto()
    REFERENCES = auto()
    FURTHER = auto()


_ENDINGS = frozenset({Meaning.DECLINED, Meaning.ENDED, Meaning.SUPERSEDED})
_TABLE = {
    Meaning.SUPERSEDES: words.SUPERSEDES,
    Meaning.PROPOSED: words.PROPOSED,
    Meaning.IN_FORCE: words.IN_FORCE,
    Meaning.SUPERSEDED: words.SUPERSEDED,
    Meaning.DECLINED: words.DECLINED,
    Meaning.ENDED: words.ENDED,
}


@dataclass(frozen=True)
class StatusLine:
    typed: str
    is_plain: bool
    standings: tuple[Meaning, ...]
    """The line opens with these words about the record's own state."""
    supersedes: tuple[str, ...]
    superseded_by: tuple[str, ...]
    references: tuple[str, ...]
    """The references are as they were typed."""

    @property
    def opening(self) -> Meaning | None:
        return self.standings[0] if self.standings else None

    @property
    def speaks_of_end(self) -> bool:
        return bool(self.superseded_by or _ENDINGS.intersection(self.standings))


@cache
def read_line(typed: str) -> StatusLine:
    text = " ".join(_MARKUP.sub(" ", without_struck(typed)).split()).replace("\u2011", "-")
    references, is_waiting = _REFERENCE.findall(text), _NO_VALUE.search(text)
    text = without_dates(_REFERENCE.sub("@", text).lower().replace("ё", "е").replace("_", " "))
    meanings: list[Meaning] = []
    named: dict[Meaning | None, tuple[str, ...]] = {}
    verb, remaining = None, iter(references)
    for found in _word_pattern().finditer(text):
        if found.lastgroup:
            meanings.append(word := Meaning[found.lastgroup])
            if word in _ENDINGS and _has_object(found):
                meanings.append(Meaning.FURTHER)
            elif word in (Meaning.SUPERSEDES, Meaning.SUPERSEDED):
                verb = word
        # In some languages the reference stands inside the words for "superseded by".
        if names := tuple(islice(remaining, found[0].count("@"))):
            meanings.append(Meaning.REFERENCES)
            named.setdefault(verb, names)
    is_plain = (
        Meaning.FURTHER not in meanings
        and meanings == sorted(meanings)
        and meanings.count(Meaning.REFERENCES) <= 1
        and not (is_waiting or _CHOICE.search(text))
        and not any(map(_LINK_TO_A_SECTION.search, references))
    )
    standings = tuple(takewhile(lambda word: word < Meaning.SUPERSEDES, meanings))
    older, newer = named.get(Meaning.SUPERSEDES, ()), named.get(Meaning.SUPERSEDED, ())
    return StatusLine(typed, is_plain, standings, older, newer, tuple(references))


def _has_object(word: re.Match[str]) -> bool:
    """In "Accepted (superseded ADR-1)", what has ended may be either of the two records."""
    is_within = any(map(str.isalpha, word.string[: word.start()]))
    return is_within and bool(_OBJECT.match(word.string, word.end()))


def are_plain(lines: Sequence[StatusLine]) -> bool:
    return all(line.is_plain for line in lines)


def ending(lines: Sequence[StatusLine]) -> Meaning | None:
    """Tells how the record ended, if its status is plain and names a successor or ends so."""
    if not are_plain(lines):
        return None
    days = [(day, n) for n, line in enumerate(lines) if (day := date_in(line.typed))]
    if days and len(days) == len(lines):  # A history may have its newest line first.
        lines = [lines[max(days)[1]]]
    if any(line.superseded_by for line in lines):
        return Meaning.SUPERSEDED
    standings = [word for line in lines for word in line.standings]
    # Several endings are a template's list of them all.
    endings = _ENDINGS.intersection(standings)
    return standings[-1] if endings and endings == {standings[-1]} else None


@cache
def _word_pattern() -> re.Pattern[str]:
    """Matches a word, in a group named for its meaning, a filler, or a list of references."""
    known = "|".join(f"(?P<{word.name}>{listed})" for word, listed in _TABLE.items())
    forms = (
        rf"(?:{words.PROPOSED})\W*?(?:→|[-=]>)",  # A step that is past: "Proposed → Accepted".
        rf"(?:{words.PREFIX})?(?:{known}|{words.FILLER})(?:{words.ENDING})?(?![a-zà-ÿа-я])",
        rf"@(?:(?:[ ,&、]|{words.AND})*@)*",
        r"(?P<FURTHER>[a-zà-ÿа-я\d]+|[\w?？§%])",
    )
    return re.compile("|".join(forms).replace("\n    ", ""))
