"""Reads the Open Knowledge Format: a folder of typed concepts, with an index and a log."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from engram_md.formats.entry import Entry, from_markdown
from engram_md.memory.concepts import RESERVED, VERSION_KEY, has_okf_keys, stale_after
from engram_md.memory.document import read_document
from engram_md.memory.model import Status
from engram_md.memory.outline import outline
from engram_md.memory.patch import patch
from engram_md.memory.readers import read_status
from engram_md.memory.text import one_line

FORMAT = "okf"
VERSION = "0.2"
OWN_STATUS = "engram_status"
"""An export keeps under this key a status for which the format has no word."""
_DRAFTS = ("draft", "proposed")
_ROOTED_LINK = re.compile(r"\]\(<?/([^()#<>\s]{1,500})")
_LISTING = re.compile(r"#+ .*|[-*+] +\[[^\[\]]{1,300}\]\(.*|")
_LINKED_CITATION = re.compile(r"(\[mem:[^\[\]\n]{1,200}\])\([^()\s]{1,2000}\.md\)")


@dataclass(frozen=True)
class BundleSigns:
    """Holds what one page shows of being in a bundle."""

    file: str
    folder: str
    name: str
    has_type: bool
    has_description: bool
    has_okf_keys: bool
    declares_bundle: bool
    is_listing: bool
    rooted_links: tuple[str, ...]


def signs_of(page: Entry) -> BundleSigns:
    return BundleSigns(
        file=page.file,
        folder=page.folder,
        name=_name(page),
        has_type=bool(page.text("type")),
        has_description=bool(page.text("description")),
        has_okf_keys=has_okf_keys(page.header),
        declares_bundle=_name(page) == "index.md" and VERSION_KEY in page.header,
        is_listing=_is_listing(page),
        rooted_links=tuple(_ROOTED_LINK.findall(page.memory.body)),
    )


def bundle_roots(pages: Sequence[BundleSigns]) -> set[str]:
    """Finds the folders that are evidently bundles, by their own word or by their pages."""
    roots = {page.folder for page in pages if page.declares_bundle}
    others = [page for page in pages if _root_of(page, roots) is None]
    concepts = [page for page in others if page.name not in RESERVED and page.has_type]
    listed = {page.folder for page in others if page.is_listing}
    evident = [
        page
        for page in concepts
        if page.has_okf_keys or (page.folder in listed and page.has_description)
    ]
    if not evident:
        return roots
    balance: Counter[str] = Counter()
    for page in others:
        if page.name not in RESERVED and page.name.lower() != "readme.md":
            balance.update(dict.fromkeys(_above(page.folder), 1 if page.has_type else -1))
    tops = {page.folder for page in others if page.name in RESERVED} | _link_roots(others)
    for folder in {page.folder for page in evident}:
        found = [
            top for top in _above(folder) if balance[top] > 0 and (top == folder or top in tops)
        ]
        roots.update(found[-1:])
    return roots


def bundle_of(page: BundleSigns, roots: Collection[str]) -> str | None:
    """Gives the bundle's root, if the page may be one of its concepts, its index or its log."""
    if page.has_type or page.name in RESERVED:
        return _root_of(page, roots)
    return None


def is_reserved(page: Entry) -> bool:
    """A page with an id is a memory that only happens to have a reserved name."""
    return _name(page) in RESERVED and not page.text("id")


def is_concept(page: Entry) -> bool:
    return bool(page.text("type"))


def read(page: Entry, root: str) -> Entry:
    page = replace(_with_plain_citations(page), format=FORMAT, root=root)
    # An export gives every concept a description, which is no reason to stop following the text.
    if one_line(page.text("description")) == one_line(outline(page.memory.body, "").summary):
        page = page.having(description=None)
    if page.text("stale_after") and not stale_after(page.header):
        page = page.noting("its stale_after cannot be read, so it never goes stale")
    if "title" not in page.header and not page.memory.has_own_title and not page.text("id"):
        page = page.having(title=re.sub(r"[-_]+", " ", page.stem).strip() or page.stem)
    return _with_status(page)


def status_word(status: Status, typed: str) -> str:
    """Gives the format's word for a status. What has decayed is unused, but no less true."""
    if status not in (Status.ACTIVE, Status.DECAYED):
        return "deprecated"
    return "draft" if typed.strip().lower() in _DRAFTS else "stable"


def _with_status(page: Entry) -> Entry:
    """Another tool may have changed `status` since an export, and then that holds."""
    given = page.text("status").lower() or "stable"
    if own := page.text(OWN_STATUS):
        page = page.having(**{OWN_STATUS: None})
        status = read_status(own)
        if status_word(status, own) == given:
            return _restated(page, own)
    if given == "deprecated" and page.memory.superseded_by:
        return page.having(status=Status.SUPERSEDED)
    return page


def _restated(page: Entry, status: str) -> Entry:
    """`patch` takes two words for one status to be the same, so the old one must go first."""
    return _with_data(page, patch(patch(page.data, {"status": None}), {"status": status}))


def _with_plain_citations(page: Entry) -> Entry:
    """Takes the link off each citation, which an export adds for other tools."""
    if "[mem:" not in page.memory.body:
        return page
    body = _LINKED_CITATION.sub(r"\1", read_document(page.data).body)
    return _with_data(page, patch(page.data, {}, body))


def _with_data(page: Entry, data: bytes) -> Entry:
    new = from_markdown(page.file, data)
    return replace(page, data=new.data, memory=new.memory, header=new.header)


def _root_of(page: BundleSigns, roots: Collection[str]) -> str | None:
    return next((folder for folder in _above(page.folder) if folder in roots), None)


def _is_listing(page: Entry) -> bool:
    if _name(page) != "index.md" or page.header or "](" not in page.memory.body:
        return False
    return all(_LISTING.fullmatch(line.strip()) for line in page.memory.body.split("\n"))


def _link_roots(pages: Sequence[BundleSigns]) -> set[str]:
    """Finds the folders from which some link that starts with `/` leads to a page."""
    files = {page.file for page in pages}
    return {
        folder
        for page in pages
        for target in page.rooted_links
        for folder in _above(page.folder)
        if posixpath.join(folder, target) in files
    }


def _above(folder: str) -> Iterator[str]:
    """Yields the folder itself, then each one that it is in."""
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""


def _name(page: Entry) -> str:
    return posixpath.basename(page.file)
