"""Files that are not UTF-8: named, never served or written, and converted on request."""

import codecs
import json
import shlex

import pytest

from engram_md.index.cards import digest

MENU = "The café menu isn’t cached."
PAY = "Платежи идут через банк."


def legacy(project, name, body, encoding="cp1252", **fields):
    file = project.note(name, body, **fields)
    file.write_bytes(file.read_bytes().decode().encode(encoding))
    return file


def convert(project, *arguments, encoding="cp1252", exit=0):
    return project.run("lint", "--fix", "--encoding", encoding, *arguments, exit=exit)


@pytest.mark.parametrize(
    ("encoding", "body", "line"),
    [
        ("cp1252", MENU, 4),
        ("cp1251", PAY, 4),
        ("shift_jis", "支払いは銀行の表を通す。", 4),
        ("utf-16-le", MENU, 1),
        ("utf-16-be", "Plain words.", 1),
        ("utf-32", PAY, 1),
    ],
)
def test_a_file_is_named_with_the_command_that_converts_it(project, encoding, body, line):
    project.note("fine", "Deploys go out on Mondays.")
    file = legacy(project, "my note", body, encoding, id="note")
    listed = project.run("list", "--json")
    assert [found["id"] for found in json.loads(listed.stdout)["results"]] == ["fine"]
    assert f"my note.md:{line}: not " in listed.stderr
    command = listed.stderr.partition("with: engram-md ")[2].splitlines()[0]

    assert body in project.run(*shlex.split(command.replace("NAME", encoding))).stdout
    assert file.read_bytes() == f"---\nid: note\n---\n{body}\n".encode()
    assert sorted(project.ids("list")) == ["fine", "note"]


def test_no_command_writes_to_it(project, source):
    fields = {"topic_key": "menu", "created": "2015-01-01", "title": "A: b"}
    file = legacy(project, "menu", MENU, **fields)
    project.note("twin", MENU)
    before = file.read_bytes()
    project.commit()
    for command in (
        "update menu --tag x",
        "forget menu --purge --yes",
        "verify menu",
        "lint --fix",
    ):
        assert "lint --fix --encoding NAME menu.md" in project.run(*command.split(), exit=1).output
    project.run("save", "The menu is cached now.", "--topic-key", "menu")
    project.run("decay")
    project.run("dedup", "--yes")
    line = {"engram_md": 1, "id": "menu", "path": "menu.md", "markdown": "Other words."}
    project.run("import", source({"all.jsonl": json.dumps(line)}), "--yes")
    assert file.read_bytes() == before


def test_a_store_that_mixes_code_pages_is_converted_in_parts(project, store):
    menu, pay = legacy(project, "menu", MENU), legacy(project, "ru/pay", PAY, "cp1251", id="pay")
    valid = project.write("memories/valid.md", "---\ntitle: É: b\n---\nÉté".encode("utf-16"))
    before = [file.read_bytes() for file in (menu, pay, valid)]
    assert "Would convert memories/menu.md" in convert(project, "--dry-run").stdout
    assert [file.read_bytes() for file in (menu, pay, valid)] == before

    report = store.lint(True, encoding="cp1251", files=[pay.parent])
    assert report.to_json()["converted"] == [
        {"path": "ru/pay.md", "encoding": "cp1251", "line": 4, "text": PAY}
    ]
    assert [p.path for p in report.problems if p.severity == "error"] == ["menu.md"]
    assert json.loads(convert(project, "--json").stdout)["fixed"] == ["menu.md"]
    assert PAY in pay.read_text("utf-8")
    assert valid.read_bytes() == before[2]


