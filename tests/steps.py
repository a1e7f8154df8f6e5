"""Does something between two steps of a write, as another program or a signal would.

As a command, `python -m tests.steps N ARGUMENT...` runs engram-md and kills it at that step.
"""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

from engram_md.repo import files, git
from tests.project import cli

STOPPED = 9
_STEPS = ((files, "_write_draft"), (files, "_rename"), (files, "_replace"), (git, "_git"))


@contextmanager
def at_step(number, action):
    """Counts from the first file written, both sides of each step. Yields whether it acted."""
    count, acted = None, []

    def tick():
        nonlocal count
        if count == number and not acted:
            acted.append(True)
            action()
        count += 1

    def stepping(name, real):
        def step(*arguments, **options):
            nonlocal count
            if count is None and name == "_write_draft" and arguments[1].startswith(b'{"subject'):
                count = 0
            if count is None or acted:
                return real(*arguments, **options)
            if name != "_git":
                tick()
            result = real(*arguments, **options)
            tick()
            return result

        return step

    with ExitStack() as patches:
        for module, name in _STEPS:
            step = stepping(name, getattr(module, name))
            patches.enter_context(mock.patch.object(module, name, step))
        yield acted


def press_ctrl_c():
    raise KeyboardInterrupt


def killed_at(project, number, *arguments):
    """Whether the command, as a process of its own, got as far as that step."""
    command = [sys.executable, "-m", "tests.steps", str(number), *map(str, arguments)]
    done = subprocess.run(command, cwd=project.root, capture_output=True, input=b"")
    assert done.returncode in (0, STOPPED), done.stderr
    return done.returncode == STOPPED


if __name__ == "__main__":
    with at_step(int(sys.argv[1]), lambda: os._exit(STOPPED)):
        cli(sys.argv[2:])
