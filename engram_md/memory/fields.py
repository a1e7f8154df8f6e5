"""Declares each field of a memory, once.

Parsing, writing, `lint`, the JSON Schema, the command line's flags, `dedup` and the board all go
by the annotations of `Memory`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple

from engram_md.memory.globs import read_anchors
from engram_md.memory.model import DEFAULT_TYPE, TYPES, Passage, Relation, Scope, Status, Value
from engram_md.memory.readers import (
    read_boolean,
    read_commands,
    read_confidence,
    read_count,
    read_date,
    read_ids,
    read_importance,
    read_items,
    read_kept,
    read_line,
    read_list,
    read_phrases,
    read_relations,
    read_status,
    read_tags,
    read_text,
    read_type,
)
from engram_md.memory.text import Json


class FieldKind(NamedTuple):
    """Describes how a field is read from what people type, and what editors are told of it."""

    read: Callable[[Value], Any]
    schema: Json
    is_list: bool = False
    is_prose: bool = False
    """The value is text even where YAML would see a list, as in `title: [WIP]`."""


class Flag(NamedTuple):
    """Describes how `save`, `new` and `update` take a field."""

    names: str
    metavar: str
    help: str
    splits: bool = True
    """If this is set, a comma parts the items of a list."""


class Merge(Enum):
    """Says what `dedup` does with a field in which two memories with one text differ."""

    KEEP_APART = auto()
    JOIN = auto()
    OTHERWISE = auto()
    """The field has a rule of its own in `dedup`, or does not matter."""


class Field(NamedTuple):
    kind: FieldKind
    help: str
    flag: Flag | None = None
    merge: Merge = Merge.KEEP_APART


def _share(most: int) -> Json:
    number = {"type": "number", "minimum": 0, "maximum": most}
    return {"anyOf": [number, {"enum": ["high", "medium", "low"]}], "default": 0.5}


def _usually(words: Iterable[str]) -> Json:
    """Editors offer the words, and any other is allowed."""
    return {"anyOf": [{"enum": [*map(str, words)]}, {"type": "string"}]}


_SCALAR: Json = {"type": ["string", "number"]}
LINE = FieldKind(read_line, _SCALAR)
PROSE = FieldKind(read_text, _SCALAR, is_prose=True)
LIST = FieldKind(read_list, {"type": ["array", "string", "number"], "items": _SCALAR}, is_list=True)
IDS = LIST._replace(read=read_ids)
ANCHORS = LIST._replace(read=read_anchors)
DATE = FieldKind(read_date, {"type": "string", "pattern": r"\d{4}", "examples": ["2026-03-02"]})
COUNT = FieldKind(read_count, {"type": "integer", "minimum": 0})
BOOLEAN = FieldKind(read_boolean, {"type": "boolean"})

Texts = tuple[str, ...]
_JOIN, _OTHERWISE = Merge.JOIN, Merge.OTHERWISE


@dataclass(frozen=True, slots=True)
class Memory:
    """A memory is one file, with defaults filled in. docs/format.md defines the fields."""

    # Programs may give these by position, so a new one goes at the end.
    # fmt: off
    id: Annotated[str, Field(LINE, "Stable and opaque. Cited as [mem:ID].", merge=_OTHERWISE)]
    path: str
    scope: Scope = Scope.PROJECT
    type: Annotated[str, Field(
        FieldKind(read_type, _usually(TYPES)), "Sets the half-life. Default: fact.",
        Flag("--type", "TYPE", "decision, rule, fact (the default), error, workflow, todo and "
             "so on."),
    )] = DEFAULT_TYPE
    title: Annotated[str, Field(
        PROSE._replace(read=read_line), "Default: the first heading or line.",
        Flag("--title", "TEXT", "Default: the first heading or line."), _OTHERWISE,
    )] = ""
    summary: Annotated[str, Field(
        PROSE, "Default: the first paragraph and key bullets.",
        Flag("--summary", "TEXT", "Default: the first paragraph."), _OTHERWISE,
    )] = ""
    body: str = ""
    topic_key: Annotated[str | None, Field(
        LINE, "One active memory for each key and namespace.",
        Flag("--topic-key", "KEY", "Saving to the same key again updates the memory in place."),
        _OTHERWISE,
    )] = None
    importance: Annotated[float, Field(
        FieldKind(read_importance, _share(10)),
        "From 0 to 1; up to 10 is read as tenths. Slows decay.",
        Flag("--importance", "0-1", "Slows decay and lifts rank a little."), _OTHERWISE,
    )] = 0.5
    confidence: Annotated[float, Field(
        FieldKind(read_confidence, _share(1)), "From 0 to 1. Feedback moves it.",
        Flag("--confidence", "0-1", "How sure it is."), _OTHERWISE,
    )] = 0.5
    status: Annotated[Status, Field(
        FieldKind(read_status, _usually(Status)), "Only active memories are recalled.",
        merge=_OTHERWISE,
    )] = Status.ACTIVE
    supersedes: Annotated[Texts, Field(
        IDS, "Ids of the memories that it retires.",
        Flag("--supersedes", "ID", "A memory that it retires."), _OTHERWISE,
    )] = ()
    superseded_by: Annotated[Texts, Field(
        IDS, "Ids of the memories that retire it.", merge=_OTHERWISE,
    )] = ()
    created: Annotated[datetime | None, Field(
        DATE, "When it was written.", merge=_OTHERWISE,
    )] = None
    updated: Annotated[datetime | None, Field(
        DATE, "When it was last changed or verified.", merge=_OTHERWISE,
    )] = None
    last_access: Annotated[datetime | None, Field(
        DATE, "The day of its last use. Kept by engram-md decay.", merge=_OTHERWISE,
    )] = None
    expires: Annotated[datetime | None, Field(
        DATE, "When it leaves recall. UTC unless a zone is given.",
        Flag("--expires", "WHEN", "2h, 7d or a date."),
    )] = None
    access_count: Annotated[int, Field(
        COUNT, "How often it was used. Kept by engram-md decay.", merge=_OTHERWISE,
    )] = 0
    negatives: Annotated[int, Field(
        COUNT, "How often it got negative feedback.", merge=_OTHERWISE,
    )] = 0
    tags: Annotated[Texts, Field(
        LIST._replace(read=read_tags), "Labels to filter by.",
        Flag("--tag --tags", "TAG", "Repeatable, or separated by commas, as are all lists."), _JOIN,
    )] = ()
    aliases: Annotated[Texts, Field(
        LIST, "Other names for it.",
        Flag("--alias", "NAME", "Another name for its subject."), _JOIN,
    )] = ()
    roles: Annotated[Texts, Field(
        LIST, "The agent roles that it is for.", Flag("--role", "ROLE", "Who it is for."),
    )] = ()
    namespace: Annotated[str | None, Field(
        LINE, "A group, within which topic keys are unique.",
        Flag("--namespace", "NAME", "A part of the store."),
    )] = None
    session: Annotated[str | None, Field(
        LINE, "The session that wrote it.",
        Flag("--session", "ID", "The session that it belongs to."), _OTHERWISE,
    )] = None
    level: Annotated[str | None, Field(
        LINE, "A label for grouping.",
        Flag("--level", "TEXT", "A grouping of your own, such as core or advanced."),
    )] = None
    pinned: Annotated[bool, Field(
        BOOLEAN, "A pinned memory never decays.",
        Flag("--pinned/--no-pinned", "", "Never decays."), _OTHERWISE,
    )] = False
    depends_on: Annotated[Texts, Field(
        IDS, "Ids of the memories that it builds on.",
        Flag("--depends-on", "ID", "A memory that it builds on."), _JOIN,
    )] = ()
    relations: Annotated[tuple[Relation, ...], Field(
        FieldKind(read_relations, {"type": ["array", "object", "string"]}, is_list=True),
        "Edges, such as 'uses k3f9a2qd'.",
        Flag("--relation", "NAME:ID", "An edge to another memory."), _JOIN,
    )] = ()
    # Never joined. No anchor means everywhere, and a check, a contract and a fingerprint each
    # hold for just the code that their own memory names.
    anchors: Annotated[Texts, Field(
        ANCHORS, "The code that it is about: a path, a glob or path#symbol.",
        Flag("--anchor", "PATH", "Its code: a path, folder, glob or path#symbol.", splits=False),
    )] = ()
    contract: Annotated[str | None, Field(
        PROSE, "The interface of that code.",
        Flag("--contract", "TEXT", "The interface of that code."),
    )] = None
    check: Annotated[Texts, Field(
        LIST._replace(read=read_items), "Patterns that the code must not match.",
        Flag("--check", "REGEX", "A pattern that the code must not match.", splits=False), _JOIN,
    )] = ()
    prs: Annotated[Texts, Field(
        LIST, "Pull requests.", Flag("--pr", "REF", "A pull request."), _JOIN,
    )] = ()
    fingerprint: Annotated[str | None, Field(
        LINE, "Of the code that it is about. Kept by engram-md.", merge=_OTHERWISE,
    )] = None
    status_text: str = ""
    """This is the status as typed, such as `accepted` or `done`."""
    extra: Mapping[str, Value] = field(default_factory=dict)
    """This is the front matter that engram-md does not know."""
    key_facts: tuple[str, ...] = ()
    verdict: str = ""
    """This is the first key fact, when a section such as "Decision" or "Fix" opens with it."""
    links: tuple[str, ...] = ()
    """These are the targets of the `[mem:ID]` citations and `[[links]]` in the body."""
    passages: tuple[Passage, ...] = ()
    stated: tuple[str, ...] = ()
    """The file gives these fields itself, and the others have defaults."""
    not_secret: Annotated[Texts, Field(
        LIST._replace(read=read_kept), "Text in this memory that only looks like a credential.",
        Flag("--not-secret", "VALUE", "Keep text that only looks like a secret.", splits=False),
        _OTHERWISE,
    )] = ()
    home: str = ""
    """This is the path from the caller's store to the one that has it, or empty if they are one."""
    is_included: bool = False
    """This is true if `include` serves the memory from a file that the store may not write."""
    when: Annotated[str | None, Field(
        FieldKind(read_phrases, {"type": ["string", "array", "number", "object"]}),
        "The tasks, symptoms or questions in which it matters, in other words than its text.",
        Flag("--when", "TEXT", "The tasks, symptoms or questions in which it matters."),
        _OTHERWISE,
    )] = None
    commands: Annotated[Texts, Field(
        FieldKind(read_commands, {"type": ["array", "string", "object"]}, is_list=True),
        "Shell commands that it is about, as their first words.",
        Flag("--command --commands", "WORDS", "A shell command that brings it up: 'pip install'."),
        _JOIN,
    )] = ()
    retracted_because: Annotated[str | None, Field(
        PROSE._replace(read=read_line), "Why it was retracted.", merge=_OTHERWISE,
    )] = None
    # fmt: on

    @property
    def key(self) -> tuple[str, str]:
        """Gives a key that is unique among the memories that one command sees, unlike an id."""
        return self.scope.value, self.path

    @property
    def file(self) -> str:
        return file_of(self.path)

    @property
    def citation(self) -> str:
        return f"[mem:{self.id}]"

    @property
    def date(self) -> datetime | None:
        return self.updated or self.created

    @property
    def has_stated_summary(self) -> bool:
        return "summary" in self.stated

    @property
    def stated_summary(self) -> str:
        """It is empty where the summary is only taken from the text."""
        return self.summary if self.has_stated_summary else ""

    @property
    def has_own_title(self) -> bool:
        """Says whether the title is more than a repeat of how the text begins."""
        opening = self.title.removesuffix("…")
        return not " ".join(self.body[:400].split()).startswith(opening)


