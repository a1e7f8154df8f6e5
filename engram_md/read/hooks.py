"""Makes what a host's hooks give an agent unasked, less what the host has shown it already."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from engram_md.budget.deliver import Pack, Request
from engram_md.budget.rendering import entry, gist
from engram_md.find.filters import Filters
from engram_md.find.find import find
from engram_md.find.hits import Hit
from engram_md.find.nearness import audience_of
from engram_md.find.query import Query
from engram_md.index.cards import text_digest
from engram_md.memory.fields import Memory
from engram_md.memory.provenance import FILE, ORIGIN
from engram_md.memory.text import one_line, printable
from engram_md.read.advise import Advice, advise, gist_key
from engram_md.read.prime import Briefing, prime
from engram_md.read.recall import delivered
from engram_md.repo.folder import short_hash
from engram_md.stores.view import View

_WORD = re.compile(r"\w+")
_MOST_CHARACTERS = 2000
_MOST_MEMORIES = 3
_SURE = 0.8
"""Only at this likelihood does a memory that nobody asked for count as used."""


def briefing(
    view: View, budget: int, already_given: Collection[str], earlier: Collection[str]
) -> tuple[Briefing, set[str]]:
    """Gives a briefing, and the keys by which later hooks can leave out what it says."""
    audience, touch = audience_of(view), True
    if earlier:
        # Merely leaving out what was said would fill its room with what mattered too little.
        whole = prime(view, budget, (), (), audience, False, already_given)
        news = {hit.id for hit in whole.results if _is_news(hit, earlier)}
        already_given = {card.id for card in view.snapshot.cards} - news
        touch = bool(news)  # The journal would show silence as a question with no answer.
    given = prime(view, budget, (), (), audience, touch, already_given)
    keys = set()
    for hit in given.results:
        keys |= {_briefed_key(hit), _version_key(hit)}
        if hit.id not in given.shortened:
            is_whole = hit.type == "rule" or gist(hit.memory) == hit.memory.body
            keys.add(hit.id if is_whole else gist_key(hit.id))
    return given, keys


def _is_news(hit: Hit, earlier: Collection[str]) -> bool:
    if _briefed_key(hit) in earlier:
        return _version_key(hit) not in earlier
    return hit.id not in earlier


def _briefed_key(hit: Hit) -> str:
    return f"{hit.id} (briefed)"


def _version_key(hit: Hit) -> str:
    """Keys what a memory says now, and what is known against it."""
    return f"{hit.id} {short_hash(entry(hit, hit.memory.body))}"


def advice_on_edit(
    view: View, files: Sequence[Path], budget: int, already_given: Collection[str]
) -> Advice | None:
    """Gives None if there is no store, or none of the files is in the repository."""
    view = view.including(())
    paths = [str(file) for file in files if file.resolve().is_relative_to(view.main.top)]
    if not (paths and view.files):
        return None
    audience = audience_of(view)
    return advise(view, paths, budget, True, audience, already_given=already_given, unasked=True)


def recall_unasked(
    view: View,
    text: str,
    budget: int,
    already_given: Collection[str],
    filters: Filters | None,
    confirms: Callable[[Memory], bool] = lambda memory: True,
) -> Pack | None:
    """Gives None unless something new clears the bar and the caller `confirms` it.

    No filters or dates are read from the text.
    """
    if not (words := one_line(printable(text.strip()[:_MOST_CHARACTERS]))):
        return None
    found = find(view, Query(words, filters or Filters()), None, _MOST_MEMORIES, unasked=True)
    new = [hit for hit in found.hits if hit.id not in already_given]
    if not any(confirms(hit.memory) for hit in new):
        return None
    request = Request(view, "hook", words, True, lambda hit: (hit.likelihood or 0) >= _SURE)
    found = replace(found, hits=new)
    _, pack = delivered(request, found, budget, _MOST_MEMORIES, with_leads=False)
    return pack if pack.results else None


def stated_in(view: View, files: Mapping[Path, str]) -> set[str]:
    """Gives the ids of the memories that come from those files, or say what a point of them says.

    `files` has the text of each by its real path.
    """
    view = view.including(())
    if not view.files:
        return set()
    words = {file: set(_WORD.findall(text)) for file, text in files.items()}
    found, others = set(), []
    for card in view.active():
        if card.type != "rule" and not card.is_included:
            continue
        memory = view.memory(card)
        source = _source(view, memory)
        loaded = words.get(Path(os.path.realpath(view.main.top / source))) if source else None
        # A copy and its source may each have been edited since the import.
        if loaded and (card.is_included or loaded.issuperset(_WORD.findall(memory.body))):
            found.add(card.id)
        else:
            others.append(card)
    if others:
        from engram_md.formats.points import points

        said = {text_digest(point.body) for text in files.values() for point in points(text)}
        found.update(card.id for card in others if card.text_digest in said)
    return found


def _source(view: View, memory: Memory) -> str:
    if memory.is_included:
        return view.main.from_top(memory.file)
    return str(memory.extra.get(FILE) or str(memory.extra.get(ORIGIN) or "").partition("#")[0])
