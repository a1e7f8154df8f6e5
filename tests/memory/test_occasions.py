import pytest

from engram_md import Draft
from engram_md.write.new import filled_in, template

AWS = "AKIA" + "Q7XK2M9PL4RT8VWZ"
TEXT, WHEN = "The ledger is in Postgres.", "choosing where to keep money movements"


def shown(project, reference):
    return project.json("show", reference, "--full", "--no-touch")


def test_each_way_of_saving_takes_it(project):
    project.write("src/a.py", "def post():\n    pass\n")
    anchors = ["app.py", "src/a.py#post", "glob:*.py, !src/**"]
    line = f"TYPE: fact | TEXT: Batches work. | when: {WHEN} | ANCHORS: {', '.join(anchors)}"
    typed = template(Draft()).replace(b"when:", f"when: {WHEN}".encode()) + b"Typed by hand."
    with project.open() as store:
        saved = [
            project.json("ss", line)["id"],
            project.save(TEXT, "--when", WHEN),
            store.save(filled_in(Draft(), typed)).id,
            store.save(Draft("From a program.", extra={"when": WHEN})).id,
        ]
    assert [shown(project, one)["when"] for one in saved] == [WHEN] * 4
    assert shown(project, saved[0])["anchors"] == anchors
    assert f"when: {WHEN}" in project.run("show", saved[1], "--full").stdout


def test_a_models_draft_has_it(project, llm):
    project.write("talk.md", f"User: {TEXT}")
    llm.replies["distil"] = {"memories": [{"type": "decision", "text": TEXT, "when": WHEN}]}
    saved = project.json("ss", "--file", "talk.md", "--yes")["id"]
    assert shown(project, saved)["when"] == WHEN


def test_a_secret_in_it_is_masked(project):
    project.note("a", TEXT, applies_when=f"[{AWS} is refused]")
    saved = project.save("Keys rotate.", "--when", f"{AWS} fails for <private>Sam</private>")
    assert shown(project, saved)["when"] == "[REDACTED] fails for [REDACTED]"
    assert shown(project, "a")["when"] == "[REDACTED] is refused"


@pytest.mark.parametrize("is_saved", [True, False])
def test_changing_it_alone_clears_no_doubt(project, is_saved):
    if is_saved:
        own = project.save(TEXT, "--anchor", "app.py", "--title", "[STALE] Ledger")
    else:
        own = project.note("a", TEXT, anchors="app.py", title="'[STALE] Ledger'").stem
    project.commit()
    project.write("app.py", "print('changed')\n")
    project.commit()
    before = shown(project, own)
    assert before["drift"]["level"] == "touched"
    project.run("update", own, "--when", WHEN, "--type", "fact" if is_saved else "")
    with project.open() as store:
        old = store.source(own)
        store.replace_source(own, old, old.replace(b"money", b"cash"))
    assert "when: none → choosing" in project.run("diff", "HEAD").stdout
    project.commit()
    after = shown(project, own)
    assert "cash" in after["when"]
    assert all(after[name] == before[name] for name in ("title", "drift", "updated"))


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("2026-03-02", "2026-03-02"),
        ("[2026-03-02, 10:30]", ["2026-03-02", "10:30"]),
        ("{os: [linux]}", {"os": ["linux"]}),
        ("\n  - event: push", [{"event": "push"}]),
        ("'[[b]]'", "[[b]]"),
    ],
)
def test_data_under_that_key_stays_the_users_own(project, typed, value):
    file = project.note("a", TEXT, when=typed)
    project.note("b", TEXT, when="2026-03-09", then="nothing")
    assert project.json("lint")["problems"] == []
    assert (shown(project, "a")["when"], shown(project, "a")["extra"]) == (None, {"when": value})
    assert project.json("dedup", "--yes")["results"] == []
    copy = project.save("--file", file, "--title", "A copy")
    assert shown(project, copy)["extra"] == {"when": value}
    project.run("update", "a", "--when", WHEN)
    assert (shown(project, "a")["when"], shown(project, "a")["extra"]["when"]) == (WHEN, value)


def test_a_line_of_an_ordinary_note_is_no_front_matter(project):
    project.write("memories/a.md", "---\nWhen: Tuesday\n\nWe met, and agreed on nothing.\n")
    assert "When: Tuesday" in shown(project, "a.md")["body"]


def test_it_hides_no_likeness_and_a_merge_keeps_every_line(project):
    project.note("a", TEXT, when="[picking a database, refunds go missing]")
    project.note("b", TEXT, when="refunds go missing; the monthly audit of the accounts fails")
    project.run("dedup", "--yes")
    [kept] = project.ids("list")
    assert len(shown(project, kept)["when"].split("; ")) == 3
    saved = project.json("save", "The ledger is kept in Postgres.", "--when", "a new hire asks")
    assert saved["related"][0]["similarity"] > 0.9
    assert project.json("dedup")["listed_total"] == 1


SOURCES = {
    "rules/asked.mdc": f"---\ndescription: {WHEN}\nalwaysApply: false\n---\n- Use cents.\n",
    "rules/x.instructions.md": f"---\ndescription: {WHEN}\napplyTo: '*.py'\n---\n- Round up.\n",
    "rules/pay/SKILL.md": f"---\nname: pay\ndescription: >\n  {WHEN}\n---\nRun the payout.\n",
    "rules/tax/SKILL.md": f"---\ndescription: Taxes\nwhen_to_use: {WHEN}\n---\nAdd the tax.\n",
    "rules/fix.md": f"---\napplies_when:\n  - {WHEN}\n---\nLock the row.\n",
}


@pytest.mark.parametrize("way", ["import", "include"])
def test_other_formats_lines_are_read_as_it(project, way):
    for path, text in SOURCES.items():
        project.write(path, text)
    if way == "import":
        project.run("import", "rules", "--yes")
        assert project.json("import", "rules", "--yes")["unchanged"] == 5
    else:
        project.write("memories/engram.toml", 'include = ["rules"]\n')
    assert [one["when"] for one in project.json("list", "--full")["results"]] == [WHEN] * 5
