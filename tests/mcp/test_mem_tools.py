import pytest

from engram_md.read.unanswered import unanswered

TEXT = "Assets lose value in a straight line."


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ({"title": "Decision: straight line"}, "decision"),
        ({"topic_key": "decision:depreciation"}, "decision"),
        ({"topic_key": "architecture/assets"}, "decision"),
        ({"title": "[STALE] Gotcha: rounding", "topic_key": "decision:x"}, "error"),
        ({"title": "Note: rounding", "topic_key": "convention/x", "scope": "personal"}, "pattern"),
        ({"title": "Decision: straight line", "type": "fact"}, "fact"),
        ({"type": "bugfix"}, "error"),
        ({"type": "discovery"}, "discovery"),
        ({"title": "Decision trees", "topic_key": "context/react"}, "fact"),
        ({"title": "Error::Kind is public"}, "fact"),
    ],
)
def test_a_title_or_a_key_may_give_the_type(project, inside, given, kind):
    saved = inside("mem").saved("mem_save", **{"title": "Assets", "content": TEXT, **given})
    assert project.json("show", saved)["type"] == kind


def test_a_label_changes_no_chosen_type_and_passes_no_gate(project, inside):
    project.note("chosen", "Old.", type="workflow", topic_key="decision:a")
    project.note("plain", "Older.", topic_key="decision:ab")
    agent = inside("mem")
    for key in ("decision:a", "decision:ab"):
        agent("mem_save", title="Assets", content=TEXT, topic_key=key)
    assert [project.json("show", n)["type"] for n in ("chosen", "plain")] == [
        "workflow",
        "decision",
    ]
    assert "Only a person" in agent("mem_save", title="Rule: cards", content="Never log them.")


def test_a_type_is_found_under_either_name(project, inside):
    project.note("old", "Assets were rounded twice.", type="bugfix")
    agent = inside("mem")
    new = agent.saved("mem_save", title="Fixed assets", content=TEXT, type="bugfix")
    found = agent("mem_search", query="assets", type="bugfix")
    assert {line.split()[0] for line in found.split("\n")} == {"old", new}


def test_a_search_that_finds_nothing_is_unanswered(project, without_a_model, store, inside):
    project.note("line", TEXT)
    agent = inside("mem")
    for query in ("assets value", "penguin food", "session:*"):
        agent("mem_search", query=query)
    assert [one.wordings for one in unanswered(store.view()).questions] == [["penguin food"]]
    assert store.folder.journal.uses() == {}


def test_a_topic_leads_to_its_session_and_can_be_doubted(project, inside):
    agent = inside("mem")
    agent("mem_session_start", id="april")
    saved = agent.saved("mem_save", title="Method", content=TEXT, topic_key="decision:assets")
    assert agent("mem_search", query="topic:assets session:*").endswith("sessions: april")
    assert saved in agent("mem_get_observation", id="april")
    agent("mem_session_end", id="april", summary="Chose a method.")
    assert "Chose a method." in agent("mem_get_observation", id="april")
    assert "no memory" in agent("mem_get_observation", fails=True, id="may-1")
    agent("mem_update", id=saved, title="[STALE] Method")
    assert project.ids("list", "--stale") == [saved]


def test_arguments_that_mean_nothing_here_pass_with_a_warning(project, inside):
    agent = inside("mem")
    assert "ignores directory" in agent("mem_session_start", id="s", directory="/src/shop")
    saved = agent.saved("mem_save", title="Assets", observation=TEXT, capture_prompt=False)
    assert TEXT in agent("mem_get_observation", id=saved)
    assert "ignores hard_delete" in agent("mem_delete", id=saved, hard_delete=True)
    assert project.json("show", saved)["status"] == "retracted"
    assert "give content" in agent("mem_save", fails=True, title="Assets")
    assert "mem_stats takes" in agent("mem_stats", fails=True, directory="x")
