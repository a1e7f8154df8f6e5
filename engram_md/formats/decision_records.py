"""Reads architecture decision records, in the MADR and Nygard forms, and numbered proposals."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from engram_md.formats import statuses, vaults
from engram_md.formats.entry import Entry
from engram_md.formats.stated import Stated, stated
from engram_md.formats.statuses import Standing, StatusLine
from engram_md.memory.dates import date_in
from engram_md.memory.labels import Label, label_of
from engram_md.memory.model import Status
from engram_md.memory.opening import as_shown
from engram_md.memory.text import clip
from engram_md.prose import blocks

USUAL_SERIES = "ADR"
_NUMBER = re.compile(
    r"(?:(?P<series>[a-z]{1,6})[-_ ]?#?)?(?!\d{4}-\d\d-\d\d)(?P<number>\d{1,5})(?:[-_.: ：]|$)",
    re.I,
)
# By its name alone, `task-001` is no record and `kep-0001` is.
_KNOWN_SERIES = re.compile(r"adr|(?:[a-z]{0,2}dr|[a-z][ei]p|rf[cd])[-_ ]?\d{3}", re.I)
_INDEX_OR_TEMPLATE = re.compile(
    r"readme(?:[._-][\w-]{2,5})?|_?index|toc|_?(?:[a-z]{2,4}[-_])?(?:[\dxn]+[-_])?(?:m?adr[-_])?"
    r"(?<!use-)(?:template(?:-\w+)*|vorlage|plantilla|modèle|шаблон|テンプレート|模板|템플릿)",
    re.I,
)
_ENGLISH_HEADING = re.compile(r"[\d. ]*(status|context|decision outcome|decision)\b", re.I)
_LINK = re.compile(r"\[\[([^\[\]|#]*).*|\[(.*)\]\(<?([^#>]*).*\)")
_STATUS_CHARACTERS = 200
_VERBS = {Label.SUPERSEDES: "supersedes", Label.SUPERSEDED_BY: "superseded by"}


def is_record(page: Entry) -> bool:
    sections = {_section(block.text) for block in blocks(page.memory.body) if block.is_heading}
    if Label.OUTCOME in sections or sections >= {Label.STATUS, Label.CONTEXT, Label.DECISION}:
        return True
    number = _NUMBER.match(page.stem)
    if not number:
        return False
    if page.stem.lower().startswith("adr"):
        return True
    has_status = any(label is Label.STATUS for label, _ in stated(page))
    if not is_numbered(page):
        return has_status and sections >= {Label.CONTEXT, Label.DECISION}
    # In a vault, a number only orders the notes, and anything may have a status.
    return Label.DECISION in sections or (has_status and page.format != vaults.FORMAT)


def is_numbered(page: Entry) -> bool:
    """In a folder that has records, a numbered name is enough to make a page one."""
    number = _NUMBER.match(page.stem)
    return bool(number and (not number["series"] or _KNOWN_SERIES.match(page.stem)))


def is_index_or_template(page: Entry) -> bool:
    return bool(_INDEX_OR_TEMPLATE.fullmatch(page.stem))


def read(page: Entry, own: str, others: Collection[str]) -> Entry:
    """`own` is the prefix of the record's number, such as `TEP`. It may refer to `others` too."""
    given = stated(page)
    page = replace(page, format="decision-records").retyped("decision")
    if number := _NUMBER.match(page.stem):
        page = page.adding("aliases", _name(own, number["number"]))
    lines = [
        statuses.read_line(text)
        for label, text in given
        if label is Label.STATUS and not text.startswith("[ ]")
    ]
    claims = [statuses.read_line(f"{_VERBS[of]} {text}") for of, text in given if of in _VERBS]
    deciding = statuses.deciding(lines)
    page = _with_status(page, lines, deciding)
    standing = deciding.standing if deciding else None
    known = {own, *others}
    older = [name for line in (*lines, *claims) for name in line.supersedes]
    retiring = lines if standing and standing.retires else []
    newer = [name for line in (*retiring, *claims) for name in line.superseded_by]
    page = _referring(page, "superseded_by", newer, own, known)
    if page.get("status") is Status.ACTIVE and page.fields.get("superseded_by"):
        page = page.having(status=Status.SUPERSEDED)
    if standing not in (Standing.PROPOSED, Standing.DECLINED) and not _is_unknown(lines):
        page = _referring(page, "supersedes", older, own, known)
    elif page.memory.supersedes:  # What was never accepted has replaced nothing.
        page = page.having(supersedes=None, source_supersedes=list(page.memory.supersedes))
    return _dated_by_status(page, given, lines)


