"""Reads anchors, which are the paths, globs and symbols that a memory is about."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from engram_md.lazy_regex import lazy_regex
from engram_md.memory.globs import matches_glob, patterns_in
from engram_md.memory.text import Json

_GLOB = lazy_regex(r"[*?]|\{[^{}]*,[^{}]*\}")
# In `src/C#/a.cs` the sign ends a folder's name, and in `api.yaml#/paths` it starts a symbol.
_SYMBOL_MARK = lazy_regex(r"(?<![CF])#|#(?!/)")
_MOST_TOLD = 4


class Anchor(NamedTuple):
    path: str
    symbol: str = ""

    @property
    def is_glob(self) -> bool:
        return bool(_GLOB.search(self.path) or patterns_in(self.path))

    @property
    def is_inside(self) -> bool:
        return ".." not in self.path.split("/") and not re.match(r"[A-Za-z]:|~/", self.path)

    @property
    def fixed_start(self) -> str:
        """Gives what every path that the anchor covers begins with."""
        if patterns := patterns_in(self.path):
            return patterns.folder
        if not self.is_glob:
            return self.path
        return re.split(r"[*?{]", self.path)[0].rpartition("/")[0]

    def covers(self, file: str) -> bool:
        """Says whether the file is, or is inside, what this names. `*.py` is any Python file."""
        if file == self.path or not self.is_glob:
            return not self.path or f"{file}/".startswith(f"{self.path}/")
        if patterns := patterns_in(self.path):
            return patterns.verdict(file) is True
        # The first test spares most hooks the import of wcmatch.
        return file.startswith(self.fixed_start) and matches_glob(self.path, file)

    def closeness(self, file: str) -> float:
        """Gives 1 for the file itself, less for a glob, less again for a folder, and else 0."""
        if not self.covers(file):
            return 0
        if file == self.path:
            return 1
        return 0.8 if self.is_glob else 0.7 - 0.02 * min(file.count("/", len(self.path)), 10)

    def __str__(self) -> str:
        return f"{self.path}#{self.symbol}" if self.symbol else self.path


@lru_cache(maxsize=4096)
def parse_anchor(text: str) -> Anchor:
    """A leading slash is the top of the repository. Line numbers mean the whole file."""
    if patterns_in(text.strip()):
        return Anchor(text.strip())
    path, *rest = _SYMBOL_MARK.split(text.strip().replace("\\", "/"), 1)
    symbol = "".join(rest)
    if not symbol:
        path, _, symbol = path.partition("::")
    path = re.sub(r":\d+(-\d+)?$", "", path)
    parts = [part for part in path.split("/") if part not in ("", ".")]
    symbol = "" if re.fullmatch(r"L\d+(-L?\d+)?", symbol) else symbol
    return Anchor("/".join(parts), symbol.replace("::", ".").removesuffix("()"))


class AnchorState(NamedTuple):
    anchor: str
    state: str
    """It is `current`, `changed` or `missing`."""
    moved_to: str | None = None

    def __str__(self) -> str:
        hint = f", now {self.moved_to}?" if self.moved_to else ""
        return f"{self.anchor} {'is gone' if self.state == 'missing' else self.state}{hint}"


class DriftLevel(StrEnum):
    NONE = "none"
    TOUCHED = "touched"
    """The memory's evidence has changed, and nothing shows that the memory is wrong."""
    BROKEN = "broken"
    """There is a reason to think the memory wrong."""


class DriftReason(NamedTuple):
    """Names something that a memory states and that has left the code."""

    term: str
    text: str
    is_sure: bool = True
    """If this is false, the memory may have meant it to go, and is only touched."""


@dataclass(frozen=True)
class Drift:
    """Says how far the code has moved from a memory."""

    anchors: tuple[AnchorState, ...] = ()
    reasons: tuple[DriftReason, ...] = ()

    @property
    def level(self) -> DriftLevel:
        states = {anchor.state for anchor in self.anchors}
        if "missing" in states or any(reason.is_sure for reason in self.reasons):
            return DriftLevel.BROKEN
        return DriftLevel.TOUCHED if self.reasons or "changed" in states else DriftLevel.NONE

    @property
    def stale(self) -> bool:
        return self.level is not DriftLevel.NONE

    @property
    def why(self) -> list[str]:
        """Lists what breaks the memory, or else what has changed."""
        gone = [str(anchor) for anchor in self.anchors if anchor.state == "missing"]
        changed = [str(anchor) for anchor in self.anchors if anchor.state == "changed"]
        reasons = [reason.text for reason in self.reasons]
        return [*gone, *reasons] if self.level is DriftLevel.BROKEN else [*reasons, *changed]

    def __str__(self) -> str:
        why = self.why
        more = [f"and {len(why) - _MOST_TOLD} more"] if len(why) > _MOST_TOLD else []
        # An agent knows this level by its mark.
        level = "changed" if self.level is DriftLevel.TOUCHED else self.level
        return f"{level}: {'; '.join(why[:_MOST_TOLD] + more)}" if why else ""

    def to_json(self) -> Json:
        anchors = [anchor._asdict() for anchor in self.anchors]
        return {"level": self.level, "stale": self.stale, "reasons": self.why, "anchors": anchors}
