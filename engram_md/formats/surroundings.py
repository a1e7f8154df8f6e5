"""Works out how the pages of a source affect each other, from a few traits of each."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engram_md.formats import (
    agents_md,
    claude_memory,
    decision_records,
    engram_folders,
    okf,
    rule_files,
)
from engram_md.formats.entry import Entry
from engram_md.formats.instruction_files import follow, imports_of, override_of


@dataclass(frozen=True)
class Traits:
    """Holds all that is needed of a page to give it and the other pages their roles."""

    file: str
    folder: str
    is_record: bool
    is_numbered: bool
    is_index_or_template: bool
    series: str | None
    """The page gives its own number this prefix, such as `TEP`."""
    labels: Mapping[str, str]
    """A page that is an index calls other files by these labels."""
    engram_root: str | None
    bundle: okf.BundleSigns
    anchors: tuple[str, ...] | None
    """A page of instructions applies to these paths, or everywhere if there are none."""
    imports: tuple[str, ...]
    stem: str
    name: str
    """A record that is in force goes by these words."""
    supersedes: tuple[str, ...]

    @property
    def fits_a_log(self) -> bool:
        return self.is_record or self.is_numbered


@dataclass(frozen=True)
class Role:
    """Holds all that the other pages have to say about how a page is read.

    It holds only what bears on that page, since an included page is read again when this changes.
    """

    bundle: str | None
    """This is the root of the page's bundle."""
    why_skipped: str | None
    label: str | None
    """An index calls the page by this label."""
    series: str | None
    """The page's number has this prefix, if it is in a decision log."""
    all_series: tuple[str, ...]
    anchors: tuple[str, ...] | None
    """The page is instructions, or is imported by some, and they apply to these paths."""
    parts: tuple[str, ...] = ()
    """These links of the page name only a part of the record that it supersedes."""


def traits_of(page: Entry) -> Traits:
    is_on_request = rule_files.is_on_request(page)
    is_record, is_numbered = decision_records.is_record(page), decision_records.is_numbered(page)
    return Traits(
        file=page.file,
        folder=page.folder,
        is_record=is_record,
        is_numbered=is_numbered,
        is_index_or_template=decision_records.is_index_or_template(page),
        series=decision_records.own_series(page),
        labels=claude_memory.index_labels(page),
        engram_root=engram_folders.root_of(page),
        bundle=okf.signs_of(page),
        anchors=tuple(agents_md.anchors_of(page)) if agents_md.is_instructions(page) else None,
        imports=() if is_on_request else imports_of(page.file, page.memory.body),
        stem=page.stem,
        name=decision_records.name_in_force(page) if is_record or is_numbered else "",
        supersedes=decision_records.superseded_in(page) if is_record or is_numbered else (),
    )


class Surroundings:
    def __init__(self, pages: Sequence[Traits]) -> None:
        self._labels = {file: label for page in pages for file, label in page.labels.items()}
        self._engram_roots = {page.engram_root for page in pages if page.engram_root is not None}
        self._bundles = okf.bundle_roots([page.bundle for page in pages])
        self._logs = {page.folder for page in pages if page.is_record}
        counts = defaultdict[str, Counter[str]](Counter)
        for page in pages:
            if page.series and page.fits_a_log and page.folder in self._logs:
                counts[page.folder][page.series] += 1
        self._series = {folder: found.most_common(1)[0][0] for folder, found in counts.items()}
        self._all_series = tuple(sorted({decision_records.USUAL_SERIES, *self._series.values()}))
        self._names = defaultdict[str, str](str)
        for page in pages:
            self._names[page.stem] += page.name
        self._files = {page.file for page in pages}
        self._anchors = _anchors_of_imported([p for p in pages if not self._is_replaced(p)])

    def _is_replaced(self, page: Traits) -> bool:
        return override_of(page.file) in self._files

    def role_of(self, page: Traits) -> Role:
        why_skipped = engram_folders.why_not_a_memory(page.file, self._engram_roots)
        is_by_records = page.folder in self._logs
        if is_by_records and page.is_index_or_template and not why_skipped:
            why_skipped = "the index or template of a decision log, not a decision"
        anchors = self._anchors.get(page.file) if page.anchors is None else page.anchors
        if self._is_replaced(page):
            anchors, why_skipped = None, f"{override_of(page.file)} replaces it"
        bundle, label = okf.bundle_of(page.bundle, self._bundles), self._labels.get(page.file)
        if not (is_by_records and page.fits_a_log):
            return Role(bundle, why_skipped, label, None, (), anchors)
        series = page.series or self._series.get(page.folder, decision_records.USUAL_SERIES)
        parts = (
            link for link in page.supersedes if decision_records.names_a_part(link, self._names)
        )
        return Role(bundle, why_skipped, label, series, self._all_series, page.anchors, (*parts,))


def _anchors_of_imported(pages: Sequence[Traits]) -> dict[str, tuple[str, ...]]:
    """An imported page applies wherever any of the instructions that lead to it do."""
    imports = {page.file: page.imports for page in pages}
    found: dict[str, tuple[str, ...]] = {}

    def visit(files: list[str]) -> list[str]:
        return [other for file in files for other in imports.get(file, ())]

    for page in pages:
        if page.anchors is None:
            continue
        for file in follow([page.file], visit):
            if page.anchors and found.get(file) != ():
                found[file] = tuple(dict.fromkeys(found.get(file, ()) + page.anchors))
            else:
                found[file] = ()
    return found
