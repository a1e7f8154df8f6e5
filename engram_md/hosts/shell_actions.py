"""What a hook does before and after a shell command."""

from engram_md.hosts.events import HostEvent
from engram_md.hosts.given import AlreadyGiven
from engram_md.hosts.table import Moment
from engram_md.store import Store

_RULES_BUDGET = 1600
"""A rule is quoted whole, so rules get most of what a host lets a hook say."""
_NOTES_BUDGET = 600
_FAILURE_BUDGET = 500


def on_command(store: Store, event: HostEvent) -> tuple[str, bool]:
    """Gives the memories that the command brings up, and whether to hold it back for a rule."""
    host, is_before = event.host, event.moment is Moment.BEFORE_COMMAND
    may_add = is_before == host.adds_before_command
    may_hold = is_before and host.refusal is not None
    folder = event.cwd / event.command_folder
    if not (may_add or may_hold) or not (types := store.types_for_command(event.command, folder)):
        return "", False
    given = AlreadyGiven(store, event)
    rules = {memory_id for memory_id, kind in types.items() if kind == "rule"}
    holding = {rule for rule in rules if may_hold and given.note_hold(rule)}
    if not (holding or may_add) or not (wanted := holding | (types.keys() - given.ids())):
        return "", False
    budget = _RULES_BUDGET if wanted & rules else _NOTES_BUDGET
    advice = store.advice_on_command(event.command, folder, wanted, budget)
    given.add(hit.id for hit in advice.results)
    if not advice.results:
        return "", False
    return advice.text, bool(holding)


def on_failure(store: Store, event: HostEvent) -> str:
    if not event.text:
        return ""
    given, folder = AlreadyGiven(store, event), event.cwd / event.command_folder
    found = store.advice_on_failure(event.text, event.command, folder, given.ids(), _FAILURE_BUDGET)
    if found is None:
        return ""
    given.add(hit.id for hit in found.results)
    return found.text
