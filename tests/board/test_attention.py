from engram_md.write.verify import code_changes


def test_it_lists_what_the_commands_list_until_each_is_settled(project, store, board, paste):
    project.note("greets", "It greets with `print`.", anchors="app.py", created="2026-05-01")
    project.note("touched", "It is short.", anchors="app.py", created="2026-05-01")
    stale = {"type": "decision", "updated": "2026-01-01"}
    project.note("tagged", "Old.", title='"[STALE] Old"', topic_key="a", **stale)
    project.note("overdue", "Also old.", topic_key="b", **stale)
    project.note("soon", "Tea ran out.", type="episode", created="2026-04-15")
    project.note("later", "Coffee ran out.", type="episode", created="2026-05-25")
    project.commit(date="2026-05-26")
    project.write("app.py", "log('goodbye')\n")
    rows = {row["id"]: row for row in board.get("attention")["rows"]}
    assert [(name, row["needs"]) for name, row in rows.items()] == [
        ("greets", ["broken"]),
        ("tagged", ["stale"]),
        ("overdue", ["stale"]),
        ("soon", ["fading"]),
    ]
    [broken] = project.json("list", "--drifted")["results"]
    assert rows[broken["id"]]["reasons"] == broken["drift"]["reasons"]
    assert rows["greets"]["code_diff"] == code_changes(store.view(), "greets", None) != ""
    due = project.json("decay", "--dry-run")["stale"]
    assert board.ids("attention", kind="stale") == project.ids("list", "--stale") + due
    assert board.ids("attention", kind="fading") == board.ids("fading", days=30)
    for row in rows.values():
        paste(row["commands"][0]["command"])
    assert board.get("attention")["total"] == 0
