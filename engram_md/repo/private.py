"""Decides which files may be read: those inside a folder that git does not ignore.

A cloned repository may link to, anchor or include any path, so each goes through here.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engram_md.errors import FormatError, GitError
from engram_md.repo.git import find_repository, repository_at


def contained(boundary: Path, path: Path) -> Path | None:
    """Resolves the links in `path`. Gives None if that is outside `boundary`, or in a `.git`."""
    try:
        target = Path(os.path.realpath(path))
        inside = target.relative_to(boundary)
    except ValueError:
        return None
    return None if ".git" in (part.lower() for part in inside.parts) else target


class Fence:
    """Guards the files under `top`, which is a repository's root or a folder outside any.

    It remembers git's answers, so make a new one for each command. A file that git tracks is
    shared already, and is never counted as ignored.
    """

    def __init__(self, top: Path) -> None:
        self.top = top
        self._is_ignored: dict[str, bool] = {}
        self._owners: dict[str, str] = {"": ""}
        self._links: dict[str, str | None] = {}

    @classmethod
    def around(cls, path: Path) -> "Fence":
        """Makes the fence of the repository that holds `path`, which has no links in it."""
        repository = find_repository(path)
        return cls(repository.root if repository else Path(path.anchor))

    def name(self, target: Path) -> str:
        """Gives the path from the top, which is the form that `ignored` takes."""
        return target.relative_to(self.top).as_posix()

    def ignored(self, names: Iterable[str]) -> set[str]:
        """Picks the ignored ones among paths from the top. Raises GitError if git cannot say.

        Links are not followed. A folder that may not exist is named with a slash at its end.
        """
        asked = {name: self._up_to_link(name) for name in names}
        by_owner = defaultdict(list)
        for name in {*asked.values()}:
            if name not in self._is_ignored:
                by_owner[self._owner(posixpath.dirname(name.rstrip("/")))].append(name)
        for owner, own in by_owner.items():
            found = self._ignored_in(owner, own)
            self._is_ignored |= {name: name in found for name in own}
        return {name for name in asked if self._is_ignored[asked[name]]}

    def ignored_under(self, folder: str) -> set[str]:
        """Lists the ignored files in a folder, which costs less than asking about each."""
        if (repository := repository_at(self.top)) is None:
            return set()
        found = repository.ignored_files(folder)
        for nested in [name for name in found if name.endswith("/")]:  # Git does not enter it.
            found += [self.name(file) for file in (self.top / nested).rglob("*")]
        return {*found}

    def allow(self, names: Iterable[str]) -> None:
        """Takes note of paths that git has just listed as not ignored, to spare asking again."""
        self._is_ignored |= dict.fromkeys(names, False)

    def expect_links(self, paths: Iterable[Path]) -> None:
        """Asks git at once about links that will be followed one by one, and their targets."""
        links = filter(os.path.islink, paths)
        ends = (end for link in links for end in (link, contained(self.top, link)) if end)
        with suppress(GitError):
            self.ignored(map(self.name, ends))

    def readable(self, paths: Iterable[str]) -> dict[str, Path]:
        """Gives the real file for each path from the top that exists and may be read."""
        targets = {}
        for path in paths:
            target = contained(self.top, self.top / path)
            if target and os.path.isfile(target):
                targets[path] = target
        names = {path: self.name(target) for path, target in targets.items()}
        try:
            private = self.ignored(names.values())
        except GitError:
            return {}
        return {path: target for path, target in targets.items() if names[path] not in private}

    def follow(self, link: Path) -> Path:
        """Gives what a link leads to. Raises FormatError if that may not be read through it.

        A clone also chooses what is ignored, so a file of another kind, such as `.env` behind
        `notes.md`, must be tracked. A link that is itself ignored did not come with the clone,
        and may lead anywhere inside.
        """
        target = contained(self.top, link)
        parent = contained(self.top, link.parent)
        if target is None or parent is None:
            raise FormatError("the link leads outside the repository")
        own, other = self.name(parent / link.name), self.name(target)
        try:
            private = self.ignored([own, other])
            if own in private:
                return target
            if other in private:
                raise FormatError("the link leads to what git ignores, which is private")
            is_alike = link.suffix.lower() == target.suffix.lower() or not target.is_file()
            repository = find_repository(target.parent)
            if repository and not is_alike and not repository.tracked(repository.relative(target)):
                raise FormatError("the link leads to an untracked file of another kind")
        except GitError as error:
            raise FormatError(f"git cannot say whether the link is safe: {error}") from None
        return target

    def _up_to_link(self, name: str) -> str:
        """Cuts a path after its first linked folder, since git refuses to look beyond one."""
        if not (folder := posixpath.dirname(name)):
            return name
        if folder not in self._links:
            above = self._up_to_link(folder)
            is_cut = above != folder or os.path.islink(f"{self.top}/{folder}")
            self._links[folder] = above if is_cut else None
        return self._links[folder] or name

    def _owner(self, folder: str) -> str:
        """Finds the submodule or nested repository that holds a folder. The top is empty."""
        if folder not in self._owners:
            if repository_at(self.top / folder):
                self._owners[folder] = folder
            else:
                self._owners[folder] = self._owner(posixpath.dirname(folder))
        return self._owners[folder]

    def _ignored_in(self, owner: str, names: list[str]) -> set[str]:
        if owner and self.ignored([owner]):
            return {*names}
        if (repository := repository_at(self.top / owner)) is None:
            return set()
        lead = f"{owner}/" if owner else ""
        return {lead + name for name in repository.ignored([n[len(lead) :] for n in names])}
