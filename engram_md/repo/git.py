"""Runs git directly: for each answer's freshness check, for the commit, and to the network."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engram_md.errors import GitError
from engram_md.repo.programs import find_program, search_variables

if TYPE_CHECKING:
    from subprocess import Popen

NO_GIT = "git is not installed, or not on PATH"
OLDEST_GIT = "2.29"  # It brought `fetch --no-write-fetch-head`.
# Optional locks off: a read must never rewrite the staging area or block the user's git.
ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
# Automatic maintenance would leave a background process behind.
SETTINGS = ("gc.auto=0", "maintenance.auto=false")
# A hook or an outer git command sets these for its own repository, which may not be ours.
_INHERITED = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)  # fmt: skip
_OPERATIONS = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_REFS_IN_TABLE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")  # MERGE_HEAD stays a file with reftable.
_NONE_FOUND = 1  # The exit status of check-ignore when nothing matches.
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ORDINARY = ("H 100", "M 100")
_RAW = ("--raw", "-z", "--no-abbrev", "-M", "--no-ext-diff", "--no-color", "--no-relative")
_LOG = ("log", "--no-show-signature", "--no-follow", "--root", "--topo-order", "--encoding=UTF-8")
# Git has `hook run` from 2.36. An alias never hides a command, so only older ones use this.
_HOOK_ALIAS = (
    'alias.hook=!run() { hook=$(git rev-parse --git-path "hooks/$3"); shift 4; '
    '[ ! -x "$hook" ] || exec "$hook" "$@"; }; run'
)
_COMMIT_FORMAT = "--format=%x01%H%x00%P%x00%an%x00%at%x00%ct%x00%s"
# These commits say nothing of who made them, and need no identity to be configured.
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "engram-md"), ("EMAIL", "engram-md@localhost"))
}


class FileChange(NamedTuple):
    """Paths are relative to the repository. A blob is empty where there is no such side."""

    status: str
    """The status is `A`, `M`, `D`, `R` or `T`."""
    old_path: str
    path: str
    old_blob: str
    blob: str


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    author: str
    authored: int
    committed: int
    subject: str
    changes: list[FileChange]


@dataclass(frozen=True)
class Repository:
    root: Path
    git_dir: Path
    common_dir: Path

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> bytes:
        return _git(self.root, arguments, stdin, env or {}, timeout)

    def start(self, *arguments: str) -> "Popen[bytes]":
        """Starts a command to talk to through pipes. In a partial clone it fetches nothing."""
        from subprocess import DEVNULL, PIPE, Popen

        command, environ = _invocation(arguments, {"GIT_NO_LAZY_FETCH": "1"})
        try:
            return Popen(
                command, cwd=self.root, env=environ, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
        except FileNotFoundError:
            raise GitError(NO_GIT) from None

    def ask(self, *arguments: str) -> str | None:
        """Gives the one-line answer, or None when git says no."""
        try:
            return os.fsdecode(self.run(*arguments)).strip()
        except GitError:
            return None

    def corrected_environment(self) -> dict[str, str]:
        """Gives our own value for each inherited variable, since GitPython cannot unset one."""
        if "GIT_DIR" in os.environ:
            # Git skips its check of the owner (safe.directory) for a repository named this way.
            self.run("rev-parse", "--git-dir")
        own = {
            "GIT_DIR": self.git_dir,
            "GIT_WORK_TREE": self.root,
            "GIT_INDEX_FILE": self.git_dir / "index",
            "GIT_COMMON_DIR": self.common_dir,
            "GIT_OBJECT_DIRECTORY": self.common_dir / "objects",
        }
        return {name: str(own.get(name, "")) for name in _INHERITED if name in os.environ}

    def checked_version(self) -> str:
        """Gives git's own line about its version. Raises GitError if that is too old."""
        line = self.run("version").decode("utf-8", "replace").strip()
        found, oldest = ([*map(int, re.findall(r"\d+", text))] for text in (line, OLDEST_GIT))
        if found < oldest:
            raise GitError(f"{line} is too old; install git {OLDEST_GIT} or later")
        return line

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def resolve(self, revision: str = "HEAD") -> str | None:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def tip(self, ref: str = "HEAD") -> str | None:
        """Gives the commit of HEAD or of a whole ref, mostly without a process.

        Unlike `resolve`, it may answer where git cannot run, so what follows may raise GitError.
        """
        stored = self._loose(self._loose("HEAD").removeprefix("ref: ") if ref == "HEAD" else ref)
        return stored if _COMMIT_ID.fullmatch(stored) else self.resolve(ref)

    def _loose(self, ref: str) -> str:
        """Reads the file of HEAD or of a branch. One that is packed or in a table has none."""
        if ref == "HEAD" or (ref.startswith("refs/heads/") and ".." not in ref):
            folder = self.git_dir if ref == "HEAD" else self.common_dir
            with suppress(OSError, ValueError), open(f"{folder}/{ref}", "rb") as file:
                return os.fsdecode(file.read().strip())
        return ""

    def commit_time(self, commit: str) -> int:
        return int(self.run("log", "-1", "--no-show-signature", "--format=%ct", commit, "--"))

    def commit_at(self, seconds: float) -> str | None:
        """Finds where this branch stood then, which is how two repositories are lined up."""
        age = f"--min-age={max(int(seconds), 1)}"
        return self.ask("rev-list", "-1", "--first-parent", age, "HEAD", "--") or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def are_ancestors(self, commits: Iterable[str], newer: str) -> bool:
        listed = "\n".join([*commits, f"^{newer}", ""]).encode()
        with suppress(GitError):
            return not self.run("rev-list", "-1", "--stdin", stdin=listed)
        return False

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def stamp(self) -> tuple[int, ...]:
        """Gives a value that changes when HEAD or the staging area does, and costs no process."""
        stamps: list[int] = []
        for name in ("HEAD", "index", "logs/HEAD", "reftable/tables.list"):
            with suppress(OSError):
                found = os.stat(f"{self.git_dir}/{name}")
                stamps += (found.st_mtime_ns, found.st_size, found.st_ino)
        return tuple(stamps)

    @property
    def is_busy(self) -> bool:
        """Says whether some git command holds the staging area, as a checkout does."""
        return os.path.exists(f"{self.git_dir}/index.lock")

    def log(self, revisions: str, paths: Sequence[str], *options: str) -> list[Commit]:
        """Lists commits, newest first, each with what it changed under `paths`."""
        output = self.run(
            *_LOG, *_RAW, _COMMIT_FORMAT, *options, "--end-of-options", revisions, "--",
            *_literal(paths),
        )  # fmt: skip
        commits: list[Commit] = []
        parts = _split(output)
        for part in parts:
            if part.lstrip("\n").startswith("\x01"):
                parents, author, authored, committed, subject = (next(parts) for _ in range(5))
                sha, times = part.strip("\n\x01"), (int(authored or 0), int(committed or 0))
                commits.append(Commit(sha, tuple(parents.split()), author, *times, subject, []))
            elif part.lstrip("\n").startswith(":"):
                commits[-1].changes.append(_file_change(part, parts))
        return commits

    def diff(self, revisions: Sequence[str], paths: Sequence[str] = ()) -> list[FileChange]:
        """Lists the changes between two commits, or between one and the work tree."""
        # The plumbing commands never refresh the staging area, as `git diff` would.
        command = ("diff-tree", "-r") if len(revisions) == 2 else ("diff-index",)
        parts = _split(self.run(*command, *_RAW, *revisions, "--", *_literal(paths)))
        return [_file_change(part, parts) for part in parts if part]

    def patch(self, revisions: Sequence[str], index: Path | None = None) -> bytes:
        """Gives the changes line by line, without context or deleted files."""
        is_staged = revisions[0] == "--cached"
        command = ("diff-tree", "-r") if len(revisions) == 2 and not is_staged else ("diff-index",)
        # With --text, no .gitattributes can hide lines. The variable would overrule -U.
        return self.run(
            *command, "-U0", "-M", "--text", "--no-prefix", "--no-ext-diff", "--no-textconv",
            "--no-color", "--ignore-cr-at-eol", "--ignore-submodules", "--diff-filter=d",
            *revisions, "--", env={"GIT_DIFF_OPTS": "-u0", **self.staging_variables(index)},
        )  # fmt: skip

    def merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def empty_tree(self) -> str:
        return self.run("hash-object", "-t", "tree", "--stdin").decode().strip()

    def staged_tree(self, index: Path | None = None) -> dict[str, str]:
        """Gives the blob of each regular file in the staging area."""
        output = self.run("ls-files", "-z", "--stage", env=self.staging_variables(index))
        entries = (entry.split("\t", 1) for entry in _split(output) if entry.startswith("100"))
        return {name: about.split()[1] for about, name in entries}

    def untracked(self) -> list[str]:
        return self._list_files((), "--others")

    def staging_variables(self, index: Path | None) -> dict[str, str]:
        is_ours = index is not None and index.resolve().is_relative_to(self.git_dir)
        return {"GIT_INDEX_FILE": str(index)} if is_ours else {}

    def tree(self, commit: str, *paths: str) -> dict[str, str]:
        """Gives the blob of each regular file, or of those under `paths`."""
        output = self.run("ls-tree", "-r", "-z", commit, "--", *_literal(paths or ["."]))
        entries = (entry.split("\t", 1) for entry in _split(output) if entry.startswith("100"))
        return {name: about.split()[2] for about, name in entries}

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """Gives contents by blob id or `COMMIT:PATH`, in one call. Missing ones are left out."""
        wanted = [name for name in dict.fromkeys(names) if name and "\n" not in name]
        if not wanted:
            return {}
        output = self.run("cat-file", "--batch", stdin=os.fsencode("\n".join(wanted) + "\n"))
        contents, position = {}, 0
        for name in wanted:
            start = output.index(b"\n", position) + 1
            about = output[position:start].split()
            position = start
            if about[-1].isdigit():
                position += int(about[-1]) + 1
                if about[-2] == b"blob":
                    contents[name] = output[start : position - 1]
        return contents

    def files(self, paths: Sequence[str] = ()) -> list[str]:
        """Lists tracked files, and untracked ones that are not ignored."""
        return self._list_files(paths, "--cached", "--others")

    def files_with(self, text: str) -> list[str]:
        """Lists the files that hold the text, except ignored and binary ones."""
        try:
            output = self.run("grep", "-lIzF", "--no-color", "--untracked", "-e", text, "--")
        except GitError:  # It exits 1 when there are none.
            return []
        return [path for path in _split(output) if path]

    def untracked_blobs(self, path: str) -> dict[str, str]:
        """Gives the blob id that each untracked Markdown file would get."""
        names = self._list_files([path], "--others")
        names = [n for n in names if n.endswith(".md") and "\n" not in n and n[0] != '"']
        names = [name for name in names if not (self.root / name).is_symlink()]
        output = self.run("hash-object", "--stdin-paths", stdin=os.fsencode("\n".join(names)))
        return dict(zip(names, output.decode().split(), strict=True))

    def uncommitted(self, path: str) -> set[str]:
        """Lists the files under `path` that are staged, edited or untracked."""
        return set(self.status(path))

    def status(self, path: str, timeout: float | None = None) -> dict[str, str]:
        """Gives each uncommitted file a letter for the staging area and one for the work tree."""
        output = self.run(
            "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--",
            *_literal([path]), timeout=timeout,
        )  # fmt: skip
        return {entry[3:]: entry[:2] for entry in _split(output) if entry}

    def head(self) -> str:
        """Gives a value that changes when another branch is checked out."""
        if self._has_reftable:
            return self.branch() or self.resolve() or ""
        return (self.git_dir / "HEAD").read_text("utf-8", "replace")

    def branch(self) -> str | None:
        """Gives the whole ref that HEAD names, or None when HEAD is detached."""
        ref = self._loose("HEAD").removeprefix("ref: ")
        if _COMMIT_ID.fullmatch(self._loose(ref)):
            return ref
        return self.ask("symbolic-ref", "-q", "HEAD")

    def operation(self) -> str | None:
        """Names the merge, rebase or the like that is in progress."""
        for name, operation in _OPERATIONS.items():
            if (self.git_dir / name).exists():
                return operation
            is_in_table = name in _REFS_IN_TABLE and self._has_reftable
            if is_in_table and self.ask("show-ref", "--exists", name) is not None:
                return operation
        return None

    @property
    def _has_reftable(self) -> bool:
        """Says whether the refs are in a table. The file HEAD is then a stub that never changes."""
        return (self.common_dir / "reftable").is_dir()

    def commit_obstacle(self, planned_branch: str | None = None) -> str | None:
        if obstacle := self.branch_obstacle(planned_branch):
            return obstacle
        if self.ask("var", "GIT_COMMITTER_IDENT") is None:
            return "git has no identity (set user.name and user.email with 'git config')"
        return None

    def branch_obstacle(self, planned_branch: str | None) -> str | None:
        if operation := self.operation():
            return f"{operation} is in progress"
        if (branch := self.branch()) is None:
            return "HEAD is detached"
        if planned_branch not in (None, branch):
            return f"the branch changed meanwhile, to {branch.removeprefix('refs/heads/')}"
        return None

    def ignored(self, paths: Sequence[str]) -> set[str]:
        """Picks the untracked paths that an ignore pattern matches. Ask `private.Fence` instead."""
        # The leading dot keeps a name that starts with a colon from being read as a pathspec.
        listed = b"\0".join(os.fsencode(f"./{path}") for path in paths)
        # With the staging area, check-ignore is quadratic and reads names as globs.
        arguments = ("check-ignore", "--no-index", "-z", "--stdin")
        output = _git(self.root, arguments, listed, {}, None, also_fine=_NONE_FOUND)
        matched = {path.removeprefix("./") for path in _split(output) if path}
        if not matched:
            return matched
        within = posixpath.commonpath(list(matched))
        tracked = {*self.tracked(within or ".")}
        for path in list(tracked):  # A folder that holds a tracked file is shared too.
            while (path := posixpath.dirname(path)) and path not in tracked:
                tracked.add(path)
        return {path for path in matched if path.rstrip("/") not in tracked}

    def tracked(self, path: str) -> list[str]:
        return self._list_files([path], "--cached")

    def ignored_files(self, folder: str) -> list[str]:
        return self._list_files([folder], "--others", "--ignored")

    def placeholders(self) -> list[str]:
        """Lists the paths whose content git does not give: links, submodules and sparse files."""
        entries = (e.partition("\t") for e in _split(self.run("ls-files", "-z", "-v", "--stage")))
        return [path for about, _, path in entries if path and not about.startswith(_ORDINARY)]

    def overlooked(self, folder: str) -> list[str]:
        """Lists the files whose changes git ignores: skip-worktree and assume-unchanged ones."""
        entries = _split(self.run("ls-files", "-z", "-v", "--", *_literal([folder])))
        return [entry[2:] for entry in entries if entry.startswith(("S", "s", "h"))]

    def run_hook(self, name: str, *arguments: str, env: Mapping[str, str]) -> None:
        """Runs the user's hook of that name, if there is one. Raises GitError if it refuses."""
        try:
            self.run(
                "-c", _HOOK_ALIAS, "hook", "run", "--ignore-missing", name, "--", *arguments,
                env=env,
            )  # fmt: skip
        except GitError as error:
            raise GitError(f"the {name} hook refused: {str(error).partition(': ')[2]}") from None

    def _list_files(self, paths: Sequence[str], *options: str) -> list[str]:
        output = self.run("ls-files", "-z", "--exclude-standard", *options, "--", *_literal(paths))
        return [name for name in dict.fromkeys(_split(output)) if name]


