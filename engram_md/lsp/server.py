"""`lsp`: the protocol's messages, each handed to the module that answers it."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, partial, reduce
from typing import Any, BinaryIO, cast

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.protocol import default_converter

from engram_md import __version__
from engram_md.caller import Caller
from engram_md.errors import EngramError
from engram_md.lsp import lenses, navigation
from engram_md.lsp.actions import FIX_ALL, QUICK_FIX, REWRITE, Action, actions
from engram_md.lsp.buffer import Buffer, Buffers, path_of
from engram_md.lsp.checking import Checking
from engram_md.lsp.completion import TRIGGERS, complete
from engram_md.lsp.editor import EXPECTED, Editor, Situation
from engram_md.lsp.lending import WhileOpen
from engram_md.lsp.workspace_symbols import workspace_symbols
from engram_md.memory.text import printable
from engram_md.secrets.mask import mask

_TRUSTED_SECONDS = 10.0
"""Others change code unseen. Opening or saving a file renews older facts about it."""


def serve_editor(
    named: str | None, caller: Caller, while_open: WhileOpen, wires: tuple[BinaryIO, BinaryIO]
) -> int:
    """Serves until the editor says to stop or closes stdin. `while_open` is entered for each store.

    Gives the exit status, which the protocol wants to be 1 for an `exit` without a `shutdown`.
    """
    server = _Server(named, caller, while_open)
    with closing(server.editor):
        server.start_io(*wires)
    return int(server.last_words == [lsp.EXIT])


_converter = cache(default_converter)  # It compiles code for each type of message that it meets.


class _Server(LanguageServer):
    """Everything but a search runs on one thread, in the order of the messages."""

    def __init__(self, named: str | None, caller: Caller, while_open: WhileOpen) -> None:
        # Whole texts, since pygls would apply a change by its own idea of lines.
        whole = lsp.TextDocumentSyncKind.Full
        super().__init__("engram-md", __version__, whole, converter_factory=_converter)
        self.editor = Editor(named, caller, while_open, self._tell)
        self._checking = Checking(
            self.editor, self.text_document_publish_diagnostics, self._refresh_lenses
        )
        self.last_words: list[str] = []
        kinds = [QUICK_FIX, REWRITE, FIX_ALL]
        handlers: dict[str, Any] = {
            lsp.INITIALIZE: self._initialize,
            lsp.INITIALIZED: lambda _: self._checking.look(),
            lsp.SHUTDOWN: self._shut_down,
            lsp.EXIT: lambda _: self.last_words.append(lsp.EXIT),
            lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: lambda _: self._take_folders(),
            lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES: self._changed_on_disk,
            lsp.TEXT_DOCUMENT_DID_SAVE: self._saved,
            lsp.TEXT_DOCUMENT_DID_OPEN: self._opened,
            lsp.TEXT_DOCUMENT_DID_CHANGE: self._typed,
            lsp.TEXT_DOCUMENT_DID_CLOSE: self._closed,
            lsp.TEXT_DOCUMENT_COMPLETION: self._on_file(self._completion, is_typing=True),
            lsp.TEXT_DOCUMENT_HOVER: self._on_file(self._hover),
            lsp.TEXT_DOCUMENT_DEFINITION: self._on_file(self._definition),
            lsp.TEXT_DOCUMENT_REFERENCES: self._on_file(self._references),
            lsp.TEXT_DOCUMENT_CODE_ACTION: self._on_file(self._actions),
            lsp.CODE_ACTION_RESOLVE: self._resolve,
            lsp.TEXT_DOCUMENT_CODE_LENS: self._on_file(self._lenses, is_typing=True),
            lsp.WORKSPACE_SYMBOL: self._symbols,
        }
        options = {
            lsp.TEXT_DOCUMENT_COMPLETION: lsp.CompletionOptions(trigger_characters=TRIGGERS),
            lsp.TEXT_DOCUMENT_CODE_ACTION: lsp.CodeActionOptions(code_action_kinds=kinds),
        }
        for method, handler in handlers.items():  # pygls marks a handler, which a method forbids.
            self.feature(method, options.get(method))(partial(handler))
        self.command(lenses.OPEN)(lenses.open_memory)

    def _initialize(self, _: lsp.InitializeParams) -> None:
        self.editor.buffers = Buffers(self.workspace.position_codec)
        self._take_folders()

    def _shut_down(self, _: None) -> None:
        self.last_words.append(lsp.SHUTDOWN)
        self._checking.stop()

    def _take_folders(self) -> None:
        uris = [f.uri for f in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        folders = [path.resolve() for path in map(path_of, uris) if path]
        self.editor.folders = folders or self.editor.folders

    def _opened(self, params: lsp.DidOpenTextDocumentParams) -> None:
        file = params.text_document
        if self.editor.buffers.put(file.uri, file.text, file.version):
            self.editor.views.doubt_code(older_than=_TRUSTED_SECONDS)
            self._checking.opened(file.uri)

    def _typed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        file, changes = params.text_document, params.content_changes
        if changes and self.editor.buffers.put(file.uri, changes[-1].text, file.version):
            self._checking.typed(file.uri)

    def _closed(self, params: lsp.DidCloseTextDocumentParams) -> None:
        self.editor.buffers.open.pop(params.text_document.uri, None)
        self._checking.closed(params.text_document.uri)

    def _saved(self, params: lsp.DidSaveTextDocumentParams) -> None:
        buffer = self.editor.buffers.get(params.text_document.uri)
        is_memory = buffer and self.editor.situate(buffer, is_typing=True).unsaved
        self.editor.views.doubt_code(older_than=_TRUSTED_SECONDS if is_memory else 0)
        self._checking.look_soon()

    def _changed_on_disk(self, _: object) -> None:
        self.editor.views.doubt_code()
        self._checking.look_soon()

    def _on_file(
        self, answer: Callable[[Any, Situation], object], is_typing: bool = False
    ) -> Callable[[Any], object]:
        """A request about a file has no answer, rather than an error, if its store fails."""

        def handler(params: Any) -> object:
            try:
                buffer = self.editor.buffers.get(params.text_document.uri)
                return buffer and answer(params, self.editor.situate(buffer, is_typing))
            except EXPECTED as error:
                self.editor.warn(str(error))
                return None

        return handler

    def _completion(self, params: lsp.CompletionParams, at: Situation) -> lsp.CompletionList:
        return complete(at.buffer, at.buffer.cursor(params.position), at.view, at.unsaved)

    def _hover(self, params: lsp.HoverParams, at: Situation) -> lsp.Hover | None:
        cursor = at.buffer.cursor(params.position)
        return (
            navigation.hover(at.buffer, cursor, at.view, self.editor.buffers) if at.view else None
        )

    def _definition(self, params: lsp.DefinitionParams, at: Situation) -> list[lsp.Location] | None:
        cursor, buffers = at.buffer.cursor(params.position), self.editor.buffers
        return (at.view and navigation.definition(at.buffer, cursor, at.view, buffers)) or None

    def _references(self, params: lsp.ReferenceParams, at: Situation) -> list[lsp.Location] | None:
        cursor, buffers = at.buffer.cursor(params.position), self.editor.buffers
        with_own = params.context.include_declaration
        if not at.view:
            return None
        return navigation.references(at.buffer, cursor, at.view, buffers, with_own)

    def _lenses(self, _: object, at: Situation) -> list[lsp.CodeLens]:
        if at.unsaved or not at.view:
            return []
        return lenses.lenses(at.buffer, at.view, self.editor.buffers)

    async def _symbols(self, params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation]:
        return await workspace_symbols(self.editor, params.query)

    def _actions(self, params: lsp.CodeActionParams, at: Situation) -> list[lsp.CodeAction]:
        lines = range(params.range.start.line, params.range.end.line + 1)
        kinds, found = params.context.only, []
        for action in actions(at.buffer, lines, at.view, at.unsaved):
            if not kinds or action.kind.startswith(tuple(kinds)):
                with suppress(EngramError):  # Its command would refuse it too.
                    found.append(self._offer(at.buffer, action))
        # Some editors show no lenses.
        commands = (n.command for n in self._lenses(params, at) if n.range.start.line in lines)
        opening = [lsp.CodeAction(f"Open {c.title}", command=c) for c in commands if c]
        return found if kinds else [*found, *opening]

    def _offer(self, buffer: Buffer, action: Action) -> lsp.CodeAction:
        """An editor asks at each move of the cursor, so planning waits for a choice if it can."""
        offer = lsp.CodeAction(action.title, action.kind)
        offer.diagnostics = [action.diagnostic] if action.diagnostic else None
        later = self._can("text_document.code_action.resolve_support.properties") or ()
        if "edit" in later and not action.diagnostic:
            offer.data = {"uri": buffer.uri}
        else:
            offer.edit = self._edit(buffer, action)
        return offer

    def _resolve(self, offer: lsp.CodeAction) -> lsp.CodeAction:
        uri = offer.data.get("uri") if isinstance(offer.data, dict) else None
        if buffer := uri and self.editor.buffers.get(uri):
            _, view, unsaved = self.editor.situate(buffer)
            try:
                found = (
                    a for a in actions(buffer, range(0), view, unsaved) if a.title == offer.title
                )
                if not (action := next(found, None)):
                    raise EngramError("the file has changed, and that no longer applies")
                offer.edit = self._edit(buffer, action)
            except EXPECTED as error:
                self._tell(str(error))
        return offer

    def _edit(self, buffer: Buffer, action: Action) -> lsp.WorkspaceEdit:
        """Adds the buffer's version if the editor takes one, so the edit fits no other text."""
        if not self._can("workspace.workspace_edit.document_changes"):
            return lsp.WorkspaceEdit(changes={buffer.uri: action.edits()})
        file = lsp.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
        return lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(file, action.edits())])

    def _refresh_lenses(self) -> None:
        if self._can("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    def _can(self, capability: str) -> Any:
        parts, top = capability.split("."), self.client_capabilities
        return reduce(lambda found, name: getattr(found, name, None), parts, cast(Any, top))

    def _tell(self, message: str) -> None:
        text = f"engram-md: {printable(mask(message))}"
        self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, text))
