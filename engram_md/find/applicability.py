"""Says which files a memory holds for, where that is not the whole repository."""

from engram_md.index.cards import Card
from engram_md.locate import nearest_store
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


def holds_where_caller_is(view: View, card: Card) -> bool:
    """Says whether the memory's store is one that a briefing for the caller draws on."""
    package = package_of(view, view.folders.home_of(card))
    return not package or view.caller.cwd.resolve().is_relative_to(view.main.top / package)
