"""Runs the `check` patterns of memories. They come from a repository, so they are not trusted."""

import math
import re
import time
from collections.abc import Iterator

import regex

MAX_PATTERN_CHARACTERS = 1000
PATTERN_SECONDS = 2.0
"""For one pattern, over all the files of one command."""
MAX_MATCHES = 100
_MAX_UNROLLED = 100_000


class PatternError(Exception):
    """The pattern is invalid, or too costly to run."""


class Pattern:
    def __init__(self, text: str) -> None:
        # Compiling unrolls counted repeats, and has no time limit of its own.
        counts = [int(count[:9]) for count in re.findall(r"\{\s*(\d+)", text)]
        if len(text) > MAX_PATTERN_CHARACTERS or math.prod(filter(None, counts)) > _MAX_UNROLLED:
            raise PatternError("it is too long, or repeats too much")
        try:
            self._compiled = regex.compile(text, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise PatternError(f"it is no regular expression: {error}") from None
        self._seconds_left = PATTERN_SECONDS

    def lines(self, text: str) -> Iterator[int]:
        """The number of each line on which a match starts, up to MAX_MATCHES of them."""
        position, number, counted = 0, 1, 0
        for _ in range(MAX_MATCHES):
            started = time.monotonic()
            try:
                found = self._compiled.search(text, position, timeout=max(self._seconds_left, 1e-3))
            except (TimeoutError, MemoryError):
                raise PatternError(f"it took over {PATTERN_SECONDS:g} s; simplify it") from None
            self._seconds_left -= time.monotonic() - started
            if not found:
                return
            # `^\\s*print` starts its match on the blank lines above the call.
            start = found.end() - len(found[0].lstrip("\n") or found[0])
            number, counted = number + text.count("\n", counted, start), start
            yield number
            position = text.find("\n", start) + 1
            if not 0 < position < len(text):
                return
