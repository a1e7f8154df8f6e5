"""`new`: gives the template for a person's editor, and the draft that `save` then gets."""

from dataclasses import replace

from engram_md.gate.draft import Draft, with_front_matter
from engram_md.memory.document import decode_input
from engram_md.memory.model import DEFAULT_TYPE

_TEMPLATE = """\
---
type: {type}
title:
# In 8 to 20 words, the tasks, symptoms or questions in which it matters:
when:
tags: []
# Also: topic_key, importance, anchors, depends_on, supersedes, expires
---

"""


def template(flags: Draft) -> bytes:
    return _TEMPLATE.format(type=flags.type or DEFAULT_TYPE).encode()


def filled_in(flags: Draft, edited: bytes) -> Draft:
    """A flag wins over the header, except for the type, which the person had before their eyes."""
    text = decode_input(edited, "new memory")
    draft = with_front_matter(replace(flags, type=None, text=text), "new memory")
    return replace(draft, type=draft.type or flags.type)
