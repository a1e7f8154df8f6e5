"""The git calls that ask about the staging area."""

import os
from pathlib import Path

from engram_md.repo.git import Repository


def staged_blobs(repository: Repository, index: Path | None) -> dict[str, str]:
    """The blob of each file that the next commit would add or change."""
    is_ours = index is not None and index.resolve().is_relative_to(repository.git_dir)
    env = {"GIT_INDEX_FILE": str(index)} if is_ours else {}
    options = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=d")
    parts = os.fsdecode(repository.run("diff", *options, env=env)).split("\0")
    return {path: about.split()[3] for about, path in zip(parts[::2], parts[1::2], strict=False)}


def is_unmerged(repository: Repository, path: str) -> bool:
    return bool(repository.ask("ls-files", "-z", "--unmerged", "--", f":(literal){path}"))
