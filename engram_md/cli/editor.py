"""Runs the user's editor on a copy, and checks the result when it closes."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from engram_md.cli.gate import has_terminal
from engram_md.cli.invocation import Invocation
from engram_md.errors import ConflictError, EngramError
from engram_md.lifecycle.gate import Written


def edit_until_accepted(run: Invocation, text: bytes, take: Callable[[bytes], Written]) -> Written:
    """If `take` refuses the text, offers the editor again; failing that, the copy is kept."""
    environ = run.caller.environ
    if not (has_terminal() or environ.get("VISUAL") or environ.get("EDITOR")):
        raise EngramError("there is no terminal for an editor; use 'engram-md save' or 'update'")
    descriptor, name = tempfile.mkstemp(".md", "engram-md-")
    with os.fdopen(descriptor, "wb") as file:
        file.write(text)
    copy = Path(name)
    while True:
        try:
            click.edit(filename=name)
            written = take(copy.read_bytes())
        except (EngramError, click.ClickException) as error:
            if copy.read_bytes() == text:
                copy.unlink()
                raise
            if has_terminal() and not isinstance(error, ConflictError):
                click.echo(str(error), run.err)
                if click.confirm("Edit it again?", default=True, err=True):
                    continue
            raise EngramError(f"{error}\nNothing was written. Your text is in {copy}") from None
        copy.unlink()
        return written
