"""Completion. It reads the line, not the parsed file, since half-typed YAML is seldom valid."""

import json
import posixpath
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from lsprotocol import types as lsp

from engram_md.code.anchors import parse_anchor
from engram_md.code.symbols import read_code
from engram_md.code.trees import WorkTree
from engram_md.find.edges import follow
from engram_md.index.cards import Card
from engram_md.index.layers import path_from
from engram_md.lsp.buffer import Buffer
from engram_md.lsp.choices import Choices
from engram_md.lsp.views import Unsaved, View
from engram_md.memory.dates import format_day
from engram_md.memory.fields import BOOLEAN, DATE, FIELDS, IDS, field_name
from engram_md.memory.links import without_suffix
from engram_md.memory.model import Scope
from engram_md.memory.places import Span
from engram_md.memory.text import counted

TRIGGERS = [":", "[", "(", "/", "#", ",", " "]
MOST = 50
"""Items in one answer. The editor asks again as more is typed."""
_LISTING_SECONDS = 5.0
"""For which the list of the repository's files is kept. Nothing tells us of a new one."""
_FENCE = re.compile(r"(-{3,}|\.{3})\s*")
_KEY = re.compile(r"([\w-]+)[ \t]*:[ \t]*")
_ITEM = re.compile(r"[ \t]*-[ \t]+|[ \t]+")
_OPEN_CITATION = re.compile(r"\[mem: ?([^\[\]]{0,80})$")
_OPEN_WIKI = re.compile(r"\[\[([^\[\]|#]{0,80})$")
_OPEN_PATH = re.compile(r"\]\((?!\w+:|#)([^()]{0,80})$")
_USED: dict[str, Callable[[Card], Iterable[str | None]]] = {
    "type": lambda card: [card.type],
    "tags": lambda card: card.tags,
    "roles": lambda card: card.roles,
    "topic_key": lambda card: [card.topic_key],
    "namespace": lambda card: [card.namespace],
    "relations": lambda card: [name for name, _ in card.relations],
}
"""The fields whose values other memories suggest."""
Kind = lsp.CompletionItemKind


class Offer(NamedTuple):
    label: str
    text: str
    kind: Kind
    detail: str = ""


class Offers(NamedTuple):
    typed: str
    """What they replace, before the cursor."""
    offers: Iterable[Offer]
    rest: int = 0
    """How many characters after the cursor they replace too."""


def complete(
    buffer: Buffer, cursor: Span, view: View | None, unsaved: Unsaved | None
) -> lsp.CompletionList:
    line = buffer.line(cursor.line)
    before, after = line[: cursor.start], line[cursor.start :]
    found = None
    if unsaved and (header := _header_lines(buffer, cursor.line)):
        found = _in_header(buffer, header, cursor, view, unsaved)
    if view and not found:
        found = _link(before, after, view, unsaved)
    typed, offers, rest = found or Offers("", ())
    replaced = buffer.range(Span(cursor.line, cursor.start - len(typed), cursor.start + rest))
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


def titles(view: View, scope: str, only_own: bool = False) -> Choices[Card]:
    """The active memories by title, id and other names, newest first."""

    def listed() -> Choices[Card]:
        cards = (c for c in view.snapshot.active(view.now) if c.is_own or not only_own)
        ordered = sorted((c for c in cards if c.scope == scope), key=lambda c: -(c.date or 0))
        return Choices(
            (" ".join([c.title, c.id, c.topic_key or "", *c.aliases]), c) for c in ordered
        )

    return view.kept(("titles", scope, only_own), listed)


def _header_lines(buffer: Buffer, number: int) -> range | None:
    """Those between the fences, if the line is among them. The second may be still to come."""
    first = next((n for n, line in enumerate(buffer.lines) if line.strip()), number)
    if first >= number or not re.fullmatch(r"\s*-{3,}\s*", buffer.line(first)):
        return None
    later = range(first + 1, len(buffer.lines))
    end = next((n for n in later if _FENCE.fullmatch(buffer.lines[n])), number + 1)
    return range(first + 1, end) if number < end else None


def _in_header(
    buffer: Buffer, header: range, cursor: Span, view: View | None, unsaved: Unsaved
) -> Offers | None:
    line = buffer.line(cursor.line)
    before, after = line[: cursor.start], line[cursor.start :]
    keys = {n: field_name(key[1]) for n in header if (key := _KEY.match(buffer.line(n)))}
    if re.fullmatch(r"(\w[\w-]*)?", before):
        taken = {name for number, name in keys.items() if number != cursor.line}
        old = re.match(r"[\w-]*(:[ \t]*)?", after)
        names = Choices((name, name) for name in FIELDS if name not in taken).matching(before, MOST)
        offers = (Offer(name, f"{name}: ", Kind.Field, FIELDS[name].help) for name in names)
        return Offers(before, offers, old.end() if old else 0)
    lead = _KEY.match(before) or _ITEM.match(before)
    name = next((keys[n] for n in reversed(header) if n <= cursor.line and n in keys), "")
    if not lead or name not in FIELDS:
        return None
    typed = before[lead.end() :]
    if FIELDS[name].kind.is_list:
        # In a path, a bracket after a slash is part of a name.
        typed = re.split(r",|(?<![^\s\[])\[", typed)[-1]
    if re.search(r"""\s#|\S["']\s*$|\]\s*$""", typed):
        return None
    is_quoted = typed.lstrip()[:1] in ("'", '"')
    typed = typed.lstrip(" \t\"'").removeprefix("mem:")
    found = _values(name, typed, view, unsaved)
    gap = " " if before.endswith(f":{typed}") and lead.end() + len(typed) == len(before) else ""
    spelt = (o._replace(text=gap + (o.text if is_quoted else _as_yaml(o))) for o in found.offers)
    return found._replace(offers=spelt)


