"""Does something between two steps of a write, as another program or a signal would."""

import multiprocessing
import os
from contextlib import ExitStack, contextmanager
from unittest import mock

from engram_md.repo import files, git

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
    # A fork of a clean server spares each process the imports.
    processes = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    commands = ("cli.decay", "cli.write", "decay.decay", "write.update")
    processes.set_forkserver_preload([__name__, "filelock", *(f"engram_md.{c}" for c in commands)])
    given = (project, dict(os.environ), number, arguments)
    process = processes.Process(target=_run_up_to, args=given)
    process.start()
    process.join()
    assert process.exitcode in (0, STOPPED)
    return process.exitcode == STOPPED


def _run_up_to(project, environ, number, arguments):
    os.environ.clear()
    os.environ.update(environ)
    with at_step(number, lambda: os._exit(STOPPED)):
        project.run(*arguments)
