"""Reads `when` and `commands`, which say when a memory matters.

Other formats spell `when` differently, and people also use both keys for data of their own.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from engram_md.memory.dates import parse_date
from engram_md.memory.model import Value
from engram_md.memory.readers import read_commands, read_phrases

WHEN, COMMANDS = "when", "commands"
_OTHER_KEYS = ("when", "applieswhen", "whentouse", "usewhen", "readwhen", "symptoms", "triggers")


def is_own_use(name: str, value: Value) -> bool:
    """Says whether this is a `when` or `commands` that holds data, such as a date or a mapping.

    It is then kept as an unknown key is.
    """
    if name == COMMANDS and value:
        try:
            read_commands(value)
        except ValueError:
            return True
    return name == WHEN and bool(value) and not _is_phrases(value)


def implied_when(extra: Mapping[str, Value]) -> str | None:
    """Joins the lines that other formats have for it, such as `applies_when` and `whenToUse`."""
    found = [
        value
        for key, value in extra.items()
        if re.sub(r"[-_\s]", "", key.lower()) in _OTHER_KEYS and _is_phrases(value)
    ]
    return read_phrases(found) or None


def when_field(extra: Mapping[str, Value], value: Value) -> dict[str, Value]:
    """Puts a new `when` under another key if the user has data under that one."""
    if WHEN in extra and not is_own_use(WHEN, value):
        return {"applies_when": value}
    return {WHEN: value}


def joined_when(*lines: str | None) -> str | None:
    """Joins the lines of several memories, with each phrase once."""
    return read_phrases([part for line in lines for part in (line or "").split("; ")]) or None


def _is_phrases(value: Value) -> bool:
    if isinstance(value, list):
        return all(item is None or (isinstance(item, str) and _is_phrases(item)) for item in value)
    if not isinstance(value, str) or "[[" in value:
        return False
    with suppress(ValueError):
        parse_date(value.strip())
        return False
    return not value.strip() or any(map(str.isalpha, value))
