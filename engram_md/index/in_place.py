"""Makes memories of included files, with the readers that `import` uses.

Three steps are slow, and each is remembered by all that it depends on: a file is opened, its page
is read in the role that the other pages give it, and each entry becomes a memory with its id and
the ids that it refers to. What lies between those steps looks at all files, but at no text.
"""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from engram_md.errors import FormatError
from engram_md.formats import vaults
from engram_md.formats.entry import Entry, Remark, from_markdown
from engram_md.formats.link_targets import Links, SourceAddress, Target, address_of
from engram_md.formats.source import File, Opened, open_file, read_page
from engram_md.formats.surroundings import Role, Surroundings, Traits, traits_of
from engram_md.index import cards
from engram_md.index.cards import Reading
from engram_md.index.steps import Served, StaleError, StepResult, Steps
from engram_md.memory.fields import Memory
from engram_md.memory.ids import derived_id, is_usable
from engram_md.memory.links import is_path
from engram_md.memory.model import Problem, Scope, Severity
from engram_md.memory.parse import parse
from engram_md.memory.patch import patch
from engram_md.memory.text import printable
from engram_md.prose import without_comments
from engram_md.secrets.mask import mask

_REFERENCES = ("supersedes", "superseded_by", "depends_on")


@dataclass(frozen=True)
class _FileBrief:
    """Holds what is known of a file once it is opened."""

    traits: Traits | None
    failure: Reading | None


@dataclass(frozen=True)
class _EntryBrief:
    """Holds what is needed to give an entry an id, and to follow references to it and from it."""

    file: str
    stated_id: str
    line: int
    excerpt_digest: str | None
    address: SourceAddress
    references: Mapping[str, Sequence[str]]
    relations: Sequence[tuple[str, str]]


def read_in_place(files: Mapping[str, bytes]) -> tuple[list[Reading], dict[str, Memory]]:
    """Reads files that are not on disk. It gives the memories by their paths."""
    steps = Steps()
    digests = {path: cards.digest(data) for path, data in files.items()}
    served = serve(digests, files.__getitem__, steps)
    memories = {
        item.reading.card.path: item.memory(steps.product(item.key))
        for item in served
        if item.reading.card
    }
    return [item.reading for item in served], memories


def serve(
    digests: Mapping[str, bytes], content: Callable[[str], bytes], steps: Steps
) -> list[Served]:
    """`digests` has each file's digest, by its path from the top of the repository.

    What a reader noted about a file is a warning in its reading. Any path within a vault's hidden
    folder shows that vault.
    """
    known, paths = _vaults_and_notes(sorted(digests), content)
    files = []
    for path in paths:
        inputs = path, digests[path], known.around(path)
        files.append(steps.run(_open, inputs, path, digests[path], content, known))
    surroundings = Surroundings([file.brief.traits for file in files if file.brief.traits])
    pages = []
    for file in files:
        role = surroundings.role_of(file.brief.traits) if file.brief.traits else None
        pages.append(steps.run(_read, (file.key, role), steps, file.key, role))
    failures = [Served(file.brief.failure) for file in files if file.brief.failure]
    return [*_memories(pages, steps), *failures]


def _vaults_and_notes(
    paths: Iterable[str], content: Callable[[str], bytes]
) -> tuple[vaults.Vaults, list[str]]:
    markers, settings, notes = [], [], []
    for path in paths:
        vault, marker, name = f"/{path}".partition(f"/{vaults.MARKER}/")
        if not marker:
            notes.append(path)
            continue
        markers.append(f"{vault}{marker}"[1:])
        if name in vaults.SETTINGS:
            settings.append((path, content(path)))
    return vaults.Vaults(markers, settings), notes


def _open(
    path: str, digest: bytes, content: Callable[[str], bytes], known: vaults.Vaults
) -> tuple[_FileBrief, bytes]:
    if cards.digest(data := content(path)) != digest:
        raise StaleError(path)
    opened = open_file(File(path, data), known)
    if opened.page:
        return _FileBrief(traits_of(opened.page), None), pickle.dumps(opened)
    return _FileBrief(None, _failure(path, data, opened)), pickle.dumps(opened)


