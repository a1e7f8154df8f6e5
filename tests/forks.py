"""Gives tests an `engram-md` that starts quickly. PYTEST_DONT_REWRITE

Imports are most of a short command. So a server does them once, and runs each command in a fork,
with the streams, folder and environment of the process that asked.
"""

import gc
import json
import multiprocessing
import os
import pkgutil
import select
import shlex
import socket
import socketserver
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

import engram_md
from engram_md.index.libraries import require_libraries
from tests.project import COMMAND

# Elsewhere, a fork of a process that has loaded native libraries may crash.
_FORKS_ANYTHING = sys.platform == "linux"
_CLIENT = """
import json, os, signal, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    replies = server.makefile()
    pid = int(replies.readline())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(pid, number))
    sys.exit(int(replies.readline()))
"""


@pytest.fixture(scope="session")
def forked_command():
    """The words that run the program."""
    options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "cwd": Path(__file__).parents[1],
    }
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        address = f"{folder}/socket"
        with subprocess.Popen([sys.executable, "-m", __name__, address], **options) as server:
            assert server.stdout.readline()
            yield [sys.executable, "-I", "-S", "-c", _CLIENT, address]


@pytest.fixture
def forked(request):
    """Makes `COMMAND` a fork. It is not for tests of what the program imports, or how it starts."""
    usual = [*COMMAND]
    if _FORKS_ANYTHING:
        COMMAND[:] = request.getfixturevalue("forked_command")
    yield
    COMMAND[:] = usual


@pytest.fixture
def on_path(forked_command, tmp_path, monkeypatch):
    """Makes `engram-md` in a shell mean this checkout. Gives its folder, the first on PATH."""
    program = tmp_path / "bin" / "engram-md"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(forked_command)} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return program.parent


def _serve(address):
    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        def finish_request(self, client, _):
            streams = socket.recv_fds(client, 1, 3)[1]
            given = (streams, *json.loads(client.makefile().readline()))
            process = multiprocessing.get_context("fork").Process(target=_run, args=given)
            process.start()
            client.sendall(b"%d\n" % process.pid)
            if client in select.select([client, process.sentinel], [], [])[0]:
                process.kill()  # As the client was.
                return
            process.join()
            client.sendall(b"%d\n" % process.exitcode)

    gc.set_threshold(200_000)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As the program has it. A fork loses threads.
    if _FORKS_ANYTHING:
        require_libraries(is_local=True)
        ours = [module.name for module in pkgutil.walk_packages(engram_md.__path__, "engram_md.")]
        for name in (*ours, "filelock", "whoosh.index", "whoosh.writing"):
            if name != "engram_md.__main__":
                import_module(name)
    gc.freeze()
    with Server(address, None) as server:
        print("ready", flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            server.handle_request()
            server.collect_children()


def _run(streams, arguments, folder, environ):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, (0, 1, 2), "rww", (-1, -1, 1))
    sys.argv = ["engram-md", *arguments]
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    import_module("engram_md.entry").main()


if __name__ == "__main__":
    _serve(sys.argv[1])
