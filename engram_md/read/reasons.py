"""Recalls without counting use, and says what became of each memory that was weighed, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engram_md.budget.deliver import Pack, Request, why_packed_so
from engram_md.find.hits import MOST_LEADS, Hit
from engram_md.read.recall import candidates, delivered
from engram_md.stores.view import View

_CROWDED_OUT = f"Answers that are only named took its place among the {MOST_LEADS} leads."


@dataclass(frozen=True)
class Reasoned:
    """Each hit has its `why`."""

    pack: Pack
    answers: Sequence[Hit]
    leads: Sequence[Hit]
    left_out: Sequence[Hit]
    """The text counts these answers as omitted."""
    unnamed: Sequence[Hit]
    """There was no room for these leads."""
    passed_over: Sequence[Hit]
    is_by_keywords: bool


def recall_with_reasons(view: View, text: str, budget: int) -> Reasoned:
    found = candidates(view, text, budget, explains=True)
    items, pack = delivered(Request(view, "recall", text, False), found, budget)
    answers: list[Hit] = []
    leads: list[Hit] = []
    left_out: list[Hit] = []
    unnamed: list[Hit] = []
    for position, item in enumerate(items):
        if hit := item.hit or item.lead:
            if position in pack.forms:
                group = answers if item.hit else leads
            else:
                group = left_out if item.is_counted else unnamed
            group.append(_explained(hit, item.why_named, why_packed_so(items, position, pack)))
    past = f"This budget has room to weigh only the first {len(found.hits):,}."
    left_out += [_explained(hit, past) for hit in found.rest.beyond]
    offered = [item.lead for item in items]
    unnamed += [_explained(hit, _CROWDED_OUT) for hit in found.leads if hit not in offered]
    needed = {hit.memory.key for hit in (*answers, *left_out)}
    others = [hit for hit in found.rest.passed_over if hit.memory.key not in needed]
    unnamed = [hit for hit in unnamed if hit.memory.key not in needed]
    return Reasoned(pack, answers, leads, left_out, unnamed, others, found.rest.is_by_keywords)


def _explained(hit: Hit, *more: str) -> Hit:
    why = f"It is needed by {hit.needed_by}." if hit.needed_by else hit.why
    return replace(hit, why=" ".join(filter(None, [why, *more])))
