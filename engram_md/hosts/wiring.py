"""What setup puts in each of a host's files."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

from engram_md.errors import UsageError
from engram_md.hosts import guide, merging
from engram_md.hosts.files import HostFile
from engram_md.hosts.known import CLAUDE_CODE, CURSOR, VSCODE, Hook, Host, Moment
from engram_md.hosts.merging import Json

Rewrite = Callable[[str], str]
_HOOK_SECONDS = 10
_END_SECONDS = 3  # The most that Codex allows.


@dataclass(frozen=True)
class Wiring:
    program: Sequence[str] = ("engram-md",)
    """The words that come before a command, `--store` among them."""
    server_options: Sequence[str] = ()
    hooks: bool = True
    recall_on_prompt: bool = False

    @property
    def run(self) -> str:
        """For sh, cmd and PowerShell alike, since a team shares these files."""
        if odd := [word for word in self.program if re.search(r'["$`%!\\\x00-\x1f]', word)]:
            raise UsageError(
                f'{odd[0]!r} cannot be quoted for every shell; use a path without " $ ` % ! or \\'
            )
        return " ".join(w if re.fullmatch(r"[\w./:=-]+", w) else f'"{w}"' for w in self.program)


def split_command(command: str) -> list[str]:
    """Windows takes forward slashes too, and no shell reads those as escapes."""
    try:
        return shlex.split(command.replace("\\", "/"))
    except ValueError as error:
        raise UsageError(f"--command cannot be read: {str(error).lower()}") from None


def rewrites(host: Host, wiring: Wiring | None) -> dict[str, Rewrite]:
    """For each file, what gives it this wiring, or with None takes ours out."""
    hooks = _hook_entries(host, wiring) if wiring and wiring.hooks else None
    text = guide.guide(wiring.run) if wiring else None
    steps: list[tuple[str, Rewrite]] = [
        (host.servers_file, partial(merging.with_server, host=host, entry=_server(host, wiring))),
        (host.hooks_file, partial(merging.with_hooks, host=host, entries=hooks)),
    ]
    if host.guide_header is None:
        steps.append((host.guide_file, partial(merging.with_block, block=text)))
    else:
        whole = text and host.guide_header + text
        steps.append((host.guide_file, partial(merging.with_own_file, content=whole)))
    if host.command_file:
        command = guide.slash_command(host, wiring.run) if wiring else None
        steps.append((host.command_file, partial(merging.with_own_file, content=command)))
    return {
        name: partial(_in_turn, [step for file, step in steps if file == name]) for name, _ in steps
    }


def installed_hooks(root: Path, host: Host) -> dict[str, str]:
    return HostFile.read(root, host.hooks_file).parsed(partial(merging.read_hooks, host=host))


def borrows_hooks(root: Path, host: Host) -> bool:
    """VS Code runs Claude Code's hooks too, so its own would repeat them."""
    return host is VSCODE and bool(installed_hooks(root, CLAUDE_CODE))


def _in_turn(steps: Sequence[Rewrite], text: str) -> str:
    return reduce(lambda so_far, step: step(so_far), steps, text)


def _server(host: Host, wiring: Wiring | None) -> Json | None:
    if wiring is None:
        return None
    command, *leading = wiring.program
    # Cursor does not promise to start a server in the project's folder.
    project = ["--project", "${workspaceFolder}"] if host is CURSOR else []
    kind = {"type": "stdio"} if host is VSCODE else {}
    return {**kind, "command": command, "args": [*leading, "mcp", *wiring.server_options, *project]}


def _hook_entries(host: Host, wiring: Wiring) -> dict[str, Json]:
    return {
        event: _hook_entry(host, hook, f"{wiring.run} hook {host.name}")
        for event, hook in host.hooks.items()
        if hook.moment is not Moment.PROMPT or wiring.recall_on_prompt
    }


def _hook_entry(host: Host, hook: Hook, command: str) -> Json:
    seconds = _END_SECONDS if hook.moment is Moment.END else _HOOK_SECONDS
    runs = {"type": "command", "command": command, "timeout": seconds * host.ticks_per_second}
    matcher = {"matcher": hook.matcher} if hook.matcher else {}
    return {**matcher, "hooks": [runs]} if host.groups_hooks else {**matcher, **runs}
