"""What memory says about a file of code: its citations, its memories, and the rules it breaks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from lsprotocol import types as lsp

from engram_md.budget.rendering import gist
from engram_md.checks.flaw import Fix, Flaw
from engram_md.code.anchors import parse_anchor
from engram_md.code.symbols import read_code
from engram_md.code.trees import WorkTree
from engram_md.code.violations import Unchecked, violations
from engram_md.find.nearness import Near, Reach, memories_about
from engram_md.find.packages import Package
from engram_md.find.paths import AskedFiles
from engram_md.index.cards import Card
from engram_md.lsp.buffer import Buffer
from engram_md.lsp.diagnostics import as_diagnostic, diagnostic
from engram_md.lsp.editor_view import EditorView
from engram_md.memory.fields import Memory
from engram_md.memory.model import Problem, Severity, Status
from engram_md.memory.places import Span, filled_span
from engram_md.memory.text import CITATION, one_line
from engram_md.repo.folder import Folder

Skipped = tuple[str, str]
"""This is the id of a memory, and one of its patterns."""
_RULE_CHARACTERS = 400


class Group(NamedTuple):
    """A group has the memories about one symbol, or on the first line those about the file."""

    line: int
    cards: list[Card]


def citations_in(buffer: Buffer) -> Iterator[tuple[Span, str]]:
    if "[mem:" not in buffer.text:
        return
    for number, line in enumerate(buffer.lines):
        for found in CITATION.finditer(line):
            yield Span(number, *found.span()), found[1].strip()


def in_source(buffer: Buffer, view: EditorView, unchecked: set[Skipped]) -> list[lsp.Diagnostic]:
    """`unchecked` gains each pattern that cannot be run, or every keystroke would wait for it."""
    retired = [as_diagnostic(buffer, flaw) for flaw in retired_citations(buffer, view)]
    return [*retired, *_broken_rules(buffer, view, unchecked)]


def retired_citations(buffer: Buffer, view: EditorView) -> Iterator[Flaw]:
    """Yields a flaw for each citation of a retired memory.

    One that names no memory is left alone: it may be an example, or another store's.
    """
    for span, name in citations_in(buffer):
        knowing = view.knowing(name)
        snapshot, card = knowing.snapshot, knowing.cited(name)
        if not card or (status := snapshot.status(card, view.now)) is Status.ACTIVE:
            continue
        current, fix = snapshot.current(card), None
        message = f"[mem:{name}] is {status}: {card.title}"
        if current is not card and snapshot.status(current, view.now) is Status.ACTIVE:
            message = f"[mem:{name}] is {status} by [mem:{current.id}]: {current.title}"
            fix = Fix(f"Cite [mem:{current.id}] instead", span, f"[mem:{current.id}]")
        yield Flaw(Problem(buffer.path.name, span.line + 1, message, Severity.WARNING), span, fix)


def groups_in(buffer: Buffer, view: EditorView) -> list[Group]:
    """Groups what `advise` would give, less the rules for every file and passing mentions."""
    if (path := view.code_path(buffer.path)) is None:
        return []
    nears = [near for near in _memories_about(view, path) if near.reach < Reach.GENERAL]
    has_symbols = any(near.reach is Reach.SYMBOL for near in nears)
    code = read_code(path, buffer.code) if has_symbols else None
    by_line: dict[int, list[Card]] = defaultdict(list)
    for card, *_ in nears:
        symbols = (a.symbol for a in map(parse_anchor, card.anchors) if a.symbol and a.covers(path))
        found = [symbol for name in symbols for symbol in code.named(name)[:1]] if code else []
        for line in {symbol.lines[0] - 1 for symbol in found} or {0}:
            by_line[line].append(card)
    return [Group(*pair) for pair in sorted(by_line.items())]


def _memories_about(view: EditorView, path: str) -> list[Near]:
    def find() -> list[Near]:
        tree = WorkTree(view.folder)
        # An editor also opens libraries and what is generated.
        if tree.is_memory(path) or view.folder.fence().ignored([path]):
            return []
        package = Package(AskedFiles(tree, [path], [path]), view.snapshot.active(view.now))
        return memories_about(view.seen, [package])

    return view.kept(("bearing", path), find)


def _broken_rules(
    buffer: Buffer, view: EditorView, unchecked: set[Skipped]
) -> Iterator[lsp.Diagnostic]:
    if (path := view.code_path(buffer.path)) is None:
        return
    cards = [near.card for near in _memories_about(view, path) if near.card.has_check]
    memories = view.kept(("checks", path), lambda: [view.snapshot.load(c) for c in cards])
    by_id = {memory.id: (memory, card) for memory, card in zip(memories, cards, strict=True)}
    checks = [
        replace(m, check=tuple(p for p in m.check if (m.id, p) not in unchecked)) for m in memories
    ]
    for finding in violations(checks, _OneFile(view.folder, buffer.code), [path]):
        if isinstance(finding, Unchecked):
            unchecked.add((finding.id, finding.pattern))
            view.seen.warn(str(finding))
            continue
        memory, card = by_id[finding.id]
        span = filled_span(buffer.line(finding.line - 1), finding.line - 1)
        message = f"Breaks {memory.citation}: {_rule_text(memory)}"
        found = diagnostic(buffer, span, message, lsp.DiagnosticSeverity.Warning)
        top = lsp.Location(view.file_of(card).as_uri(), buffer.range(Span(0, 0, 0)))
        found.related_information = [lsp.DiagnosticRelatedInformation(top, memory.title)]
        yield found


def _rule_text(memory: Memory) -> str:
    """A part of a rule may say the reverse of the whole, so a long one gives only its title."""
    text = one_line(gist(memory))
    if memory.has_own_title and memory.title not in text:
        text = f"{memory.title}: {text}".removesuffix(": ")
    return text if len(text) <= _RULE_CHARACTERS else memory.title


class _OneFile(WorkTree):
    """Gives the editor's text for whatever is read."""

    def __init__(self, folder: Folder, data: bytes) -> None:
        super().__init__(folder)
        self._data = data

    def _read(self, paths: Sequence[str]) -> dict[str, bytes]:
        return dict.fromkeys(paths, self._data)
