"""Finds the marked blocks that tools write into a file of instructions, and rewrite at will."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from engram_md.prose import parser

_COMMENT = re.compile(r"<!--([^<>]{1,300})-->")
_TAG = re.compile(r"<(/?)(claude-mem-context|laravel-boost-guidelines|skills_system)\b[^<>]*>")
_WORD = re.compile(r"^/|engram-md|[^\W_]+")
_OPENS = {"begin", "start"}
_CLOSES = {"end", "/"}
# Marks around what people wrote, which a generator or a formatter is to leave alone.
_HANDS_OFF = {"manual", "custom", "user", "local", "specific", "ignore", "preserve", "keep"}


@dataclass(frozen=True)
class Generated:
    name: str
    lines: range
    """The lines are counted from 0, and include both marks."""


def generated_blocks(body: str) -> Iterator[Generated]:
    """A mark with no partner hides nothing, and neither does one in a code block."""
    opened: dict[str, tuple[int, list[str]]] = {}
    for number, line in lines_outside_code(body):
        words = _mark(line)
        name = [word for word in words if word not in _OPENS | _CLOSES]
        if not name or _is_a_persons(line, name):
            continue
        if _OPENS.intersection(words):
            opened[" ".join(name[:2])] = opened[name[0]] = number, name
        elif _CLOSES.intersection(words):
            start, begun = opened.get(" ".join(name[:2]), (0, []))
            if begun[: len(name)] == name:
                yield Generated(" ".join(name), range(start, number + 1))
                for key in (" ".join(begun[:2]), begun[0]):
                    opened.pop(key, None)


def _is_a_persons(mark: str, name: list[str]) -> bool:
    """People write "Start of team rules", and copy the `BEGIN:name` of two tools for sections."""
    is_copied = "begin:" in mark.lower() and name[0] not in ("nextjs", "turborepo")
    warns = any("generated" in word or word in ("managed", "edit") for word in name)
    return bool(_HANDS_OFF.intersection(name[:4])) or ((is_copied or name[0] == "of") and not warns)


def lines_outside_code(body: str) -> Iterator[tuple[int, str]]:
    spans = (t.map for t in parser().parse(body) if t.map and t.type in ("fence", "code_block"))
    code = {number for span in spans for number in range(*span)}
    return ((n, line.strip()) for n, line in enumerate(body.split("\n")) if n not in code)


def _mark(line: str) -> list[str]:
    if tag := _TAG.fullmatch(line):
        return ["end" if tag[1] else "begin", tag[2]]
    comment = _COMMENT.fullmatch(line)
    return _WORD.findall(comment[1].strip().lower()) if comment else []
