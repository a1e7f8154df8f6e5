import json
import signal
import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener, url2pathname

import pytest

from engram_md.board.server import BoardApi, serving
from engram_md.errors import EngramError
from tests.board.conftest import Board

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def test_the_page_is_served_under_a_strict_policy(board):
    status, headers, body = board.request("/")
    assert status == 200 and b"<title>engram-md" in body
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert board.request("/app.js")[1]["Content-Type"].startswith("text/javascript")


def test_only_local_host_names_are_answered(board):
    for host in ("example.test", f"localhost.example.test:{board.port}", "127.0.0.1.test", ""):
        assert board.request("/", Host=host)[0] == 403
        assert board.request("/api/memories", Host=host)[0] == 403
    assert board.request("/api/memories", Host="localhost:9000")[0] == 200


def test_other_sites_may_link_to_the_page_but_not_ask_for_data(board):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert board.request("/", **foreign)[0] == 200
    assert board.request("/api/memories", **foreign)[0] == 403


def test_data_needs_the_token_in_a_header_or_the_query(board):
    for wrong in ("", "Bearer", f"Basic {board.token}", f"Bearer {board.token}é"):
        for path in ("/api/memories", "/api/progress", "/api/nothing", "memories", "/api/?token="):
            status, headers, body = board.request(path, Authorization=wrong)
            assert status == 401 and b"engram-md board" in body
            assert "Set-Cookie" not in headers and "Engram-Board" not in headers
    assert "Set-Cookie" not in board.request("/?token=%ff", Authorization="")[1]
    assert board.request(f"/api/memories?token={board.token}", Authorization="")[0] == 200


def test_the_token_outlasts_the_board_and_the_cookie_does_not(store):
    with serving(store, 0) as url:
        board = Board(url)
        setting = board.request(f"/?token={board.token}", Authorization="")[1]["Set-Cookie"]
        assert "HttpOnly" in setting and "SameSite=Strict" in setting and board.token not in setting
        sent = {"Authorization": "", "Cookie": f'odd={{"a": 1}}; {setting.split(";")[0]}'}
        assert board.request("/api/memories", **sent)[0] == 200
    with serving(store, board.port) as again:
        assert again == url
        assert board.request("/api/memories", **sent)[0] == 401


def test_only_get_is_allowed(board):
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert board.request("/api/memories", method)[0] == 405


def test_no_other_file_is_served(board):
    for path in ("/../server.py", "/%2e%2e/server.py", "/app.py", "/api/nothing"):
        assert board.request(path)[0] == 404
    assert "no memory" in board.get("memory", 404, id="../app.py")["error"]


@pytest.mark.parametrize(
    ("route", "values", "message"),
    [
        ("memories", {"page": "two"}, "page is 'two'; give a whole number"),
        ("memories", {"order": "size"}, "unknown order 'size'; use one of newest"),
        ("memories", {"status": "gone"}, "unknown status"),
        ("recall", {"q": "x", "budget": 0}, "from 1 to 100,000"),
        ("recall", {}, "the query is empty"),
        ("fading", {"days": "9" * 5000}, "from 0 to 730"),
        ("memory", {}, "give its id"),
    ],
)
def test_a_bad_parameter_is_named(board, route, values, message):
    assert message in board.get(route, 400, **values)["error"]


def test_broken_settings_are_reported_until_they_are_mended(project, board):
    settings = project.write("memories/engram.toml", "format = [")
    assert "engram.toml" in board.get("overview", 409)["error"]
    settings.unlink()
    assert board.get("overview")["memories"] == 0


def test_a_stopped_board_leaves_the_store_alone(store):
    routes = BoardApi(store)
    routes.stop()
    with pytest.raises(EngramError, match="stopping"):
        routes.answer("memories", "")


def test_a_port_in_use_is_named_with_the_remedy(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        process = project.process("board", "--port", port, "--no-open")
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (1, "")
    assert f"port {port} is in use" in err and "--port 0" in err


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_opens_its_address_and_stops_cleanly(project, monkeypatch, tmp_path, stop):
    project.note("one", "One.")
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}.new" && mv "{opened}.new" "{opened}"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    process = project.process("board", "--port", 0)
    try:
        url = process.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:")
        with build_opener(ProxyHandler({})).open(url.replace("/?", "/api/overview?")) as response:
            assert json.load(response)["memories"] == 1
        deadline = time.monotonic() + 30
        while not opened.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        argument, token = opened.read_text().strip(), Board(url).token
        forwarding = Path(url2pathname(urlsplit(argument).path))
        assert token not in argument and url in forwarding.read_text()
        assert not forwarding.stat().st_mode & 0o077
        process.send_signal(stop)
        _, err = process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode == 0 and "Traceback" not in err
    assert token not in err and not forwarding.exists()
