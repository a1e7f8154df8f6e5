"""`decay`: ages a store in one commit. It asks no approval, since it changes no meaning."""

import gc
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from engram_md.errors import FormatError
from engram_md.lifecycle import gate, marks
from engram_md.lifecycle.ageing import Ageing, Ruling
from engram_md.lifecycle.past import Past
from engram_md.lifecycle.plan import Plan
from engram_md.lifecycle.skim import Skimmed, skim
from engram_md.memory.model import Status, without_stale_tag
from engram_md.memory.patch import patch_read
from engram_md.memory.retention import DAY
from engram_md.memory.text import clip, counted
from engram_md.repo import usage
from engram_md.repo.change import Change, Edit
from engram_md.repo.folder import Folder
from engram_md.repo.journal import Event, Use
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace

HEADINGS = {
    "decayed": "Decayed",
    "expired": "Expired",
    "revived": "Revived",
    "stale": "Tagged stale",
    "verified": "No longer stale",
    "used": "Use recorded",
}
# In a commit message, git hosts act on `fixes #1`, `@name` and `[skip ci]`.
_HOST_COMMAND = re.compile(r"[#!](?=\d)|@(?=\w)|\[(?=(?:skip|no|ci|actions) )|/(?=issues/\d)", re.I)


class Aged(NamedTuple):
    """One thing that happened to one memory. `kind` is a key of `HEADINGS`."""

    kind: str
    id: str
    path: str
    title: str
    reason: str
    retention: float | None


@dataclass(frozen=True)
class Decayed:
    changes: Sequence[Aged]
    dormant: bool
    """No use was recorded lately, so nothing was marked decayed."""
    commit: str | None = None
    dry_run: bool = False

    @property
    def text(self) -> str:
        lines = [_listing(self.changes) or "Nothing to age."]
        lines += [f"Committed {self.commit[:9]}."] if self.commit else []
        lines += ["Dry run: nothing was written."] if self.dry_run and self.changes else []
        return "\n\n".join(lines)

    def to_json(self) -> Json:
        ids = {kind: [c.id for c in self.changes if c.kind == kind] for kind in HEADINGS}
        return {**vars(self), "changes": [change._asdict() for change in self.changes], **ids}


class _File(NamedTuple):
    edit: Edit
    changes: list[Aged]


def decay(
    workspace: Workspace, scope: str | None, dry_run: bool, commit: bool, force: bool
) -> Decayed:
    folder, settings = workspace.folder(scope), workspace.settings(scope or "project")
    with folder.lock(), _without_collection():
        folder.gather_journals()
        memories, now = skim(folder, workspace.warn), workspace.seconds()
        uses, past = usage.all_use(folder, workspace.warn), Past(folder, now)
        is_dormant = not force and _is_dormant(memories, uses, now - settings.dormant_days * DAY)
        _explain_limits(workspace, folder, is_dormant and bool(memories), settings.dormant_days)
        rulings = Ageing(settings, uses, past, now, is_dormant).rulings(memories)
        files = [file for ruling in rulings if (file := _aged(workspace, ruling))]
        changes = [change for file in files for change in file.changes]
        if dry_run:
            return Decayed(changes, is_dormant, dry_run=True)
        commit = commit and folder.repository is not None
        # Committing these would sweep up someone's unfinished edits.
        held = [file for file in files if commit and file.edit.path in past.uncommitted]
        rest = [file for file in files if not (commit and file.edit.path in past.uncommitted)]
        written = gate.carry_out(workspace, _plan(folder, rest), commit)
        if held:
            gate.carry_out(workspace, _plan(folder, held), False)
            workspace.warn(
                f"written but not committed, for having uncommitted edits: {held[0].edit.path}"
                + (f" and {len(held) - 1:,} more" if held[1:] else "")
            )
    return Decayed(changes, is_dormant, written.commit)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Headers hold no cycles, and the collector would walk them all again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_dormant(memories: Sequence[Skimmed], uses: Mapping[str, Use], since: float) -> bool:
    times = [
        *(use.last for use in uses.values()),
        *(memory.last_access or 0 for memory in memories),
    ]
    return max(times, default=0) <= since


def _explain_limits(workspace: Workspace, folder: Folder, is_dormant: bool, days: int) -> None:
    if is_dormant:
        workspace.warn(
            f"no use has been recorded for {counted(days, 'day')}, so nothing is marked decayed: "
            "the project is dormant, or nobody runs 'engram-md sync'; --force overrides"
        )
    if folder.repository is None:
        workspace.warn("outside git, an edit counts as an update only if it changes `updated`")
    elif folder.repository.is_shallow:
        workspace.warn(
            "history is incomplete in this shallow clone, so no memory is aged past the first "
            "commit that it has; run 'git fetch --unshallow'"
        )


def _aged(workspace: Workspace, ruling: Ruling) -> _File | None:
    """None for a file that cannot be rewritten, which must not hold up the rest."""
    memory, folder = ruling.file, workspace.folder(ruling.file.scope)
    if (folder.root / memory.path).is_symlink():
        workspace.warn(f"{memory.path} is a link, so it is not aged")
        return None
    before = memory.data
    fields, body = ({} if memory.has_id else {"id": memory.id}) | ruling.fields, None
    try:
        if fields.get("status") is Status.DECAYED:
            fields |= marks.decayed(memory.status_text)
        elif fields.get("status") is Status.ACTIVE:
            fields |= marks.revived(before)
        if ruling.tag:
            fields |= marks.tagged(memory.header, memory.title)
        elif ruling.tag is not None:
            title, body = marks.untagged(before)
            fields |= title
        after = patch_read(memory.document, memory.header, fields, body) or before
    except FormatError as error:
        workspace.warn(f"{memory.path}:{error.line}: not aged: {error}")
        return None
    name = without_stale_tag(memory.title)
    changes = [
        Aged(f.kind, memory.id, memory.path, name, f.reason, f.retention) for f in ruling.findings
    ]
    return _File(Edit(memory.path, before, after, memory.id), changes)


def _plan(folder: Folder, files: Sequence[_File]) -> Plan:
    changes = [change for file in files for change in file.changes]
    counts = Counter(change.kind for change in changes)
    subject = "Decay: " + ", ".join(f"{counts[kind]:,} {kind}" for kind in HEADINGS if counts[kind])
    details = _HOST_COMMAND.sub(r"\g<0> ", _listing(changes))
    events = tuple(
        Event(c.kind, {"id": c.id, "title": c.title, "reason": c.reason} | _retention(c))
        for c in changes
        if c.kind != "used"
    )
    change = Change(folder.scope, tuple(file.edit for file in files), subject, details)
    return Plan(change, (), events=events)


def _retention(change: Aged) -> dict[str, float]:
    return {} if change.retention is None else {"retention": change.retention}


def _listing(changes: Sequence[Aged]) -> str:
    lines: dict[str, list[str]] = {kind: [] for kind in HEADINGS}
    for change in changes:
        lines[change.kind].append(f"- [mem:{change.id}] {clip(change.title, 80)} ({change.reason})")
    return "\n\n".join(
        "\n".join([f"{HEADINGS[k]}:", *found]) for k, found in lines.items() if found
    )
