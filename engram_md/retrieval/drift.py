"""Whether the code that a memory is about has changed since the memory last did.

A write by engram-md leaves the code's fingerprint in the memory, which no squash can lose. For
a memory written or edited by hand, the reference is the commit that last changed what it says.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from engram_md.code.anchors import Anchor, parse_anchor
from engram_md.code.fingerprints import MISSING, Fingerprints, stamped, statement
from engram_md.code.moves import moved_to
from engram_md.code.trees import GitTree, Tree, WorkTree
from engram_md.errors import EngramError, FormatError
from engram_md.index.snapshot import Snapshot
from engram_md.memory.document import decode_text, read_document
from engram_md.memory.model import Memory, Problem, Scope, Severity
from engram_md.repo.git import Repository
from engram_md.retrieval.hits import Hit
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace

_NAMED_PATH = re.compile(
    r"(?<![\w/:.@~$*{<-])(?:\./)?((?:[\w.-]+/)+[\w.-]*\w\.[A-Za-z]\w{0,5})(?![\w/*{<])"
)
_MAX_RENAMES = 20


class AnchorState(NamedTuple):
    anchor: str
    state: str
    """`current`, `changed` or `missing`."""
    moved_to: str | None = None

    def __str__(self) -> str:
        hint = f", now {self.moved_to}?" if self.moved_to else ""
        return f"{self.anchor} {self.state}{hint}"


class Drift(NamedTuple):
    anchors: tuple[AnchorState, ...] = ()

    @property
    def stale(self) -> bool:
        return any(anchor.state != "current" for anchor in self.anchors)

    def __str__(self) -> str:
        return "; ".join(str(anchor) for anchor in self.anchors if anchor.state != "current")

    def to_json(self) -> Json:
        return {"stale": self.stale, "anchors": [anchor._asdict() for anchor in self.anchors]}


class Doubt(NamedTuple):
    memory: Memory
    anchors: tuple[AnchorState, ...]
    """Those that changed or went missing."""


class Code:
    """The project's code as one command sees it. Close it when done."""

    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.main
        self.repository = self.folder.repository
        self.tree = WorkTree(self.folder)
        self.fingerprints = Fingerprints(self.folder)
        self._current: dict[Anchor, str] = {}
        self._commits: dict[str, Tree] = {}

    def drift(self, memory: Memory) -> Drift:
        """A global memory is about no one repository, so it never drifts."""
        if not memory.anchors or memory.scope is not Scope.PROJECT:
            return Drift()
        earlier = stamped(memory) or self._from_history(memory) or [None] * len(memory.anchors)
        pairs = zip(memory.anchors, earlier, strict=True)
        return Drift(tuple(self.state(text, before, self.now(text)) for text, before in pairs))

    def now(self, text: str) -> str:
        anchor = parse_anchor(text)
        if anchor not in self._current:
            self._current[anchor] = self.fingerprints.of(self.tree, anchor)
        return self._current[anchor]

    def at(self, commit: str, text: str) -> str:
        assert self.repository
        if commit not in self._commits:
            blobs = self.repository.tree(commit)
            self._commits[commit] = GitTree(self.folder, self.repository, blobs)
        return self.fingerprints.of(self._commits[commit], parse_anchor(text))

    def state(self, text: str, before: str | None, after: str) -> AnchorState:
        if after == MISSING:
            return AnchorState(text, "missing", self.successor(parse_anchor(text)))
        return AnchorState(text, "current" if before in (None, after) else "changed")

    def successor(self, anchor: Anchor) -> str | None:
        """What a dead anchor has probably become."""
        from difflib import get_close_matches

        if anchor.is_glob or not anchor.is_inside:
            return None
        if self.tree.covered(anchor) == [anchor.path]:
            symbols = self.fingerprints.code(self.tree, anchor.path).symbols or ()
            names = get_close_matches(anchor.symbol, [symbol.name for symbol in symbols], 1)
            return f"{anchor.path}#{names[0]}" if names else None
        path = moved_to(self.repository, self.tree, anchor.path)
        return path and str(anchor._replace(path=path))

    def close(self) -> None:
        self.fingerprints.close()

    @cached_property
    def _git_stamp(self) -> object:
        return self.repository and self.repository.stamp()

    def _from_history(self, memory: Memory) -> Sequence[str | None] | None:
        def look() -> list[str] | None:
            with suppress(EngramError):
                commit = self.repository and _last_stated(
                    self.repository, self.folder.prefix, memory
                )
                return [self.at(commit, text) for text in memory.anchors] if commit else None
            return None

        return self.fingerprints.remembered((self._git_stamp, memory.path, statement(memory)), look)


