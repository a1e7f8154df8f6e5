"""Takes this machine's folders out of text that is about to be shared."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from engram_md.memory.model import Scope
from engram_md.repo.folder import Folder
from engram_md.secrets.mask import NOT_SECRET

_LITERAL_FIELDS = ("check", NOT_SECRET)
# After a scheme, as in `sqlite:///`, or after a flag, as in `-I`, a path starts as well.
_START = r"(?:file://|(?<=//)|(?<=\s-[A-Za-z])|(?<![\w./\\~-]))"
_END = r"(?![\w-]|\.\w)"


def portable(text: str, folder: Folder, kept: Sequence[str] = ()) -> str:
    """Returns the text with `./` for the way into the repository, and `~` for the home folder.

    Only a path that means the same afterwards is made relative. `-v data:/data` names no folder,
    `rm -rf .` is another command, and `host:./a` is another file.

    A path that starts with one of `kept` stays. The global store belongs to no one repository.
    """
    if "/" not in text and "\\" not in text:
        return text
    home = Path(os.path.expanduser("~"))
    homes = _pattern({home, home.resolve()})
    tops = _pattern({*_tops(folder)} - {home, home.resolve()})

    def shortened(found: re.Match[str]) -> str:
        if text.startswith(tuple(kept), found.start()):
            return found[0]
        return "~" if found["home"] else "."

    inside = rf"(?:(?<=file://)|(?<![:/]))(?:{tops})(?=[/\\][\w.*@{{\[])"
    paths = rf"{_START}(?:{inside}|(?P<home>{homes}){_END})"
    return re.sub(paths, shortened, text, flags=re.IGNORECASE if os.name == "nt" else 0)


def portable_field(name: str, value: Any, folder: Folder, kept: Sequence[str] = ()) -> Any:
    """Applies `portable` at any depth. A pattern is left alone, as it would match other text."""
    if name in _LITERAL_FIELDS:
        return value
    if type(value) is str:
        shared = portable(value, folder, kept)
        if name == "anchors" and shared != value:
            return shared.removeprefix(f".{os.sep}").removeprefix("./")
        return shared
    if type(value) in (list, tuple):
        return type(value)(portable_field(name, item, folder, kept) for item in value)
    if type(value) is dict:
        return {key: portable_field(name, item, folder, kept) for key, item in value.items()}
    return value


def without_home_in_names(path: str) -> str:
    """Claude Code names a project's folder after its whole path, as in `-home-me-shop`."""
    home = Path(os.path.expanduser("~"))
    name = re.sub(r"[^A-Za-z0-9]", "-", str(home))
    return re.sub(rf"(?<![^/]){name}(?=[-/])", "~", path) if len(home.parts) > 2 else path


def _tops(folder: Folder) -> Iterator[Path]:
    """Yields the top of the repository, also as the shell names it through a link."""
    if folder.scope is Scope.PROJECT:
        yield folder.top
        shell = Path(os.environ.get("PWD") or folder.top)
        yield from (path for path in (shell, *shell.parents) if path.resolve() == folder.top)


def _pattern(folders: set[Path]) -> str:
    """Leaves out folders such as `/app` and `/root`, which name nobody and exist in many places."""
    own = sorted((path for path in folders if len(path.parts) > 2), reverse=True)
    spellings = (spelling for path in own for spelling in (str(path), path.as_posix()))
    return "|".join(map(re.escape, dict.fromkeys(spellings))) or "(?!)"
