"""Cuts instructions into points, each of which opens with whatever governs it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise, zip_longest

from markdown_it.common.html_blocks import block_names

from engram_md.formats.generated import lines_outside_code
from engram_md.formats.instruction_files import has_only_imports
from engram_md.formats.obligations import binds, is_rule
from engram_md.memory.lead_ins import is_label, is_lead_in, stray_line
from engram_md.memory.opening import is_navigation
from engram_md.memory.text import clip, one_line
from engram_md.prose import blocks, without_code, without_comments

LIST_CHARACTERS = 1200
"""A rule is given whole or not at all, so a list over about 300 tokens is cut into parts."""
LABEL_CHARACTERS = 400
"""A longer heading or lead-in is not repeated."""
_SENTENCE_CHARACTERS = 160
_NAME_BYTES = 24  # As in "Build and test commands".
_DEEPEST = 6  # Of tags, and of lead-ins above lead-ins.
_TICK = r"\\?\[ ?[ xX~/✓✔-]? ?\\?\]\s|[☐☑☒]"
_CLOSED = frozenset("xX✓✔☑☒-")
_BULLET = re.compile(rf" *(?:[-*+]|\d+[.)](?=[ \t]+(?:{_TICK})))[ \t]+")
_BOX = re.compile(rf"(?m)^(?:[ \t>]*(?:[-*+]|\d+[.)])[ \t]+|\A)({_TICK})")
# Lists that are pasted from a word processor, or typed in Japanese, are none to Markdown.
_PASTED_BULLET = re.compile(rf"^( *)(?:[•・◦▪]\s*|[-*+][\u2000-\u200a\u3000]|(?={_TICK}))")
_AS_A_WHOLE = re.compile(r"\b(?:all|one of|either|both|only|unless|except|order)\b", re.I)
_LOOKS_AHEAD = re.compile(
    r"\b(?:following|follows|below|these|this section)\b|以下|下[記列]|次の|다음", re.I
)
# "Never do the following" announces a list, and "`dist/`, `gen/`: never edit these" does not.
_ANNOUNCES = re.compile(r"\b(?:the following|as follows|below|of these)\W*$", re.I)
_NAMES_THE_FILE = re.compile(
    r"\.mdc?\b|\b(?:agents?|claude|gemini|copilot|memory|instructions|guide|guidance|guidelines"
    r"|conventions|rules)\b",
    re.I,
)
_PROPER_NAME = re.compile(r"[!-~]+(?: [^a-z ][!-~]*){0,3}")
_NUMBERING = re.compile(r"^\d+(?:\.\d+)*[.)] +|^\d+(?:\.\d+)+ +")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})>")
_HTML = frozenset({*block_names, "pre", "code"})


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

    def tasks(self) -> tuple[str, list[bool]]:
        """Gives the text before the first box of a task list, and whether each task is closed."""
        opening, *rest = _BOX.split(without_code(self.text))
        return opening, [not _CLOSED.isdisjoint(box) for box in rest[::2]]


@dataclass(frozen=True)
class _Part:
    kind: str
    lines: range
    text: str
    """This has a heading's words, or any other block as it is written."""

    @property
    def is_heading(self) -> bool:
        return self.kind.startswith("h")

    @property
    def is_bullet(self) -> bool:
        return self.kind == "item" and bool(_BULLET.match(self.text))

    @property
    def is_step(self) -> bool:
        return self.kind == "item" and not self.is_bullet

    @property
    def leads_in(self) -> bool:
        if self.kind == "paragraph":
            # A few words may as well be a terse rule.
            return is_label(self.text) or (is_lead_in(self.text) and binds(self.text))
        if not self.is_bullet or "\n" in self.text:
            return self.is_bullet and is_lead_in(stray_line(self.text))
        text = _BULLET.sub("", self.text, count=1)
        return is_label(text) or bool(_ANNOUNCES.search(text))


