from tests.project import ids
from tests.samples import TEAM


def test_paraphrases_find_their_note(team):
    firsts = [ids(team.search(question))[:1] for _, question in TEAM["notes"]]
    assert sum(first == [f"n{number}"] for number, first in enumerate(firsts)) >= 15


def test_unrelated_queries_find_nothing_and_renew_nothing(team):
    assert sum(bool(team.search(query)) for query in TEAM["unrelated"]) <= 1
    assert not team.recall("best recipe for banana bread").results
    assert team.folder.journal.uses() == {}


def test_identifiers_scripts_and_syntax_are_plain_text(project, team):
    notes = {
        "本番環境では接続数を制限する": ["接続"],
        "ログは毎日削除される": ["ログ"],
        "उत्पादन में कनेक्शन सीमित हैं": ["कनेक्शन"],
        "Число соединений ограничено": ["соединений"],
        "Call load_user_config first.": ["loadUserConfig", "load-user-config", "user config"],
        "See ADR-0012 on fetchers.": ["ADR-0012"],
        "See ADR-0013 on fetchers.": ["adr 13"],
        "Sizes are set in app/db/pool.py": ["app/db/pool.py", "pool.py"],
        "Connect to redis://cache": ["redis://cache"],
        "Every column is NOT NULL.": ["NOT NULL"],
        "The codec is written in C++.": ["C++"],
        "The tool is written in C#.": ["c#"],
        "The café closes at five.": ["cafe"],
    }
    for number, text in enumerate(notes):
        project.note(f"x{number}", text)
    for number, queries in enumerate(notes.values()):
        for query in queries:
            assert ids(team.search(query))[:1] == [f"x{number}"], query
    assert ids(team.search("接続")) == ["x0"]
    assert ids(team.search("why postgres?"))[0] == "n0"
    assert ids(team.search(" ".join([TEAM["notes"][0][0]] * 25)))[0] == "n0"


def test_a_record_is_found_by_its_number_and_excerpted_with_its_decision(project, store):
    options = "\n".join(f"* Fetcher {n} gives entries in a format of its own" for n in range(40))
    body = (
        f"# Fetchers\n\nWhich format?\n\n## Options\n\n{options}\n\n## Decision\n\nWe pick BibTeX."
    )
    project.write("memories/0012-fetchers.md", body)
    project.write(
        "memories/0013-adr.md", "# ADR template\n\nAn ADR such as ADR-0001 looks like this."
    )
    assert store.search("ADR-0012")[0].path == "0012-fetchers.md"
    assert "We pick BibTeX." in store.recall("what does fetcher 3 give?", 200).text


def test_query_and_decision_list_are_unlisted_aliases(project):
    project.note("a", "The ledger is in Postgres.", type="decision", tags="billing")
    project.note("b", "Builds use Gradle.", type="decision")
    project.note("c", "Postgres listens on 5433.")
    assert sorted(project.ids("query", "postgres")) == ["a", "c"]
    assert project.run("query", "postgres").stdout == project.run("search", "postgres").stdout
    assert sorted(project.ids("decision", "list")) == ["a", "b"]
    assert project.ids("decision", "list", "--tag", "billing") == ["a"]
    assert "Did you mean 'decision list'?" in project.run("decision", exit=2).stderr
    assert not {"query", "decision"} & {
        line.split()[0] for line in project.run("--help").stdout.split("\n") if line.strip()
    }
