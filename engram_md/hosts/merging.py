"""Puts our part into the text of a host's file, or with None takes it out. No I/O.

An empty text stands for no file, before and after.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from engram_md.errors import FormatError
from engram_md.hosts import jsonc, toml_tables
from engram_md.hosts.guide import BEGIN, END
from engram_md.hosts.known import CURSOR, SERVER, Host

Json = dict[str, Any]
_BLOCK = re.compile(rf"(\n?){re.escape(BEGIN)}.*?{re.escape(END)}\n?", re.S)


def read_server(text: str, host: Host) -> Json | None:
    document = toml_tables.loads(text) if host.servers_file.endswith(".toml") else _object(text)
    servers = _typed(document, host.servers_key, dict)
    return _typed(servers, SERVER, dict) if SERVER in servers else None


def with_server(text: str, host: Host, entry: Json | None) -> str:
    """What the user has added to our entry, such as `env`, stays."""
    present = read_server(text, host)
    if present == (entry and {**(present or {}), **entry}):
        return text
    if host.servers_file.endswith(".toml"):
        return toml_tables.with_table(text, host.servers_key, SERVER, entry)
    if entry is None:
        return _unless_bare(jsonc.remove(text, [host.servers_key, SERVER]))
    text = _started(text)
    for key, value in entry.items():
        text = jsonc.put(text, [host.servers_key, SERVER, key], value)
    return text


def read_hooks(text: str, host: Host) -> dict[str, str]:
    """Our command for each event that has one."""
    return {str(route[1]): command for route, command in _our_hooks(text, host)}


def with_hooks(text: str, host: Host, entries: Mapping[str, Json] | None) -> str:
    """An entry that runs the right command stays as the user has tuned it."""
    wanted = {
        event: entry.get("hooks", [entry])[0]["command"] for event, entry in (entries or {}).items()
    }
    original, ours = text, list(_our_hooks(text, host))
    for route, command in reversed(ours):
        if wanted.get(str(route[1])) != command:
            text = jsonc.remove(text, route)
    for event, entry in (entries or {}).items():
        if event not in read_hooks(text, host):
            text = _started(text)
            if host is CURSOR and "version" not in _object(text):
                text = jsonc.put(text, ["version"], 1)
            others = _typed(_typed(_object(text), "hooks", dict), event, list)
            text = jsonc.put(text, ["hooks", event, len(others)], entry)
    return text if text == original else _unless_bare(text)


def with_block(text: str, block: str | None) -> str:
    found = _BLOCK.search(text)
    if found is None and BEGIN in text:
        line = text.count("\n", 0, text.index(BEGIN)) + 1
        raise FormatError(f"the engram-md block has lost its last line, {END}", line)
    if found:
        return text[: found.start()] + (found[1] + block if block else "") + text[found.end() :]
    return text + "\n" * bool(text) + block if block else text


def with_own_file(text: str, content: str | None) -> str:
    """A file of that name that setup did not write is left alone."""
    return text if text.strip() and BEGIN not in text else content or ""


def _our_hooks(text: str, host: Host) -> Iterator[tuple[list[str | int], str]]:
    ours = re.compile(rf"engram[-_]md\b.* hook {host.name}\s*$")
    for event, entries in _typed(_object(text), "hooks", dict).items():
        for number, entry in enumerate(entries if isinstance(entries, list) else ()):
            inner = entry.get("hooks") if isinstance(entry, dict) else None
            hooks = inner if isinstance(inner, list) else [entry]
            for place, hook in enumerate(hooks):
                if isinstance(hook, dict) and ours.search(str(hook.get("command"))):
                    within: list[str | int] = ["hooks", place] if len(hooks) > 1 else []
                    yield ["hooks", event, number, *within], hook["command"]


def _started(text: str) -> str:
    """With an object to add to, where the file has none yet."""
    return text + "\n" * bool(text[-1:].strip()) + "{}\n" if jsonc.is_blank(text) else text


def _object(text: str) -> Json:
    if not isinstance(document := jsonc.loads(_started(text)), dict):
        raise FormatError("expected a JSON object")
    return document


def _typed(parent: Json, key: str, kind: type) -> Any:
    if not isinstance(value := parent.get(key, kind()), kind):
        raise FormatError(f"'{key}' should be {'a list' if kind is list else 'an object'}")
    return value


def _unless_bare(text: str) -> str:
    return "" if "".join(text.split()) in ("{}", '{"version":1}') else text
