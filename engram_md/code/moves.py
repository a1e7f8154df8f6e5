"""Where a file or folder that is gone has moved to."""

from contextlib import suppress

from engram_md.code.trees import WorkTree
from engram_md.errors import GitError
from engram_md.repo.git import FileChange, Repository

_MAX_HOPS = 8


def moved_to(repository: Repository | None, tree: WorkTree, path: str) -> str | None:
    """By git's renames, committed or not; failing that, the one file with the same name."""
    with suppress(GitError):
        if repository and (head := repository.resolve()):
            current: str | None = path
            for _ in range(_MAX_HOPS):
                current = current and _next_path(repository, tree, head, current)
                if current and (tree.root / current).exists():
                    return current
    name = "/" + path.rpartition("/")[2]
    namesakes = [f for f in tree.files if ("/" + f).endswith(name) and (tree.root / f).exists()]
    return namesakes[0] if len(namesakes) == 1 else None


def _next_path(repository: Repository, tree: WorkTree, head: str, path: str) -> str | None:
    if committed := repository.tree(head, path):
        return _renamed(repository.diff([head]), path) or _copy_of(
            repository, tree, committed, path
        )
    for commit in repository.log(head, [path], "--diff-filter=D", "-1"):
        return _renamed(repository.diff([commit.parents[0], commit.sha]), path)
    return None


def _renamed(changes: list[FileChange], path: str) -> str | None:
    moves = ((change.old_path, change.path) for change in changes if change.status == "R")
    return next(filter(None, (_counterpart(path, *move) for move in moves)), None)


def _copy_of(
    repository: Repository, tree: WorkTree, committed: dict[str, str], path: str
) -> str | None:
    """A plain `mv`, which git sees as a deletion and an untracked file."""
    old, blob = min(committed.items())
    content = repository.blobs([blob]).get(blob, b"").split()
    suffix = old.rpartition(".")[2]
    for name in sorted(repository.uncommitted(".")):
        if (
            name.endswith(suffix)
            and content
            and tree.read([name]).get(name, b"").split() == content
        ):
            return _counterpart(path, old, name)
    return None


def _counterpart(path: str, old: str, new: str) -> str | None:
    """What became of `path`, given that `old`, which is it or lies in it, became `new`."""
    if old == path:
        return new
    inner = old.removeprefix(path)
    return new.removesuffix(inner) if old.startswith(path + "/") and new.endswith(inner) else None
