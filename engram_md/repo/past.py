"""Imports GitPython only when history is read, since everyday commands must not pay for it."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from engram_md.errors import GitError
from engram_md.repo.git import NO_GIT, Repository

if TYPE_CHECKING:
    from engram_md.repo.git_history import GitHistory


def open_past(repository: Repository) -> "AbstractContextManager[GitHistory]":
    try:
        from engram_md.repo.git_history import open_history
    except ImportError as error:
        if error.name:  # A broken installation. Without git, GitPython raises one of its own.
            raise
        raise GitError(NO_GIT) from None
    return open_history(repository)
