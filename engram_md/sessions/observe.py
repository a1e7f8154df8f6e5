"""`observe`: keeps raw notes in the inbox, out of recall and git."""

from engram_md.errors import UsageError
from engram_md.gate import inbox
from engram_md.gate.planner import Effect
from engram_md.gate.submit import Written, create_store
from engram_md.index.cards import digest
from engram_md.memory.ids import file_name
from engram_md.memory.model import Scope
from engram_md.memory.text import printable
from engram_md.secrets.mask import MASK, find_secrets, listed, replaced, with_lines
from engram_md.stores.open import OpenStores


def observe(stores: OpenStores, text: str, scope: str | None, label: str) -> Written:
    secrets = find_secrets(text)
    if places := listed(f"{s.kind} on line {line}" for line, s in with_lines(text, secrets)):
        stores.warn(f"replaced with {MASK}: {places}")
    if not (clean := printable(replaced(text, secrets)).strip()):
        raise UsageError("the note is empty")
    data = clean.encode() + b"\n"
    folder = stores.writable(scope)
    if folder.scope is Scope.GLOBAL:
        create_store(stores, folder)
    name = file_name(f"{stores.now():%Y-%m-%d} {label}", digest(data).hex()[:8])
    kept = inbox.of(stores.caller, folder)
    kept.move_out_of_work_tree()
    path = str(kept.put(f"notes/{name}", data))
    return Written((Effect("created", path=path, title=path),), folder.root, folder.scope)
