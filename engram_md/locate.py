"""Which store a command means. Uses `os` alone, because the warm path runs it before all else."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

STORE_NAME = "memories"


def named_store(option: str | None, cwd: str, environ: "Mapping[str, str]") -> str | None:
    named = option or environ.get("ENGRAM_MD_STORE")
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(named))) if named else None


def nearest_store(cwd: str) -> str | None:
    """The nearest `memories/` from `cwd` upward, with any link in its own name left unresolved."""
    folder = os.path.realpath(cwd)
    while True:
        candidate = os.path.join(folder, STORE_NAME)
        if os.path.isdir(candidate):
            return candidate
        folder, name = os.path.split(folder)
        if not name:
            return None
