"""Finds among many names the few that have what a person has typed."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import Generic, TypeVar

from engram_md.memory.text import folded, one_line

T = TypeVar("T")
_RANKED = 200
"""So many matches are ranked. Past that, a person types another letter sooner than read on."""


class Choices(Generic[T]):
    """The names are one run of bytes, in which 10,000 are searched in well under a millisecond."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        """Among equal matches, the earlier comes first."""
        pairs = list(named)
        self._names = [_comparable(name) for name, _ in pairs]
        self._values = [value for _, value in pairs]
        self._all = b"\n".join(self._names)
        self._starts = [0, *accumulate(len(name) + 1 for name in self._names)]

    def matching(self, typed: str, most: int) -> list[T]:
        """Lists the choices with every word: at their start, at a word's start, then anywhere."""
        if not (words := _comparable(typed).split()):
            return self._values[:most]
        found = islice(self._having(words), _RANKED)
        best = sorted(found, key=lambda number: _place(self._names[number], words[0]))
        return [self._values[number] for number in best[:most]]

    def _having(self, words: list[bytes]) -> Iterator[int]:
        rarest, position = min(words, key=self._all.count) if words[1:] else words[0], 0
        while (position := self._all.find(rarest, position)) >= 0:
            number = bisect_right(self._starts, position) - 1
            if not words[1:] or all(word in self._names[number] for word in words):
                yield number
            position = self._starts[number + 1]


def _comparable(name: str) -> bytes:
    return folded(one_line(name)).encode("utf-8", "replace")


def _place(name: bytes, word: bytes) -> int:
    return 0 if name.startswith(word) else 1 if b" " + word in name or b"/" + word in name else 2
