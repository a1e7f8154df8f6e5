"""Which memories a host has put before its agent already, by loading the files they come from."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engram_md.errors import FormatError
from engram_md.hosts.table import Host
from engram_md.memory.document import decode_text
from engram_md.memory.fields import Memory
from engram_md.memory.provenance import FILE, ORIGIN
from engram_md.repo.folder import read_limited
from engram_md.repo.private import contained
from engram_md.workspace import Workspace

_IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.md)\b")
_WORD = re.compile(r"\w+")
_FOR_SOME_FILES = re.compile(r"\A---\s*\n(?:(?!---).*\n)*?paths\s*:")
_ALWAYS = re.compile(r"(?m)^alwaysApply\s*:\s*true")


def already_loaded(workspace: Workspace, host: Host, project: Path) -> set[str]:
    """Their ids. `project` is the folder that the host was started in."""
    top, now = workspace.main.top, workspace.seconds()
    loaded = {file: set(_WORD.findall(text)) for file, text in _loaded(host, top, project).items()}
    if not loaded:
        return set()
    snapshot, found = workspace.snapshot(), set()
    for card in snapshot.active(now):
        if card.type == "rule" or card.is_included:
            memory = snapshot.memory(card, now)
            source = _source(workspace, memory)
            words = loaded.get(Path(os.path.realpath(top / source))) if source else None
            # A copy and its source may each have been edited since the import.
            if words and (card.is_included or words.issuperset(_WORD.findall(memory.body))):
                found.add(card.id)
    return found


def _source(workspace: Workspace, memory: Memory) -> str:
    if memory.is_included:
        return workspace.main.from_top(memory.file)
    return str(memory.extra.get(FILE) or str(memory.extra.get(ORIGIN) or "").partition("#")[0])


def _loaded(host: Host, top: Path, project: Path) -> dict[Path, str]:
    """The text of each file that it reads at the start of a session, by its real path."""
    found: dict[Path, str] = {}
    pending = list(_named(host, top, project.resolve()))
    while pending:
        file, text = contained(top, pending.pop()), ""
        with suppress(FormatError):
            if file and file not in found and file.is_file():
                text = decode_text(read_limited(str(file)) or b"")
        if file and text and _is_always_read(host, file, text):
            found[file] = text
            if host.follows_imports:
                pending += [file.parent / path for path in _IMPORT.findall(text)]
    return found


def _named(host: Host, top: Path, project: Path) -> Iterator[Path]:
    for folder in (project, *project.parents):
        for names in host.instructions if folder.is_relative_to(top) else ():
            yield from next(filter(None, ([*folder.glob(name)] for name in names.split())), ())


def _is_always_read(host: Host, file: Path, text: str) -> bool:
    if len(text.encode()) > host.most_instruction_bytes:
        return False
    return bool(_ALWAYS.search(text)) if file.suffix == ".mdc" else not _FOR_SOME_FILES.match(text)
