"""The commit that made each memory say what it says. Its code is what the author saw."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from engram_md.code.answers import Answers
from engram_md.code.stamps import statement
from engram_md.errors import EngramError, FormatError
from engram_md.memory.document import is_text
from engram_md.memory.fields import Memory
from engram_md.repo.folder import Folder
from engram_md.repo.later import later_version
from engram_md.repo.renames import versions_of


def stated_in(
    folder: Folder, answers: Answers, memories: Sequence[Memory], start: str | None
) -> dict[str, str]:
    """By path, unless it is uncommitted. `start` is the commit that they are from, if any."""
    if not (memories and (repository := folder.repository)):
        return {}
    moment = start or repository.stamp()
    about = "stated in", bool(start), repository.is_shallow
    questions = {memory.path: (about, memory.path, statement(memory)) for memory in memories}
    known = {path: answers.get(question) or ("", None) for path, question in questions.items()}
    found = {path: commit for path, (commit, when) in known.items() if when == moment}
    if len(found) < len(known):
        # Most commits change no memory, and then the history need not be read again.
        earlier = {path: commit for path, (commit, _) in known.items() if commit}
        if earlier and repository.are_ancestors({*earlier.values()}, start or "HEAD"):
            found |= earlier
        with suppress(EngramError):
            found |= _from_history(folder, [m for m in memories if m.path not in found], start)
        for path, question in questions.items():
            answers.put(question, (found.get(path, ""), moment))
    return {path: commit for path, commit in found.items() if commit}


def _from_history(folder: Folder, memories: Sequence[Memory], start: str | None) -> dict[str, str]:
    from engram_md.memory.conversion import as_converted
    from engram_md.memory.parse import parse

    repository = folder.repository
    if not (memories and repository and (head := start or repository.resolve())):
        return {}
    parts = sorted({_part_of(folder, memory) for memory in memories})
    lives = versions_of(folder, head, [memory.file for memory in memories], not start, parts)
    blobs = repository.blobs(step.change.blob for steps in lives.values() for step in steps)
    tree = repository.tree(head, *parts)

    @lru_cache(maxsize=256)
    def version(blob: str, path: str) -> Memory:
        data = blobs[blob]
        if not is_text(data):  # To convert a file does not restate it.
            data = as_converted(data, later_version(folder, folder.from_top(path), start))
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
        steps = lives[memory.file]
        # A merge may have dropped the newest commit's version in favour of the other side's.
        kept = (n for n, (_, change) in enumerate(steps) if tree.get(change.path) == change.blob)
        first = next(kept, 0)
        for step in steps[first:]:
            if not says_the_same(memory, step.change.blob):
                break
            found[memory.path] = step.commit.sha
    return found


def _part_of(folder: Folder, memory: Memory) -> str:
    """The folder or file whose history has the memory's."""
    if not memory.is_included:
        return folder.from_top(memory.home)
    path = folder.from_top(memory.file)
    return path if memory.path != memory.file else posixpath.dirname(path) or path


def _has_the_words(file: Memory, included: Memory) -> bool:
    """A reader has reshaped it, so it cannot be compared with an older file field by field."""
    if included.path == included.file:
        return file.body == included.body
    return set(re.findall(r"\w+", included.body)) <= set(re.findall(r"\w+", file.body))
