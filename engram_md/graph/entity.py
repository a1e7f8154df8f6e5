"""`entity add`: records a named thing that memories are about."""

from collections.abc import Mapping, Sequence

from engram_md.gate.bodies import checked_text, with_bullet, with_note, with_opening
from engram_md.gate.entities import ensure_entity, entity_named
from engram_md.gate.planner import Plan, Planner
from engram_md.gate.submit import Approval, Verdict, Written, submit
from engram_md.memory.text import one_line
from engram_md.secrets.mask import mask
from engram_md.stores.open import OpenStores


def add_entity(
    stores: OpenStores,
    name: str,
    kind: str | None,
    aliases: Sequence[str],
    description: str,
    attributes: Mapping[str, str],
    scope: str | None,
    approval: Approval | None,
) -> Written:
    def make_plan(planner: Planner, verdict: Verdict) -> Plan:
        is_new = entity_named(planner, name) is None
        card = ensure_entity(planner, name, kind, aliases)
        body = with_opening(planner.body(card), checked_text(planner, card, description))
        for key, value in attributes.items():
            line = checked_text(planner, card, f"- {one_line(key)}: {one_line(value)}")
            body = with_bullet(body, line, replacing=f"{one_line(key)}: ")
        planner.change(card, {}, with_note(body, mask(verdict.note)))
        done = "created" if is_new else "updated" if planner.planned else "unchanged"
        verb = "Add" if is_new else "Update"
        return planner.plan(f"{verb} entity: {card.title}", [planner.effect(done, card)])

    return submit(stores, scope, make_plan, approval)
