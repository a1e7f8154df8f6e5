"""Finds the memories that hold for some files. Each file goes by the stores of its own package."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engram_md.find.applicability import is_store_named
from engram_md.find.paths import AskedFiles, files_meant
from engram_md.index.cards import Card
from engram_md.index.layers import home_name
from engram_md.memory.fields import Memory
from engram_md.repo.nesting import is_nested, stores_over
from engram_md.stores.view import View


class Package(NamedTuple):
    asked: AskedFiles
    """These are the files that are in the package."""
    cards: list[Card]
    """These active memories hold in the package."""


class PlacedFiles(NamedTuple):
    view: View
    """This view has every store that any of the files is under."""
    asked: AskedFiles
    packages: list[Package]


def place_paths(
    view: View,
    paths: Sequence[str],
    admits: Callable[[Card], bool] = lambda card: True,
    *,
    staged: bool = False,
    since: str | None = None,
) -> PlacedFiles:
    """Finds the files that a command was given, and the memories that hold for each."""
    view = view.including(())
    return by_package(view, files_meant(view, paths, staged, since), admits)


def by_package(
    view: View, asked: AskedFiles, admits: Callable[[Card], bool] = lambda card: True
) -> PlacedFiles:
    main = view.main
    if view.is_past or not is_nested(main):
        held = view.snapshot.distinct(view.seconds)
        return PlacedFiles(view, asked, [Package(asked, [*filter(admits, held)])])

    @cache
    def over(folder: str) -> tuple[Path, ...]:
        found = stores_over(main.top, main.top / folder)
        # A store that was named is meant for every file, wherever it is kept.
        if main.root not in found and is_store_named(view):
            return main.root, *found
        return tuple(found)

    files = defaultdict(list)
    for file in asked.files:
        files[over(file.rpartition("/")[0])].append(file)
    view = view.including(sorted({root for roots in files for root in roots}))
    packages = []
    for roots, own in files.items():
        held = view.snapshot.among([home_name(main, root) for root in roots]).distinct(view.seconds)
        packages.append(Package(asked._replace(files=own), [*filter(admits, held)]))
    return PlacedFiles(view, asked, packages)


def checked_in(packages: Sequence[Package]) -> Callable[[Memory, str], bool]:
    """Says whether a memory's `check` holds for one of the files."""
    checks: dict[str, set[tuple[str, str]]] = {}
    for asked, cards in packages:
        held = {card.key for card in cards if card.has_check}
        checks |= dict.fromkeys(asked.files, held)
    return lambda memory, file: memory.key in checks[file]
