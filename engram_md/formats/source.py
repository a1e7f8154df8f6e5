"""Reads a source's files and tells their formats apart, so one folder may hold several."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engram_md.errors import EngramError, FormatError, NotFoundError
from engram_md.formats import (
    agents_md,
    claude_memory,
    decision_records,
    engram_folders,
    engram_json,
    jsonl,
    logs,
    notes,
    okf,
    vaults,
)
from engram_md.formats.entry import Entry, Remark, from_markdown
from engram_md.formats.instruction_files import (
    OVERRIDE,
    is_of_its_kind,
    may_import,
    missed_imports,
    with_brought,
)
from engram_md.formats.personal import is_local_name
from engram_md.formats.surroundings import Role, Surroundings, traits_of
from engram_md.memory.document import MAX_FILE_BYTES, decode_text
from engram_md.memory.links import MARKDOWN
from engram_md.memory.model import Status
from engram_md.memory.text import printable
from engram_md.repo.git import find_repository
from engram_md.repo.private import Fence, contained
from engram_md.secrets.mask import mask

MAX_FILES = 100_000
MAX_JSON_BYTES = 256 << 20
JSON = (".json", ".jsonl", ".ndjson")
IGNORED = "git ignores it, so it is private; --scope global takes it"
_OWN_OVERRIDE = "personal (your own file for one project); --scope global takes it"
_NOT_FOLLOWED = "an @ import names it, but it is missing, private or out of reach"
_DEPENDENCIES = ("node_modules", "site-packages", "__pycache__")


class File(NamedTuple):
    path: str
    """The path is within the source, and has forward slashes."""
    data: bytes
    owner: str | None = None
    """A file from outside the source counts as a part of this one, which brings it in."""


def read_files(source: Path, store: Path, takes_ignored: bool = False) -> Iterator[File | Remark]:
    """A file that is named itself is read whatever its suffix.

    What git ignores is skipped, unless `takes_ignored`. Even then no link may lead to it.
    """
    if not source.exists():
        raise NotFoundError(f"{source} does not exist; name a file or folder to import")
    root = source.resolve()
    if root.is_dir() and root.is_relative_to(store):
        raise EngramError(f"{source} is in the store already; name a folder outside it")
    if not root.is_dir() and source.is_symlink() and not contained(source.parent.resolve(), source):
        raise EngramError(
            f"{source} is a link that leads out of its folder; if you trust it, name the file "
            "that it leads to"
        )
    if reason := _why_private(source, store, takes_ignored):
        yield Remark("./" if root.is_dir() else source.name, reason)
        return
    if root.is_dir():
        base, found = root, [*_walk(root, store, takes_ignored)]
    else:
        base, found = source.parent.resolve(), [_read(source.name, root)]
    for item in [*found, *_brought_in(found, base, store)]:
        if isinstance(item, File) and not takes_ignored and _is_own_override(base / item.path):
            yield Remark(item.path, _OWN_OVERRIDE)
        else:
            yield item


def _brought_in(found: Sequence[File | Remark], base: Path, store: Path) -> Iterator[File | Remark]:
    """Follows imports within the source's repository, or else within its folder."""
    files = {item.path: item.data for item in found if isinstance(item, File)}
    fence = _fence(base, store) if find_repository(base) else Fence(base)

    def read(paths: list[str]) -> dict[str, bytes]:
        names = {fence.name(base / path): path for path in paths if path not in files}
        for name, real in fence.readable(names).items():
            if is_local_name(name) or is_local_name(real.name) or real.is_relative_to(store):
                continue
            if is_of_its_kind(name, real.name) and isinstance(item := _read(name, real), File):
                files[names[name]] = item.data
        shared = (path for path in paths if path in files and not _is_own_override(base / path))
        return {path: files[path] for path in shared}

    missed: set[str] = set()
    for owner in [*filter(may_import, files)]:
        known = {*files}
        reached = with_brought({owner: files[owner]}, read)
        yield from (File(path, data, owner) for path, data in reached.items() if path not in known)
        missed.update(other for _, other in missed_imports(base, reached))
    yield from (Remark(path, _NOT_FOLLOWED) for path in sorted(missed.difference(files)))


def _is_own_override(file: Path) -> bool:
    """An override is the team's only if git tracks it."""
    if OVERRIDE.lower() not in (file.name.lower(), (real := file.resolve()).name.lower()):
        return False
    repository = find_repository(real.parent)
    return not (repository and repository.tracked(repository.relative(real)))


