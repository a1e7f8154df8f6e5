"""Keeps a shared memory from referring to one that git ignores, which no other clone has."""

from collections.abc import Iterator, Mapping, Sequence

from engram_md.errors import EngramError
from engram_md.index.cards import Card, read_file
from engram_md.memory.model import Scope
from engram_md.repo.change import Edit
from engram_md.repo.folder import path_from
from engram_md.stores.view import View


def refuse_private_targets(view: View, edits: Sequence[Edit], planned: Mapping[str, Card]) -> None:
    """Refuses an edit that adds a reference from a shared memory to one that git ignores.

    `planned` has the edited memories by path.
    """
    pairs = [*_new_references(view, edits, planned)]
    private = private_among(view, [card for pair in pairs for card in pair])
    for source, target in pairs:
        if target in private and source not in private:
            raise EngramError(
                f"git ignores {target.path}, so the shared memory {source.path} can neither refer "
                "to it nor be retired by it; share it first, or leave the two apart"
            )


def private_among(view: View, cards: Sequence[Card]) -> set[Card]:
    """Picks the memories that git ignores, and asks it once for each store."""
    private = set()
    for folder in {view.folders.home_of(card) for card in cards}:
        paths = {
            card: path_from(folder.root, view.folders.named(card.scope).root, card.path)
            for card in cards
            if view.folders.home_of(card) is folder and not card.is_included
        }
        ignored = folder.ignored(paths.values())
        private |= {card for card, path in paths.items() if path in ignored}
    return private


def _new_references(
    view: View, edits: Sequence[Edit], planned: Mapping[str, Card]
) -> Iterator[tuple[Card, Card]]:
    by_id = {card.id: card for card in planned.values()}
    for edit in edits:
        if not (card := planned.get(edit.path)) or not (names := _names_in(card)):
            continue
        if edit.before and (old := read_file(edit.before, edit.path, Scope(card.scope))[0].card):
            names -= _names_in(old)
        for name in sorted(names):
            if target := by_id.get(name) or view.snapshot.meant_by(card, name):
                yield card, target


def _names_in(card: Card) -> set[str]:
    related = (target for _, target in card.relations)
    return {*card.supersedes, *card.superseded_by, *card.depends_on, *card.links, *related}
