"""`session`: starts, shows, summarises and ends one. A summary has the session's id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.caller import Caller
from engram_md.errors import EngramError
from engram_md.find.hits import hits_of
from engram_md.find.paths import anchor_from_root
from engram_md.gate.bodies import checked_text, with_bullet, with_lead, with_note
from engram_md.gate.planner import Plan, Planner
from engram_md.gate.submit import Approval, Verdict, Written, submit
from engram_md.index.cards import Card
from engram_md.memory.ids import new_id
from engram_md.memory.text import HasHints, Json, clip, one_line
from engram_md.repo.folder import Folder
from engram_md.repo.sessions import OpenSession
from engram_md.secrets.mask import mask
from engram_md.sessions.seance import SUMMARY, in_session
from engram_md.stores.open import OpenStores
from engram_md.stores.view import View

_GOAL, _SAVED = "- Goal: ", "- Saved "
_LABELS = (_GOAL, "- Discovered: ", "- Accomplished: ", "- Files: ", _SAVED)


@dataclass(frozen=True)
class Summary:
    """Holds what to add to a session's summary. Entries stay; new text or a new goal replaces."""

    text: str = ""
    goal: str = ""
    discoveries: Sequence[str] = ()
    accomplished: Sequence[str] = ()
    files: Sequence[str] = ()


@dataclass(frozen=True)
class SessionStarted:
    session: str
    others: int
    """This says how many other sessions are open in this worktree."""

    @property
    def id(self) -> str:
        return self.session

    @property
    def text(self) -> str:
        lines = [f"Session {self.session} is open; saves join it."]
        if self.others:
            lines.append(f"Others are open too, so set ENGRAM_MD_SESSION={self.session}")
        return "\n".join(lines)

    def to_json(self) -> Json:
        return {"id": self.session, **vars(self)}


@dataclass(frozen=True)
class SessionSummarised(HasHints):
    session: str
    written: Written
    is_ended: bool

    @property
    def text(self) -> str:
        saved = [self.written.text] if self.written.effects or not self.is_ended else []
        if self.is_ended:
            saved.append(f"Session {self.session} is closed.")
        return "\n".join(saved)

    def to_json(self) -> Json:
        return {"session": self.session, "ended": self.is_ended, **self.written.to_json()}


def current_session(folder: Folder, caller: Caller) -> str | None:
    """Gives the id of the caller's open session, which its saves join."""
    return folder.sessions.current(caller.environ, caller.now().timestamp(), caller.warn)


def start(stores: OpenStores, goal: str, session: str | None) -> SessionStarted:
    """Starting a session that is open already keeps it."""
    sessions = stores.writable(stores.main.scope).sessions
    environ, now = stores.caller.environ, stores.now().timestamp()
    name = one_line(mask(session or environ.get("ENGRAM_MD_SESSION") or new_id()))
    opened = {found.id: found for found in sessions.open(now)}
    mine = opened.pop(name, OpenSession(name, environ.get("ENGRAM_MD_AGENT"), now, now))
    sessions.put(mine._replace(active=now, goal=one_line(mask(goal)) or mine.goal))
    return SessionStarted(
        name, 0 if mine.agent else sum(not found.agent for found in opened.values())
    )


