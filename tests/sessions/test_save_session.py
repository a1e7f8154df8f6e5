import pytest

from engram_md.compare import comparison
from tests.project import bodies
from tests.statements import CALLS, REVERSED

BATCH = "TYPE: fact | TEXT: CI runs a | b.\n\n- type: rule | text: Squash merges. | LEVEL: core\n"


def test_a_batch_is_one_commit(project):
    project.run("ss", "-a", "--commit", stdin=BATCH)
    assert bodies(project) == ["CI runs a | b.", "Squash merges."]
    assert project.git("log", "--format=%s").splitlines() == ["Save 2 memories", "Start"]


def test_the_gate_picks_from_a_batch(project, terminal):
    project.run("save-session", "--file", project.write("batch.txt", BATCH), stdin="A 3\nA 2\n")
    assert bodies(project) == ["Squash merges."]


@pytest.mark.parametrize(
    "line",
    ["Just prose", "TYPE: fact", "TYPE: a | TEXT: b | LEVLE: c", "TYPE: a | TEXT: b | UPDATE: zz"],
)
def test_a_bad_line_is_named_and_nothing_is_written(project, line):
    assert "line 4" in project.run("ss", "-a", stdin=BATCH + line, exit=1).stderr
    assert project.dirty == ""


def test_accept_all_stops_at_a_possible_duplicate(project):
    project.note("old", "Releases are cut from main every Tuesday.")
    batch = BATCH + "TYPE: fact | TEXT: Every Tuesday, releases are cut from main."
    refused = project.json("ss", "-a", stdin=batch, exit=1)
    assert (refused["outcome"], refused["related"][-1]["id"]) == ("skipped", "old")
    assert len(bodies(project)) == 1
    project.run("ss", "-a", stdin=batch + " | UPDATE: old")
    assert len(bodies(project)) == 3


def test_a_batch_tells_a_reversal_from_a_repeat(project):
    def batch(*texts):
        return "\n".join(f"TYPE: fact | TEXT: {text}" for text in texts)

    project.run("ss", "-a", stdin=batch(CALLS, REVERSED, REVERSED.lower()), exit=1)
    saved = project.json("ss", "-a", stdin=batch(CALLS, REVERSED))
    assert [found["kind"] for found in saved["related"]] == [comparison.CONFLICT]


def test_an_empty_pipe_is_empty_input(project):
    assert "no candidates;" in project.run("ss", "-a", stdin=" \n", exit=1).stderr


def test_sentences_of_a_chat_wait_whatever_the_flags(project):
    chat = project.write("../chat.md", "User: We decided to end the contract in March.\n")
    for command in (["ss", "-a"], ["ss", "--yes"], ["ingest", "--yes"]):
        assert project.json(*command, "--file", chat)["outcome"] in ("proposed", "skipped")
    assert project.dirty == ""
    assert "end the contract" in project.run("review").stdout