def points(body: str) -> Iterator[Point]:
    # A NUL stands for each line end within a comment, until the lines have been counted.
    marked = without_comments(body, line_end="\0")
    numbers = [0, *accumulate(1 + line.count("\0") for line in marked.split("\n"))]
    lines, tags = _without_tags(_with_plain_bullets(marked.replace("\0", "")))
    parts = [*_with_numbered_headings([*_parts(lines)])]
    title = _lone_title(parts)
    above: list[tuple[_Part, tuple[str, ...]]] = []
    sections = list(_sections(_with_bare_headings_joined(parts)))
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
            owner = above.pop()[0] if heading else _Part("h0", lead_in.lines, "")
            above.append((owner, (lead_in.text,)))
            content = content[:-1] if lead_in.leads_in else content
        cuts = [
            ((*labels, *tags[line], *outer, *lead), text, line)
            for outer, run in _runs(content)
            for lead, text, line in _cut(run, lines)
        ]
        is_bare = labels and not (cuts or has_subsections)
        if heading and is_bare and _says_something(heading, labels[:-1]):
            line = heading.lines.start
            cuts = [((*labels[:-1], *tags[line]), heading.text, line)]
        for named, text, line in cuts:
            place = tuple(filter(None, headings))
            yield Point(place, tuple(filter(None, map(_label, named))), text, numbers[line])


def _says_something(heading: _Part, labels: Sequence[str]) -> bool:
    """A heading with nothing below it is a point, unless it only names an empty section."""
    is_long = any(len(line.encode()) > _NAME_BYTES for line in heading.text.split("\n"))
    return is_long or is_rule((), heading.text) or any(map(binds, labels))


def only_points_elsewhere(text: str) -> bool:
    """Recognises imports, badges or a table of contents with no words of their own."""
    return has_only_imports(text) or is_navigation(text)


def _with_plain_bullets(body: str) -> str:
    lines = body.split("\n")
    for number, _ in lines_outside_code(body):
        lines[number] = _PASTED_BULLET.sub(r"\1- ", lines[number])
    return "\n".join(lines)


def _without_tags(body: str) -> tuple[list[str], list[tuple[str, ...]]]:
    """Gives the lines without tags that prompts use as headings, and the tags around each line."""
    lines = body.split("\n")
    found = {n: tag for n, line in lines_outside_code(body) if (tag := _TAG.fullmatch(line))}
    last_closed = {tag[2]: n for n, tag in found.items() if tag[1] and tag[2] not in _HTML}
    around: list[tuple[str, ...]] = []
    inside: tuple[str, ...] = ()
    for number in range(len(lines)):
        if (tag := found.get(number)) and not lines[number].startswith(" "):
            if tag[1] and tag[2] in inside:
                inside, lines[number] = inside[: inside.index(tag[2])], "***"
            elif not tag[1] and last_closed.get(tag[2], 0) > number and len(inside) < _DEEPEST:
                inside, lines[number] = (*inside, tag[2]), "***"
        around.append(inside)
    return lines, around


def _parts(lines: Sequence[str]) -> Iterator[_Part]:
    body, line, position = "\n".join(lines), 0, 0
    for block in blocks(body):
        line, position = line + body.count("\n", position, block.start), block.start
        text = body[block.start : block.end].rstrip()
        end = line + text.count("\n") + 1
        if block.is_heading:
            yield _Part(block.kind, range(line, end), block.text)
        elif not "".join(text.split()).strip("-*_"):
            if block.kind != "item":
                yield _Part("break", range(line, end), "")
        elif block.kind == "item" and is_label(last := stray_line(text)):
            yield _Part("item", range(line, end - 1), text.removesuffix(f"\n{last}"))
            yield _Part("paragraph", range(end - 1, end), last)
        else:
            yield _Part(block.kind, range(line, end), text)


def _with_numbered_headings(parts: Sequence[_Part]) -> Iterator[_Part]:
    """Plain text has "1. Forbidden" for a heading. Unlike a step, it has text or bullets below."""
    for before, part, after in zip([None, *parts], parts, [*parts[1:], None], strict=False):
        words = _NUMBERING.sub("", part.text)
        is_first = part.is_step and not (before and before.is_step)
        if (
            is_first
            and after
            and (after.kind == "paragraph" or after.is_bullet)
            and is_lead_in(words)
        ):
            yield _Part("h7", part.lines, words)
        else:
            yield part


def looks_ahead(text: str) -> bool:
    return bool(_LOOKS_AHEAD.search(text))


def _lone_title(parts: Sequence[_Part]) -> _Part | None:
    headings = [part for part in parts if part.is_heading]
    is_lone = [part for part in headings if part.kind == "h1"] == headings[:1]
    return headings[0] if headings and is_lone else None


def _is_a_name(title: _Part, above: Sequence[tuple[_Part, object]]) -> bool:
    """Says whether the file's title only names the file or the project, and so governs nothing."""
    is_project = above[-1][0] is not title and _PROPER_NAME.fullmatch(title.text)
    return not binds(title.text) and bool(is_project or _NAMES_THE_FILE.search(title.text))


