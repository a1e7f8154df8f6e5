"""Finds the commit that made each memory say what it says. Its code is what the author saw."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from engram_md.code.answer_cache import Answers
from engram_md.code.stamps import statement
from engram_md.errors import EngramError, FormatError
from engram_md.memory.document import is_text
from engram_md.memory.fields import Memory
from engram_md.prose import without_comments
from engram_md.repo.folder import Folder, path_from
from engram_md.repo.git import Repository, repository_at
from engram_md.repo.later import later_version
from engram_md.repo.renames import versions_of


def stated_in(
    folder: Folder, answers: Answers, memories: Sequence[Memory], start: str | None
) -> dict[str, str]:
    """Gives each committed memory's commit, by path. `start` is the commit that they are from."""
    if not (memories and (repository := folder.code_repository)):
        return {}
    moment = start or (*repository.stamp(), *(folder.repository or repository).stamp())
    about = "stated in", bool(start), repository.is_shallow
    questions = {memory.path: (about, memory.path, statement(memory)) for memory in memories}
    known = {path: answers.get(question) or ("", None) for path, question in questions.items()}
    found = {path: commit for path, (commit, when) in known.items() if when == moment}
    if len(found) < len(known):
        # Most commits change no memory, and then the history need not be read again.
        earlier = {path: commit for path, (commit, _) in known.items() if commit}
        if earlier and repository.are_ancestors({*earlier.values()}, start or "HEAD"):
            found |= earlier
        for owner, own in _by_repository(folder, repository, memories).items():
            with suppress(EngramError):
                commits = _from_history(
                    folder, owner, [m for m in own if m.path not in found], start
                )
                found |= commits if owner == repository else _lined_up(commits, owner, repository)
        for path, question in questions.items():
            answers.put(question, (found.get(path, ""), moment))
    return {path: commit for path, commit in found.items() if commit}


def _by_repository(
    folder: Folder, project: Repository, memories: Sequence[Memory]
) -> dict[Repository, list[Memory]]:
    """A store may be a repository of its own, which then has the history of its files."""
    homes = {memory.home for memory in memories}
    owners = {home: repository_at((folder.root / home).resolve()) or project for home in homes}
    found = defaultdict(list)
    for memory in memories:
        found[project if memory.is_included else owners[memory.home]].append(memory)
    return found


def _lined_up(commits: dict[str, str], store: Repository, project: Repository) -> dict[str, str]:
    """Replaces each commit of the store by the project's of that time."""
    then = {commit: project.commit_at(store.commit_time(commit)) for commit in {*commits.values()}}
    return {path: then[commit] or "" for path, commit in commits.items()}


def _from_history(
    folder: Folder, repository: Repository, memories: Sequence[Memory], start: str | None
) -> dict[str, str]:
    from engram_md.memory.conversion import as_converted
    from engram_md.memory.parse import parse

    if not (memories and (head := start or repository.tip())):
        return {}
    names = {m.file: path_from(repository.root, folder.root, m.file) for m in memories}
    parts = {path_from(repository.root, folder.root, part) for part in {*map(_part_of, memories)}}
    tree = repository.tree(head, *sorted(parts))
    may_have_moved = not start and any(name not in tree for name in names.values())
    lives = versions_of(repository, head, [*names.values()], may_have_moved, sorted(parts))
    blobs = repository.blobs(step.change.blob for steps in lives.values() for step in steps)

    @lru_cache(maxsize=256)
    def version(blob: str, path: str) -> Memory:
        data = blobs[blob]
        if not is_text(data):  # To convert a file does not restate it.
            data = as_converted(data, later_version(folder, names[path], start))
        return parse(data, path).memory

    def says_the_same(memory: Memory, blob: str) -> bool:
        with suppress(FormatError, KeyError):
            then = version(blob, memory.file)
            if memory.is_included:
                return _has_the_words(then, memory)
            return statement(then) == statement(memory)
        return False

    found = {}
    for memory in memories:
        steps = lives[names[memory.file]]
        # A merge may have dropped the newest commit's version in favour of the other side's.
        kept = (n for n, (_, change) in enumerate(steps) if tree.get(change.path) == change.blob)
        first = next(kept, 0)
        for step in steps[first:]:
            if not says_the_same(memory, step.change.blob):
                break
            found[memory.path] = step.commit.sha
    return found


def _part_of(memory: Memory) -> str:
    """Gives the folder or file whose history has the memory's, as a path from the store."""
    if not memory.is_included:
        return memory.home or "."
    folder = posixpath.dirname(memory.file)
    is_at_top = posixpath.basename(folder) in ("", "..")
    return memory.file if memory.path != memory.file or is_at_top else folder


def _has_the_words(file: Memory, included: Memory) -> bool:
    """Compares an included memory with a file by its words, since a reader has reshaped it."""
    if included.path == included.file:
        return _words(without_comments(file.body)) == _words(included.body)
    return set(_words(included.body)) <= set(_words(file.body))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
