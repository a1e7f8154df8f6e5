"""Finds the memories that a branch switches off without touching their files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from engram_md.checks.diff_changes import MemoryChange
from engram_md.index.cards import Card
from engram_md.index.layers import Layer, home_name, joined
from engram_md.index.snapshot import Snapshot
from engram_md.locate import STORE_NAME
from engram_md.memory.model import Status
from engram_md.repo.folder import Folder, path_from
from engram_md.repo.nesting import all_stores, is_nested
from engram_md.stores.open import OpenStores

Layers = Callable[[Folder], Sequence[Layer]]


def new_overrides(
    stores: OpenStores, commits: Iterable[str], before: Layers, after: Layers
) -> Iterator[MemoryChange]:
    """Yields what this store newly overrides, and what of its own a package below it does."""
    main, now = stores.main, stores.now().timestamp()
    roots = all_stores(main, commits) if is_nested(main) else [main.root]
    for root in roots:
        store = stores.folders.at(root)
        above = [one for folder in root.parent.parents if (one := folder / STORE_NAME) in roots]
        chain = [store, *map(stores.folders.at, above)]
        if main not in chain:
            continue
        was, snapshot = (
            joined([layer for folder in chain for layer in side(folder)], store)
            for side in (before, after)
        )
        known = {old.path for old, _ in _overridden(was, now)}
        for old, new in _overridden(snapshot, now):
            is_ours = store is main or old.home == home_name(store, main.root)
            if is_ours and old.path not in known:
                memory = replace(
                    snapshot.memory(old, now), path=path_from(main.root, root, old.path)
                )
                how = f"by {new.type} [mem:{new.id}] in {store.from_top(new.file)}"
                yield MemoryChange("overridden", memory, details=(how,))


def _overridden(snapshot: Snapshot, now: float) -> Iterator[tuple[Card, Card]]:
    """Yields each memory that the nearest store keeps from being served, with the one that does."""
    claimants = [c for c in snapshot.cards if not c.home and (c.topic_key or c.supersedes)]
    for old, is_served in zip(snapshot.cards, snapshot.served(now), strict=True):
        if is_served or old.status != Status.ACTIVE or old.superseded_by:
            continue
        rivals = [new for new in claimants if new != old and snapshot.claims_place_of(new, old)]
        if snapshot.status(old, now) is Status.ACTIVE:
            rivals = [new for new in rivals if snapshot.status(new, now) is Status.ACTIVE]
        else:
            # Within one layer it is an ordinary supersession, which has an entry of its own.
            rivals = [
                new
                for new in rivals
                if new.id in snapshot.successors(old)
                and (new.home, new.is_included) != (old.home, old.is_included)
            ]
        if rivals:
            yield old, rivals[0]
