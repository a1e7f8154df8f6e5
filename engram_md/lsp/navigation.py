"""What the cursor is on, and where that leads: hover, definition and references."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp

from engram_md.checks.lint_links import named_by
from engram_md.code.anchors import Anchor, parse_anchor
from engram_md.code.symbols import read_code
from engram_md.code.trees import WorkTree
from engram_md.find.hits import hits_of
from engram_md.index.cards import Card
from engram_md.lsp.buffer import Buffer, Buffers
from engram_md.lsp.code_files import citations_in
from engram_md.lsp.diagnostics import drift_of
from engram_md.lsp.editor_view import EditorView, Unsaved, unsaved_in
from engram_md.memory.fields import FIELDS
from engram_md.memory.links import LinkKind, read_links
from engram_md.memory.model import Scope
from engram_md.memory.places import Places, Span, span_of
from engram_md.memory.text import clip, counted, printable
from engram_md.read.show import Shown
from engram_md.repo.private import contained
from engram_md.secrets.mask import masked_lines

_MOST_FILES = 50
"""An anchor leads to at most so many files."""
_FILES_NAMED = 8
_LINES_SHOWN = 15
_LINE_CHARACTERS = 160


class Mention(NamedTuple):
    span: Span
    target: Card | Anchor | Path | str
    """This is a memory, code, another file, or the name of a field."""


def mentions(buffer: Buffer, view: EditorView) -> Iterator[Mention]:
    if (unsaved := unsaved_in(view.folder, buffer)) is None:
        yield from (Mention(at, c) for at, name in citations_in(buffer) if (c := view.cited(name)))
    elif (places := unsaved.places) and (card := unsaved.card(view)):
        yield from _in_memory(unsaved, places, card, view)
    else:  # A broken header leaves the links usable.
        for number, line in enumerate(buffer.lines):
            for link in read_links(line):
                if found := view.graph.resolve(unsaved.scope, link.target):
                    yield Mention(Span(number, link.start, link.end), found)


def _in_memory(unsaved: Unsaved, places: Places, card: Card, view: EditorView) -> Iterator[Mention]:
    for span, link in places.links():
        if link.reference and (found := view.graph.linked(card, link.reference)):
            yield Mention(span, found)
        elif link.kind is LinkKind.PATH:
            file = contained(view.folder.boundary, unsaved.buffer.path.parent / link.target)
            if file and os.path.isfile(file):
                yield Mention(span, file)
    for field, targets in named_by(card).items():
        for name in targets:
            if found := view.graph.resolve(card.scope, name):
                yield Mention(places.item(field, name), found)
    if unsaved.scope is Scope.PROJECT:
        for text in card.anchors:
            yield Mention(places.item("anchors", text), parse_anchor(text))
    yield from (Mention(places.key(name), name) for name in places.header.entries if name in FIELDS)


def hover(buffer: Buffer, cursor: Span, view: EditorView, buffers: Buffers) -> lsp.Hover | None:
    """Answers in plain text, since in Markdown a memory could make the editor fetch an image."""
    mention, view = _at(buffer, cursor, view)
    match mention and mention.target:
        case Card() as card:
            [hit] = hits_of(view.seen, [card])
            text = Shown(hit, view.file_of(card), full=False).text
        case Anchor() as anchor:
            text = _about_anchor(buffer, view, anchor, buffers)
        case str(field):
            text = f"{field}: {FIELDS[field].help}"
        case _:
            return None
    content = lsp.MarkupContent(lsp.MarkupKind.PlainText, printable(text))
    return lsp.Hover(content, mention and buffer.range(mention.span))


def definition(
    buffer: Buffer, cursor: Span, view: EditorView, buffers: Buffers
) -> list[lsp.Location]:
    mention, view = _at(buffer, cursor, view)
    match mention and mention.target:
        case Card() as card:
            return [location_of(card, view, buffers)]
        case Anchor() as anchor:
            return [_on_name(*place, anchor) for place in _code_places(view, anchor, buffers)]
        case Path() as file:
            return [buffers.at(file).location(Span(0, 0, 0))]
    return []


def references(
    buffer: Buffer, cursor: Span, view: EditorView, buffers: Buffers, with_own: bool
) -> list[lsp.Location]:
    """Lists references to the memory under the cursor, or else to the one that the cursor is in."""
    mention, view = _at(buffer, cursor, view)
    unsaved = unsaved_in(view.folder, buffer)
    card = unsaved and view.own_card(unsaved.path)
    if mention and isinstance(mention.target, Card):
        card = mention.target
    if not card:
        return []
    files = [view.file_of(other) for other in view.graph.neighbours(card)]
    if repository := view.folder.code_repository:
        named = (repository.root / path for path in repository.files_with("[mem:"))
        files += (file for file in named if not file.is_relative_to(view.folder.root))
    files += (opened.path for opened in buffers.open.values())
    found = [location_of(card, view, buffers)] if with_own else []
    homes = [view.folder.top, view.folder.root]
    for other in (buffers.at(f) for f in sorted({*files}) if any(map(f.is_relative_to, homes))):
        found += [other.location(at) for at, target in mentions(other, view) if target == card]
    return found


def location_of(card: Card, view: EditorView, buffers: Buffers) -> lsp.Location:
    """Gives the top of a memory's file, or the line of one point in an included file."""
    line = int(card.path.removeprefix(card.file).removeprefix("#L") or 1) - 1
    start = lsp.Position(line, 0)
    return lsp.Location(buffers.uri_of(view.file_of(card)), lsp.Range(start, start))


