"""Renders a memory at each level: a line, a summary, an excerpt, or whole."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from engram_md.budget.quoting import quoted
from engram_md.budget.tokens import clip_tokens, count_tokens
from engram_md.errors import UsageError
from engram_md.find.hits import Hit
from engram_md.index import analyzer
from engram_md.lazy_regex import lazy_regex
from engram_md.memory.dates import format_day, format_time
from engram_md.memory.fields import Memory
from engram_md.memory.globs import patterns_in
from engram_md.memory.model import DEFAULT_TYPE, STALE_TAG, TYPES, Scope, Status, without_stale_tag
from engram_md.memory.statements import excerpt, has_clutter, statements
from engram_md.memory.text import Json, clip, one_line, without_link_targets
from engram_md.prose import is_fence, sentences, without_code, without_comments

LINE_TOKENS = 27  # With the id, type and date, about 40 a line.
TITLE_TOKENS = 14
LEAD_TOKENS = 16
_LEAD_OPENING_TOKENS = 22
_RULE_IN_A_LINE = 60  # Tokens.
_LINE_CHARACTERS = 140
_REPEATED = 40  # Characters, which is most of what there is room for after a title.
_PATHS_NAMED = 4
_PATH_CHARACTERS = 120
LISTED = ("id", "title", "type", "status", "path", "scope", "date")
_INTERNAL = ("passages", "stated", "fingerprint", "status_text", "verdict")
MEMORY_FIELDS = tuple(field.name for field in fields(Memory) if field.name not in _INTERNAL)
_PRINTABLE = (*MEMORY_FIELDS, "date", "citation", "retention", "score", "hook")
_TYPE_OR_DATE = lazy_regex(rf"\W*(?:(?:{'|'.join(TYPES)})\s|\d{{4}}-\d\d-\d\d\s)")
_MARKUP = lazy_regex(r"^[\s…]*(?:(?:[-*+>]|\d+\.)\s+)?|\*\*")


class Item(NamedTuple):
    forms: Sequence[str]
    """The first of these texts that fits is used."""
    fuller: Iterable[str] = ()
    """These ever longer forms are tried if the first did not fit and room is left at the end."""
    section: str = ""
    """This heading is written once above the items that share it."""
    place: int = 0
    """Items are printed in this order, where it differs from that of merit."""
    can_clip: bool = True
    """This says whether the best item may be cut short when no form of it fits."""
    is_essential: bool = False
    """If this is set, earlier items take shorter forms to leave room for this one's shortest."""
    hit: Hit | None = None
    """The item gives this memory, which then counts as a result."""
    is_part: bool = False
    """This says whether even the first form leaves some of that memory out."""
    lead: Hit | None = None
    """The item only names this memory."""
    is_counted: bool = True
    """This says whether leaving the item out adds to the number omitted."""
    why_named: str = ""
    """This says why an answer is only named."""


def marks(hit: Hit) -> str:
    """Gives what a reader must know before trusting the memory, as ` (disputed) (for web/)`."""
    memory, found = hit.memory, list(hit.marks)
    if memory.status is not Status.ACTIVE:
        successors = " by " + ", ".join(memory.superseded_by) if memory.superseded_by else ""
        found.insert(0, f"{memory.status}{successors}")
    if memory.scope is Scope.GLOBAL:
        found.insert(0, "global")
    brackets = [", ".join(found)] if found else []
    if hit.applies_to:
        brackets.append(f"for {paths_in_words(hit)}")
    return "".join(f" ({text})" for text in brackets)


def paths_in_words(hit: Hit) -> str:
    """Names the first few paths to which a memory is limited, and counts the rest."""
    named = [_in_words(anchor) for anchor in hit.applies_to[:_PATHS_NAMED]]
    if more := hit.applies_to[_PATHS_NAMED:]:
        named.append(f"{len(more)} more")
    return ", ".join(named)


