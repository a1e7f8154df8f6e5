"""Reads a decision's status, and what it supersedes, from the words that people use.

A record is retired only by a clause that opens with a retiring word and has no reservation.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from itertools import pairwise

from engram_md.formats import status_words as words
from engram_md.memory.dates import date_in
from engram_md.memory.model import Status
from engram_md.memory.readers import without_struck

_REFERENCE = re.compile(
    r"\[\[[^\[\]]{1,400}\]\]|\[[^\[\]]{0,300}\]\([^()]{1,500}\)|https?://[^\s)]+"
    r"|(?<![\w./-])[\w./-]{1,200}\.md\b"
    r"|\[?(?<![A-Za-z])(?:(?i:adr)[- _]?|[A-Z]{1,6}-|[A-Z]{2,6} (?=\d{1,3}\b|0))#?\d{1,5}"
    r"(?![\d/]|[-.]\d)\]?"
    r"|(?:(?<=by )|(?<=by: )|(?<=edes )|(?<=edes: )|(?<=@, )|(?<=\d, )|(?<=\d and ))"
    r"\[?#?(?:0\d{1,4}|\d{1,3}(?!\d))(?![\d/]|[-.]\d| (?!and\b|on\b|in\b)[A-Za-z])\]?"
)
_BETWEEN_REFERENCES = re.compile(r"(?<=@)(?:[ ,&+、]|\b(?:and|und|et|y|e|и)\b)*@")
_CLAUSE_END = re.compile(r"([,;()—–、，。；（）]|\.(?: |$)| - |→|->|=>)")
_DATE = r"\d{1,4}[-/.]\d\d?(?:[-/.]\d{1,4})?"
_WRITTEN_DATE = (
    r"\b(?:\d\d? )?(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.? "
    r"(?:\d\w{0,3},? )?(\d{4})"
)
_OBJECT = r"[ :：]*(?:[a-z]{1,2}['’ ] ?)?@"
# "Deprecated: no" is a form that was filled in.
_NOTHING_MORE = (
    r"(?!(?: by)?[ :：]+(?:no|false|none|n/a)$)"
    rf"(?:[ :：-]*(?:$|[\d@]|[^\w ]|(?:{words.CONNECTIVE})\b)|[:：])"
)


class Standing(Enum):
    PROPOSED = words.PROPOSED
    IN_FORCE = words.IN_FORCE
    SUPERSEDED = words.SUPERSEDED
    DECLINED = words.DECLINED
    ENDED = words.ENDED

    @property
    def status(self) -> Status:
        if self in (Standing.PROPOSED, Standing.IN_FORCE):
            return Status.ACTIVE
        return Status.SUPERSEDED if self is Standing.SUPERSEDED else Status.RETRACTED

    @property
    def retires(self) -> bool:
        return self.status is not Status.ACTIVE


@dataclass(frozen=True)
class StatusLine:
    """Holds what one line of a status says."""

    typed: str
    standing: Standing | None = None
    is_doubtful: bool = False
    """The line may retire the record, and may not."""
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    """The references are as they were typed."""


@dataclass(frozen=True)
class _Clause:
    text: str
    """The text is in lower case, with one `@` for each run of references."""
    references: tuple[str, ...]
    """These are the references of the first run."""
    follows_arrow: bool


def read_line(typed: str) -> StatusLine:
    text = re.sub(r"^\[[xX]\]|!\[(?:status:? ?)?([^\[\]]*)\]\([^()]*\)", r"\1", typed, flags=re.I)
    text = re.sub(r":[a-z_]+:|</?[a-z]+\b[^<>]*>", " ", without_struck(text))
    if _is_choice(text):
        return StatusLine(typed, is_doubtful=True)
    clauses = list(_clauses(text))
    reading, is_adjacent = StatusLine(typed), True
    for clause, after in pairwise([*clauses, _Clause("", (), False)]):
        before, reading = reading, _read_clause(reading, clause, after, is_adjacent)
        if re.search(r"[^\W\d]", clause.text):
            is_adjacent = reading != before or bool(_standing(clause.text))
    return _unless_it_still_holds(reading, clauses)


@cache
def is_proposal(typed: str) -> bool:
    return read_line(typed).standing is Standing.PROPOSED


def _unless_it_still_holds(reading: StatusLine, clauses: Sequence[_Clause]) -> StatusLine:
    """Heeds words like "Superseded by ADR-3; the rest stands", unless they are said of another."""
    kept = [c.references for c in clauses if _pattern(words.STILL_HOLDS).search(c.text)]
    is_unnamed = () in kept
    if is_unnamed and reading.standing and reading.standing.retires:
        return StatusLine(reading.typed, is_doubtful=True)
    named = {name for names in kept for name in names}
    older = () if is_unnamed else tuple(name for name in reading.supersedes if name not in named)
    return replace(reading, supersedes=older)


def _read_clause(
    so_far: StatusLine, clause: _Clause, after: _Clause, is_adjacent: bool
) -> StatusLine:
    """`is_adjacent` is false after a clause on something else, which this one may go on about."""
    standing, said = so_far.standing, _standing(clause.text)
    is_reserved = _has_reservation(clause.text, after.text)
    if verb := _opening(words.SUPERSEDES).match(clause.text):
        is_direct = "@" in verb[0] or re.match(_OBJECT, clause.text[verb.end() :])
        is_whole = not (is_reserved or _names_a_part(so_far.typed, clause))
        older = clause.references if is_direct and is_whole else ()
        return replace(so_far, supersedes=(*so_far.supersedes, *older))
    if is_reserved and _mentions_retiring(clause.text):
        is_partial = _pattern(words.IN_PART).search(f"{clause.text} {after.text}")
        is_off = _opening(f"{words.DECLINED}|{words.ENDED}").match(clause.text)
        if is_off and not (standing or is_partial):
            return replace(so_far, is_doubtful=True)
        return replace(so_far, standing=standing or Standing.IN_FORCE)
    if said is None:
        return so_far
    if not said.retires:
        is_turn = is_adjacent and re.match(rf"(?:{words.LATER}|reinstated)\b", clause.text)
        is_taken = standing is None or clause.follows_arrow or is_turn
        return replace(so_far, standing=said, superseded_by=()) if is_taken else so_far
    newer = clause.references or (after.references if re.match("(by )?@", after.text) else ())
    newer = newer if said is Standing.SUPERSEDED else ()
    if standing and standing.retires and said is not Standing.SUPERSEDED:
        return so_far
    if not (is_adjacent or newer or clause.follows_arrow):
        return so_far
    is_live = standing and not standing.retires
    if is_live and not (clause.follows_arrow or (is_adjacent and _is_event(clause))):
        return replace(so_far, is_doubtful=True)
    if _pattern(words.IN_ONE_RESPECT).search(clause.text):
        return replace(so_far, is_doubtful=True)
    return replace(so_far, standing=said, superseded_by=(*so_far.superseded_by, *newer))


def deciding(lines: Sequence[StatusLine]) -> StatusLine | None:
    """Picks the line that gives the status, or None if the lines leave it open."""
    known = [line for line in lines if line.standing]
    retiring = [line for line in known if line.standing and line.standing.retires]
    if not retiring:
        in_force = [line for line in known if line.standing is Standing.IN_FORCE]
        is_open = any(line.is_doubtful for line in lines)
        return None if is_open else next(iter(in_force + known), None)
    if _opening("reinstated").match(known[-1].typed.lower()):
        return known[-1]
    dated = [(day, n) for n, line in enumerate(known) if (day := date_in(line.typed))]
    if len(dated) == len(known):
        return known[max(dated)[1]]
    if named := [line for line in retiring if line.superseded_by]:
        return named[0]
    kinds = {line.standing for line in retiring}
    if len(retiring) == len(known):
        return retiring[0]
    # Several kinds beside "accepted" are the template's list of them all.
    last = known[-1]
    is_about_another = re.search(r"[:：] ?[^\W\d]", last.typed)  # "Rejected: the cron job"
    return last if len(kinds) == 1 and last in retiring and not is_about_another else None


def _clauses(text: str) -> Iterator[_Clause]:
    text = text.replace("@", " ")
    references = iter(_REFERENCE.findall(text))
    text = re.sub(r"[`\"“”_]", " ", _REFERENCE.sub("@", text).lower().replace("ё", "е"))
    text = re.sub(_WRITTEN_DATE, r"\1", text)  # Its comma would end the clause.
    # Each further reference of a run becomes a NUL, so that the run stays in one clause.
    text = _BETWEEN_REFERENCES.sub("\0", " ".join(text.replace("\0", "").split()))
    parts = _CLAUSE_END.split(text)
    for mark, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        runs = [tuple(next(references) for _ in run) for run in re.findall("@\0*", part)]
        if re.search(r"[\w@]", part):
            is_arrow = mark in ("→", "->", "=>")
            yield _Clause(part.replace("\0", "").strip(), runs[0] if runs else (), is_arrow)


def _standing(clause: str) -> Standing | None:
    for standing in Standing:
        if found := _opening(standing.value).match(clause):
            rest = clause[found.end() :]
            if not standing.retires or _pattern(_NOTHING_MORE).match(rest):
                return standing
    return None


def _is_event(clause: _Clause) -> bool:
    """Says whether a retiring word that is not the first still tells what became of the record."""
    is_specific = clause.references or re.search(
        rf"{_DATE}|\b\d{{4}}\b|\b(?:{words.LATER})\b", clause.text
    )
    return bool(is_specific) and not _pattern(words.LIMITED).search(clause.text)


def _has_reservation(clause: str, after: str) -> bool:
    reservation = _pattern(f"{words.IN_PART}|{words.NOT_YET}")
    # A reason, as in "rejected because it will not scale", takes nothing back.
    claim = re.split(r"\b(?:because|due to|since|as|and)\b(?<!^and)|: (?!@)", clause)[0]
    if re.match(r"\W*(?:not adopted|no longer)", claim):
        return False
    is_bare = len(after.split()) <= 2 and _pattern(words.IN_PART).search(after)
    return bool(reservation.search(claim) or is_bare or _pattern(words.CONDITION).match(after))


def _names_a_part(typed: str, clause: _Clause) -> bool:
    """Recognises "ADR-6 deferral of the cache". Words that open with a capital are a title."""
    after = typed.partition(clause.references[-1])[2] if clause.references else ""
    return bool(_pattern(rf"[`*_]* (?!(?:{words.AS_A_WHOLE})\b)[a-z]").match(after))


def _mentions_retiring(clause: str) -> bool:
    return any(_pattern(s.value).search(clause) for s in Standing if s.retires)


def _is_choice(text: str) -> bool:
    """Recognises `Proposed | Accepted | Rejected`, left as the template has it."""
    options = re.split(r"[|/／]", _REFERENCE.sub("@", text).lower())
    found = [_standing(option.strip()) for option in options]
    return len({standing.retires for standing in found if standing}) > 1


@cache
def _pattern(alternatives: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\n *", "", alternatives))


@cache
def _opening(alternatives: str) -> re.Pattern[str]:
    """Matches one of the words at the start of a clause, after any date, emoji or "is now"."""
    lead = rf"(?:[^\w@]|{_DATE}|(?:{words.LEAD_IN}|{words.LATER})\b){{0,20}}+(?:{words.PREFIX})?"
    return _pattern(rf"{lead}(?:{alternatives})(?:{words.ENDING})?(?![a-zà-ÿа-я])")
