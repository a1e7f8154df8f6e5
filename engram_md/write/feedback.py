"""`feedback`: moves a memory's confidence, and retracts one that is discredited."""

from engram_md.errors import UsageError
from engram_md.gate.planner import Effect, Planner
from engram_md.gate.submit import Approval, Written
from engram_md.index.cards import Card
from engram_md.memory.fields import Memory
from engram_md.memory.model import Status
from engram_md.stores.open import OpenStores
from engram_md.write.one_memory import change_one, step_effect

FEEDBACK = {"positive": 0.15, "negative": -0.2}
RETRACT_NEGATIVES = 3
RETRACT_CONFIDENCE = 0.15
_USUAL_CONFIDENCE = 0.5


def feedback(
    stores: OpenStores, reference: str, signal: str, scope: str | None, approval: Approval | None
) -> Written:
    if signal not in FEEDBACK:
        raise UsageError(f"feedback is 'positive' or 'negative', not '{signal}'")

    def step(planner: Planner, card: Card) -> Effect:
        memory = planner.memory(card)
        confidence = round(min(max(memory.confidence + FEEDBACK[signal], 0), 1), 4)
        fields: dict[str, object] = {"confidence": confidence}
        reason, kind = f"confidence {memory.confidence:g} to {confidence:g}", "feedback"
        if signal == "negative":
            fields["negatives"] = memory.negatives + 1
            if is_discredited(memory.negatives + 1, confidence):
                fields["status"] = Status.RETRACTED
                reason, kind = f"{reason}; retracted", "retracted"
        return step_effect(planner, card, planner.change(card, fields, touch=False), kind, reason)

    return change_one(stores, reference, scope, approval, "Rate", step)


def fields_to_end_dispute(memory: Memory) -> dict[str, object]:
    """Takes back negative feedback, for a memory that has been corrected or verified."""
    if not memory.negatives:
        return {}
    if memory.confidence < _USUAL_CONFIDENCE:
        return {"negatives": None, "confidence": None}
    return {"negatives": None}


def is_discredited(negatives: int, confidence: float) -> bool:
    return negatives >= RETRACT_NEGATIVES and confidence < RETRACT_CONFIDENCE