def find_repository(start: Path) -> Repository | None:
    """Finds the repository that holds `start`, without running git."""
    return next(filter(None, map(repository_at, (start, *start.parents))), None)


def repository_at(root: Path) -> Repository | None:
    """Gives the repository whose top is that very folder, if there is one."""
    git_dir = root / ".git"
    with suppress(OSError, ValueError):
        if git_dir.is_file():  # A linked worktree or a submodule.
            pointer = os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
            git_dir = (root / pointer).resolve()
        if (git_dir / "HEAD").is_file():
            shared = git_dir / "commondir"
            common = os.fsdecode(shared.read_bytes()).strip() if shared.is_file() else "."
            return Repository(root, git_dir, (git_dir / common).resolve())
    return None


def create_repository(root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    _git(root, ("init", "-q"), b"", {}, None)


def _git(
    folder: Path,
    arguments: Sequence[str],
    stdin: bytes,
    env: Mapping[str, str],
    timeout: float | None,
    also_fine: int = 0,
) -> bytes:
    import subprocess

    command, environ = _invocation(arguments, env)
    try:
        if timeout is None:
            done = subprocess.run(
                command, cwd=folder, input=stdin, env=environ, capture_output=True
            )
        else:
            from engram_md.repo.child_process import run_program

            done = run_program(command, stdin, folder, environ, timeout, keeps_terminal=True)
    except FileNotFoundError:
        raise GitError(NO_GIT) from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} did not finish in {timeout:g} s") from None
    if done.returncode not in (0, also_fine):
        said = (done.stderr or done.stdout).decode("utf-8", "replace").strip()
        raise GitError(f"git {arguments[0]} failed: {said or f'exit status {done.returncode}'}")
    return done.stdout


