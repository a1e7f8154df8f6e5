"""A git repository with a store in it, and ways to run the product there."""

import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

import engram_md
from engram_md.cli import cli

COMMAND = [sys.executable, "-m", "engram_md"]


class Project:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.memories = self.root / "memories"

    @classmethod
    def create(cls, root):
        project = cls(root)
        project.memories.mkdir(parents=True)
        project.git("init", "-q")
        project.write("app.py", "print('hello')\n")
        project.commit("Start")
        return project

    def write(self, path, content):
        """`path` is relative to the repository."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def note(self, name, body, **fields):
        """Writes `memories/NAME.md` by hand, with the id NAME unless `id` says otherwise."""
        lines = [f"{k}: {v}" for k, v in ({"id": name} | fields).items() if v is not None]
        header = "\n".join(["---", *lines, "---\n"]) if lines else ""
        return self.write(f"memories/{name}.md", f"{header}{body}\n")

    def git(self, *arguments, date=None, check=True):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{date}T12:00:00Z")
        done = subprocess.run(
            ["git", *arguments],
            cwd=self.root,
            env=os.environ | (dates if date else {}),
            capture_output=True,
            encoding="utf-8",
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.rstrip()

    def commit(self, message="Change", date=None):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, date=date)

    @property
    def dirty(self):
        return self.git("status", "--porcelain", "--untracked-files=all")

    def open(self):
        return engram_md.open_store(self.memories)

    def run(self, *arguments, stdin=None, exit=0):
        """The command line, in this process. The result has `stdout` and `stderr`.

        With `exit=None`, any status will do.
        """
        with chdir(self.root):
            result = CliRunner().invoke(cli, [*map(str, arguments)], stdin, catch_exceptions=False)
        assert exit in (None, result.exit_code), result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def ids(self, *arguments):
        return [result["id"] for result in self.json(*arguments)["results"]]

    def save(self, *arguments):
        return self.json("save", *arguments)["id"]

    def process(self, *arguments, **options):
        """The command line as a process of its own, already started."""
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.root, "stdin": subprocess.DEVNULL, **pipes, **options}
        return subprocess.Popen([*COMMAND, *map(str, arguments)], encoding="utf-8", **options)


def bodies(project):
    return sorted(hit["body"] for hit in project.json("list", "--full")["results"])


def ids(hits):
    return [hit.id for hit in hits]


def record(store, *events):
    store.folder.journal.record_events(events, store.caller.now().timestamp())
