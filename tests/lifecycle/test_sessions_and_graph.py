import os

import pytest

from engram_md import Caller, Draft, EngramError, Meeting, Summary


def as_agent(store, name):
    return store.for_caller(Caller(environ={**os.environ, "ENGRAM_MD_AGENT": name}))


def test_a_summary_cites_what_the_session_saved(project):
    session = project.json("session", "start", "--goal", "Fix rounding")["id"]
    saved = project.save("decision", "Refunds round half up.")
    assert project.ids("session", "context") == [saved]
    project.run("session", "summary", "--discovery", "Floats drift", "--files", "app.py")
    project.run("session", "end", "--summary", "Fixed.", "--accomplished", "Switched to cents")
    shown = project.run("show", session).stdout
    for part in ("Fixed.", "Fix rounding", "Floats drift", "cents", "app.py", f"[mem:{saved}]"):
        assert part in shown
    assert project.json("show", project.save("Later."))["session"] is None
    assert "no session is open" in project.run("session", "end", exit=1).stderr


def test_an_empty_session_leaves_nothing(project, store):
    store.start_session()
    assert store.session_summary(end=True).is_ended
    assert project.dirty == ""


def test_two_agents_keep_separate_sessions(store):
    agents = [as_agent(store, name) for name in "ab"]
    sessions = [agent.start_session().id for agent in agents]
    saved = [agent.save(f"Fact {n}.").id for n, agent in enumerate([*agents, store])]
    assert [store.show(name).memory.session for name in saved] == [*sessions, None]


def test_a_save_never_guesses_between_open_sessions(project, monkeypatch):
    first, _ = (project.json("session", "start")["id"] for _ in range(2))
    assert "ENGRAM_MD_SESSION" in project.run("save", "Whose?").stderr
    project.run("session", "end", "--summary", "Whose?", exit=1)
    monkeypatch.setenv("ENGRAM_MD_SESSION", first)
    mine = project.save("Mine.")
    assert project.ids("list", "--session", "*") == [mine]


def test_seance_gives_retired_decisions_marked_and_revives_none(project, store):
    project.note(
        "old", "Sessions are kept in Memcached.", type="decision", session="s1", status="decayed"
    )
    project.note(
        "also", "We pin the Node version.", type="decision", session="s1", superseded_by="x"
    )
    project.note("other", "The logo is green.", type="decision", session="s2")
    store.session_summary(Summary("Chose a store."), session="s1")
    seance = store.seance("memcached")
    [found] = seance.to_json()["sessions"]
    assert found["summary"]["id"] == "s1"
    assert [(d["id"], d["status"]) for d in found["decisions"]] == [
        ("old", "decayed"),
        ("also", "superseded"),
    ]
    assert "(decayed)" in seance.text
    assert "old" not in store.workspace.main.journal.uses()
    assert not store.seance("banana bread").results


def test_timeline_shows_before_and_after(project):
    for hour in range(5):
        project.note(f"n{9 - hour}", "Text.", created=f"2026-01-01T0{hour}:00")
    assert project.ids("timeline", "n7", "--before", 1) == ["n8", "n7", "n6", "n5"]
    assert project.ids("timeline", "n7", "--minutes", 60) == ["n8", "n7", "n6"]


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
    assert (store.workspace.main.journal.uses(), project.dirty) == ({}, "")
    with store.as_of("v1") as past, pytest.raises(EngramError, match="cannot be changed"):
        past.forget("cache")


def test_a_meeting_links_its_decisions_and_todos(store):
    held = Meeting("Billing review", ["ops"], ["terms"], ["Bill monthly."], ["Update the terms."])
    meeting = store.meeting(held)
    linked = {(n["type"], n["title"]) for n in store.brief(meeting.id).neighbors}
    assert linked == {("decision", "Bill monthly."), ("todo", "Update the terms.")}
    assert store.meeting(held).outcome == "unchanged"


@pytest.fixture
def graph(project):
    project.run("entity", "add", "Ledger", "--type", "service", "--alias", "moneybags")
    project.run("entity", "add", 'Post"gres]', "--type", "database", "--attribute", "port=5432")
    project.run("link", "moneybags", "uses", 'Post"gres]')
    project.note("nightly", "Ledger reconciles at night.")
    project.note("owner", "Pages go to the finance rota.")
    project.run("link", "owner", "about", "Ledger")
    return project


def test_the_graph_is_queried_by_keyword_type_and_neighbour(graph):
    def titles(*arguments):
        return [node["title"] for node in graph.json("graph", *arguments)["nodes"]]

    assert titles("5432") == titles("--type", "database") == ['Post"gres]']
    assert titles("--neighbour", "owner") == ["Pages go to the finance rota.", "Ledger"]
    assert len(titles("--neighbour", "owner", "--depth", 2)) == 3
    assert '["Ledger"] -->|"uses"| n1["Post#34;gres#93;"]' in graph.run("graph", "--mermaid").stdout
    assert graph.json("entity", "add", "ledger")["outcome"] == "unchanged"
    assert graph.json("link", "Ledger", "uses", 'Post"gres]')["outcome"] == "unchanged"


def test_an_alias_or_a_pronoun_finds_the_entitys_memories(graph, store):
    assert "nightly" not in graph.ids("search", "what about it")
    store.start_session()
    assert {"nightly", "owner"} <= set(graph.ids("search", "moneybags"))
    assert "nightly" in graph.ids("search", "what about it")


def test_a_citation_pins_a_derived_id(project, store):
    file = project.write("memories/bare.md", "A bare note.")
    [bare] = store.list()
    store.save(Draft(f"As [mem:{bare.id}] says."))
    assert file.read_text() == f"---\nid: {bare.id}\n---\nA bare note."
