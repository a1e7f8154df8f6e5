"""Finds what is wrong within one file, and mends what `lint --fix` can."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import regex

from engram_md.checks.flaw import Fix, Flaw
from engram_md.checks.lint_titles import outdated_title, with_title_marked
from engram_md.errors import FormatError
from engram_md.memory.document import Document, decode, read_document, split_lines
from engram_md.memory.fields import PROSE_FIELDS, READERS
from engram_md.memory.file_secrets import secrets_in_file
from engram_md.memory.header import read_header
from engram_md.memory.model import TYPE_SYNONYMS, TYPES, Problem, Severity, Status, Value
from engram_md.memory.parse import kept_in
from engram_md.memory.places import Places, Span, filled_span
from engram_md.memory.text import clip
from engram_md.secrets.mask import NOT_SECRET, mask

_FIX = "'engram-md lint --fix'"
# Words in their own right, though one slip away from a field.
_OTHER_WORDS = {
    "contact",
    "contrast",
    "tabs",
    "rules",
    "updater",
    "creator",
    "tile",
    "pros",
    "then",
    "when",
}
_OTHER_SPELLINGS = {"expiry": "expires", "alias": "aliases", "pin": "pinned", "tag": "tags"}
_HIDDEN = r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufff9-\ufffb]"
_JOINING_SCRIPT = r"[[\p{L}\p{M}]--[\p{Latin}\p{Default_Ignorable_Code_Point}]]"
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
# Where one such character is part of ordinary writing.
_ORDINARY = (
    r"\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f",  # Scotland's flag.
    r"(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]",
    r"(?<=[\d#*])\ufe0f(?=\u20e3)",
    r"(?<=\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)\u200d(?=\p{Extended_Pictographic})",
    rf"(?<={_JOINING_SCRIPT})[\u200c\u200d]",
    r"(?<=[\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}])\u200b",
    r"(?<=[\p{Han}\p{Mongolian}&&\p{L}])[\ufe00-\ufe0f\U000e0100-\U000e01ef\u180b-\u180f]",
    rf"(?<={_RIGHT_TO_LEFT}\P{{L}}{{0,2}})[\u200e\u200f\u061c]",
    rf"[\u200e\u200f\u061c](?={_RIGHT_TO_LEFT})",
)
_SCAN = regex.compile(f"(?:{'|'.join(_ORDINARY)})(*SKIP)(*FAIL)|{_HIDDEN}", regex.V1)
_ANY = regex.compile(_HIDDEN)


def check_file(path: str, data: bytes) -> Iterator[Flaw]:
    """Yields a file's flaws, beyond what reading it already reports."""
    try:
        text = decode(data)[0]
    except FormatError:
        return
    lines = [line.rstrip("\r\n") for line in split_lines(text)]
    with suppress(FormatError):
        places = Places.of(data)
        yield from _repairs(path, places, lines)
        yield from _slips(path, places)
        yield from _unused_kept(path, places)
        yield from outdated_title(path, places)
    for located in secrets_in_file(data):
        line, opening = lines[located.line - 1], located.text.partition("\n")[0]
        span = filled_span(line, located.line - 1)
        if (start := line.find(opening)) >= 0:
            span = span._replace(start=start, end=start + len(opening))
        yield Flaw(Problem(path, located.line, located.message), span)
    for number, line in enumerate(lines):
        yield from _invisible(path, number, line)


def fixed(data: bytes) -> bytes:
    """Mends what has one evident remedy. A file that cannot be read stays as it is."""
    try:
        original = read_document(data)
        read_header(original)
        visible = without_invisible("".join(original.lines))
        document = read_document(original.encode(visible))
        repairs = read_header(document).repairs
    except FormatError:
        return data
    lines = list(document.lines)
    for number, repaired in repairs.items():
        at = _first_header_line(document) + number - 1
        lines[at] = repaired + lines[at][len(lines[at].rstrip("\r\n")) :]
    mended = document.encode("".join(lines))
    with suppress(FormatError):  # A header that cannot be patched keeps its title.
        mended = with_title_marked(mended)
    return mended


def _repairs(path: str, places: Places, lines: Sequence[str]) -> Iterator[Flaw]:
    for number, repaired in places.header.repairs.items():
        at = _first_header_line(places.document) + number - 1
        meant = clip(mask(repaired).strip(), 60)
        message = f"invalid YAML, read as '{meant}'; {_FIX} rewrites it"
        fix = Fix("Rewrite as valid YAML", Span(at, 0, len(lines[at])), repaired)
        yield Flaw(Problem(path, at + 1, message, Severity.WARNING), fix.span, fix)


def _slips(path: str, places: Places) -> Iterator[Flaw]:
    entries = places.header.entries
    for name, entry in entries.items():
        if (field := _meant_field(name, entry.node.value)) and field not in entries:
            message = f"unknown field '{name}'; did you mean '{field}'?"
            fix = Fix(f"Change to '{field}'", places.key(name), field)
            yield Flaw(Problem(path, entry.line, message), fix.span, fix)
        yield from filter(None, (_odd_word(path, name, places), _cut(path, name, places)))


