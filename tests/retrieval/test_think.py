import pytest

from engram_md import Filters, count_tokens
from tests.model_server import completion

pytest_plugins = ["tests.model_server"]

QUESTION = "why does billing use Postgres?"


@pytest.fixture(autouse=True)
def memories(project):
    why = "Billing uses Postgres for its ledger."
    project.note(
        "why", why, relations="[serves audit, serves gone]", type="decision", created="2026-03-01"
    )
    project.note("audit", "Inspectors visit each spring.", created="2026-02-01")
    project.note("gone", "Inspectors visit each autumn.", status="retracted")
    project.note("far", "The logo is green.", created="2026-01-01")
    project.commit()


def test_without_a_model_the_evidence_has_active_neighbours(project, store):
    assert [hit.id for hit in store.recall(QUESTION).results] == ["why"]
    found = store.think(QUESTION)
    assert (found.citations, found.answer, project.dirty) == (("why", "audit"), None, "")
    assert found.text.startswith("Evidence, without a language model")
    assert store.think(QUESTION, filters=Filters(type="decision")).citations == ("why",)


def test_an_answer_cites_only_what_the_model_was_given(store, llm):
    answer = "For the ledger [mem:why, mem:made-up]. It is green [mem:far]."
    llm.replies["answer"] = {"answer": answer, "citations": ["[mem:why]", "gone"]}
    found = store.think(QUESTION)
    assert (found.citations, found.mode) == (("why",), "model")
    assert not [name for name in ("made-up", "far", "gone") if name in found.text]
    assert set(store.workspace.main.journal.uses()) == {"why"}


@pytest.mark.parametrize(
    "reply",
    [
        completion("Trust me."),
        {"answer": "Trust me.", "citations": []},
        {"answer": "Trust me [mem:far].", "citations": ["far"]},
        {"answer": "Trust me [mem:[mem:x]far].", "citations": ["why"]},
    ],
)
def test_an_answer_without_support_gives_way_to_the_evidence(store, llm, reply):
    llm.replies["answer"] = reply
    found = store.think(QUESTION)
    assert found.answer is None and "Trust me" not in found.text and "[mem:why]" in found.text


def test_the_model_is_not_asked_about_nothing(store, llm):
    assert "No relevant memories" in store.think("why do giraffes hum?").text
    assert not llm.requests


@pytest.mark.parametrize("reply", [{"answer": "Long. " * 500, "citations": ["why"]}, {}])
def test_the_budget_is_hard(store, llm, reply):
    llm.replies["answer"] = reply
    for budget in range(2, 120, 9):
        assert count_tokens(store.think(QUESTION, budget).text + "\n") <= budget


def test_a_look_up_never_waits_for_the_model(project, llm):
    assert (project.json("ask", "billing database")["route"], llm.requests) == ("recall", [])
    assert project.json("ask", QUESTION)["route"] == "think"


def test_a_summary_covers_the_projects_newest_and_never_itself(project, store):
    store.save("My own note.", scope="global")
    first = project.json("summarize", 2, "--save")
    assert first["citations"] == ["why", "audit"]
    assert "[mem:audit]" in project.json("show", first["saved"]["id"], "--full")["body"]
    assert project.json("summarize", 2)["citations"] == ["why", "audit"]


def test_the_models_summary_is_saved_with_its_sources(project, store, llm):
    llm.replies["summary"] = {"answer": "Billing is on Postgres.", "citations": ["why"]}
    text = (project.memories / store.summarize(save=True).saved.path).read_text()
    assert "Billing is on Postgres." in text and "[mem:why]" in text