def _fence(path: Path, store: Path) -> Fence:
    """The store's repository has a say on another one that lies in a folder which it ignores."""
    repository = find_repository(store)
    if repository and path.is_relative_to(repository.root):
        return Fence(repository.root)
    return Fence.around(path)


def _why_private(source: Path, store: Path, takes_ignored: bool) -> str | None:
    """Asks about what was named, and about each link on the way to it."""
    links = [p.parent.resolve() / p.name for p in (source, *source.parents) if p.is_symlink()]
    if not _is_ignored(source.resolve(), store):
        is_behind_ignored = any(_is_ignored(link, store) for link in links)
        return IGNORED if is_behind_ignored and not takes_ignored else None
    if not takes_ignored:
        return IGNORED
    shared = (link for link in links if find_repository(link.parent))
    if all(_is_ignored(link, store) for link in shared):
        return None
    return "a link to what git ignores; name that itself"


def _is_ignored(path: Path, store: Path) -> bool:
    fence = _fence(path.parent if path.is_symlink() else path, store)
    return path != fence.top and bool(fence.ignored([fence.name(path)]))


def _walk(root: Path, store: Path, takes_ignored: bool) -> Iterator[File | Remark]:
    """Goes level by level, so that git is asked once for each."""
    fence, folders, seen = _fence(root, store), [root], 0
    while folders:
        found = []
        for folder in folders:
            try:
                children = sorted(folder.iterdir())
            except OSError as error:
                yield Remark(f"{folder.relative_to(root).as_posix()}/", _unreadable(error))
                continue
            if (seen := seen + len(children)) > MAX_FILES:
                raise EngramError(
                    f"the source is over the limit of {MAX_FILES:,} files; name a part"
                )
            for child in children:
                if reason := _obstacle(child, os.path.isdir(child), root, store):
                    yield Remark(_name(child, root), reason)
                    yield from _vault_settings(child, root)
                else:
                    found.append(child)
        ignored = set() if takes_ignored else fence.ignored(map(fence.name, found))
        folders = []
        for child in found:
            if fence.name(child) in ignored:
                yield Remark(_name(child, root), IGNORED)
            elif os.path.isdir(child):
                folders.append(child)
            else:
                yield _read_through(fence, _name(child, root), child)


def _name(child: Path, root: Path) -> str:
    return child.relative_to(root).as_posix() + ("/" if os.path.isdir(child) else "")


def _read_through(fence: Fence, path: str, file: Path) -> File | Remark:
    try:
        return _read(path, fence.follow(file) if file.is_symlink() else file)
    except FormatError as error:
        return Remark(path, str(error))


def _vault_settings(folder: Path, root: Path) -> Iterator[File]:
    """Reads the settings that say which notes are templates. No other hidden file is read."""
    if folder.name != vaults.MARKER:
        return
    for name in vaults.SETTINGS:
        file = folder / name
        found = contained(root, file) and _read(file.relative_to(root).as_posix(), file)
        if isinstance(found, File):
            yield found


def _obstacle(child: Path, is_folder: bool, root: Path, store: Path) -> str | None:
    if child.name.startswith("."):
        return "hidden; name it to import it"
    # Windows junctions are not symlinks, so every folder is resolved.
    if is_folder or os.path.islink(child):
        if (target := contained(root, child)) is None:
            return "a link that leads outside the source"
        if is_folder and target != child:
            return "a link to another folder of the source"
    if child == store:
        return "the store itself"
    if is_folder:
        return "installed packages" if child.name in _DEPENDENCIES else None
    return None if child.suffix.lower() in MARKDOWN + JSON else "not Markdown"


def _read(path: str, file: Path) -> File | Remark:
    limit = MAX_FILE_BYTES if path.lower().endswith(MARKDOWN) else MAX_JSON_BYTES
    try:
        if not file.is_file():
            return Remark(path, "not a regular file")
        if file.stat().st_size > limit:
            return Remark(path, f"over the limit of {limit >> 20} MiB; split it")
        return File(path, file.read_bytes())
    except OSError as error:
        return Remark(path, _unreadable(error))


def _unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror}"


class Opened(NamedTuple):
    """Holds what a file gives on its own."""

    page: Entry | None
    """A Markdown file gives a page, whose meaning depends on the pages around it."""
    found: tuple[Entry | Remark, ...] = ()
    """Any other file gives these entries and remarks."""


