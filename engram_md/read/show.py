"""`show`: one memory's summary and key facts, or all of it."""

import os
from dataclasses import dataclass
from pathlib import Path

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver, record_use
from engram_md.budget.quoting import quoted
from engram_md.budget.rendering import Item
from engram_md.budget.tokens import clip_tokens, count_tokens
from engram_md.find.hits import Hit, hits_of
from engram_md.memory.fields import Memory
from engram_md.memory.text import Json, one_line
from engram_md.stores.view import View

SUMMARY_BUDGET = 500
_GLANCE = ("topic_key", "tags", "anchors", "contract", "depends_on", "supersedes", "expires")
_ELSEWHERE = ("id", "type", "title", "status", "fingerprint")


@dataclass(frozen=True)
class Shown:
    hit: Hit
    file: Path
    full: bool

    @property
    def memory(self) -> Memory:
        return self.hit.memory

    @property
    def text(self) -> str:
        memory = self.memory
        drift = {"drift": str(self.hit.drift or "")}
        if self.full:
            names = [name for name in memory.stated if name not in _ELSEWHERE]
            values = rendering.as_json(self.hit, ["path", *names]) | drift | dict(memory.extra)
            text = "\n".join([memory.title, *_field_lines(values), "", memory.body]).rstrip()
            return quoted(text, memory.title, lead=f"{rendering.heading(self.hit)} ")
        lead = rendering.entry(self.hit, memory.summary)
        glance = ("path", *_GLANCE) if memory.is_included or memory.home else _GLANCE
        details = _field_lines(rendering.as_json(self.hit, glance) | drift)
        facts = [f"- {fact}" for fact in memory.key_facts]
        lines = [clip_tokens(lead, SUMMARY_BUDGET // 2), *details, *facts]
        shown = len(memory.title) + len(memory.summary) + sum(map(len, facts))
        is_whole = len(memory.body) <= shown + 8
        more = "" if is_whole else f"\n({count_tokens(memory.body):,} tokens in full)"
        items = [Item([line, clip_tokens(line, 40)]) for line in lines]
        return deliver(items, SUMMARY_BUDGET - count_tokens(more), separator="\n").text + more

    def to_json(self) -> Json:
        names = [name for name in rendering.MEMORY_FIELDS if self.full or name != "body"]
        values = rendering.as_json(self.hit, [*names, "date", "citation", "retention"])
        return values | {"file": str(self.file)}


def show(view: View, reference: str, full: bool, touch: bool) -> Shown:
    view, card, _ = view.look_up(reference)
    [hit] = hits_of(view, [card])
    shown = Shown(
        hit, Path(os.path.normpath(view.folders.named(card.scope).root / card.file)), full
    )
    if touch:
        tokens = count_tokens(shown.text)
        record_use(Request(view, "show", reference, touch), Pack("", tokens, tokens, [hit]))
    return shown


def _field_lines(values: Json) -> list[str]:
    return [
        f"{one_line(name)}: {_flat(value)}"
        for name, value in values.items()
        if value not in (None, "", []) and name not in ("marks", "applies_to")
    ]


def _flat(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_flat, value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flat(item)}" for key, item in value.items()) + "}"
    return one_line(str(value))
