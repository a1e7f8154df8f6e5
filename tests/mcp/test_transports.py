import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from mcp import types
from mcp.client.streamable_http import streamable_http_client

from engram_md.errors import EngramError
from engram_md.index.indexer import LARGE_BACKLOG
from engram_md.mcp.transports import ListenAddress
from engram_md.serve import client

TOKEN = "a-token-for-this-test"
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
NOISY = """
from engram_md import cli
from engram_md.store import Store
def noisy(method):
    return lambda *a, **k: (print("noise"), method(*a, **k))[1]
Store.__enter__, Store.recall = noisy(Store.__enter__), noisy(Store.recall)
cli.run()
"""


async def accept(*_):
    return types.ElicitResult(action="accept", content={})


def test_two_servers_and_the_command_line_write_at_once(project, spawn):
    project.write("memories/engram.toml", "format = 1\ncommit = true\n")
    project.commit()
    agents = [spawn(mode=mode, elicitation_callback=accept) for mode in ("legacy", "auto")]
    commands = [project.process("save", f"Shell note {n}.") for n in range(2)]
    calls = [
        agent.start("save", text=f"Note {n} of agent {a}.", type="rule" if n == 0 else "fact")
        for n in range(4)
        for a, agent in enumerate(agents)
    ]
    assert [call.result(60).content[0].text[:7] for call in calls] == ["Created"] * 8
    assert all("Created" in command.communicate(timeout=60)[0] for command in commands)
    assert all(len(agent("search", limit=50).split("\n")) == 10 for agent in agents)
    assert not project.dirty
    status, listed, _ = client.ask(["list"], str(project.root), os.environ, (False, False))
    assert status == 0 and "Shell note 1." in listed


def test_stdout_is_only_json_rpc_and_closing_stdin_ends_the_server(project):
    project.note("limit", "本番環境では接続数を制限する")
    locale = {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0"}
    recall = {"name": "recall", "arguments": {"query": "接続"}}
    messages = [
        HELLO,
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": recall},
    ]
    with subprocess.Popen(
        [sys.executable, "-c", NOISY, "mcp"],
        cwd=Path.home(),
        env=os.environ | locale | {"CLAUDE_PROJECT_DIR": str(project.root)},
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as server:
        server.stdin.write(
            "".join(json.dumps(m, ensure_ascii=False) + "\n" for m in messages).encode()
        )
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline().decode()) for _ in range(2)]
        rest, errors = server.communicate(timeout=20)
    assert "本番環境" in replies[1]["result"]["content"][0]["text"]
    assert (rest, server.returncode, errors.count(b"noise")) == (b"", 0, 2)
    assert not list(Path(client.folder(os.environ)).glob(f"*-{server.pid}"))


@pytest.fixture
def served(project, stack):
    """Starts a server on loopback, and gives its URL, its port and where its token is."""

    def started(**environ):
        server = project.process("mcp", "--http", "--port", 0, env=os.environ | environ)
        stack.callback(server.communicate, timeout=20)
        stack.callback(server.terminate)
        url = server.stderr.readline().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        source = server.stderr.readline().strip().partition("the token in ")[2]
        return url, int(url.split(":")[2].removesuffix("/mcp")), source

    return started


def status_of(port, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request("POST", "/mcp", json.dumps(HELLO), usual | headers)
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.usefixtures("forked")
def test_http_serves_agents_and_keeps_other_users_and_web_pages_out(project, served, connect):
    url, port, source = served()
    token = Path(source).read_text().strip()
    url, own = f"{url}?token={token}", {"Authorization": f"Bearer {token}"}
    assert status_of(port) == status_of(port, Authorization="Bearer ") == 401
    modes = ("legacy", "legacy", "auto")
    agents = [connect(url, mode=mode, elicitation_callback=accept) for mode in modes]
    saved = [a.saved("save", text=f"Rule {n}.", type="rule") for n, a in enumerate(agents)]
    assert len({project.json("show", memory)["session"] for memory in saved}) == 3
    assert status_of(port, Origin=f"http://localhost:{port}", **own) == 200
    assert status_of(port, Origin="https://example.com", **own) == 403
    assert status_of(port, Host="example.com", **own) == 421


def test_a_token_once_set_is_required(project, served, connect):
    url, port, source = served(ENGRAM_MD_MCP_TOKEN=TOKEN)
    assert source == "ENGRAM_MD_MCP_TOKEN"
    assert status_of(port) == status_of(port, Authorization=f"Bearer {TOKEN}é") == 401
    bearer = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)
    assert connect(streamable_http_client(url, http_client=bearer)).tools()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.example.com", ""])
def test_other_addresses_need_a_token(host):
    with pytest.raises(EngramError, match="ENGRAM_MD_MCP_TOKEN"):
        ListenAddress(host, 1, "")
    assert not ListenAddress(host, 1, TOKEN).is_loopback


def test_the_command_refuses_before_it_listens(project, monkeypatch):
    monkeypatch.setattr(
        "engram_md.mcp.transports.serve_http", lambda *_: pytest.fail("it would listen")
    )
    assert "bearer token" in project.run("mcp", "--http", "--host", "0.0.0.0", exit=1).stderr
    assert "need --http" in project.run("mcp", "--port", 1, exit=2).stderr


def test_a_fresh_clone_is_answered_at_once_and_indexed_between_calls(project, spawn):
    for number in range(LARGE_BACKLOG):
        project.note(f"n{number}", f"Warehouse {number} ships crates.")
    project.note("pets", "Pictures of cats and dogs are resized on upload.")
    agent = spawn()
    assert "not indexed yet" in agent("recall", query="resized pictures")
    for _ in range(60):
        time.sleep(1)
        if "[mem:pets]" in (answer := agent("recall", query="pet photos")):
            break
    assert "[mem:pets]" in answer
