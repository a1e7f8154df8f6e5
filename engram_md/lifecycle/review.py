"""What people do with the inbox: list, accept and reject proposals, and leave notes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engram_md.errors import ConflictError, EngramError, NotFoundError
from engram_md.lifecycle import gate, inbox
from engram_md.lifecycle.gate import Written
from engram_md.lifecycle.inbox import Proposal
from engram_md.lifecycle.init import create_store
from engram_md.lifecycle.plan import Effect, Plan
from engram_md.memory.dates import format_day, format_time
from engram_md.memory.document import read_document
from engram_md.memory.fields import bare_id
from engram_md.memory.model import Scope
from engram_md.memory.patch import patch
from engram_md.memory.secrets import mask
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace


@dataclass(frozen=True)
class Pending:
    proposal: Proposal
    plan: Plan
    """Against the files as they are now."""
    outdated: Sequence[str]
    """Files that have changed since it was proposed. It can then only be rejected."""

    @property
    def id(self) -> str:
        return self.proposal.id

    def to_json(self) -> Json:
        change = self.plan.change
        return {
            "id": self.id,
            "created": format_time(self.proposal.created),
            "scope": change.scope,
            "subject": change.subject,
            "title": self.plan.effects[0].title if self.plan.effects else change.subject,
            "paths": [edit.path for edit in change.edits],
            "outdated": bool(self.outdated),
            "related": [r._asdict() for effect in self.plan.effects for r in effect.related],
            "diff": change.diff(),
        }


@dataclass(frozen=True)
class Proposals:
    proposals: Sequence[Pending]

    @property
    def text(self) -> str:
        blocks = [
            f"Proposal {p.id}, {format_day(p.proposal.created)}: {p.plan.change.subject}"
            + " (outdated)" * bool(p.outdated)
            + f"\n{p.plan.change.diff()}"
            for p in self.proposals
        ]
        how = "Decide with: engram-md review --accept ID, or --reject ID"
        return "\n\n".join([*blocks, how]) if blocks else "No proposals."

    def to_json(self) -> Json:
        return {"proposals": [pending.to_json() for pending in self.proposals]}


def pending(workspace: Workspace) -> Proposals:
    return Proposals(
        [
            Pending(proposal, *inbox.current_plan(folder, proposal))
            for folder in workspace.folders.values()
            for proposal in inbox.proposals(workspace, folder)
        ]
    )


def accept(workspace: Workspace, reference: str, note: str, commit: bool | None) -> Written:
    folder = workspace.folder(_find(workspace, reference).plan.change.scope)
    with folder.lock():
        found = _find(workspace, reference)
        if found.outdated:
            raise ConflictError(
                f"{found.outdated[0]} has changed since proposal {found.id} was made; "
                "reject the proposal and make the change again"
            )
        written = gate.carry_out(workspace, _noted(found.plan, mask(note)), commit)
        inbox.withdraw(folder, found.proposal)
    return written


def reject(workspace: Workspace, reference: str) -> Written:
    found = _find(workspace, reference)
    inbox.withdraw(workspace.folder(found.plan.change.scope), found.proposal)
    return gate.decline(workspace, found.plan, "rejected in review")


def observe(workspace: Workspace, text: str, scope: str | None, label: str) -> Written:
    folder = workspace.folder(scope)
    if folder.scope is Scope.GLOBAL:
        create_store(workspace, folder)
    path = inbox.keep_note(workspace, folder, text, label)
    return Written((Effect("created", path=path, title=path),), folder.root, folder.scope)


def with_note(body: str, note: str) -> str:
    return f"{body.rstrip()}\n\nNote: {note}" if note else body


def noted(data: bytes, note: str) -> bytes:
    return patch(data, {}, with_note(read_document(data).body, note))


def _noted(plan: Plan, note: str) -> Plan:
    if not note:
        return plan
    paths = {effect.path for effect in plan.effects}
    edits = tuple(
        edit._replace(after=noted(edit.after, note))
        if edit.after is not None and edit.path in paths
        else edit
        for edit in plan.change.edits
    )
    details = with_note(plan.change.details, note).strip()
    return replace(plan, change=replace(plan.change, edits=edits, details=details))


def _find(workspace: Workspace, reference: str) -> Pending:
    """By its own id, the start of that, or the id of a memory that it is about."""
    name = bare_id(reference)
    waiting = pending(workspace).proposals
    found = [p for p in waiting if name and p.id.startswith(name)]
    found = found or [p for p in waiting if any(effect.id == name for effect in p.plan.effects)]
    if not found:
        raise NotFoundError(f"no proposal has the id '{name}'; list them with 'engram-md review'")
    if len(found) > 1:
        raise EngramError(f"'{name}' could mean proposals {', '.join(p.id for p in found)}")
    return found[0]
