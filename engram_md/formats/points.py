"""Cuts instructions into points, each of which opens with whatever governs it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from engram_md.formats.instruction_files import has_only_imports
from engram_md.formats.parts import FEW_WORDS, NUMBERING, Part, read_parts
from engram_md.memory.obligations import binds, is_rule
from engram_md.memory.opening import is_navigation
from engram_md.memory.text import clip, one_line
from engram_md.prose import blocks

LIST_CHARACTERS = 1200
"""A rule is given whole or not at all, so a list over about 300 tokens is cut into parts."""
LABEL_CHARACTERS = 400
"""A longer heading or lead-in is not repeated."""
_SENTENCE_CHARACTERS = 160
_NAME_BYTES = 40  # A longer heading is a statement.
_DEEPEST = 6  # Of lead-ins above lead-ins.
_AS_A_WHOLE = re.compile(r"\b(?:all|one of|either|both|only|unless|except|order)\b", re.I)
# After a number, 以下 means "at most".
_LOOKS_AHEAD = re.compile(
    r"\b(?:following|follows|below|these|this section)\b"
    r"|(?<!\d)(?<!\d.)(?<!\d..)以下|下[記列]|(?:^|。)(?:次の|다음)",
    re.I,
)
_NAMES_THE_FILE = re.compile(
    r"\.mdc?\b|\b(?:agents?|claude|gemini|copilot|memory|instructions|guide|guidance|guidelines"
    r"|conventions|rules)\b",
    re.I,
)
_PROPER_NAME = re.compile(r"[!-~]+(?: [^a-z ][!-~]*){0,3}")


@dataclass(frozen=True)
class Point:
    headings: tuple[str, ...]
    """The headings give the point's place in the file."""
    labels: tuple[str, ...]
    """The labels govern the point, and the outermost comes first."""
    text: str
    line: int
    """The line is counted from 0."""

    @property
    def body(self) -> str:
        """The labels share the first line with the text, so a title or summary has them too."""
        if not self.labels:
            return self.text
        is_prose = [block.kind for block in blocks(self.text)[:1]] == ["paragraph"]
        gap = " " if is_prose else "\n\n"
        return f"{' > '.join(self.labels)}:{gap}{self.text}"


def points(body: str) -> Iterator[Point]:
    parts, lines, numbers, tags = read_parts(body)
    title = _lone_title(parts)
    above: list[tuple[Part, tuple[str, ...]]] = []
    sections = list(_sections(parts))
    for (heading, content), (following, _) in pairwise([*sections, (None, [])]):
        if heading:
            above = [(other, said) for other, said in above if other.kind < heading.kind]
            above.append((heading, ()))
        headings = tuple(part.text for part, _ in above if part is not title)
        labels: list[str] = []
        for part, lead_ins in above:
            if not (part is title and _is_a_name(part, above)):
                labels.append(part.text)
            labels += lead_ins
        has_subsections = following and (not heading or heading.kind < following.kind)
        if has_subsections and content and _governs_what_follows(content[-1]):
            lead_in = content[-1]
            owner = above.pop()[0] if heading else Part("h0", lead_in.lines, "")
            above.append((owner, (lead_in.text,)))
            content = content[:-1] if lead_in.leads_in else content
        cuts = [
            ((*labels, *tags[line], *outer, *lead), text, line)
            for outer, run in _runs(content)
            for lead, text, line in _cut(run, lines)
        ]
        if heading and heading.text.strip() and labels and not (cuts or has_subsections):
            outer, line = labels[:-1], heading.lines.start
            if any(map(binds, outer)) or any(map(_is_a_statement, heading.text.split("\n"))):
                cuts = [((*outer, *tags[line]), heading.text, line)]
        for named, text, line in cuts:
            place = tuple(filter(None, headings))
            yield Point(place, tuple(filter(None, map(_label, named))), text, numbers[line])


def _is_a_statement(heading: str) -> bool:
    """Tells "Use pnpm" from a name such as "Use Cases", which may head an empty section."""
    is_name = heading.istitle() and len(heading.split()) <= (1 if binds(heading) else 2)
    is_sentence = len(heading.encode()) > _NAME_BYTES or heading.endswith((".", "。", "!"))
    return is_sentence or (not is_name and is_rule((), heading))


def only_points_elsewhere(text: str) -> bool:
    """Recognises imports, badges or a table of contents with no words of their own."""
    return has_only_imports(text) or is_navigation(text)


def looks_ahead(text: str) -> bool:
    return bool(_LOOKS_AHEAD.search(text))


def _lone_title(parts: Sequence[Part]) -> Part | None:
    headings = [part for part in parts if part.is_heading]
    is_lone = [part for part in headings if part.kind == "h1"] == headings[:1]
    return headings[0] if headings and is_lone else None


def _is_a_name(title: Part, above: Sequence[tuple[Part, object]]) -> bool:
    """Says whether the file's title only names the file or the project, and so governs nothing."""
    is_project = above[-1][0] is not title and _PROPER_NAME.fullmatch(title.text)
    is_name = is_project or ("\n" not in title.text and _NAMES_THE_FILE.search(title.text))
    return bool(is_name) and not binds(title.text)


