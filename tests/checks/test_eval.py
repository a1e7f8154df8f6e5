import pytest


@pytest.fixture
def notes(project):
    project.note("007", "The cache is Redis.", supersedes="old")
    project.note("old", "The cache is Memcached.")
    project.note("queue", "The queue is RabbitMQ.", topic_key="arch/queue")
    return project


@pytest.mark.parametrize(
    "text",
    [
        "questions:\n- question: which cache\n  expect: [007, old]\n- {query: bananas, expect: []}",
        '{"question": "cache", "expect": ["007"]}\n{"query": "queue", "expect": "arch/queue"}',
        '[\n\t{"question": "which cache", "expected": ["007"]}\n]',
    ],
)
def test_questions_that_are_answered_pass_and_count_as_no_use(notes, store, text):
    assert notes.json("eval", notes.write("q.yml", text))["recall"] == 1
    assert store.folder.journal.uses() == {}


def test_a_fall_in_recall_fails_and_names_the_miss(notes):
    file = notes.write("q.yml", "- {question: which cache, expect: [007, gone]}")
    assert "missed gone" in notes.run("eval", file, exit=1).stdout
    assert notes.json("eval", file, "--min-recall", 0.5)["passed"]
    assert notes.json("eval", file, "--min-recall", 0.5, "--budget", 5, exit=1)["recall"] == 0


@pytest.mark.parametrize("text", ["", "- question: x", "a: [", "- {question: x, expect: [[a]]}"])
def test_a_bad_file_is_an_error_not_a_pass(notes, text):
    assert "cannot be read" in notes.run("eval", notes.write("q.yml", text), exit=1).stderr


def test_precision_and_quiet_have_thresholds_of_their_own(notes):
    notes.note("twin", "The cache is Redis 7.")
    questions = "- {question: which cache, expect: [007]}\n- {question: which queue, expect: []}\n"
    file = notes.write("q.yml", f"{questions}- {{question: bananas, expect: []}}")
    figures = notes.json("eval", file, "--min-recall", 0)
    assert (figures["precision"], figures["quiet"], figures["passed"]) == (0.5, 0.5, True)
    for flag, named in (("--min-precision", "twin"), ("--min-quiet", "queue")):
        failed = notes.run("eval", file, "--min-recall", 0, flag, 0.6, exit=1).stdout
        assert f"also answered with {named}" in failed


def test_a_related_memory_is_no_noise(notes):
    notes.note("twin", "The cache is Redis 7.")
    text = "min_precision: 1\nquestions:\n- {question: which cache, expect: [007], related: [twin]}"
    assert notes.json("eval", notes.write("q.yml", text))["precision"] == 1


def test_a_threshold_that_nothing_measures_fails(notes):
    file = notes.write("q.yml", "- {question: which cache, expect: [007]}")
    assert "cannot be measured" in notes.run("eval", file, "--min-quiet", 0.5, exit=1).stdout
