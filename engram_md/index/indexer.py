"""Keeps the segments in step with a snapshot, embedding and indexing only what is new."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from engram_md.caller import Progress
from engram_md.errors import ConflictError
from engram_md.index.analyzer import Languages
from engram_md.index.cards import Card, DamagedError, Searched, index_key, searched_texts, text_key
from engram_md.index.catalog import STATE_NAME, Stage
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Embedder
from engram_md.index.embeddings import Embeddings
from engram_md.index.segments import DRAFT_SUFFIX, SUFFIX, Segment, build_draft, build_segment
from engram_md.index.snapshot import Snapshot
from engram_md.repo.caches import mark_caches_used, remove_unused_caches
from engram_md.repo.files import is_disk_full, replace_file
from engram_md.repo.state import hold_lock, hold_lock_if_free

SEGMENT_ROWS = 16_384
WAIT_SECONDS = 1800  # A first index of 100,000 memories takes minutes.
# Segments under each of these sizes are merged once there are _CROWD of them, so a row is
# rewritten a few times in all, and a query never opens many.
_TIERS = (64, 512, 4096)
_CROWD = 6
LARGE_BACKLOG = 200
"""Up to this many passages are never deferred, as an answer from drafts embeds 100 itself."""
SLICE = 64
"""One step through a backlog embeds this many passages, in half the time of a cold recall."""
_SLICE_ROWS = 4096  # That it indexes, where the embeddings are there already, as in a new worktree.


class Indexer:
    def __init__(
        self, state: Path, shared_state: Path, embedder: Embedder | None, languages: Languages
    ) -> None:
        self.languages = languages
        self.embedder = embedder
        self.embedded = 0
        """This object has had to embed this many passages."""
        self._state = state
        mark_caches_used(state)
        name = "+".join([embedder.name if embedder else "keywords", *languages])
        self._folder = state / STATE_NAME / name
        self._drafts = self._folder.with_name(name + "-drafts")
        self._embeddings = Embeddings(shared_state, embedder.name) if embedder else None
        self._segments: dict[str, Segment] = {}
        self._unsaved: dict[str, Segment] = {}
        """The disk had no room for these segments."""
        self._drafted: dict[str, Segment] = {}
        self._corpus: Corpus | None = None

    @property
    def backlog(self) -> int:
        """Counts the passages that the last corpus had only in drafts."""
        return corpus.backlog if (corpus := self._corpus) else 0

    def corpus(
        self,
        snapshot: Snapshot,
        progress: Progress,
        warn: Callable[[str], None],
        may_defer: bool = False,
    ) -> Corpus:
        """With `may_defer`, a large backlog gets drafts, and only a slice of it is indexed."""
        if self._corpus and self._corpus.snapshot is snapshot and (may_defer or not self.backlog):
            return self._corpus
        self._corpus = None
        corpus = self._open(snapshot)
        if may_defer and _passages(corpus.missing()) > LARGE_BACKLOG:
            corpus = self._deferring(corpus)
        elif corpus.missing():
            with ExitStack() as stack:
                lock = hold_lock(self._state / "index.lock", WAIT_SECONDS, "indexing", warn)
                with suppress(OSError):  # No room even for the lock, which only saves work.
                    stack.enter_context(lock)
                corpus = self._extend(self._open(snapshot), progress)
        self._corpus = corpus
        return corpus

    def index_a_slice(self, snapshot: Snapshot) -> None:
        """Indexes one more slice of the backlog, if there is any and no other process is at it."""
        corpus = self._open(snapshot)
        self._corpus = self._deferring(corpus) if corpus.missing() else corpus

    def discard(self) -> None:
        for folder in (self._folder, self._drafts):
            shutil.rmtree(folder, ignore_errors=True)
        self._segments, self._unsaved, self._drafted, self._corpus = {}, {}, {}, None
        if self._embeddings:
            self._embeddings.discard()

    def close(self) -> None:
        if self._embeddings:
            self._embeddings.close()

    def _open(self, snapshot: Snapshot) -> Corpus:
        self._segments = self._unsaved | _read(self._folder.glob("*" + SUFFIX), self._segments)
        return self._joined(snapshot)

    def _joined(self, snapshot: Snapshot, drafts: Iterable[Segment] = ()) -> Corpus:
        segments = [*drafts, *self._segments.values()]
        return Corpus(snapshot, segments, self.embedder, self._embeddings, self.languages)

    def _deferring(self, corpus: Corpus) -> Corpus:
        """Never waits for another process, which may be indexing the whole backlog."""
        snapshot = corpus.snapshot
        self._drafted = _read(self._drafts.glob("*" + DRAFT_SUFFIX), self._drafted)
        drafted = {key for draft in self._drafted.values() for key in draft.keys}
        new = [card for card in corpus.missing() if card.index_key not in drafted]
        with hold_lock_if_free(self._state / "index.lock") as is_free:
            if is_free:
                waiting = sorted(corpus.missing(), key=lambda card: card.index_key in drafted)
                # Reading and drafting that much is work enough for one answer.
                most = 0 if _passages(new) > LARGE_BACKLOG else SLICE
                if ready := self._embed_slice(snapshot, waiting, most):
                    later = {card.index_key for card in waiting[ready:]}
                    later -= {card.index_key for card in waiting[:ready]}
                    corpus = self._extend(self._open(snapshot), lambda *_: None, later)
        if not (missing := corpus.missing()):
            return corpus
        for batch in _batches(snapshot, [c for c in missing if c.index_key not in drafted]):
            path = self._drafts / (os.urandom(8).hex() + DRAFT_SUFFIX)
            draft = build_draft(batch, self.languages)
            self._drafted[path.name] = Segment(path, draft)
            with suppress(OSError):  # It only saves the next command from drafting again.
                replace_file(path, draft)
        return self._joined(snapshot, self._drafted.values())

    def _embed_slice(self, snapshot: Snapshot, cards: Sequence[Card], most: int) -> int:
        """Embeds at most `most` passages. Says how many of the first cards then lack none."""
        wanted: dict[bytes, str] = {}
        ready = rows = 0
        for card in cards:
            if self._embeddings:
                texts = _meanings(*_batches(snapshot, [card]))
                wanted |= {key: texts[key] for key in self._embeddings.lacking(texts)}
            if len(wanted) > most or rows >= _SLICE_ROWS:
                break
            ready, rows = ready + 1, rows + card.searched
        if self.embedder and self._embeddings:
            self.embedded += self._embeddings.add(dict([*wanted.items()][:most]), self.embedder)
        return ready

    def _extend(self, corpus: Corpus, progress: Progress, later: Collection[bytes] = ()) -> Corpus:
        """Indexes what is missing, but for the texts whose keys are left for `later`."""
        if not corpus.missing():  # Another process did it while this one waited.
            return corpus
        snapshot = corpus.snapshot
        spent = _to_rewrite([*self._segments.values()], corpus.live_rows_by_segment())
        kept = [segment for segment in self._segments.values() if segment not in spent]
        missing = (Corpus(snapshot, kept, None, None) if spent else corpus).missing()
        missing = [card for card in missing if card.index_key not in later]
        done, total = 0, _passages(missing)
        for batch in _batches(snapshot, missing):
            self._embed(batch, done, total, progress)
            self._keep(build_segment(batch, self._embeddings, self.languages))
            done += sum(map(len, batch.values()))
            progress(Stage.INDEXING, min(done, total - 1), total)
        progress(Stage.INDEXING, total, total)
        self._tidy(spent)
        if not later:
            shutil.rmtree(self._drafts, ignore_errors=True)
            self._drafted = {}
        return self._open(snapshot)

    def _keep(self, segment: bytes) -> None:
        path = self._folder / (os.urandom(8).hex() + SUFFIX)
        try:
            replace_file(path, segment)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self._unsaved[path.name] = Segment(path, segment)

    def _embed(
        self, batch: dict[bytes, list[Searched]], done: int, total: int, progress: Progress
    ) -> None:
        if self.embedder and self._embeddings:
            self.embedded += self._embeddings.add(
                _meanings(batch),
                self.embedder,
                lambda n: progress(Stage.INDEXING, min(done + n, total - 1), total),
            )

    def _tidy(self, spent: Sequence[Segment]) -> None:
        """Removes merged segments, what an interrupted run left, and caches that nobody uses."""
        unwanted = {segment.path for segment in spent}
        unwanted |= {path for path in self._folder.glob("*") if path.suffix != SUFFIX}
        remove_unused_caches(self._state)
        for path in unwanted:
            self._unsaved.pop(path.name, None)
            with suppress(OSError):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _read(paths: Iterable[Path], known: dict[str, Segment]) -> dict[str, Segment]:
    segments = {}
    for path in sorted(paths):
        try:
            segments[path.name] = known.get(path.name) or Segment(path, path.read_bytes())
        except DamagedError:
            path.unlink(missing_ok=True)
        except FileNotFoundError:  # Another process merged it away just now.
            continue
    return segments


def _passages(cards: Iterable[Card]) -> int:
    return sum(card.searched for card in cards)


def _meanings(*batches: dict[bytes, list[Searched]]) -> dict[bytes, str]:
    passages = (passage for batch in batches for found in batch.values() for passage in found)
    return {text_key(passage.meaning): passage.meaning for passage in passages}


def _to_rewrite(segments: Sequence[Segment], live_rows: Sequence[int]) -> list[Segment]:
    """Picks the segments to write again with the new memories: mostly dead, or small and many."""
    pairs = list(zip(segments, live_rows, strict=True))
    spent = [segment for segment, live in pairs if 2 * live < len(segment)]
    for low, high in zip((0, *_TIERS), _TIERS, strict=False):
        tier = [s for s, live in pairs if low <= live < high and s not in spent]
        if len(tier) >= _CROWD:
            spent += tier
    return spent


def _batches(snapshot: Snapshot, cards: Sequence[Card]) -> Iterator[dict[bytes, list[Searched]]]:
    batch: dict[bytes, list[Searched]] = {}
    rows = 0
    for card in cards:
        with suppress(ConflictError):  # Changed since the snapshot; the next one will have it.
            texts = searched_texts(snapshot.load(card))
            batch[index_key(texts)] = texts
            rows += len(texts)
        if rows >= SEGMENT_ROWS:
            yield batch
            batch, rows = {}, 0
    if batch:
        yield batch
