"""The memories that need a person: the broken, the stale, and those that will soon fade."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from engram_md.code.changes import changes_since
from engram_md.code.drift import DriftChecker
from engram_md.decay.forecast import Forecast
from engram_md.errors import GitError
from engram_md.find.hits import Hit, hits_of
from engram_md.index.cards import Card
from engram_md.memory.dates import format_day, from_seconds
from engram_md.memory.model import DAY
from engram_md.memory.text import Json
from engram_md.pages.fading import FATES, own_cards
from engram_md.pages.query_string import Parameters
from engram_md.pages.rows import cards_of, overdue, rows
from engram_md.pages.suggested_commands import commands, to_keep
from engram_md.read.list import ReviewReason, list_memories
from engram_md.stores.view import View

SOON_DAYS = 30
_KINDS = ("broken", "stale", "fading")
_PAGE_ROWS = 20  # Each may need a diff.


@dataclass(frozen=True)
class _Need:
    kind: str
    card: Card
    reasons: Sequence[str]


def attention(view: View, asked: Parameters) -> Json:
    """A memory is listed once, under the most urgent of its needs, with the reasons for all."""
    kind = asked.choice("kind", ("", *_KINDS))
    soon = view.seconds + SOON_DAYS * DAY
    needs: dict[Card, list[_Need]] = {}
    for need in (*_broken(view), *_stale(view), *_fading(view, soon)):
        needs.setdefault(need.card, []).append(need)
    wanted = [card for card, own in needs.items() if kind in ("", *(need.kind for need in own))]
    shown, place = asked.page_of(wanted, _PAGE_ROWS)
    hits = hits_of(view, shown)
    found = []
    for card, row, diff in zip(shown, rows(view, shown), code_diffs(view, hits), strict=True):
        if needs[card][0].kind == "fading":
            offered = to_keep(view, card, soon)
        else:
            offered = commands(view, card, "verify", "edit", "forget")
        about = {
            "needs": [need.kind for need in needs[card]],
            "reasons": [reason for need in needs[card] for reason in need.reasons],
            "code_diff": diff,
            "commands": offered,
        }
        found.append(row | about)
    counts = Counter(need.kind for own in needs.values() for need in own)
    tally = {"counts": {name: counts[name] for name in _KINDS}, "memories": len(needs)}
    return {"rows": found, "soon_days": SOON_DAYS, **tally, **place}


def code_diffs(view: View, hits: Sequence[Hit]) -> list[str]:
    """Gives for each hit the diff of its code that `verify` shows, or an empty text."""
    repository, found = view.main.code_repository, [""] * len(hits)
    drifts = {n: hit.drift for n, hit in enumerate(hits) if hit.drift and hit.drift.stale}
    if drifts and repository and (head := repository.resolve()):
        with closing(DriftChecker(view.main)) as code, suppress(GitError):
            for n, drift in drifts.items():
                found[n] = changes_since(code, hits[n].memory, drift, head)
    return found


def _broken(view: View) -> list[_Need]:
    hits = list_memories(view, None, None, None, [ReviewReason.DRIFTED])
    pairs = zip(cards_of(view, hits), hits, strict=True)
    return [_Need("broken", card, hit.drift.why) for card, hit in pairs if hit.drift]


def _stale(view: View) -> list[_Need]:
    tagged = cards_of(view, list_memories(view, None, None, None, [ReviewReason.STALE]))
    due = overdue(view, view.active())
    return [
        *(_Need("stale", card, [f"it is tagged stale{_dated(card)}"]) for card in tagged),
        *(_Need("stale", c, [f"decay will tag it stale: {why}"]) for c, why in due.items()),
    ]


def _dated(card: Card) -> str:
    return f", and was last updated on {_day(card.date)}" if card.date else ""


def _fading(view: View, soon: float) -> list[_Need]:
    """Lists the memories still in recall that will fade by `soon`, the soonest first."""
    forecast = Forecast(view, view.main)
    now, cards = view.seconds, own_cards(view)
    active = {c.path for c in view.active() if cards.get(c.path) is c}
    changes = [change for change in forecast.changes(soon, active) if change.kind in FATES]
    found = []
    for change in sorted(changes, key=forecast.due_at):
        at = forecast.due_at(change)
        reason = f"it expires on {_day(at)}"
        if change.kind == "decayed":
            since = _day(forecast.last_renewal(change.path) or now)
            when = f"it decays on {_day(at)}" if at > now else "it is due to decay"
            reason = f"{when}: unused since {since}"
            if forecast.dormant_from <= now:
                reason += "; it is spared while the store is dormant"
        found.append(_Need("fading", cards[change.path], [reason]))
    return found


def _day(seconds: float) -> str:
    return format_day(from_seconds(seconds))