def read_source(
    files: Iterable[File | Remark], prefix: str = ""
) -> tuple[list[Entry], list[Remark]]:
    """Gives what a source holds, and what in it is skipped."""
    found: list[Entry | Remark] = []
    pages: list[Entry] = []
    files = list(files)
    known = vaults.Vaults(
        [file.source for file in files if isinstance(file, Remark)],
        [(file.path, file.data) for file in files if isinstance(file, File)],
    )
    for file in files:
        if isinstance(file, Remark):
            found.append(file)
        elif not known.is_setting(file.path):
            opened = open_file(file, known)
            found += opened.found
            if opened.page:
                pages.append(replace(opened.page, prefix=prefix))
    owners = {file.path: file.owner for file in files if isinstance(file, File)}
    traits = [traits_of(page) for page in pages]
    surroundings = Surroundings(traits)
    for page, own in zip(pages, traits, strict=True):
        read = read_page(page, surroundings.role_of(own))
        found += (_as_part_of(owners.get(page.file), item) for item in read)
    skipped = [item for item in found if isinstance(item, Remark)]
    return (
        [item for item in found if isinstance(item, Entry)],
        [Remark(*(printable(mask(part)) for part in remark)) for remark in skipped],
    )


def _as_part_of(owner: str | None, item: Entry | Remark) -> Entry | Remark:
    if owner is None or isinstance(item, Remark):
        return item
    return replace(item, origin=f"{owner}#{item.origin}", memory=replace(item.memory, path=owner))


def open_file(file: File, known: vaults.Vaults) -> Opened:
    try:
        if _is_json(file):
            return Opened(None, tuple(_read_json(file)))
        if known.is_template(file.path, file.data):
            return Opened(None, (Remark(file.path, "a template of the vault, not a note"),))
        return Opened(known.placed(from_markdown(file.path, file.data)))
    except FormatError as error:
        where = f"line {error.line}: " if error.line > 1 else ""
        return Opened(None, (Remark(file.path, f"{where}{error}"),))


def read_page(page: Entry, role: Role) -> Iterator[Entry | Remark]:
    if role.bundle is not None and okf.is_reserved(page):
        yield Remark(page.origin, "the index or log of a bundle, not a concept")
    elif role.bundle is not None and okf.is_concept(page):
        yield notes.with_dates_and_alias(okf.read(page, role.bundle))
    elif claude_memory.is_index(page):
        yield Remark(page.origin, "an index of the other files, not a memory")
    elif role.anchors is not None and agents_md.is_instructions(page):
        yield from agents_md.read(page, role.anchors)
    elif role.why_skipped:
        yield Remark(page.origin, role.why_skipped)
    elif engram_folders.root_of(page) is not None:
        yield notes.with_dates_and_alias(engram_folders.read(page))
    elif claude_memory.is_memory(page):
        yield notes.with_dates_and_alias(claude_memory.read(page, role.label))
    elif entries := logs.read(page):
        yield from entries
    elif role.series:
        record = decision_records.read(page, role.series, role.all_series, role.parts)
        yield notes.with_dates_and_alias(record)
    elif role.anchors is not None and not (page.text("id") or page.text("type")):
        yield from agents_md.read(page, role.anchors)
    elif page.memory.status is not Status.ACTIVE and not page.text("id"):
        yield notes.with_dates_and_alias(decision_records.with_status(notes.read(page)))
    else:
        yield notes.with_dates_and_alias(notes.read(page))


def _is_json(file: File) -> bool:
    name = file.path.lower()
    if name.endswith(MARKDOWN):
        return False
    return name.endswith(JSON) or bool(re.match(r"\s*(\[\s*)?\{", decode_text(file.data)))


def _read_json(file: File) -> Iterable[Entry | Remark]:
    text = decode_text(file.data)
    if jsonl.is_export(text):
        return jsonl.read(file.path, text)
    if not text.strip():
        raise FormatError("there is no text")
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"not valid JSON ({error.msg})", error.lineno) from None
    except (ValueError, RecursionError):
        raise FormatError("the JSON nests too deep, or holds too long a number") from None
    if engram_json.is_export(content):
        return engram_json.read(file.path, content)
    with suppress(TypeError, LookupError):  # What `export --json` or `jq --slurp` prints.
        records = content if isinstance(content, list) else content["memories"]
        if jsonl.MARKER in records[0]:
            return jsonl.read(file.path, "\n".join(map(json.dumps, records)))
    raise FormatError("JSON, but not an export that engram-md knows")