def _in_words(anchor: str) -> str:
    """Gives a rule file's patterns as they were typed, with as much room as separate anchors."""
    if (patterns := patterns_in(anchor)) is None:
        return clip(one_line(anchor), _PATH_CHARACTERS)
    typed = clip(one_line(", ".join(patterns.typed)), _PATHS_NAMED * _PATH_CHARACTERS)
    return f"{typed} in {clip(patterns.folder, _PATH_CHARACTERS)}/" if patterns.folder else typed


def line(hit: Hit, query: str = "", with_time: bool = False) -> str:
    """Gives a memory in one line: its id, type, date, title and a hook."""
    memory = hit.memory
    made = memory.created or memory.updated
    date = f"{made:%Y-%m-%d %H:%M}" if with_time and made else format_day(memory.date)
    lead = " ".join(filter(None, (memory.id, memory.type, date)))
    bare = without_stale_tag(memory.title)
    if bare != memory.title and not memory.body.startswith(STALE_TAG):
        # Decay copies the text's first words into the title, to have something to tag.
        untagged = replace(hit, memory=replace(memory, title=bare))
        if not untagged.memory.has_own_title:
            start = f"{lead}{marks(hit)} "
            return f"{start}{STALE_TAG} {line(untagged, query, with_time).removeprefix(start)}"
    is_untitled = not memory.has_own_title
    is_short = is_untitled and len(memory.body) <= _LINE_CHARACTERS
    sentence = "" if is_short else hook(hit, query)
    if is_untitled and (not sentence or sentence[:20] == memory.title[:20]):
        opening = one_line(memory.body) if is_short else memory.summary or memory.title
        return f"{lead}{marks(hit)} {clip_tokens(opening, LINE_TOKENS)}"
    title, sentence = (_without_stamp(text, made) for text in (_plain_text(memory.title), sentence))
    is_long_repeat = len(sentence) >= _REPEATED and sentence[:_REPEATED] in title
    if is_long_repeat or f": {title}".endswith(f": {sentence}"):
        return f"{lead}{marks(hit)} {clip_tokens(title, LINE_TOKENS)}"
    title = clip_tokens(title, TITLE_TOKENS)
    sentence = clip_tokens(sentence, LINE_TOKENS - count_tokens(title))
    return f"{lead}{marks(hit)} {title}" + (f" — {sentence}" if sentence else "")


def _without_stamp(text: str, made: datetime | None) -> str:
    """A log's entry opens with its own time, which would take all the tokens that a title has."""
    if not made or "[" not in text:
        return text
    return re.sub(rf"\[{made:%Y-%m-%d[ T]%H:%M}[:\d]*\] ?(?:[-–:] )?", "", text)


def lead(hit: Hit) -> str:
    """Gives enough to decide whether to `show` a memory.

    A rule is never cut, as half would mislead.
    """
    memory, opening = hit.memory, _as_own_title(hit.memory, hit.memory.body)
    kind = "" if memory.type == DEFAULT_TYPE else f" {memory.type}"
    described = memory.extra.get("description")
    if opening and isinstance(described, str) and memory.type != "rule":
        opening = described
    text = _plain_text(without_comments(memory.title if opening is None else opening[:2000]))
    if memory.type != "rule":
        text = clip_tokens(text, LEAD_TOKENS if opening is None else _LEAD_OPENING_TOKENS)
    elif count_tokens(text) > _RULE_IN_A_LINE or text.endswith("…"):
        text = f"({count_tokens(memory.body):,} tokens)"
    return f"{memory.id}{kind}{marks(hit)} {text}"


