def test_an_ignored_memory_is_on_no_page(project, board):
    project.write(".gitignore", "memories/own/\n")
    project.note("ours", "Deploys are on Monday.")
    project.note("own/job", "I interview at Initech.", id="job")
    project.run("update", "job", "I interview at Initech on Monday.")
    assert "job" in project.ids("recall", "where do I interview on Monday?")
    assert board.ids() == ["ours"]
    for route in ("overview", "decisions", "fading", "attention", "unanswered"):
        assert "Initech" not in str(board.get(route))
    assert "Initech" not in str(board.get("recall", q="interview"))
    for route in ("memory", "history"):
        board.get(route, expect=404, id="job")
    project.write(".gitignore", "")
    assert sorted(board.ids()) == ["job", "ours"]
