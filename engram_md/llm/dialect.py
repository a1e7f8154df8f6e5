"""Learns from a model's refusals which optional parts of a chat request it takes."""

import hashlib
import re
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from engram_md.llm.prompts import Prompt
from engram_md.repo.files import replace_file
from engram_md.repo.settings import Settings

REMEMBERED_SECONDS = 7 * 86400
"""After this long the whole request is tried again, since servers are upgraded."""
_CHOICES = (
    ("temperature",),
    ("max_tokens", "max_completion_tokens"),
    ("json_schema", "json_object"),
)
"""From each group, the first part that has not been refused is sent."""
_NAMED_BY = {
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "json_schema": r"json.schema|response.format|structured.output",
    "json_object": r"json.object|response.format|json.mode",
}
USUAL_SUSPECTS = frozenset({"json_schema", "max_tokens", "max_completion_tokens"})
"""These parts are left out when a refusal names nothing."""


def options(prompt: Prompt, max_tokens: int, refused: Collection[str]) -> dict[str, object]:
    schema = {"name": prompt.name, "strict": True, "schema": prompt.schema}
    parts: dict[str, dict[str, object]] = {
        "temperature": {"temperature": 0},
        "max_tokens": {"max_tokens": max_tokens},
        "max_completion_tokens": {"max_completion_tokens": max_tokens},
        "json_schema": {"response_format": {"type": "json_schema", "json_schema": schema}},
        "json_object": {"response_format": {"type": "json_object"}},
    }
    return {key: value for name in _sent(refused) for key, value in parts[name].items()}


def blamed(complaint: str, refused: Collection[str]) -> str | None:
    """Gives the part of the request that a complaint names first. What follows is often advice."""
    mentions = {name: re.search(_NAMED_BY[name], complaint, re.I) for name in _sent(refused)}
    places = {name: found.start() for name, found in mentions.items() if found}
    return min(places, key=places.__getitem__, default=None)


def _sent(refused: Collection[str]) -> list[str]:
    left = ([name for name in choice if name not in refused] for choice in _CHOICES)
    return [names[0] for names in left if names]


class Refusals:
    """Keeps one small file for each model. Losing it costs a few refused requests."""

    def __init__(self, cache: Path, settings: Settings) -> None:
        # A limit may have been refused only for its size.
        model = repr((settings.llm_url, settings.llm_model, settings.llm_max_tokens))
        self._file = cache / "refusals" / hashlib.sha256(model.encode()).hexdigest()[:16]

    def read(self) -> set[str]:
        with suppress(OSError, ValueError):
            if time.time() - self._file.stat().st_mtime < REMEMBERED_SECONDS:
                return {*self._file.read_text("ascii").split()} & {*_NAMED_BY}
        return set()

    def add(self, names: Collection[str]) -> None:
        with suppress(OSError):
            replace_file(self._file, " ".join(sorted({*self.read(), *names})).encode())
