"""Workspace symbols: the store's search, after the titles that have what is typed so far."""

import asyncio

from lsprotocol import types as lsp

from engram_md.index.cards import Card
from engram_md.lsp.completion import titles
from engram_md.lsp.editor import EXPECTED, Editor
from engram_md.lsp.editor_view import EditorView
from engram_md.lsp.navigation import location_of

_BY_TITLE = 30
_BY_SEARCH = 10
_SHORTEST_SEARCH = 2


async def workspace_symbols(editor: Editor, query: str) -> list[lsp.SymbolInformation]:
    """Editors ask at each keystroke, and a search knows only whole words."""
    found: dict[str, lsp.SymbolInformation] = {}
    for view in editor.all_views():
        cards = titles(view, view.folder.scope).matching(query, _BY_TITLE)
        if len(query.strip()) >= _SHORTEST_SEARCH:
            cards += await _searched(editor, view, query)
        for card in cards:
            at = location_of(card, view, editor.buffers)
            symbol = lsp.SymbolInformation(
                location=at,
                name=card.title or card.id,
                kind=lsp.SymbolKind.File,
                container_name=f"{card.type} {card.id}",
            )
            found.setdefault(f"{at.uri}#{at.range.start.line}", symbol)
    return list(found.values())


async def _searched(editor: Editor, view: EditorView, query: str) -> list[Card]:
    """Searches on a thread, since that may load the model."""
    try:
        hits = await asyncio.to_thread(editor.lent.search, view.folder.root, query, _BY_SEARCH)
    except EXPECTED as error:  # Such as a filter that is half typed.
        editor.warn(str(error))
        return []
    return [c for m in hits for c in view.snapshot.with_id(m.scope, m.id) if c.path == m.path]