def _at(buffer: Buffer, cursor: Span, view: EditorView) -> tuple[Mention | None, EditorView]:
    """Finds the mention at the cursor, and the view that has its target.

    Code may cite a memory of any package.
    """

    def holds(span: Span) -> bool:
        return span.line == cursor.line and span.start <= cursor.start <= span.end

    cited = () if unsaved_in(view.folder, buffer) else citations_in(buffer)
    view = next((view.knowing(name) for span, name in cited if holds(span)), view)
    found = [mention for mention in mentions(buffer, view) if holds(mention.span)]
    # Between two, the one that starts at the cursor.
    return max(found, key=lambda mention: mention.span.start, default=None), view


def _code_places(view: EditorView, anchor: Anchor, buffers: Buffers) -> list[tuple[Buffer, range]]:
    """Gives the lines of each symbol that an anchor names, or else each of its files whole."""
    paths = WorkTree(view.folder).covered(anchor)[:_MOST_FILES]
    files = [buffers.at(view.folder.top / path) for path in paths]
    found = [
        (file, range(symbol.lines[0] - 1, symbol.lines[1]))
        for file in files
        if anchor.symbol
        for symbol in read_code(file.path.name, file.code).named(anchor.symbol)
    ]
    return found or [(file, range(len(file.lines))) for file in files]


def _on_name(file: Buffer, lines: range, anchor: Anchor) -> lsp.Location:
    """Decorators may stand above a symbol's name."""
    name = anchor.symbol.rpartition(".")[2]
    named = span_of(name, file.lines[: lines.stop], lines.start) if name else None
    return file.location(named or Span(lines.start, 0, 0))


def _about_anchor(buffer: Buffer, view: EditorView, anchor: Anchor, buffers: Buffers) -> str:
    paths, unsaved = WorkTree(view.folder).covered(anchor), unsaved_in(view.folder, buffer)
    drift = str((unsaved and drift_of(unsaved, view)) or "")
    if view.code.checker.gone([str(anchor)]):
        found = [f"{anchor} names nothing in the repository."]
    elif not paths:
        found = [f"{anchor} is not read, since git ignores it or has not checked it out."]
    elif paths != [anchor.path] and not anchor.symbol:
        found = [f"{anchor}: {counted(len(paths), 'file')}", *_first(paths, _FILES_NAMED)]
    else:
        file, lines = _code_places(view, anchor, buffers)[0]
        path = view.code_path(file.path) or anchor.path
        whole = masked_lines(file.code.decode())
        shown = [clip(line.rstrip(), _LINE_CHARACTERS) for line in whole[lines.start : lines.stop]]
        found = [f"{path}:{lines.start + 1}", *_first(shown, _LINES_SHOWN)]
    if drift:
        found = [drift, "", *found]
    return "\n".join(found).rstrip()


def _first(lines: list[str], most: int) -> list[str]:
    return [*lines[:most], "…"] if lines[most:] else lines
