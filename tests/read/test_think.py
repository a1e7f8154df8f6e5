import pytest

from engram_md import Filters, count_tokens
from tests.model_server import completion
from tests.samples import QUESTION

pytestmark = pytest.mark.usefixtures("billing")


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
    assert set(store.folder.journal.uses()) == {"why"}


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
