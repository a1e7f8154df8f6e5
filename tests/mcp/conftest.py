"""Clients of the official SDK, on a server in this process or in one of its own."""

import os
from contextlib import ExitStack, nullcontext

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from engram_md.caller import Caller
from engram_md.mcp.agents import Agents
from engram_md.mcp.server import build_server, choose_tools
from tests.project import COMMAND


class Agent:
    """A client that can be called without `await`."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def __call__(self, tool, /, fails=False, **arguments):
        result = self.start(tool, **arguments).result(60)
        text = "\n".join(block.text for block in result.content)
        assert result.is_error == fails, text
        return text

    def saved(self, tool, /, **arguments):
        """The id that a write reports."""
        return self(tool, **arguments).split("[mem:")[1].split("]")[0]


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def connect(stack):
    portal = stack.enter_context(start_blocking_portal())

    def connected(server, **options):
        client = portal.wrap_async_context_manager(Client(server, **options))
        return Agent(portal, stack.enter_context(client))

    return connected


@pytest.fixture
def inside(stack, connect):
    """A new server in this process, for the current folder."""

    def started(tools="default", read_only=False, **options):
        agents = stack.enter_context(Agents(None, Caller(), nullcontext))
        return connect(build_server(agents, choose_tools([tools], read_only)), **options)

    return started


@pytest.fixture
def spawn(connect, forked):
    def started(*flags, **options):
        program, *arguments = [*COMMAND, "mcp", *flags]
        server = StdioServerParameters(command=program, args=arguments, env={**os.environ})
        return connect(server, **options)

    return started
