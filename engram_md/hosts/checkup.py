"""Checks the hosts' wiring by reading it. Nothing that those files name is ever run."""

import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from engram_md.errors import EngramError
from engram_md.hosts.files import HostFile
from engram_md.hosts.findings import Finding
from engram_md.hosts.guide import BEGIN
from engram_md.hosts.known import HOSTS, Host, Moment
from engram_md.hosts.merging import Json, read_server
from engram_md.hosts.wiring import borrows_hooks, installed_hooks


def check_hosts(root: Path, environ: Mapping[str, str]) -> list[Finding]:
    findings: list[Finding] = []
    for host in HOSTS.values():
        try:
            findings += _check(root, host, environ)
        except (EngramError, OSError) as error:
            findings.append(Finding(host.name, "fault", str(error), f"then {_again(host)}"))
    remedy = f"run 'engram-md setup HOST', with one of {', '.join(HOSTS)}"
    return findings or [Finding("hosts", "note", "no agent is wired to this project", remedy)]


def _check(root: Path, host: Host, environ: Mapping[str, str]) -> Iterator[Finding]:
    server = HostFile.read(root, host.servers_file).parsed(partial(read_server, host=host))
    hooks = installed_hooks(root, host)
    if server is None and not hooks:
        return
    faults = list(_server_faults(root, host, server, environ))
    expected = [event for event, hook in host.hooks.items() if hook.moment is not Moment.PROMPT]
    if hooks and (missing := [event for event in expected if event not in hooks]):
        faults.append((f"{host.hooks_file} has no hook for {', '.join(missing)}", _again(host)))
    yield from (Finding(host.name, "fault", *fault) for fault in faults)
    if not faults:
        yield Finding(host.name, "ok", f"wired in {host.servers_file}")
    if not hooks and not borrows_hooks(root, host):
        yield Finding(host.name, "note", "no hooks, so sessions start unprimed", _again(host))
    if BEGIN not in HostFile.read(root, host.guide_file).parsed(str):
        yield Finding(host.name, "note", f"no usage guide in {host.guide_file}", _again(host))


def _server_faults(
    root: Path, host: Host, server: Json | None, environ: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    if server is None:
        yield f"{host.servers_file} has no engram-md server", _again(host)
        return
    if "url" in server:
        return
    command, arguments = str(server.get("command", "")), server.get("args")
    words = [str(word) for word in arguments] if isinstance(arguments, list) else []
    is_path = Path(command).name != command
    if not shutil.which(str(root / command) if is_path else command, path=environ.get("PATH")):
        remedy = f"put engram-md on PATH, or {_again(host)} with --command"
        yield f"{host.servers_file} runs '{command}', which is not found", remedy
    if "mcp" not in words:
        yield f"{host.servers_file} does not run the mcp command", _again(host)
    if "--store" in words[:-1]:
        store = words[words.index("--store") + 1]
        if "$" not in store and not (root / Path(store).expanduser()).is_dir():
            yield f"{host.servers_file} names the store {store}, which is gone", _again(host)


def _again(host: Host) -> str:
    return f"run 'engram-md setup {host.name}'"
