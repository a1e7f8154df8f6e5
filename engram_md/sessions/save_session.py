"""`save-session`: saves several candidates, one to a line, as one change."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from engram_md.compare.comparison import DUPLICATE, judge_wording
from engram_md.compare.related import MOST, hints
from engram_md.compare.resemblance import Related
from engram_md.errors import EngramError, UsageError
from engram_md.gate.draft import Draft
from engram_md.gate.planner import Effect, Planner
from engram_md.gate.submit import Approval, Written, event_for
from engram_md.index import analyzer
from engram_md.llm.mode import mode_of
from engram_md.memory.globs import read_anchors
from engram_md.memory.model import Scope
from engram_md.memory.readers import read_ids, read_list
from engram_md.memory.text import clip, one_line
from engram_md.prose import is_fence
from engram_md.secrets.mask import mask
from engram_md.stores.open import OpenStores
from engram_md.stores.view import View
from engram_md.write.candidate import Candidate, ask_model, find_repeat, prepare_candidate
from engram_md.write.save import AssistedWrite, before_saving, save_all

if TYPE_CHECKING:
    from engram_md.llm.client import Model

MAX_CANDIDATES = 500
_KEYS = "TYPE|TEXT|WHEN|ANCHORS|CONTEXT|DEPENDS[_ ]ON|LEVEL|UPDATE"
_CAPITAL_KEYS = "COMMANDS|REPLACES|SCOPE|FROM"  # In small letters, these are ordinary words.
_KEY_NAMES = f"{_KEYS}|{_CAPITAL_KEYS}".replace("[_ ]", "_").replace("|", ", ")
# Ordinary notes have lines that start with "When:".
_FIRST_KEY = re.compile(rf"\s*(?:[-*]\s+|\d+[.)]\s+)?(?!(?-i:[Ww]hen))(?=(?:{_KEYS})\s*:)", re.I)
# A bar belongs to the text unless a key follows it. Any capitals count, to catch a misspelt key.
_NEXT_KEY = re.compile(rf"\|\s*(?=(?:(?i:{_KEYS})|[A-Z][A-Z_]{{3,20}})\s*:)")
_FORM = "write it as 'TYPE: decision | TEXT: what and why'"
_LATEST = re.compile(
    r"(?:(?:from|of) )?(?:(?:the|my|our) )?(?:last|latest|past|recent) "
    r"(?:(\d{1,6}) (?:session|chat|conversation|transcript)s?"
    r"|session|chat|conversation|transcript)",
    re.I,
)


class Line(NamedTuple):
    number: int
    draft: Draft
    updates: str | None = None
    scope: Scope | None = None
    source: str | None = None
    """This is the digest or the commit from which the line was learned."""


def sessions_asked_for(words: str) -> int | None:
    """Gives the number in a request such as `last 50 sessions`."""
    if not (found := _LATEST.fullmatch(one_line(words))):
        return None
    if not (count := int(found[1] or 1)):
        raise UsageError("the number of sessions must be at least 1")
    return count


def holds_candidates(text: str) -> bool:
    """Says whether most lines are candidates: a batch may have a slip, and a chat may quote one."""
    lines = [line for line in text[:100_000].split("\n") if _says_something(line)]
    return 2 * sum(bool(_FIRST_KEY.match(line)) for line in lines) >= len(lines)


def read_lines(text: str) -> list[Line]:
    """Blank lines, `#` comments and code fences are passed over. Any other bad line is an error."""
    found = [
        _read_line(number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if _says_something(line)
    ]
    if not found:
        raise EngramError(f"there are no candidates; {_FORM}")
    if len(found) > MAX_CANDIDATES:
        raise EngramError(f"{len(found)} candidates are over the limit of {MAX_CANDIDATES} a batch")
    return found


def save_lines(
    stores: OpenStores,
    lines: Sequence[Line],
    accept_all: bool,
    scope: str | None,
    approval: Approval | None,
) -> Written:
    if any(line.source is not None for line in lines):
        raise UsageError("lines with FROM wait for review; pipe them to 'engram-md learn --save'")

    def prepare(view: View) -> "tuple[View, Model | None, list[Candidate]]":
        model, prepared = view.language_model(), [_prepared(view, line, scope) for line in lines]
        return view, model, [ask_model(view, model, one, scope) for one in prepared]

    view, model, candidates = before_saving(stores, scope, prepare)
    candidates = list(_among_themselves(candidates))
    if accept_all:
        planner = Planner(view, scope)
        if any(_duplicates(planner, candidate) for candidate in candidates):
            return _refusal(planner, lines, candidates)
        approval = replace(approval or Approval(), yes=True)
    return AssistedWrite.of(save_all(stores, candidates, scope, approval), mode_of(model))


def _says_something(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#") and not is_fence(line)


def _read_line(number: int, line: str) -> Line:
    def refuse(cause: str) -> EngramError:
        return EngramError(f"line {number}: {cause}; nothing was saved")

    if not (start := _FIRST_KEY.match(line)):
        raise refuse(f"'{clip(mask(line.strip()), 50)}' is not a candidate; {_FORM}")
    values: dict[str, str] = {}
    for part in _NEXT_KEY.split(line[start.end() :]):
        key, _, value = part.partition(":")
        key = key.strip().upper().replace(" ", "_")
        if not re.fullmatch(f"{_KEYS}|{_CAPITAL_KEYS}", key):
            raise refuse(f"unknown key {key}; use one of {_KEY_NAMES}")
        if key in values:
            raise refuse(f"{key} is given twice")
        values[key] = value.strip()
    if missing := [key for key in ("TYPE", "TEXT") if not values.get(key)]:
        raise refuse(f"{missing[0]} is missing; {_FORM}")
    if (scope := values.get("SCOPE", "").lower()) not in ("", *Scope):
        raise refuse("SCOPE must be project or global")
    context = f"\n\nContext: {values['CONTEXT']}" if values.get("CONTEXT") else ""
    draft = Draft(
        values["TEXT"] + context,
        type=values["TYPE"],
        depends_on=read_ids(values.get("DEPENDS_ON", "")) or None,
        when=values.get("WHEN") or None,
        anchors=read_anchors(values.get("ANCHORS", "")) or None,
        commands=read_list(values.get("COMMANDS", "")) or None,
        level=values.get("LEVEL") or None,
        supersedes=read_ids(values.get("REPLACES", "")) or None,
    )
    store = Scope(scope) if scope else None
    return Line(number, draft, values.get("UPDATE") or None, store, values.get("FROM"))


def _prepared(view: View, line: Line, scope: str | None) -> Candidate:
    try:
        candidate = prepare_candidate(view, line.draft, scope, line.updates)
        planner = Planner(view, scope)
        if line.scope not in (None, planner.scope):
            raise UsageError(f"a batch goes to one store; save this one with --scope {line.scope}")
        named = [line.updates, *(line.draft.depends_on or ()), *(line.draft.supersedes or ())]
        for reference in filter(None, named):
            planner.find_target(reference)
    except EngramError as error:
        raise EngramError(f"line {line.number}: {error}; nothing was saved") from None
    return candidate


def _among_themselves(candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Marks each candidate that has the words of an earlier one, which it may repeat or reverse."""
    seen: dict[frozenset[str], list[Candidate]] = {}
    for candidate in candidates:
        terms = frozenset(analyzer.terms(candidate.title_and_body))
        earlier = seen.setdefault(terms, [])
        if not terms or any(other.title_and_body == candidate.title_and_body for other in earlier):
            yield candidate
            continue
        twins = [
            Related(
                other.id,
                clip(other.title_and_body, 80),
                judge_wording(candidate.title_and_body, other.title_and_body, 1)[0],
                1,
                reason="earlier in the batch",
            )
            for other in earlier[:MOST]
        ]
        earlier.append(candidate)
        yield replace(candidate, related=(*twins, *candidate.related))


def _duplicates(planner: Planner, candidate: Candidate) -> bool:
    """Says whether a candidate may be a duplicate.

    An exact repeat is none, as it changes nothing.
    """
    fields = candidate.draft.fields
    if candidate.skip or candidate.updates or fields.get("depends_on") or fields.get("supersedes"):
        return False
    is_near = any(related.kind == DUPLICATE for related in candidate.related)
    return is_near and not find_repeat(planner, fields, candidate.draft.text or "")


def _refusal(planner: Planner, lines: Sequence[Line], candidates: Sequence[Candidate]) -> Written:
    effects = tuple(
        Effect(
            "skipped",
            title=clip(one_line(candidate.draft.text or ""), 80),
            related=hints(candidate.related),
            reason=f"line {line.number} may be a duplicate; add UPDATE or DEPENDS_ON, or drop it"
            if _duplicates(planner, candidate)
            else "held back with the batch",
        )
        for line, candidate in zip(lines, candidates, strict=True)
    )
    events = [event_for("not_stored", effect) for effect in effects]
    planner.view.main.journal.record_events(events, planner.view.seconds)
    return Written(effects, planner.folder.root, planner.scope, refused=True)
