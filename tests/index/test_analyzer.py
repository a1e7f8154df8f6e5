import pytest

from engram_md.index.languages import language_of

NOTES = {
    "de": ("Die Rechnungen werden am Montag verschickt.", "Wann wird die Rechnung verschickt?",
           "Wie wird das Wetter am Wochenende in den Bergen?"),
    "es": ("Las facturas de los clientes se envían los lunes.", "¿Cuándo se envía la factura?",
           "¿Cuál es la receta de la tortilla de los domingos?"),
    "fr": ("Les factures des clients sont envoyées le lundi.", "Quand la facture est-elle envoyée?",
           "Quel est le prix des billets pour les montagnes?"),
}  # fmt: skip


@pytest.mark.parametrize("language", NOTES)
def test_the_language_of_the_memories_has_its_stems_and_stop_words(project, language):
    note, question, unrelated = NOTES[language]
    project.note("bills", note)
    project.note("cache", "The cache is Redis.")
    assert project.ids("recall", question) == ["bills"]
    assert project.ids("search", unrelated) == []
    assert project.ids("recall", "what do we use for caching?") == ["cache"]
    project.write("memories/engram.toml", 'language = "en"\n')
    assert project.ids("search", unrelated) == ["bills"]


def test_several_languages_and_their_names(project):
    for language, (note, _, _) in NOTES.items():
        project.note(language, note)
    project.write("memories/engram.toml", 'language = ["German", "es-MX", "fr", "en"]\n')
    for language, (_, question, _) in NOTES.items():
        assert project.ids("recall", question) == [language]


@pytest.mark.parametrize("value", ['"klingon"', "3", '["de", 1]'])
def test_an_unknown_language_is_named(project, value):
    project.write("memories/engram.toml", f"language = {value}\n")
    error = project.run("search", "cache", exit=1).stderr
    assert "language" in error and "Snowball" in error


def test_english_jargon_keeps_the_model_in_a_mostly_english_store(project, team):
    project.write("memories/engram.toml", 'language = "es"\n')
    assert project.ids("search", "localisation")[0] == "n16"


@pytest.mark.parametrize(
    "text",
    ["Put scripts in bin/ and man pages in man/.", "os.path, not os.sep; no CI cache",
     "Café menu: de-duplicate per locale", "Owners: José de la Cruz, for the API and the queue."],
)  # fmt: skip
def test_english_is_not_taken_for_another_language(text):
    assert language_of(text) in ("", "en")


def test_a_word_is_found_in_a_compound_and_a_compound_by_its_words(project, monkeypatch):
    monkeypatch.setenv("ENGRAM_MD_MODEL", "none")
    project.note("sundays", "Die Datenbankmigration läuft nur an den Sonntagen.")
    project.note("numbers", "Die Nummer der Rechnung wird spätestens bei der Berechnung vergeben.")
    project.note("dutch", "De wachtwoordcontrole is niet voor het beheer.")
    project.note("terse", "Lastverteilung in Staging prüfen.")
    project.note("english", "The transport is chosen by the platform.")
    for word, found in {
        "Migration": ["sundays"], "Datenbanken": ["sundays"], "Rechnungsnummer": ["numbers"],
        "wachtwoord": ["dutch"], "Test": [], "Port": [], "Form": [], "Rechnungsadresse": [],
        "Verteilung": ["terse"],
    }.items():  # fmt: skip
        assert project.ids("search", word) == found, word
