"""`index`: brings the index up to date now."""

from dataclasses import dataclass

from engram_md.memory.text import Json, counted
from engram_md.stores.open import OpenStores


@dataclass(frozen=True)
class IndexReport:
    memories: int
    passages: int
    embedded: int
    """This many passages had no cached embedding."""
    has_vectors: bool

    @property
    def text(self) -> str:
        how = f"{self.embedded:,} newly embedded" if self.has_vectors else "keywords only"
        sizes = f"{counted(self.memories, 'memory')} in {counted(self.passages, 'passage')}"
        return f"Indexed {sizes} ({how})."

    def to_json(self) -> Json:
        return dict(vars(self))


def build_index(stores: OpenStores, rebuild: bool) -> IndexReport:
    with stores.catalogs.lock:
        view = stores.view()
        snapshot = view.snapshot  # Without a store, this fails before the model is fetched.
        index = stores.index.load(view.snapshot, view.settings, view.caller, insist=True)
        if rebuild:
            stores.catalogs.discard()
            index.discard()
            view = stores.view()
            snapshot = view.snapshot
        before = index.embedded
        passages = view.with_corpus(lambda corpus: corpus.row_total)
        embedded = index.embedded - before
        return IndexReport(len(snapshot.cards), passages, embedded, bool(index.embedder))
