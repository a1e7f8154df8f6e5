import re

QUESTION = "where does billing keep its ledger?"
GROUPS = ("packed", "leads", "left_out", "unnamed", "retired", "irrelevant")


def fates(answer):
    return {row["id"]: (group, row["why"]) for group in GROUPS for row in answer[group]}


def test_it_gives_what_recall_gives_and_says_why(project, ledger, board):
    found = {}
    for budget in (10, 40, 120, 800):
        answer = board.get("recall", q=QUESTION, budget=budget)
        recalled = project.json("recall", QUESTION, "--budget", budget, "--no-touch")
        assert answer["text"] == recalled["text"]
        for ours, theirs in (("packed", "results"), ("leads", "leads")):
            assert [row["id"] for row in answer[ours]] == [row["id"] for row in recalled[theirs]]
        assert len(answer["left_out"]) == recalled["omitted"]
        assert not answer["keywords_only"]
        found[budget] = fates(answer)
    assert {name: group for name, (group, _) in found[800].items()} == {
        "postgres": "packed",
        "cents": "leads",
        "mysql": "retired",
        "mongo": "retired",
        "lunch": "irrelevant",
    }
    assert re.search(r"which meets the \d+% that an answer needs. Whole", found[800]["postgres"][1])
    assert "short of the 15% that a further answer needs" in found[800]["cents"][1]
    assert "relevance floor" in found[800]["lunch"][1]
    assert "Shortened" in found[120]["postgres"][1]
    assert (found[10]["postgres"][0], found[10]["cents"][0]) == ("left_out", "unnamed")


def test_all_that_is_left_out_can_be_reached_and_none_of_it_would_fit(project, board, monkeypatch):
    monkeypatch.setenv("ENGRAM_MD_MODEL", "none")
    for n in range(70):
        project.note(f"m{n}", f"The ledger of region {n} is closed every night by a job.")
    for question in ("ledger closed night", "type:fact"):
        pages = [board.get("recall", q=question, budget=100, left_out_page=n) for n in (1, 2)]
        left_out = [row for page in pages for row in page["left_out"]]
        omitted = project.json("recall", question, "--budget", 100, "--no-touch")["omitted"]
        assert len({row["id"] for row in left_out}) == omitted == 70 - len(pages[0]["packed"])
        assert pages[0]["irrelevant"] == []
        sizes = re.findall(r"takes (\d+) tokens, and there was room for (\d+)", str(left_out))
        assert sizes and all(int(needed) > int(room) for needed, room in sizes)
        assert sum("only the first 20" in row["why"] for row in left_out) == 50
    assert board.get("recall", q="ledger")["keywords_only"]


def test_a_question_without_an_answer_says_how_far_off_each_lead_is(team, board):
    answer = board.get("recall", q="how are invoices numbered")
    assert answer["leads"] and not answer["packed"]
    for lead in answer["leads"]:
        own, bar = re.findall(r"(\d+)%", lead["why"])
        assert int(own) < int(bar) and lead["why"].endswith("that an answer needs.")


def test_what_follows_an_entity_has_the_reasons_of_its_own_weighing(project, ledger, store, board):
    entity = store.add_entity("Ledger").id
    found = fates(board.get("recall", q="which database holds the ledger?"))
    assert found[entity][0] == "packed" and found[entity][1].startswith("Its likelihood")
    after = [why for name, (group, why) in found.items() if name in ("postgres", "cents")]
    assert len(after) == 2 and all(why.startswith("With the entities set aside") for why in after)
    for why in (found[entity][1], *after):
        own, verdict, bar = re.search(r"is (\d+)%, (which meets|short of) the (\d+)%", why).groups()
        assert (int(own) >= int(bar)) == (verdict == "which meets")
