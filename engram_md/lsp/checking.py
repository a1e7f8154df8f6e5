"""Decides when open files are checked: on each keystroke, and when anything changes outside."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from lsprotocol import types as lsp

from engram_md.lsp.buffer import Buffer
from engram_md.lsp.diagnostics import in_memory
from engram_md.lsp.editor import EXPECTED, Editor
from engram_md.lsp.source import Skipped, in_source
from engram_md.lsp.views import View

_SECONDS_BETWEEN_LOOKS = 1.0
_LONGEST_PAUSE = 10.0
_PAUSE_IN_TYPING = 0.3
_SLOW_SECONDS = 0.02
"""A check that takes longer could fall behind a key that is held down."""
_IDLE_SHARE = 50
"""A look that takes a scan is repeated so seldom that it costs a fiftieth of a core."""


@dataclass
class _Checked:
    view: View | None = None
    """That it was last checked in."""
    typed_at: float | None = None
    """Set while the last check was the quick one."""
    seconds: float = 0.0
    """That the last quick one took."""
    waiting: asyncio.TimerHandle | None = None
    published: lsp.PublishDiagnosticsParams | None = None


class Checking:
    def __init__(
        self,
        editor: Editor,
        publish: Callable[[lsp.PublishDiagnosticsParams], None],
        on_outside_change: Callable[[], None],
    ) -> None:
        self._editor, self._publish, self._on_outside_change = editor, publish, on_outside_change
        self._files: dict[str, _Checked] = {}
        self._unchecked: set[Skipped] = set()

    def opened(self, uri: str) -> None:
        self._files[uri] = _Checked()
        self._check(uri, is_typing=False)

    def typed(self, uri: str) -> None:
        """A file that is slow to check waits as long for the next keystroke, so none pile up."""
        state = self._files.setdefault(uri, _Checked())
        if state.waiting:
            state.waiting.cancel()
        state.typed_at = time.monotonic()
        delay = min(state.seconds, _SECONDS_BETWEEN_LOOKS) if state.seconds > _SLOW_SECONDS else 0
        state.waiting = asyncio.get_running_loop().call_later(delay, self._check, uri, True)

    def closed(self, uri: str) -> None:
        if self._files.pop(uri, None):
            self._publish(lsp.PublishDiagnosticsParams(uri, []))

    def look(self) -> None:
        """Checks in full each file whose store or code has changed, or whose typist has paused."""
        views: dict[object, View | None] = {}
        has_changed = False
        for uri, state in list(self._files.items()):
            buffer = self._editor.buffers.open[uri]
            if (folder := buffer.path.parent) not in views:
                views[folder] = self._editor.situate(buffer).view
            is_new = views[folder] is not state.view
            has_paused = state.typed_at and time.monotonic() > state.typed_at + _PAUSE_IN_TYPING
            if is_new or has_paused:
                self._check(uri, is_typing=False)
            has_changed |= is_new
        if has_changed:
            self._on_outside_change()

    def keep_looking(self) -> None:
        began = time.thread_time()
        try:
            self._editor.lend_to_folders()
            self.look()
        finally:
            pause = min((time.thread_time() - began) * _IDLE_SHARE, _LONGEST_PAUSE)
            asyncio.get_running_loop().call_later(
                max(pause, _SECONDS_BETWEEN_LOOKS), self.keep_looking
            )

    def _check(self, uri: str, is_typing: bool) -> None:
        if not (state := self._files.get(uri)):
            return
        began, buffer = time.monotonic(), self._editor.buffers.open[uri]
        view, found = self._diagnose(buffer, state.view if is_typing else None)
        state.view = view
        if is_typing:
            state.seconds = time.monotonic() - began
        else:
            state.typed_at = None
        message = lsp.PublishDiagnosticsParams(uri, found, buffer.version)
        if is_typing or message != state.published:
            state.published = message
            self._publish(message)

    def _diagnose(
        self, buffer: Buffer, typing_in: View | None
    ) -> tuple[View | None, list[lsp.Diagnostic]]:
        _, view, unsaved = self._editor.situate(buffer, is_typing=bool(typing_in))
        try:
            if unsaved:
                return view, in_memory(unsaved, view, is_typing=view is typing_in)
            return view, in_source(buffer, view, self._unchecked) if view else []
        except EXPECTED as error:  # With no view, the next look tries again.
            self._editor.warn(str(error))
            return None, in_memory(unsaved, None, is_typing=False) if unsaved else []
