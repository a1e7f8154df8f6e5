"""Decides which store each entry of a source may go to, so that nothing personal is shared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from engram_md.formats.entry import Entry, Remark
from engram_md.formats.marking import with_personal_marked
from engram_md.formats.source import IGNORED
from engram_md.gate.import_marks import Known
from engram_md.importers.whereabouts import ImportSource
from engram_md.memory.model import Scope
from engram_md.repo.folder import Folder


@dataclass(frozen=True)
class Routing:
    whole: ImportSource
    shared: ImportSource
    """This is the source without its personal entries."""
    own: Sequence[Entry] = ()
    """These go to the global store."""
    sent: Sequence[Remark] = ()
    left_out: Sequence[Remark] = ()


def route(
    source: ImportSource, store: Folder, is_store_named: bool, environ: Mapping[str, str]
) -> Routing:
    """Divides a source that is meant for `store`. `is_store_named` says that `--scope` chose it."""
    if store.scope is Scope.GLOBAL:
        return Routing(source, source)
    entries = with_personal_marked(source.entries, source.base, store.top, environ)
    tracked = _tracked(source, entries)
    shared, own, sent, left_out = [], [], [], []
    for entry in entries:
        mark, is_tracked = entry.personal, entry.source_file in tracked
        if mark is None or (is_store_named and (is_tracked or entry.is_copy)):
            shared.append(entry)
        elif is_tracked:
            # It may have come with the clone, which must not write outside its repository.
            how = "git tracks it, so say where it goes with --scope"
            left_out.append(Remark(_name(entry), f"personal ({mark.reason}); {how}"))
        elif is_store_named or not mark.suits_global_store:
            how = "--scope global takes it"
            left_out.append(Remark(_name(entry), f"personal ({mark.reason}); {how}"))
        else:
            own.append(entry)
            sent.append(Remark(_name(entry), mark.reason))
    whole = replace(source, entries=entries)
    return Routing(whole, whole.only(shared), own, sent, left_out)


def shared_before(source: ImportSource, known: Sequence[Known]) -> Iterator[Remark]:
    """Names the project's memories that an earlier import made of what is now kept from it."""
    origins = {e.origin for e in source.withheld} - {e.origin for e in source.entries}
    ignored = [name for name, reason in source.skipped if reason == IGNORED]
    folders = tuple(name.removeprefix("./") for name in ignored if name.endswith("/"))
    digests = {e.digest for e in source.withheld} - {e.digest for e in source.entries}
    for item in known:
        file = source.file_of(item) or ""
        is_marked = item.source_digest in digests or (file and item.origin in origins)
        if is_marked or file in ignored or (file and file.startswith(folders)):
            yield Remark(
                item.origin,
                f"it is private, but an earlier import put it in the project's store; to remove "
                f"it: engram-md forget {item.card.id} --purge --scope project",
            )


def _tracked(source: ImportSource, entries: Sequence[Entry]) -> set[str]:
    """Finds the source's files that are in the project's repository, if any entry is personal."""
    if source.repository is None or source.prefix is None or not any(e.personal for e in entries):
        return set()
    untracked = set(source.repository.untracked())
    return {path for path in source.files if source.prefix + path not in untracked}


def _name(entry: Entry) -> str:
    return entry.file if entry.is_excerpt else entry.origin
