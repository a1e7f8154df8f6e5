"""Where the command starts: with a running server if there is one, else with the full program."""

import os
import sys

from engram_md.warm import client


def main() -> None:
    streams = (sys.stdout, sys.stderr)
    try:
        terminals = (streams[0].isatty(), streams[1].isatty())
        answer = client.ask(sys.argv[1:], os.getcwd(), os.environ, terminals)
    except (OSError, AttributeError):  # No current folder, or no streams.
        answer = None
    if answer is None:
        # Our matrices are small. Starting a thread for each core costs more than it gives.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from engram_md.cli import run

        return run()
    status, out, err = answer
    try:
        for stream, text in ((sys.stderr, err), (sys.stdout, out)):
            stream.buffer.write(text.replace("\n", os.linesep).encode("utf-8", "replace"))
            stream.buffer.flush()
    except BrokenPipeError:
        os._exit(1)
    sys.exit(status)
