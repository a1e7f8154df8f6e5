"""`auto-feedback`: takes a confirmation or a correction from what a person said."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from engram_md.compare.related import JUDGED_CHARACTERS, title_and_body
from engram_md.errors import EngramError, UsageError
from engram_md.gate.planner import Effect, find_one
from engram_md.gate.submit import Approval, Written
from engram_md.index import analyzer
from engram_md.llm import prompts
from engram_md.llm.mode import mode_of
from engram_md.memory.fields import Memory
from engram_md.memory.text import CITATION, clip
from engram_md.secrets.mask import mask
from engram_md.stores.open import OpenStores
from engram_md.stores.view import View
from engram_md.write.feedback import feedback
from engram_md.write.save import AssistedWrite

if TYPE_CHECKING:
    from engram_md.llm.client import Model


RECENT_SECONDS = 3600
_EVENTS_READ = 200
_THAT_IS = r"(?:(?:that|this|it)(?:['’]s| is| was)|you(?:['’]re| are))"
_CONFIRMS = re.compile(
    rf"\b{_THAT_IS} (?:exactly |absolutely |still )?(?:right|correct|true|accurate)\b(?! [a-z])"
    r"|^\W*(?:(?:yes|yep|yeah)\W+)?(?:correct|exactly|confirmed|spot on)(?: right)?\s*(?:[,.!]|$)"
    r"|\bthat (?:worked|fixed it)\b",
    re.I,
)
_CORRECTS = re.compile(
    rf"\b{_THAT_IS} (?:just |plain )?(?:wrong|incorrect|false|outdated|out of date|mistaken)\b"
    rf"|\b(?:{_THAT_IS} (?:not|no longer)|(?:that|this|it) isn['’]t)"
    r" (?:right|correct|true|the case)"
    r"|^\W*(?:no\W+)?(?:wrong|incorrect|not true|not any ?more)\s*(?:[,.!:]|$)"
    r"|\bthat (?:didn['’]t|did not) work\b",
    re.I,
)
_DOUBT = re.compile(
    r"\?|\b(?:if|whether|maybe|perhaps|might|probably|unsure|sure|think|guess|doubt|but|except)\b",
    re.I,
)
_SIGNALS = {"confirms": "positive", "corrects": "negative"}


def auto_feedback(
    stores: OpenStores,
    message: str,
    reference: str | None,
    scope: str | None,
    approval: Approval | None,
) -> AssistedWrite:
    if not (message := clip(mask(message).strip(), JUDGED_CHARACTERS)):
        raise UsageError("the message is empty; give what the person said")
    view = stores.view()
    model = view.language_model()
    if reference:
        seen, named = find_one(view, reference, scope)
        memory: Memory | None = seen.memory(named)
    else:
        memory = _meant(view, message)
    signal = memory and _signal(model, message, title_and_body(memory))
    mode = mode_of(model)
    if memory and signal:
        # Two stores may have one id, and a path that was given tells them apart.
        written = feedback(stores, reference or memory.id, signal, memory.scope, approval)
        return AssistedWrite.of(written, mode, f"Read as {signal} feedback, {mode.phrase}.")
    effect = Effect("unchanged", reason="unsure which memory is meant")
    if memory:
        reason = "no clear confirmation or correction"
        effect = Effect("unchanged", memory.id, memory.path, reason=reason)
    return AssistedWrite.of(Written((effect,), stores.main.root), mode, f"Read {mode.phrase}.")


def signal_in(message: str) -> str | None:
    """Reads English wording as `positive` or `negative` feedback, and gives None in any doubt."""
    message = CITATION.sub("that", message)
    confirms, corrects = bool(_CONFIRMS.search(message)), bool(_CORRECTS.search(message))
    if confirms == corrects or _DOUBT.search(message):
        return None
    return "positive" if confirms else "negative"


def _signal(model: "Model | None", message: str, memory: str) -> str | None:
    if model is None:
        return signal_in(message)
    reply = model.ask(prompts.FEEDBACK, memory=clip(memory, JUDGED_CHARACTERS), message=message)
    return _SIGNALS.get(reply["signal"]) if reply else None


def _meant(view: View, message: str) -> Memory | None:
    """Picks the memory that a message is about, among those cited or else just recalled.

    That is the only one, or the one that shares the most words with the message.
    """
    found: dict[tuple[str, str], Memory] = {}
    for name in CITATION.findall(message) or _just_recalled(view):
        with suppress(EngramError):
            seen, card = find_one(view, name, None)
            if name in card.ids and card in seen.active():
                found[card.key] = seen.memory(card)
    memories = list(found.values())
    if len(memories) < 2:
        return next(iter(memories), None)
    words = set(analyzer.terms(message))
    shared = [len(words & set(analyzer.terms(title_and_body(memory)))) for memory in memories]
    best = max(shared)
    return memories[shared.index(best)] if best >= 2 and shared.count(best) == 1 else None


def _just_recalled(view: View) -> list[str]:
    """Passes over what hooks gave, since the message that is judged may itself have set one off."""
    for event in reversed(view.main.journal.events(limit=_EVENTS_READ)):
        if event.details.get("command") == "hook":
            continue
        if event.kind == "recalled" and view.seconds - event.at <= RECENT_SECONDS:
            return [memory["id"] for memory in event.details.get("memories", ())]
    return []
