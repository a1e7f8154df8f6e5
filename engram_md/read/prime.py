"""`prime`: what an agent should know before it starts, in one briefing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.nearby import most_that_fit, nearby_items
from engram_md.find.filters import Filters, select
from engram_md.find.hits import hits_of, retention_states, with_drift
from engram_md.find.nearness import Audience, Near, Reach, memories_about
from engram_md.find.packages import place_paths
from engram_md.index.cards import Card
from engram_md.memory.text import Json
from engram_md.stores.view import View

NEARBY = "For these files"
RULES = "Rules"
OTHERS = "Also important"
_DECISIONS = 5
_PROGRESS = 3
_TOKENS_PER_LEADER = 100  # Twice what one takes, so half the budget is left for the briefing.
_FEWEST_LEADERS = 3


@dataclass(frozen=True)
class Briefing(Pack):
    sections: Sequence[str] = ()
    """Each of `results` has here the heading that it is under."""

    def to_json(self) -> Json:
        found = super().to_json()
        for result, section in zip(found["results"], self.sections, strict=True):
            result["section"] = section
        return found


def prime(
    view: View,
    budget: int,
    paths: Sequence[str],
    tags: Sequence[str],
    audience: Audience,
    touch: bool,
    known: Collection[str] = (),
) -> Briefing:
    """Memories that are `known` are left out."""

    def admits(card: Card) -> bool:
        return audience.admits(card) and not card.is_closed and card.id not in known

    if paths:
        view = view.including(())
    usual = view.snapshot.among(()) if view.folders.is_borrowed else view.snapshot
    cards = [*filter(admits, select(usual, Filters(), view.now))]
    nears = []
    if paths:
        view, _, packages = place_paths(view, paths, admits)
        nears = memories_about(view, packages)
        held = {card for package in packages for card in package.cards}
        # The rules of the files' own packages, and not those of the caller's that these replace.
        cards = [card for card in cards if card in held or card.type != "rule"]
        cards += sorted({near.card for near in nears}.difference(cards), key=lambda c: c.path)
    nears = [near for near in nears if near.reach is not Reach.GENERAL]
    focus, leaders = _Focus(bool(paths), nears, tags), _leaders(nears, budget)
    cards = [card for card in cards if focus.admits(card)]
    cards.sort(key=focus.wants, reverse=True)
    leading = {near.card for near in leaders}
    placed = [(NEARBY, near.card) for near in leaders]
    placed += [pair for pair in _placed(view, cards, focus.wants) if pair[1] not in leading]
    listed = placed[: most_that_fit(budget)]
    hits = with_drift(view, hits_of(view, [card for _, card in listed]))
    items = nearby_items(hits[: len(leaders)], leaders[: len(hits)], f"# {NEARBY}", budget)
    items += [
        rendering.item(hit, f"# {section}", briefly=True)._replace(is_essential=section != OTHERS)
        for hit, (section, _) in zip(hits, listed, strict=True)
        if section != NEARBY
    ]
    # Every session starts with a briefing, so what is merely in one would never decay.
    asked_for = {card.id for _, card in listed if focus.wants(card)}
    asked = " ".join([*paths, *tags])
    request = Request(view, "prime", asked, touch, lambda hit: hit.id in asked_for)
    unlisted = len(placed) - len(listed)
    given = deliver(
        items, budget, request, separator="\n", empty="No memories yet.", unlisted=unlisted
    )
    return Briefing(**vars(given), sections=[listed[n][0] for n in given.forms])


def _leaders(nears: Sequence[Near], budget: int) -> list[Near]:
    """Picks every rule about the paths, and the nearest of the rest.

    The others keep their sections.
    """
    others = [near for near in nears if near.card.type != "rule" and near.reach < Reach.GENERAL]
    chosen = set(others[: max(budget // _TOKENS_PER_LEADER, _FEWEST_LEADERS)])
    return [near for near in nears if near.card.type == "rule" or near in chosen]


class _Focus:
    """Drops what is marked as being about something else. What is unmarked stays."""

    def __init__(self, has_paths: bool, nears: Sequence[Near], tags: Sequence[str]) -> None:
        self._has_paths = has_paths
        self._near = {near.card.key for near in nears}
        self._tags = {tag.casefold() for tag in tags}

    def admits(self, card: Card) -> bool:
        is_marked = (self._has_paths and card.anchors) or (self._tags and card.tags)
        holds_everywhere = card.pinned or (card.type == "rule" and not card.anchors)
        return not is_marked or holds_everywhere or self.wants(card)

    def wants(self, card: Card) -> bool:
        is_near = card.key in self._near
        return is_near or not self._tags.isdisjoint(map(str.casefold, card.tags))


def _placed(
    view: View, cards: Sequence[Card], wanted: Callable[[Card], bool]
) -> list[tuple[str, Card]]:
    """Pairs each card with its heading, in the order in which they get room.

    Rules come first, then the other sections by turns, so that a small budget shows some of each,
    then the rest.
    """
    rules = [card for card in cards if card.type == "rule" or card.pinned]
    rest = [card for card in cards if card.type != "rule" and not card.pinned]

    def of_type(name: str) -> list[Card]:
        return [card for card in rest if card.type == name]

    sections = {
        "Active context": of_type("context"),
        "Last session": sorted(of_type("session"), key=lambda card: -(card.date or 0))[:1],
        "Recent decisions": of_type("decision")[:_DECISIONS],
        "Recent progress": (of_type("episode") + of_type("progress"))[:_PROGRESS],
        "Open todos": of_type("todo"),
    }
    turns = zip_longest(*([(name, card) for card in found] for name, found in sections.items()))
    featured = [pair for turn in turns for pair in turn if pair]
    shown = {card for _, card in featured}
    others = [card for card in rest if card not in shown and card.type != "session"]
    alive = dict(zip(others, retention_states(view, others), strict=True))
    others.sort(key=lambda c: (wanted(c), c.importance, alive[c].retention), reverse=True)
    rules.sort(key=lambda card: (card.type == "rule", wanted(card), card.importance), reverse=True)
    return [
        *((RULES if card.type == "rule" else "Pinned", card) for card in rules),
        *featured,
        *((OTHERS, card) for card in others),
    ]
