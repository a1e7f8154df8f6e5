"""Reads architecture decision records, in the MADR and Nygard forms, and numbered proposals."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile
from urllib.parse import unquote

from engram_md.formats import notes, statuses, vaults
from engram_md.formats.entry import Entry
from engram_md.formats.stated import Stated, stated
from engram_md.formats.statuses import Meaning, StatusLine
from engram_md.memory.dates import date_in
from engram_md.memory.labels import Label, is_unfilled, label_of
from engram_md.memory.links import without_suffix
from engram_md.memory.model import MAY_BE_SUPERSEDED, MAY_SUPERSEDE, Relation, Status
from engram_md.memory.opening import as_shown
from engram_md.memory.text import clip, folded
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
_UNTICKED = re.compile(r"(?:\[ \]|☐)(?:(?!\[[xX]\]|[☑☒]).)*")
_DEFINITION = re.compile(r"`\w+`: \D+")
_STATUS_CHARACTERS = 200
_VERBS = {Label.SUPERSEDES: "supersedes", Label.SUPERSEDED_BY: "superseded by"}
_IN_DOUBT = {"supersedes": MAY_SUPERSEDE, "superseded_by": MAY_BE_SUPERSEDED}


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


def superseded_in(page: Entry) -> tuple[str, ...]:
    """Gives the references, as they are typed, to what the page says that it supersedes."""
    return tuple(name for line in _claim(stated(page), ()) for name in line.supersedes)


def name_in_force(page: Entry) -> str:
    """Gives the words by which a link may call the whole record, or none if it has ended."""
    if with_status(page).get("status") is not Status.ACTIVE:
        return ""
    return folded(f"{USUAL_SERIES} {own_series(page) or ''} {page.file} {page.memory.title}")


def names_a_part(typed: str, names: Mapping[str, str]) -> bool:
    """Says whether a link has words that its record's name has not. `names` are by file stem."""
    if not (link := _LINK.fullmatch(typed)):
        return False
    target = (link[1] or link[3] or "").partition(' "')[0]
    stem = without_suffix(posixpath.basename(unquote(target)))
    name = names.get(stem, folded(f"{USUAL_SERIES} {target}"))
    words = re.findall(r"[^\W\d_]+|[1-9]\d*|§", folded(typed.replace(target, " ")))
    return bool(name and any(word not in name for word in words))


def read(page: Entry, own: str, others: Collection[str], parts: Collection[str]) -> Entry:
    """`own` is the prefix of the record's number, such as `TEP`. It may refer to `others` too.

    `parts` are those of its links that name only a part of a record.
    """
    given = stated(page)
    page = replace(notes.titled(page), format="decision-records").retyped("decision")
    if number := _NUMBER.match(page.stem):
        page = page.adding("aliases", _name(own, number["number"]))
    known = {own, *others}
    page = with_status(page, known)
    status = _lines(given, Label.STATUS, known)

    def records(typed: Iterable[str]) -> list[str]:
        return [found for text in typed if (found := _referred(text, own, known))]

    field = _lines(given, Label.SUPERSEDED_BY, known)
    newer = records(name for line in status + field for name in line.superseded_by)
    if page.get("status") is not Status.ACTIVE:
        page = _referring(page, "superseded_by", newer)
    elif any(line.speaks_of_end for line in status):  # `with_status` has reported it.
        page = _linking(page, "superseded_by", newer)
    elif newer and not statuses.are_plain(field):
        page = _linking(page, "superseded_by", newer).noting(_retires_nothing(field))
    elif (page := _referring(page, "superseded_by", newer)).fields.get("superseded_by"):
        page = page.having(status=Status.SUPERSEDED)

    claim = _claim(given, known)
    typed = [name for line in claim for name in line.supersedes]
    older = records(typed)
    if not _was_accepted(status):
        page = _linking(page, "supersedes", [])
    elif older and (set(typed) & set(parts) or not statuses.are_plain(claim)):
        page = _linking(page, "supersedes", older).noting(_retires_nothing(claim))
    else:
        page = _referring(page, "supersedes", older)
    return _dated_by_status(page, given, status)


def with_status(page: Entry, known: Collection[str] = (), doubt: str = "") -> Entry:
    """Sets the status that the page states, and notes one that leaves it in doubt.

    A `doubt` says why no status may retire this page.
    """
    lines = _lines(stated(page), Label.STATUS, {*known, own_series(page) or USUAL_SERIES})
    if page.memory.status in (Status.DECAYED, Status.EXPIRED) or _says_no_standing(lines):
        return page
    if lines[0].typed == page.memory.status_text and lines[0].speaks_of_end:
        lines = lines[:1]  # The front matter retires a record, whatever its text still says.

    def having(status: Status, shown: Sequence[StatusLine]) -> Entry:
        is_as_typed = [line.typed for line in shown] == [page.memory.status_text]
        typed = clip(as_shown("; ".join(line.typed for line in shown)), _STATUS_CHARACTERS)
        return page.with_status(status, page.memory.status_text if is_as_typed else typed)

    if from_end := list(dropwhile(lambda line: not line.speaks_of_end, lines)):
        if doubt or not (ending := statuses.ending(lines)):
            return having(Status.ACTIVE, from_end).noting(doubt or _retires_nothing(lines))
        status = Status.SUPERSEDED if ending is Meaning.SUPERSEDED else Status.RETRACTED
        return having(status, from_end[:1])
    for standing in (Meaning.IN_FORCE, Meaning.PROPOSED):
        if opened := [line for line in lines if line.opening is standing]:
            return having(Status.ACTIVE, opened[:1])
    return having(Status.ACTIVE, lines).noting(
        f"its status '{_quoted(lines)}' is not understood, so it stays active; "
        "write accepted, rejected, deprecated or superseded"
    )


