import pytest

import engram_md
from benchmarks import agent_notes, real_notes
from engram_md.budget.quoting import LEADS, NO_ANSWER
from tests.project import ids

NEAR_MISS = "which database do analysts query?"


def test_a_question_gets_its_answer_and_not_its_neighbours(team):
    asked = "what happens in the background worker?"
    pack = team.recall(asked)
    assert (ids(pack.results), ids(pack.leads)) == (["n6"], ["n15"])
    assert ids(team.recall(asked, wide=True).results) == ["n6", "n15"]


def test_a_question_that_the_store_cannot_answer_gets_a_plain_no_with_leads(project, team):
    pack = team.recall(NEAR_MISS)
    assert not pack.results and 0 < len(pack.leads) <= 5
    first, _, heading, *lines = pack.text.split("\n")
    assert (first, heading) == (NO_ANSWER, LEADS)
    assert [line.split()[0] for line in lines] == ids(pack.leads)
    assert "[mem:" not in pack.text
    listed = project.json("recall", NEAR_MISS)
    assert listed["results"] == [] and set(listed["leads"][0]) == {"id", "title", "path"}


def test_a_question_about_something_else_gets_guidance(team):
    pack = team.recall("best recipe for banana bread")
    assert not pack.results and not pack.leads and pack.miss_guidance


def test_wide_and_search_still_give_what_is_only_near(project, team):
    assert project.ids("recall", NEAR_MISS, "--wide")
    assert project.json("recall", NEAR_MISS, "--wide")["leads"] == []
    assert team.search(NEAR_MISS)


def test_filters_alone_give_all_that_pass(project, team):
    project.note("a", "Use tabs.", type="decision")
    project.note("b", "Ship weekly.", type="decision")
    assert {*project.ids("recall", "type:decision")} == {"a", "b"}


@pytest.mark.parametrize("command", ["think", "brief"])
def test_other_commands_select_as_recall_does(project, team, command):
    assert NO_ANSWER in project.run(command, NEAR_MISS).stdout
    answered = project.run(command, "how long are logs kept?").stdout
    assert answered.count("[mem:") == 1 and "[mem:n4]" in answered


def test_a_store_of_one_memory_answers(project, store):
    project.note("db", "Billing keeps its ledger in Postgres, because refunds need transactions.")
    assert ids(store.recall("which database holds our financial records?").results) == ["db"]


def test_keywords_alone_select_too(team, without_a_model, project):
    assert project.ids("recall", "how are passwords hashed") == ["n3"]
    assert project.ids("recall", "are printers stored in the basement office") == []


@pytest.mark.parametrize("name", ["firmware", "game", "pipeline"])
def test_selection_does_not_regress_on_the_stores_that_it_was_fitted_on(tmp_path, name):
    [notes] = [notes for notes in real_notes.own(tmp_path) if notes.name == name]
    figures = real_notes.measure(notes)
    floors = {"found": 0.6, "reached": 0.8, "fact": 0.7, "precision": 0.55, "quiet": 0.6}
    assert {k: figures[k] for k, least in floors.items() if figures[k] < least} == {}
    assert figures["tokens"] < 400 and figures["tokens_unanswered"] < 250


@pytest.mark.parametrize("has_when", [False, True])
def test_the_prompt_hook_helps_with_tasks_and_is_quiet_on_chatter(tmp_path, has_when):
    [notes] = [notes for notes in real_notes.own(tmp_path) if notes.name == "game"]
    notes = real_notes.with_when(notes) if has_when else notes
    figures = agent_notes.measure(notes.folder, notes.prompts)
    assert figures["hit"] >= 0.55 and figures["precision"] >= 0.8 and figures["quiet"] >= 0.8
    chatter = agent_notes.unanswerable("chatter") + agent_notes.unanswerable("other_projects")
    assert agent_notes.measure(notes.folder, chatter)["speaks"] <= 0.07


def test_memories_that_all_match_are_answers_though_none_leads(project, store):
    for n in range(25):
        project.note(f"m{n}", f"The ledger of region {n} is closed every night by a job.")
    assert len(store.recall("ledger").results) > 10
    assert len(store.recall("which job closes the regional ledger every night?").results) > 10


def test_an_entity_does_not_push_out_the_memory_that_answers(project):
    answer = project.save(
        "Billing keeps its ledger in Postgres, because refunds need transactions."
    )
    project.save("The logo is green.")
    project.run("entity", "add", "Ledger", "--type", "service")
    found = project.json("recall", "which database holds the ledger?")["results"]
    assert [hit["type"] for hit in found] == ["entity", "fact"]
    assert found[1]["id"] == answer


def test_a_crowded_store_answers_a_broad_question_and_few_near_misses(tmp_path):
    [notes] = [notes for notes in real_notes.own(tmp_path) if notes.name == "clinic"]
    notes = real_notes.with_when(notes)
    figures = agent_notes.measure(notes.folder, notes.queries, agent_notes.by_recall)
    assert figures["hit"] >= 0.7 and figures["precision"] >= 0.65 and figures["quiet"] >= 0.65
    with engram_md.open_store(notes.folder) as store:
        broad = store.recall("how do reminders work?").results
        assert len(broad) >= 3 and all("remind" in hit.memory.body.lower() for hit in broad[:3])
        assert not store.recall("Can you say that again, but shorter?").results
