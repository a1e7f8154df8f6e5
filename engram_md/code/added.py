"""Finds the lines that a change adds to each file."""

import os
import re
import sys
from bisect import bisect_right
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from engram_md.code.trees import Tree
from engram_md.errors import GitError, UsageError
from engram_md.repo.git import Repository

Added = Mapping[str, Sequence[range]]
"""This maps each changed file that still exists to the numbers of its new lines, in order."""
_ALL = range(1, sys.maxsize)
_DEEPEN = "this clone is shallow, so run 'git fetch --unshallow', or check out with fetch-depth: 0"
# A line of content always has a sign before it, so only `+++` could be taken for a header.
_FILE = re.compile(rb"^diff --git ", re.MULTILINE)
_NAME = re.compile(rb"^(?:rename to|\+\+\+) ([^\t\n]+)", re.MULTILINE)
_HUNK = re.compile(rb"\n@@ \S+ \+(\d+)(?:,(\d+))? @@")


def fork_point(repository: Repository, revision: str) -> str:
    """Finds where HEAD left the revision. Before the first commit, HEAD is the empty tree."""
    head = repository.resolve()
    if head is None and revision == "HEAD":
        return repository.empty_tree()
    if (commit := repository.resolve(revision)) is None:
        usual = "name a branch, tag or commit, or fetch it first"
        hint = _DEEPEN if repository.is_shallow else usual
        raise UsageError(f"'{revision}' is not a commit in this repository; {hint}")
    if (fork := head and repository.merge_base(commit, head)) is None:
        hint = f"; {_DEEPEN}" if repository.is_shallow else ""
        raise GitError(f"{revision} and HEAD share no history{hint}")
    return fork


def added_in_commits(repository: Repository, base: str, head: str) -> Added:
    return _read(repository.patch([base, head]))


def added_in_staging(repository: Repository, base: str, index: Path | None) -> Added:
    return _read(repository.patch(["--cached", base], index))


def added_in_work_tree(repository: Repository, base: str, tree: Tree) -> Added:
    """An untracked file is all new, unless a plain `mv` put it there."""
    added = _read(repository.patch([base]))
    untracked = [path for path in repository.untracked() if not tree.is_memory(path)]
    added |= {path: [_ALL] for path in untracked}
    if untracked and (gone := _deleted_lines(repository, base)):
        added |= {path: _new_lines(content, gone) for path, content in tree.each(untracked)}
    # A link has no lines of its own, and reading it would give those of its target.
    return {path: [] if os.path.islink(tree.root / path) else runs for path, runs in added.items()}


def added_to_both(one: Added, other: Added) -> Added:
    return {
        path: [
            both
            for run, second in product(runs, other[path])
            if (both := range(max(run.start, second.start), min(run.stop, second.stop)))
        ]
        for path, runs in one.items()
        if path in other
    }


def overlaps(lines: Sequence[range], first: int, last: int) -> bool:
    after = bisect_right(lines, last, key=lambda run: run.start)
    return after > 0 and lines[after - 1].stop > first


def _read(patch: bytes) -> dict[str, list[range]]:
    added = {}
    for part in _FILE.split(patch):
        # A file that became a link is given as deleted, and then as added.
        if (name := _NAME.search(part)) and name[1] != b"/dev/null":
            runs = ((int(start), int(count or 1)) for start, count in _HUNK.findall(part))
            added[_unquoted(name[1])] = [range(start, start + n) for start, n in runs if n]
    return added


def _unquoted(name: bytes) -> str:
    """A patch has no `-z`, and gives an unusual name as a string of C."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def _new_lines(content: bytes, gone: Counter[bytes]) -> list[range]:
    """As for git, a file has moved if half of it was there before."""
    lines = content.splitlines()
    kept = Counter(lines) & gone
    if 2 * sum(map(len, kept.elements())) < sum(map(len, lines)):
        return [_ALL]
    new = []
    for number, line in enumerate(lines, 1):
        kept[line] -= 1
        if kept[line] < 0:
            new.append(range(number, number + 1))
    return new


def _deleted_lines(repository: Repository, base: str) -> Counter[bytes]:
    deleted = (change.old_blob for change in repository.diff([base]) if change.status == "D")
    contents = (data.removeprefix(BOM_UTF8) for data in repository.blobs(deleted).values())
    return Counter(line for content in contents for line in content.splitlines())