@pytest.mark.parametrize(
    ("data", "arguments", "said", "exit"),
    [
        (b"caf\xe9\n", "--fix --encoding klingon", "unknown encoding 'klingon'", 2),
        (b"caf\xe9\n", "--fix --encoding base64", "not an encoding of text files", 2),
        (b"caf\xe9\n", "--fix --encoding unicode_escape", "not an encoding of text files", 2),
        (b"caf\xe9\n", "--encoding cp1252", "go with --fix", 2),
        (b"caf\xe9\n", "--fix --encoding cp1252 a.md app.py", "app.py is not a file of the", 1),
        (b"a\n\x81\n", "--fix --encoding cp1252", ":2: error: not converted: not valid in", 1),
        (b"isn\x92t\n", "--fix --encoding latin-1", "control U+0092", 1),
        (b"caf\xe9s\n", "--fix --encoding utf-16", "lose its line ends", 1),
        (b"caf\xe9\ncaf\xc3\xa9\n", "--fix --encoding cp1252", "this line is UTF-8", 1),
        (codecs.BOM_UTF8 + b"caf\xe9\n", "--fix --encoding cp1252", "this line is UTF-8", 1),
    ],
)
def test_a_conversion_that_cannot_be_right_is_refused(project, data, arguments, said, exit):
    file = project.write("memories/a.md", data)
    assert said in project.run("lint", *arguments.split(), exit=exit).output
    assert file.read_bytes() == data


def test_settings_hold_despite_a_comment_and_are_converted(project):
    file = project.write("memories/engram.toml", '# Équipe\ngate = ["all"]\n'.encode("cp1252"))
    saved = project.run("save", "Deploys go out on Mondays.")
    assert "Needs approval" in saved.stdout
    assert "--encoding NAME engram.toml" in saved.stderr
    assert "engram.toml:1: error" in project.run("lint", exit=1).stdout
    project.write("AGENTS.md", "- Never push to main.\n")
    assert "engram.toml:1" in project.run("init", "--include", "AGENTS.md", exit=1).stderr

    file.write_bytes('gate = ["décision"]\n'.encode("cp1252"))
    assert "--encoding NAME engram.toml" in project.run("list", exit=1).stderr
    assert "décision" in convert(project, "--dry-run").stdout
    convert(project)
    assert file.read_bytes() == 'gate = ["décision"]\n'.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be"])
def test_settings_keep_their_mark_and_encoding(project, encoding):
    file = project.write("memories/engram.toml", "\ufeff# É\r\nformat = 1\r\n".encode(encoding))
    before = file.read_bytes()
    project.write("AGENTS.md", "- Never push to main.\n")
    project.run("init", "--include", "AGENTS.md")
    assert file.read_bytes() == before + 'include = ["AGENTS.md"]\r\n'.encode(encoding)


def test_files_of_others_are_named_and_never_converted(project):
    data = f"# Rules\n\n- {MENU}\n".encode("cp1252")
    file = project.write("AGENTS.md", data)
    project.write("memories/engram.toml", 'include = ["AGENTS.md"]\n')
    said = "not valid UTF-8 (byte 0xE9); save it as UTF-8"
    assert f"AGENTS.md:3: {said}" in project.run("list").stderr
    assert f"AGENTS.md:3: error: {said}" in convert(project, exit=1).stdout
    assert f"AGENTS.md:3: {said}" in project.run("setup", "codex", exit=1).stderr
    assert f"AGENTS.md:3: {said}" in project.run("save", "--file", file, exit=1).stderr
    assert f"stdin:3: {said}" in project.run("save", "--file", "-", stdin=data, exit=1).stderr
    assert file.read_bytes() == data