def hook(hit: Hit, query: str) -> str:
    """Picks the sentence with most of what the query asks beyond the title, or else the gist."""
    memory = hit.memory
    fallback = memory.summary
    if memory.type == "rule":  # One of its sentences, without what governs it, may say the reverse.
        return _plain_text(fallback)
    if (
        memory.key_facts
        and not memory.has_stated_summary
        and (not fallback or fallback[-1] in "?:")
    ):
        fallback = memory.key_facts[0]
    wanted = _terms_of(query) - _terms_of(memory.title)
    if not wanted:
        return _plain_text(fallback)
    passage = sentences(without_code(_passages(memory, hit.passages[:1])))
    said = (one for one in passage if not one.lstrip("… \n").startswith(("#", "<!--")))
    best = max([fallback, *said], key=lambda s: len(wanted & _terms_of(s)))
    return _plain_text(best)


def heading(hit: Hit, before: str | None = None) -> str:
    """Gives the citation, date, type and marks that lead a memory wherever its content is given.

    `before` is the text that follows on the line, by default the title. The usual type goes without
    saying, unless that text would then read as a type or a date.
    """
    memory = hit.memory
    is_plain = not _TYPE_OR_DATE.match(memory.title if before is None else before)
    kind = "" if memory.type == DEFAULT_TYPE and is_plain else memory.type
    return " ".join(filter(None, (memory.citation, format_day(memory.date), kind))) + marks(hit)


def entry(hit: Hit, text: str, among_sections: bool = False) -> str:
    """Puts some of a memory's text under its heading and title."""
    memory = hit.memory
    first, _, rest = text.partition("\n")
    if first.lstrip("# ").strip() in (memory.title, without_stale_tag(memory.title)):
        text = rest.lstrip("\n")
    elif (alone := _as_own_title(memory, text)) is not None:
        return quoted(alone, memory.title, f"{heading(hit, alone)} ", among_sections)
    titled = f"{memory.title}\n{text}".rstrip()
    return quoted(titled, memory.title, f"{heading(hit)} ", among_sections)


def _as_own_title(memory: Memory, text: str) -> str | None:
    """Gives the text, with the title's `[STALE]`, if the title only repeats how it begins."""
    title = without_stale_tag(memory.title)
    named, begins = (_bare_words(part) for part in (title.removesuffix("…"), text[:1000]))
    is_repeat = (
        begins.startswith(named)
        if title.endswith("…") or not memory.has_own_title
        else (f"{begins} ".startswith(f"{named} ") and len(named) * 2 > len(begins))
    )
    if not is_repeat or is_fence(text) or text.startswith(("#", "…")):
        return None
    return text if title == memory.title else f"{STALE_TAG} {without_stale_tag(text)}"


def _bare_words(markdown: str) -> str:
    return " ".join(analyzer.words(_plain_text(without_stale_tag(markdown)))).casefold()


def whole(hit: Hit, among_sections: bool = False) -> str:
    """Gives all that a memory says, without comments or a table of contents.

    A rule is as written.
    """
    memory = hit.memory
    text = memory.body or memory.stated_summary
    if memory.type != "rule" and has_clutter(text):
        own = statements(memory)
        text = excerpt(own, range(len(own)))
    return entry(hit, text.replace("\n\n", "\n") if among_sections else text, among_sections)


def gist(memory: Memory) -> str:
    """Gives a short memory whole, and a longer one's or a record's summary and key fact."""
    if not (memory.has_stated_summary or memory.verdict) and len(memory.passages) == 1:
        return memory.body
    return "\n- ".join([memory.summary, *memory.key_facts[:1]]).lstrip("\n")