def _failure(path: str, data: bytes, opened: Opened) -> Reading | None:
    """A file may also be skipped by design, as a template is."""
    try:
        if data.strip() and any(isinstance(item, Remark) for item in opened.found):
            from_markdown(path, data)
    except FormatError as error:
        return cards.unreadable(printable(mask(path)), error)
    return None


def _read(steps: Steps, file_key: bytes, role: Role | None) -> tuple[list[_EntryBrief], bytes]:
    page, found = pickle.loads(steps.product(file_key))
    if role:
        found = read_page(page, role)
    entries = [item for item in found if isinstance(item, Entry)]
    return [_entry_brief(entry) for entry in entries], pickle.dumps(entries)


def _entry_brief(entry: Entry) -> _EntryBrief:
    return _EntryBrief(
        file=entry.file,
        stated_id=entry.text("id"),
        line=entry.line,
        excerpt_digest=cards.text_digest(entry.memory.body).hex() if entry.is_excerpt else None,
        address=address_of(entry),
        references={name: entry.get(name) or () for name in _REFERENCES},
        relations=entry.get("relations") or (),
    )


def _memories(pages: Sequence[StepResult[list[_EntryBrief]]], steps: Steps) -> Iterator[Served]:
    @lru_cache(1)
    def entries(page_key: bytes) -> list[Entry]:
        found: list[Entry] = pickle.loads(steps.product(page_key))
        return found

    places = [(page.key, number) for page in pages for number in range(len(page.brief))]
    briefs = [brief for page in pages for brief in page.brief]
    targets, links = list(_targets(briefs)), Links()
    for brief, target in zip(briefs, targets, strict=True):
        links.add(brief.address, target)
    for place, brief, target in zip(places, briefs, targets, strict=True):
        fields = _fields(brief, target, links)
        key, packed = steps.run(_finish, (place, target, fields), entries, *place, target, fields)
        card, problems = cards.unpack_reading(packed)
        if card and card.links:
            linked = dict.fromkeys(_linked(brief.address, name, links) for name in card.links)
            card = card._replace(links=tuple(linked))
        yield Served(Reading(card, problems), key)


def _finish(
    entries: Callable[[bytes], list[Entry]],
    page_key: bytes,
    number: int,
    target: Target,
    fields: Mapping[str, object],
) -> tuple[bytes, bytes]:
    """Links stay as they were typed, so that a note's new name costs nothing in those that link."""
    entry = entries(page_key)[number]
    try:
        data = patch(entry.data, {**entry.fields, **fields}, without_comments(entry.memory.body))
        memory = parse(data, entry.file).memory
    except FormatError as error:
        return cards.pack_reading(cards.unreadable(entry.file, error)), b""
    memory = replace(memory, id=target.id, path=target.path, is_included=True)
    notes = (Problem(entry.file, entry.line, note, Severity.WARNING) for note in entry.notes)
    reading = Reading(cards.card_of(memory, cards.digest(data)), tuple(notes))
    return cards.pack_reading(reading), cards.pack_memory(memory)


def _targets(briefs: Sequence[_EntryBrief]) -> Iterator[Target]:
    """A point's id comes from its words, so that it survives edits to the rest of its file."""
    stated = Counter(brief.stated_id for brief in briefs)
    ids: Counter[str] = Counter()
    lines: set[tuple[str, int]] = set()
    for brief in briefs:
        name, path, line = f"/{brief.file}", brief.file, brief.line
        if brief.excerpt_digest:
            while (path, line) in lines:
                line += 1
            lines.add((path, line))
            name, path = f"{name}#{brief.excerpt_digest}", f"{path}#L{line}"
        ids[name] += 1
        own = brief.stated_id
        is_kept = stated[own] == 1 and is_usable(own)
        yield Target(own if is_kept else derived_id(Scope.PROJECT, f"{name}{ids[name]}"), path)


def _fields(brief: _EntryBrief, target: Target, links: Links) -> dict[str, object]:
    address = brief.address
    relations = [f"{name} {links.ids(address, [to], [])[0]}" for name, to in brief.relations]
    fields: dict[str, object] = {"id": target.id, "relations": relations}
    for name, typed in brief.references.items():
        fields[name] = links.ids(address, typed, [])
    return fields


def _linked(address: SourceAddress, name: str, links: Links) -> str:
    """Gives the id that a name means among these files. A path is followed only on demand."""
    target = None if is_path(name) and name[0] != "/" else links.find(address, name)
    return target.id if target else name
