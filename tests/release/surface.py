"""Describes the public surface of the engram-md under test, as subjects and their facts.

Recording and testing share these functions, so they use only what any program could.
"""

import enum
import inspect
import json
import shlex
import subprocess
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, chdir, closing, contextmanager
from dataclasses import fields, is_dataclass
from http.client import HTTPConnection
from itertools import combinations
from urllib.parse import urlsplit

import click
from click.testing import CliRunner

import engram_md
from tests.project import cli
from tests.release import cases
from tests.release.pins import EMPTY, REQUIRES

_PROTOCOLS = ("__enter__", "__exit__", "__len__", "__getitem__", "__iter__")
_KINDS = {
    bool: "boolean",
    int | float: "number",
    str: "string",
    dict: "object",
    list: "array",
}
# Objects whose keys are data, such as words or the parts of a score.
_FREE_KEYS = {"explain", "parts", "suggestions", "tags", "top_tags", "word_hits"}
# Lists of guesses, which a better ranking may leave empty.
_MAY_BE_EMPTY = {
    "candidates", "hubs", "irrelevant", "left_out", "matches", "recent_decisions", "related",
    "retired",
}  # fmt: skip
_WAIT_SECONDS = 120


def python_names(names):
    found = {"engram_md": dict.fromkeys(engram_md.__all__, "")}
    for name in (name for name in names if name in engram_md.__all__):
        value = getattr(engram_md, name)
        found |= _class(name, value) if inspect.isclass(value) else {f"{name}()": _signature(value)}
    return found


def _class(name, kind):
    bases = [base for base in kind.__mro__[1:-1] if base in (Exception, str) or _is_exported(base)]
    facts = {f"is {base.__name__}": "" for base in bases}
    if issubclass(kind, Sequence) and not issubclass(kind, str):
        facts["is Sequence"] = ""
    if issubclass(kind, enum.Enum):
        return {name: facts | {f"has {member.value}": "" for member in kind}}
    found = {name: facts}
    if is_dataclass(kind):
        facts |= {field.name: "attribute" for field in fields(kind)}
        found[f"{name}()"] = _signature(kind)
    for member in _public(kind):
        value = getattr(kind, member)
        if member not in facts and callable(value):
            found[f"{name}.{member}()"] = _signature(value, skip=1)
        else:
            facts[member] = "attribute"
    facts |= {member: "" for member in _PROTOCOLS if hasattr(kind, member)}
    return found


def _is_exported(kind):
    return any(kind is getattr(engram_md, name) for name in engram_md.__all__)


def _public(kind):
    """Without what exceptions, sequences and tuples all have."""
    bases = [base for base in (Exception, Sequence, tuple) if issubclass(kind, base)]
    inherited = {name for base in bases for name in dir(base)}
    return [name for name in dir(kind) if not name.startswith("_") and name not in inherited]


def _signature(function, skip=0):
    facts, required = {}, []
    for position, parameter in enumerate([*inspect.signature(function).parameters.values()][skip:]):
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            is_nameless = parameter.kind is parameter.POSITIONAL_ONLY
            facts[f"#{position}"] = "unnamed" if is_nameless else name
        if parameter.default is parameter.empty:
            required.append(name)
        else:
            facts[name] = _default(parameter.default)
    return facts | _requires(required)


def _default(value):
    value = value.value if isinstance(value, enum.Enum) else value
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))
    is_literal = value is None or isinstance(value, int | float | str | tuple | frozenset)
    return repr(value) if is_literal else "computed"


def _requires(names):
    return {REQUIRES: ",".join(names)} if names else {}


def _kind(value):
    """Null has no kind."""
    return next((name for kind, name in _KINDS.items() if isinstance(value, kind)), "")


def listed_commands(group=cli, path=()):
    yield " ".join(["engram-md", *path])
    context = click.Context(group)
    for name in group.list_commands(context) if isinstance(group, click.Group) else ():
        yield from listed_commands(group.get_command(context, name), (*path, name))


def commands(names):
    """Each is looked up by name, so that one which `--help` leaves out is found too."""
    return {name: _parameters(command) for name in names if (command := _command(name))}


def _command(name):
    command = cli
    for word in name.split()[1:]:
        if not isinstance(command, click.Group):
            return None
        command = command.get_command(click.Context(command), word)
    return command


