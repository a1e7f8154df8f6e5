"""Decides when open files are checked: on each keystroke, and when anything changes outside."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from lsprotocol import types as lsp

from engram_md.lsp.buffer import Buffer
from engram_md.lsp.code_files import Skipped, in_source
from engram_md.lsp.completion import prepare_completion
from engram_md.lsp.diagnostics import in_memory
from engram_md.lsp.editor import EXPECTED, Editor
from engram_md.lsp.editor_view import EditorView

_SECONDS_BETWEEN_LOOKS = 1.0
_LONGEST_PAUSE = 10.0
_PAUSE_IN_TYPING = 0.5
_SLOW_SECONDS = 0.02
"""A check that takes longer could fall behind a key that is held down."""
_IDLE_SHARE = 50
"""A look that takes a scan is repeated so seldom that it costs a fiftieth of a core."""


@dataclass
class _Checked:
    view: EditorView | None = None
    """The file was last checked in this view."""
    is_provisional: bool = False
    """This says whether the last check was the quick one."""
    seconds: float = 0.0
    """The last quick check took so long."""
    waiting: asyncio.TimerHandle | None = None
    published: lsp.PublishDiagnosticsParams | None = None
    unchecked: set[Skipped] = field(default_factory=set)


class Checking:
    def __init__(
        self,
        editor: Editor,
        publish: Callable[[lsp.PublishDiagnosticsParams], None],
        on_outside_change: Callable[[], None],
    ) -> None:
        self._editor, self._publish, self._on_outside_change = editor, publish, on_outside_change
        self._files: dict[str, _Checked] = {}
        self._next_look: asyncio.TimerHandle | None = None
        self._has_news = False

    def opened(self, uri: str) -> None:
        self._files[uri] = _Checked()
        self._check(uri, is_typing=False)

    def typed(self, uri: str) -> None:
        """A file that is slow to check waits as long for the next keystroke, so none pile up."""
        state = self._files.setdefault(uri, _Checked())
        if state.waiting:
            state.waiting.cancel()
        self.look_soon()
        delay = min(state.seconds, _SECONDS_BETWEEN_LOOKS) if state.seconds > _SLOW_SECONDS else 0
        state.waiting = asyncio.get_running_loop().call_later(delay, self._check, uri, True)

    def closed(self, uri: str) -> None:
        if state := self._files.pop(uri, None):
            if state.waiting:
                state.waiting.cancel()
            self._publish(lsp.PublishDiagnosticsParams(uri, []))

    def look_soon(self, seconds: float = _PAUSE_IN_TYPING) -> None:
        if self._next_look:
            self._next_look.cancel()
        self._next_look = asyncio.get_running_loop().call_later(seconds, self.look)

    def look(self) -> None:
        """Checks in full each file that was typed in, or whose store or code has changed.

        It comes again by itself, and each keystroke puts it off.
        """
        began = time.thread_time()
        self.look_soon(_SECONDS_BETWEEN_LOOKS)
        self._editor.lend_to_folders()
        by_folder = {buffer.path.parent: buffer for buffer in self._editor.buffers.open.values()}
        views = {folder: self._editor.situate(one).view for folder, one in by_folder.items()}
        now = {uri: views[self._editor.buffers.open[uri].path.parent] for uri in self._files}
        changed = [uri for uri, state in self._files.items() if now[uri] is not state.view]
        if not changed:
            pause = (time.thread_time() - began) * _IDLE_SHARE
            self.look_soon(min(max(pause, _SECONDS_BETWEEN_LOOKS), _LONGEST_PAUSE))
        for uri, state in self._files.items():
            if state.is_provisional or uri in changed:
                self._check(uri, is_typing=False)
        if self._has_news:
            self._has_news = False
            self._on_outside_change()

    def stop(self) -> None:
        for timer in (self._next_look, *(state.waiting for state in self._files.values())):
            if timer:
                timer.cancel()

    def _check(self, uri: str, is_typing: bool) -> None:
        if not (state := self._files.get(uri)):
            return
        began, buffer = time.monotonic(), self._editor.buffers.open[uri]
        view, found = self._diagnose(buffer, state.view if is_typing else None)
        self._has_news |= state.published is not None and view is not state.view
        state.view, state.is_provisional = view, is_typing
        if is_typing:
            state.seconds = time.monotonic() - began
        message = lsp.PublishDiagnosticsParams(uri, found, buffer.version)
        if is_typing or message != state.published:
            state.published = message
            self._publish(message)
        if view and not is_typing:
            prepare_completion(view)

    def _diagnose(
        self, buffer: Buffer, typing_in: EditorView | None
    ) -> tuple[EditorView | None, list[lsp.Diagnostic]]:
        _, view, unsaved = self._editor.situate(buffer, is_typing=bool(typing_in))
        try:
            if unsaved:
                return view, in_memory(unsaved, view, is_typing=view is typing_in)
            return view, in_source(buffer, view, self._files[buffer.uri].unchecked) if view else []
        except EXPECTED as error:  # With no view, the next look tries again.
            self._editor.warn(str(error))
            return None, in_memory(unsaved, None, is_typing=False) if unsaved else []
