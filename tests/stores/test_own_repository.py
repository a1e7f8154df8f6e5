"""A store that is a submodule, or a nested repository, is about the project around it."""

import pytest

from tests.project import Project


@pytest.fixture(params=["submodule", "nested"])
def inner(request, project, tmp_path, without_a_model):
    origin = Project(tmp_path / "origin")
    origin.write("engram.toml", 'commit = true\ninclude = ["docs"]\n')
    origin.git("init", "-q")
    origin.commit(date="2026-01-01")
    project.memories.rmdir()
    if request.param == "submodule":
        project.git("-c", "protocol.file.allow=always", "submodule", "add", origin.root, "memories")
    else:
        project.git("clone", "-q", origin.root, "memories")
        project.write(".git/info/exclude", "memories/\n")
    project.write("pay.py", "MAX_RETRIES = 3\n")
    project.write("docs/ports.md", "Ports are even.\n")
    project.commit(date="2026-01-02")
    return Project(project.memories)


def test_code_is_the_project_s_and_commits_are_the_store_s(project, inner):
    head = project.git("rev-parse", "HEAD")
    saved = project.save("`MAX_RETRIES` is 3.", "--anchor", "pay.py")
    assert (project.git("rev-parse", "HEAD"), inner.dirty) == (head, "")
    assert project.ids("list", "--drifted") == []
    assert "dead" not in project.run("lint").stdout
    assert "Ports are even." in project.run("list").stdout
    assert "Ports are even." in project.run("search", "ports", "--as-of", "HEAD").stdout
    assert [change["id"] for change in project.json("diff", "HEAD~")["changes"]] == [saved]
    project.write("pay.py", "MAX_RETRIES = 5\n")
    assert project.ids("list", "--drifted") == inner.ids("list", "--drifted") == [saved]
    project.git("add", "pay.py")
    assert saved in project.run("advise", "--staged").stdout


def test_a_hand_written_memory_is_held_against_the_code_of_its_time(project, inner):
    project.note("retries", "`MAX_RETRIES` is 3.", anchors="pay.py")
    inner.commit(date="2026-01-03")
    project.write("pay.py", "MAX_RETRIES = 5\n")
    project.write("web/memories/a.md", "Pages are short.\n")
    project.commit(date="2026-01-04")
    for place in (project, Project(project.root / "web")):
        assert place.ids("list", "--drifted") == ["retries"]
        assert "retries" in place.ids("search", "retries", "--as-of", "2026-01-03")


def test_it_reads_nothing_that_the_project_ignores(project, inner):
    project.write(".gitignore", "docs/own.md\n")
    project.write("docs/own.md", "My diary.\n")
    assert "diary" not in project.run("list").stdout


def test_cloned_alone_it_calls_nothing_gone_and_keeps_its_evidence(
    project, inner, tmp_path, monkeypatch
):
    saved = project.save("`MAX_RETRIES` is 3.", "--anchor", "pay.py")
    home = Project(tmp_path / "somebody")
    home.write("docs/diary.md", "My diary.\n")
    home.git("init", "-q")
    monkeypatch.setenv("HOME", str(home.root))
    home.git("clone", "-q", inner.root, "memories")
    alone = Project(home.memories)
    assert (alone.ids("list"), alone.ids("list", "--drifted")) == ([saved], [])
    assert "dead" not in alone.run("lint").stdout
    alone.run("update", saved, "--tag", "pay")
    inner.git("pull", "-q", alone.root)
    project.write("pay.py", "MAX_RETRIES = 5\n")
    assert project.ids("list", "--drifted") == [saved]