def _with_bare_headings_joined(parts: Sequence[_Part]) -> Iterator[_Part]:
    """Some write every line after a `#`. Those lines stay together, as one may govern the rest."""

    def bare_level(pair: tuple[_Part, _Part | None]) -> str:
        part, after = pair
        is_bare = not after or (after.is_heading and after.kind <= part.kind)
        return part.kind if part.is_heading and is_bare else ""

    for level, pairs in groupby(zip(parts, [*parts[1:], None], strict=False), bare_level):
        run = [part for part, _ in pairs]
        if level and run[1:]:
            run = [replace(run[0], text="\n".join(part.text for part in run))]
        yield from run


def _sections(parts: Iterable[_Part]) -> Iterator[tuple[_Part | None, list[_Part]]]:
    heading, content = None, list[_Part]()
    for part in parts:
        if part.is_heading:
            yield heading, content
            heading, content = part, []
        else:
            content.append(part)
    yield heading, content


def _governs_what_follows(part: _Part) -> bool:
    if not _can_repeat(part):
        return False
    return is_lead_in(part.text) or (looks_ahead(part.text) and binds(part.text))


def _runs(content: Sequence[_Part]) -> Iterator[tuple[tuple[str, ...], list[_Part]]]:
    """Yields each paragraph with the lists, code and tables after it, and the lead-ins above it.

    A lead-in right above another governs the lead-ins that follow, up to the next prose. One above
    prose stays with it, up to the next lead-in.
    """
    outer: tuple[str, ...] = ()
    run: list[_Part] = []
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


def _interrupts(run: Sequence[_Part], part: _Part, following: _Part | None) -> bool:
    """Says whether a remark stands before or among the items that a lead-in governs."""
    kinds = ("item", "other") if len(run) == 1 else {run[-1].kind} - {"paragraph"}
    goes_on = following is not None and following.kind in kinds
    is_remark = not (part.leads_in or _binds_each_item(part))
    return goes_on and is_remark and _governs_what_follows(run[0])


def _can_repeat(part: _Part) -> bool:
    return part.kind == "paragraph" and len(part.text) <= LABEL_CHARACTERS


def _binds_each_item(lead_in: _Part) -> bool:
    is_one_sentence = len(lead_in.text) <= _SENTENCE_CHARACTERS and ". " not in lead_in.text
    return is_one_sentence and _governs_what_follows(lead_in) and binds(lead_in.text)


def _cut(run: Sequence[_Part], lines: Sequence[str]) -> Iterator[tuple[tuple[str, ...], str, int]]:
    """Yields each point of a run: the label that it takes from the run, its text, and its line."""

    def written(parts: Sequence[_Part]) -> str:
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
    has_tasks = any(_BOX.match(part.text) for part in run)
    if first.kind == "item" or (is_divisible and (has_tasks or _binds_each_item(first))):
        lead = () if first.kind == "item" else (first.text,)
        if lead and not _governs_what_follows(first):
            yield (), first.text, first.lines.start  # It still holds when the tasks are done.
        for item in items if lead else _items(run):
            yield lead, _without_bullet(item, written(item)), item[0].lines.start
    elif is_divisible and len(written(run)) > LIST_CHARACTERS:
        for number, batch in enumerate(_batches(items)):
            line = (batch[0] if number else first).lines.start
            yield (), f"{first.text}\n\n{written(batch)}", line
    else:
        yield (), written(run), first.lines.start


def _items(parts: Sequence[_Part]) -> list[list[_Part]]:
    """Groups each bullet with the code after it.

    Steps stay together, as does what a bullet leads in.
    """
    items: list[list[_Part]] = []
    for part in parts:
        head = items[-1][0] if items else None
        if head and (part.kind != "item" or not head.is_bullet or head.leads_in):
            items[-1].append(part)
        else:
            items.append([part])
    return items


def _batches(items: Sequence[list[_Part]]) -> Iterator[list[_Part]]:
    batch: list[_Part] = []
    size = 0
    for item in items:
        length = sum(len(part.text) for part in item)
        if batch and size + length > LIST_CHARACTERS // 2:
            yield batch
            batch, size = [], 0
        batch += item
        size += length
    yield batch


def _without_bullet(item: Sequence[_Part], text: str) -> str:
    if not (bullet := _BULLET.match(text)):
        return text
    own = len(item[0].text)
    return re.sub(r"\n {1,2}", "\n", text[bullet.end() : own]) + text[own:]


def _label(text: str) -> str:
    words = _NUMBERING.sub("", one_line(text.replace("**", "")))
    return clip(words.strip("_").rstrip(":：. "), LABEL_CHARACTERS)
