"""`lint`: everything that is wrong in one store, by file and line. It loads no model."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engram_md.checks.lint_code import dead_references
from engram_md.checks.lint_file import check_file, fixed
from engram_md.checks.lint_imports import outdated_imports, served_twice
from engram_md.checks.lint_links import References
from engram_md.checks.lint_targets import LinkTargets
from engram_md.errors import FormatError
from engram_md.gate.planner import Plan
from engram_md.gate.submit import Approval, Policy, submit
from engram_md.index.layers import path_from
from engram_md.memory.annotations import as_annotations
from engram_md.memory.model import Problem, Scope, Severity
from engram_md.memory.text import HasHints, Json, counted
from engram_md.repo.change import Change, Edit
from engram_md.repo.folder import Folder, scan
from engram_md.repo.private import contained
from engram_md.workspace import Workspace, retried


@dataclass(frozen=True)
class Linted(HasHints):
    problems: Sequence[Problem]
    files: int
    fixed: Sequence[str]
    from_here: str
    """What goes before a problem's path to reach the file from the current folder."""
    from_top: str
    """The same from the top of the repository."""

    @property
    def errors(self) -> int:
        return sum(problem.severity is Severity.ERROR for problem in self.problems)

    @property
    def text(self) -> str:
        lines = [f"Fixed {self.from_here}{path}" for path in self.fixed]
        lines += [
            f"{posixpath.normpath(self.from_here + path)}:{line}: {severity}: {message}"
            for path, line, message, severity in self.problems
        ]
        return "\n".join([*lines, self._totals])

    @property
    def annotations(self) -> str:
        """As GitHub's workflow commands."""
        placed = [
            p._replace(path=posixpath.normpath(self.from_top + p.path)) for p in self.problems
        ]
        return as_annotations(placed, self._totals)

    def to_json(self) -> Json:
        return {
            "problems": [problem._asdict() for problem in self.problems],
            "errors": self.errors,
            "warnings": len(self.problems) - self.errors,
            "files": self.files,
            "fixed": self.fixed,
        }

    @property
    def _totals(self) -> str:
        warnings = counted(len(self.problems) - self.errors, "warning")
        found = f"{counted(self.errors, 'error')}, {warnings}" if self.problems else "No problems"
        return f"{found} in {counted(self.files, 'file')}."


@retried
def lint(workspace: Workspace, fix: bool, scope: str | None) -> Linted:
    folder = workspace.writable(scope) if fix else workspace.folder(scope)
    workspace.snapshot(quiet=True)  # First, since it settles any write that was interrupted.
    workspace.settings(folder.scope)  # Settings that cannot be read stop every other command.
    files, problems = _read_all(folder)
    mended = _fix(workspace, folder, files) if fix else {}
    files |= mended
    snapshot, now = workspace.snapshot(quiet=True), workspace.seconds()
    problems += _unreadable(snapshot.problems(now), workspace, folder)
    flaws = [flaw for path, data in files.items() for flaw in check_file(path, data)]
    targets = LinkTargets(folder.root, folder.repository)
    flaws += References(snapshot, folder.scope, targets).flaws(files, now)
    included = set()
    if folder.scope is Scope.PROJECT:
        flaws += dead_references(workspace)
        problems += [*_about_included(workspace, folder), *served_twice(workspace, folder)]
        included = {card.file for card in snapshot.cards if card.is_included and not card.home}
    problems += [*(flaw.problem for flaw in flaws), *outdated_imports(workspace, folder, files)]
    from_here = _from(workspace.caller.cwd, folder.root)
    count = len(files) + len(included)
    return Linted(sorted(set(problems)), count, [*mended], from_here, folder.prefix)


def _read_all(folder: Folder) -> tuple[dict[str, bytes], list[Problem]]:
    listing, files = scan(str(folder.root)), {}
    for path in sorted(listing.stamps):
        with suppress(FormatError):  # The snapshot names these.
            if (data := folder.read(path)) is not None:
                files[path] = data
    return files, listing.problems


def _unreadable(problems: list[Problem], workspace: Workspace, folder: Folder) -> list[Problem]:
    """The snapshot's errors in this store. It gives those of other stores a full path."""
    errors = [problem for problem in problems if problem.severity is Severity.ERROR]
    if folder is workspace.main:
        return [problem for problem in errors if not os.path.isabs(problem.path)]
    return [
        problem._replace(path=Path(problem.path).relative_to(folder.root).as_posix())
        for problem in errors
        if Path(problem.path).is_relative_to(folder.root)
    ]


def _about_included(workspace: Workspace, folder: Folder) -> list[Problem]:
    """What could not be read or understood. How such files are written is their owner's affair."""
    if not workspace.settings().include:
        return []
    catalog = workspace.included(folder)
    return [
        problem._replace(path=path_from(folder.root, folder.top, problem.path))
        for problem in (*catalog.problems, *catalog.notes)
    ]


def _fix(workspace: Workspace, folder: Folder, files: dict[str, bytes]) -> dict[str, bytes]:
    """Never commits, since it may be running inside a pre-commit hook."""
    cards = workspace.snapshot(quiet=True).own.cards
    ids = {card.path: card.id for card in cards if card.scope == folder.scope}
    mended = {
        path: after
        for path, data in files.items()
        if (after := fixed(data)) != data and contained(folder.root, folder.root / path)
    }
    edits = tuple(Edit(path, files[path], data, ids.get(path, "")) for path, data in mended.items())
    change = Change(folder.scope, edits, "Fix what lint found")
    if edits:  # Else it would wait for the lock of the very write whose hook runs it.
        plan, approval = Plan(change, ()), Approval(commit=False)
        submit(workspace, folder.scope, lambda _: plan, approval, Policy.WRITE)
    return mended


def _from(here: Path, root: Path) -> str:
    here = here.resolve()
    shown = (root.relative_to(here) if root.is_relative_to(here) else root).as_posix()
    return "" if shown == "." else shown + "/"
