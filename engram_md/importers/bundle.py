"""Turns memories into the files of an Open Knowledge Format bundle."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from urllib.parse import quote

import engram_md
from engram_md.errors import EngramError, FormatError
from engram_md.formats import okf
from engram_md.formats.entry import normalised
from engram_md.index.cards import Card
from engram_md.memory.concepts import RESERVED, times
from engram_md.memory.document import read_document
from engram_md.memory.fields import Memory
from engram_md.memory.links import LinkKind, read_links
from engram_md.memory.model import Scope, Status
from engram_md.memory.patch import patch
from engram_md.memory.provenance import DIGESTS, FILE, LEFT, SOURCE
from engram_md.memory.readers import read_status
from engram_md.memory.text import one_line
from engram_md.memory.titles import Copied, marked
from engram_md.secrets.mask import mask


@dataclass(frozen=True)
class Concept:
    card: Card
    memory: Memory
    """This is the memory as the store serves it."""
    data: bytes
    """This is the memory's file, with secrets masked."""


def bundle_files(
    concepts: Sequence[Concept], resolve: Callable[[str], Card | None]
) -> dict[str, bytes]:
    """Gives a bundle's files by path. `resolve` finds what a citation or `[[link]]` names."""
    paths = _paths(concepts)

    def path_of(name: str) -> str | None:
        return paths.get(card.path) if (card := resolve(name)) else None

    files = {}
    for concept in concepts:
        path = paths[concept.card.path]
        try:
            data = normalised(concept.data)
            fields = _fields(concept.memory)
            body = _linked(read_document(data).body, path, path_of)
            # Taken out first, since a patch leaves another spelling of the same value alone.
            files[path] = patch(patch(data, dict.fromkeys(fields)), fields, body)
        except FormatError as error:
            where = f"{concept.card.path}:{error.line}"
            raise EngramError(f"{where}: {error}; nothing was exported") from None
    return files | {"index.md": _index(concepts, paths)}


def _paths(concepts: Sequence[Concept]) -> dict[str, str]:
    """Keeps each memory's path unless the format reserves it, so that links between files hold."""
    taken, paths = {concept.card.path.casefold() for concept in concepts}, {}
    for own in (concept.card.path for concept in concepts):
        path = stem = mask(own)[: -len(".md")]
        if f"{path}.md" != own or posixpath.basename(own).lower() in RESERVED:
            path = next(p for n in count(1) if f"{(p := f'{stem}-{n}')}.md".casefold() not in taken)
            taken.add(f"{path}.md".casefold())
        paths[own] = f"{path}.md"
    return paths


def _fields(memory: Memory) -> dict[str, object]:
    """Our own keys stay beside the format's, which tells its readers to keep them."""
    is_chosen = "title" in memory.stated
    fields: dict[str, object] = {
        "id": memory.id,
        "type": memory.type,
        "title": memory.title if is_chosen else marked(memory.title, Copied.WHOLE),
        "tags": list(memory.tags),
        "superseded_by": list(memory.superseded_by),
        **_status(memory),
        **dict.fromkeys((DIGESTS, FILE, SOURCE, LEFT)),
    }
    if memory.scope is Scope.GLOBAL:  # So that an import knows it for personal.
        fields["scope"] = Scope.GLOBAL
    if memory.has_stated_summary or "description" not in memory.extra:
        fields["description"] = one_line(memory.summary) or None
    if memory.expires and "stale_after" not in memory.extra:
        fields["stale_after"] = memory.expires
    dated = [*times(memory.extra.get("generated")), *times(memory.extra.get("verified"))]
    if memory.date and (not dated or memory.date > max(dated)):
        fields["generated"] = {"by": f"engram-md/{engram_md.__version__}", "at": memory.date}
    return fields


def _status(memory: Memory) -> dict[str, object]:
    word = okf.status_word(memory.status, memory.status_text)
    own = memory.status_text or Status.ACTIVE
    is_implied = own == word or (word == "stable" and own == Status.ACTIVE)
    if word == "deprecated" and read_status(own) is not memory.status:
        own, is_implied = memory.status, False
    return {"status": word, okf.OWN_STATUS: None if is_implied else own}


def _linked(body: str, path: str, path_of: Callable[[str], str | None]) -> str:
    """Makes each citation and `[[link]]` a Markdown link, the only kind that the format has."""
    parts, done = [], 0
    for link in read_links(body):
        if link.kind is LinkKind.PATH or not link.reference or body.startswith("(", link.end):
            continue
        if target := path_of(link.reference):
            to = quote(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{path}")))
            lead = body[done : link.start]
            if link.kind is LinkKind.CITATION:
                parts += [lead, f"[mem:{link.target}]({to})"]
            else:
                text = f"[{link.shown or link.target}]({to}{quote(link.part, '#')})"
                parts += [lead.removesuffix("!"), text]
            done = link.end
    return "".join([*parts, body[done:]])


def _index(concepts: Sequence[Concept], paths: Mapping[str, str]) -> bytes:
    by_type = defaultdict(list)
    for concept in concepts:
        memory = concept.memory
        is_retired = okf.status_word(memory.status, "") == "deprecated"
        title = re.sub(r"([\[\]\\])", r"\\\1", memory.title)
        line = f"* [{title}]({quote(paths[concept.card.path])})"
        summary = one_line(memory.summary)
        heading = "Deprecated" if is_retired else memory.type.capitalize()
        by_type[is_retired, heading].append(f"{line} - {summary}" if summary else line)
    sections = [f"# {key[1]}\n\n" + "\n".join(by_type[key]) + "\n" for key in sorted(by_type)]
    return "\n".join([f'---\nokf_version: "{okf.VERSION}"\n---\n', *sections]).encode()
