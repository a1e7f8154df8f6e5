"""Completes from the line and not the parsed file, since half-typed YAML is seldom valid."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import quote

from lsprotocol import types as lsp

from engram_md.code.anchors import parse_anchor
from engram_md.code.symbols import read_code
from engram_md.code.trees import WorkTree
from engram_md.find.edges import follow
from engram_md.index.cards import Card
from engram_md.lsp.buffer import Buffer
from engram_md.lsp.choices import Choices
from engram_md.lsp.editor_view import EditorView, Unsaved
from engram_md.memory.dates import format_day
from engram_md.memory.fields import BOOLEAN, DATE, FIELDS, IDS, field_name
from engram_md.memory.links import without_suffix
from engram_md.memory.model import Scope
from engram_md.memory.places import Span
from engram_md.memory.text import counted
from engram_md.prose import fenced_lines
from engram_md.repo.folder import path_from
from engram_md.secrets.mask import MASK

TRIGGERS = [":", "[", "(", "/", "#", ",", " "]
MOST = 40
"""One answer has at most so many items. The editor asks again as more is typed."""
_FENCE = re.compile(r"(-{3,}|\.{3})\s*")
_KEY = re.compile(r"([\w-]+)[ \t]*:[ \t]*")
_ITEM = re.compile(r"[ \t]*-[ \t]+|[ \t]+")
_NEXT_FIELD = re.compile(r"[^\s#-]")
_NEXT_AFTER_BRACKETS = re.compile(r"[^\s#\],][^#]*:(\s|$)")
_QUOTED_OR_COMMENT = re.compile(r"""(?<![^\s\[,])("(?:\\.|[^"\\])*"|'(?:''|[^'])*')|(?<!\S)#.*""")
_OPEN_CITATION = re.compile(r"\[mem: ?([^\[\]]{0,80})$")
_OPEN_WIKI = re.compile(r"(?<![\w)\]])\[\[(?!\s)([^\[\]|#]{0,80})$")
_OPEN_PATH = re.compile(r"(?<![\w!)\]])\[[^\[\]]{0,200}\]\((?!\w+:|#)([^()]{0,80})$")
_LINK_CHARACTERS = 300
_USED: dict[str, Callable[[Card], Iterable[str | None]]] = {
    "type": lambda card: [card.type],
    "tags": lambda card: card.tags,
    "roles": lambda card: card.roles,
    "topic_key": lambda card: [card.topic_key],
    "namespace": lambda card: [card.namespace],
    "relations": lambda card: [name for name, _ in card.relations],
}
"""Other memories suggest the values of these fields."""
Kind = lsp.CompletionItemKind


class Offer(NamedTuple):
    label: str
    text: str
    kind: Kind
    detail: str = ""


class Offers(NamedTuple):
    typed: str
    """The offers replace this text. It ends at the cursor, since some editors keep what follows."""
    offers: Iterable[Offer]


def complete(
    buffer: Buffer, cursor: Span, view: EditorView | None, unsaved: Unsaved | None
) -> lsp.CompletionList:
    found = None
    if unsaved and (header := _header_lines(buffer, cursor.line)):
        found = _in_header(buffer, header, cursor, view, unsaved)
    if view and not found:
        found = _link(buffer, cursor, view, unsaved)
    typed, offers = found or Offers("", ())
    replaced = buffer.range(Span(cursor.line, cursor.start - len(typed), cursor.start))
    items = [
        lsp.CompletionItem(
            label,
            kind=kind,
            detail=detail or None,
            sort_text=f"{number:02}",
            # Editors filter by their own rules, which would drop a match in the middle.
            filter_text=label if label.startswith(typed) else f"{typed} {label}",
            text_edit=lsp.TextEdit(replaced, text),
        )
        for number, (label, text, kind, detail) in zip(range(MOST), offers, strict=False)
    ]
    return lsp.CompletionList(is_incomplete=bool(items), items=items)


def prepare_completion(view: EditorView) -> None:
    """Builds the lists that grow with the store, so that no keystroke has to."""
    titles(view, view.folder.scope)
    for name in _USED:
        _used(view, name)


def titles(view: EditorView, scope: str) -> Choices[Card]:
    """Lists the active memories by title, id and other names, newest first."""

    def listed() -> Choices[Card]:
        cards = (card for card in view.snapshot.active(view.now) if card.scope == scope)
        ordered = sorted(cards, key=lambda card: -(card.date or 0))
        return Choices(
            (" ".join([c.title, c.id, c.topic_key or "", *c.aliases]), c) for c in ordered
        )

    return view.kept(("titles", scope), listed)


