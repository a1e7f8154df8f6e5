"""The server on a thread, behind real pipes. `test_server.py` also runs it as a process."""

import os
import threading
from contextlib import nullcontext, suppress

import pytest

from engram_md import Caller
from engram_md.lsp.server import serve_editor
from tests.lsp.client import Client

CODE = '''"""Takes payments."""

RETRIES = 3


class Ledger:
    def post_entry(self, amount):
        return write_row(amount)


def charge(card):
    return Ledger().post_entry(card.amount)
'''


@pytest.fixture
def connect(project):
    """Call it, with any capabilities, to get a client."""
    running = []

    def start(named=None, **capabilities):
        (inward, to_server), (from_server, outward) = (_pipe(), _pipe())
        arguments = named, Caller(), lambda _: nullcontext(), (inward, outward)
        thread = threading.Thread(target=serve_editor, args=arguments, daemon=True)
        thread.start()
        running.append((client := Client(from_server, to_server), thread, inward, to_server))
        return client.start(project.root, **capabilities)

    yield start
    for client, thread, *ends in running:
        client.stop()
        thread.join()
        for end in ends:
            with suppress(OSError):
                end.close()
        assert not [m for m in client.said("window/showMessage") if m["type"] == 1]


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


@pytest.fixture
def editor(connect):
    return connect()


@pytest.fixture
def shop(project, clock):
    clock("2026-03-10")
    project.write("src/pay.py", CODE)
    project.note(
        "ledger", "`post_entry` stores each amount through `write_row`.", title="Ledger rows",
        type="decision", anchors="[src/pay.py#Ledger.post_entry]", tags="[billing, storage]",
        topic_key="billing/ledger",
    )  # fmt: skip
    project.note("keys", "Every request carries a key. See [mem:ledger].", title="Idempotency keys")
    project.note("old", "Rows go to MySQL.", title="Rows in MySQL", superseded_by="ledger")
    project.commit()
    return project


@pytest.fixture
def draft(editor, shop):
    """A new memory that has never been saved."""
    return editor.open(shop.memories / "draft.md", "")
