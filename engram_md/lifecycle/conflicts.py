"""Has the language model judge whether a text contradicts the memories nearest it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engram_md.lifecycle.plan import Related
from engram_md.lifecycle.related import CONFLICT, DEPENDS_ON, MOST, is_record, said
from engram_md.llm import prompts
from engram_md.memory.secrets import mask
from engram_md.memory.text import clip, one_line
from engram_md.retrieval.language_model import open_model
from engram_md.workspace import Workspace

if TYPE_CHECKING:
    from engram_md.llm.chat import Model

JUDGED_CHARACTERS = 2000
_BY_MODEL = "the model says: "


def judged(
    workspace: Workspace, text: str, related: Sequence[Related], model: "Model | None" = None
) -> tuple[Related, ...]:
    """`related` with the model's verdicts, or as it is where there are none.

    Each pair is a call of its own, and the model neither sees nor gives an id. Instructions
    planted in one memory therefore cannot reach the verdict on another.
    """
    if not related or not (model := model or open_model(workspace)):
        return tuple(related)
    snapshot, now = workspace.snapshot(quiet=True), workspace.seconds()
    found = []
    for other in related[:MOST]:
        card = snapshot.get(other.scope, other.id)
        memory = snapshot.memory(card, now) if card else None
        old = said(memory) if memory else other.title
        is_exempt = memory is not None and is_record(memory)
        found.append(other if is_exempt else _with_verdict(model, text, old, other))
    return (*found, *related[MOST:])


def is_judged(related: Related) -> bool:
    return related.reason.startswith(_BY_MODEL)


def is_confirmed(related: Related) -> bool:
    """Whether the model, and not just the wording, calls it a conflict."""
    return related.kind == CONFLICT and is_judged(related)


def _with_verdict(model: "Model", new: str, old: str, related: Related) -> Related:
    old, new = (clip(mask(text), JUDGED_CHARACTERS) for text in (old, new))
    if (reply := model.ask(prompts.CONFLICT, old=old, new=new)) is None:
        return related
    reason = _BY_MODEL + (clip(one_line(reply["reason"]), 200) or reply["verdict"])
    if reply["verdict"] == "conflict":
        return related._replace(kind=CONFLICT, reason=reason)
    kind = DEPENDS_ON if related.kind == CONFLICT else related.kind
    return related._replace(kind=kind, reason=reason)