def _header_lines(buffer: Buffer, number: int) -> range | None:
    """Gives the lines between the fences, if that line is among them.

    The second fence may be missing.
    """
    first = next((n for n, line in enumerate(buffer.lines) if line.strip()), number)
    if first >= number or not re.fullmatch(r"\s*-{3,}\s*", buffer.line(first)):
        return None
    later = range(first + 1, len(buffer.lines))
    end = next((n for n in later if _FENCE.fullmatch(buffer.lines[n])), number + 1)
    return range(first + 1, end) if number < end else None


def _in_header(
    buffer: Buffer, header: range, cursor: Span, view: EditorView | None, unsaved: Unsaved
) -> Offers | None:
    line = buffer.line(cursor.line)
    before, after = line[: cursor.start], line[cursor.start :]
    keys = {n: field_name(key[1]) for n in header if (key := _KEY.match(buffer.line(n)))}
    if re.fullmatch(r"(\w[\w-]*)?", before):
        taken = {name for number, name in keys.items() if number != cursor.line}
        names = Choices((name, name) for name in FIELDS if name not in taken).matching(before, MOST)
        colon = "" if after[:1] == ":" else ": "
        offers = (Offer(name, name + colon, Kind.Field, FIELDS[name].help) for name in names)
        return None if colon and after.strip() else Offers(before, offers)
    lead = _KEY.match(before) or _ITEM.match(before)
    key_line = max((number for number in keys if number <= cursor.line), default=-1)
    name = keys.get(key_line, "")
    if not (lead and name in FIELDS):
        return None
    typed = before[lead.end() :]
    if FIELDS[name].kind.is_list:
        # In a path, a bracket after a slash is part of a name.
        typed = re.split(r",|(?<![^\s\[])\[", typed)[-1]
    if re.search(r"""\s#|\S["']\s*$|\]\s*$""", typed):
        return None
    above = _outline(*buffer.lines[key_line : cursor.line], before.removesuffix(typed))
    above = above.partition(":")[2].strip()
    next_field = _NEXT_AFTER_BRACKETS if above[:1] == "[" else _NEXT_FIELD
    later = buffer.lines[cursor.line + 1 : header.stop]
    below = _outline(*takewhile(lambda one: not next_field.match(one), later))
    if not _takes_value(name, lead[0], above, below, is_key_line=cursor.line == key_line):
        return None
    quote_mark = typed.lstrip()[:1]
    if not _ends_value(name, typed, after, below if above[:1] == "[" else None):
        return None
    typed = typed.lstrip(" \t\"'").removeprefix("mem:")
    found = _values(name, typed, view, unsaved)
    gap = " " if before.endswith(f":{typed}") and lead.end() + len(typed) == len(before) else ""
    spelt = (o._replace(text=gap + _as_yaml(o.text, quote_mark)) for o in found.offers)
    return Offers(found.typed, spelt)


def _outline(*lines: str) -> str:
    """Joins the lines, without comments, and with a letter for each quoted value."""
    plain = (_QUOTED_OR_COMMENT.sub(lambda found: "x" if found[1] else "", one) for one in lines)
    return " ".join(plain).strip()


def _takes_value(name: str, lead: str, above: str, below: str, is_key_line: bool) -> bool:
    """Says whether a value may go here.

    It may not where YAML would fold it into the rest of the field, which is `above` and `below`.
    """
    if above[:1] == "[":
        return FIELDS[name].kind.is_list and above[-1] in "[,"
    if is_key_line:
        return not below
    return FIELDS[name].kind.is_list and above[:1] == lead.strip() == "-"


def _ends_value(name: str, typed: str, after: str, rest_of_brackets: str | None) -> bool:
    """Says whether the text after the cursor leaves a completed value whole."""
    if (quote_mark := typed.lstrip()[:1]) in ("'", '"'):
        return after[:1] in ("", quote_mark) and after[:2] != "''"
    after = re.sub(r"\s#.*", "", after)
    following = (after + (rest_of_brackets or "")).lstrip()[:1]
    if following == "]":  # Else it closes a bracket in a path.
        return rest_of_brackets is not None and "[" not in typed
    return not following or (following == "," and FIELDS[name].kind.is_list)


def _as_yaml(text: str, quote_mark: str) -> str:
    """Escapes a value for the open quote.

    Without one, it quotes only what a flow list would misread.
    """
    quoted = json.dumps(text, ensure_ascii=False)
    if quote_mark in ("'", '"'):
        return text.replace("'", "''") if quote_mark == "'" else quoted[1:-1]
    return text if re.fullmatch(r"[\w./]([\w./+@-]|(?<=\S)#| (?=\w))*", text) else quoted


