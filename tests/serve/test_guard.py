import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from engram_md.errors import EngramError
from engram_md.serve.guard import Guard, kept_token, token_folder


def token(server="board"):
    return kept_token(server, os.environ, print)


def test_servers_that_start_together_get_one_token():
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(token, ["board"] * 8))) == 1
    assert token("mcp") != token("board")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
def test_the_token_is_for_its_owner_alone():
    token()
    assert (token_folder(os.environ) / "board").stat().st_mode & 0o777 == 0o600


def test_a_home_folder_that_is_a_repository_ignores_the_token():
    token()
    subprocess.run(["git", "init", "-q"], check=True)
    assert b"tokens" not in subprocess.check_output(["git", "status", "-s", "-uall"])


@pytest.mark.parametrize("content", [b"", b"\n", b"short", b"\xff" * 40])
def test_a_damaged_token_is_named_and_can_be_replaced(content):
    first, path = token(), token_folder(os.environ) / "board"
    path.write_bytes(content)
    with pytest.raises(EngramError, match="delete it"):
        token()
    path.unlink()
    assert token() != first


def test_an_empty_secret_admits_nobody():
    assert not Guard("").admits("Bearer ", "token=", "")
