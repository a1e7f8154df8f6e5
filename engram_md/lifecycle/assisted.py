"""Saving with the language model's say: it scores importance and judges contradictions."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from engram_md.index.cards import Card
from engram_md.lifecycle.conflicts import JUDGED_CHARACTERS, is_confirmed, judged
from engram_md.lifecycle.draft import Draft
from engram_md.lifecycle.gate import Approval, Written
from engram_md.lifecycle.plan import Planner, Related
from engram_md.lifecycle.related import RECORD_TYPES, said
from engram_md.lifecycle.save import Candidate, Contradicted, prepare, save_all, target_of
from engram_md.llm import prompts
from engram_md.memory.model import DEFAULT_TYPE
from engram_md.memory.text import clip, one_line
from engram_md.retrieval.language_model import Mode, mode_of, open_model
from engram_md.retrieval.views import Json
from engram_md.workspace import Workspace

if TYPE_CHECKING:
    from engram_md.llm.chat import Model


@dataclass(frozen=True)
class Assisted(Written):
    """A write that also says which way it ran."""

    mode: Mode = Mode.NO_MODEL
    lead: str = ""
    """A line above the effects."""

    @classmethod
    def of(cls, written: Written, mode: Mode, lead: str = "") -> Self:
        return cls(**vars(written), mode=mode, lead=lead)

    @property
    def text(self) -> str:
        return f"{self.lead}\n{super().text}".lstrip("\n")

    def to_json(self) -> Json:
        return super().to_json() | {"mode": self.mode}


def save(
    workspace: Workspace, draft: Draft, scope: str | None, approval: Approval | None
) -> Assisted:
    model = open_model(workspace)
    candidate = consult(workspace, model, prepare(workspace, draft, scope), scope)
    return Assisted.of(save_all(workspace, [candidate], scope, approval), mode_of(model))


def consult(
    workspace: Workspace, model: "Model | None", candidate: Candidate, scope: str | None
) -> Candidate:
    """The candidate with the model's score and verdicts. Call it before the write lock."""
    if model is None or candidate.draft.fields.get("type") in RECORD_TYPES:
        return candidate
    planner = Planner(workspace, scope)
    target = target_of(planner, candidate)
    if target is None:
        candidate = _scored(planner, model, candidate)
    elif one_line(planner.memory(target).body) == one_line(candidate.draft.text or ""):
        return candidate
    if candidate.skip:
        return candidate
    others = [other for other in candidate.related if not target or other.id != target.id]
    retirable = _retirable(Planner(workspace, scope), candidate, others)
    related = judged(workspace, candidate.said, others, model)
    contradicts = tuple(
        Contradicted(card, other.reason)
        for other in related
        if is_confirmed(other) and (card := retirable.get((other.scope, other.id)))
    )
    return replace(candidate, related=related, contradicts=contradicts)


def _scored(planner: Planner, model: "Model", candidate: Candidate) -> Candidate:
    fields = candidate.draft.fields
    if fields.get("importance") is not None:
        return candidate
    note = clip(candidate.said, JUDGED_CHARACTERS)
    reply = model.ask(prompts.IMPORTANCE, type=fields.get("type") or DEFAULT_TYPE, note=note)
    if reply is None or not 0 <= reply["importance"] <= 1:
        return candidate
    score = round(float(reply["importance"]), 2)
    floor = planner.workspace.settings(planner.scope).importance_floor
    scored = replace(candidate.draft, fields=fields | {"importance": score})
    if score >= floor or fields.get("pinned") or fields.get("supersedes"):
        return replace(candidate, draft=scored)
    why = clip(one_line(reply["reason"]), 160).rstrip(".") or "no reason given"
    skip = f"importance {score:g} is under {floor:g}: {why}; give an importance to keep it"
    return replace(candidate, draft=scored, skip=skip)


def _retirable(
    planner: Planner, candidate: Candidate, others: list[Related]
) -> dict[tuple[str, str], Card]:
    """A conflict with any other is only listed. A verdict on part of a text cannot retire all."""
    home = (planner.scope, candidate.draft.fields.get("namespace"))
    return {
        (card.scope, card.id): card
        for other in others
        if (card := planner.snapshot.get(other.scope, other.id))
        and (card.scope, card.namespace) == home
        and not card.pinned
        and len(said(planner.memory(card))) <= JUDGED_CHARACTERS
    }
