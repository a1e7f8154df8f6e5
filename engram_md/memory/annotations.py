"""Writes GitHub's workflow commands, which put a message on a line of a pull request."""

from collections.abc import Iterable

from engram_md.memory.model import Problem
from engram_md.memory.text import printable


def as_annotations(problems: Iterable[Problem], totals: str) -> str:
    """Puts errors first, as GitHub shows only a few. Paths are from the repository's top."""
    lines = [
        f"::{severity}{_place(path, line)}::{_data(message)}"
        for path, line, message, severity in sorted(problems, key=lambda p: p.severity)
    ]
    return printable("\n".join([*lines, totals]))


def _place(path: str, line: int) -> str:
    return f" file={_property(path)},line={line}" if path else ""


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
