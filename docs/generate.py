"""Writes the reference pages from the code. `make fix` runs it, and a test checks that it did."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path

import click

import engram_md
from engram_md.cli import cli
from engram_md.cli.commands import SECTIONS
from engram_md.mcp.server import tool_definitions
from engram_md.repo.settings import Settings

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Change the code, then run `make fix`. -->"
# The first two releases listed these, so they stay. They are working state, and promise nothing.
WORKING_TYPES = ("Event", "Passage")
WORKING_FIELDS = {
    engram_md.Advice: ("told",),
    engram_md.AssistedWrite: ("lead",),
    engram_md.Change: ("not_to_commit",),
    engram_md.Hit: ("passages",),
    engram_md.Linted: ("from_here", "from_top"),
    engram_md.Memory: ("passages", "stated", "verdict"),
    engram_md.MemoryChange: ("has_same_evidence",),
    engram_md.Plan: ("types", "events"),
    engram_md.Proposal: ("seen",),
    engram_md.Results: ("full", "fields", "explain", "with_reasons"),
}
"""Besides these, the page leaves out every field that is declared with `repr=False`."""


def cli_page() -> Iterator[str]:
    yield "# Command line"
    yield (
        "`engram-md [--store DIR] COMMAND`. Results go to stdout, and warnings and progress to "
        "stderr. `--json` prints one JSON object, in which a memory's `path` is relative to its "
        "store. The exit status is 0 for success (no hits included), 1 for a refusal or a finding, "
        "and 2 for wrong usage. `--help` lists the first commands to learn, and `--help-all` "
        "those on this page."
    )
    root = click.Context(cli, info_name="engram-md", terminal_width=96)
    for section, names in SECTIONS.items():
        yield f"## {section}"
        for name in names:
            yield from _command(cli.get_command(root, name), root)


def _command(command: click.Command, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, info_name=command.name, help_option_names=[])
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            yield from _command(inner, context)
    else:
        yield f"### {context.command_path.partition(' ')[2]}"
        yield f"```text\n{command.get_help(context)}\n```"


def mcp_page() -> Iterator[str]:
    yield "# MCP tools"
    yield "Optional arguments are in italics. [Agents](../agents.md) explains the sets."
    for name, tools in tool_definitions().items():
        yield f"## `--tools {name}`"
        rows = [_tool_row(tool) for tool in tools]
        yield "\n".join(["| Tool | Arguments | Does |", "|---|---|---|", *rows])


def _tool_row(tool: dict) -> str:
    schema = tool["inputSchema"]
    required = schema.get("required", ())
    arguments = [f"`{n}`" if n in required else f"*`{n}`*" for n in schema.get("properties", ())]
    description = " ".join(tool["description"].split()).replace("|", "\\|")
    return f"| `{tool['name']}` | {', '.join(arguments)} | {description} |"


def python_page() -> Iterator[str]:
    yield "# Python"
    example = engram_md.__doc__.partition("\n")[2].strip()
    yield f"```python\nimport engram_md\n\n{example}\n```"
    yield (
        "Every result has `text`, which is what the command prints, and `to_json()`. Expected "
        "failures derive from `EngramError`. Import every name from `engram_md` itself: the module "
        "paths below it are private, and so is any attribute that this page does not name."
    )
    for name in engram_md.__all__:
        if name in WORKING_TYPES:
            continue
        value = getattr(engram_md, name)
        yield f"## {name}"
        yield from _described(value) if inspect.isfunction(value) else _class(value)


def _class(kind: type) -> Iterator[str]:
    if kind.__doc__ and not kind.__doc__.startswith(f"{kind.__name__}("):
        yield inspect.cleandoc(kind.__doc__)
    if names := _public_fields(kind):
        yield "Fields: " + ", ".join(f"`{name}`" for name in names) + "."
    if members := getattr(kind, "__members__", None):
        yield "Values: " + ", ".join(f"`{member}`" for member in members.values()) + "."
    if kind is not engram_md.Store:
        return
    for name, method in vars(kind).items():
        is_listed = not name.startswith("_") and not hasattr(method, "is_unlisted")
        if inspect.isfunction(method) and is_listed:
            yield f"### {name}"
            yield from _described(method)


def _public_fields(kind: type) -> list[str]:
    names = getattr(kind, "_fields", ())
    if is_dataclass(kind):
        names = [field.name for field in fields(kind) if field.repr]
    return [name for name in names if name not in WORKING_FIELDS.get(kind, ())]


def _described(function: object) -> Iterator[str]:
    signature = re.sub(
        r"'(?=[\w\[])|(?<=[\w\]])'|\b(?:\w+\.)+(?=[A-Z])|self,? ?",
        "",
        str(inspect.signature(function)),
    )
    yield f"```python\n{function.__name__}{signature}\n```"
    yield inspect.getdoc(function)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Team settings go in the store's `engram.toml`, with `format = 1`. Personal ones go in "
        "`engram.toml` in your configuration folder (`~/.config/engram-md` on Linux), which can "
        "also hold defaults for the team's. A store can never set a personal one."
    )
    for title, is_personal in (("Team", False), ("Personal", True)):
        yield f"## {title}"
        if is_personal:
            yield "Each is also read from `ENGRAM_MD_` and its name in capitals, which wins."
        rows = [
            f"| `{field.name}` | {_default(field.default)} | {field.metadata['help']} |"
            for field in fields(Settings)
            if field.metadata["personal"] == is_personal
        ]
        yield "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])
    yield "## Environment"
    yield """\
| Variable | Meaning |
|---|---|
| `ENGRAM_MD_STORE` | The store, unless `--store` names one. Default: the nearest `memories/`. |
| `ENGRAM_MD_HOME` | Moves personal settings (`config/`), the global store (`data/`) and caches. |
| `ENGRAM_MD_NOW` | Sets the clock, as an ISO date or time. |
| `ENGRAM_MD_SESSION` | The session that saves join. |
| `ENGRAM_MD_AGENT` | Names the caller, so that a session that it starts is its alone. |
| `ENGRAM_MD_ROLE`, `ENGRAM_MD_NAMESPACE` | Briefing and edit hooks leave out what is for others. |
| `ENGRAM_MD_NO_SERVER` | Commands do their own work even while a server runs. |
| `ENGRAM_MD_MCP_TOKEN` | The token for `mcp --http`, in place of the one that it keeps for you. |
| `NO_COLOR` | No colour on a terminal. |"""


def _default(value: object) -> str:
    if value is MISSING or value in (None, ""):
        return ""
    shown = list(value) if isinstance(value, tuple) else value
    return f"`{str(shown).lower() if isinstance(shown, bool) else shown}`".replace("'", '"')


def pages() -> dict[Path, str]:
    makers = {"cli": cli_page, "mcp": mcp_page, "python": python_page, "settings": settings_page}
    return {FOLDER / f"{n}.md": "\n\n".join([NOTICE, *make()]) + "\n" for n, make in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
