import os

import pytest

import engram_md

RECORD = "# {n}. {title}\n\nDate: 2024-0{n}-01\n\n## Status\n\n{status}\n\n## Decision\n\n{text}\n"
AGENTS = "# Guide\n\n## Limits\n\n**Never**\n\n- Commit the signing key\n- Edit generated files\n"


def including(project, *paths):
    project.write("memories/engram.toml", f"include = {[*paths]!r}\n")


def served(project, *flags):
    fields = "id,path,title,type,status,date,anchors,superseded_by"
    return project.json("list", "--fields", fields, *flags)["results"]


@pytest.fixture
def team(project):
    queue = RECORD.format(n=1, title="Queue", status="Superseded by ADR-2", text="We use Redis.")
    kafka = RECORD.format(n=2, title="Kafka", status="Accepted", text="Jobs go through Kafka.")
    project.write("docs/adr/0001-queue.md", queue)
    project.write("docs/adr/0002-kafka.md", kafka)
    project.write("AGENTS.md", AGENTS)
    project.write(".cursor/rules/py.mdc", "---\nglobs: *.py,*.pyx\n---\nAnnotate every function.\n")
    including(project, "docs/adr", "AGENTS.md", ".cursor/rules")
    project.commit(date="2025-01-01")
    return project


def test_records_and_rules_mean_what_they_mean_in_their_format(team):
    old, new = sorted(served(team, "--all", "--type", "decision"), key=lambda m: m["path"])
    assert (old["status"], old["superseded_by"]) == ("superseded", [new["id"]])
    assert (new["path"], new["date"]) == ("../docs/adr/0002-kafka.md", "2024-02-01")
    rules = {m["title"]: m for m in served(team, "--type", "rule")}
    assert rules["Limits > Never: Commit the signing key"]["line"] == 7
    assert team.ids("recall", "what do jobs go through?") == [new["id"]]
    assert "Kafka" in team.run("expand", stdin=f"[mem:{new['id']}]").stdout


def test_a_rule_file_advises_on_its_own_paths_and_a_spare_pattern_is_no_drift(team):
    team.write("notes.txt", "x")
    advice = team.run("advise", "app.py").stdout
    assert "Annotate every function." in advice and "drifted" not in advice
    assert "Annotate" not in team.run("advise", "notes.txt").stdout
    assert team.json("lint")["problems"] == []


@pytest.fixture
def importing(project, without_a_model):
    names = "@../docs/1.md @gone.md @own.md @../../out.md <!-- @unused.md -->"
    names += " @README @TODO @scope/pkg/README.md @own.txt"
    project.write("web/CLAUDE.md", f"{names}\n\nSay ` @unused.md`.\n")
    for n in range(1, 7):
        project.write(f"docs/{n}.md", f"Hop {n}.\n\n@{n + 1}.md @1.md\n")
    project.write("web/README", "Plain text.\n")
    for path in ("web/own.md", "web/own.txt", "web/unused.md", "../out.md"):
        project.write(path, "Not for the team.\n")
    project.write(".gitignore", "own.*\n")
    project.commit()
    return project


HOPS = {"Say ` @unused.md`.", "Plain text.", *(f"Hop {n}." for n in range(1, 6))}


def test_imports_are_served_for_the_folder_that_imports_them(importing):
    including(importing, "web/CLAUDE.md")
    importing.commit()
    found = served(importing, "--type", "rule")
    assert {(m["title"], *m["anchors"]) for m in found} == {(title, "web/") for title in HOPS}
    [outside, gone] = sorted(p["message"] for p in importing.json("lint")["problems"])
    assert "../out.md" in outside and "web/gone.md" in gone
    importing.write("docs/2.md", "Changed.\n")
    assert "Changed." in importing.run("advise", "web/a.ts").stdout
    assert "Hop 3." in importing.run("recall", "hop 3", "--as-of", "HEAD").stdout


def test_an_import_may_link_to_markdown_but_not_to_another_kind(project, without_a_model):
    project.write("CLAUDE.md", "@README @NOTES\n")
    for link, target in (("README", "README.md"), ("NOTES", "settings.ini")):
        project.write(target, f"From {target}.\n")
        (project.root / link).symlink_to(target)
    including(project, "CLAUDE.md")
    assert [memory["title"] for memory in served(project)] == ["From README.md."]


def test_a_missing_import_is_reported_at_its_line(project, without_a_model):
    project.write("CLAUDE.md", "Ids are opaque.\n\n@gone.md\n")
    including(project, "CLAUDE.md")
    assert [problem["line"] for problem in project.json("lint")["problems"]] == [3]


def test_cursors_rules_import_from_the_top_of_their_project(project, without_a_model):
    project.write("web/.cursor/rules/a.mdc", "---\nglobs: '*.ts'\n---\n@docs/style.md\n")
    project.write("web/docs/style.md", "Use tabs.\n")
    project.write("web/a.ts", "")
    including(project, "web/.cursor/rules")
    assert [(m["title"], *m["anchors"]) for m in served(project)] == [("Use tabs.", "web/**/*.ts")]
    assert project.json("lint")["problems"] == []