def _lines(given: Sequence[Stated], label: Label, known: Collection[str]) -> list[StatusLine]:
    """Reads what is stated under a label, but for blanks and boxes that are not ticked.

    A reference to what is no record of a `known` series, such as "PHP 8", is a further word.
    """
    texts = [_UNTICKED.sub("", text).strip() for of, text in given if of is label]
    glossary = {text for text in texts if _DEFINITION.fullmatch(text)}
    if len(glossary) > 2:  # A page on the process explains each status.
        texts = [text for text in texts if text not in glossary]
    if label in _VERBS:
        texts = [f"{_VERBS[label]} {text}" for text in texts if not is_unfilled(text)]
    lines = []
    for line in (statuses.read_line(text) for text in texts if not _is_left_blank(text)):
        records = (_is_a_record(name, line, {USUAL_SERIES, *known}) for name in line.references)
        lines.append(replace(line, is_plain=line.is_plain and all(records)))
    return lines


def _is_a_record(typed: str, line: StatusLine, known: Collection[str]) -> bool:
    """Any page may be superseded or supersede. Elsewhere a record is told by its number."""
    if typed in line.supersedes + line.superseded_by:
        return bool(_referred(typed, USUAL_SERIES, known))
    numbers = filter(None, map(_NUMBER.match, re.split(r"[\[\]()/|]", typed)))
    return any(
        number["series"].upper() in known if number["series"] else number["number"][0] == "0"
        for number in numbers
    )


def _is_left_blank(line: str) -> bool:
    """A template's `Deprecated: n/a` says that this has not happened."""
    value = line.partition(":")[2]
    return not line.strip("-") or (bool(value) and is_unfilled(value))


def _claim(given: Sequence[Stated], known: Collection[str]) -> list[StatusLine]:
    """Gives the lines that say what the record supersedes, with any that may limit them."""
    field, status = _lines(given, Label.SUPERSEDES, known), _lines(given, Label.STATUS, known)
    return field + status if any(line.supersedes for line in status) else field


def _says_no_standing(status: Sequence[StatusLine]) -> bool:
    """Says whether there is no status, or one that only names what the record supersedes."""
    return all(line.supersedes and not (line.opening or line.speaks_of_end) for line in status)


def _was_accepted(status: Sequence[StatusLine]) -> bool:
    """A proposal has replaced nothing, and a status that is not understood may be one."""
    if statuses.ending(status) is Meaning.DECLINED:
        return False
    has_held = any(
        line.opening in (Meaning.IN_FORCE, Meaning.ENDED, Meaning.SUPERSEDED) for line in status
    )
    return has_held or _says_no_standing(status)


def _quoted(lines: Sequence[StatusLine]) -> str:
    """Links keep their targets, since one may be what is in doubt."""
    return clip("; ".join(line.typed for line in lines), 120)


def _retires_nothing(lines: Sequence[StatusLine]) -> str:
    return (
        f"'{_quoted(lines)}' has further words, so it leaves the record in force; to retire "
        "all of it, keep only the status, a link to the whole record and a date"
    )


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


def _dated_by_status(page: Entry, given: Sequence[Stated], lines: Sequence[StatusLine]) -> Entry:
    """Takes the date from a status like "Accepted on 2024-05-01", if the record has no other."""
    if page.get("created") or any(label is Label.DATE for label, _ in given):
        return page
    taken = (line for line in lines if line.opening in (Meaning.PROPOSED, Meaning.IN_FORCE))
    openings = (re.split(r"[;—]|\. |(?i:amend|updat|revis|super)", line.typed)[0] for line in taken)
    return page.defaulting(created=next(filter(None, map(date_in, openings)), None))


def _linking(page: Entry, name: str, references: Sequence[str]) -> Entry:
    """Makes relations of what is no sure supersession, and sets the header's field aside."""
    if typed := getattr(page.memory, name):
        page = page.having(**{name: (), f"source_{name}": list(typed)})
    return page.adding("relations", *(Relation(_IN_DOUBT[name], to) for to in references))


def _referring(page: Entry, name: str, references: Sequence[str]) -> Entry:
    # What the header gave in a form that is not a record's number or link stays as it is.
    typed = page.get(name) or ()
    kept = [
        item
        for item in typed
        if not (references and re.search(r"\d|\]\(", item)) and not is_unfilled(item)
    ]
    if not references and len(kept) == len(typed):
        return page
    return page.having(**{name: list(dict.fromkeys([*kept, *references]))})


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
