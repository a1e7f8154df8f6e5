# /// script
# requires-python = ">=3.9"
# ///
"""Installs the plugin's copy of engram-md in the current folder, and then runs a command with it.

The arguments are the folder to run that command in, and its words. The launcher starts this
through uv, on any Python that is at hand, so it uses only the standard library.

A host may wait for its servers. So until the real one is there, this answers as a server without
tools. It is the host's child, and the installation stops when the host does.
"""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
OWN = Path.cwd()
if sys.platform == "win32":
    PROGRAM, PYTHON = OWN / "bin/engram-md.exe", OWN / "engram-md/Scripts/python.exe"
else:
    PROGRAM, PYTHON = OWN / "bin/engram-md", OWN / "engram-md/bin/python"
RECORD = OWN / "engram-md" / "engram-md-command"
"""This file tells the launcher that the copy is ready, and the copy how a shell starts it."""
PYTHONS = ">=3.11,<3.14"
"""Later versions lack wheels for some Macs."""
CAPABILITIES = {"tools": {"listChanged": True}, "experimental": {"codex/sandbox-state-meta": {}}}
children = []
children_lock = threading.RLock()  # Or a child that is just starting would be left running.


def start(words, **options):
    with children_lock:
        children.append(child := subprocess.Popen(words, **options))
    return child


def install():
    """Says whether the copy is ready. The database is a lock between hosts that start together."""
    with closing(sqlite3.connect(OWN / "lock", timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        if RECORD.exists() and PYTHON.exists() and PROGRAM.exists():
            return True
        print(f"engram-md: installing in {OWN}", file=sys.stderr, flush=True)
        words = [os.environ["UV"], "tool", "install", "--quiet", "--force", "--python", PYTHONS]
        environ = {**os.environ, "UV_TOOL_DIR": str(OWN), "UV_TOOL_BIN_DIR": str(PROGRAM.parent)}
        if start([*words, SOURCE], env=environ, stdin=subprocess.DEVNULL, stdout=sys.stderr).wait():
            return False
        RECORD.write_text(PROGRAM.as_posix(), "utf-8")
        return True


def run_command(**pipes):
    environ = dict(os.environ)
    environ["PATH"] = environ.pop("ENGRAM_MD_USERS_PATH")
    environ.pop("VIRTUAL_ENV", None)
    return start([PROGRAM, *sys.argv[2:]], cwd=sys.argv[1], env=environ, **pipes)


class StandIn:
    """Answers the host until the real server runs, and from then on passes lines between them."""

    def __init__(self):
        self.server = None
        self.greeting = b""
        self.is_greeted = threading.Event()
        self.lock = threading.Lock()

    def serve(self):
        threading.Thread(target=self.hand_over, daemon=True).start()
        for line in sys.stdin.buffer:
            with self.lock:
                if self.server:
                    send(self.server.stdin, line)
                elif line.strip():
                    self.answer(line)
        if self.server:
            self.server.stdin.close()
            self.server.wait()

    def answer(self, line):
        message = json.loads(line)
        method = message.get("method")
        reply = {"error": {"code": -32601, "message": "engram-md is still being installed"}}
        if method == "initialize":
            self.greeting = line
            about = {"serverInfo": {"name": "engram-md", "version": "0"}}
            version = {"protocolVersion": message["params"]["protocolVersion"]}
            reply = {"result": {**about, **version, "capabilities": CAPABILITIES}}
        elif method == "tools/list":
            reply = {"result": {"tools": []}}
        elif method == "ping":
            reply = {"result": {}}
        elif method == "notifications/initialized":
            self.is_greeted.set()
        if method and "id" in message:
            send(sys.stdout.buffer, encoded(id=message["id"], **reply))

    def hand_over(self):
        try:
            if install():
                self.is_greeted.wait()
                self.relay(run_command(stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        except (OSError, sqlite3.Error) as error:
            print(f"engram-md: {error}", file=sys.stderr, flush=True)
        leave(1)

    def relay(self, server):
        send(server.stdin, self.greeting)
        server.stdout.readline()
        send(server.stdin, encoded(method="notifications/initialized"))
        with self.lock:
            self.server = server
            send(sys.stdout.buffer, encoded(method="notifications/tools/list_changed"))
        for line in server.stdout:
            send(sys.stdout.buffer, line)
        leave(server.wait())


def encoded(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def send(stream, line):
    stream.write(line)
    stream.flush()


def leave(status):
    """Ends every process that this one has started, and does not wait for a thread that reads."""
    with children_lock:
        for child in children:
            child.terminate()
        os._exit(status)


def leave_with(parent):
    """The parent is uv, which passes signals on, but cannot when it is killed outright."""
    while os.getppid() == parent:
        time.sleep(0.2)
    leave(1)


def main():
    threading.Thread(target=leave_with, args=[os.getppid()], daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: leave(1))
    if sys.argv[2:3] != ["mcp"]:
        sys.exit(run_command().wait() if install() else 1)
    try:
        StandIn().serve()
    finally:
        leave(0)


if __name__ == "__main__":
    main()
