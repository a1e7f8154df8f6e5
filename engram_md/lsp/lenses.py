"""Code lenses: the memories about a symbol or a file, each of which opens with a click."""

from contextlib import suppress
from dataclasses import replace

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from engram_md.budget import rendering
from engram_md.find.hits import hits_of
from engram_md.index.cards import Card
from engram_md.lsp.buffer import Buffer, Buffers
from engram_md.lsp.code_files import groups_in
from engram_md.lsp.editor_view import EditorView
from engram_md.lsp.navigation import location_of
from engram_md.memory.places import Span
from engram_md.memory.text import Json, clip

OPEN = "engram-md.open"
_NAMED = 3
"""So many memories on one line get a lens of their own. The rest share one."""
_TITLE_CHARACTERS = 50
_MOST_TO_PICK = 20


def lenses(buffer: Buffer, view: EditorView, buffers: Buffers) -> list[lsp.CodeLens]:
    found = []
    for line, cards in groups_in(buffer, view):
        named = len(cards) if len(cards) <= _NAMED else _NAMED - 1
        offered = tuple(cards[: named + _MOST_TO_PICK])
        pairs = zip(offered, _marks(view, offered), strict=True)
        targets = [_target(card, marks, view, buffers) for card, marks in pairs]
        titled = [(str(one["title"]), [one]) for one in targets[:named]]
        if rest := targets[named:]:
            titled.append((f"{len(cards) - named:,} more memories", rest))
        commands = (lsp.Command(title, OPEN, arguments=opened) for title, opened in titled)
        found += [lsp.CodeLens(buffer.range(Span(line, 0, 0)), command) for command in commands]
    return found


def _marks(view: EditorView, cards: tuple[Card, ...]) -> list[str]:
    """Marks are kept while a person types, since checking the code takes too long to repeat."""

    def check() -> list[str]:
        # A lens stands in a file that the memory applies to, so it need not say which those are.
        return [rendering.marks(replace(hit, applies_to=())) for hit in hits_of(view.seen, cards)]

    return view.kept(("marks", *(card.key for card in cards)), check)


def _target(card: Card, marks: str, view: EditorView, buffers: Buffers) -> Json:
    at = location_of(card, view, buffers)
    title = f"{card.type}{marks}: {clip(card.title, _TITLE_CHARACTERS)}"
    return {"title": title, "uri": at.uri, "line": at.range.start.line}


async def open_memory(ls: LanguageServer, target: Json, *others: Json) -> None:
    """Runs the command of a lens. The protocol has no list to pick from, other than a message's."""
    by_title = {f"{n}. {one['title']}": one for n, one in enumerate((target, *others), 1)}
    if others:
        choices = [lsp.MessageActionItem(title) for title in by_title]
        question = lsp.ShowMessageRequestParams(lsp.MessageType.Info, "Open a memory", choices)
        if not (picked := await ls.window_show_message_request_async(question)):
            return
        target = by_title[picked.title]
    uri, start = str(target["uri"]), lsp.Position(int(target["line"]), 0)
    with suppress(JsonRpcException):
        asked = lsp.ShowDocumentParams(uri, take_focus=True, selection=lsp.Range(start, start))
        if (shown := await ls.window_show_document_async(asked)) and shown.success:
            return
    ls.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, f"The memory is in {uri}"))
