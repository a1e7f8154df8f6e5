"""Plans the entities that come with a change, so that each name has one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from engram_md.errors import UsageError
from engram_md.find.edges import ENTITY
from engram_md.gate.draft import Draft, check_draft
from engram_md.gate.planner import Plan, Planner
from engram_md.gate.references import private_among
from engram_md.index.cards import Card, read_file
from engram_md.memory.model import Relation, Status
from engram_md.repo.change import Edit
from engram_md.stores.view import View

MENTIONS = "mentions"


def ensure_entity(
    planner: Planner, name: str, kind: str | None = None, aliases: Sequence[str] = ()
) -> Card:
    """Finds or creates the entity of that name or alias, and adds any new aliases to it."""
    draft = Draft(title=name, aliases=list(aliases), extra={"kind": kind} if kind else {})
    fields = check_draft(planner.view, draft, planner.scope).fields
    if not fields.get("title"):
        raise UsageError("an entity needs a name")
    if (card := entity_named(planner, fields["title"])) is None:
        times = {"created": planner.now, "updated": planner.now}
        card = planner.create({**fields, **times, "type": ENTITY, "session": planner.session}, "")
        planner.note("stored", card, "created")
        return card
    known = {known.casefold() for known in (card.title, *card.aliases)}
    added = [alias for alias in fields["aliases"] or () if alias.casefold() not in known]
    kinds = {"kind": fields["kind"]} if kind else {}
    planner.change(card, {"aliases": [*card.aliases, *added], **kinds})
    return planner.find(card.id)


def entity_named(planner: Planner, name: str) -> Card | None:
    """Finds an active entity by name. An entity's own name counts before another's alias."""
    wanted, now = " ".join(name.casefold().split()), planner.now.timestamp()
    found = [
        card
        for card in (*planner.planned, *planner.snapshot.cards)
        if (card.type, card.scope) == (ENTITY, planner.scope)
        and wanted in (known.casefold() for known in (card.title, *card.aliases))
        and planner.snapshot.status(card, now) is Status.ACTIVE
    ]
    return min(found, key=lambda card: card.title.casefold() != wanted, default=None)


def mentions(planner: Planner, names: Iterable[str]) -> list[Relation]:
    """Gives a link to each named entity, except one that git ignores: nobody asked for that."""
    entities = [ensure_entity(planner, name) for name in names]
    private = private_among(planner.view, entities)
    entities = [card for card in entities if card not in private]
    return list(dict.fromkeys(Relation(MENTIONS, planner.pin(card)) for card in entities))


def without_second_entities(view: View, plan: Plan) -> Plan:
    """Uses the existing entity where a proposal brings one whose name was taken while it waited."""
    scope, members = plan.change.scope, {effect.id for effect in plan.effects}
    planner, seconds, others = Planner(view, scope), [], []
    for edit in plan.change.edits:
        card = None
        if edit.before is None and edit.after and edit.id not in members:
            card = read_file(edit.after, edit.path, scope)[0].card
        if card is None or card.type != ENTITY:
            others.append(edit)
        elif first := entity_named(planner, card.title):
            seconds.append((card, first))
        else:
            planner.add_file(edit.path, edit.after or b"", edit.id)
    if not seconds:
        return plan
    for edit in others:
        if edit.before is not None and edit.after and any(edit.id == f.id for _, f in seconds):
            planner.rewrite(planner.find(edit.id), edit.after)
    ids = {second.id: planner.pin(first) for second, first in seconds}
    for second, first in seconds:
        added = [Relation(name, ids.get(target, target)) for name, target in second.relations]
        if added:
            relations = dict.fromkeys([*planner.memory(first).relations, *added])
            planner.change(first, {"relations": list(relations)}, touch=False)
    edits = {edit.path: edit for edit in (*others, *planner.plan("", ()).change.edits)}
    renamed = tuple(_with_ids(edit, ids) for edit in edits.values())
    events = tuple(event for event in plan.events if event.details.get("id") not in ids)
    return replace(plan, change=replace(plan.change, edits=renamed), events=events)


def _with_ids(edit: Edit, ids: dict[str, str]) -> Edit:
    for old, new in ids.items():
        if edit.after:
            edit = edit._replace(after=edit.after.replace(old.encode(), new.encode()))
    return edit
