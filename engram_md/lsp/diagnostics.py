"""What is wrong in a memory as it is typed: `lint`'s findings, and drift."""

from collections.abc import Iterator, Sequence

from lsprotocol import types as lsp

from engram_md.checks.flaw import Flaw
from engram_md.checks.lint_code import as_flaws, dead_in
from engram_md.checks.lint_file import check_file
from engram_md.code.anchors import Drift, DriftLevel, parse_anchor
from engram_md.code.patterns import Pattern, PatternError
from engram_md.code.stamps import stamp_of
from engram_md.errors import FormatError
from engram_md.index.cards import Card
from engram_md.lsp.buffer import Buffer
from engram_md.lsp.editor_view import EditorView, Unsaved
from engram_md.memory.fields import Memory
from engram_md.memory.links import LinkKind
from engram_md.memory.model import Problem, Scope, Severity, Status
from engram_md.memory.places import Places, Span, filled_span
from engram_md.memory.text import printable
from engram_md.repo.private import contained

SOURCE = "engram-md"
_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
}


def in_memory(unsaved: Unsaved, view: EditorView | None, is_typing: bool) -> list[lsp.Diagnostic]:
    """While a person types, what needs git's history is given only if it is known already."""
    flaws = list(flaws_in(unsaved, view, is_typing))
    found = [as_diagnostic(unsaved.buffer, flaw) for flaw in flaws]
    if view and unsaved.places and (drift := drift_of(unsaved, view, is_typing)):
        marked = {flaw.span for flaw in flaws}
        found += _drift(unsaved.buffer, unsaved.places, drift, marked)
    return found


def as_diagnostic(buffer: Buffer, flaw: Flaw) -> lsp.Diagnostic:
    return diagnostic(buffer, flaw.span, flaw.problem.message, _SEVERITIES[flaw.problem.severity])


def diagnostic(
    buffer: Buffer, span: Span, message: str, severity: lsp.DiagnosticSeverity
) -> lsp.Diagnostic:
    return lsp.Diagnostic(buffer.range(span), printable(message), severity, source=SOURCE)


def flaws_in(unsaved: Unsaved, view: EditorView | None, is_typing: bool = False) -> Iterator[Flaw]:
    """Yields a memory's flaws. Without a view, these are only what the file itself shows."""
    yield from _unreadable(unsaved)
    yield from check_file(unsaved.path, unsaved.buffer.data)
    if not (view and unsaved.parsed and unsaved.places and (card := unsaved.card(view))):
        return
    if not unsaved.buffer.has_left_the_disk:  # Else it would clash with itself under a new name.
        yield from view.references.flaws_of(card, unsaved.buffer.data, view.now)
    yield from _unusable_checks(unsaved.parsed.memory, unsaved.places)
    if _is_about_code(view, card):
        [dead] = dead_in(view.code.checker, view.folder, [unsaved.parsed.memory])
        texts = [one.text for one in dead]
        if is_typing:  # The list of files may be older than what was just typed.
            view.code.is_doubted |= not all(map(view.code.has_traced, texts))
        else:
            _watch(unsaved, view, [*card.anchors, *texts])
        moved = view.code.successors(texts, only_known=is_typing)
        yield from as_flaws(unsaved.path, unsaved.places, dead, moved)


def drift_of(unsaved: Unsaved, view: EditorView, is_typing: bool = False) -> Drift | None:
    """An edit by hand clears drift once it is saved. Until then, the reasons help to make it."""
    if not (unsaved.parsed and (card := unsaved.card(view)) and _is_about_code(view, card)):
        return None
    if stamp_of(unsaved.parsed.memory):  # Its own fingerprint vouches for it, with no history.
        return view.code.drift(unsaved.parsed.memory)
    saved = view.own_card(unsaved.path)
    if not saved or saved.updated != card.updated:
        return None
    memory = view.snapshot.memory(saved, view.now)
    if not (drift := view.code.drift(memory, only_known=is_typing)):
        return None
    said = f"{memory.title}\n{memory.body}"
    dropped = {r for r in drift.reasons if r.term in said and r.term not in unsaved.buffer.text}
    anchors = tuple(state for state in drift.anchors if state.anchor in card.anchors)
    return Drift(anchors, tuple(reason for reason in drift.reasons if reason not in dropped))


def _watch(unsaved: Unsaved, view: EditorView, anchors: Sequence[str]) -> None:
    """Watches the code that a memory names, and the files outside the store that it links to."""
    files = [view.folder.top / parse_anchor(text).fixed_start for text in anchors]
    links = (link for _, link in unsaved.places.links()) if unsaved.places else ()
    files += (unsaved.buffer.path.parent / k.target for k in links if k.kind is LinkKind.PATH)
    for file in filter(None, (contained(view.folder.top, file) for file in files)):
        if not file.is_relative_to(view.folder.root):
            view.code.watch(file)


def _is_about_code(view: EditorView, card: Card) -> bool:
    return card.scope == Scope.PROJECT and view.snapshot.status(card, view.now) is Status.ACTIVE


def _unreadable(unsaved: Unsaved) -> Iterator[Flaw]:
    reading, places = unsaved.reading, unsaved.places
    if isinstance(reading, FormatError):
        problems: Sequence[Problem] = [Problem(unsaved.path, reading.line, str(reading))]
    else:
        problems = reading.problems
    fields = {entry.line: name for name, entry in places.header.entries.items()} if places else {}
    for problem in problems:
        number = max(problem.line - 1, 0)
        whole = filled_span(unsaved.buffer.line(number), number)
        name = fields.get(problem.line)
        yield Flaw(problem, places.value(name) if places and name else whole)


def _unusable_checks(memory: Memory, places: Places) -> Iterator[Flaw]:
    for text in memory.check:
        try:
            Pattern(text)
        except PatternError as error:
            span, message = places.item("check", text), f"check: it cannot be run, as {error}"
            yield Flaw(Problem(memory.path, span.line + 1, message, Severity.WARNING), span)


def _drift(
    buffer: Buffer, places: Places, drift: Drift, marked: set[Span]
) -> Iterator[lsp.Diagnostic]:
    """Marks drift on the anchor whose code changed, else on the words. A dead anchor is a flaw."""
    changed = [state for state in drift.anchors if state.state == "changed"]
    for reason in drift.reasons:
        named = [s for s in changed if parse_anchor(s.anchor).path in reason.text]
        state = next(iter((*named, *changed, *drift.anchors)), None)
        span = places.item("anchors", state.anchor) if state else places.in_body(reason.term)
        if not state and span in marked:  # As a dead path.
            continue
        message = f"drift: {reason.text}; correct the memory, or confirm that it holds"
        yield diagnostic(
            buffer, span or places.value("title"), message, _SEVERITIES[Severity.WARNING]
        )
    if drift.level is not DriftLevel.TOUCHED:
        return
    for state in changed:
        message = f"touched: {state.anchor} has changed, though nothing shows that this is wrong"
        span = places.item("anchors", state.anchor)
        yield diagnostic(buffer, span, message, lsp.DiagnosticSeverity.Hint)
