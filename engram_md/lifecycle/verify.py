"""`verify`: a person's word that a memory still holds."""

from datetime import timedelta

from engram_md.errors import EngramError
from engram_md.index.cards import Card
from engram_md.lifecycle import marks
from engram_md.lifecycle.plan import Effect, Planner
from engram_md.lifecycle.revise import outcome
from engram_md.lifecycle.save import refuse_taken_topic
from engram_md.memory.model import STALE_TAG, Status


def verify(planner: Planner, card: Card) -> Effect:
    status = planner.snapshot.status(card, planner.now.timestamp())
    if status not in (Status.ACTIVE, Status.DECAYED):
        raise EngramError(
            f"{card.id} is {status}; if it holds after all, run 'engram-md restore {card.id}'"
        )
    # Drift is judged from the last change to `updated`, so it must move even within one second.
    is_same_second = card.updated == planner.now.timestamp()
    fields: dict[str, object] = {"updated": planner.now + timedelta(seconds=is_same_second)}
    body = None
    if status is Status.DECAYED:
        refuse_taken_topic(planner, card, card.topic_key, card.namespace)
        fields |= marks.revived(planner.content(card))
    if card.title.startswith(STALE_TAG):
        title, body = marks.untagged(planner.content(card))
        fields |= title
    return outcome(planner, card, planner.change(card, fields, body), "verified", "verified")