def item(hit: Hit, section: str = "", briefly: bool = False) -> Item:
    """Offers the packer the whole memory, else its best passage, else its summary.

    `briefly` is for overviews: the gist at most, and the title alone at least. A rule is whole or
    left out, since half of one may say the opposite.
    """
    memory = hit.memory
    contract = f"\ncontract: {one_line(memory.contract)}" if briefly and memory.contract else ""
    if memory.type == "rule":
        text = whole(hit, briefly) + contract
        return Item([text], (), section, can_clip=False, is_essential=briefly, hit=hit)
    if briefly:
        facts = "\n- ".join([memory.summary, *memory.key_facts]).lstrip("\n")
        texts = [facts if memory.type == "session" else gist(memory), memory.summary]
        forms = [entry(hit, text.replace("\n\n", "\n"), True) + contract for text in texts]
        return Item(
            [*forms, f"{heading(hit)} {memory.title}"], (), section, is_essential=True, hit=hit
        )
    is_long = len(memory.passages) > 1
    best = _passages(memory, hit.passages[:1]) if is_long else ""
    texts = [
        memory.body or memory.stated_summary,
        best and _with_verdict(memory, best),
        best,
        gist(memory),
        memory.summary,
    ]
    forms = [entry(hit, text) for text in dict.fromkeys(texts) if text] or [entry(hit, "")]
    return Item(forms, _Excerpts(hit) if is_long else (), section, hit=hit)


def as_json(hit: Hit, names: Iterable[str], query: str = "") -> Json:
    memory = hit.memory
    computed: dict[str, Callable[[], object]] = {
        "score": lambda: round(hit.score, 4),
        "retention": lambda: round(hit.retention, 4),
        "date": lambda: format_day(memory.date) or None,
        "hook": lambda: clip_tokens(hook(hit, query), LINE_TOKENS),
        "path": lambda: memory.file,
        "relations": lambda: [{"relation": r.name, "target": r.target} for r in memory.relations],
    }
    values = {n: computed[n]() if n in computed else _plain(getattr(memory, n)) for n in names}
    if "path" in values and memory.path != memory.file:
        values["line"] = int(memory.path.rpartition("#L")[2])
    if hit.marks:
        values["marks"] = list(hit.marks)
    if hit.applies_to:
        values["applies_to"] = list(hit.applies_to)
    if hit.drift and (hit.drift.anchors or hit.drift.reasons):
        values["drift"] = hit.drift.to_json()
    return values


def checked_fields(names: Sequence[str]) -> Sequence[str]:
    if unknown := [name for name in names if name not in _PRINTABLE]:
        raise UsageError(f"unknown field '{unknown[0]}'; choose from {', '.join(_PRINTABLE)}")
    return names


@lru_cache(maxsize=4096)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(analyzer.terms(without_link_targets(text)))


def _plain_text(markdown: str) -> str:
    return one_line(_MARKUP.sub("", without_link_targets(markdown)))


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return format_time(value)
    return list(value) if isinstance(value, tuple) else value


def _passages(memory: Memory, numbers: Iterable[int]) -> str:
    """Joins the passages in the order of the file, with a mark wherever text is left out."""
    text, end = "", 0
    for number in sorted(numbers):
        passage = memory.passages[number]
        if passage.start > end:
            text = f"{text.rstrip()}\n… " if text else "… "
        text, end = text + memory.body[passage.start : passage.end], passage.end
    return text.rstrip() + (" …" if text and end < len(memory.body) else "")


def _with_verdict(memory: Memory, excerpt: str) -> str:
    """An excerpt of a decision that leaves out what was decided would mislead."""
    has_it = memory.verdict[:30] in one_line(without_link_targets(excerpt))
    return excerpt if has_it else f"{excerpt}\n{memory.verdict}"


class _Excerpts:
    """Yields ever more of a long memory: the passages that matched, then those nearest the best."""

    def __init__(self, hit: Hit) -> None:
        self._hit = hit

    def __iter__(self) -> Iterator[str]:
        hit = self._hit
        best = hit.passages[0] if hit.passages else 0
        nearest = sorted(range(len(hit.memory.passages)), key=lambda n: abs(n - best - 0.25))
        order = list(dict.fromkeys([*hit.passages, *nearest]))
        count = 2
        while count < len(order):
            yield entry(hit, _with_verdict(hit.memory, _passages(hit.memory, order[:count])))
            count += 1 + count // 16
