"""Makes what a host's hooks give an agent unasked, less what the host has shown it already."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from engram_md.find.nearness import Audience
from engram_md.memory.fields import Memory
from engram_md.memory.provenance import FILE, ORIGIN
from engram_md.read.advise import Advice, advise
from engram_md.read.prime import Briefing, prime
from engram_md.stores.view import View

_WORD = re.compile(r"\w+")


def briefing(view: View, budget: int, loaded: Mapping[Path, str]) -> tuple[Briefing, set[str]]:
    """Gives a briefing, and the ids left out for being in files that the host has `loaded`."""
    known = _already_loaded(view, loaded)
    return prime(view, budget, (), (), _audience(view), True, known), known


def advice_on_edit(
    view: View, files: Sequence[Path], budget: int, already_given: Collection[str]
) -> Advice | None:
    """Gives None if there is no store, or none of the files is in the repository."""
    view = view.including(())
    paths = [str(file) for file in files if file.resolve().is_relative_to(view.main.top)]
    if not (paths and view.files):
        return None
    return advise(view, paths, budget, True, _audience(view), already_given=already_given)


def _audience(view: View) -> Audience:
    environ = view.caller.environ
    return Audience(environ.get("ENGRAM_MD_ROLE"), environ.get("ENGRAM_MD_NAMESPACE"))


def _already_loaded(view: View, texts: Mapping[Path, str]) -> set[str]:
    loaded = {file: set(_WORD.findall(text)) for file, text in texts.items()}
    found: set[str] = set()
    if not loaded:
        return found
    for card in view.active():
        if card.type == "rule" or card.is_included:
            memory = view.memory(card)
            source = _source(view, memory)
            words = loaded.get(Path(os.path.realpath(view.main.top / source))) if source else None
            # A copy and its source may each have been edited since the import.
            if words and (card.is_included or words.issuperset(_WORD.findall(memory.body))):
                found.add(card.id)
    return found


def _source(view: View, memory: Memory) -> str:
    if memory.is_included:
        return view.main.from_top(memory.file)
    return str(memory.extra.get(FILE) or str(memory.extra.get(ORIGIN) or "").partition("#")[0])
