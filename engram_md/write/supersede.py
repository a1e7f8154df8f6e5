"""`supersede`: retires a memory in favour of another."""

from dataclasses import replace

from engram_md.gate.planner import Effect, Planner, plan_supersession
from engram_md.gate.submit import Approval, Written
from engram_md.index.cards import Card
from engram_md.memory.model import Status
from engram_md.secrets.mask import mask
from engram_md.stores.open import OpenStores
from engram_md.write.one_memory import change_one


def supersede(
    stores: OpenStores,
    old: str,
    successor: str,
    reason: str,
    scope: str | None,
    approval: Approval | None,
) -> Written:
    def step(planner: Planner, new: Card) -> Effect:
        card = planner.find(old)
        if not plan_supersession(planner, card, new, mask(reason)):
            return planner.effect("unchanged", new)
        if (status := planner.snapshot.status(new, planner.now.timestamp())) is not Status.ACTIVE:
            planner.view.warn(f"{new.id} is {status} itself, so neither will be recalled")
        return replace(planner.effect("updated", new, mask(reason)), superseded=(card.id,))

    return change_one(stores, successor, scope, approval, "Supersede with", step)
