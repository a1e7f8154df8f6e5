"""Finds the store that a command means. It uses `os` alone, as the warm path runs it first."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

STORE_NAME = "memories"
SETTINGS_NAME = "engram.toml"
_HEADER_BYTES = 2048
SOURCE_SUFFIXES = (
    ".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".vue", ".svelte",
    ".astro", ".go", ".rs", ".java", ".kt", ".scala", ".groovy", ".clj", ".cljs", ".cs", ".fs",
    ".vb", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".swift", ".dart", ".zig", ".nim", ".rb",
    ".erb", ".php", ".pl", ".pm", ".lua", ".r", ".R", ".jl", ".ex", ".exs", ".erl", ".hs", ".ml",
    ".elm", ".gd", ".sol", ".v", ".sv", ".vhd", ".proto", ".tf",
)  # fmt: skip


def named_store(option: str | None, cwd: str, environ: "Mapping[str, str]") -> str | None:
    named = option or environ.get("ENGRAM_MD_STORE")
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(named))) if named else None


def nearest_store(cwd: str) -> str | None:
    """Finds the nearest store from `cwd` up to the top of its repository.

    A link in the store's own name is left unresolved.
    """
    folder = os.path.realpath(cwd)
    while not is_store(candidate := os.path.join(folder, STORE_NAME)):
        above, name = os.path.split(folder)
        if os.path.lexists(os.path.join(folder, ".git")):
            # A store may be a repository of its own.
            return folder if name == STORE_NAME and is_store(folder) else None
        if not name:
            return None
        folder = above
    return candidate


def is_store(folder: "str | os.PathLike[str]") -> bool:
    """Tells a folder of memories from a package of source code that has the same name."""
    if os.path.lexists(os.path.join(folder, SETTINGS_NAME)):
        return True
    if not os.path.isdir(folder):
        return False
    # A link may lead anywhere, so it is not walked. Whoever opens the store judges it.
    return os.path.islink(folder) or source_file_in(folder) is None or _was_saved_to(folder)


def source_file_in(folder: "str | os.PathLike[str]") -> str | None:
    return next(_files(folder, SOURCE_SUFFIXES), None)


def _was_saved_to(folder: "str | os.PathLike[str]") -> bool:
    for path in _files(folder, (".md",)):
        try:
            if os.path.isfile(path) and not os.path.islink(path):
                with open(path, "rb") as file:
                    start = file.read(_HEADER_BYTES)
                if start.startswith(b"---") and b"\nid: " in start and b"\ncreated: " in start:
                    return True
        except OSError:
            continue
    return False


def _files(folder: "str | os.PathLike[str]", suffixes: tuple[str, ...]) -> "Iterator[str]":
    for current, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.join(current, name) for name in names if name.endswith(suffixes))
