"""`expand`: puts the gist of each cited memory beside its citation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engram_md.budget.tokens import clip_tokens
from engram_md.errors import EngramError
from engram_md.find.hits import hits_of
from engram_md.memory.fields import Memory
from engram_md.memory.model import Status
from engram_md.memory.text import CITATION, Json, one_line
from engram_md.stores.usage import renew
from engram_md.stores.view import View

_GIST_TOKENS = 80


class Citation(NamedTuple):
    id: str
    """This is the id as the text cites it."""
    memory: Memory | None
    """This is the cited memory, or the one at the end of its chain of supersession."""
    was_superseded: bool = False
    marks: tuple[str, ...] = ()

    @property
    def gloss(self) -> str:
        if (memory := self.memory) is None:
            return "not found"
        notes = [f"superseded by {memory.citation}"] if self.was_superseded else []
        if memory.status is not Status.ACTIVE:
            notes.append(memory.status)
        notes += self.marks
        title = [memory.title] if memory.has_own_title or not memory.summary else []
        gist = clip_tokens(
            one_line(": ".join(filter(None, [*title, memory.summary]))), _GIST_TOKENS
        )
        return f"{', '.join(notes)}: {gist}" if notes else gist

    def to_json(self) -> Json:
        about: Json = {"id": self.id, "found": self.memory is not None}
        if memory := self.memory:
            about |= {"current": memory.id, "status": memory.status}
            about |= {"title": memory.title, "summary": memory.summary}
        if self.marks:
            about["marks"] = list(self.marks)
        return about


@dataclass(frozen=True)
class Expanded:
    text: str
    citations: Sequence[Citation]

    def to_json(self) -> Json:
        return {"text": self.text, "citations": [cited.to_json() for cited in self.citations]}


def expand(view: View, text: str, touch: bool) -> Expanded:
    citations: dict[str, Citation] = {}

    def glossed(found: re.Match[str]) -> str:
        nonlocal view
        name = found[1]
        if name in citations:
            return found[0]
        try:
            view, card, _ = view.look_up(name)
            current = view.snapshot.current(card)
            [hit] = hits_of(view, [current])
            citations[name] = Citation(name, hit.memory, current is not card, hit.marks)
        except EngramError as error:
            view.warn(str(error))
            citations[name] = Citation(name, None)
        return f"{found[0]} ({citations[name].gloss})"

    expanded = CITATION.sub(glossed, text).removesuffix("\n")
    if touch:
        renew(view, (cited.memory for cited in citations.values() if cited.memory))
    return Expanded(expanded, list(citations.values()))