def test_a_comment_in_a_skill_is_not_served(project, without_a_model):
    text = "<!-- Ask Kim -->\nTag it. <!-- Until May -->\n\n```html\n<!-- sample -->\n```\n"
    project.write("skills/release/SKILL.md", f"---\nname: release\n---\n{text}")
    including(project, "skills")
    [skill] = served(project)
    shown = project.run("show", skill["id"], "--full").stdout
    assert "Tag it." in shown and "sample" in shown and "Kim" not in shown and "May" not in shown


def test_import_takes_imports_as_part_of_the_file(importing):
    report = importing.json("import", "web/CLAUDE.md", "--yes")
    assert {result["title"] for result in report["results"]} == HOPS
    assert importing.json("lint")["problems"] == []
    importing.write("docs/4.md", "Hop 4.\n")
    report = importing.json("import", "web/CLAUDE.md", "--yes")
    assert (report["created"], report["retired"]) == (0, 1)


@pytest.mark.parametrize(("ignored", "title"), [("", "Use pnpm."), ("*.override.md", "Use yarn.")])
def test_a_shared_override_replaces_the_file_beside_it(project, without_a_model, ignored, title):
    project.write("AGENTS.md", "@yarn.md\n")
    project.write("yarn.md", "Use yarn.\n")
    project.write("AGENTS.override.md", "Use pnpm.\n")
    project.write(".gitignore", ignored)
    project.commit()
    report = project.json("import", "AGENTS.md", "--dry-run")
    including(project, "AGENTS.md")
    assert [m["title"] for m in (*report["results"], *served(project))] == [title] * 2


def test_a_rule_stays_away_from_what_it_excludes_and_names(project, without_a_model):
    project.write("tests/a.ts", "x\n")
    project.write("a.mdc", "---\nglobs: '*.[jt]s,!tests/**'\n---\nNo mocks but in `tests/a.ts`.\n")
    including(project, "a.mdc")
    assert "mocks" not in project.run("advise", "tests/a.ts").stdout
    assert "(for *.[jt]s, !tests/**)" in project.run("advise", "b.ts", "tests/a.ts").stdout


@pytest.mark.parametrize("typed", ["SRC\\CAFÉ.py", "src/cafe\u0301.py", "Src/new.py"])
def test_a_path_is_found_in_any_case_and_form_of_accents(project, without_a_model, typed):
    project.write("src/café.py", "x = 1\n")
    project.write("a.mdc", "---\nglobs: src/café.py, src/n*.py\n---\nUse cents.\n")
    including(project, "a.mdc")
    assert "Use cents." in project.run("advise", typed).stdout


@pytest.mark.parametrize(
    "command",
    [("forget",), ("verify",), ("update", "--tags", "x"), ("feedback", "negative")],
)
def test_a_write_says_where_to_edit(team, command):
    [record] = served(team, "--type", "decision")
    result = team.run(command[0], record["id"], *command[1:], exit=1)
    assert "edit docs/adr/0002-kafka.md" in result.stderr and not team.dirty


def test_nothing_included_is_decayed_merged_fixed_or_exported(team, clock):
    team.write("docs/adr/a.md", "---\ntitle: a: b\n---\nThe cache lives an hour.\n")
    team.write("docs/adr/b.md", "---\ntitle: a: b\n---\nThe cache lives an hour.\n")
    team.commit()
    clock("2040-01-01")
    head = team.git("rev-parse", "HEAD")
    for command in (["decay"], ["dedup", "--yes"], ["lint", "--fix"]):
        team.run(*command)
    assert (team.git("rev-parse", "HEAD"), team.dirty) == (head, "")
    assert team.run("export").stdout == ""


def test_a_memory_can_depend_on_one_and_leaves_its_file_alone(team):
    [record] = served(team, "--type", "decision")
    saved = team.save("fact", "Topics have twelve partitions.", "--depends-on", record["id"])
    assert team.json("show", saved, "--full")["depends_on"] == [record["id"]]
    assert "docs/" not in team.dirty and team.json("lint")["problems"] == []


def test_an_edit_is_served_at_once_and_other_points_keep_their_ids(team, store):
    def points():
        return {h.title: h.id for h in store.list() if h.memory.file == "../AGENTS.md"}

    before = points()
    team.write("AGENTS.md", AGENTS.replace("- Commit the signing key\n", "- Push to main\n"))
    kept = "Limits > Never: Edit generated files"
    assert sorted(points()) == [kept, "Limits > Never: Push to main"]
    assert points()[kept] == before[kept]