def _sections(parts: Sequence[Part]) -> Iterator[tuple[Part | None, list[Part]]]:
    heading, content = None, list[Part]()
    for part in parts:
        if part.is_heading:
            yield heading, content
            heading, content = part, []
        else:
            content.append(part)
    yield heading, content


def _governs_what_follows(part: Part) -> bool:
    if not _can_repeat(part):
        return False
    return part.leads_in or (looks_ahead(part.text) and binds(part.text))


def _runs(content: Sequence[Part]) -> Iterator[tuple[tuple[str, ...], list[Part]]]:
    """Yields each paragraph with the lists, code and tables after it, and the lead-ins above it.

    A lead-in right above another governs the lead-ins that follow, up to the next prose. One above
    prose stays with it, up to the next lead-in.
    """
    outer: tuple[str, ...] = ()
    run: list[Part] = []
    for part, following in zip_longest(content, content[1:]):
        is_waiting = len(run) == 1 and run[0].leads_in
        if part.kind == "break":
            if run and not is_waiting:
                yield outer, run
                outer, run = (), []
        elif part.kind != "paragraph" or not run or _interrupts(run, part, following):
            run.append(part)
        elif is_waiting and part.leads_in and _can_repeat(run[0]) and len(outer) < _DEEPEST:
            outer, run = (*outer, run[0].text), [part]
        elif is_waiting or (run[0].leads_in and run[1].kind == "paragraph" and not part.leads_in):
            run.append(part)
        else:
            yield outer, run
            outer, run = outer if part.leads_in else (), [part]
    if run:
        yield outer, run


def _interrupts(run: Sequence[Part], part: Part, following: Part | None) -> bool:
    """Says whether a remark stands before or among the items that a lead-in forbids or requires."""
    kinds = ("item", "other") if len(run) == 1 else {run[-1].kind} - {"paragraph"}
    goes_on = following is not None and following.kind in kinds
    is_remark = not _governs_what_follows(part)
    return goes_on and is_remark and _governs_what_follows(run[0]) and binds(run[0].text)


def _can_repeat(part: Part) -> bool:
    return part.kind == "paragraph" and len(part.text) <= LABEL_CHARACTERS


def _binds_each_item(lead_in: Part) -> bool:
    is_one_sentence = len(lead_in.text) <= _SENTENCE_CHARACTERS and ". " not in lead_in.text
    return is_one_sentence and _governs_what_follows(lead_in) and binds(lead_in.text)


def _cut(run: Sequence[Part], lines: Sequence[str]) -> Iterator[tuple[tuple[str, ...], str, int]]:
    """Yields each point of a run: the label that it takes from the run, its text, and its line."""

    def written(parts: Sequence[Part]) -> str:
        return "\n".join(lines[parts[0].lines.start : parts[-1].lines.stop])

    if run[1:] and only_points_elsewhere(run[0].text):
        run = run[1:]
    first, items = run[0], _items(run[1:])
    is_divisible = (
        bool(items)
        and _can_repeat(first)
        and not _AS_A_WHOLE.search(first.text)
        and run[1].is_bullet
        and all(part.kind != "paragraph" for part in run[1:])
    )
    has_tasks = any(part.is_task for part in run)
    if first.kind == "item" or (is_divisible and (has_tasks or _binds_each_item(first))):
        lead = () if first.kind == "item" else (first.text,)
        if lead and not (_governs_what_follows(first) or FEW_WORDS.fullmatch(first.text)):
            yield (), first.text, first.lines.start  # It still holds when the tasks are done.
        for item in items if lead else _items(run):
            head = item[0]
            yield lead, head.without_bullet() + written(item)[len(head.text) :], head.lines.start
    elif is_divisible and len(written(run)) > LIST_CHARACTERS:
        for number, batch in enumerate(_batches(items)):
            line = (batch[0] if number else first).lines.start
            yield (), f"{first.text}\n\n{written(batch)}", line
    else:
        yield (), written(run), first.lines.start


def _items(parts: Sequence[Part]) -> list[list[Part]]:
    """Groups each bullet with the code after it.

    Steps stay together, as does what a bullet leads in.
    """
    items: list[list[Part]] = []
    for part in parts:
        head = items[-1][0] if items else None
        if head and (part.kind != "item" or not head.is_bullet or head.leads_in):
            items[-1].append(part)
        else:
            items.append([part])
    return items


def _batches(items: Sequence[list[Part]]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    size = 0
    for item in items:
        length = sum(len(part.text) for part in item)
        if batch and size + length > LIST_CHARACTERS // 2:
            yield batch
            batch, size = [], 0
        batch += item
        size += length
    yield batch


def _label(text: str) -> str:
    words = NUMBERING.sub("", one_line(text.replace("**", "")))
    return clip(words.strip("_").rstrip(":：.。 "), LABEL_CHARACTERS)
