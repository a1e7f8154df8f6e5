import pytest

from engram_md import Filters, UsageError
from engram_md.graph.extract import extract
from tests.model_server import completion


def messages(*texts):
    return [{"role": "user", "content": text} for text in texts]


def entities(store):
    return {hit.title: hit.memory for hit in store.list(filters=Filters(type="entity"))}


def test_only_messages_with_an_entity_are_stored_and_linked(project, store):
    project.note("pay", "", type="entity", title="Payment Gateway", aliases="[paygate]")
    talk = messages("Checkout uses Redis.", "ok, thanks", "paygate is slow today")
    written = store.accept(store.ingest(talk).proposal)
    assert [effect.outcome for effect in written.effects] == ["created", "skipped", "created"]
    found = entities(store)
    assert set(found) == {"Payment Gateway", "Checkout", "Redis"}
    assert found["Checkout"].relations == (("uses", found["Redis"].id),)
    assert "mentions pay" in (project.memories / written.effects[2].path).read_text()
    project.commit()
    assert (store.ingest(talk).outcome, project.dirty) == ("unchanged", "")


def test_a_model_cannot_add_what_the_message_does_not_name(store, llm):
    llm.replies["extract"] = {
        "entities": [{"name": n, "kind": "service"} for n in ("checkout", "redis", "Kafka", "red")],
        "relations": [
            {"source": "checkout", "relation": relation, "target": target}
            for relation, target in [
                ("Reads from", "redis"),
                ("uses", "Kafka"),
                ("supersedes", "redis"),
            ]
        ],
    }
    store.accept(store.ingest(messages("checkout reads from redis")).proposal)
    found = entities(store)
    assert set(found) == {"checkout", "redis"}
    assert found["checkout"].relations == (("reads_from", found["redis"].id),)
    assert found["redis"].extra["kind"] == "service"


def test_garbage_adds_no_entity(project, store, llm):
    llm.replies["extract"] = completion("Redis, I guess")
    written = store.ingest(messages("Checkout uses Redis."))
    assert (written.outcome, written.mode, project.dirty) == ("skipped", "model_failed", "")


def test_a_bad_message_is_named_and_nothing_is_saved(project, store):
    with pytest.raises(UsageError, match="message 2"):
        store.ingest([*messages("Checkout uses Redis."), {"text": "hello"}])
    text = '[{"role": "user", "content": "Checkout uses Redis."}, {"text": "hello"}]'
    assert "message 2" in project.run("ingest", text, exit=2).stderr
    assert not project.dirty


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Sounds good. Thanks, I will do it on Monday! OK?", []),
        (
            "The fix in load_config broke `app/db.py` on GitHub",
            ["load_config", "app/db.py", "GitHub"],
        ),
        ("Zoe\u0308\u00a0owns Redis.", ["Zoë", "Redis"]),
        ("Sure. Running Tests Now.", []),
        ("## Next Steps\nAll Checks Passed!\nDO NOT MERGE YET", []),
        ("Use Redis. Thanks, Ada Lovelace!", ["Redis", "Ada Lovelace"]),
        ("GitHub Actions", ["GitHub Actions"]),
        ("we use kafka for the event bus", ["kafka"]),
        ("We've switched to pnpm. The site is hosted on fly.io", ["pnpm", "fly.io"]),
        ("Billing runs on k8s now", ["Billing", "k8s"]),
        ("we use it for that, we use short names, and I'll use grep to look", []),
        ("Checkout uses Redis.", ["Checkout", "Redis"]),
        ("Ask the Search Team about [REDACTED], see https://example.com/Page", ["Search Team"]),
    ],
)
def test_names_are_found_by_their_look(text, names):
    assert list(extract(None, text).entities) == names
