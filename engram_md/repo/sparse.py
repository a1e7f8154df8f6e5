"""Protects the files that git tracks but has not checked out. They look absent, and are not."""

import os
import posixpath
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engram_md.errors import EngramError, GitError
from engram_md.repo.git import Repository, find_repository


def not_checked_out(repository: Repository, folder: str = ".") -> list[str]:
    """Lists the absent files that git does not miss, as in a sparse checkout."""
    with suppress(GitError):  # The many commands that only read must work without git.
        overlooked = repository.overlooked(folder)
        return [path for path in overlooked if not os.path.lexists(f"{repository.root}/{path}")]
    return []


def refuse_to_shadow(targets: Iterable[Path]) -> None:
    """Raises EngramError if creating one of those paths would hide what git has there.

    They are in one repository or none, and have no links in them.
    """
    absent = [target for target in targets if not os.path.lexists(target)]
    repository = find_repository(absent[0].parent) if absent else None
    if repository is None:
        return
    # Another clone may be on a file system that ignores case.
    unseen = {path.casefold(): path for path in not_checked_out(repository)}
    if not unseen:
        return
    for target in absent:
        name = repository.relative(target).casefold()
        while name:
            if name in unseen:
                raise refusal(repository, unseen[name])
            name = posixpath.dirname(name)


def refusal(repository: Repository, path: str) -> EngramError:
    """Says how to check a file out, from the top of the repository."""
    name = shlex.quote(path)
    if repository.ask("config", "--bool", "core.sparseCheckout") != "true":
        flags = (f"git update-index --no-{f} {name}" for f in ("skip-worktree", "assume-unchanged"))
        how = " && ".join([*flags, f"git restore {name}"])
    elif repository.ask("config", "--bool", "core.sparseCheckoutCone") == "true":
        how = f"git sparse-checkout add {shlex.quote(posixpath.dirname(path) or '.')}"
    else:
        how = f"git sparse-checkout add {shlex.quote(f'/{path}')}"
    return EngramError(
        f"{path} is in git but not checked out, so nothing was written; at the top of the "
        f"repository, run: {how}"
    )
