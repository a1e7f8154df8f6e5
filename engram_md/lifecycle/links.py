"""References between memories: supersession, dependencies and citations."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from engram_md.errors import EngramError
from engram_md.index.cards import Card
from engram_md.lifecycle.plan import Planner
from engram_md.memory.model import Scope, Status
from engram_md.memory.text import find_links
from engram_md.retrieval.targets import from_the_top


def resolved(planner: Planner, fields: dict[str, Any], text: str | None) -> dict[str, Any]:
    """The fields with each reference as a whole id, which is pinned in the file it names."""
    fields = dict(fields)
    if fields.get("depends_on"):
        fields["depends_on"] = [planner.pin(planner.find(name)) for name in fields["depends_on"]]
    if fields.get("relations"):
        fields["relations"] = [
            relation._replace(target=planner.pin(planner.find(relation.target)))
            for relation in fields["relations"]
        ]
    if fields.get("anchors") and planner.scope is Scope.PROJECT:
        fields["anchors"] = tuple(
            from_the_top(planner.workspace, text) for text in fields["anchors"]
        )
    for _, target in find_links(text or ""):
        if card := planner.snapshot.get(planner.scope, target):
            with suppress(EngramError):  # A citation is no reason to refuse a save.
                planner.pin(card)
    return fields


def supersede(planner: Planner, old: Card, new: Card, reason: str = "") -> bool:
    """Points each at the other and retires the old one. False when that was so already."""
    if old.id == new.id:
        raise EngramError(f"{old.id} cannot supersede itself")
    if old.id in _successors(planner, new):
        raise EngramError(
            f"{old.id} already supersedes {new.id}, so this would make a cycle; "
            f"run 'engram-md restore {new.id}' first"
        )
    older = _joined(planner.memory(new).supersedes, old.id)
    newer = _joined(planner.memory(old).superseded_by, new.id)
    changed = planner.change(new, {"supersedes": older}, touch=False)
    # `updated` stays: it dates what the memory says, and that has not changed.
    retired = {"status": Status.SUPERSEDED, "superseded_by": newer}
    changed |= planner.change(old, retired, touch=False)
    if changed:
        planner.note("superseded", old, reason or f"superseded by {new.id}", by=new.id)
    return changed


def _successors(planner: Planner, card: Card) -> set[str]:
    """Everything that supersedes the memory, directly or not, this plan's edits included."""
    planned = {found.id: found for found in planner.planned}
    seen: set[str] = set()
    pending = [card]
    while pending:
        current = pending.pop()
        for successor in planner.snapshot.successors(planned.get(current.id, current)):
            found = planned.get(successor) or planner.snapshot.get(planner.scope, successor)
            pending += [found] if found and successor not in seen else []
            seen.add(successor)
    return seen


def _joined(ids: Iterable[str], another: str) -> list[str]:
    return list(dict.fromkeys([*ids, another]))
