"""Knows instruction files by their paths, and follows them to the files that they bring in.

Every command of a store with `include` comes here, so this loads no reader.
"""

import os
import posixpath
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from engram_md.errors import FormatError
from engram_md.lazy_regex import lazy_regex
from engram_md.memory.document import decode_text, unix_newlines
from engram_md.memory.links import MARKDOWN
from engram_md.prose import without_code, without_comments

HOSTS = "cursor|claude|kiro|windsurf|clinerules|roo|continue|augment|trae|amazonq|agents?"
RULES_FOLDER = lazy_regex(
    rf"(?:^|/)(?:\.(?:{HOSTS})/(?:rules|steering)|\.clinerules|\.github/instructions)/"
)
RULE_NAMES = (".cursorrules", ".windsurfrules", ".clinerules", ".roorules")
RULE_SUFFIXES = (".mdc", ".instructions.md")
NAMES = ("CLAUDE", "CLAUDE.LOCAL", "AGENTS", "AGENTS.OVERRIDE", "GEMINI", "COPILOT-INSTRUCTIONS")
OVERRIDE = "AGENTS.override.md"
MOST_HOPS = 5  # Claude Code and Gemini CLI go no deeper.
# In Cursor's rules, `@` mentions any file of the project, most often by its path from the top.
_CURSORS_PROJECT = lazy_regex(r"^((?:.*/)?)\.cursor/")
_CODE_SPAN = r"(?<!`)(`++)(?:[^`\n]|\n(?![ \t]*\n))++\1"
_SUFFIX = "|".join(map(re.escape, (*MARKDOWN, *RULE_NAMES, ".txt")))
# Japanese and Chinese put no space around a path, so only Latin letters join one to a word.
_IMPORT = lazy_regex(
    rf"{_CODE_SPAN}|(?<![a-zà-ÿ\d/.@\\-])@((?:\\ |[\w./@+%~-]|(?<=/)[(\[][\w.-]+[)\]]){{0,300}}?"
    rf"(?:{_SUFFIX}|(?<=[@/])(?-i:[A-Z][A-Z_]+)(?!\.?\w)))(?!\.?[a-z\d]|[/-])",
    re.I,
)


def is_includable(path: str) -> bool:
    """Only Markdown and rule files are read, as a clone could name a private file like `.env`."""
    return path.lower().endswith(MARKDOWN) or posixpath.basename(path) in RULE_NAMES


def is_importable(path: str) -> bool:
    """An import may also bring in plain text: `notes.txt`, or a name in capitals like `README`."""
    name = posixpath.basename(path)
    return (
        is_includable(name) or name.lower().endswith(".txt") or (name.isupper() and "." not in name)
    )


def is_of_its_kind(path: str, target: str) -> bool:
    """Says whether a link may be read as what its name says. `README` may lead to `README.md`."""
    if is_includable(path):
        return is_includable(target)
    return is_importable(path) == is_importable(target)


def may_import(path: str) -> bool:
    name = path.rpartition("/")[2]
    if name.rpartition(".")[0].upper() in NAMES or name.endswith(RULE_NAMES + RULE_SUFFIXES):
        return True
    return (path.startswith(".") or "/." in path) and bool(RULES_FOLDER.search(path))


@lru_cache(maxsize=256)
def imports_of(path: str, text: str) -> tuple[str, ...]:
    """Gives the files that `@path` names outside code and comments, from where `path` starts.

    Those in the home folder are one person's, and are left out.
    """
    if "@" not in text:
        return ()
    found = _IMPORT.findall(without_comments(without_code(text)))
    names = (unquote(name.replace("\\ ", " ")) for _, name in found if name and name[0] not in "~/")
    starts = (posixpath.dirname(path), *_CURSORS_PROJECT.findall(path))
    paths = (posixpath.normpath(f"./{start}/{name}") for name in names for start in starts)
    return tuple(other for other in paths if other.isprintable() and is_importable(other))


def has_only_imports(text: str) -> bool:
    rest = _IMPORT.sub(lambda found: "" if found[2] else found[0], text)
    return rest != text and not rest.strip("-*+ \t\n")


def override_of(path: str) -> str | None:
    """Gives the file that would replace this one."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, OVERRIDE) if name == "AGENTS.md" else None


def follow(starts: Iterable[str], visit: Callable[[list[str]], Iterable[str]]) -> list[str]:
    """Lists the files that are reached, the starts included, once each.

    `visit` is given the files of one hop together, and says which files they lead to.
    """
    reached: list[str] = []
    for _ in range(MOST_HOPS + 1):
        if not (new := sorted({*starts}.difference(reached))):
            break
        reached += new
        starts = [*visit(new)]
    return reached


def with_brought(
    files: Mapping[str, bytes], read: Callable[[list[str]], Mapping[str, bytes]]
) -> dict[str, bytes]:
    """Adds what the instructions among the files bring in. `read` leaves out what is private."""
    found = dict(files)

    def visit(paths: list[str]) -> list[str]:
        paths = [name for path in paths for name in (path, override_of(path)) if name]
        if unread := [path for path in paths if path not in found]:
            found.update(read(unread))
        readable = (path for path in paths if path in found)
        return [other for path in readable for other in _brought_by(path, found[path], found)]

    follow(filter(may_import, files), visit)
    return found


def missed_imports(top: Path, files: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    """Yields each of the files with every path that it imports and that is not among them.

    `@TODO` may be a word, and `@scope/pkg/README.md` a file of a package, so neither counts.
    Nor does what Cursor's rules mention, since it may lie anywhere.
    """
    for path, data in files.items():
        if _CURSORS_PROJECT.match(path):
            continue
        for other in _brought_by(path, data, files):
            first, *rest = other.removeprefix(f"{posixpath.dirname(path)}/").split("/")
            start = other.removesuffix("/".join(rest))
            is_package = len(rest) > 1 and first != ".." and not os.path.isdir(top / start)
            if other not in files and "." in posixpath.basename(other) and not is_package:
                yield path, other


def line_of_import(path: str, data: bytes, other: str) -> int:
    lines = enumerate(unix_newlines(decode_text(data)).split("\n"), 1)
    return next((number for number, line in lines if other in imports_of(path, line)), 1)


def _brought_by(path: str, data: bytes, known: Container[str]) -> tuple[str, ...]:
    """A file that one of the `known` replaces imports nothing."""
    if override_of(path) not in known:
        with suppress(FormatError):  # The file's reader reports that.
            return imports_of(path, unix_newlines(decode_text(data)))
    return ()
