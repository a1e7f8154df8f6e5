"""Records in each written memory the code that it vouches for, by which drift is judged."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from engram_md.code.claims import claims_of
from engram_md.code.stamps import stamp_text, words_of
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope
from engram_md.memory.parse import parse
from engram_md.memory.patch import patch
from engram_md.repo.folder import Folder


class Restated(NamedTuple):
    """This is a file whose `updated` moves."""

    path: str
    before: bytes | None
    """It is None for a memory that is new or confirmed, and so has no drift to keep."""
    after: bytes


def stamped(
    folder: Folder, files: Sequence[Restated], warn: Callable[[str], None]
) -> dict[str, bytes]:
    """Gives the files with their fingerprints, by path.

    An edit that does not change what a memory says leaves its drift as it was.
    """
    memories = {file.path: parse(file.after, file.path).memory for file in files}
    about_code = {
        path: memory
        for path, memory in memories.items()
        if folder.scope is Scope.PROJECT and (memory.anchors or claims_of(memory))
    }
    olds = {f.path: parse(f.before, f.path).memory for f in files if f.before is not None}
    texts = _stamp_texts(folder, about_code, olds, warn) if about_code else {}
    return {
        file.path: patch(file.after, {"fingerprint": texts.get(file.path)})
        for file in files
        if file.path in texts or memories[file.path].fingerprint
    }


def _on_disk(folder: Folder, paths: Sequence[str]) -> list[Memory]:
    return [parse(data, path).memory for path in paths if (data := folder.read(path))]


def _stamp_texts(
    folder: Folder, news: dict[str, Memory], olds: dict[str, Memory], warn: Callable[[str], None]
) -> dict[str, str]:
    from engram_md.code.drift import DriftChecker

    same = [path for path in news if path in olds and words_of(olds[path]) == words_of(news[path])]
    fresh = sorted({*news}.difference(same))
    with closing(DriftChecker(folder)) as code:
        stamps = [
            *code.kept_stamps([(olds[path], news[path]) for path in same]),
            *code.stamps([news[path] for path in fresh]),
        ]
        if not code.tree.is_whole:
            paths = [*same, *fresh]
            earlier = _on_disk(folder, paths)
            seen, stamps = stamps, code.unseen_kept([news[p] for p in paths], stamps, earlier)
            restated = {old.path for old in earlier}.intersection(fresh)
            if any(p in restated and a != b for p, a, b in zip(paths, seen, stamps, strict=True)):
                warn("some of the code is not checked out, so any drift in that part stays")
        for anchor in code.gone(text for new in news.values() for text in new.anchors):
            warn(f"the anchor {anchor} names nothing in the repository")
    return {
        path: stamp_text(news[path], stamp.fingerprints, stamp.marks)
        for path, stamp in zip([*same, *fresh], stamps, strict=True)
        if stamp.fingerprints or stamp.marks
    }
