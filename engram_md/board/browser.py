"""Opens the board in the user's browser."""

import html
import os
import threading
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from engram_md.repo.files import replace_file
from engram_md.serve.guard import token_folder

_FORWARDING = """\
<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={url}">
<title>engram-md</title>
<a href="{url}">Open the board</a>
"""


@contextmanager
def opened_in_browser(url: str, environ: Mapping[str, str]) -> Iterator[None]:
    """Gives the browser a private file that forwards to `url` while the block runs.

    The address has the token in it, and every user can read the browser's command line.
    """
    page = token_folder(environ) / f"board-{os.getpid()}.html"
    replace_file(page, _FORWARDING.format(url=html.escape(url)).encode(), mode=0o600)
    try:
        # A browser that runs in the terminal would hold up this thread.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
    finally:
        page.unlink(missing_ok=True)
