"""Builds a Plan out of edits to memories and the references between them. It writes nothing."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from engram_md.compare.resemblance import Related
from engram_md.errors import ConflictError, EngramError, FormatError
from engram_md.find.paths import anchor_from_root
from engram_md.gate.references import refuse_private_targets
from engram_md.gate.stamping import Restated, stamped
from engram_md.index.cards import Card, digest, read_file
from engram_md.index.snapshot import Snapshot
from engram_md.memory import ids
from engram_md.memory.document import read_document
from engram_md.memory.fields import Memory
from engram_md.memory.links import find_links
from engram_md.memory.model import Scope, Status
from engram_md.memory.parse import parse
from engram_md.memory.patch import Fields, patch, render
from engram_md.memory.readers import bare_id
from engram_md.repo.change import Change, Edit
from engram_md.repo.journal import Event
from engram_md.stores.open import OpenStores
from engram_md.stores.view import View


@dataclass(frozen=True)
class Effect:
    """Describes what a write does to the memory that it is about."""

    outcome: str
    """It is `created`, `updated`, `unchanged`, `proposed`, `skipped`, or for a purge `deleted`."""
    id: str | None = None
    path: str | None = None
    title: str = ""
    related: tuple[Related, ...] = ()
    superseded: tuple[str, ...] = ()
    reason: str = ""
    """This says what was done beyond the outcome, or why nothing was."""
    overrides: tuple[str, ...] = ()
    """The write switches off these gated memories, although their files stay as they are."""


@dataclass(frozen=True)
class Plan:
    change: Change
    effects: tuple[Effect, ...]
    types: frozenset[str] = frozenset()
    """The gate goes by these types of the added and changed memories, before and after."""
    events: tuple[Event, ...] = ()
    """These go into the journal once the change is applied."""


class Planner:
    """Collects edits to one store. A later step sees the earlier ones; nothing is written.

    Cards that it returns for memories it has created or changed can be given back to it.
    """

    def __init__(self, view: View, scope: str | None = None) -> None:
        self.view = view
        self.folder = view.folders.named(scope)
        self.scope = self.folder.scope
        self.snapshot: Snapshot = view.snapshot.own
        """This leaves out what other stores of the repository hold, and what is included."""
        self.now = view.now.replace(microsecond=0)
        self.events: list[Event] = []
        self._edits: dict[str, Edit] = {}
        self._cards: dict[str, Card] = {}
        self._types: set[str] = set()
        self._dated: dict[str, bool] = {}
        """This has the paths whose `updated` moves, and whether that confirms what they say."""

    @property
    def planned(self) -> list[Card]:
        """Gives the memories that this plan has created or changed, as they will be."""
        return list(self._cards.values())

    @property
    def session(self) -> str | None:
        """Gives the caller's open session, which new memories join."""
        return self.view.main.sessions.current(
            self.view.caller.environ, self.view.seconds, self.view.warn
        )

    def find(self, reference: str) -> Card:
        """Finds a memory of this store, in order to change it."""
        card = self.find_target(reference)
        if not card.is_own:
            raise not_ours(self.view, card)
        return card

    def find_target(self, reference: str) -> Card:
        """Finds a memory to refer to.

        No reference crosses between the project and global stores.
        """
        if planned := next((c for c in self.planned if reference in (c.id, c.topic_key)), None):
            return planned
        seen, card = find_one(self.view, reference, self.scope)
        if seen is not self.view:
            raise EngramError(
                f"{card.id} is in the store {seen.main.from_top(card.home)}, and a memory can "
                "refer only to those of its own store and of the stores above it"
            )
        return self._cards.get(card.path, card)

    def content(self, card: Card) -> bytes:
        if card.path in self._edits:
            return self._edits[card.path].after or b""
        data = self.folder.read(card.path)
        if data is None or digest(data) != card.digest:
            raise ConflictError(f"{card.path} changed meanwhile, so nothing was written; try again")
        return data

    def memory(self, card: Card) -> Memory:
        """Gives a memory as its file will state it, with the edits planned so far."""
        return replace(parse(self.content(card), card.path, self.scope).memory, id=card.id)

    def body(self, card: Card) -> str:
        """Gives a memory's body as typed, with nothing masked. An edit starts from this."""
        return read_document(self.content(card)).body.strip("\n")

    def create(self, fields: Fields, body: str) -> Card:
        """Plans a new memory, with a new id unless `fields` gives one."""
        memory_id = str(fields.get("id") or ids.new_id())
        data = render({**fields, "id": memory_id}, body)
        try:
            memory = parse(data, "new.md").memory
        except FormatError as error:
            raise EngramError(f"the memory cannot be saved: {error}") from None
        path = self._free_path(memory)
        if memory.updated == self.now:
            self._dated[path] = True
        return self._put(path, None, data, memory_id)

    def add_file(self, path: str, data: bytes, memory_id: str) -> Card:
        """Adds a memory from a whole file, whose comments and spelling `create` would lose."""
        return self._put(path, None, data, memory_id)

    def take_unsaved(self, path: str, data: bytes, memory_id: str) -> Card:
        """Plans from an editor's text instead of the file. Only that editor can apply the plan."""
        return self._put(path, data, data, memory_id)

    def change(
        self, card: Card, fields: Fields, body: str | None = None, touch: bool = True
    ) -> bool:
        """Patches a memory and says whether that changes it. `touch` moves `updated` if so."""
        before = self.content(card)
        extra: dict[str, object] = {} if card.has_id else {"id": card.id}
        if touch:
            extra["updated"] = self.now
        try:
            after = patch(before, fields, body)
            if after != before and extra:
                after = patch(before, {**extra, **fields}, body)
            if after == before:
                return False
        except FormatError as error:
            raise EngramError(f"{card.path}:{error.line}: {error}") from None
        self.rewrite(card, after)
        if touch or "updated" in fields:
            self._dated.setdefault(card.path, False)
        return True

    def confirm(self, card: Card) -> None:
        """Takes the present code to bear the memory out. The caller must move `updated` too."""
        self._dated[card.path] = True

    def rewrite(self, card: Card, data: bytes) -> Card:
        before = self.content(card)
        self._types |= gated_as(card)
        return self._put(card.path, before, data, card.id)

    def pin(self, card: Card) -> str:
        """Gives the id by which to refer to a memory, and writes a derived one into its file."""
        if card.is_own and not self._cards.get(card.path, card).has_id:
            types = set(self._types)
            self.change(card, {"id": card.id}, touch=False)
            self._types = types  # Pinning changes no meaning, so it needs no approval.
        return self.view.snapshot.name_for(card)

    def remove(self, card: Card) -> None:
        before = self._edits[card.path].before if card.path in self._edits else self.content(card)
        self._edits[card.path] = Edit(card.path, before, None, card.id)
        self._cards.pop(card.path, None)
        self._types |= gated_as(card)

    def note(self, kind: str, card: Card, reason: str = "", **more: object) -> None:
        """Records a decision about a memory, for the journal."""
        title = self.memory(card).title
        self.events.append(Event(kind, {"id": card.id, "title": title, "reason": reason, **more}))

    def effect(self, outcome: str, card: Card, reason: str = "") -> Effect:
        return Effect(outcome, card.id, card.path, self.memory(card).title, reason=reason)

    def plan(self, subject: str, effects: Iterable[Effect], details: str = "") -> Plan:
        edits = sorted(self._stamped_edits(), key=lambda edit: edit.before is not None)
        real = tuple(edit for edit in edits if edit.before != edit.after)
        refuse_private_targets(self.view, real, self._cards)
        change = Change(self.scope, real, subject, details)
        return Plan(change, tuple(effects), frozenset(self._types), tuple(self.events))

    def _stamped_edits(self) -> Iterable[Edit]:
        dated = [
            Restated(edit.path, None if self._dated[edit.path] else edit.before, edit.after)
            for edit in self._edits.values()
            if edit.path in self._dated and edit.after is not None
        ]
        files = stamped(self.folder, dated, self.view.warn)
        return (
            edit._replace(after=files.get(edit.path, edit.after)) for edit in self._edits.values()
        )

    def _put(self, path: str, before: bytes | None, after: bytes, memory_id: str) -> Card:
        reading, _ = read_file(after, path, self.scope)
        if reading.card is None:
            raise EngramError(f"the memory cannot be saved: {reading.problems[0]}")
        before = self._edits[path].before if path in self._edits else before
        self._edits[path] = Edit(path, before, after, memory_id)
        card = self._cards[path] = reading.card._replace(id=memory_id)
        self._types |= gated_as(card)
        return card

    def _free_path(self, memory: Memory) -> str:
        for attempt in count(1):
            if memory.topic_key:
                path = ids.topic_file_name(memory.topic_key, memory.namespace, attempt)
            else:
                suffix = f"-{attempt}" if attempt > 1 else ""
                path = ids.file_name(memory.title, memory.id + suffix)
            target = self.folder.root / path
            if path not in self._edits and not (target.exists() or target.is_symlink()):
                return path
        raise AssertionError("unreachable")


