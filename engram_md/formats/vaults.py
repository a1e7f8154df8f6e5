"""Tells which files are in an Obsidian vault, and which of those are templates."""

import json
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from engram_md.errors import FormatError
from engram_md.formats.entry import Entry
from engram_md.memory.document import decode_text

FORMAT = "obsidian"
MARKER = ".obsidian"
SETTINGS = {
    "templates.json": "folder",
    "daily-notes.json": "template",
    "plugins/templater-obsidian/data.json": "templates_folder",
}
"""Each of these files under the marker has a key that names a template or a folder of them."""
_USUAL_FOLDER = re.compile(r"(?:^|/)[\W\d_]{0,8}(?:[xz]{1,3}[\W_])?template[sr]?/", re.I)
_PLACEHOLDER = re.compile(rb"\{\{ ?(?:title|date|time)\b|<%")


class Vaults:
    def __init__(self, skipped: Iterable[str], files: Iterable[tuple[str, bytes]]) -> None:
        """A vault is known by its hidden folder, which is among the paths that were skipped."""
        places = (posixpath.split(path.rstrip("/")) for path in skipped)
        self._templates: dict[str, list[str]] = {
            root: [] for root, name in places if name == MARKER
        }
        for path, data in files:
            if self.is_setting(path):
                root, _, name = path.rpartition(f"{MARKER}/")
                self._templates[root.rstrip("/")] += _named_in(data, SETTINGS[name])

    def is_setting(self, path: str) -> bool:
        root, marker, name = path.rpartition(f"{MARKER}/")
        return bool(marker) and name in SETTINGS and root.rstrip("/") in self._templates

    def around(self, path: str) -> tuple[str, tuple[str, ...]] | None:
        """Gives all that decides how a file is read: its vault's root and template settings."""
        if (root := self._root(path)) is None:
            return None
        return root, tuple(self._templates[root])

    def is_template(self, path: str, data: bytes) -> bool:
        if (root := self._root(path)) is None:
            return False
        within, named = path.removeprefix(root).lstrip("/"), self._templates[root]
        if any(within.startswith(f"{name}/") or within in (name, f"{name}.md") for name in named):
            return True
        # Where the settings name another folder, this one may hold notes about templates.
        is_elsewhere = bool(named) and not any(_USUAL_FOLDER.search(f"{n}/") for n in named)
        is_usual = bool(_USUAL_FOLDER.search(within))
        return is_usual and (not is_elsewhere or bool(_PLACEHOLDER.search(data)))

    def placed(self, page: Entry) -> Entry:
        root = self._root(page.file)
        return page if root is None else replace(page, root=root, format=FORMAT)

    def _root(self, path: str) -> str | None:
        """Gives the root of the nearest vault around a file."""
        while self._templates and path.strip("/"):
            if (path := posixpath.dirname(path)) in self._templates:
                return path
        return None


def _named_in(data: bytes, key: str) -> list[str]:
    with suppress(FormatError, ValueError, RecursionError, LookupError, TypeError):
        name = json.loads(decode_text(data))[key]
        if isinstance(name, str) and name.strip("/ "):
            return [name.strip("/ ")]
    return []