def _as_yaml(offer: Offer) -> str:
    """Quoted only where a flow list would misread it. Every scalar is read as text anyway."""
    is_plain = re.fullmatch(r"[\w./]([\w./+@-]|(?<=\S)#| (?=\w))*", offer.text)
    return offer.text if is_plain else json.dumps(offer.text, ensure_ascii=False)


def _values(name: str, typed: str, view: View | None, unsaved: Unsaved) -> Offers:
    kind = FIELDS[name].kind
    if view and name == "anchors" and unsaved.scope is Scope.PROJECT:
        return _anchors(typed, view)
    if view and (kind is IDS or (name == "relations" and " " in typed)):
        typed = typed if kind is IDS else typed.partition(" ")[2]
        cards = _others(view, unsaved, typed, only_own=name.startswith("supersede"))
        return Offers(typed, (_memory(card, card.id) for card in cards))
    words = [word for form in kind.schema.get("anyOf", ()) for word in form.get("enum", ())]
    words += ["true", "false"] if kind is BOOLEAN else []
    words += (
        [format_day(view.workspace.now())] if view and kind is DATE and name != "expires" else []
    )
    offers = {
        w: Offer(w, w, Kind.Value)
        for w in Choices(zip(words, words, strict=True)).matching(typed, MOST)
    }
    for value, count in _used(view, name).matching(typed, MOST) if view and name in _USED else ():
        offers[value] = Offer(value, value, Kind.Value, f"in {counted(count, 'memory')}")
    return Offers(typed, offers.values())


def _used(view: View, name: str) -> Choices[tuple[str, int]]:
    def listed() -> Choices[tuple[str, int]]:
        cards = view.snapshot.active(view.now)
        counts = Counter(value for card in cards for value in _USED[name](card) if value)
        return Choices((value, (value, count)) for value, count in counts.most_common())

    return view.kept(("used", name), listed)


def _anchors(typed: str, view: View) -> Offers:
    path, mark, symbol = typed.partition("#")
    if not mark:
        names = _paths(view).matching(path.removeprefix("./").lstrip("/"), MOST)
        return Offers(
            typed, (Offer(n, n, Kind.Folder if n[-1] == "/" else Kind.File) for n in names)
        )
    file = parse_anchor(path).path
    data = WorkTree(view.folder).read([file]).get(file, b"")
    symbols = sorted(read_code(file, data).symbols or (), key=lambda found: found.is_field)
    found = Choices((one.name, one) for one in symbols).matching(symbol, MOST)
    named = {one.name: f"line {one.lines[0]}" for one in found}
    return Offers(symbol, (Offer(n, n, Kind.Reference, line) for n, line in named.items()))


def _paths(view: View) -> Choices[str]:
    """Files and folders, those nearest to the top first."""
    kept: list[tuple[float, Choices[str]]] = view.kept("paths", list)
    if not kept or time.monotonic() > kept[0][0] + _LISTING_SECONDS:
        files = WorkTree(view.folder).files
        folders = {file[: slash.end()] for file in files for slash in re.finditer("/", file)}
        names = sorted([*folders, *files], key=lambda name: (name.count("/", 0, -1), name))
        kept[:] = [(time.monotonic(), Choices((n, n) for n in names if n.isprintable()))]
    return kept[0][1]


def _link(before: str, after: str, view: View, unsaved: Unsaved | None) -> Offers | None:
    """In code, only a citation. Editors may have closed the bracket already."""

    def offers(typed: str, closer: str, spell: Callable[[Card], str]) -> Offers:
        old = re.match(rf"[\w./%-]*{re.escape(closer[0])}{{1,{len(closer)}}}", after)
        found = (_memory(card, spell(card) + closer) for card in _others(view, unsaved, typed))
        return Offers(typed, found, old.end() if old else 0)

    if found := _OPEN_CITATION.search(before[-100:]):
        return offers(found[1], "]", lambda card: card.id)
    if unsaved and (found := _OPEN_WIKI.search(before[-100:])):
        return offers(found[1], "]]", lambda card: _wiki_name(view, unsaved, card))
    if unsaved and (found := _OPEN_PATH.search(before[-100:])):
        here = unsaved.buffer.path.parent
        return offers(found[1], ")", lambda card: quote(path_from(here, view.file_of(card), ".")))
    return None


def _wiki_name(view: View, unsaved: Unsaved, card: Card) -> str:
    """The file's name, which other tools follow too, unless that would lead elsewhere."""
    name = without_suffix(posixpath.basename(card.path))
    reached = follow(unsaved.path, name, partial(view.graph.resolve, card.scope))
    return name if reached == card and not re.search(r"[\[\]|#]", name) else card.id


def _others(
    view: View, unsaved: Unsaved | None, typed: str, only_own: bool = False
) -> Iterator[Card]:
    """A link never leaves its store, and a team's code cannot cite a person's own memory."""
    found = titles(view, view.folder.scope, only_own).matching(typed, MOST + 1)
    return (card for card in found if not (unsaved and card.path == unsaved.path))


def _memory(card: Card, text: str) -> Offer:
    return Offer(card.title, text, Kind.Reference, f"{card.type} {card.id}")
