"""Runs the `check` patterns of memories. They come from a repository, so they are not trusted."""

import math
import re
import time
from collections.abc import Iterator

import regex

MAX_PATTERN_CHARACTERS = 1000
PATTERN_SECONDS = 2.0
"""One pattern gets this long for all the files of one command."""
TOTAL_SECONDS = 5.0
"""All the patterns of one command share this long. A hook has 7 seconds."""
FREE_CHARACTERS_A_SECOND = 10_000_000
"""Any plain pattern reads faster, so the limits do not bind one merely because files are large."""
LONGEST_SECONDS = 60.0
"""This caps all patterns by the clock, since free time grows with the patterns and the files."""
_FREE_SECONDS = 0.001
_FREE_TO_COMPILE = 0.002  # A plain pattern takes a tenth of this, and there may be thousands.
_GRACE_SECONDS = 1.0  # In which quick patterns still run, on their free time alone.
_MAX_UNROLLED = 100_000
_CROWDED_OUT = f"the other patterns took the {TOTAL_SECONDS:g} s that all share"


class PatternError(Exception):
    """The pattern is invalid, or too costly to run."""


class Allowance:
    """Holds the time that one command's patterns share."""

    def __init__(self) -> None:
        self.seconds_left = TOTAL_SECONDS
        self._deadline = time.monotonic() + LONGEST_SECONDS

    def check_clock(self) -> None:
        if time.monotonic() > self._deadline:
            raise PatternError(f"all the patterns together took over {LONGEST_SECONDS:g} s")


class Pattern:
    def __init__(self, text: str, allowance: Allowance | None = None) -> None:
        self._allowance = allowance = allowance or Allowance()
        allowance.check_clock()
        if allowance.seconds_left < -_GRACE_SECONDS:
            raise PatternError(_CROWDED_OUT)
        # A pattern gets at most half of what is left, to leave time for quick ones after it.
        self._seconds = self._seconds_left = min(
            PATTERN_SECONDS, max(allowance.seconds_left, 0) / 2
        )
        started = time.monotonic()
        # Compiling unrolls counted repeats, and has no time limit of its own.
        counts = [int(count[:9]) for count in re.findall(r"\{\s*(\d+)", text)]
        if len(text) > MAX_PATTERN_CHARACTERS or math.prod(filter(None, counts)) > _MAX_UNROLLED:
            raise PatternError("it is too long, or repeats too much")
        try:
            self._compiled = regex.compile(text, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise PatternError(f"it is no regular expression: {error}") from None
        allowance.seconds_left -= max(time.monotonic() - started - _FREE_TO_COMPILE, 0)
        self._free = 0.0

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yields the first and last line of each match. No two start on the same line."""
        self._allowance.check_clock()
        self._free = len(text) / FREE_CHARACTERS_A_SECOND + _FREE_SECONDS
        position, number, counted = 0, 1, 0
        while found := self._search(text, position):
            # `^\\s*print` starts its match on the blank lines above the call.
            start = found.end() - len(found[0].lstrip() or found[0].lstrip("\n") or found[0])
            end = found.start() + len(found[0].rstrip() or found[0].removesuffix("\n"))
            number, counted = number + text.count("\n", counted, start), start
            yield number, number + text.count("\n", start, end)
            position = text.find("\n", start) + 1
            if not 0 < position < len(text):
                return

    def _search(self, text: str, position: int) -> "regex.Match[str] | None":
        started, seconds = time.monotonic(), max(self._seconds_left, 0) + self._free
        try:
            if not seconds:  # A search that succeeds at once never looks at the clock.
                raise TimeoutError
            return self._compiled.search(text, position, timeout=seconds)
        except (TimeoutError, MemoryError):
            too_slow = f"it took over {self._seconds:.2g} s; simplify it"
            raise PatternError(too_slow if self._seconds else _CROWDED_OUT) from None
        finally:
            took = time.monotonic() - started
            spent, self._free = max(took - self._free, 0), max(self._free - took, 0)
            self._seconds_left -= spent
            self._allowance.seconds_left -= spent
