"""Matches paths against the globs of anchors, and against the patterns of rule files."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from engram_md.lazy_regex import lazy_regex
from engram_md.memory.model import Value
from engram_md.memory.readers import read_items, read_list, split_list

# In `bin/glob:12` and `bin/glob::main`, it is a file's name.
_PATTERNS = lazy_regex(r"(?:(.*?)/)??glob:(?!:|[\d-]+$)((?s:.)+)")
_MAX_CHOICES = 256
_MAX_SECONDS = 0.5  # A sound pattern takes microseconds for a file.


@dataclass(frozen=True)
class Patterns:
    """Holds patterns as a rule file has them. Their anchor is `web/glob:*.ts, !tests/**`."""

    folder: str
    typed: tuple[str, ...]

    def verdict(self, file: str) -> bool | None:
        """Says whether the last pattern that matches takes the file in. None may match."""
        lead = f"{self.folder}/" if self.folder else ""
        if not file.startswith(lead):
            return None
        for pattern in reversed(self.typed):
            is_wanted = not is_exclusion(pattern)
            if _matches_pattern(pattern if is_wanted else pattern[1:], file.removeprefix(lead)):
                return is_wanted
        return None

    def __str__(self) -> str:
        return posixpath.join(self.folder, f"glob:{', '.join(self.typed)}")


@lru_cache(maxsize=4096)
def patterns_in(anchor: str) -> Patterns | None:
    found = _PATTERNS.fullmatch(anchor) if "glob:" in anchor else None
    if not found:
        return None
    folder = posixpath.normpath(f"./{found[1] or ''}".replace("\\", "/"))
    return Patterns("" if folder == "." else folder, split_patterns(found[2]))


def split_patterns(text: str) -> tuple[str, ...]:
    """A separator that is escaped, or within braces, a class or a group, parts nothing."""
    return split_list(text, r"[\[\](){}]|(?<!\\)[,;|\n]")


def read_anchors(value: Value) -> tuple[str, ...]:
    """Reads a list, or one string with commas, in which patterns run on to the next `glob:`."""
    if not isinstance(value, str):
        return read_list(value)
    runs = map(str.strip, re.split(r"[,;](?=(?:[^,;]*/|\s*)glob:)", value))
    marks = r"[\[\](){},;]"
    return read_items([run if patterns_in(run) else [*split_list(run, marks)] for run in runs])


def is_exclusion(pattern: str) -> bool:
    """`!tests/**` leaves files out, and `!(tests)/**` names every other folder."""
    return pattern.startswith("!") and not pattern.startswith("!(")


def matches_glob(glob: str, file: str) -> bool:
    """Only `*`, `?` and braces are special, since brackets are part of a name like `app/[id]`."""
    return _glob(glob)(f"{file}/")


def _matches_pattern(pattern: str, file: str) -> bool:
    """Classes, escapes and groups work too. An owner who types `app/[id]/*` means that folder."""
    return _pattern(pattern).matches(f"{file}/") or matches_glob(pattern, file)


@lru_cache(maxsize=1024)
def _glob(text: str) -> Callable[[str], bool]:
    from wcmatch import glob

    paths = _choices(re.sub(r"[\[\]$]", r"\\\g<0>", text))
    return glob.compile(paths, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX).match


class _Pattern:
    """Groups such as `+(a|aa)` can take exponential time. One that does matches nothing."""

    def __init__(self, text: str) -> None:
        import regex
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.EXTGLOB
        # picomatch takes `(a|b)` without the sign that wcmatch needs.
        paths = _choices(re.sub(r"(?<![@?*+!\\])(?=\([^()]*\|)", "@", text))
        try:
            self._choices = [regex.compile(one) for one in glob.translate(paths, flags=flags)[0]]
        except (regex.error, RecursionError):
            self._choices = []

    def matches(self, path: str) -> bool:
        try:
            return any(choice.match(path, timeout=_MAX_SECONDS) for choice in self._choices)
        except TimeoutError:
            self._choices = []
            return False


_pattern = lru_cache(maxsize=1024)(_Pattern)


def _choices(pattern: str) -> list[str]:
    """Expands the braces, and says where each choice may lie. With too many, there are none."""
    import bracex

    try:
        choices = bracex.expand(pattern, keep_escapes=True, limit=_MAX_CHOICES)
    except (bracex.ExpansionLimitException, RecursionError):
        return []
    paths = []
    for choice in choices:
        is_from_top = "/" in choice.rstrip("/")
        path = choice.removeprefix("./").lstrip("/") if is_from_top else f"**/{choice}"
        if path.endswith("/"):
            path += "**"
        elif not any(sign in path.rpartition("/")[2] for sign in ("*", "?", "!(")):
            path += "/**"  # A plain name may be a folder's.
        # A file is matched with a slash at its end, and `a/*/**` would take it for a folder.
        paths.append(f"{path}/*" if path.endswith("*/**") else path)
    return paths
