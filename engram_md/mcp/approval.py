"""Puts a proposal to the person behind the client, and carries out their answer.

A gated write always becomes a proposal first. So no answer, a lost connection and a client that
cannot ask all leave the same thing, and nothing is held open while a person reads.
"""

from dataclasses import dataclass

from mcp import types

from engram_md.errors import NotFoundError
from engram_md.mcp.tool import Json, Report
from engram_md.store import Store

_NOTE = {"type": "string", "title": "Note", "description": "Added to the memory. Optional."}
FORM = {"type": "object", "properties": {"note": _NOTE}}
LONGEST_QUESTION = 20_000
"""A longer diff is left for `review`: nobody should approve what a dialog had to cut."""
FOR_A_PERSON = "Only a person may approve this: tell the user, and do not run that yourself."


@dataclass(frozen=True)
class Question:
    text: str

    def to_json(self) -> Json:
        return {"text": self.text}


def can_ask(capabilities: types.ClientCapabilities | None) -> bool:
    modes = capabilities.elicitation if capabilities else None
    # An empty capability means forms, from before there were modes.
    return modes is not None and (modes.form is not None or modes.url is None)


def question(store: Store, proposal: str) -> Question:
    for pending in store.proposals().proposals:
        if pending.id == proposal:
            change = pending.plan.change
            lead = "Accept this change to memory? Declining discards it; cancelling keeps it"
            return Question(f"{lead} for 'engram-md review'.\n\n{change.subject}\n{change.diff()}")
    raise NotFoundError(f"proposal {proposal} has been decided already")


def settle(store: Store, proposal: str, answer: types.ElicitResult) -> Report:
    if answer.action != "accept":
        return store.reject(proposal)
    note = (answer.content or {}).get("note")
    return store.accept(proposal, note.strip() if isinstance(note, str) else "")