def _values(name: str, typed: str, view: EditorView | None, unsaved: Unsaved) -> Offers:
    kind = FIELDS[name].kind
    if view and name == "anchors" and unsaved.scope is Scope.PROJECT:
        return _anchors(typed, view)
    if view and (kind is IDS or (name == "relations" and " " in typed)):
        typed = typed if kind is IDS else typed.partition(" ")[2]
        cards = (c for c in _others(view, unsaved, typed) if c.is_own or name != "supersedes")
        return Offers(typed, (_memory(card, card.id) for card in cards))
    words = [word for form in kind.schema.get("anyOf", ()) for word in form.get("enum", ())]
    if kind is BOOLEAN:
        words += ["true", "false"]
    if view and kind is DATE and name != "expires":
        words.append(format_day(view.seen.now))
    offers = {
        w: Offer(w, w, Kind.Value)
        for w in Choices(zip(words, words, strict=True)).matching(typed, MOST)
    }
    if view and name in _USED:
        for value, count in _used(view, name).matching(typed, MOST):
            offers[value] = Offer(value, value, Kind.Value, f"in {counted(count, 'memory')}")
    return Offers(typed, offers.values())


def _used(view: EditorView, name: str) -> Choices[tuple[str, int]]:
    def listed() -> Choices[tuple[str, int]]:
        cards = view.snapshot.active(view.now)
        counts = Counter(value for card in cards for value in _USED[name](card) if value)
        return Choices((v, (v, count)) for v, count in counts.most_common() if MASK not in v)

    return view.kept(("used", name), listed)


def _anchors(typed: str, view: EditorView) -> Offers:
    path, mark, symbol = typed.partition("#")
    if not mark:
        names = view.code.paths().matching(path.removeprefix("./").lstrip("/"), MOST)
        return Offers(
            typed, (Offer(n, n, Kind.Folder if n[-1] == "/" else Kind.File) for n in names)
        )
    file = parse_anchor(path).path
    data = WorkTree(view.folder).read([file]).get(file, b"")
    symbols = sorted(read_code(file, data).shown, key=lambda found: found.is_field)
    found = Choices((one.name, one) for one in symbols).matching(symbol, MOST)
    named = {one.name: f"line {one.lines[0]}" for one in found}
    return Offers(
        typed, (Offer(n, f"{path}#{n}", Kind.Reference, line) for n, line in named.items())
    )


def _link(buffer: Buffer, cursor: Span, view: EditorView, unsaved: Unsaved | None) -> Offers | None:
    """Offers the targets of a link, and in code only citations.

    A team's code cannot cite a person's own memory.
    """
    line = buffer.line(cursor.line)
    before, after = line[: cursor.start][-_LINK_CHARACTERS:], line[cursor.start :]

    def offers(typed: str, closer: str, spell: Callable[[Card], str]) -> Offers | None:
        is_closed = re.match(rf"""(?:[#|][^\[\]()]*| "[^"]*")?{re.escape(closer)}""", after)
        if not is_closed and re.match(rf"[.-]*[\w/%]|[^\[(]*{re.escape(closer[0])}", after):
            return None  # The cursor is in the middle of a target.
        end, cards = "" if is_closed else closer, _others(view, unsaved, typed)
        return Offers(typed, (_memory(card, spell(card) + end) for card in cards))

    if (found := _OPEN_CITATION.search(before)) and (unsaved or view.folder.scope is Scope.PROJECT):
        return offers(found[1], "]", lambda card: card.id)
    found = _OPEN_WIKI.search(before) or _OPEN_PATH.search(before)
    if not (unsaved and found) or _is_in_code(buffer, cursor):
        return None
    if found.re is _OPEN_WIKI:
        return offers(found[1], "]]", lambda card: _wiki_name(view, unsaved, card))
    here = buffer.path.parent
    return offers(found[1], ")", lambda card: quote(path_from(here, view.file_of(card), ".")))


def _is_in_code(buffer: Buffer, cursor: Span) -> bool:
    """Backticks are counted, since the span is not closed yet."""
    if cursor.line in fenced_lines("\n".join(map(buffer.line, range(cursor.line + 1)))):
        return True
    return bool(buffer.line(cursor.line).count("`", 0, cursor.start) % 2)


def _wiki_name(view: EditorView, unsaved: Unsaved, card: Card) -> str:
    """Gives the file's name, which other tools follow too, unless that would lead elsewhere."""
    name = without_suffix(posixpath.basename(card.path))
    reached = follow(unsaved.path, name, partial(view.graph.resolve, card.scope))
    return name if reached == card and not re.search(r"[\[\]|#]", name) else card.id


def _others(view: EditorView, unsaved: Unsaved | None, typed: str) -> Iterator[Card]:
    """A link never leaves its store."""
    found = titles(view, view.folder.scope).matching(typed, 2 * MOST)
    return (card for card in found if not (unsaved and card.path == unsaved.path))


def _memory(card: Card, text: str) -> Offer:
    return Offer(card.title, text, Kind.Reference, f"{card.type} {card.id}")
