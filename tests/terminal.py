"""Runs a program on a real terminal, and answers its questions as a person would."""

import os
import select
import shutil
import signal
import subprocess
import sys

import pytest

CTRL_C, CTRL_D = "\x03", "\x04"
needs_a_terminal = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal and shell")
_PATIENCE_SECONDS = 90
# Ctrl-C reaches only a program whose controlling terminal this is.
_ON_TERMINAL = (
    "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGINT, signal.SIG_DFL); "
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


def converse(command, answers, cwd):
    """`answers` are pairs of a question's end and what is typed. Gives the status and screen."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environ = os.environ | {"TERM": "dumb", "GIT_PAGER": "cat"}
    process = subprocess.Popen(
        [sys.executable, "-c", _ON_TERMINAL, *command], cwd=cwd, env=environ, **streams
    )
    os.close(theirs)
    screen, answered_at, waiting = b"", 0, list(answers)
    try:
        while chunk := _read(ours, screen):
            screen += chunk
            if waiting and screen[answered_at:].endswith(f"{waiting[0][0]}: ".encode()):
                typed, answered_at = waiting.pop(0)[1], len(screen)
                # Enter after Ctrl-C too: Python misses a signal that comes just before it reads.
                os.write(ours, (typed if typed == CTRL_D else f"{typed}\n").encode())
        status = process.wait()
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        os.close(ours)
    text = screen.decode().replace("\r\n", "\n")
    assert not waiting, f"{waiting[0][0]!r} was never asked:\n{text}"
    return status, text


def _read(terminal, screen):
    is_ready = select.select([terminal], [], [], _PATIENCE_SECONDS)[0]
    assert is_ready, f"it waits for an answer that the test lacks:\n{screen.decode()}"
    try:
        return os.read(terminal, 1 << 16)
    except OSError:  # Linux's way to say that the other side has closed.
        return b""


def only_on_path(folder, monkeypatch, *programs):
    """So that the agents which this machine has do not change what `init` asks."""
    folder.mkdir()
    for name in programs:
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    return folder