_FIRST = ("id", "type", "title", "summary", "when", "topic_key", "status")
_LAST = (
    "supersedes", "superseded_by", "negatives", "expires", "created", "updated", "fingerprint",
    "last_access", "access_count",
)  # fmt: skip
_DECLARED: dict[str, Field] = {
    name: hint.__metadata__[0]
    for name, hint in Memory.__annotations__.items()
    if hasattr(hint, "__metadata__")
}
FIELDS = {
    name: _DECLARED[name] for name in (*_FIRST, *(n for n in _DECLARED if n not in _LAST), *_LAST)
}
"""This has every field of the front matter, in the order in which new files list them."""
READERS = {name: about.kind.read for name, about in FIELDS.items()}
PROSE_FIELDS = tuple(name for name, about in FIELDS.items() if about.kind.is_prose)
TELLTALE_FIELDS = FIELDS.keys() - {"when", "commands"}
"""These show that lines are front matter. Ordinary notes have lines such as `When: Tuesday`."""
_BY_LETTERS = {name.replace("_", ""): name for name in TELLTALE_FIELDS}


def file_of(path: str) -> str:
    """One point of an included file has its line after the name, as in `AGENTS.md#L12`."""
    return re.sub(r"#L\d+$", "", path) if path[-1:].isdigit() else path


def field_name(key: str) -> str:
    """Gives the field that a key means (`Title`, `topic-key`, `topicKey`), or the key itself."""
    if key in FIELDS:
        return key
    return _BY_LETTERS.get(re.sub(r"[-_\s]", "", key.lower()), key)


def front_matter_schema() -> Json:
    """Gives a JSON Schema for editors. `lint` is the judge; this only guides typing."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "engram-md front matter",
        "description": "Every field is optional, and unknown fields are kept.",
        "type": "object",
        "properties": {n: {"description": f.help, **f.kind.schema} for n, f in FIELDS.items()},
    }
