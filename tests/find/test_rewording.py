import pytest

from engram_md.find.rewording import reworded
from tests.project import ids


@pytest.mark.parametrize("typed", ["thumbnials", "thumbnals", "thumbbnails", "thumbmails"])
def test_one_slip_in_a_word_is_mended(team, typed):
    assert ids(team.recall(f"where are {typed} cached").results) == ["n6"]
    assert team.view().with_corpus(lambda corpus: reworded(corpus, typed)) == "thumbnails"


@pytest.mark.parametrize("text", ["flash", "the shipper", "the pricer", "bilingual", "Lokum"])
def test_a_real_word_is_not_taken_for_a_slip(team, text):
    assert team.view().with_corpus(lambda corpus: reworded(corpus, text)) == text


@pytest.mark.parametrize(
    ("note", "asked"),
    [
        ("Everything runs on Kubernetes.", "k8s"),
        ("All i18n strings live in the locale folder.", "internationalization"),
        ("Failed jobs go to the dead letter queue.", "what goes to the DLQ?"),
        ("Failed jobs go to the DLQ.", "dead letter queue"),
    ],
)
def test_short_and_long_forms_find_each_other(project, team, note, asked):
    project.note("it", note)
    assert ids(team.recall(asked).results) == ["it"]


@pytest.mark.parametrize("asked", ["adr 3", "ADR-0003", "what does decision #3 say?"])
def test_a_record_is_found_by_its_number(project, team, asked):
    project.note("0003-gradle", "# Use Gradle\n\nIt builds faster.", id="three")
    project.note("0030-ruff", "# Use Ruff\n\nIt lints 3 times faster.", id="thirty")
    assert ids(team.recall(asked).results)[0] == "three"


def test_named_records_are_the_only_answers(project, team):
    project.note("0003-gradle", "# Use Gradle\n\nIt builds faster.", id="three")
    project.note("0009-junit", "# TEP-0009: Use JUnit\n\nIt is known.", id="nine")
    project.note("template", "# ADR template\n\nCompare each ADR with this.")
    assert {*ids(team.recall("compare adr 3 and tep 9").results)} == {"three", "nine"}


@pytest.mark.parametrize("asked", ["red since Sep 3", "follow PEP 3", "it drops record 3 of 8"])
def test_other_numbers_name_no_record(project, team, asked):
    project.note("0003-gradle", "# Use Gradle\n\nIt builds faster.", id="three")
    assert "three" not in ids(team.recall(asked).results)


def test_an_alias_finds_its_memory(project, team):
    project.note("it", "The invoice service sends PDFs.", aliases="[Moneypenny]")
    assert ids(team.recall("what is moneypenny?").results) == ["it"]
