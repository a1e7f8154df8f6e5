"""`ask`: `think` or `recall`, whichever the question needs."""

import re
from dataclasses import replace

from engram_md.find.filters import Filters
from engram_md.llm.mode import Mode
from engram_md.read.recall import recall
from engram_md.read.think import Answer, as_evidence, think
from engram_md.stores.view import View

_NEEDS_THOUGHT = re.compile(
    r"\b(?:why|how(?! (?:many|much|long|often|old)\b)|should|explain|compare|summari[sz]e|versus"
    r"|vs|differences?|trade-?offs?|relat(?:ed?|ionship)|what if|pros and cons)\b",
    re.I,
)


def ask(view: View, text: str, budget: int, touch: bool, filters: Filters | None) -> Answer:
    """The wording decides, so that a plain look-up never waits for a model."""
    if _NEEDS_THOUGHT.search(text):
        return think(view, text, budget, touch, filters)
    found = recall(view, text, budget, touch, filters)
    return replace(as_evidence(found, Mode.NO_MODEL), route="recall")