def gated_as(card: Card) -> set[str]:
    """Gives the names by which the `gate` setting can cover a memory."""
    return {card.type, "pinned"} if card.pinned else {card.type}


def find_one(view: View, reference: str, scope: str | None) -> tuple[View, Card]:
    """Finds the memory that a write means. Unlike a read, it never picks among a store's copies."""
    try:
        view, card, copies = view.resolve(reference, scope)
    except EngramError:
        if scope and (other := _elsewhere(view, reference)) and other.scope != scope:
            raise EngramError(
                f"'{reference}' is in the {other.scope} store, and links never cross from one "
                "store to the other"
            ) from None
        raise
    if copies:
        paths = ", ".join(found.path for found in (card, *copies))
        raise EngramError(f"{paths} share the id {card.id}; give one of them another id by hand")
    is_by_id = card.id.startswith(bare_id(reference))
    if is_by_id and not view.snapshot.holds_in(card) and (others := view.snapshot.namesakes(card)):
        paths = ", ".join(view.main.from_top(found.path) for found in (card, *others))
        raise EngramError(f"{paths} share the id {card.id}, and none is nearer; give the path")
    return view, card


class Holder(NamedTuple):
    """Names the store in which to change a memory, and what the memory is called there."""

    stores: OpenStores
    scope: str
    reference: str


