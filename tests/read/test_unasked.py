import pytest

from engram_md import Filters
from engram_md.read.unanswered import unanswered
from engram_md.stores.usage import recorded_uses
from tests.project import ids

LOGS = "how long are the logs kept in production?"
FAIR = "how are user credentials protected"
WEAK = "why does the payment spec fail intermittently"


def pushed(store, text, given=(), filters=None):
    pack = store.recall_unasked(text, 500, given, filters)
    return ids(pack.results) if pack else []


def used(store):
    view = store.view()
    cards = view.snapshot.cards
    return [card.id for card, use in zip(cards, recorded_uses(view, cards), strict=True) if use]


def test_the_bar_is_higher_than_for_a_question(team):
    assert pushed(team, LOGS) == ["n4"]
    assert team.recall(WEAK, touch=False).results and not pushed(team, WEAK)


def test_what_was_given_or_filtered_out_leaves_no_room_for_a_weaker_match(project, team):
    project.note("full", "A full disk stops Postgres from accepting writes.", type="error")
    text, errors = "are the Postgres backups run every hour?", Filters(type="error")
    assert pushed(team, text) == ["n17"] and "full" in ids(team.search(text))
    assert not pushed(team, text, ["n17"]) and not pushed(team, text, filters=errors)
    assert pushed(team, "OSError: disk is full, cannot write to Postgres", filters=errors) == [
        "full"
    ]


def test_only_a_sure_match_counts_as_use_and_silence_is_no_unanswered_question(team):
    assert pushed(team, FAIR) and not pushed(team, "which font does the logo use?")
    assert used(team) == [] and not unanswered(team.view()).questions
    assert pushed(team, LOGS) == used(team) == ["n4"]


def test_the_journal_names_what_was_given_though_it_is_no_use(team):
    given = pushed(team, FAIR)
    [*_, event] = team.folder.journal.events(limit=5)
    assert [memory["id"] for memory in event.details["memories"]] == given != []


def test_feedback_is_for_what_was_asked_and_not_for_what_a_hook_gave_since(team):
    assert ids(team.recall("are the Postgres backups run every hour?", limit=1).results) == ["n17"]
    assert pushed(team, LOGS) == ["n4"]
    assert team.auto_feedback("No, that is wrong.").id == "n17"


def test_a_session_summary_is_never_given(project, team):
    project.note("s", "We asked how long the logs are kept in production.", type="session")
    assert "s" in ids(team.recall(LOGS, touch=False).results)
    assert pushed(team, LOGS) == ["n4"]


@pytest.mark.parametrize("text", ["", " \n", "\x00\x1b", "type:fact", "status:500 " * 5000])
def test_a_text_is_not_read_as_a_query(team, text):
    assert not pushed(team, text)
