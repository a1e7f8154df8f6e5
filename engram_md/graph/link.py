"""`link`: an edge from one memory or entity to another."""

import re

from engram_md.errors import EngramError, UsageError
from engram_md.gate.planner import Effect, Planner, plan_supersession
from engram_md.gate.submit import Approval, Written
from engram_md.index.cards import Card
from engram_md.memory.model import Relation, Scope
from engram_md.secrets.mask import mask
from engram_md.stores.open import OpenStores
from engram_md.write.one_memory import change_one, step_effect


def relate(planner: Planner, source: Card, relation: str, target: Card) -> bool:
    """Plans an edge from one memory to another, and says whether it is new."""
    name = "_".join(re.findall(r"\w+", mask(relation).lower()))
    if not name:
        raise UsageError("a relation needs a name, such as 'uses' or 'depends_on'")
    if source.key == target.key:
        raise EngramError(f"{source.id} cannot be linked to itself")
    if name == "supersedes":
        return plan_supersession(planner, target, source)
    memory, target_id = planner.memory(source), planner.pin(target)
    field, edge = ("depends_on", target_id) if name == "depends_on" else ("relations", None)
    edges = [*getattr(memory, field), edge or Relation(name, target_id)]
    return planner.change(source, {field: list(dict.fromkeys(edges))}, touch=False)


def link(
    stores: OpenStores,
    reference: str,
    relation: str,
    target: str,
    scope: str | None,
    approval: Approval | None,
) -> Written:
    def step(planner: Planner, source: Card) -> Effect:
        other = planner.find_target(target)
        is_new = relate(planner, source, relation, other)
        # The reason goes into the commit message.
        is_named = other.scope == Scope.GLOBAL or planner.view.folders.shares(other)
        name = other.title if is_named else f"[mem:{other.id}]"
        return step_effect(planner, source, is_new, "stored", f"{mask(relation)} {name}")

    return change_one(stores, reference, scope, approval, "Link", step)
