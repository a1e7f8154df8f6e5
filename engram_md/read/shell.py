"""Makes what a host's hooks give an agent before a shell command, and after one has failed."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.nearby import most_that_fit
from engram_md.budget.rendering import Item
from engram_md.find.commands import about_commands, holding_for
from engram_md.find.filters import Filters
from engram_md.find.hits import Hit, hits_of
from engram_md.find.nearness import audience_of
from engram_md.index.cards import Card
from engram_md.memory.fields import Memory
from engram_md.read.hooks import recall_unasked
from engram_md.stores.view import View

_OF_ANY_FAILURE = (
    "error err exception fail failure fatal panic abort cannot could unable not no found exit code"
)
_LONG_TERM = 8
_SHORTEST_CODE = 4


def advice_on_command(view: View, line: str, cwd: Path, ids: Collection[str], budget: int) -> Pack:
    """Quotes those of the line's memories that have the given ids, the rules first."""
    view, cards = about_commands(view.including(()), line, cwd)
    cards = [card for card in cards if card.id in ids]
    cards.sort(key=lambda card: (card.type != "rule", -card.importance))
    listed = cards[: most_that_fit(budget)]
    hits = hits_of(view, listed)
    # The line may hold anything, so the journal gets the memories' own words for it.
    asked = ", ".join(dict.fromkeys(entry for card in listed for entry in card.commands))
    request = Request(view, "hook", asked, bool(hits))
    items = [_item(hit) for hit in hits]
    return deliver(items, budget, request, separator="\n", unlisted=len(cards) - len(listed))


def advice_on_failure(
    view: View, complaint: str, line: str, cwd: Path, given: Collection[str], budget: int
) -> Pack | None:
    """Recalls `error` memories by a command's output. With no new one, it loads no model."""
    if not (view := view.including(())).files:
        return None
    audience = audience_of(view)

    def admits(card: Card) -> bool:
        return card.type == "error" and card.id not in given and audience.admits(card)

    view, cards = holding_for(view, line, cwd, admits)
    if not cards:
        return None
    others = {card.id for card in view.active() if card.type == "error"}
    others -= {card.id for card in cards}
    confirms = partial(_has_words_of, complaint)
    return recall_unasked(view, complaint, budget, others, Filters(type="error"), confirms)


def _has_words_of(complaint: str, memory: Memory) -> bool:
    """Says whether the memory shares two terms with a failure, or a long one or a code.

    Any two errors are more alike than a store's other notes are, so standing out is not enough.
    """
    from engram_md.index.analyzer import terms, words

    own = terms(f"{memory.title} {memory.when or ''} {memory.body}")
    shared = {*own}.intersection(terms(complaint)).difference(terms(_OF_ANY_FAILURE))
    codes = [word for word in words(complaint) if word.isupper() and len(word) >= _SHORTEST_CODE]
    if len(shared) > 1 or shared.intersection(terms(" ".join(codes))):
        return True
    return any(len(term) >= _LONG_TERM for term in shared)


def _item(hit: Hit) -> Item:
    """A rule is never cut, so one that does not fit is named."""
    item = rendering.item(hit, briefly=True)
    if hit.type == "rule":
        named = f"{rendering.heading(hit)} There is no room to quote this. Read it with `show`."
        return item._replace(forms=[*item.forms, named])
    return item._replace(forms=[rendering.whole(hit, among_sections=True), *item.forms])
