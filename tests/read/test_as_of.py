import pytest

from engram_md import Draft, EngramError


def test_as_of_answers_from_history_and_changes_nothing(project, store):
    project.git("commit", "-q", "--amend", "--no-edit", date="2025-01-01")
    project.note("cache", "The cache is Memcached.", expires="2026-03-01")
    project.commit(date="2026-01-10")
    project.git("tag", "v1")
    project.note("cache", "The cache is Redis.")
    project.commit(date="2026-02-10")
    for when in ("2026-01-10", "2026-02-09", "v1", "HEAD~1"):
        for command in ("recall", "search", "show"):
            assert "Memcached" in project.run(command, "cache", "--as-of", when).stdout
    assert project.ids("search", "cache", "--as-of", "2020-01-01") == []
    assert "revision" in project.run("show", "cache", "--as-of", "--all", exit=2).stderr
    assert (store.folder.journal.uses(), project.dirty) == ({}, "")
    with store.as_of("v1") as past, pytest.raises(EngramError, match="cannot be changed"):
        past.forget("cache")


@pytest.mark.usefixtures("without_a_model", "new_year")
@pytest.mark.parametrize(
    "write",
    [
        lambda store: store.decay(force=True),
        lambda store: store.lint(fix=True),
        lambda store: store.observe("A note."),
        lambda store: store.update("a", Draft("New.")),
        lambda store: store.accept(store.proposals().proposals[0].id),
        lambda store: store.reject(store.proposals().proposals[0].id),
    ],
)
def test_the_past_cannot_be_written_to(project, store, write):
    project.note("a", "Text.", created="2020-01-01", title="Cache: Redis")
    project.commit(date="2020-01-01")
    project.save("rule", "Use tabs.")
    with store.as_of("HEAD") as past, pytest.raises(EngramError, match="earlier time"):
        write(past)
    assert (project.dirty, len(store.proposals().proposals)) == ("", 1)
