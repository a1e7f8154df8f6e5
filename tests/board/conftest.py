"""A running board, a client for its data, and a headless browser."""

import json
import shlex
import shutil
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from engram_md.board.server import serving

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The rest between two looks at the server is the only timer that resolves a promise.
SHORT_RESTS = """{
  const wait = setTimeout;
  window.setTimeout = (then, ms) => wait(then, String(then).includes("[native code]") ? 150 : ms);
}"""


class Board:
    def __init__(self, url):
        self.url, _, self.token = url.partition("?token=")
        self.port = urlsplit(url).port

    def request(self, path, method="GET", **headers):
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def get(self, route, expect=200, **values):
        status, _, body = self.request(f"/api/{route}?{urlencode(values)}")
        assert status == expect, body
        return json.loads(body)

    def ids(self, route="memories", **values):
        return [row["id"] for row in self.get(route, **values)["rows"]]


@pytest.fixture
def board(project, clock):
    clock("2026-06-01")
    with project.open() as store, serving(store, 0) as url:
        yield Board(url)


@pytest.fixture
def paste(project):
    """Call it with a command that the board offers, to run that."""

    def run(command):
        program, *arguments = shlex.split(command)
        assert program == "engram-md"
        return project.run(*arguments)

    return run


@pytest.fixture
def ledger(project):
    """Three decisions that replace each other, and some unrelated memories."""
    project.note("mongo", "Billing keeps its ledger in MongoDB.", created="2025-01-01")
    project.note(
        "mysql", "The billing ledger is in MySQL.", supersedes="mongo", created="2025-06-01"
    )
    project.note(
        "postgres",
        "Refunds need transactions, unlike [mem:mysql].\n\n" + "The ledger must balance. " * 30,
        title="Billing keeps its ledger in Postgres",
        type="decision",
        supersedes="mysql",
        tags="billing",
        created="2026-05-01",
    )
    project.note("cents", "The billing ledger holds cents.", tags="billing", created="2026-04-02")
    project.note("lunch", "The kitchen has green tea.", type="episode", created="2026-05-18")
    project.commit("Add memories", date="2026-05-18")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("there is no chromium or chrome on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, as each costs a process. Boards differ in port, and so in storage."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.add_init_script(SHORT_RESTS)
        yield context.new_page()


@pytest.fixture
def page(tab, board):
    """Fails the test if a script throws, the policy is broken, or anything else is fetched."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda m: "Security Policy" in m.text and faults.append(m.text),
        "request": lambda r: r.url.startswith(board.url) or faults.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    yield tab
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture
def visit(page, board):
    """Call it with an address on the board, to go there."""

    def go(address=""):
        if page.url.startswith(board.url):
            return page.goto(board.url + address)
        query, mark, view = address.removeprefix("?").partition("#")
        return page.goto(f"{board.url}?token={board.token}&{query}{mark}{view}")

    return go
