"""`summarize`: tells what the most recent memories say, and can keep that as a memory."""

from dataclasses import dataclass, replace

from engram_md.budget.deliver import deliver
from engram_md.budget.tokens import clip_tokens, count_tokens
from engram_md.caller import pasteable
from engram_md.compare.related import SUMMARY_TAG
from engram_md.errors import UsageError
from engram_md.find.edges import ENTITY
from engram_md.find.filters import Filters, select
from engram_md.find.hits import hits_of
from engram_md.gate.draft import Draft
from engram_md.gate.submit import Approval, Written
from engram_md.llm import prompts
from engram_md.llm.mode import Mode
from engram_md.memory.model import Scope
from engram_md.memory.text import Json, clip, counted, inert
from engram_md.read.think import Answer, answer_from, evidence_of
from engram_md.stores.open import OpenStores
from engram_md.write.save import save_without_model


@dataclass(frozen=True)
class MemorySummary:
    covered: Answer
    saved: Written | None = None
    receipt: str = ""
    """This is what `saved` says, as far as the budget allows."""

    @property
    def text(self) -> str:
        """Joins summary and receipt. Where both do not fit, the receipt has the room first."""
        covered, receipt = self.covered, self.receipt
        text = f"{covered.text}\n\n{receipt}".strip()
        room = covered.evidence.budget - count_tokens(f"\n\n{receipt}\n")
        while receipt and count_tokens(text + "\n") > covered.evidence.budget:
            text = f"{_shortened(covered, room)}\n\n{receipt}".strip()
            room -= 1
        return text

    def to_json(self) -> Json:
        saved = self.saved and self.saved.to_json()
        return self.covered.to_json() | {"route": "summarize", "saved": saved}


def summarize(
    stores: OpenStores,
    count: int,
    keep: bool,
    budget: int,
    filters: Filters | None,
    scope: str | None,
    approval: Approval | None,
) -> MemorySummary:
    """Covers one store, so that a person's global memories never end up in the team's."""
    if count < 1:
        raise UsageError("the count must be at least 1")
    view = stores.view(private=not keep)
    filters, snapshot = filters or Filters(), view.snapshot
    scope = scope or filters.scope or stores.main.scope
    newest = select(snapshot, replace(filters, scope=scope), view.now)
    cards = [c for c in newest if c.type != ENTITY and SUMMARY_TAG not in c.tags][:count]
    if not cards:
        nothing = deliver([], budget, empty="No memories to summarise.")
        return MemorySummary(Answer(nothing.text, nothing, Mode.NO_MODEL))
    covered = answer_from(view, hits_of(view, cards), budget, prompts.SUMMARY)
    if not keep or not (hits := covered.evidence.results):
        return MemorySummary(covered)
    lines = (f"- {clip(hit.title, 200)} {hit.memory.citation}" for hit in hits)
    text = covered.text if covered.answer else "\n".join(lines)
    title = f"Summary of {counted(len(hits), 'memory')} on {view.now:%Y-%m-%d}"
    draft = Draft(text, type="context", title=title, tags=SUMMARY_TAG)
    written = save_without_model(stores, draft, scope, approval)
    effects = tuple(replace(effect, related=()) for effect in written.effects)
    written = replace(written, effects=effects)
    root = written.store if written.scope is Scope.PROJECT else None
    receipt = inert(pasteable(written.text, root, stores.caller))
    return MemorySummary(covered, written, clip_tokens(receipt, budget - 1))


def _shortened(covered: Answer, budget: int) -> str:
    if budget < 1:
        return ""
    if covered.answer:
        return clip_tokens(covered.text, budget)
    evidence = covered.evidence
    return evidence_of([*evidence.results, *evidence.left_out], budget, covered.mode).text