def _unused_kept(path: str, places: Places) -> Iterator[Flaw]:
    """Whoever removes a value from the text may forget that this field holds it too."""
    document, header = places.document, places.header
    if not (kept := kept_in(header)):
        return
    others = [value for name, value in header.values.items() if name != NOT_SECRET]
    comments = [line.partition("#")[2] for line in document.header_lines]
    text = "\n".join([document.body, *comments, *_texts(others)])
    for number, value in enumerate(kept, 1):
        if value not in text:
            message = f"{NOT_SECRET}: value {number} is nowhere else in this file; remove it"
            problem = Problem(path, header.entries[NOT_SECRET].line, message, Severity.WARNING)
            yield Flaw(problem, places.item(NOT_SECRET, value))


def _texts(value: Value) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if value else []


def _first_header_line(document: Document) -> int:
    return document.fences[0] + 2 if document.fences else 1


def _meant_field(name: str, value: Value) -> str | None:
    """Gives a field that the key nearly spells, and whose kind of value it has."""
    key = name.lower().replace("-", "_")
    if name in READERS or key in _OTHER_WORDS:
        return None
    field = _OTHER_SPELLINGS.get(key) or _nearly(key, READERS)
    try:
        return field if field and value and READERS[field](value) is not None else None
    except ValueError:
        return None


def _odd_word(path: str, name: str, places: Places) -> Flaw | None:
    """Unknown types and statuses are allowed, so a slip in one would pass unnoticed."""
    entry = places.header.entries[name]
    value = entry.node.value
    known = {"type": [*TYPES, *TYPE_SYNONYMS], "status": [*map(str, Status)]}.get(name)
    if not known or not isinstance(value, str) or (word := value.strip().lower()) in known:
        return None
    meant = _nearly(word, known)
    if meant is None or (name == "status" and READERS[name](word) == meant):
        return None
    fix = Fix(f"Change to '{meant}'", places.item(name, value.strip()), meant)
    message = f"unknown {name} '{word}'; did you mean '{meant}'?"
    return Flaw(Problem(path, entry.line, message, Severity.WARNING), fix.span, fix)


def _cut(path: str, name: str, places: Places) -> Flaw | None:
    """Finds a value that a comment cuts short: `title: Undo #41` is `Undo` to YAML."""
    document, header = places.document, places.header
    node = header.entries[name].node
    if node.style or node.end.line in header.repairs or node.end.line >= len(document.header_lines):
        return None
    rest = document.header_lines[node.end.line][node.end.column :]
    is_prose = name in (*PROSE_FIELDS, "when", "name", "description") and "# engram-md:" not in rest
    if not re.match(r"\s*#\S" if not is_prose else r" ?#|\s*#\S", rest):
        return None
    lost = clip(mask(rest).strip(), 40)
    message = f"{mask(name)}: YAML cuts '{lost}' off as a comment; quote the value to keep it"
    number = _first_header_line(document) + node.end.line - 1
    line = document.lines[number]
    is_one_line = node.start.line == node.end.line
    span = filled_span(line, number, node.start.column if is_one_line else node.end.column)
    fix = Fix("Quote the value", span, json.dumps(line[span.start : span.end], ensure_ascii=False))
    problem = Problem(path, header.entries[name].line, message, Severity.WARNING)
    return Flaw(problem, span, fix if is_one_line and is_prose else None)


def _nearly(word: str, known: Iterable[str]) -> str | None:
    """Finds the known word that is one slip of the hand away, or two if it is long."""
    return next(
        (k for k in known if min(len(k), len(word) + 1) > 3 and _within(word, k, 1 + (len(k) > 8))),
        None,
    )


def _within(one: str, other: str, slips: int) -> bool:
    """A slip is a letter added, dropped, changed, or swapped with the next."""
    if abs(len(one) - len(other)) > slips:
        return False
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    if one == other or not slips:
        return one == other
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_within(left, right, slips - 1) for left, right in rests)


def _invisible(path: str, number: int, line: str) -> Iterator[Flaw]:
    if not _ANY.search(line) or not (found := list(_SCAN.finditer(line))):
        return
    characters = list(dict.fromkeys(one[0] for one in found))
    names = [f"U+{ord(c):04X} {unicodedata.name(c, '').lower()}".strip() for c in characters[:3]]
    listed = ", ".join(names) + (" and more" if characters[3:] else "")
    problem = Problem(path, number + 1, f"invisible character: {listed}; {_FIX} removes it")
    fix = Fix("Remove invisible characters", Span(number, 0, len(line)), without_invisible(line))
    yield Flaw(problem, Span(number, *found[0].span()), fix)


def without_invisible(text: str) -> str:
    return _SCAN.sub("", text) if _ANY.search(text) else text
