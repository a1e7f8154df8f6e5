"""Finds the lines of code that match the `check` patterns of memories."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from engram_md.code.added import Added, added_in_commits, added_in_work_tree, overlaps
from engram_md.code.anchors import Anchor, parse_anchor
from engram_md.code.file_set import FileSet
from engram_md.code.symbols import CodeFile, read_code
from engram_md.code.trees import Tree
from engram_md.memory.fields import Memory
from engram_md.memory.text import clip, one_line
from engram_md.repo.git import Repository
from engram_md.secrets.mask import masked_lines

if TYPE_CHECKING:
    from engram_md.code.patterns import Pattern

MAX_MATCHES = 100
"""At most this many matches of one pattern in one file are reported."""
_EVERYWHERE = Anchor("")


class Violation(NamedTuple):
    path: str
    line: int
    id: str
    pattern: str
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: breaks [mem:{self.id}]: {self.text}"


class Unchecked(NamedTuple):
    """Names a pattern that could not be run."""

    id: str
    pattern: str
    reason: str

    def __str__(self) -> str:
        return f"[mem:{self.id}] not checked: '{clip(one_line(self.pattern), 60)}': {self.reason}"


CheckResult = Violation | Unchecked


def new_violations(
    memories: Iterable[Memory],
    tree: Tree,
    repository: Repository,
    base: str,
    head: str | None = None,
) -> list[CheckResult]:
    """Checks the lines added from the commit `base` to `head`, or else to the work tree.

    `tree` holds the later side. The caller chooses the memories, and finds any merge base.
    """
    if not (checks := [memory for memory in memories if memory.check]):
        return []
    if head:
        added = added_in_commits(repository, base, head)
    else:
        added = added_in_work_tree(repository, base, tree)
    return violations(checks, tree, [*added], added)


def violations(
    memories: Sequence[Memory],
    tree: Tree,
    files: Sequence[str],
    added: Added | None = None,
    holds: Callable[[Memory, str], bool] = lambda memory, file: True,
) -> list[CheckResult]:
    """Checks the memories in order. With `added`, a match counts if one of its lines is there.

    `holds` says whether a memory's store is one that a file goes by.
    """
    code = FileSet(f for f in files if not tree.is_memory(f) and (added is None or added.get(f)))
    scopes = [
        (memory, scope)
        for memory in memories
        if (scope := {f: own for f, own in _scope(memory, code).items() if holds(memory, f)})
    ]
    if not scopes:
        return []
    from engram_md.code.patterns import Allowance, Pattern, PatternError

    paths = sorted({path for _, scope in scopes for path in scope})
    # A change is small enough to read with one process. A whole folder may be mostly binary.
    contents = tree.each(paths) if added is None else tree.read(paths).items()
    sources = {
        path: _CheckedFile(path, data, None if added is None else added[path])
        for path, data in contents
        if data and b"\0" not in data
    }
    allowance = Allowance()
    findings: list[CheckResult] = []
    for memory, scope in scopes:
        for text in memory.check:
            try:
                pattern = Pattern(text, allowance)
                for path in filter(sources.__contains__, scope):
                    for number, line in islice(
                        sources[path].matches(pattern, scope[path]), MAX_MATCHES
                    ):
                        findings.append(Violation(path, number, memory.id, text, line))
            except PatternError as error:
                findings.append(Unchecked(memory.id, text, str(error)))
    return findings


def _scope(memory: Memory, code: FileSet) -> Mapping[str, Sequence[str]]:
    """Gives the files that a memory covers, each with the symbol of every anchor that does."""
    symbols: dict[str, list[str]] = {}
    for anchor in [parse_anchor(text) for text in memory.anchors] or [_EVERYWHERE]:
        for path in code.covered(anchor):
            symbols.setdefault(path, []).append(anchor.symbol)
    return symbols


class _CheckedFile:
    def __init__(self, path: str, data: bytes, added: Sequence[range] | None) -> None:
        self._path, self._added = path, added
        self._text = data.decode(errors="replace")

    def matches(self, pattern: "Pattern", symbols: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yields the number and text of each line on which a match that counts starts."""
        for first, last in pattern.spans(self._text):
            if self._added and first >= self._added[-1].stop:
                return
            is_new = self._added is None or overlaps(self._added, first, last)
            if is_new and self._is_within(symbols, first):
                yield first, clip(self._shown[first - 1].strip(), 120)

    def _is_within(self, symbols: Sequence[str], line: int) -> bool:
        """Where a memory names only symbols of a file, the rest of that file is not its concern."""
        if not all(symbols):
            return True
        spans = [found.lines for symbol in symbols for found in self._code.named(symbol)]
        return not spans or any(first <= line <= last for first, last in spans)

    @cached_property
    def _shown(self) -> list[str]:
        return masked_lines(self._text)

    @cached_property
    def _code(self) -> CodeFile:
        return read_code(self._path, self._text.encode())
