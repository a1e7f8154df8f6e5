"""The files are the truth: whatever happens to them shows in the next answer."""

import os
import shutil

import pytest

import engram_md


@pytest.fixture(params=["scanning", "watching"])
def live(request, project):
    """One store that stays open, as a server's does."""
    project.note("cache", "The cache is Redis.")
    project.commit()
    with project.open() as store:
        if request.param == "watching":
            store.watch()
        store.search("cache")
        yield store


def found(store, query):
    return [hit.path for hit in store.search(query)]


def test_an_edit_shows_even_with_the_same_size_and_time(project, live):
    file = project.memories / "cache.md"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"Redis", b"Riaks"))
    if os.name == "posix":
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Riaks" in live.recall("cache").text


def test_files_and_folders_that_come_move_and_go(project, live):
    project.write("memories/a/b/queue.md", "The queue is RabbitMQ.")
    assert found(live, "rabbitmq") == ["a/b/queue.md"]
    (project.memories / "a").rename(project.memories / "c")
    assert found(live, "rabbitmq") == ["c/b/queue.md"]
    project.write("memories/c/b/queue.md", "The queue is Kafka.")
    assert "Kafka" in live.recall("queue").text
    shutil.rmtree(project.memories / "c")
    assert found(live, "kafka") == []


def test_a_branch_switch_shows_and_embeds_nothing_twice(project, live):
    project.git("switch", "-qc", "other")
    project.git("rm", "-q", "memories/cache.md")
    project.note("queue", "The queue is RabbitMQ.")
    project.commit()
    assert live.index().embedded == 1
    project.git("switch", "-q", "main")
    assert live.index().embedded == 0
    assert [hit.id for hit in live.list()] == ["cache"]


def test_one_edit_to_a_long_memory_embeds_one_passage(project, live):
    parts = [f"## Part {n}\n\n" + f"Paragraph number {n} says something. " * 8 for n in range(9)]
    project.note("long", "\n\n".join(parts), title="Long")
    assert live.index().embedded == 9
    project.note("long", "\n\n".join(parts).replace("number 4", "figure 4"), title="Long")
    assert live.index().embedded == 1


def test_reading_leaves_the_tree_clean(project, live):
    live.recall("cache")
    live.show("cache")
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_a_derived_id_follows_renames_and_is_not_reused(project, store):
    project.write("memories/old.md", "We deploy with Nomad, and have for years.\n")
    project.commit()
    [first] = store.list()
    (project.memories / "old.md").rename(project.memories / "new.md")
    assert store.show(first.id).memory.path == "new.md"
    project.commit()
    project.git("mv", "memories/new.md", "memories/newer.md")
    project.commit()
    project.write("memories/old.md", "Something else entirely.")
    shutil.rmtree(project.root / ".git" / "engram-md", ignore_errors=True)
    with project.open() as fresh:
        assert fresh.show(first.id).memory.path == "newer.md"
        assert len({hit.id for hit in fresh.list()}) == 2


def test_what_is_not_a_memory_is_left_out(project, store):
    for path in ("README.md", "inbox/a.md", ".hidden/a.md", "a.txt", "sub/README.md", "B.MD"):
        project.write(f"memories/{path}", "Text")
    assert {hit.path for hit in store.list()} == {"sub/README.md", "B.MD"}


def test_a_bad_file_is_named_and_stops_no_other(project):
    project.note("good", "The cache is Redis.")
    project.write("memories/bad.md", "---\nid: a\nid: b\n---\n")
    result = project.run("search", "cache")
    assert "good" in result.stdout
    assert "bad.md:3:" in result.stderr
    status = project.json("status")
    assert (status["memories"], status["problems"][0]["line"]) == (1, 3)


@pytest.mark.skipif(os.name == "nt", reason="making links needs a privilege")
def test_a_link_never_leads_a_read_out_of_the_repository(project, tmp_path, store):
    (tmp_path / "private.md").write_text("The vault code")
    project.write("docs/note.md", "Linked from inside")
    (project.memories / "out.md").symlink_to(tmp_path / "private.md")
    (project.memories / "folder").symlink_to(tmp_path)
    (project.memories / "git.md").symlink_to(project.root / ".git" / "config")
    (project.memories / "in.md").symlink_to("../docs/note.md")
    assert [hit.path for hit in store.list()] == ["in.md"]
    assert {p.path for p in store.status().problems} == {"out.md", "folder", "git.md"}
    shutil.rmtree(project.memories)
    project.memories.symlink_to(tmp_path)
    with pytest.raises(engram_md.EngramError, match="outside the repository"):
        engram_md.open_store()


def test_a_real_conflict_inside_a_code_block_is_named_and_not_served(project, store):
    def say(port):
        project.note("run", f"Start it:\n\n```sh\nserve --port {port}\n```")
        project.commit()

    say(1)
    project.git("switch", "-qc", "other")
    say(2)
    project.git("switch", "-q", "main")
    say(3)
    project.git("merge", "other", check=False)
    assert [(problem.path, problem.line) for problem in store.status().problems] == [("run.md", 7)]
    assert not store.list()
