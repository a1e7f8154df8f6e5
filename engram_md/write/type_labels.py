"""Reads a memory's type from a label in its title or topic key."""

import re

from engram_md.memory.model import DEFAULT_TYPE, canonical_type, without_stale_tag
from engram_md.memory.text import one_line
from engram_md.stores.view import View

# Not `context` or `episode`: a wrong guess of those would make a memory fade within weeks.
_TYPES = {
    **{kind: kind for kind in ("decision", "rule", "pattern", "preference", "workflow", "error")},
    "todo": "todo",
    "adr": "decision",
    "architecture": "decision",
    "convention": "pattern",
    "bug": "error",
    "bugfix": "error",
    "gotcha": "error",
}


def labelled_type(view: View, title: str, topic_key: str, scope: str | None) -> str | None:
    """Reads `Decision: …` or `decision/…`, unless the topic has been given a type before."""
    key = one_line(topic_key)
    labels = re.match(r"(\w+):\s", without_stale_tag(title)), re.match(r"(\w+)[:/]", key)
    kinds = (_TYPES.get(canonical_type(label[1])) for label in labels if label)
    holder = view.snapshot.topic(scope or view.main.scope, key, None, view.seconds)
    if holder and holder.type != DEFAULT_TYPE:
        return None
    return next(filter(None, kinds), None)
