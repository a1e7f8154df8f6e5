from engram_md import Summary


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
    assert "old" not in store.folder.journal.uses()
    assert not store.seance("banana bread").results
