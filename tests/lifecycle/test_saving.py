import os

import pytest

from engram_md import Approval, Draft, EngramError

YES = Approval(yes=True)


def everything_written(project):
    files = (file for file in project.root.rglob("*") if file.is_file())
    return b"".join(file.read_bytes() + os.fsencode(file.name) for file in files)


def test_save_takes_a_flag_for_each_field(project, clock):
    clock("2026-03-02T10:00:00Z")
    base = project.save("Queues are durable.")
    saved = project.save(
        "decision", "Retry three times.", "--title", "Retries #41: why", "--priority", 8,
        "--tag", "a,b", "--expires", "2h", "--depends-on", base[:5], "--anchor", "app.py",
        "--role", "ops", "--pinned", "--pr", 12,
    )  # fmt: skip
    shown = project.json("show", saved)
    assert (shown["type"], shown["title"], shown["importance"]) == (
        "decision",
        "Retries #41: why",
        0.8,
    )
    assert (shown["tags"], shown["depends_on"], shown["prs"]) == (["a", "b"], [base], ["12"])
    assert shown["expires"] == "2026-03-02T12:00:00Z"


def test_text_comes_from_stdin_or_a_file_with_front_matter(project):
    assert "[mem:" in project.run("save", stdin="From a pipe.").stdout
    file = project.write("note.md", "---\ntype: error\nowner: ops\n---\nText".encode("utf-16"))
    shown = project.json("show", project.save("--file", file), "--full")
    assert (shown["type"], shown["extra"], shown["body"]) == ("error", {"owner": "ops"}, "Text")


@pytest.mark.parametrize(
    "flags",
    [["--importance", "11"], ["--expires", "03/04/2026"], ["--check", "("], ["--file", "app.py"]],
)
def test_a_bad_argument_writes_nothing(project, flags):
    project.run("save", "Text", *flags, exit=2)
    assert project.dirty == ""


def test_a_topic_key_updates_in_place_and_a_repeat_changes_nothing(project, store):
    first = store.save(Draft("The cache is Memcached.", topic_key="arch/cache", tags="infra"))
    second = store.save(Draft("The cache is Redis.", topic_key="Arch/Cache"))
    assert (second.outcome, second.id, second.path) == ("updated", first.id, first.path)
    assert store.show(first.id).memory.tags == ("infra",)
    project.commit()
    assert store.save(Draft("The cache is Redis.", topic_key="arch/cache")).outcome == "unchanged"
    assert store.save("The cache  is Redis.\n").outcome == "unchanged"
    assert project.dirty == ""
    assert (
        store.save(Draft("Ours is Valkey.", topic_key="arch/cache", namespace="web")).id != first.id
    )


def test_similar_memories_are_reported_and_left_alone(project, store):
    old = store.save("The API allows 100 requests a minute for each client.")
    project.commit()
    reworded = store.save("For each client, the API allows 100 requests per minute.")
    assert (reworded.related[0].id, reworded.related[0].kind) == (old.id, "possible_duplicate")
    changed = store.save("The API allows 500 requests a minute for each client.")
    assert {related.kind for related in changed.related} == {"possible_conflict"}
    assert project.git("diff") == ""
    assert len(store.list()) == 3


def test_any_title_or_key_gives_a_distinct_portable_file_inside_the_store(project, store):
    names = [
        "🔥",
        "🧊",
        "aux",
        "why?",
        "why",
        "x" * 300,
        "../../out",
        "/etc/x",
        "C:\\x",
        "inbox/a",
        "a.",
        ".git/x",
    ]
    for name in names:
        store.save(Draft(f"Titled {name}", title=name))
        store.save(Draft(f"Keyed {name}", topic_key=name))
    paths = [hit.path for hit in store.list()]
    assert len({path.lower() for path in paths}) == 2 * len(names)
    parts = {part for path in paths for part in path.split("/")}
    assert all(
        part.isascii() and len(part) < 80 and not set(part) & set('<>:"\\|?*') for part in parts
    )
    assert not {"aux.md", "..", "inbox"} & parts
    assert all(line[3:].startswith("memories/") for line in project.dirty.splitlines())


@pytest.mark.skipif(os.name == "nt", reason="making links needs a privilege")
@pytest.mark.parametrize(
    ("link", "draft"), [("topics", Draft("x", topic_key="a")), ("inbox", Draft("x", "rule"))]
)
def test_a_link_never_leads_a_write_outside(project, store, tmp_path, link, draft):
    (tmp_path / "outside").mkdir()
    (project.memories / link).symlink_to(tmp_path / "outside")
    with pytest.raises(EngramError, match="outside"):
        store.save(draft)
    assert not list((tmp_path / "outside").iterdir())


def test_secrets_reach_neither_disk_nor_git_nor_output(project):
    url = "postgres://app:hunter2@db"
    results = [
        project.run(
            "save", f"Use {url} <private>salary</private>", "--title", url, "--tag", url, "--commit"
        ),
        project.run("save", "rule", f"Never share {url}"),
        project.run("observe", stdin=f"Saw {url}"),
        project.run("recall", url),
    ]
    assert "password in a URL" in results[0].stderr
    traces = everything_written(project).decode("latin-1") + project.git("log", "-p")
    traces += "".join(result.output for result in results)
    assert "hunter2" not in traces and "salary" not in traces