def test_a_record_supersedes_one_in_another_included_folder(project):
    status = "Accepted\n\nSupersedes [ADR-1](../old/0001-a.md)"
    project.write("old/0001-a.md", RECORD.format(n=1, title="A", status="Accepted", text="Use A."))
    project.write("new/0002-b.md", RECORD.format(n=2, title="B", status=status, text="Use B."))
    including(project, "old", "new")
    assert [m["path"] for m in served(project)] == ["../new/0002-b.md"]


def test_a_file_named_twice_or_linked_to_is_served_once(team):
    (team.root / "CLAUDE.md").symlink_to("AGENTS.md")
    before = served(team)
    including(team, "docs/adr/0002-kafka.md", "docs", "CLAUDE.md", "AGENTS.md", ".cursor/rules")
    assert sorted(m["id"] for m in served(team)) == sorted(m["id"] for m in before)


@pytest.mark.parametrize("path", ["../outside", "{outside}", "link", "docs", ".env", ".git"])
def test_no_path_leaves_the_repository_or_reads_another_kind_of_file(project, tmp_path, path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.md").write_text("Private words.")
    project.write(".env", "Private words.")
    project.write(".git/a.md", "Private words.")
    (project.root / "link").symlink_to(outside)
    (project.root / "docs").mkdir()
    (project.root / "docs/a.md").symlink_to(outside / "a.md")
    (project.root / "docs/b.md").symlink_to("../.env")
    including(project, path.format(outside=outside.as_posix()))
    assert served(project) == []
    assert "Private" not in project.run("lint", exit=1).stdout


def test_lint_names_what_is_missing_or_not_understood(team):
    team.write("docs/adr/0003-x.md", RECORD.format(n=3, title="X", status="Parked", text="Wait."))
    including(team, "docs/adr", "docs/gone")
    found = team.run("lint").stdout
    assert "docs/adr/0003-x.md:1: warning" in found and "Parked" in found
    assert "memories/engram.toml:1: warning: include: 'docs/gone' does not exist" in found


def test_a_vault_above_the_included_folder_names_its_notes(project):
    project.write("vault/.obsidian/templates.json", '{"folder": "team/Forms"}')
    project.write("vault/team/Ana.md", "## Meetings\n\nMet in May. See [[Queue care]].\n")
    project.write("vault/team/Queue care.md", "Drain it first.\n")
    project.write("vault/team/Forms/Day.md", "# Day\n\nFill this in.\n")
    including(project, "vault/team")
    project.commit()
    assert sorted(m["title"] for m in served(project)) == ["Ana", "Queue care"]
    assert project.json("search", "May", "--as-of", "HEAD")["results"][0]["title"] == "Ana"
    assert len(project.json("graph")["edges"]) == 1


def test_the_past_has_what_was_included_then(team):
    team.write("AGENTS.md", "Always sign commits.\n")
    team.commit()
    then = [m["title"] for m in team.json("search", "commit", "--as-of", "HEAD~1")["results"]]
    assert "Limits > Never: Commit the signing key" in then and "Always sign commits." not in then


def test_a_damaged_cache_is_rebuilt(team):
    before = served(team)
    [cache] = team.root.rglob("included.sqlite")
    cache.write_bytes(os.urandom(8192))
    assert served(team) == before


def test_init_offers_the_usual_files_and_keeps_the_settings_comments(project):
    for path in ("docs/decisions/0001-a.md", "AGENTS.md", "tests/adr/x.md", "README.md"):
        project.write(path, "Never guess.\n")
    assert "--include AGENTS.md --include docs/decisions\n" in project.run("init").stdout
    before = (project.memories / "engram.toml").read_text()
    project.run("init", "--include", "docs/decisions")
    after = (project.memories / "engram.toml").read_text()
    assert after == before + 'include = ["docs/decisions"]\n'
    with engram_md.open_store(project.memories) as store:
        assert store.includable() == ["AGENTS.md"]
    assert "does not exist" in project.run("init", "--include", "gone", exit=1).stderr


def test_what_was_imported_is_not_offered_and_lint_tells_if_it_is_included(project):
    record = RECORD.format(n=1, title="A", status="Accepted", text="Use A.")
    project.write("docs/adr/0001-a.md", record)
    project.run("import", "docs/adr", "--yes")
    [copy] = project.memories.glob("*.md")
    assert "docs/adr" not in project.run("init").stdout
    including(project, "docs/adr")
    [problem] = project.json("lint")["problems"]
    assert problem["path"] == copy.name and "docs/adr/0001-a.md" in problem["message"]
    project.run("forget", next(m["id"] for m in served(project) if m["path"] == copy.name))
    assert project.json("lint")["problems"] == []


def test_a_store_does_not_include_itself(project):
    assert "in the store already" in project.run("init", "--include", "memories", exit=1).stderr


@pytest.mark.parametrize("output", ["docs/adr/bundle", "web/memories/bundle"])
def test_a_bundle_is_not_written_where_it_would_be_served(team, output):
    team.write("web/memories/a.md", "Vite builds the site.\n")
    team.run("export", "--format", "okf", "--output", output, exit=1)
    assert not (team.root / output).exists()
