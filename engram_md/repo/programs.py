"""Finds installed programs, and never one that only the current folder has.

The current folder is usually a clone. Windows looks there before PATH, and every system looks
there for an empty or relative entry of PATH.
"""

import os
import sys
from collections.abc import Mapping
from functools import lru_cache


def find_program(name: str, environ: Mapping[str, str]) -> str | None:
    """Returns the absolute path of a program, given its bare name or its absolute path.

    `shutil.which` will not do: on Windows it adds the current folder to any path it is given.
    """
    names = [name]
    if sys.platform == "win32":
        suffixes = environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        if os.path.splitext(name)[1].lower() not in filter(None, suffixes):
            names = [name + suffix for suffix in suffixes if suffix]
    paths = (
        os.path.join(folder, file) for folder in _folders(environ.get("PATH")) for file in names
    )
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def search_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables under which a process, and each that it starts, searches as we do."""
    variables = {"PATH": os.pathsep.join(_folders(environ.get("PATH")))}
    if sys.platform == "win32":
        variables["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    return variables


@lru_cache(maxsize=1)
def _folders(path: str | None) -> list[str]:
    """Never returns an empty list, since an empty PATH also means the current folder."""
    entries = (
        entry.strip('"') for entry in (os.defpath if path is None else path).split(os.pathsep)
    )
    return [entry for entry in entries if os.path.isabs(entry)] or [os.devnull]