def test_the_past_of_a_memory_survives_its_conversion(project, store, clock):
    project.write("app.py", "MENU_TTL = 30\n")
    fields = {"id": None, "anchors": "[app.py]", "created": "2025-01-01"}
    legacy(project, "first", "The crème menu is new.", **fields)
    project.commit("Add", date="2025-01-01")
    legacy(project, "first", "In the café, `MENU_TTL` is 30.", **fields)
    project.commit("Reword", date="2025-02-01")
    project.git("mv", "memories/first.md", "memories/menu.md")
    project.write("app.py", "MENU_TTL = 60\n")
    project.commit("Move", date="2025-03-01")
    clock("2025-12-01")

    twin = type(project).create(project.root.parent / "twin")  # The same past, all in UTF-8.
    for date, path, body, seconds in [
        ("2025-01-01", "first", "The crème menu is new.", 30),
        ("2025-02-01", "first", "In the café, `MENU_TTL` is 30.", 30),
        ("2025-03-01", "menu", "In the café, `MENU_TTL` is 30.", 60),
    ]:
        (twin.memories / "first.md").unlink(missing_ok=True)
        twin.write("app.py", f"MENU_TTL = {seconds}\n")
        twin.note(path, body, **fields)
        twin.commit(date=date)
    [name] = twin.ids("list")

    def state(where):
        [found] = where.json("list")["results"]
        return found, where.run("decay", "--dry-run", "--force").stdout

    convert(project)
    assert name in state(twin)[1]
    assert state(project) == state(twin)
    project.commit("Convert", date="2025-11-30")
    assert state(project) == state(twin)

    versions = project.json("history", name)["versions"]
    assert [v["changed"] for v in versions] == [["formatting"], ["path"], ["body"], ["created"]]
    assert "café" in versions[2]["body"]
    assert "cr\ufffdme" in versions[3]["body"]
    assert "café" in project.run("search", "café", "--as-of", "HEAD~1").stdout
    assert (
        "first.md:5 was not valid" in project.run("search", "menu", "--as-of", "2025-01-02").stderr
    )
    for head in ([], ["HEAD"]):
        change = project.json("diff", "HEAD~1", *head)
        assert (change["changes"], change["problems"], change["bookkeeping"]) == ([], [], 0)
    project.git("mv", "memories/menu.md", "memories/last.md")
    project.commit()
    project.note("last", "Reworded.", **fields)
    assert "café" in project.run("search", "menu", "--as-of", "2025-02-02").stdout


def test_a_proposal_from_before_the_conversion_can_be_accepted_after_it(project):
    file = project.note("menu", MENU, type="rule")
    project.run("update", "menu", "--tag", "été")
    [waiting] = [*project.root.rglob("proposal-*.json")]
    record = json.loads(waiting.read_bytes())
    file.write_bytes(file.read_bytes().decode().encode("cp1252"))
    [edit] = record["edits"]
    edit["text"] = edit["text"].encode("cp1252").decode(errors="surrogateescape")
    edit["seen"] = digest(file.read_bytes()).hex()
    waiting.write_text(json.dumps(record))

    project.run("save", "Never push to main.", "--type", "rule")
    assert record["id"] in project.run("review").stdout
    assert "--encoding NAME" in project.run("review", "--accept", record["id"], exit=1).stderr
    convert(project)
    project.run("review", "--accept", record["id"])
    assert project.json("show", "menu")["tags"] == ["été"]


def test_an_old_export_is_imported_as_utf8(project):
    line = {"engram_md": 1, "id": "menu", "path": "menu.md", "encoding": "cp1252", "bom": False}
    text = f"---\nid: menu\n---\n{MENU}\n"
    project.run("import", "-", stdin=json.dumps(line | {"markdown": text}))
    assert (project.memories / "menu.md").read_bytes() == text.encode()


def test_code_in_a_code_page_is_judged_by_its_ascii_and_never_garbled(project):
    code = 'GREETING = "café"\r\nLIMIT = 3\r\n\r\ndef größe():\r\n    return 1\r\n'
    project.write("app.py", code.encode("cp1252"))
    project.commit()
    text = '`GREETING` is "café", `LIMIT` is 3, and `größe()` gives the size.'
    name = project.save(text, "--anchor", "app.py", "--anchor", "app.py#größe")
    unanchored = project.save("Sizes come from `größe()`.")
    assert "drift" not in project.run("show", name).stdout
    project.write("app.py", code)
    assert not project.ids("list", "--drifted")

    project.write(
        "app.py",
        code.replace("3", "4").replace("café", "банк").replace("größe", "size").encode("cp1251"),
    )
    shown = project.run("show", name).stdout
    assert "LIMIT" in shown.partition("drift")[2]
    assert unanchored in project.ids("list", "--drifted")
    assert "áàíê" not in shown + project.run("decay", "--dry-run").stdout


def test_an_argument_in_a_code_page_is_refused(project):
    assert "not valid UTF-8" in project.run("save", "Le caf\udce9 ouvre tard.", exit=2).stderr
    assert not project.dirty


def test_a_workflow_is_named_and_left_alone(project):
    arguments = ("init", "--github", "--source", "./vendor/engram-md")
    project.run(*arguments)
    file = min((project.root / ".github/workflows").iterdir())
    data = file.read_bytes() + b"# caf\xe9\n"
    file.write_bytes(data)
    assert f"{file.name}:" in project.run(*arguments).stderr
    assert file.read_bytes() == data
