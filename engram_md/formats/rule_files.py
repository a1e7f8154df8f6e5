"""Finds where the rule files of Cursor, Copilot, Kiro, Claude Code, Windsurf and Cline apply."""

import posixpath
import re
from collections.abc import Iterator

from engram_md.formats.entry import Entry
from engram_md.memory.model import Value

_HOSTS = "cursor|claude|kiro|windsurf|clinerules|roo|continue|augment|trae|amazonq|agents?"
_RULES_FOLDER = re.compile(
    rf"(?:^|/)(?:\.(?:{_HOSTS})/(?:rules|steering)|\.clinerules|\.github/instructions)/"
)
# Other folders of .github, such as workflows, hold code that instructions may be about.
_HOST_FOLDER = re.compile(
    rf"(?:^|/)(?:\.(?:{_HOSTS}|gemini|codex)/|\.github/(?:instructions/|[^/]*$))"
)
_NAMES = (".cursorrules", ".windsurfrules", ".clinerules", ".roorules")
_SUFFIXES = (".mdc", ".instructions.md")
_PATTERN_KEYS = ("globs", "applyTo", "fileMatchPattern", "paths")
_ALWAYS = ("always", "always_on")
_ON_REQUEST = ("manual", "auto", "model_decision")
_MODES = (*_ALWAYS, *_ON_REQUEST, "filematch", "glob")
_EVERY_FILE = ("*", "**", "**/*", "**/**", "*.*", "**/*.*")
_PATTERN = re.compile(r"(?:\{[^{}]{0,400}\}|[^,\n])+")
_LETTERS_IN_SUFFIX = re.compile(r"\[([a-z]{2,4})\](?=[a-z]{0,4}$)")


def is_rule_file(page: Entry) -> bool:
    name = posixpath.basename(page.file).lower()
    if name in _NAMES or name.endswith(_SUFFIXES):
        return True
    if _RULES_FOLDER.search(page.file):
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
    return page.text("alwaysApply").lower() == "false" and not any(_patterns(page))


def folder_above_host(page: Entry) -> str | None:
    """Gives `web` for `web/.cursor/rules/a.mdc`, and None for a file in no host's folder."""
    found = _HOST_FOLDER.search(page.file)
    return page.file[: found.start()] if found else None


def anchors(page: Entry) -> list[str]:
    """Gives a file's patterns from the top of the source. An empty list means everywhere."""
    is_dotfile = posixpath.basename(page.file).lower() in _NAMES
    folder = page.folder if is_dotfile else folder_above_host(page) or ""
    patterns = [pattern for pattern in _patterns(page) if not pattern.startswith("!")]
    if not patterns or any(pattern in _EVERY_FILE for pattern in patterns):
        return [f"{folder}/"] if folder else []
    return list(dict.fromkeys(_within(folder, pattern) for pattern in patterns))


def exclusions(page: Entry) -> list[str]:
    """Lists the patterns that start with `!`, which an anchor cannot express."""
    return [pattern[1:] for pattern in _patterns(page) if pattern.startswith("!")]


def _mode(page: Entry) -> str:
    return (page.text("inclusion") or page.text("trigger")).lower()


def _patterns(page: Entry) -> Iterator[str]:
    if page.text("alwaysApply").lower() == "true" or _mode(page) in _ALWAYS:
        return  # The hosts then ignore the patterns.
    for key in _PATTERN_KEYS:
        for text in _texts(page.header.get(key)):
            for typed in _PATTERN.findall(text.partition(" #")[0]):
                if pattern := _as_anchor(typed):
                    is_bare_name = key == "globs" and not re.search(r"[/*?{!]", pattern)
                    yield f"**/{pattern}" if is_bare_name else pattern


def _texts(value: Value) -> Iterator[str]:
    if isinstance(value, list):
        # YAML cuts the unquoted `[*.{ts,tsx}]` at every comma.
        yield ",".join(text for item in value for text in _texts(item))
    elif isinstance(value, str):
        yield value


def _as_anchor(typed: str) -> str:
    pattern = re.sub(r", +", ",", typed.strip().strip("\"'`")).removeprefix("./")
    pattern = re.sub(r"\{([^{},]*)\}", r"\1", pattern)
    # In an anchor, brackets are part of a name.
    return _LETTERS_IN_SUFFIX.sub(lambda found: f"{{{','.join(found[1])}}}", pattern)


def _within(folder: str, pattern: str) -> str:
    if not folder or pattern.startswith(f"{folder}/"):
        return pattern
    is_any_depth = "/" not in pattern and bool(re.search(r"[*?{]", pattern))
    return f"{folder}/**/{pattern}" if is_any_depth else f"{folder}/{pattern.lstrip('/')}"
