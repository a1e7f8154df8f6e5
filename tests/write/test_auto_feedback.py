import pytest

from engram_md.write.auto_feedback import signal_in
from tests.model_server import completion


@pytest.mark.parametrize(
    ("message", "signal"),
    [
        ("Yes, that's right.", "positive"),
        ("Exactly!", "positive"),
        ("No, that’s not right.", "negative"),
        ("[mem:abc] is out of date", "negative"),
        ("Is that right?", None),
        ("I'm not sure that's correct", None),
        ("That's right, but the port changed", None),
        ("It is right next to the config", None),
        ("Correct the typo in the README", None),
        ("That's not wrong", None),
        ("No problem, thanks", None),
    ],
)
def test_only_plain_wording_is_a_signal(message, signal):
    assert signal_in(message) == signal


def test_the_memory_meant_is_one_that_was_just_recalled(project, store, clock):
    project.note("port", "The staging database listens on port 5433.")
    project.note("reset", "The staging database is reset every night.")
    clock("2026-06-01T10:00")
    assert store.auto_feedback("That's wrong.").outcome == "unchanged"
    assert len(store.recall("staging database").results) == 2
    assert store.auto_feedback("That's wrong.").outcome == "unchanged"
    assert store.auto_feedback("That's wrong, it listens on port 6000.").id == "port"
    assert project.json("show", "port")["confidence"] == 0.3
    clock("2026-06-01T12:00")
    assert store.auto_feedback("That's wrong, it listens on port 6000.").outcome == "unchanged"


@pytest.mark.parametrize(
    ("reply", "confidence"),
    [({"signal": "confirms"}, 0.65), ({"signal": "unsure"}, 0.5), (completion("corrects"), 0.5)],
)
def test_the_model_decides_where_there_is_one(project, llm, reply, confidence):
    project.note("port", "The staging database listens on port 5433.")
    llm.replies["feedback"] = reply
    project.run("auto-feedback", "Genau so ist es.", "--id", "port")
    assert project.json("show", "port")["confidence"] == confidence


def test_a_citation_in_the_message_is_found_in_any_store(project, without_a_model):
    project.write("web/memories/port.md", "---\nid: port\n---\nThe site listens on port 80.\n")
    assert project.json("auto-feedback", "[mem:por] is wrong.")["outcome"] == "unchanged"
    assert project.json("auto-feedback", "[mem:port] is wrong.")["outcome"] == "updated"
    assert project.json("show", "port")["confidence"] == 0.3


def test_a_path_tells_apart_two_memories_with_one_id(project, without_a_model):
    project.note("port", "The staging database listens on port 5433.")
    project.write("web/memories/site.md", "---\nid: port\n---\nThe site listens on port 80.\n")
    project.run("auto-feedback", "That's wrong.", "--id", "web/memories/site.md")
    assert project.json("show", "web/memories/site.md")["confidence"] == 0.3
    assert project.json("show", "port")["confidence"] == 0.5
