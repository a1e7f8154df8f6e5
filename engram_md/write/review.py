"""`review`: lists, accepts and rejects proposals, whole or memory by memory."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from engram_md.caller import Caller
from engram_md.errors import ConflictError, EngramError, NotFoundError, UsageError
from engram_md.gate import inbox
from engram_md.gate.bodies import file_with_note, with_note
from engram_md.gate.entities import without_second_entities
from engram_md.gate.inbox import Proposal
from engram_md.gate.planner import Plan
from engram_md.gate.submit import Approval, Written, decline, describe, submit
from engram_md.memory.dates import format_day, format_time
from engram_md.memory.document import decode_text, with_gaps
from engram_md.memory.model import Scope
from engram_md.memory.readers import bare_id
from engram_md.memory.text import HasHints, Json, counted
from engram_md.repo.change import Change, Edit
from engram_md.repo.folder import Folder
from engram_md.repo.machine_paths import portable
from engram_md.secrets.mask import mask
from engram_md.stores.folders import Folders
from engram_md.stores.open import OpenStores
from engram_md.stores.view import View

_WHOLE = ""


@dataclass(frozen=True)
class PendingProposal:
    proposal: Proposal
    plan: Plan
    """The plan is made against the files as they are now."""
    outdated: Sequence[str]
    """These files have changed since the proposal was made, so it cannot be accepted."""

    @property
    def id(self) -> str:
        return self.proposal.id

    @property
    def heading(self) -> str:
        """Gives the subject, and what accepting it does that the diff does not show."""
        overridden = (old for effect in self.plan.effects for old in effect.overrides)
        return "\n".join([self.plan.change.subject, *(f"It switches off {o}" for o in overridden)])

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
            "overrides": [old for effect in self.plan.effects for old in effect.overrides],
            "diff": change.diff(),
        }


@dataclass(frozen=True)
class Proposals(HasHints):
    proposals: Sequence[PendingProposal]

    @property
    def text(self) -> str:
        blocks = [
            f"Proposal {p.id}, {format_day(p.proposal.created)}: {p.heading}"
            + (" (outdated)" if p.outdated else "")
            + f"\n{p.plan.change.diff()}"
            for p in self.proposals
        ]
        how = "Decide with: engram-md review --accept ID, or --reject ID"
        if any(len(_members(p.plan)) > 1 for p in self.proposals):
            how += "\nIn a batch, the id of a memory decides that one alone."
        return "\n\n".join([*blocks, how]) if blocks else "No proposals."

    def to_json(self) -> Json:
        return {"proposals": [pending.to_json() for pending in self.proposals]}


def pending(folders: Folders, caller: Caller) -> Proposals:
    return Proposals(_waiting(caller, [*folders.by_scope, *folders.above()]))


def _waiting(caller: Caller, folders: Iterable[Folder]) -> list[PendingProposal]:
    return [
        PendingProposal(proposal, *inbox.current_plan(folder, proposal))
        for folder in folders
        for proposal in inbox.proposals(caller, folder)
    ]


def decide(
    stores: OpenStores,
    accept: Sequence[str],
    reject: Sequence[str],
    note: str,
    commit: bool | None,
) -> Written:
    """Accepts and rejects all that is named, or nothing. Each store gets at most one change."""
    if not (accept or reject):
        raise UsageError("name a proposal to accept or to reject")
    stores = _where_proposed(stores, accept, reject)
    scopes = {decision.scope for decision in _decisions(stores, accept, reject)}
    folders = {scope: stores.writable(scope) for scope in sorted(scopes)}
    with ExitStack() as locks:
        for folder in folders.values():
            locks.enter_context(folder.lock())
        decisions = _decisions(stores, accept, reject)
        view = stores.view(quiet=True)
        for decision in decisions:
            _refuse_misfit(view, decision)
        plans = {
            scope: without_second_entities(view, _joined(parts))
            for scope in folders
            if (parts := [d.accepted for d in decisions if d.accepted and d.scope is scope])
        }
        results = []
        for scope, folder in folders.items():
            if scope in plans:
                noted = _noted(plans[scope], portable(mask(note), folder))
                results.append(_accept(stores, noted, commit))
            for decision in (d for d in decisions if d.scope is scope):
                if decision.undecided and decision.undecided.change.edits:
                    rest = replace(decision.proposal, plan=decision.undecided)
                    inbox.keep(stores.caller, folder, rest)
                else:
                    inbox.withdraw(stores.caller, folder, decision.proposal)
    results += [decline(stores, d.rejected, "rejected in review") for d in decisions if d.rejected]
    effects = tuple(effect for written in results for effect in written.effects)
    return replace(results[0], effects=effects)


def _where_proposed(stores: OpenStores, accept: Sequence[str], reject: Sequence[str]) -> OpenStores:
    """Finds the store that has the proposals. A change to a store further up waits there."""
    for there in (stores, *(stores.at(above.root) for above in stores.folders.above())):
        with suppress(NotFoundError):
            _decisions(there, accept, reject)
            return there
    return stores


def _accept(stores: OpenStores, plan: Plan, commit: bool | None) -> Written:
    approval = Approval(yes=True, commit=commit)
    return submit(stores, plan.change.scope, lambda *_: plan, approval)


def _noted(plan: Plan, note: str) -> Plan:
    if not note:
        return plan
    paths = {effect.path for effect in plan.effects}
    edits = tuple(
        edit._replace(after=file_with_note(edit.after, note))
        if edit.after is not None and edit.path in paths
        else edit
        for edit in plan.change.edits
    )
    details = with_note(plan.change.details, note).strip()
    return replace(plan, change=replace(plan.change, edits=edits, details=details))


class _Decision(NamedTuple):
    """Holds one proposal in the parts that it falls into."""

    proposal: Proposal
    accepted: Plan | None
    rejected: Plan | None
    undecided: Plan | None

    @property
    def scope(self) -> Scope:
        return self.proposal.plan.change.scope


def _decisions(stores: OpenStores, accept: Sequence[str], reject: Sequence[str]) -> list[_Decision]:
    waiting = _waiting(stores.caller, stores.folders.by_scope)
    accepting, rejecting = (_named(waiting, names) for names in (accept, reject))
    return [
        _decision(found, accepting.get(number), rejecting.get(number))
        for number, found in enumerate(waiting)
        if number in accepting or number in rejecting
    ]


def _named(waiting: Sequence[PendingProposal], references: Sequence[str]) -> dict[int, set[str]]:
    """Gives, for each proposal, the ids of its memories that are named, or `_WHOLE` for all."""
    named: dict[int, set[str]] = {}
    for name in map(bare_id, references):
        found = {n: _WHOLE for n, p in enumerate(waiting) if name and p.id.startswith(name)}
        found = found or {n: name for n, p in enumerate(waiting) if name in _members(p.plan)}
        if not found:
            raise NotFoundError(
                f"no proposal has the id '{name}'; list them with 'engram-md review'"
            )
        if len(found) > 1:
            ids = ", ".join(waiting[number].id for number in found)
            raise EngramError(f"'{name}' could mean proposals {ids}")
        for number, member in found.items():
            named.setdefault(number, set()).add(member)
    return named


def _decision(
    found: PendingProposal, accept: set[str] | None, reject: set[str] | None
) -> _Decision:
    """`--accept BATCH --reject ONE` accepts the others, and the reverse rejects them."""
    accept, reject, everything = accept or set(), reject or set(), _members(found.plan) or {_WHOLE}
    if accept & reject:
        raise UsageError(f"proposal {found.id} cannot be both accepted and rejected")
    if _WHOLE in accept:
        accept = everything - reject
    elif _WHOLE in reject:
        reject = everything - accept
    plan, shares = found.plan, (accept, reject, everything - accept - reject)
    accepted, rejected, undecided = (_part_of(plan, ids) if ids else None for ids in shares)
    paths = {edit.path for edit in accepted.change.edits} if accepted else set()
    if outdated := paths.intersection(found.outdated):
        raise ConflictError(
            f"{min(outdated)} has changed since proposal {found.id} was made; "
            "accept it on the branch where it was made, or reject it and make the change again"
        )
    _refuse_dangling(accepted, [rejected, undecided])
    _refuse_dangling(undecided, [rejected])
    return _Decision(
        found.proposal, accepted, rejected, undecided and _without_edits(undecided, paths)
    )


def _refuse_misfit(view: View, decision: _Decision) -> None:
    if decision.accepted and (why := inbox.misfit(view, decision.proposal, decision.accepted)):
        raise ConflictError(
            f"proposal {decision.proposal.id} {why}; accept it on the branch where it was made, "
            "or reject it and make the change again"
        )


def _joined(plans: Sequence[Plan]) -> Plan:
    if len(plans) == 1:
        return plans[0]
    edits: dict[str, Edit] = {}
    for edit in (edit for plan in plans for edit in plan.change.edits):
        if edits.setdefault(edit.path, edit) != edit:
            raise ConflictError(f"two of these proposals change {edit.path}; accept only one")
    details = "\n".join(plan.change.details or plan.change.subject for plan in plans)
    subject = f"Accept {counted(len(plans), 'proposal')}"
    return Plan(
        Change(plans[0].change.scope, tuple(edits.values()), subject, details),
        tuple(effect for plan in plans for effect in plan.effects),
        events=tuple(event for plan in plans for event in plan.events),
    )


def _members(plan: Plan) -> set[str]:
    """Gives the ids of the memories that a plan is about."""
    return {effect.id for effect in plan.effects if effect.id}


def _part_of(plan: Plan, ids: Collection[str]) -> Plan:
    """Cuts a plan down to some memories and the edits that they bring, such as retiring another."""
    everything = _members(plan)
    if everything.issubset(ids):
        return plan
    own = [edit for edit in plan.change.edits if edit.id in ids]
    edits = tuple(
        edit
        for edit in plan.change.edits
        if edit in own or (edit.id not in everything and any(_names(o, edit.id) for o in own))
    )
    effects = tuple(effect for effect in plan.effects if effect.id in ids)
    touched = {edit.id for edit in edits}
    change = replace(
        plan.change,
        edits=edits,
        subject=f"{plan.change.subject.partition(' ')[0]} {counted(len(effects), 'memory')}",
        details="\n".join(
            line for e in effects for line in describe(replace(e, related=(), overrides=()))
        ),
    )
    events = tuple(event for event in plan.events if event.details.get("id") in touched)
    return replace(plan, change=change, effects=effects, events=events)


def _without_edits(plan: Plan, paths: Collection[str]) -> Plan:
    """Drops from a plan the edits that another part has made already."""
    edits = tuple(edit for edit in plan.change.edits if edit.path not in paths)
    return replace(plan, change=replace(plan.change, edits=edits))


def _refuse_dangling(part: Plan | None, left_out: Iterable[Plan | None]) -> None:
    """A part cannot stand if it refers to a memory that only another part would create."""
    if part is None:
        return
    theirs = (edit for other in left_out if other for edit in other.change.edits)
    unborn = [e.id for e in theirs if e.id and e.before is None and e not in part.change.edits]
    for edit in part.change.edits:
        if needed := next((name for name in unborn if _names(edit, name)), None):
            raise EngramError(
                f"{edit.id} refers to {needed} of the same batch, so nothing was decided; "
                "name both, or accept the batch and then forget one"
            )


def _names(edit: Edit, memory_id: str) -> bool:
    return memory_id in decode_text(with_gaps(edit.after or b""))
