"""The memories that need a person: the broken, the stale, and those that will soon fade."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from engram_md.board.commands import commands, to_keep
from engram_md.board.fading import FATES, own_cards
from engram_md.board.parameters import Parameters
from engram_md.board.rows import cards_of, overdue, rows
from engram_md.code.changes import changes_since
from engram_md.code.drift import DriftChecker
from engram_md.decay.forecast import Forecast
from engram_md.errors import GitError
from engram_md.find.hits import Hit, hits_of, with_drift
from engram_md.index.cards import Card
from engram_md.memory.dates import format_day, from_seconds
from engram_md.memory.model import DAY
from engram_md.memory.text import Json
from engram_md.store import Store
from engram_md.workspace import Workspace

SOON_DAYS = 30
_KINDS = ("broken", "stale", "fading")
_PAGE_ROWS = 20  # Each may need a diff.


@dataclass(frozen=True)
class _Need:
    kind: str
    card: Card
    reasons: Sequence[str]


def attention(store: Store, asked: Parameters) -> Json:
    """A memory is listed once, under the most urgent of its needs, with the reasons for all."""
    workspace, kind = store.workspace, asked.choice("kind", ("", *_KINDS))
    soon = workspace.seconds() + SOON_DAYS * DAY
    needs: dict[Card, list[_Need]] = {}
    for need in (*_broken(store), *_stale(store), *_fading(workspace, soon)):
        needs.setdefault(need.card, []).append(need)
    wanted = [card for card, own in needs.items() if kind in ("", *(need.kind for need in own))]
    shown, place = asked.page_of(wanted, _PAGE_ROWS)
    hits = with_drift(workspace, hits_of(workspace, workspace.snapshot(), shown))
    found = []
    for card, row, diff in zip(
        shown, rows(workspace, shown), code_diffs(workspace, hits), strict=True
    ):
        if needs[card][0].kind == "fading":
            offered = to_keep(workspace, card, soon)
        else:
            offered = commands(workspace, card, "verify", "edit", "forget")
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


def code_diffs(workspace: Workspace, hits: Sequence[Hit]) -> list[str]:
    """What `verify` shows beside each: how its code has changed, or nothing."""
    repository, found = workspace.main.repository, [""] * len(hits)
    drifts = {n: hit.drift for n, hit in enumerate(hits) if hit.drift and hit.drift.stale}
    if drifts and repository and (head := repository.resolve()):
        with closing(DriftChecker(workspace.main)) as code, suppress(GitError):
            for n, drift in drifts.items():
                found[n] = changes_since(code, hits[n].memory, drift, head)
    return found


def _broken(store: Store) -> list[_Need]:
    hits = store.list(drifted=True)
    pairs = zip(cards_of(store.workspace, hits), hits, strict=True)
    return [_Need("broken", card, hit.drift.why) for card, hit in pairs if hit.drift]


def _stale(store: Store) -> list[_Need]:
    workspace = store.workspace
    tagged = cards_of(workspace, store.list(stale=True))
    due = overdue(workspace, workspace.snapshot().active(workspace.seconds()))
    return [
        *(_Need("stale", card, [f"it is tagged stale{_dated(card)}"]) for card in tagged),
        *(_Need("stale", c, [f"decay will tag it stale: {why}"]) for c, why in due.items()),
    ]


def _dated(card: Card) -> str:
    return f", and was last updated on {_day(card.date)}" if card.date else ""


def _fading(workspace: Workspace, soon: float) -> list[_Need]:
    """Of those still in recall, the soonest first."""
    forecast = Forecast(workspace, workspace.main)
    now, cards = workspace.seconds(), own_cards(workspace)
    active = {c.path for c in workspace.snapshot().active(now) if cards.get(c.path) is c}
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
