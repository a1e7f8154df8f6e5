"""The index is disposable, and the model optional."""

from pathlib import Path

import pytest

import engram_md
from engram_md.index import embeddings
from engram_md.repo import state
from engram_md.repo.state import make_writable


def state_files(project, pattern):
    found = list((project.root / ".git" / "engram-md").rglob(pattern))
    assert found
    return found


def truncate(data):
    return data[: len(data) // 2]


def scramble(data):
    return bytes(byte ^ 0x55 if n % 97 == 50 and n > 200 else byte for n, byte in enumerate(data))


@pytest.mark.parametrize("pattern", ["*.segment", "catalog.sqlite", "embeddings-*.sqlite"])
@pytest.mark.parametrize("damage", [truncate, scramble, lambda _: b"", lambda _: b"junk" * 999])
def test_a_damaged_index_rebuilds_itself(project, pattern, damage):
    project.note("cache", "The cache is Redis.")
    before = project.run("search", "cache", "--explain").stdout
    for file in state_files(project, pattern):
        file.write_bytes(damage(file.read_bytes()))
    assert project.run("search", "cache", "--explain").stdout == before


def test_a_damaged_journal_is_set_aside(project):
    project.note("cache", "The cache is Redis.")
    project.run("recall", "cache")
    state_files(project, "journal.sqlite")[0].write_bytes(b"junk" * 999)
    assert "journal was damaged" in project.run("recall", "cache").stderr
    assert state_files(project, "journal.damaged")


def test_scores_do_not_depend_on_how_the_index_came_to_be(project, store):
    for number in range(20):
        project.note(f"n{number % 12}", f"Service {number} keeps its data in shard {number % 3}.")
        store.search("shard")
    piecemeal = {hit.id: hit.score for hit in store.search("shard 2 data", 12)}
    assert len(state_files(project, "*.segment")) < 8
    assert store.index(rebuild=True).embedded == 12
    assert {hit.id: hit.score for hit in store.search("shard 2 data", 12)} == pytest.approx(
        piecemeal
    )


def test_an_interrupted_index_resumes(project, monkeypatch):
    monkeypatch.setattr(embeddings, "_BATCH", 4)
    for number in range(10):
        project.note(f"n{number}", f"Note number {number}.")

    def interrupt(doing, done, total):
        if doing == "Indexing" and done:
            raise KeyboardInterrupt

    caller = engram_md.Caller(progress=interrupt)
    with engram_md.open_store(caller=caller) as store, pytest.raises(KeyboardInterrupt):
        store.index()
    assert project.json("index")["embedded"] == 6


@pytest.mark.usefixtures("forked")
def test_processes_that_index_at_once_all_answer(project):
    for number in range(30):
        project.note(f"n{number}", f"Service {number} uses the cache.")
    running = [project.process("search", "service 7 cache", "-n", 1) for _ in range(3)]
    assert [process.communicate()[0].split()[0] for process in running] == ["n7"] * 3


def test_without_the_model_search_runs_on_keywords_and_says_so(project, monkeypatch):
    project.note("cache", "The cache is Redis.")
    project.note("queue", "The queue is RabbitMQ.")
    monkeypatch.setenv("ENGRAM_MD_MODEL", "nobody/no-such-model")
    out, err = project.process("search", "which cache do we run?").communicate()
    assert [line.split()[0] for line in out.splitlines()] == ["cache"]
    assert "keywords only" in err


def test_a_store_cannot_choose_the_model(project):
    project.write("memories/engram.toml", 'format = 1\nmodel = "someone/else"\n')
    result = project.run("status")
    assert "someone/else" not in result.stdout
    assert "'model' is ignored" in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"), [("format = 2", "upgrade"), ("gate = 3", "list of types"), ("a =", "line 1")]
)
def test_bad_settings_name_their_cause(project, text, cause):
    project.write("memories/engram.toml", text + "\n")
    assert cause in project.run("status", exit=1).stderr


def test_use_in_a_sandbox_with_a_read_only_git_directory_is_gathered(project, monkeypatch):
    project.note("cache", "The cache is Redis.")
    real = make_writable
    with monkeypatch.context() as sandbox:
        sandbox.setattr(
            state, "make_writable", lambda path: ".git" not in path.parts and real(path)
        )
        project.run("recall", "cache")
    assert not (project.root / ".git" / "engram-md").exists()
    for _ in range(2):
        with project.open() as store:
            store.list()
            assert store.folder.journal.uses()["cache"].times == 1


def test_a_folder_outside_git_is_read_and_left_alone(tmp_path):
    (tmp_path / "note.md").write_text("The cache is Redis.")
    with engram_md.open_store(tmp_path) as store:
        assert "Redis" in store.recall("cache").text
    assert [path.name for path in tmp_path.iterdir()] == ["note.md"]


def test_a_damaged_copy_of_the_model_is_made_again(project):
    project.note("cache", "The cache is Redis.")
    before = project.run("search", "cache", "--explain").output
    [kept] = Path.home().rglob("optimised-*.onnx")
    for content in (kept.read_bytes(), kept.read_bytes()[:99_999]):
        kept.unlink()  # Other tests share the file.
        kept.write_bytes(content)
        assert project.run("search", "cache", "--explain").output == before
