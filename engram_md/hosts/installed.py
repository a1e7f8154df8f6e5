"""Reads from a project's files which hosts it uses, and how each is wired."""

import os
from functools import partial
from pathlib import Path

from engram_md.errors import EngramError
from engram_md.hosts.config import HostFile, read_hooks, read_server
from engram_md.hosts.guide import BEGIN
from engram_md.hosts.table import CLAUDE_CODE, COPILOT, HOSTS, SERVER, VSCODE, Host, Moment
from engram_md.hosts.wiring import NO_RECALL, Wiring, server_words
from engram_md.memory.text import Json


def installed_server(root: Path, host: Host) -> Json | None:
    return HostFile.read(root, host.servers_file).parsed(partial(read_server, host=host))


def installed_hooks(root: Path, host: Host) -> dict[str, str]:
    """Gives our command for each event that has one."""
    if host.hooks_file is None:
        return {}
    return HostFile.read(root, host.hooks_file).parsed(partial(read_hooks, host=host))


def is_wired(root: Path, host: Host) -> bool:
    """A part that hosts share shows only a host that the other wired ones do not account for."""
    if _has_own_parts(root, host):
        return True
    if installed_server(root, host) is None:
        return False
    if host is CLAUDE_CODE:
        return not is_wired(root, COPILOT)
    if host is COPILOT:
        is_accounted_for = _has_own_parts(root, CLAUDE_CODE) and _has_own_parts(root, VSCODE)
        return not is_accounted_for and _is_ours(root, host.guide_file)
    return True


def wired_hosts(root: Path) -> list[Host]:
    """Lists the wired hosts.

    One with a broken file counts if its files name us, so that whatever edits them reports the
    fault.
    """

    def counts(host: Host) -> bool:
        try:
            return is_wired(root, host)
        except EngramError:
            return any(_names_us(root, name) for name in (host.servers_file, host.hooks_file))

    return [host for host in HOSTS.values() if counts(host)]


def used_hosts(root: Path) -> list[Host]:
    wired = wired_hosts(root)
    return [
        host
        for host in HOSTS.values()
        if host in wired or any(os.path.lexists(root / sign) for sign in host.signs)
    ]


def installed_wiring(root: Path, host: Host) -> Wiring | None:
    """Gives what `setup` was given, as far as the files tell."""
    words = server_words(installed_server(root, host) or {})
    if "mcp" not in words[1:] or not is_wired(root, host):
        return None
    at = len(words) - 1 - words[::-1].index("mcp")
    options = [word for word in words[at + 1 :] if word not in host.server_arguments]
    hooks = installed_hooks(root, host)
    starts = (event for event, hook in host.hooks.items() if hook.moment is Moment.START)
    is_off = any(NO_RECALL in hooks.get(event, "") for event in starts)
    return Wiring(words[:at], options, bool(hooks), False if is_off else None)


def _has_own_parts(root: Path, host: Host) -> bool:
    return bool(installed_hooks(root, host)) or _is_ours(root, host.command_file)


def _is_ours(root: Path, name: str | None) -> bool:
    return bool(name and BEGIN in HostFile.read(root, name).parsed(str))


def _names_us(root: Path, name: str | None) -> bool:
    try:
        return bool(name and SERVER in HostFile.read(root, name).parsed(str))
    except EngramError:
        return False
