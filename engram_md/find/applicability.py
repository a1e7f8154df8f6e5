"""Says which files a memory holds for, where that is not the whole repository."""

from collections.abc import Sequence

from engram_md.index.cards import Card
from engram_md.locate import nearest_store
from engram_md.memory.fields import Memory
from engram_md.memory.provenance import ORIGIN
from engram_md.repo.folder import Folder
from engram_md.stores.view import View


def is_store_named(view: View) -> bool:
    """Says whether the main store was chosen for the caller, and not found from its folder."""
    nearest = nearest_store(str(view.caller.cwd))
    return not view.folders.is_borrowed and nearest != str(view.main.root)


def package_of(view: View, store: Folder) -> str:
    """Gives the folder that a store holds for, as in `web/`, or nothing for the whole project."""
    if not store.is_package or (store.root == view.main.root and is_store_named(view)):
        return ""
    return store.place.parent.relative_to(store.top).as_posix() + "/"


def applies_to(view: View, memories: Sequence[Memory]) -> list[tuple[str, ...]]:
    """Gives for each instruction the paths or globs that limit it, if any do."""
    homes = {(memory.scope, memory.home): memory for memory in memories}
    packages = {key: package_of(view, view.folders.home_of(one)) for key, one in homes.items()}
    return [_limits(memory, packages[memory.scope, memory.home]) for memory in memories]


def _limits(memory: Memory, package: str) -> tuple[str, ...]:
    if memory.type == "rule" and memory.anchors:
        return memory.anchors
    # Whatever the AGENTS.md of a subfolder says, as a rule or not, is said of that folder.
    is_from_outside = memory.is_included or ORIGIN in memory.extra
    if is_from_outside and memory.anchors and all(path.endswith("/") for path in memory.anchors):
        return memory.anchors
    return (package,) if package and (memory.type == "rule" or is_from_outside) else ()


def holds_where_caller_is(view: View, card: Card) -> bool:
    """Says whether the memory's store is one that a briefing for the caller draws on."""
    package = package_of(view, view.folders.home_of(card))
    return not package or view.caller.cwd.resolve().is_relative_to(view.main.top / package)
