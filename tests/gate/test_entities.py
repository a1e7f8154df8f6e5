import pytest

from engram_md import Draft, EngramError, Filters


def entities(store):
    return sorted((hit.title, hit.id) for hit in store.list(filters=Filters(type="entity")))


def chat(*texts):
    return [{"role": "user", "content": text} for text in texts]


def test_entities_wait_with_the_memory_that_brings_them(project, store):
    rule = Draft("Never name the deal.", "rule")
    proposal = store.save(rule, entities=["Initech"]).proposal
    assert store.save(rule, entities=["Initech"]).proposal == proposal
    assert project.dirty == ""
    saved = store.accept(proposal)
    [(name, entity)] = entities(store)
    assert (name, store.show(saved.id).memory.relations) == ("Initech", (("mentions", entity),))


@pytest.mark.parametrize("together", [True, False])
def test_two_proposals_that_bring_one_name_make_one_entity(project, store, together):
    texts = ("Checkout uses Redis.", "Checkout uses Kafka.")
    proposals = [store.ingest(chat(text)).proposal for text in texts]
    for accepted in [proposals] if together else [proposals[:1], proposals[1:]]:
        store.review(accepted, [])
    found = entities(store)
    assert [name for name, _ in found] == ["Checkout", "Kafka", "Redis"]
    assert {edge.target for edge in store.show("Checkout").memory.relations} == {
        entity for _, entity in found[1:]
    }
    assert project.json("lint")["errors"] == 0


def test_a_rejected_message_leaves_none_of_its_names(project, store):
    written = store.ingest(chat("Checkout uses Redis.", "The team owns Checkout.", "Ask Initech."))
    with pytest.raises(EngramError, match="same batch"):
        store.review([written.effects[1].id], [written.proposal])
    store.review([written.proposal], [written.effects[2].id])
    assert [name for name, _ in entities(store)] == ["Checkout", "Redis"]


def test_a_name_counts_before_an_alias(project, store):
    project.note("a", "", type="entity", title="Accounts", aliases="[ledger]")
    project.note("b", "", type="entity", title="Ledger")
    assert store.add_entity("Ledger", "service").id == "b"
