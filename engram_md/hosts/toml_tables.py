"""Sets or removes one table of a TOML file, and checks that nothing else changed its meaning.

Tables are added and removed by line where that works. When tomlkit inserts one among dotted
keys, it swallows the keys that follow, and when it deletes one, the next table's comments go too.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from engram_md.errors import FormatError

Table = dict[str, Any]


def loads(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        raise FormatError(f"not valid TOML: {error}", int(line[1]) if line else 1) from None


def with_table(text: str, parent: str, name: str, values: Table | None) -> str:
    """Adds `values` to `[parent.name]`, or with None removes that table."""
    wanted = loads(text)
    present = wanted.setdefault(parent, {}).pop(name, None)
    if values is not None:
        wanted[parent][name] = {**(present or {}), **values}
    for candidate in _candidates(text, parent, name, values, present is not None):
        with suppress(FormatError):
            if {parent: {}, **loads(candidate)} == wanted:
                return candidate
    raise FormatError(f"[{parent}.{name}] cannot be changed in this layout; give it its own table")


def _candidates(
    text: str, parent: str, name: str, values: Table | None, exists: bool
) -> Iterator[str]:
    import tomlkit

    if values is None:
        yield _without_lines(text, parent, name)
    elif not exists:
        yield text + ("\n" if text else "") + f"[{parent}.{name}]\n" + tomlkit.dumps(values)
    document: Any = tomlkit.parse(text)
    if values is None:
        del document[parent][name]
    elif exists:
        document[parent][name].update(values)
    else:
        document[parent][name] = values
    yield tomlkit.dumps(document)


def _without_lines(text: str, parent: str, name: str) -> str:
    """Removes each header of the table, the line end before it, and its lines to the last value."""
    header = rf"""\n?^[ \t]*\[{re.escape(parent)}\.["']?{re.escape(name)}["']?[.\]].*\n?"""
    values = r"(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\s#\[].*\n?)*"
    pattern = re.compile(header + values, re.M)
    return pattern.sub(lambda found: "\n" if _needs_line_end(text, found) else "", text)


def _needs_line_end(text: str, found: re.Match[str]) -> bool:
    before, after = text[: found.start()], text[found.end() :]
    return bool(before and after) and not before.endswith("\n")
