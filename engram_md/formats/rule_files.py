"""Finds where the rule files of Cursor, Copilot, Kiro, Claude Code, Windsurf and Cline apply."""

import posixpath
import re
from collections.abc import Iterator

from engram_md.formats.entry import Entry
from engram_md.formats.instruction_files import HOSTS, RULE_NAMES, RULE_SUFFIXES, RULES_FOLDER
from engram_md.memory.globs import Patterns, is_exclusion, split_patterns
from engram_md.memory.model import Value

# Other folders of .github, such as workflows, hold code that instructions may be about.
_HOST_FOLDER = re.compile(
    rf"(?:^|/)(?:\.(?:{HOSTS}|gemini|codex)/|\.github/(?:instructions/|[^/]*$))"
)
_PATTERN_KEYS = ("globs", "applyTo", "fileMatchPattern", "paths")
_ALWAYS = ("always", "always_on")
_ON_REQUEST = ("manual", "auto", "model_decision")
_MODES = (*_ALWAYS, *_ON_REQUEST, "filematch", "glob")
_EVERY_FILE = ("*", "**", "**/*", "**/**", "*.*", "**/*.*")
# An ordinary anchor would read these signs, or a slash at only one end, in another way.
_NO_ANCHOR = re.compile(r"[\[\\(#:]|\.\.|[^/]/$")
# With a class in it, an unquoted list is no list to YAML.
_FLOW_LIST = re.compile(r"\[((?:[^\[\]]*+\[[^\[\]]*+\])++[^\[\]]*+)\]")
_AT_THE_TOP = re.compile(r"\.?/[^/]*")


def is_rule_file(page: Entry) -> bool:
    name = posixpath.basename(page.file).lower()
    if name in RULE_NAMES or name.endswith(RULE_SUFFIXES):
        return True
    if RULES_FOLDER.search(page.from_top):
        return name != "readme.md" and not (page.text("id") and page.text("type"))
    if page.text("type") or name == "skill.md":
        return False
    has_only_paths = "paths" in page.header and {*page.header} <= {"paths", "description"}
    has_own_key = any(key in page.header for key in ("alwaysApply", "applyTo", "globs"))
    return has_only_paths or has_own_key or _mode(page) in _MODES


def is_on_request(page: Entry) -> bool:
    """Says whether the host loads a file for a task, and not always or for certain files."""
    if _mode(page) in _ON_REQUEST:
        return True
    # Cursor and Copilot leave it to the agent to fetch a file that only has a description.
    is_described = page.file.endswith(RULE_SUFFIXES) and page.text("description")
    always = page.text("alwaysApply").lower() or ("false" if is_described else "")
    return always == "false" and _mode(page) not in _ALWAYS and not any(_patterns(page))


def folder_above_host(page: Entry) -> str | None:
    """Gives `web` for `web/.cursor/rules/a.mdc`, and None for a file in no host's folder."""
    found = _HOST_FOLDER.search(page.from_top)
    return page.from_top[: found.start()] if found else None


def anchors(page: Entry) -> list[str]:
    """Gives a file's patterns from the top of the repository. An empty list means everywhere."""
    is_dotfile = posixpath.basename(page.file).lower() in RULE_NAMES
    folder = posixpath.dirname(page.from_top) if is_dotfile else folder_above_host(page) or ""
    patterns = [_from_folder(folder, pattern) for pattern in _patterns(page)]
    if "/.claude/" in f"/{page.from_top}":
        # Claude Code matches as git does, where a folder brings all that is in it.
        patterns = [f"{p}*" if p.endswith("/*") and not p.endswith("*/*") else p for p in patterns]
    if any(map(is_exclusion, patterns)):
        return [str(Patterns(folder, _wanted_first(patterns)))]
    if not patterns or any(pattern in _EVERY_FILE for pattern in patterns):
        return [f"{folder}/"] if folder else []
    return list(dict.fromkeys(_anchor(folder, pattern) for pattern in patterns))


def _from_folder(folder: str, pattern: str) -> str:
    """The owner of `web/.cursor/rules/` may start a pattern from the top, as in `web/src/**`."""
    if folder and pattern.removeprefix("!").startswith(f"{folder}/"):
        return pattern.replace(folder, "", 1)
    return pattern


def _wanted_first(patterns: list[str]) -> tuple[str, ...]:
    """The last pattern that matches decides, so an exclusion before all others would be idle."""
    for number, pattern in enumerate(patterns):
        if not is_exclusion(pattern):
            return (*patterns[number:], *patterns[:number])
    return ("**", *patterns)


def _anchor(folder: str, pattern: str) -> str:
    if _NO_ANCHOR.search(pattern) or (not folder and _AT_THE_TOP.fullmatch(pattern)):
        return str(Patterns(folder, (pattern,)))
    if "/" not in pattern and (folder or "*" not in pattern):
        pattern = f"**/{pattern}"
    return posixpath.join(folder, pattern.removeprefix("./").lstrip("/"))


def _mode(page: Entry) -> str:
    return (page.text("inclusion") or page.text("trigger")).lower()


def _patterns(page: Entry) -> Iterator[str]:
    if page.text("alwaysApply").lower() == "true" or _mode(page) in _ALWAYS:
        return  # The hosts then ignore the patterns.
    for key in _PATTERN_KEYS:
        for text in _texts(page.header.get(key)):
            listed = text.partition(" #")[0]
            flow = _FLOW_LIST.fullmatch(listed)
            yield from filter(None, map(_tidied, split_patterns(flow[1] if flow else listed)))


def _texts(value: Value) -> Iterator[str]:
    if isinstance(value, list):
        # YAML cuts the unquoted `[*.{ts,tsx}]` at every comma.
        yield ",".join(text for item in value for text in _texts(item))
    elif isinstance(value, str):
        yield value


def _tidied(typed: str) -> str:
    """Drops quotes, the spaces in `*.{js, jsx}` and `! a`, and the braces in `*.{py}`.

    A backslash before a name or a star is Windows' slash, and no escape.
    """
    pattern = re.sub(r"(,|^!) +", r"\1", typed.strip("\"'` "))
    pattern = re.sub(r"\\(?=[\w*])", "/", pattern)
    return re.sub(r"(?<![{\\])\{(\.?\w+(?:\.\w+)*)\}", r"\1", pattern)
