import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import pytest

from engram_md.repo.state import hold_lock
from tests.project import Project


def test_threads_that_first_lock_at_the_same_moment_can_each_lock_again(tmp_path, monkeypatch):
    both_asked, make = threading.Barrier(2), filelock.FileLock

    def made_together(path):
        both_asked.wait(10)
        return make(path)

    def lock_twice(number):
        arguments = (tmp_path / "write.lock", 5, "writing", print)
        with hold_lock(*arguments), hold_lock(*arguments):
            return number

    monkeypatch.setattr(filelock, "FileLock", made_together)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lock_twice, (1, 2))) == [1, 2]


def open_to_others(top):
    """Lists the files below `top` that another user could reach and read."""
    for path in top.iterdir():
        if path.is_dir() and path.stat().st_mode & 0o011:
            yield from open_to_others(path)
        elif path.is_file() and path.stat().st_mode & 0o044:
            yield path


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
@pytest.mark.usefixtures("without_a_model")
def test_other_users_cannot_read_local_state_old_or_new(project, tmp_path, request):
    before = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(before))
    home, plain = Path(os.environ["ENGRAM_MD_HOME"]), Project(tmp_path / "plain")
    project.write(home / "config/engram.toml", "")
    plain.note("a", "Outside git.")
    for _ in ("made now", "left open by an earlier release"):
        project.run("save", "My appointment is on Monday.", "--scope", "global")
        project.run("recall", "how do I resign")
        plain.run("recall", "how do I resign")
        assert [*open_to_others(home)] == []
        assert not [p for p in open_to_others(project.root) if "engram-md" in p.parts]
        for folder in (*home.iterdir(), project.root / ".git/engram-md"):
            folder.chmod(0o755)
