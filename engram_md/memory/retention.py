"""The forgetting curve."""

from collections.abc import Mapping

from engram_md.memory.model import DEFAULT_TYPE

DAY = 86400.0
RETENTION_FLOOR = 0.05
HALF_LIVES: Mapping[str, float] = {
    "episode": 14, "context": 14, "todo": 30, "session": 30, "fact": 60, "preference": 90,
    "meeting": 90, "workflow": 120, "error": 120, "decision": 365, "pattern": 365,
}  # fmt: skip
LASTING_TYPES = ("rule", "entity")
TYPES = (*LASTING_TYPES, *HALF_LIVES)


def half_life(
    memory_type: str, importance: float, pinned: bool, half_lives: Mapping[str, float]
) -> float | None:
    """The days in which retention halves, or None for a memory that never decays."""
    if pinned or memory_type in LASTING_TYPES:
        return None
    return half_lives.get(memory_type, half_lives[DEFAULT_TYPE]) * (0.5 + importance)


def retention(days_to_halve: float | None, last_use: float | None, now: float) -> float:
    """From 1 towards 0. Times are in seconds; an unknown last use ages nothing."""
    if days_to_halve is None or last_use is None:
        return 1.0
    return float(0.5 ** (max(now - last_use, 0) / DAY / days_to_halve))
