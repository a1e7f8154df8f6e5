"""Provides a bounded cache of what was read lately."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(dict[K, V]):
    """Starts afresh when full, which costs nothing on a hit and keeps a server's memory flat."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity

    def keep(self, key: K, value: V) -> V:
        if len(self) >= self._capacity:
            self.clear()
        self[key] = value
        return value
