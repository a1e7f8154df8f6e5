"""Finds the memories that a change takes out of force without touching their files."""

from collections.abc import Iterator
from dataclasses import replace

from engram_md.gate.planner import Plan, gated_as
from engram_md.index.cards import Card, read_file
from engram_md.memory.model import Scope
from engram_md.repo.change import Change
from engram_md.stores.view import View


def with_overrides(view: View, plan: Plan) -> Plan:
    """Adds to each effect of a plan the gated memories that it switches off."""
    if not (found := list(_overridden(view, plan.change))):
        return plan
    effects = tuple(
        replace(effect, overrides=tuple(_named(old) for new, old in found if new.id == effect.id))
        for effect in plan.effects
    )
    return replace(plan, effects=effects)


def _overridden(view: View, change: Change) -> Iterator[tuple[Card, Card]]:
    """Yields pairs of a memory that is written and a gated one whose place it takes."""
    if change.scope is not Scope.PROJECT or not (claimants := list(_claimants(change))):
        return
    snapshot, now = view.snapshot, view.seconds
    edited = {edit.path for edit in change.edits}
    rest = [c for c in snapshot.cards if c.scope != change.scope or c.path not in edited]
    held = set(snapshot.of([*claimants, *rest]).active(now))
    for old in snapshot.of(rest).active(now):
        if old not in held and _is_gated(view, old):
            yield from ((new, old) for new in claimants if snapshot.claims_place_of(new, old))


def _claimants(change: Change) -> Iterator[Card]:
    for edit in change.edits:
        card = read_file(edit.after, edit.path, change.scope)[0].card if edit.after else None
        if card and (card.topic_key or card.supersedes):
            yield card._replace(id=edit.id or card.id)


def _is_gated(view: View, card: Card) -> bool:
    """Asks the memory's own store too, so that a package cannot open the gate for itself."""
    settings = [view.settings_of(f) for f in (view.main, view.folders.home_of(card))]
    return any(one.gates(name) for one in settings for name in gated_as(card))


def _named(card: Card) -> str:
    where = " (global)" if card.scope == Scope.GLOBAL else ""
    return f"{card.type} [mem:{card.id}]{where} {card.title}"