def _parameters(command):
    facts, required, position = {}, [], 0
    for parameter in command.params:
        about, names = parameter.to_info_dict(), parameter.opts
        default = "none" if about["default"] in (None, "", (), []) else _default(about["default"])
        if isinstance(parameter, click.Argument):
            names, position = [f"#{position}"], position + 1
        if about.get("is_flag"):
            facts |= dict.fromkeys([*names, *parameter.secondary_opts], "flag")
            facts |= {f"{name} default": default for name in names if parameter.secondary_opts}
        else:
            facts |= dict.fromkeys(names, "" if parameter.required else f"default {default}")
        facts |= {f"{one} or {other}": "" for one, other in combinations(sorted(names), 2)}
        for name in names:
            facts |= {f"{name} {choice}": "" for choice in about["type"].get("choices", ())}
            if parameter.multiple or parameter.nargs == -1:
                facts[f"{name} repeats"] = ""
        if parameter.required:
            required.append(names[0])
    return facts | _requires(required)


def outputs(project, ids, lines):
    found = {}
    with chdir(project.root):
        for line in lines:
            arguments = shlex.split(line.format_map(ids))
            result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            found[line] = {"(exit)": str(result.exit_code)}
            if "--json" in arguments and result.stdout:
                found[line] |= shape(json.loads(result.stdout))
    return found


def shape(document):
    """The JSON type at each path. The items of a list are taken together, and null has no type."""
    kinds = defaultdict(set)

    def visit(value, path, key):
        kinds[path].add(_kind(value))
        if isinstance(value, list):
            children = [(f"{path}[]", "", item) for item in value]
            if not value and key in _MAY_BE_EMPTY:
                kinds[f"{path}[]"].add(EMPTY)
        elif isinstance(value, dict) and key not in _FREE_KEYS:
            children = [(f"{path}.{name}", name, item) for name, item in value.items()]
        else:
            children = []
        for inner, name, child in children:
            visit(child, inner, name)

    visit(document, "", "")
    return {
        path.removeprefix("."): "|".join(sorted(found - {"", EMPTY} or found))
        for path, found in sorted(kinds.items())
        if path
    }


def mcp_tools(project, servers):
    """`servers` has command lines. Each is a subject, and so is each tool that it offers."""
    found = {}
    with ExitStack() as stack:
        started = [stack.enter_context(_running(project, *line.split())) for line in servers]
        for line, server in zip(servers, started, strict=True):
            tools = _list_tools(server)
            writes = {"(offers writes)": str(not all(map(_reads_only, tools)))}
            found[line] = writes | {tool["name"]: "" for tool in tools}
            found |= {f"tool {tool['name']}": _tool(tool) for tool in tools}
    return found


def _list_tools(server):
    def send(method, **message):
        print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin)
        server.stdin.flush()

    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    send("initialize", id=1, params=hello)
    _line(server)
    send("notifications/initialized")
    send("tools/list", id=2)
    return json.loads(_line(server))["result"]["tools"]


def _reads_only(tool):
    return tool.get("annotations", {}).get("readOnlyHint", False)


def _tool(tool):
    schema = tool["inputSchema"]
    facts = {"(reads only)": str(_reads_only(tool))}
    for name, argument in schema.get("properties", {}).items():
        facts |= _argument(name, argument)
        if name not in schema.get("required", ()):
            facts[f"{name} default"] = _default(argument.get("default") or None)
    return facts | _requires(schema.get("required"))


def _argument(name, schema):
    facts = {name: str(schema.get("type", ""))}
    facts |= {f"{name} {choice}": "" for choice in schema.get("enum", ())}
    if "items" in schema:
        facts |= _argument(f"{name}[]", schema["items"])
    for inner, part in schema.get("properties", {}).items():
        facts |= _argument(f"{name}.{inner}", part)
    return facts


def board_routes(project, ids, routes):
    with _running(project, "board", "--port", 0, "--no-open") as board, ExitStack() as stack:
        stack.callback(board.terminate)
        address = urlsplit(_line(board).strip())
        names = ids | {"latest": _get(address, "/api/decisions")[1]["latest"]}
        for line in cases.BOARD_ACTIVITY:
            project.run(*shlex.split(line.format_map(ids)))
        answers = {route: _get(address, route.format_map(names)) for route in routes}
    return {route: {"(status)": str(code)} | shape(body) for route, (code, body) in answers.items()}


def _get(address, route):
    token = address.query.removeprefix("token=")
    with closing(HTTPConnection(address.netloc, timeout=_WAIT_SECONDS)) as connection:
        connection.request("GET", route, headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        return response.status, json.load(response)


@contextmanager
def _running(project, *arguments):
    """At the end it closes the process's stdin, and waits. One that hangs is killed."""
    process = project.process(*arguments, stdin=subprocess.PIPE)
    deadline = threading.Timer(_WAIT_SECONDS, process.kill)
    deadline.start()
    try:
        with process:
            yield process
    finally:
        deadline.cancel()


def _line(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return line
