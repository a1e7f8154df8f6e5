"""`setup`: wires the store into a host's project files, or takes it out again."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from engram_md.caller import Caller
from engram_md.errors import UsageError
from engram_md.hosts.config import HostFile, Rewrite, project_root, rewrites
from engram_md.hosts.guide import BEGIN
from engram_md.hosts.installed import installed_wiring, used_hosts, wired_hosts
from engram_md.hosts.table import HOSTS, Host, Moment
from engram_md.hosts.wired_store import WiredStore, store_to_wire
from engram_md.hosts.wiring import Wiring
from engram_md.memory.model import Scope
from engram_md.memory.text import Json, counted
from engram_md.repo.change import Change, Edit
from engram_md.repo.files import replace_file
from engram_md.repo.programs import find_program
from engram_md.repo.sparse import refuse_to_shadow
from engram_md.repo.state import user_folder
from engram_md.store import init_store

_Planned = list[tuple[HostFile, bytes | None]]


@dataclass(frozen=True)
class SetUp:
    host: str
    edits: Sequence[Edit]
    notes: Sequence[str]
    dry_run: bool

    @property
    def diff(self) -> str:
        return Change(Scope.PROJECT, tuple(self.edits), "").diff()

    @property
    def text(self) -> str:
        done = f"Changed {counted(len(self.edits), 'file')} for {self.host}."
        outcome = "Dry run: nothing was written." if self.dry_run else done
        lines = [self.diff, "", outcome] if self.edits else [f"Nothing to change for {self.host}."]
        return "\n".join([*lines, *self.notes])

    def to_json(self) -> Json:
        files = [edit.path for edit in self.edits]
        about = {"host": self.host, "notes": self.notes, "dry_run": self.dry_run}
        return {**about, "files": files, "diff": self.diff}


class Originals:
    """Keeps what a file held before setup, where taking our part out would not give just that.

    An empty `{}` is such a case. It is found by what setup left, so a file edited since has none.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._folder = user_folder("data", environ) / "setup"

    def keep(self, file: HostFile, written: bytes, original: bytes) -> None:
        with suppress(OSError):
            replace_file(self._path(file, written), original)

    def find(self, file: HostFile) -> bytes | None:
        try:
            return self._path(file, file.data or b"").read_bytes()
        except OSError:
            return None

    def drop(self, file: HostFile) -> None:
        with suppress(OSError):
            self._path(file, file.data or b"").unlink()

    def _path(self, file: HostFile, content: bytes) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(file.path) + content).hexdigest()[:32]


def set_up(
    host: Host, wiring: Wiring, store_path: str | None, caller: Caller, dry_run: bool
) -> SetUp:
    """Every file is read and merged before any is written. Creates the store if there is none."""
    if not re.search(r"engram[-_]md\b", " ".join(wiring.program)):
        raise UsageError("--command must name engram-md, as in 'uvx engram-md'")
    root = project_root(caller.cwd)
    store = WiredStore() if wiring.store else store_to_wire(root, store_path, caller)
    notes = _notes(root, host, wiring, caller)
    wiring = wiring.recalling_as(installed_wiring(root, host) or Wiring())
    if store.name:
        wiring = replace(wiring, program=[*wiring.program, "--store", store.name])
    if store.note:
        notes.append(store.note)
    planned = _plan(root, rewrites(root, host, wiring.with_safe_imports()))
    for file, after in planned:
        is_own_file = file.name in (host.guide_file, host.command_file) or file.name.endswith(".js")
        if is_own_file and after == file.data and BEGIN not in file.parsed(str):
            notes.append(f"{file.name} is not from engram-md, so it was left alone.")
    planned = [(file, after) for file, after in planned if after != file.data]
    refuse_to_shadow(file.path for file, _ in planned)
    if not dry_run:
        if not store.exists:
            notes.append(init_store(None, caller).text)
        originals, undoing = Originals(caller.environ), rewrites(root, host, None)
        for file, after in planned:
            _remember(originals, file, after, undoing[file.name])
            file.write(after)
        if planned:
            notes.append(host.next_step)
    return _report(host.name, planned, notes, dry_run)


