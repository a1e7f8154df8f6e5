"""Finds among many names the few that have what a person has typed."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from typing import Generic, TypeVar

from engram_md.memory.text import folded, one_line

T = TypeVar("T")


class Choices(Generic[T]):
    """The names are one string, which is searched in C: 10,000 take a fraction of a millisecond."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        """Among equal matches, the earlier comes first."""
        pairs = list(named)
        self._names = [folded(one_line(name)) for name, _ in pairs]
        self._values = [value for _, value in pairs]
        self._text = "".join(f"\n{name}" for name in self._names)
        self._starts = [0, *accumulate(len(name) + 1 for name in self._names)]

    def matching(self, typed: str, most: int) -> list[T]:
        """Those that have every word: at their start, then at a word's start, then anywhere."""
        words = folded(typed).split()
        rarest = min(words, key=self._text.count) if words[1:] else "".join(words)
        within = self._having(rarest, words) if rarest else iter(range(len(self._names)))
        if len(found := list(islice(within, most + 1))) > most and rarest:
            openings = (self._having(lead + rarest, words) for lead in "\n /")
            found = [*islice(chain(*openings), 3 * most), *found]
        else:
            found.sort(key=lambda number: _place(self._names[number], rarest))
        return [self._values[number] for number in list(dict.fromkeys(found))[:most]]

    def _having(self, text: str, words: list[str]) -> Iterator[int]:
        position = 0
        while (position := self._text.find(text, position)) >= 0:
            number = bisect_right(self._starts, position) - 1
            if all(word in self._names[number] for word in words):
                yield number
            position = self._starts[number + 1]


def _place(name: str, word: str) -> int:
    return 0 if name.startswith(word) else 1 if f" {word}" in name or f"/{word}" in name else 2
