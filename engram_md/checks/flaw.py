"""Describes a problem that `lint` finds, with the characters at fault and any evident remedy."""

from typing import NamedTuple

from engram_md.memory.model import Problem
from engram_md.memory.places import Span


class Fix(NamedTuple):
    title: str
    span: Span
    text: str
    """This text takes the place of the span."""


class Flaw(NamedTuple):
    """The command prints `problem`. The rest is for editors."""

    problem: Problem
    span: Span
    fix: Fix | None = None