def test_branches_that_add_different_memories_merge_and_one_topic_meets(project, store):
    for branch in ("one", "two"):
        project.git("switch", "-qc", branch, "main")
        project.memories.mkdir(exist_ok=True)
        store.save(Draft(f"Said on {branch}.", title="The same title"))
        store.save(Draft(f"Chosen on {branch}.", topic_key="shared"))
        project.commit()
    project.git("merge", "one", check=False)
    assert project.git("diff", "--name-only", "--diff-filter=U") == "memories/topics/shared.md"


def test_supersession_points_both_ways_pins_ids_and_has_no_cycles(project, store):
    file = project.write("memories/old.md", "We use MySQL.\r\n")
    [old] = store.list()
    middle = store.save(Draft("We use Postgres.", supersedes=old.id))
    assert middle.superseded == [old.id]
    assert file.read_bytes().startswith(f"---\r\nid: {old.id}\r\nstatus: superseded\r\n".encode())
    new = store.save("We use CockroachDB.")
    store.supersede(middle.id, new.id)
    assert store.supersede(middle.id, new.id).outcome == "unchanged"
    for older in (old.id, new.id):
        with pytest.raises(EngramError, match=r"cycle|itself"):
            store.supersede(new.id, older)
    expanded = store.expand(f"See [mem:{old.id}] and [mem:nothing].").text
    assert f"superseded by [mem:{new.id}]: We use CockroachDB." in expanded
    assert "[mem:nothing] (not found)" in expanded
    store.restore(old.id)
    assert {hit.id for hit in store.list()} == {old.id, new.id}


def test_forget_keeps_the_file_until_it_is_purged(project, store):
    saved = store.save("The cache is Redis.")
    store.forget(saved.id)
    assert not store.search("cache")
    assert store.show(saved.id).memory.status == "retracted"
    assert store.restore(saved.id).outcome == "updated"
    assert store.search("cache")
    store.forget(saved.id, purge=True)
    assert project.dirty == ""
    assert "Redis" in store.history(saved.id).text


def test_feedback_moves_confidence_and_three_negatives_retract(store):
    saved = store.save(Draft("The cache is Redis.", confidence=0.55))
    seen = []
    for signal in ("positive", "negative", "negative", "negative"):
        store.feedback(saved.id, signal)
        memory = store.show(saved.id).memory
        seen.append((memory.confidence, memory.status))
    assert seen == [(0.7, "active"), (0.5, "active"), (0.3, "active"), (0.1, "retracted")]


def test_update_changes_only_what_it_is_given(project, clock):
    clock("2026-03-02T10:00:00Z")
    text = (
        "---\n# mine\nid: a\nTitle: '[STALE] Cache'  # note\nlevel: x\nowner: 007\n---\n\nBody  \n"
    )
    file = project.write("memories/a.md", text)
    project.run("update", "a", "--level", "")
    stamped = text.replace("007\n", "007\nupdated: 2026-03-02T10:00:00Z\n")
    assert file.read_text() == stamped.replace("level: x\n", "").replace("[STALE] ", "")


def test_a_file_that_cannot_be_read_or_told_apart_is_never_rewritten(project):
    project.write("memories/topics/a.md", "---\ntopic_key: a\ntopic_key: a\n---\n")
    project.note("one", "Text", id="same")
    project.note("two", "Text", id="same")
    project.commit()
    project.save("New", "--topic-key", "a")
    assert "share the id" in project.run("forget", "same", exit=1).stderr
    assert project.git("diff") == ""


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
    assert mine.id not in store.workspace.main.journal.uses()


def test_a_secret_that_only_its_key_marks_is_removed(project):
    result = project.run("save", stdin="---\ndb: {password: S3cr3tPass99}\n---\nText")
    assert "credential" in result.stderr
    assert b"S3cr3t" not in everything_written(project)


def test_saving_a_retired_file_does_not_revive_it(project):
    assert "import" in project.run("save", stdin="---\nstatus: rejected\n---\nText", exit=1).stderr


def test_new_text_on_a_topic_drops_what_was_about_the_old(store):
    saved = store.save(Draft("a:\nb: 1", summary="Flat", topic_key="k"))
    store.feedback(saved.id, "negative")
    store.save(Draft("a:\n  b: 1", topic_key="k"))
    memory = store.show("k").memory
    assert (memory.body, memory.negatives, memory.confidence) == ("a:\n  b: 1", 0, 0.5)
    assert memory.summary != "Flat"


def test_an_anchor_is_stored_from_the_top_of_the_repository(project, monkeypatch):
    file = project.write("src/a.py", "def f(): pass\n")
    monkeypatch.chdir(file.parent)
    with project.open() as store:
        saved = store.save(Draft("Text", anchors=["a.py#f", str(file), "app.py"]))
        assert store.show(saved.id).memory.anchors == ("src/a.py#f", "src/a.py", "app.py")


def test_new_text_on_a_stale_untitled_topic_gives_a_new_title(project, store, clock):
    clock("2026-01-01")
    store.save(Draft("The cache is Memcached.", "decision", topic_key="cache"))
    project.commit(date="2026-01-01")
    clock("2026-06-01")
    project.run("decay")
    assert store.show("cache").memory.title.startswith("[STALE]")
    store.save(Draft("The cache is Redis.", topic_key="cache"))
    assert store.show("cache").memory.title == "The cache is Redis."


def test_text_may_start_with_a_dash(project):
    saved = project.save("fact", "- one\n- two", "--title", "- a list")
    shown = project.json("show", saved, "--full")
    assert (shown["title"], shown["body"]) == ("- a list", "- one\n- two")
