import os

import pytest

from engram_md import Draft, EngramError
from tests.statements import EVENTS, IDEMPOTENCY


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
def test_a_link_never_leads_a_write_outside(project, store, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.memories / "topics").symlink_to(tmp_path / "outside")
    with pytest.raises(EngramError, match="outside"):
        store.save(Draft("x", topic_key="a"))
    assert not list((tmp_path / "outside").iterdir())


def test_branches_that_add_different_memories_merge_and_one_topic_meets(project, store):
    for branch in ("one", "two"):
        project.git("switch", "-qc", branch, "main")
        project.memories.mkdir(exist_ok=True)
        store.save(Draft(f"Said on {branch}.", title="The same title"))
        store.save(Draft(f"Chosen on {branch}.", topic_key="shared"))
        project.commit()
    project.git("merge", "one", check=False)
    assert project.git("diff", "--name-only", "--diff-filter=U") == "memories/topics/shared.md"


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


@pytest.mark.usefixtures("without_a_model", "new_year")
def test_two_types_are_refused_and_a_sentence_is_not(project):
    assert "twice" in project.run("save", "fact", "text", "--type", "error", exit=2).stderr
    saved = project.json("save", "error", "pages", "are", "static", "--type", "fact")
    assert saved["title"] == "error pages are static"


def test_a_trivial_save_is_skipped_and_journalled(project, store, llm):
    llm.replies["importance"] = {"reason": "small talk", "importance": 0.1}
    assert project.json("save", "Good morning!")["outcome"] == "skipped"
    assert not project.dirty
    (event,) = store.folder.journal.events()
    assert (event.kind, event.details["score"]) == ("not_stored", 0.1)
    assert "small talk" in event.details["reason"]
    project.write("memories/engram.toml", "importance_floor = 0.1")
    assert project.json("save", "Good morning!")["outcome"] == "created"


def test_a_given_importance_a_repeat_and_an_update_are_not_scored(project, llm):
    project.save("CI runs on Debian.", "--importance", "0.1", "--topic-key", "ci")
    assert project.json("save", "CI runs on Debian.")["outcome"] == "unchanged"
    assert project.json("save", "CI runs on Alpine.", "--topic-key", "ci")["outcome"] == "updated"
    assert not llm.requests


def test_a_save_names_no_memory_that_only_shares_its_topic(project):
    project.note("events", EVENTS)
    assert project.json("save", IDEMPOTENCY)["related"] == []


def test_a_save_names_three_memories_at_most(project):
    for city in ("Paris", "Rome", "Oslo", "Lima", "Cairo"):
        project.note(city, f"The user lives in {city}.")
    assert len(project.json("save", "The user lives in Quito.")["related"]) == 3


def test_a_proposal_keeps_the_hints_of_its_save_and_no_others(project):
    project.note("events", EVENTS)
    project.note("keys", IDEMPOTENCY.replace("Every", "No"))
    saved = project.json("save", "rule", IDEMPOTENCY)
    assert (saved["outcome"], [found["id"] for found in saved["related"]]) == ("proposed", ["keys"])
    assert project.json("review", "--accept", saved["proposal"])["related"] == saved["related"]


@pytest.mark.parametrize(
    ("arguments", "suggested"),
    [
        (
            ["`LedgerWriter` flushes as `settings.toml` says."],
            ["src/pay.py#LedgerWriter", "conf/settings.toml"],
        ),
        (
            ["`LedgerWriter.flush` in src/pay.py is slow.", "--dry-run"],
            ["src/pay.py#LedgerWriter.flush"],
        ),
        (["`LedgerWriter` is slow.", "--anchor", "src/pay.py"], []),
        (["Both `set_up` helpers use `requests` and `os.path`."], []),
        (["rule", "Always go through `LedgerWriter`."], []),
        (["Use `pay.LedgerWriter`."], ["src/pay.py#LedgerWriter"]),
        (["Use `vendor.LedgerWriter`."], []),
    ],
)
def test_anchors_are_suggested_for_what_the_text_names(project, arguments, suggested):
    project.write(
        "src/pay.py", "class LedgerWriter:\n    def flush(self): ...\ndef set_up(): ...\n"
    )
    project.write("src/use.py", "from pay import LedgerWriter\ndef set_up(): LedgerWriter()\n")
    project.write("conf/settings.toml", "")
    assert project.json("save", *arguments)["suggested_anchors"] == suggested


@pytest.mark.parametrize("title", ["deploy on Fridays", "Fridays", "Do not deploy"])
def test_a_part_of_a_title_is_another_memory(store, title):
    first = store.save(Draft("Ask the release owner.", title="Do not deploy on Fridays"))
    assert store.save(Draft("Ask the release owner.", title=title)).outcome == "created"
    assert store.show(first.id).memory.title == "Do not deploy on Fridays"


def test_the_same_words_about_other_code_keep_the_first_anchor(project, store):
    project.write("b.py", "B = 1\n")
    for name in ("app.py", "b.py"):
        saved = store.save(Draft("Never edit it by hand.", anchors=name, check=name[0]))
    memory = store.show(saved.id).memory
    assert (memory.anchors, memory.check) == (("app.py", "b.py"), ("a", "b"))