def holder_of(stores: OpenStores, view: View, reference: str, scope: str | None) -> Holder:
    """Finds the store that has a memory: the one of `scope` if given, else the first that does."""
    if scope:
        view.folders.named(scope)
    view, card = find_one(view, reference, scope)
    if card.is_included:
        raise not_ours(view, card)
    name = card.id if card.home else reference
    return Holder(stores.at(view.folders.home_of(card).root), card.scope, name)


def not_ours(view: View, card: Card) -> EngramError:
    main = view.main
    if not card.is_included:
        return EngramError(
            f"{card.id} is in the store {main.from_top(card.home)}; name that with --store, or "
            "give a memory here the same topic key, which then holds for this package"
        )
    place = main.from_top(card.file) + card.path.removeprefix(card.file).replace("#L", ":")
    return EngramError(f"{card.id} is included, and is never written; edit {place} instead")


def _elsewhere(view: View, reference: str) -> Card | None:
    try:
        return view.resolve(reference).card
    except EngramError:
        return None


def resolve_references(
    planner: Planner, fields: dict[str, Any], text: str | None
) -> dict[str, Any]:
    """Gives the fields with each reference as a whole id, which is pinned in the file it names."""
    fields = dict(fields)
    if fields.get("depends_on"):
        fields["depends_on"] = [
            planner.pin(planner.find_target(name)) for name in fields["depends_on"]
        ]
    if fields.get("relations"):
        fields["relations"] = [
            relation._replace(target=planner.pin(planner.find_target(relation.target)))
            for relation in fields["relations"]
        ]
    if fields.get("anchors") and planner.scope is Scope.PROJECT:
        fields["anchors"] = tuple(
            anchor_from_root(planner.view, text) for text in fields["anchors"]
        )
    for _, target in find_links(text or ""):
        if card := planner.snapshot.get(planner.scope, target):
            with suppress(EngramError):  # A citation is no reason to refuse a save.
                planner.pin(card)
    return fields


def plan_supersession(planner: Planner, old: Card, new: Card, reason: str = "") -> bool:
    """Points two memories at each other and retires the old one. Says if that changed anything."""
    if not old.is_own:
        raise not_ours(planner.view, old)
    if old.id == new.id:
        raise EngramError(f"{old.id} cannot supersede itself")
    if old.id in _successors(planner, new):
        raise EngramError(
            f"{old.id} already supersedes {new.id}, so this would make a cycle; "
            f"run 'engram-md restore {new.id}' first"
        )
    older = _joined(planner.memory(new).supersedes, old.id)
    newer = _joined(planner.memory(old).superseded_by, new.id)
    changed = planner.change(new, {"supersedes": older}, touch=False)
    # `updated` stays: it dates what the memory says, and that has not changed.
    retired = {"status": Status.SUPERSEDED, "superseded_by": newer}
    changed |= planner.change(old, retired, touch=False)
    if changed:
        planner.note("superseded", old, reason or f"superseded by {new.id}", by=new.id)
    return changed


def _successors(planner: Planner, card: Card) -> set[str]:
    """Gives everything that supersedes the memory, directly or not, this plan's edits included."""
    planned = {found.id: found for found in planner.planned}
    seen: set[str] = set()
    pending = [card]
    while pending:
        current = pending.pop()
        for successor in planner.snapshot.successors(planned.get(current.id, current)):
            found = planned.get(successor) or planner.snapshot.get(planner.scope, successor)
            if found and successor not in seen:
                pending.append(found)
            seen.add(successor)
    return seen


def _joined(ids: Iterable[str], another: str) -> list[str]:
    return list(dict.fromkeys([*ids, another]))
