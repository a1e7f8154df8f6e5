"""The board's pages by name."""

from collections.abc import Callable
from pathlib import Path

from engram_md.errors import NotFoundError
from engram_md.memory.model import Scope
from engram_md.memory.text import Json, clip
from engram_md.pages import overview, playground
from engram_md.pages.attention import attention
from engram_md.pages.fading import fading
from engram_md.pages.memories import memories
from engram_md.pages.memory import history, memory
from engram_md.pages.pulse import code_state, pulse
from engram_md.pages.query_string import Parameters
from engram_md.pages.unanswered import questions
from engram_md.repo.nesting import project_stores, stores_over
from engram_md.stores.open import OpenStores
from engram_md.stores.view import View

READS: dict[str, Callable[[View, Parameters], Json]] = {
    "pulse": pulse,
    "overview": overview.overview,
    "proposals": overview.proposals,
    "memories": memories,
    "memory": memory,
    "history": history,
    "recall": playground.recall,
    "fading": fading,
    "attention": attention,
    "unanswered": questions,
}
"""These pages take a view, and so wait while the store is being indexed."""
NAMES = ("stores", "decisions", *READS)


def page(stores: OpenStores, name: str, query_string: str) -> Json:
    if name not in NAMES:
        raise NotFoundError("the board has no such page")
    asked = Parameters(query_string)
    if name == "stores":
        return _listed(stores)
    if package := asked.text("store"):
        stores = stores.at(_root_of(stores, package))
    if name == "decisions":
        return overview.decisions(stores, asked)
    # Git may take a while over a large work tree, and commands must not wait for that.
    code = {"code": code_state(stores.main)} if name == "pulse" else {}
    return stores.read(lambda view: READS[name](view, asked), private=False) | code


def _listed(stores: OpenStores) -> Json:
    folder = stores.folders.in_repository(stores.caller.cwd).main
    if folder.scope is Scope.GLOBAL or folder.repository is None:
        return {"stores": [], "own": None}
    names = {root: root.relative_to(folder.top).as_posix() for root in project_stores(folder)}
    return {"stores": list(names.values()), "own": names.get(stores.main.root)}


def _root_of(stores: OpenStores, name: str) -> Path:
    """Finds a store by its path from the top of the repository."""
    folder = stores.folders.in_repository(stores.caller.cwd).main
    root = folder.top / name
    if root != folder.root and root not in stores_over(folder.top, root.parent):
        raise NotFoundError(f"the repository has no store '{clip(name, 80)}'")
    return root