def take_out(host: Host | None, caller: Caller, dry_run: bool) -> SetUp:
    """Takes our wiring out of one host's files, or out of every host's if none is named.

    The store and its memories stay, and so does what another wired host reads too.
    """
    root, originals = project_root(caller.cwd), Originals(caller.environ)
    wired = wired_hosts(root)
    leaving = [host] if host else wired
    staying = (other for other in wired if other not in leaving)
    needed = {os.path.realpath(root / n) for h in staying for n in rewrites(root, h, Wiring())}
    undoing = {
        name: undo
        for one in leaving
        for name, undo in rewrites(root, one, None).items()
        if os.path.realpath(root / name) not in needed
    }
    planned: dict[Path, tuple[HostFile, bytes | None]] = {}  # Two names may be one file.
    for file, after in _plan(root, undoing):
        if after != file.data:
            original = originals.find(file)
            planned[file.path] = file, after if original is None else original
    if not dry_run:
        for file, after in planned.values():
            file.write(after)
            originals.drop(file)
    names = ", ".join(one.name for one in leaving) or "any host"
    return _report(names, [*planned.values()], [], dry_run)


def set_up_all(given: Wiring, store_path: str | None, caller: Caller, dry_run: bool) -> SetUp:
    """Sets up each host that the project uses. The flags of this run go on top of those it had."""
    root = project_root(caller.cwd)
    if not (hosts := used_hosts(root)):
        raise UsageError(f"no host's files are in this project; name one of {', '.join(HOSTS)}")
    had = {host.name: own for host in hosts if (own := installed_wiring(root, host))}
    chosen = []
    for host in hosts:
        wiring = had.get(host.name) or like_the_others(host, had)
        chosen.append((host, (wiring.without_store() if store_path else wiring).updated(given)))
    previews = [set_up(host, own, store_path, caller, True) for host, own in chosen]
    return _joined(previews if dry_run else [set_up(*c, store_path, caller, False) for c in chosen])


def like_the_others(host: Host, had: Mapping[str, Wiring]) -> Wiring:
    """A new host must get the same store, and must not change a server that it shares."""
    sharers = [own for name, own in had.items() if HOSTS[name].servers_file == host.servers_file]
    model = next(iter([*sharers, *had.values()]), Wiring())
    return Wiring(model.program, model.server_options).recalling_as(model)


def _joined(parts: Sequence[SetUp]) -> SetUp:
    edits = {edit.path: edit for part in parts for edit in part.edits}
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return SetUp(", ".join(p.host for p in parts), [*edits.values()], [*notes], parts[0].dry_run)


def _plan(root: Path, wanted: dict[str, Rewrite]) -> _Planned:
    files = [HostFile.read(root, name) for name in wanted]
    return [(file, file.edited(wanted[file.name])) for file in files]


def _remember(originals: Originals, file: HostFile, after: bytes | None, undo: Rewrite) -> None:
    original = file.data if file.edited(undo) == file.data else originals.find(file)
    originals.drop(file)
    if after and original is not None and replace(file, data=after).edited(undo) != original:
        originals.keep(file, after, original)


def _report(hosts: str, planned: _Planned, notes: list[str], dry_run: bool) -> SetUp:
    edits = [Edit(file.name, file.data, after) for file, after in planned]
    return SetUp(hosts, edits, notes, dry_run)


def _notes(root: Path, host: Host, wiring: Wiring, caller: Caller) -> list[str]:
    notes, program = [], wiring.program[0]
    if not find_program(str(root / program) if "/" in program else program, caller.environ):
        notes.append(
            f"'{program}' is not on PATH, so the host will not find it; "
            "install it there, or give --command."
        )
    if wiring.recall_on_prompt and Moment.PROMPT not in (h.moment for h in host.hooks.values()):
        notes.append(f"{host.name} cannot add context to a prompt, so there is no such hook.")
    return notes
