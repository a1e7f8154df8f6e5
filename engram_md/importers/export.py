"""`export`: writes one JSON object for each memory, which carries the whole of its file."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engram_md.errors import ConflictError, EngramError, FormatError, NotFoundError
from engram_md.find.edges import resolve
from engram_md.find.filters import Filters, select
from engram_md.formats.jsonl import FORMAT, MARKER
from engram_md.importers.bundle import Concept, bundle_files
from engram_md.importers.bundle_folder import write_bundle
from engram_md.index.cards import Card, digest
from engram_md.index.included_files import is_within
from engram_md.index.snapshot import Snapshot
from engram_md.memory.dates import format_time
from engram_md.memory.document import decode
from engram_md.memory.file_secrets import without_secrets
from engram_md.memory.model import Scope
from engram_md.memory.patch import patch
from engram_md.memory.text import Json, counted, inert_json
from engram_md.repo.files import replace_file
from engram_md.repo.folder import is_memory_path
from engram_md.repo.nesting import all_stores
from engram_md.repo.sparse import refuse_to_shadow
from engram_md.secrets.mask import mask
from engram_md.stores.view import View

# JSON allows these bare, but terminals obey some, and line readers break at others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True)
class Exported:
    records: tuple[Json, ...]
    output: Path | None = None
    """This is the file or folder that was written, if one was named."""

    @property
    def lines(self) -> list[str]:
        dumped = (inert_json(json.dumps(record, ensure_ascii=False)) for record in self.records)
        return [_UNSAFE.sub(lambda c: f"\\u{ord(c[0]):04x}", line) for line in dumped]

    @property
    def text(self) -> str:
        if self.output:
            return f"Exported {counted(len(self.records), 'memory')} to {self.output}."
        return "\n".join(self.lines)

    def to_json(self) -> Json:
        where = {"output": str(self.output)} if self.output else {"memories": self.records}
        return {"exported": len(self.records), **where}


def export(view: View, filters: Filters, output: Path | None, format: str) -> Exported:
    """Exports one store at a time, so that personal memories never ride along with a project's."""
    if format not in ("jsonl", "okf"):
        raise EngramError(f"'{format}' is no format to export in; use jsonl or okf")
    if format == "okf" and output is None:
        raise EngramError("a bundle is a folder; name it with --output")
    if not filters.scope and view.main.scope is Scope.GLOBAL:
        raise NotFoundError("there is no project's store here; for your own, pass --scope global")
    filters = replace(filters, all=True, scope=filters.scope or Scope.PROJECT)
    snapshot = view.snapshot.own
    cards = sorted(select(snapshot, filters, view.now), key=lambda card: card.path)
    withheld = view.folders.named(filters.scope).withheld_files()
    if count := sum(map(is_memory_path, withheld)):
        view.warn(f"left out, since git ignores them: {counted(count, 'memory')}")
    included = {card.id for card in cards}
    exported = Exported(tuple(_record(view, snapshot, c, included) for c in cards), output)
    if output and format == "okf":
        now = view.seconds
        concepts = [
            Concept(card, snapshot.memory(card, now), record["markdown"].encode(errors="replace"))
            for card, record in zip(cards, exported.records, strict=True)
        ]
        files = bundle_files(concepts, partial(resolve, snapshot, filters.scope or ""))
        _refuse_if_served(view, output)
        write_bundle(output, files)
    elif output:
        _write(output, "".join(f"{line}\n" for line in exported.lines).encode())
    return exported


def _refuse_if_served(view: View, output: Path) -> None:
    """Refuses a folder that is in a store or included, since each memory would be served twice."""
    root, main = Path(os.path.realpath(output)), view.main
    stores = [*all_stores(main), *(folder.root for folder in view.folders.by_scope)]
    if any(root.is_relative_to(store) for store in stores):
        raise EngramError(f"{output} is in the store; name a folder outside it")
    if root.is_relative_to(main.top):
        index = (root / "index.md").relative_to(main.top).as_posix()
        if is_within(index, view.settings.include):
            raise EngramError(f"{output} is included, and is never written; name another folder")


def _write(output: Path, data: bytes) -> None:
    """An earlier export stays until the new one is whole."""
    refuse_to_shadow([Path(os.path.realpath(output))])
    try:
        if output.exists() and not output.is_file():  # A pipe or a device.
            output.write_bytes(data)
        else:
            replace_file(Path(os.path.realpath(output)), data, flush=True)
    except OSError as error:
        raise EngramError(f"cannot write {output}: {error.strerror}") from None


def _record(view: View, snapshot: Snapshot, card: Card, included: Collection[str]) -> Json:
    memory = snapshot.memory(card, view.seconds)
    try:
        data = view.folders.named(card.scope).read(card.path)
        if data is None or digest(data) != card.digest:
            raise ConflictError(f"{card.path} changed while it was being read; try again")
        data = without_secrets(data)
        # Retired only on the word of a memory that is left out, it would come back as active.
        if not card.superseded_by and not all(i in included for i in memory.superseded_by):
            data = patch(data, {"superseded_by": memory.superseded_by})
    except FormatError as error:
        raise EngramError(f"{card.path}:{error.line}: {error}; nothing was exported") from None
    text, encoding, bom = decode(data)
    record: Json = {
        MARKER: FORMAT,
        "id": card.id,
        "path": mask(card.path),
        "scope": card.scope,
        "type": memory.type,
        "title": memory.title,
        "status": memory.status.value,
        "tags": list(memory.tags),
        "created": memory.created and format_time(memory.created),
        "updated": memory.updated and format_time(memory.updated),
        "markdown": text,
    }
    if bom or encoding != "utf-8":
        record |= {"encoding": encoding, "bom": bool(bom)}
    return record
