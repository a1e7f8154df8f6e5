"""Lists what a Markdown file may be naming in the repository: paths, symbols and commands.

The reading is loose, since only what the repository once had can be dead.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from engram_md.code.claims import is_distinct, without_disowned
from engram_md.code.mention import LINK, PATH, SYMBOL, Mentioned
from engram_md.find.mentioned_commands import moved_to, run_by_name
from engram_md.find.shell_line import commands_in
from engram_md.formats.generated import generated_blocks
from engram_md.memory.obligations import FORBIDS_IN_OTHER_LANGUAGES
from engram_md.prose import is_fence, parser, sentence_spans, without_comments

_LONGEST_LINE = 5000
# Words. "Never do this" bans what follows, and "Do not break the build" does not.
_SHORT_HEADING = 3
_ADDRESS = re.compile(r"\b\w{2,9}://[^\s`)]+")
_PIECE = re.compile(
    r"(?<!`)(?P<ticks>`{1,2})(?P<code>[^`]{1,300})(?P=ticks)"
    r"|\]\((?:<(?P<spaced>[^<>#\n]+)[^<>\n]*>|(?P<link>[^\s()#?]+)[^\s()]*)"
    r"|(?P<bare>[^\s`\[\]]+)"
)
_PATH = re.compile(r"(?:[\w@.*+~$/-]|\{[\w.,-]+\}|\[[\w.]+\]|(?<=/)\(\w+\)(?=/))+")
_FILE = re.compile(r"[\w.-]*\.[A-Za-z][\w-]*|[A-Z]\w*file")
_NAME = re.compile(r"(?<![\w$./-])[A-Za-z_]\w*+(?:(?:\.|::|#|->)[A-Za-z_]\w*+)*+(?![/-])")
_DECLARED = re.compile(r"\b(?:def|class|fn|func|function|fun|type|interface|as) (\w+)|(\w+) ?:?=")
_PROMPT = re.compile(r"^[\s>]*(?:[$%] )?")
_BLANK_TO_FILL = re.compile(r"<[\w -]+>")
# A sentence that says this of something knows that it is gone, or wants it so.
_OF_ABSENCE = re.compile(
    r"(?<![\w`/.-])(?:removed|deleted|dropped|renamed|moved|replaced|retired|deprecated|gone"
    r"|no longer|any ?more|(?:we|it|they|(?<=` )) ?used to|formerly|previously|there (?:is|are) no)"
    rf"(?![\w`/(-])|n[o'’]t exist|{FORBIDS_IN_OTHER_LANGUAGES}",
    re.I,
)
_EXAMPLE = re.compile(r"\be\.g\.|\b(?:examples?|instance|such as|like)\b", re.I)


def mentions_in(text: str, path: str, skipped: int = 0) -> list[Mentioned]:
    """`path` is the file's, from the top. Its first `skipped` lines are front matter."""
    lines = [line[:_LONGEST_LINE] for line in text.replace("\xa0", " ").split("\n")]
    hidden = {*range(skipped), *(n for block in generated_blocks(text) for n in block.lines)}
    text = "\n".join("" if number in hidden else line for number, line in enumerate(lines))
    text = _ADDRESS.sub(" ", without_comments(text, line_end="\n"))
    folder = posixpath.dirname(path)
    # A rule in `web/.cursor/rules/` speaks of `web/`.
    folders = tuple(dict.fromkeys([re.sub(r"(?:^|/)\.[^/].*", "", folder), folder, ""]))
    found = {}
    for mention in _in_blocks(text, folders):
        if mention.kind == LINK:
            starts = ("",) if mention.name.startswith("/") else (folder, "")
            mention = mention._replace(name=mention.name.lstrip("/"), folders=starts)
        key = mention.line, mention.name.removeprefix("./"), mention.folders[:1], mention.within
        is_path = mention.kind in (PATH, LINK)
        found[is_path or mention.kind, key] = mention._replace(said=lines[mention.line - 1])
    return [*found.values()]


def _in_blocks(text: str, folders: tuple[str, ...]) -> Iterator[Mentioned]:
    """A heading, and a line that leads up to a list or to code, speak for what follows them."""
    lines = text.split("\n")
    heading = lead = ""
    done = 0
    parsed: dict[str, Any] = {}
    tokens = parser(html=False).parse(text, parsed)
    for link in parsed.get("references", {}).values():
        yield Mentioned(LINK, unquote(link["href"].partition("#")[0]), link["map"][0] + 1)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if not token.map or token.type not in ("inline", "fence", "code_block"):
            continue
        first, last = token.map
        if first < done:  # The cells of a table's row all have the lines of that row.
            continue
        done, block = last, "\n".join(lines[first:last])
        is_code = token.type != "inline"
        if before and before.type == "heading_open":
            heading, lead = token.content, ""
        elif not is_code and token.level == 1:
            lead = ""
        is_banned = len(heading.split()) <= _SHORT_HEADING and _disowns(heading)
        if not (is_banned or _disowns(lead)):
            context = f"{heading}\n{lead}"
            for one in _in_code(block, folders) if is_code else _in_prose(block, folders):
                around = f"{context}\n{one.context}"
                is_stated = one.is_stated and not _EXAMPLE.search(around)
                yield one._replace(line=first + one.line + 1, context=around, is_stated=is_stated)
        if is_code:
            lead = ""
        elif token.content.rstrip("*_").endswith((":", "：", "。")):
            start, end = [*sentence_spans(token.content)][-1]
            lead = token.content[start:end]


