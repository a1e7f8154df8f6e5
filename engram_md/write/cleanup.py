"""`cleanup`: retires, or removes, what has expired."""

from engram_md.gate.planner import Effect, Plan, Planner
from engram_md.gate.submit import Approval, Verdict, Written, describe, submit
from engram_md.index.cards import Card
from engram_md.memory.model import Status
from engram_md.memory.text import counted
from engram_md.stores.open import OpenStores
from engram_md.write.forget import plan_purge
from engram_md.write.one_memory import step_effect


def cleanup(
    stores: OpenStores, purge: bool, scope: str | None, approval: Approval | None
) -> Written:
    def make_plan(planner: Planner, verdict: Verdict) -> Plan:
        snapshot, now = planner.snapshot, planner.now.timestamp()
        cards = [
            card
            for card in snapshot.cards
            if card.scope == planner.scope
            and snapshot.status(card, now) is Status.EXPIRED
            and (purge or card.status != Status.EXPIRED)
        ]
        cards = [card for n, card in enumerate(cards) if verdict.takes(n)]
        effects = [(plan_purge if purge else _retire)(planner, card) for card in cards]
        subject = f"{'Purge' if purge else 'Retire'} {counted(len(cards), 'expired memory')}"
        details = "\n".join(line for effect in effects for line in describe(effect))
        return planner.plan(subject, effects, details)

    return submit(stores, scope, make_plan, approval)


def _retire(planner: Planner, card: Card) -> Effect:
    changed = planner.change(card, {"status": Status.EXPIRED}, touch=False)
    return step_effect(planner, card, changed, "expired", "expired")
