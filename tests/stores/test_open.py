from collections import Counter

import pytest

from engram_md import Draft, EngramError
from engram_md.index import catalog
from engram_md.stores import open as open_stores


def test_the_global_store_is_a_repository_read_with_the_project(project, store):
    mine = store.save(Draft("I indent with tabs.", topic_key="style/indent"), scope="global")
    assert mine.commit and project.dirty == ""
    assert "(global)" in store.recall("tabs or spaces to indent").text
    ours = store.save(Draft("This project indents with spaces.", topic_key="style/indent"))
    assert [hit.id for hit in store.search("indent")] == [ours.id]
    with pytest.raises(EngramError, match="never cross"):
        store.supersede(mine.id, ours.id)
    with pytest.raises(EngramError, match="never cross"):
        store.save(Draft("Text", depends_on=mine.id))
    assert mine.id not in store.folder.journal.uses()


@pytest.fixture
def looks(monkeypatch):
    """Counts the scans of a store's folder and the readings of settings."""
    counts = Counter()

    def counting(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: counts.update([name]) or real(*a))

    counting(catalog, "scan")
    counting(open_stores, "load_settings")
    return counts


def test_a_read_looks_once_and_a_save_once_more_under_the_lock(project, store, looks):
    project.write("pay.py", "MAX_RETRIES = 3\n")
    assert store.save("`MAX_RETRIES` is 3.").suggested_anchors
    assert looks == {"scan": 2, "load_settings": 2}
    looks.clear()
    assert store.recall("how many retries?").results
    assert looks == {"scan": 1, "load_settings": 1}


def test_a_view_does_not_change(project, store, clock):
    clock("2026-01-01")
    view = store.view()
    project.note("a", "Text.")
    project.write("memories/engram.toml", "stale_days = 5\n")
    clock("2027-01-01")
    assert (view.snapshot.cards, view.now.year, view.settings.stale_days) == ([], 2026, 90)
    later = store.view()
    assert (len(later.snapshot.cards), later.now.year, later.settings.stale_days) == (1, 2027, 5)