def _disowns(lead: str) -> bool:
    probe = f"{lead.strip('*_: ')} `\0`"
    return "\0" not in without_disowned(probe) or bool(_OF_ABSENCE.search(lead))


def _in_prose(text: str, folders: tuple[str, ...]) -> Iterator[Mentioned]:
    for start, end in sentence_spans(text):
        sentence = text[start:end].replace("\n", " ")
        if _OF_ABSENCE.search(sentence):
            continue
        kept = without_disowned(sentence.replace("*", ""))
        for piece in _PIECE.finditer(sentence):
            if piece[0].replace("*", "") not in kept:
                continue
            line = text.count("\n", 0, start + piece.start())
            context = sentence.replace(piece[0], "")
            for one in _in_piece(piece, folders):
                yield one._replace(line=line, context=context, is_stated=True)


def _in_piece(piece: re.Match[str], folders: tuple[str, ...]) -> Iterator[Mentioned]:
    if target := piece["link"] or piece["spaced"]:
        yield Mentioned(LINK, unquote(target))
    elif bare := piece["bare"]:
        paths = _paths(bare.strip("*_"), folders)
        yield from (m for m in paths if "/" in m.name or m.name.endswith(".md"))
    else:
        code = piece["code"].strip()
        yield from _in_line(code, folders)
        path, _, symbol = code.replace("::", "#").partition("#")
        if "/" in path and symbol:
            yield from _symbols(symbol)
        if " " in code and "/" in code:
            yield Mentioned(PATH, code, folders=folders)
        whole = _NAME.fullmatch(code.partition("(")[0].lstrip("@."))
        if whole and ("(" in code or re.search(r"^[A-Z][a-z]|\.|::", whole[0])):
            yield Mentioned(SYMBOL, ".".join(re.findall(r"\w+", whole[0])[-2:]))


def _in_code(block: str, start: tuple[str, ...]) -> Iterator[Mentioned]:
    """Each `cd` may be meant from where the last one led, or from the start."""
    declared = {name for pair in _DECLARED.findall(block) for name in pair}
    folders, comment = start, ""
    for number, line in _joined_lines(block):
        if not line.strip():
            folders, comment = tuple(dict.fromkeys([*folders, *start])), ""
        elif line.lstrip().startswith(("#", "//")):
            comment = line.strip("#/ ")
        remark = line.partition(" # ")[2]
        if is_fence(line) or _OF_ABSENCE.search(line) or _disowns(comment) or _disowns(remark):
            continue
        commands = commands_in(_as_command(line))
        changes = [command for command in commands if command.words[0] in ("cd", "pushd")]
        if changes:
            folders = tuple(dict.fromkeys([*folders, *start]))
        for one in _in_line(line, folders):
            if one.kind != SYMBOL or one.name.partition(".")[0] not in declared:
                yield one._replace(line=number, context=f"{comment} {remark}")
        if changes and not line.lstrip().startswith("("):
            target = posixpath.join(changes[-1].folder, changes[-1].words[-1])
            folders = moved_to([folders[0], *start], target)
            if commands != changes:  # `cd web && npm test` is often meant for that line alone.
                folders = tuple(dict.fromkeys([*folders, *start]))


def _joined_lines(block: str) -> Iterator[tuple[int, str]]:
    for found in re.finditer(r"(?m)^(?:.*\\\n)*.*", block):
        yield block.count("\n", 0, found.start()), found[0].replace("\\\n", " ")


def _as_command(line: str) -> str:
    """Drops a prompt. What the reader is to fill in becomes a word that names nothing."""
    return re.sub(r"\$\{?\w+\}?", "…", _BLANK_TO_FILL.sub("…", _PROMPT.sub("", line)))


def _in_line(line: str, folders: tuple[str, ...]) -> Iterator[Mentioned]:
    commands = commands_in(_as_command(line))
    for words, folder in commands:
        yield from run_by_name(words, moved_to(folders, folder))
    # What a command deletes or makes need not be there.
    if not any(words[0] in ("rm", "mkdir", "touch") for words, _ in commands):
        places = (place for _, folder in commands for place in moved_to(folders, folder))
        yield from _paths(line, tuple(dict.fromkeys([*folders, *places])))
    yield from _symbols(line)


def _paths(text: str, folders: tuple[str, ...]) -> Iterator[Mentioned]:
    for word in _PATH.findall(_BLANK_TO_FILL.sub("$", text)):
        name = word.removeprefix("@").removesuffix("/...").rstrip(".")
        is_path = "/" in name or _FILE.fullmatch(name)
        if is_path and re.match(r"[./]*\w", name) and not name.startswith("/"):
            yield Mentioned(PATH, name, folders=folders)


def _symbols(code: str) -> Iterator[Mentioned]:
    for dotted in _NAME.findall(code):
        parts = re.findall(r"\w+", dotted)
        for end, part in enumerate(parts, 1):
            if is_distinct(part) and not (end < len(parts) and part.islower()):
                yield Mentioned(SYMBOL, ".".join(parts[:end][-2:]))
