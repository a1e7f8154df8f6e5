"""Checks what a caller wants a memory to say, and clears it of secrets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from engram_md.code.patterns import Pattern, PatternError
from engram_md.errors import EngramError, FormatError, UsageError
from engram_md.memory.dates import parse_duration
from engram_md.memory.document import MAX_FILE_BYTES, read_document, unix_newlines
from engram_md.memory.fields import FIELDS, READERS
from engram_md.memory.header import read_header
from engram_md.memory.model import Status, Value
from engram_md.memory.occasions import COMMANDS, WHEN, is_own_use
from engram_md.memory.parse import presentable, quoted, read_fields, typed_values
from engram_md.memory.patch import plain_value
from engram_md.memory.text import clip, printable
from engram_md.repo.machine_paths import portable, portable_field
from engram_md.secrets.mask import (
    CLOSE_IT,
    MASK,
    NOT_SECRET,
    UNCLOSED,
    Secret,
    find_secrets,
    listed,
    mask,
    mask_field,
    replaced,
    with_lines,
)
from engram_md.stores.view import View

Words = str | Sequence[str]
_KEEP_IT = "to keep a false alarm, give it again with --not-secret VALUE"


@dataclass(frozen=True)
class Draft:
    """Holds what a memory is to say.

    None leaves a field alone, and in an update an empty value removes it.
    """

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
    """Each relation is written as `RELATION ID`."""
    anchors: Words | None = None
    contract: str | None = None
    check: Words | None = None
    prs: Words | None = None
    supersedes: Words | None = None
    expires: datetime | str | None = None
    """This is a date, or a span from now such as `2h` or `7d`."""
    extra: Mapping[str, Value] = field(default_factory=dict)
    """This holds your own front matter, and any field of `save` that has no attribute here."""
    not_secret: Words | None = None
    """This text only looks like a credential. It is listed in the file, and never masked there."""
    when: str | None = None
    """These are the tasks, symptoms or questions in which the memory matters."""
    commands: Words | None = None
    """These are the first words of the shell commands that bring the memory up."""


_ATTRIBUTES = {attribute.name for attribute in fields(Draft)}


@dataclass(frozen=True)
class CheckedDraft:
    """This is a draft that is safe to store. `fields` has only what was given, as typed values."""

    text: str | None
    fields: dict[str, Any]


def check_draft(
    view: View, draft: Draft, scope: str | None, kept: Sequence[str] = ()
) -> CheckedDraft:
    """Checks a draft and clears it of secrets.

    `kept` is the `not_secret` of the memory that is to change, and the draft's adds to it.
    """
    if draft.text is not None and len(draft.text) > MAX_FILE_BYTES:
        raise EngramError("the text is over the limit of 1 MiB; split it into smaller memories")
    folder, now = view.folders.named(scope), view.now.replace(microsecond=0)
    given = {f.name: plain_value(getattr(draft, f.name)) for f in fields(Draft)}
    extra = given.pop("extra") or {}
    assert isinstance(extra, dict)
    given = {name: value for name, value in given.items() if value is not None and name != "text"}
    given |= {name: value for name, value in extra.items() if _goes_in_extra(name)}
    if COMMANDS in given:  # Only `extra` may have them in another shape.
        _read(COMMANDS, given[COMMANDS], now)
    for name in extra.keys() & {WHEN, COMMANDS}:
        given.setdefault(name, extra[name])
    if NOT_SECRET in given:
        added = _read(NOT_SECRET, given[NOT_SECRET], now)
        kept = (*kept, *added) if added else ()
        given[NOT_SECRET] = [*kept]
    typed = unix_newlines(draft.text or "")
    if (text := portable(typed, folder, kept)) != typed:
        view.warn("paths of this machine now start with ./ or ~; --not-secret PATH keeps one")
    given = {name: portable_field(name, value, folder, kept) for name, value in given.items()}
    secrets = find_secrets(text, kept)
    found = [(secret, f"on line {line}") for line, secret in with_lines(text, secrets)]
    values = {}
    for name, value in given.items():
        shown = printable(mask(name, kept))
        found += [(secret, "in a field's name") for secret in find_secrets(name, kept)]
        in_field = [secret for secret, _ in mask_field(name, value, kept)[1]]
        if in_field and name == "check":
            raise UsageError(
                f"check: the pattern holds a secret ({in_field[0].kind}); describe its shape "
                f"instead, or {_KEEP_IT}"
            )
        found += [(secret, f"in {shown}") for secret in in_field]
        value = presentable(value, name, kept)
        is_field = name in READERS and not is_own_use(name, value)
        values[shown] = _read(name, value, now) if is_field else value
    _report(found, view.warn)
    text = printable(replaced(text, secrets)).strip("\n").rstrip()
    return CheckedDraft(None if draft.text is None else text, values)


def with_front_matter(draft: Draft, source: str) -> Draft:
    """Takes the fields from front matter in the text. Those that the draft gives itself win."""
    try:
        document = read_document((draft.text or "").encode("utf-8", "replace"))
        header = read_header(document)
        # Nothing is masked yet, so that `check` can say what it masks.
        stated, extra, problems = read_fields(typed_values(document, header), header, source)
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
    unset = {n: v for n, v in stated.items() if FIELDS[n].flag and getattr(draft, n, None) is None}
    # Blank lines stand in for the header, so that a warning gives the line of the file.
    text = "\n" * document.body_start + document.body
    return with_fields(replace(draft, text=text, extra={**extra, **draft.extra}), unset)


def with_fields(draft: Draft, values: Mapping[str, Any]) -> Draft:
    """Puts each value in its attribute of the draft, or in `extra` if it has none."""
    extra = {name: value for name, value in values.items() if name not in _ATTRIBUTES}
    own = {name: value for name, value in values.items() if name in _ATTRIBUTES}
    return replace(draft, **own, extra={**extra, **draft.extra})


def _goes_in_extra(name: str) -> bool:
    return name not in FIELDS or (FIELDS[name].flag is not None and name not in _ATTRIBUTES)


def _report(found: Sequence[tuple[Secret, str]], warn: Callable[[str], None]) -> None:
    """Refuses to guess where a private span ends, and says what else was masked."""
    for secret, place in found:
        if secret.kind == UNCLOSED:
            raise UsageError(f"the <private> {place} is never closed; {CLOSE_IT}")
    if found:
        places = listed(f"{secret.kind} {place}" for secret, place in found)
        # Before the list, since MCP clips a long warning.
        how = "" if all(secret.is_private for secret, _ in found) else f" ({_KEEP_IT})"
        warn(f"replaced with {MASK}{how}: {places}")


def _read(name: str, value: Value, now: datetime) -> Any:
    if name == "expires" and isinstance(value, str) and (span := parse_duration(value)):
        return now + span
    if not (value.strip() if isinstance(value, str) else value):
        return None
    try:
        read = READERS[name](value)
    except ValueError as error:
        raise UsageError(f"{name}: cannot use '{quoted(value)}': {error}") from None
    if name != "check":
        return read
    for pattern in read:
        try:
            Pattern(pattern)
        except PatternError as error:
            raise UsageError(f"check: cannot use '{clip(pattern, 60)}': {error}") from None
    return read
