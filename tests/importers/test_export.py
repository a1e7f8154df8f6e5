import json

import pytest

from tests.project import Project

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def other(tmp_path):
    return Project.create(tmp_path / "other")


def files(project):
    found = project.memories.rglob("*.md")
    return {file.relative_to(project.memories).as_posix(): file.read_bytes() for file in found}


def line(**changes):
    record = {"engram_md": 1, "id": "a", "path": "a.md", "markdown": "Text.\n"}
    return json.dumps(record | changes) + "\n"


def test_an_export_imports_back_byte_for_byte(project, other, tmp_path):
    project.note("old", "Old.", status="decayed", last_access="2020-01-01", access_count=7)
    project.note("deep/er/law", "Never.", type="rule", custom="{a: [1, no]}  # why")
    project.write("memories/bare.md", "No header, a \u2028, a \x85 and [mem:old]")
    project.write("memories/windows.md", "---\r\ntitle: A: b\r\n---\r\nÉté\r\n".encode("utf-16"))
    project.write("memories/marked.md", "Café".encode("utf-8-sig"))
    project.write("memories/twin.md", "---\nid: old\n---\nCopied with its id.")
    export = tmp_path / "all.jsonl"
    assert project.json("export", "--output", export)["exported"] == 6
    assert len(export.read_text("utf-8").splitlines()) == 6

    other.run("import", export, "--yes")
    assert files(other) == files(project)
    assert other.run("export").stdout == project.run("export").stdout
    assert other.json("import", export)["unchanged"] == 6


def test_the_id_of_a_renamed_file_survives(project, other):
    project.write("memories/first.md", "A note without a header.\n")
    project.commit()
    project.git("mv", "memories/first.md", "memories/second.md")
    project.commit()
    export = project.run("export").stdout
    other.run("import", "-", stdin=export)
    assert other.ids("list") == project.ids("list")
    assert other.json("import", "-", stdin=export)["unchanged"] == 1


def test_filters_apply_and_a_retired_memory_stays_retired_without_its_successor(project, other):
    project.note("old", "MySQL.", type="decision")
    project.note("new", "Postgres.", supersedes="old")
    other.run("import", "-", stdin=project.run("export", "--type", "decision", "--json").stdout)
    assert other.ids("list", "--all") == other.ids("list", "--status", "superseded") == ["old"]
    assert json.loads(project.run("export", "--status", "active").stdout)["id"] == "new"


def test_secrets_stay_masked(project):
    project.note("leak", f"Use {TOKEN}.", title=f"Key {TOKEN}", password="hunter2hunter2")
    export = project.run("export").stdout
    assert "Use [REDACTED]." in export
    assert TOKEN not in export
    assert "hunter2" not in export
    assert project.json("import", "-", stdin=export)["unchanged"] == 1


def test_global_memories_travel_only_when_asked_for(project):
    project.run("import", "-", "--scope", "global", stdin="I like tabs.")
    assert project.run("export").stdout == ""
    export = project.run("export", "--scope", "global").stdout
    assert "I like tabs." in export
    assert project.json("import", "-", stdin=export)["scope"] == "global"
    assert project.json("import", "-", "--scope", "project", stdin=export)["created"] == 1


def test_a_memory_that_differs_is_replaced_only_on_request(project):
    file = project.note("a", "Before.")
    export = project.run("export").stdout
    project.note("a", "After.")
    assert "--overwrite" in project.run("import", "-", stdin=export).stdout
    assert "After." in file.read_text()
    project.run("import", "-", "--overwrite", stdin=export)
    assert "Before." in file.read_text()


@pytest.mark.parametrize(
    "path",
    ["../out.md", "/out.md", "a/../../out.md", ".git/x.md", "engram.toml", "inbox/x.md", "",
     "taken.md", "taken.md/x.md", "x" * 300 + ".md", "a\\b.md", "a\0.md"],
)  # fmt: skip
def test_an_unusable_or_taken_path_gives_way_to_a_new_one(project, path):
    project.note("taken", "Ours.")
    project.commit()
    project.run("import", "-", "--no-commit", stdin=line(path=path))
    assert project.dirty == "?? memories/text-a.md"
    assert sorted(project.ids("list")) == ["a", "taken"]


def test_bad_lines_are_named_and_the_rest_is_imported(project):
    lines = line() + line(engram_md=2) + line(markdown=None) + line(encoding="zip") + line()[:20]
    report = project.json("import", "-", stdin=lines)
    assert report["created"] == 1
    assert [item["source"] for item in report["skipped"]] == [f"stdin:{n}" for n in (2, 3, 4, 5)]


def test_an_export_gathered_into_one_array_is_read_too(project):
    array = json.dumps([json.loads(line()), json.loads(line(id="b", path="b.md"))], indent=2)
    assert project.json("import", "-", stdin=array)["created"] == 2


def test_outside_a_project_the_global_store_is_exported_only_when_named(project):
    project.save("I like tabs.", "--scope", "global")
    project.memories.rmdir()
    assert "--scope global" in project.run("export", exit=1).stderr
    assert "I like tabs." in project.run("export", "--scope", "global").stdout