def _is_unknown(lines: Sequence[StatusLine]) -> bool:
    """Says whether no word of a record's status is understood, so that it may be a proposal."""
    others = [line for line in lines if not line.supersedes]
    return bool(others) and not any(line.standing or line.is_doubtful for line in lines)


def _section(heading: str) -> Label | None:
    english = _ENGLISH_HEADING.match(heading)
    return label_of(english[1] if english else re.split("[:：]", heading)[0])


def own_series(page: Entry) -> str | None:
    """Finds a record's prefix in its file's name, or in a title that has the file's number."""
    if not (own := _NUMBER.match(page.stem)):
        return None
    if own["series"]:
        return own["series"].upper()
    headings = re.findall(r"(?m)^# +\[?(.{1,20})", page.memory.body)
    for title in (page.text("id"), page.memory.title, *headings[:1]):
        found = _NUMBER.match(title.replace("]", " "))
        # In "S3 buckets" or "TLS 1.3" the number is no record's, even if it is the same.
        is_name = found and re.match(r"[A-Z]{2,6}(?:[- ]?\d{3}|[- ]\d+ ?[:\]：])", title)
        if found and is_name and int(found["number"]) == int(own["number"]):
            return found["series"]
    return None


def _name(series: str, number: str) -> str:
    return f"{series.upper()}-{int(number):04}"


def _with_status(page: Entry, lines: Sequence[StatusLine], deciding: StatusLine | None) -> Entry:
    if page.memory.status in (Status.DECAYED, Status.EXPIRED) or not lines:
        return page
    typed = (deciding or lines[0]).typed
    if typed != page.memory.status_text:
        typed = clip(as_shown(typed), _STATUS_CHARACTERS)
    if deciding and deciding.standing:
        return page.with_status(deciding.standing.status, typed)
    if all(line.supersedes for line in lines):
        return page
    if page.memory.status is not Status.ACTIVE:
        return page  # As a store reads this header.
    quoted = clip("; ".join(as_shown(line.typed) for line in lines), 80)
    return page.with_status(Status.ACTIVE, typed).noting(
        f"its status '{quoted}' is not understood, so it stays active; "
        "write accepted, rejected, deprecated or superseded"
    )


def _dated_by_status(page: Entry, given: Sequence[Stated], lines: Sequence[StatusLine]) -> Entry:
    """Takes the date from a status like "Accepted on 2024-05-01", if the record has no other."""
    if page.get("created") or any(label is Label.DATE for label, _ in given):
        return page
    taken = (line for line in lines if line.standing and not line.standing.retires)
    openings = (re.split(r"[;—]|\. |(?i:amend|updat|revis|super)", line.typed)[0] for line in taken)
    return page.defaulting(created=next(filter(None, map(date_in, openings)), None))


def _referring(
    page: Entry, name: str, typed: Iterable[str], own: str, known: Collection[str]
) -> Entry:
    references = [found for text in typed if (found := _referred(text, own, known))]
    # What the header gave in a form that is not a record's number or link stays as it is.
    kept = [
        item
        for item in page.get(name)
        if not (references and re.search(r"\d|\]\(", item)) and not _is_nothing(item)
    ]
    if not references and len(kept) == len(page.get(name)):
        return page
    return page.having(**{name: list(dict.fromkeys([*kept, *references]))})


def _is_nothing(item: str) -> bool:
    return item.lower().strip("-—–. ") in ("", "none", "n/a", "tbd")


def _referred(typed: str, own: str, known: Collection[str]) -> str | None:
    """Gives the file or record that is meant, or None for an issue, a standard or the like."""
    link = _LINK.fullmatch(typed)
    if link and link[1]:
        return link[1]
    label, target = (link[2] or "", unquote(link[3] or "")) if link else (typed.strip("[]"), typed)
    is_remote = "://" in target
    if target.endswith(".md") and not is_remote:
        return target
    file = target.rstrip("/").rpartition("/")[2]
    names = [file] if re.match(r"[\w-]*\d-[^\W\d]", file) and target != label else []
    if is_remote and label.startswith("#"):  # It is an issue.
        return None
    for found in map(_NUMBER.match, [label.lstrip("#"), *names]):
        if found and (series := (found["series"] or own).upper()) in known:
            return _name(series, found["number"])
    return None
