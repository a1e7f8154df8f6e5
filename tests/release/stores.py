"""Keeps a repository and its store as text, and brings them back.

`history.txt` is a `git fast-export` stream of every ref. `local/` has what git does not track,
with `_` for a name's leading dot, and the journal as SQL.
"""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

from tests.project import Project

NOW = "2026-06-03T12:00:00Z"
"""When a store was kept, and so when the tests open it."""

# The index and the caches beside the journal are derived from the files.
_LOCAL = (
    "**/memories/inbox/**/*",
    ".git/engram-md-inbox/**/*",
    ".git/engram-md/*/journal.sqlite",
    ".git/engram-md/*/clone",
    ".git/engram-md/*/sessions/*",
)


def ids(release):
    """The ids that the release gave, by the names that `story.py` has for them."""
    return json.loads((release / "store/ids.json").read_bytes())


def keep(project, release):
    refs = project.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/engram").split()
    history = subprocess.check_output(["git", "fast-export", *refs], cwd=project.root)
    kept = Project(release / "store")
    kept.write("history.txt", history)
    for file in (f for pattern in _LOCAL for f in project.root.glob(pattern) if f.is_file()):
        path = re.sub(r"(^|/)\.", r"\1_", file.relative_to(project.root).as_posix())
        if file.suffix == ".sqlite":
            kept.write(f"local/{path}.sql", _as_sql(file))
        else:
            kept.write(f"local/{path}", file.read_bytes())


def restore(release, root):
    project, local = Project(root), release / "store/local"
    project.root.mkdir(parents=True)
    project.git("init", "-q")
    history = (release / "store/history.txt").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=history, cwd=project.root, check=True)
    project.git("reset", "-q", "--hard")
    for file in (file for file in local.rglob("*") if file.is_file()):
        path = re.sub(r"(^|/)_", r"\1.", file.relative_to(local).as_posix())
        if file.suffix == ".sql":
            with closing(sqlite3.connect(project.write(path.removesuffix(".sql"), b""))) as journal:
                journal.executescript(file.read_text("utf-8"))
        else:
            project.write(path, file.read_bytes())
    return project


def _as_sql(database):
    def readable(blob):
        text = bytes.fromhex(blob[1]).decode().replace("'", "''")
        return f"CAST('{text}' AS BLOB)"

    with closing(sqlite3.connect(database)) as connection:
        return re.sub(r"X'([0-9A-F]+)'", readable, "\n".join([*connection.iterdump(), ""]))
