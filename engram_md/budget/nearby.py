"""Renders the memories about some files, for advice and for a briefing."""

from collections.abc import Sequence

from engram_md.budget import rendering
from engram_md.budget.rendering import Item
from engram_md.budget.tokens import count_tokens
from engram_md.find.hits import Hit
from engram_md.find.nearness import Near, Reach
from engram_md.memory.mentions import named_files
from engram_md.memory.statements import Statement, excerpt, statements

_TOKENS_PER_ITEM = 12  # A citation and a few words.
_IN_FULL = 5
_THEIR_SHARE = 0.8  # Of the budget. The rest is for headings, and some of what follows.
_STATEMENTS = 2


def most_that_fit(budget: int) -> int:
    """Gives the most memories that a budget can hold, so that no more are loaded."""
    return budget // _TOKENS_PER_ITEM + 1


def nearby_items(
    hits: Sequence[Hit], nears: Sequence[Near], section: str, budget: int
) -> list[Item]:
    """Makes an item of each hit.

    The first few that are about the files themselves are not cut to a title for the sake of later
    ones.
    """
    items = [_item(hit, near.names, section) for hit, near in zip(hits, nears, strict=True)]
    own = [number for number, near in enumerate(nears) if near.reach <= Reach.NAME][:_IN_FULL]
    for number in own:
        forms, share = items[number].forms, int(budget * _THEIR_SHARE / len(own))
        fitting = (n for n, form in enumerate(forms) if count_tokens(form, share) <= share)
        items[number] = items[number]._replace(forms=forms[: next(fitting, len(forms)) + 1])
    return [
        item._replace(is_essential=False) if near.reach is Reach.PASSING else item
        for item, near in zip(items, nears, strict=True)
    ]


def _item(hit: Hit, names: Sequence[str], section: str) -> Item:
    """A long memory that only names a file gives what it says there, or else its title."""
    item, memory = rendering.item(hit, section, briefly=True), hit.memory
    if not names or memory.type == "rule" or _names(f"{memory.title}\n{memory.contract}", names):
        return item
    if rendering.gist(memory) == memory.body:
        return item._replace(forms=[item.forms[0], item.forms[-1]])
    found = statements(memory)
    naming = [n for n, said in enumerate(found) if not said.fence and _names(said.text, names)]
    if not naming:  # It is the summary that does.
        return item
    texts = [
        excerpt(found, _with_context(found, naming[:count]), linked=-1)
        for count in range(_STATEMENTS, 0, -1)
    ]
    forms = [rendering.entry(hit, text, True) for text in dict.fromkeys(texts)]
    return item._replace(forms=[*forms, item.forms[-1]], is_part=True)


def _names(text: str, names: Sequence[str]) -> bool:
    return not set(names).isdisjoint(named_files(text))


def _with_context(found: Sequence[Statement], chosen: Sequence[int]) -> set[int]:
    """Adds what governs each statement, and the start of what a heading or a lead-in announces."""
    waiting = [*chosen, *(first for n in chosen for first in found[n].continues[:1])]
    waiting += [n + 1 for n in chosen if found[n].is_heading and n + 1 < len(found)]
    taken: set[int] = set()
    while waiting:
        if (number := waiting.pop()) not in taken:
            taken.add(number)
            waiting += found[number].needs
    return taken