def summarise(
    stores: OpenStores,
    summary: Summary,
    session: str | None,
    ending: bool,
    approval: Approval | None,
) -> SessionSummarised:
    name, folder = session or current_session(stores.main, stores.caller), stores.main
    if name is None and any(
        not found.agent for found in folder.sessions.open(stores.now().timestamp())
    ):
        raise EngramError("several sessions are open; name yours with --session")
    if name is None and summary == Summary():
        raise EngramError(
            "no session is open; name one with --session, or 'engram-md session start'"
        )
    name = one_line(mask(name or new_id()))
    opened = next((s for s in folder.sessions.open(stores.now().timestamp()) if s.id == name), None)

    def make_plan(planner: Planner, verdict: Verdict) -> Plan:
        own = [card for card in in_session(planner.snapshot, name) if card.scope == folder.scope]
        existing = next((card for card in own if card.type == SUMMARY), None)
        private = folder.withheld_files()
        saved = [card for card in own if card.type != SUMMARY and card.path not in private]
        if not saved and not existing and summary == Summary():
            return planner.plan("Summarise an empty session", [])
        earlier = planner.body(existing) if existing else ""
        given = summary
        if opened and not summary.goal and _GOAL not in earlier:
            given = replace(summary, goal=opened.goal)
        new = [card for card in saved if f"{_SAVED}[mem:{card.id}]" not in earlier]
        cited = [f"[mem:{planner.pin(c)}] {c.type}: {clip(c.title, 70)}" for c in new]
        body = with_note(_extended(planner, existing, given, cited), mask(verdict.note))
        card, outcome = _write(planner, name, existing, body)
        return planner.plan(f"Summarise session {name}", [planner.effect(outcome, card)])

    written = submit(stores, folder.scope, make_plan, approval)
    is_ended = ending and written.diff is None
    if is_ended:
        folder.sessions.close(name)
    return SessionSummarised(name, written, is_ended)


def _write(planner: Planner, name: str, existing: Card | None, text: str) -> tuple[Card, str]:
    if existing:
        return existing, "updated" if planner.change(existing, {}, text) else "unchanged"
    goal = next((line for line in text.split("\n") if line.startswith(_GOAL)), "")
    title = (
        clip(f"Session: {goal.removeprefix(_GOAL)}", 80)
        if goal
        else f"Session of {planner.now:%Y-%m-%d}"
    )
    is_taken = planner.snapshot.get(planner.scope, name) is not None
    fields = {"id": None if is_taken else name, "type": SUMMARY, "title": title, "session": name}
    card = planner.create({**fields, "created": planner.now, "updated": planner.now}, text)
    planner.note("stored", card, "created")
    return card, "created"


def _extended(planner: Planner, card: Card | None, summary: Summary, cited: Sequence[str]) -> str:
    """Adds prose, then one bullet for each entry, so that `show` gives them as key facts."""
    body = planner.body(card) if card else ""
    if summary.text:
        body = with_lead(body, checked_text(planner, card, summary.text), until=_LABELS)
    paths = [anchor_from_root(planner.view, path) for path in summary.files]
    files = [", ".join(paths)] if paths else []
    goal = [summary.goal] if summary.goal else []
    added = (goal, summary.discoveries, summary.accomplished, files, cited)
    for number, (label, entries) in enumerate(zip(_LABELS, added, strict=True)):
        for entry in entries:
            line = checked_text(planner, card, label + one_line(entry))
            replacing = label.removeprefix("- ") if label == _GOAL else None
            body = with_bullet(body, line, replacing, before=_LABELS[number + 1 :])
    return body


@dataclass(frozen=True)
class SessionContext(Pack):
    session: str | None = None

    def to_json(self) -> Json:
        return {"session": self.session, **super().to_json()}


def session_context(
    view: View, session: str | None, limit: int, budget: int, touch: bool
) -> SessionContext:
    """Gives what this session has saved, and the summaries of the `limit` sessions before it."""
    snapshot, session = view.snapshot, session or current_session(view.main, view.caller)
    own = in_session(snapshot, session)[::-1] if session else []
    summaries = [c for c in snapshot.active(view.seconds) if c.type == SUMMARY]
    earlier = sorted((c for c in summaries if c not in own), key=lambda c: -(c.date or 0))[:limit]
    hits = hits_of(view, [*own, *earlier])
    headings: Sequence[str] = [f"# Session {session}"] * len(own) + ["# Earlier sessions"] * limit
    items = [rendering.item(hit, h, briefly=True) for hit, h in zip(hits, headings, strict=False)]
    empty = f"Session {session} has saved nothing yet." if session else "No session is open."
    request = Request(view, "session context", session or "", touch, lambda hit: False)
    given = deliver(items, budget, request, separator="\n", empty=empty)
    return SessionContext(**vars(given), session=session)
