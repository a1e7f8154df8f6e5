import os
from collections import Counter

import pytest

from engram_md import Caller, Draft, EngramError, NotFoundError, open_store
from engram_md.index import catalog
from engram_md.index.search_index import SearchIndex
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


def test_another_caller_gets_the_same_global_store(project, store, tmp_path):
    mine = store.save(Draft("I indent with tabs."), scope="global")
    environ = {**os.environ, "ENGRAM_MD_HOME": str(tmp_path / "elsewhere")}
    other = store.for_caller(Caller(project.root, environ))
    assert [hit.id for hit in other.list()] == [mine.id]


def test_show_says_nothing_of_a_package_that_was_not_asked_about(project):
    project.note("a", "Routes are plural.", id="aaaa1111")
    project.write("web/memories/b.md", "---\nid: bbbb2222\n---\nButtons are blue.\n")
    project.write("web/memories/engram.toml", "bogus = 1\n")
    project.commit()
    warnings = []
    with open_store(project.memories, Caller(project.root, warn=warnings.append)) as store:
        store.show("aaaa1111")
        assert warnings == []
        store.show("bbbb2222")
        store.show("bbbb2222")
    assert ["bogus" in warning for warning in warnings] == [True]


def test_index_fetches_no_model_where_there_is_no_store(tmp_path, monkeypatch):
    monkeypatch.setattr(SearchIndex, "load", lambda *a, **k: pytest.fail("it loaded the model"))
    with open_store(None, Caller(tmp_path)) as store, pytest.raises(NotFoundError):
        store.index(rebuild=True)
