"""The sets of tools, by the name that `--tools` takes."""

from collections.abc import Sequence

from engram_md.mcp import default_tools, engram_tools, mem_tools
from engram_md.mcp.tool import Json, Tool

SETS = {"default": default_tools.tools, "mem": mem_tools.tools, "engram": engram_tools.tools}


def choose_tools(names: Sequence[str], read_only: bool = False) -> dict[str, Tool]:
    offered = (tool for name in names for tool in SETS[name].values())
    return {tool.name: tool for tool in offered if not (read_only and tool.writes)}


def tool_definitions(read_only: bool = False) -> dict[str, list[Json]]:
    """Each set's tools as a client sees them. Needs no store."""
    return {
        name: [tool.definition() for tool in choose_tools([name], read_only).values()]
        for name in SETS
    }
