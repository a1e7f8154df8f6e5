"""Describes a change to a store's files as a value, so that a preview shows what is applied."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from engram_md.memory.model import Scope
from engram_md.memory.text import clip, one_line, printable
from engram_md.repo.messages import defused_body, defused_line
from engram_md.secrets.mask import mask

_SUBJECT_CHARACTERS = 72


class Edit(NamedTuple):
    """An edit changes one file of the store. `before` or `after` is None if the file is absent."""

    path: str
    before: bytes | None
    after: bytes | None
    id: str = ""
    """The replaced text is journalled under this id, which is that of the file's memory."""


@dataclass(frozen=True)
class Change:
    scope: Scope
    edits: tuple[Edit, ...]
    """Edits are applied in order, so what is harmless alone goes first, such as a new memory."""
    subject: str
    details: str = ""
    not_to_commit: frozenset[str] = frozenset()
    """These paths are written with the rest, but stay out of the commit."""

    @cached_property
    def message(self) -> str:
        subject = clip(defused_line(one_line(mask(self.subject))), _SUBJECT_CHARACTERS)
        return f"{subject}\n\n{defused_body(mask(self.details))}".strip() + "\n"

    def diff(self) -> str:
        """Gives a diff for people to read, with Unix line ends and with secrets masked."""
        from difflib import unified_diff

        from engram_md.memory.file_secrets import masked_text  # Loads PyYAML.

        lines: list[str] = []
        for edit in self.edits:
            before, after = (masked_text(data or b"").splitlines() for data in edit[1:3])
            old = "/dev/null" if edit.before is None else f"a/{edit.path}"
            new = "/dev/null" if edit.after is None else f"b/{edit.path}"
            lines += unified_diff(before, after, old, new, lineterm="")
        return printable("\n".join(lines))
