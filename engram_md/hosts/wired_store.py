"""Chooses the store that a host's files name. A whole team shares those files."""

import os
from dataclasses import dataclass
from pathlib import Path

from engram_md.caller import Caller, find_store
from engram_md.hosts.installed import installed_wiring, wired_hosts
from engram_md.locate import STORE_NAME, is_store
from engram_md.repo.git import find_repository
from engram_md.repo.nesting import stores_in


@dataclass(frozen=True)
class WiredStore:
    name: str | None = None
    """This is the value of `--store`. It is None where the host finds the store by itself."""
    exists: bool = True
    note: str | None = None


def store_to_wire(root: Path, typed: str | None, caller: Caller) -> WiredStore:
    """Only `typed`, which a person gave, can lead outside the project or past its top store."""
    store, usual = find_store(typed, caller), root / STORE_NAME
    is_packages = store is not None and store.name == STORE_NAME and root in store.parent.parents
    is_below_top = is_packages or caller.cwd.resolve() != root
    if not typed and is_below_top and (kept := _named_so_far(root)):
        return WiredStore(kept)
    if store is None:
        return WiredStore(exists=False)
    # A named store holds for every file. From the top, an agent also reaches the packages' stores.
    if store == usual or (not typed and is_packages and _has_other_stores(root, store)):
        return WiredStore()
    if store.is_relative_to(root):
        return WiredStore(store.relative_to(root).as_posix())
    if typed:
        return WiredStore(_outside_name(root, typed, caller.cwd))
    return WiredStore(
        note=f"{store} is outside the project, so these shared files do not name it. "
        "If the host does not find it, set ENGRAM_MD_STORE there, or give --store."
    )


def _named_so_far(root: Path) -> str | None:
    wirings = (installed_wiring(root, host) for host in wired_hosts(root))
    names = (wiring.store for wiring in wirings if wiring and wiring.store)
    return next((name for name in names if (root / os.path.expanduser(name)).is_dir()), None)


def _has_other_stores(root: Path, store: Path) -> bool:
    if is_store(root / STORE_NAME):
        return True
    repository = find_repository(root)
    return repository is not None and any(other != store for other in stores_in(repository))


def _outside_name(root: Path, typed: str, cwd: Path) -> str:
    """Stays as close to what was typed as it can without spelling out the home folder."""
    path = Path(os.path.abspath(cwd.resolve() / os.path.expanduser(typed)))
    homes = [home for home in (Path.home(), Path.home().resolve()) if path.is_relative_to(home)]
    is_relative = not os.path.isabs(os.path.expanduser(typed))
    is_from_outside_home = bool(homes) and not root.is_relative_to(homes[-1])
    if path.is_relative_to(root) or (is_relative and not is_from_outside_home):
        return Path(os.path.relpath(path, root)).as_posix()
    if homes:
        return Path("~", path.relative_to(homes[0])).as_posix()
    return path.as_posix()