def with_drift(workspace: Workspace, hits: Sequence[Hit]) -> list[Hit]:
    with closing(Code(workspace)) as code:
        drifts = [code.drift(hit.memory) for hit in hits]
    return [
        replace(hit, drift=drift, marks=hit.marks + ("drifted",) * drift.stale)
        for hit, drift in zip(hits, drifts, strict=True)
    ]


def dead_references(workspace: Workspace) -> list[Problem]:
    """Warnings for active memories' dead anchors, and dead paths that their bodies name."""
    snapshot, now = workspace.snapshot(quiet=True), workspace.seconds()
    cards = [card for card in snapshot.active(now) if card.scope == Scope.PROJECT]
    with closing(Code(workspace)) as code:
        return [found for card in cards for found in _dead(code, snapshot.memory(card, now))]


def put_in_doubt(
    workspace: Workspace, snapshot: Snapshot, base: str, head: str | None
) -> list[Doubt]:
    """The snapshot's memories whose code changed from one commit to another, or to the work
    tree, and which have not been updated or verified since that change."""
    now, doubts = workspace.seconds(), []
    with closing(Code(workspace)) as code:
        for card in snapshot.active(now) if code.repository else ():
            if not card.anchors or card.scope != Scope.PROJECT:
                continue
            memory = snapshot.memory(card, now)
            before = [code.at(base, text) for text in card.anchors]
            after = [code.at(head, text) if head else code.now(text) for text in card.anchors]
            if before == after:
                continue
            known = stamped(memory) or _known_by_hand(code, memory, head) or after
            states = [
                code.state(text, old, new)
                for text, old, new, seen in zip(card.anchors, before, after, known, strict=True)
                if old != new and (new != seen or new == MISSING)
            ]
            doubts += [Doubt(memory, tuple(states))] if states else []
    return doubts


def _known_by_hand(code: Code, memory: Memory, head: str | None) -> list[str] | None:
    assert code.repository
    commit = _last_stated(code.repository, code.folder.prefix, memory, head)
    return [code.at(commit, text) for text in memory.anchors] if commit else None


def _last_stated(
    repository: Repository, prefix: str, memory: Memory, start: str | None = None
) -> str | None:
    """The commit that made the memory say what it says. None if that is not committed yet."""
    from engram_md.memory.parse import parse

    def says_the_same(data: bytes | None) -> bool:
        with suppress(FormatError):
            return bool(data) and statement(parse(data or b"", memory.path).memory) == wanted
        return False

    wanted, found = statement(memory), None
    revision, path, store = start or repository.resolve(), prefix + memory.path, [prefix or "."]
    if revision and not start:
        path = next(
            (c.old_path for c in repository.diff([revision], store) if c.path == path), path
        )
    for _ in range(_MAX_RENAMES):
        commits = [c for c in repository.log(revision, [path]) if c.changes] if revision else []
        blobs = repository.blobs(commit.changes[0].blob for commit in commits)
        for commit in commits:
            if not says_the_same(blobs.get(commit.changes[0].blob)):
                return found
            found = commit.sha
        if not commits or not commits[-1].parents:
            return found
        revision = commits[-1].parents[0]
        changes = repository.diff([revision, commits[-1].sha], store)
        if not (renamed := [c.old_path for c in changes if c.status == "R" and c.path == path]):
            return found
        path = renamed[0]
    return found


def _dead(code: Code, memory: Memory) -> Iterator[Problem]:
    dead = [("anchor", text) for text in memory.anchors if code.now(text) == MISSING]
    for path in dict.fromkeys(_NAMED_PATH.findall(memory.body) if "/" in memory.body else ()):
        # Only a path under a folder that the repository has is taken to be the repository's.
        is_ours = (
            parse_anchor(path).is_inside and (code.tree.root / path.partition("/")[0]).is_dir()
        )
        if is_ours and not (code.tree.root / path).exists():
            dead.append(("path", path))
    if not dead:
        return
    data = code.folder.read(memory.path) or b""
    lines, body_start = decode_text(data).split("\n"), read_document(data).body_start
    for kind, text in dead:
        first = body_start if kind == "path" else 0
        number = next((n for n, line in enumerate(lines) if n >= first and text in line), 0)
        anchor = parse_anchor(text)
        cause = "names nothing in the repository" if anchor.is_inside else "leaves the repository"
        successor = code.successor(anchor)
        hint = f"; it may now be {successor}" if successor else ""
        yield Problem(
            memory.path, number + 1, f"dead {kind}: {text} {cause}{hint}", Severity.WARNING
        )
