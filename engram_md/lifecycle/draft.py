"""What a caller wants a memory to say, checked and cleared of secrets."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from engram_md.errors import EngramError, FormatError, UsageError
from engram_md.memory.dates import parse_duration
from engram_md.memory.document import MAX_FILE_BYTES, read_document, unix_newlines
from engram_md.memory.fields import READERS
from engram_md.memory.header import read_header
from engram_md.memory.model import Status, Value
from engram_md.memory.parse import presentable, read_fields
from engram_md.memory.patch import plain_value
from engram_md.memory.secrets import MASK, Secret, find_secrets, mask
from engram_md.memory.text import clip, printable

Words = str | Sequence[str]


@dataclass(frozen=True)
class Draft:
    """None leaves a field alone. In an update, an empty value removes it."""

    text: str | None = None
    type: str | None = None
    title: str | None = None
    summary: str | None = None
    topic_key: str | None = None
    importance: float | str | None = None
    confidence: float | str | None = None
    tags: Words | None = None
    aliases: Words | None = None
    roles: Words | None = None
    namespace: str | None = None
    session: str | None = None
    level: str | None = None
    pinned: bool | None = None
    depends_on: Words | None = None
    relations: Words | None = None
    """Each as `RELATION ID`."""
    anchors: Words | None = None
    contract: str | None = None
    check: Words | None = None
    prs: Words | None = None
    supersedes: Words | None = None
    expires: datetime | str | None = None
    """A date, or a span from now such as `2h` or `7d`."""
    extra: Mapping[str, Value] = field(default_factory=dict)
    """Front matter of your own."""


@dataclass(frozen=True)
class Checked:
    """A draft that is safe to store. `fields` has only what was given, as typed values."""

    text: str | None
    fields: dict[str, Any]


def check(draft: Draft, now: datetime, warn: Callable[[str], None]) -> Checked:
    if draft.text is not None and len(draft.text) > MAX_FILE_BYTES:
        raise EngramError("the text is over the limit of 1 MiB; split it into smaller memories")
    given = {f.name: plain_value(getattr(draft, f.name)) for f in fields(Draft)}
    given = {name: value for name, value in given.items() if value is not None}
    kinds = {s.kind for name, v in given.items() if name != "check" for s in _secrets_in(v)}
    if kinds:
        warn(f"replaced with {MASK}: {', '.join(sorted(kinds))}")
    given.pop("text", None)
    extra = presentable(given.pop("extra", {}))
    assert isinstance(extra, dict)
    values = {name: _read(name, value, now) for name, value in given.items()}
    values |= {name: value for name, value in extra.items() if name not in READERS}
    text = None if draft.text is None else printable(mask(unix_newlines(draft.text))).strip("\n")
    return Checked(text and text.rstrip(), values)


def with_front_matter(draft: Draft, source: str) -> Draft:
    """Takes the fields from front matter in the text. Those that the draft gives itself win."""
    try:
        document = read_document((draft.text or "").encode("utf-8", "replace"))
        header = read_header(document)
        stated, extra, problems = read_fields(document, header, source)
        extra = {name: header.values.get(name) for name in extra}  # `check` warns of secrets.
    except FormatError as error:
        raise EngramError(f"{source}:{error.line}: {error}") from None
    if problems:
        raise EngramError(str(problems[0]))
    if not document.fences:
        return draft
    if stated.get("status", Status.ACTIVE) != Status.ACTIVE or "superseded_by" in stated:
        raise EngramError(
            f"{source} is a retired memory, and saving it would make it active; "
            "'engram-md import' keeps its status, id and dates"
        )
    unset = {name: v for name, v in stated.items() if getattr(draft, name, False) is None}
    return replace(draft, text=document.body, extra={**extra, **draft.extra}, **unset)


def _read(name: str, value: Value, now: datetime) -> object:
    if name == "expires" and isinstance(value, str) and (span := parse_duration(value)):
        return now + span
    if name == "check":
        value = [_checked_pattern(pattern) for pattern in READERS[name](value)]
    else:
        value = presentable(value)
    if not (value.strip() if isinstance(value, str) else value):
        return None
    try:
        return READERS[name](value)
    except ValueError as error:
        raise UsageError(f"{name}: cannot use '{clip(str(value), 60)}': {error}") from None


def _checked_pattern(pattern: str) -> str:
    """A pattern may describe a secret, as `password=\\w+` does, but not spell one out."""
    for secret in find_secrets(pattern):
        if not re.search(r"[\\*^|?]|\.\+", pattern[secret.start : secret.end]):
            raise UsageError(
                f"check: the pattern holds a {secret.kind}; describe its shape instead"
            )
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(
            f"check: '{clip(pattern, 60)}' is no regular expression: {error}"
        ) from None
    return pattern


def _secrets_in(value: Value, key: str = "") -> list[Secret]:
    if isinstance(value, str):
        return find_secrets(f"{key}: {value}")
    pairs = value.items() if isinstance(value, dict) else [(key, item) for item in value or ()]
    return [secret for name, item in pairs for secret in _secrets_in(item, name)]
