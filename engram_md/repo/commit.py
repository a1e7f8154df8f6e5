"""Commits some files and no others, while other programs use the repository.

`git commit` takes its parent from HEAD at one moment and its tree from an earlier one, so it
reverts whatever landed between. Here the parent is named, and the branch moves only if it is still
there. The user's hooks and signing are therefore run from here too.
"""

import os
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engram_md.errors import GitError
from engram_md.memory.dates import parse_date
from engram_md.repo.git import Repository
from engram_md.repo.private import Fence

_ATTEMPTS = 8
_LOCK_SECONDS = 5
"""Another git process may hold the staging area for this long."""
_SETTINGS = r"^(commit\.gpgsign$|hook\.)"  # Newer gits also take hooks from settings.


class Tip(NamedTuple):
    branch: str
    """The branch is named by its whole ref, such as `refs/heads/main`."""
    commit: str | None
    """The commit is None while the branch has none."""


def commit_files(
    repository: Repository,
    planned: Tip,
    paths: Sequence[str],
    message: str,
    scratch: Path,
    check: Callable[[], None],
) -> str:
    """Returns the new commit. After a GitError, no branch has moved and nothing is left staged.

    `scratch` is a folder for this process alone. `check` is called once git has read the files.
    """
    if ignored := Fence(repository.root).ignored(paths):
        raise GitError(f"git ignores {min(ignored)}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        pending = _Pending(repository, planned, paths, scratch)
        pending.stage()
        check()
        return pending.land(pending.final_message(message))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def unstage(repository: Repository, paths: Sequence[str]) -> None:
    """Gives the staging area HEAD's version of those files."""
    staged = _entries(
        repository, ("diff-index", "--cached", "-R", _tree_of(repository, repository.tip()))
    )
    if entries := [staged[path] for path in paths if path in staged]:
        _stage(repository, b"".join(entries))


class _Pending:
    """Builds one commit in a staging area of its own."""

    def __init__(
        self, repository: Repository, planned: Tip, paths: Sequence[str], scratch: Path
    ) -> None:
        self._repository = repository
        self._planned = planned
        self._paths = paths
        self._scratch = scratch
        self._env = {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_EDITOR": ":", **_dates()}
        self._hooks = repository.root / os.fsdecode(
            repository.run("rev-parse", "--git-path", "hooks").removesuffix(b"\n")
        )
        named = repository.ask("config", "--name-only", "--get-regexp", _SETTINGS) or ""
        self._may_sign = "commit.gpgsign" in named
        self._has_hooks = "hook." in named or _holds_hooks(self._hooks)
        self._base = _tree_of(repository, planned.commit)

    def stage(self) -> None:
        with suppress(FileNotFoundError):  # With git's stat cache, a hook rereads no other file.
            shutil.copy2(self._repository.git_dir / "index", self._scratch / "index")
        self._git("read-tree", "--reset", self._base)
        listed = b"\0".join(map(os.fsencode, self._paths))
        self._git("update-index", "--add", "--remove", "-z", "--stdin", stdin=listed)

    def final_message(self, message: str) -> bytes:
        data = message.replace("\0", "").encode("utf-8", "replace")
        if self._has_hooks:
            data = self._run_hooks(data)
        if not (final := self._repository.run("stripspace", stdin=data)):
            raise GitError("a hook left the commit message empty")
        return final

    def _run_hooks(self, message: bytes) -> bytes:
        """Runs the user's commit hooks, and returns the message as they leave it."""
        repository = self._repository
        author = repository.run("var", "GIT_AUTHOR_IDENT", env=self._env)
        if found := re.fullmatch(r"(.*) <(.*)> (.*)", os.fsdecode(author).strip()):
            self._env |= {  # As `git commit` tells its hooks.
                "GIT_AUTHOR_NAME": found[1],
                "GIT_AUTHOR_EMAIL": found[2],
                "GIT_AUTHOR_DATE": f"@{found[3]}",
            }
        repository.run_hook("pre-commit", env=self._env)
        # Some hooks read git's own file, whatever they are given. Another commit may be using it,
        # so it is written only for them.
        hook = self._hooks / "commit-msg"
        file = (repository.git_dir if hook.exists() else self._scratch) / "COMMIT_EDITMSG"
        file.write_bytes(message)
        repository.run_hook("prepare-commit-msg", str(file), "message", env=self._env)
        repository.run_hook("commit-msg", str(file), env=self._env)
        return file.read_bytes()

    def land(self, message: bytes) -> str:
        tree = self._git("write-tree")
        staged = _entries(self._repository, ("diff-tree", "-r", self._base, tree))
        own = {path: staged[path] for path in self._paths if path in staged}
        if not own:
            raise GitError("the last commit holds these files as they are")
        try:
            commit = self._move_branch(own, tree if own == staged else None, message)
        finally:
            with suppress(GitError):  # Whatever has happened to HEAD or the staging area since.
                unstage(self._repository, self._paths)
                self._repository.run("update-index", "-q", "--refresh")
        if self._has_hooks:
            with suppress(GitError):
                self._repository.run_hook("post-commit", env=self._env)
        tip = self._repository.tip(self._planned.branch) or commit
        is_amended = tip != commit and not self._repository.is_ancestor(commit, tip)
        return tip if is_amended else commit

    def _move_branch(self, own: Mapping[str, bytes], tree: str | None, message: bytes) -> str:
        """`tree` is the planned parent with these entries, if that is at hand."""
        reason = "commit: " + message.decode("utf-8", "replace").partition("\n")[0]
        for attempts_left in reversed(range(_ATTEMPTS)):
            parent, entries = self._still_to_commit(own)
            if parent and not entries:  # Another program's commit took them along.
                return parent
            if tree is None or parent != self._planned.commit:
                tree = self._tree_on(parent, entries)
            commit = self._commit(tree, parent, message)
            # Before the branch moves, or another program's commit could revert this one.
            _stage(self._repository, b"".join(entries))
            try:
                self._git("update-ref", "-m", reason, self._planned.branch, commit, parent or "")
                return commit
            except GitError:
                if not attempts_left:
                    raise
            tree = None
        raise AssertionError("unreachable")

    def _still_to_commit(self, own: Mapping[str, bytes]) -> tuple[str | None, list[bytes]]:
        """Gives the branch's tip and the entries that it lacks, if they can still go there."""
        repository, (branch, planned) = self._repository, self._planned
        if obstacle := repository.branch_obstacle(branch):
            raise GitError(obstacle)
        tip = repository.tip(branch)
        landed: Mapping[str, bytes] = {}
        if tip != planned:
            landed = _entries(
                repository, ("diff-tree", "-r", self._base, _tree_of(repository, tip))
            )
        if path := next((path for path in own if landed.get(path, own[path]) != own[path]), None):
            raise GitError(f"another commit has just changed {path}")
        return tip, [entry for path, entry in own.items() if path not in landed]

    def _tree_on(self, parent: str | None, entries: Sequence[bytes]) -> str:
        self._git("read-tree", "--reset", _tree_of(self._repository, parent))
        self._git("update-index", "-z", "--index-info", stdin=b"".join(entries))
        return self._git("write-tree")

    def _commit(self, tree: str, parent: str | None, message: bytes) -> str:
        options = ["-p", parent] if parent else []
        if self._may_sign and self._repository.ask("config", "--bool", "commit.gpgSign") == "true":
            options.append("-S")  # Only `git commit` reads that setting by itself.
        return self._git("commit-tree", *options, tree, stdin=message)

    def _git(self, *arguments: str, stdin: bytes = b"") -> str:
        return self._repository.run(*arguments, stdin=stdin, env=self._env).decode().strip()


def _entries(repository: Repository, comparison: Sequence[str]) -> Mapping[str, bytes]:
    """Gives each changed path's second version, as `update-index --index-info` takes it."""
    command, *arguments = comparison
    parts = repository.run(command, "--raw", "-z", "--no-abbrev", *arguments).split(b"\0")
    return {
        os.fsdecode(path): b"%s %s\t%s\0" % (about.split()[1], about.split()[3], path)
        for about, path in zip(parts[::2], parts[1::2], strict=False)
    }


def _stage(repository: Repository, entries: bytes) -> None:
    """Writes to the real staging area, and waits for its lock, which git itself never does."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            repository.run("update-index", "-z", "--index-info", stdin=entries)
            return
        except GitError as error:
            if "index.lock" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _holds_hooks(folder: Path) -> bool:
    try:
        return not all(name.endswith(".sample") for name in os.listdir(folder))
    except OSError:  # Git can run a hook in a folder that cannot be listed.
        return os.path.isdir(folder)


def _tree_of(repository: Repository, commit: str | None) -> str:
    """Gives the commit, or the empty tree where there is none yet."""
    return commit or repository.run("mktree").decode().strip()


def _dates() -> dict[str, str]:
    """Decay reads ages from commits, so ours go by the same clock as the dates in the files."""
    with suppress(KeyError, ValueError):
        moment = f"@{parse_date(os.environ['ENGRAM_MD_NOW']).timestamp():.0f} +0000"
        names = ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")
        return {name: os.environ.get(name, moment) for name in names}
    return {}