def _invocation(
    arguments: Sequence[str], env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    environ = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    settings = (word for setting in SETTINGS for word in ("-c", setting))
    environ |= {**ENVIRONMENT, **search_variables(environ), **env}
    return [git_program(), *settings, *arguments], environ


def git_program() -> str:
    # A git.cmd would have cmd.exe read the arguments, some of which are users' text.
    if program := find_program("git.exe" if os.name == "nt" else "git", os.environ):
        return program
    raise GitError(NO_GIT)


def _literal(paths: Sequence[str]) -> list[str]:
    # Not GIT_LITERAL_PATHSPECS, which the user's hooks would inherit.
    return [f":(literal){path}" for path in paths]


def _split(output: bytes) -> Iterator[str]:
    return iter(output.decode("utf-8", "surrogateescape").split("\0"))


def _file_change(about: str, parts: Iterator[str]) -> FileChange:
    _, _, old_blob, blob, status = about.split()
    old_path = next(parts)
    path = next(parts) if status[0] in "RC" else old_path
    old_blob, blob = (name if name.strip("0") else "" for name in (old_blob, blob))
    return FileChange(status[0], old_path, path, old_blob, blob)


def staged_blobs(repository: Repository, index: Path | None) -> dict[str, str]:
    """Gives the blob of each file that the next commit would add or change."""
    env = repository.staging_variables(index)
    options = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=d")
    parts = os.fsdecode(repository.run("diff", *options, env=env)).split("\0")
    return {path: about.split()[3] for about, path in zip(parts[::2], parts[1::2], strict=False)}


def is_unmerged(repository: Repository, path: str) -> bool:
    return bool(repository.ask("ls-files", "-z", "--unmerged", "--", f":(literal){path}"))


def list_refs(repository: Repository, prefix: str) -> list[str]:
    return (repository.ask("for-each-ref", "--format=%(refname)", prefix) or "").split()


def write_ref(repository: Repository, ref: str, name: str, content: bytes) -> None:
    """Points `ref` at a commit of that one file. It has no parent, so the ref never grows."""
    blob = repository.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
    tree = repository.run("mktree", "-z", stdin=f"100644 blob {blob}\t{name}\0".encode())
    commit = repository.run(
        "commit-tree", "--no-gpg-sign", "-m", "Record use", tree.decode().strip(), env=_NOBODY
    )
    repository.run("update-ref", ref, commit.decode().strip())


def fetch_refs(repository: Repository, remote: str, prefix: str, seconds: float) -> None:
    repository.run(
        "fetch", "-q", "--no-tags", "--no-prune", "--no-recurse-submodules",
        "--no-write-fetch-head", "--", remote, f"+{prefix}*:{prefix}*", timeout=seconds,
    )  # fmt: skip


def push_refs(repository: Repository, remote: str, refs: Sequence[str], seconds: float) -> None:
    """Pushes without the pre-push hook, so that a hook may call this."""
    repository.run(
        "push", "-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--",
        remote, *(f"+{ref}:{ref}" for ref in refs), timeout=seconds,
    )  # fmt: skip


def set_local_setting(repository: Repository, name: str, value: str) -> None:
    repository.run("config", "--local", name, value)
