"""Memory in a file of code."""

import pytest

from tests.lsp.conftest import CODE


def lenses(file):
    return [(n["range"]["start"]["line"], n["command"]["title"]) for n in file.ask("codeLens")]


@pytest.fixture
def code(editor, shop):
    return editor.open(shop.root / "src/pay.py")


def test_a_citation_shows_and_opens_its_memory(code, shop):
    code.type("x = '😀日本'  # [mem:keys] [mem:ID]\r\n")
    assert "Every request carries a key." in code.hover("[mem:keys]")
    assert code.ask("definition", "keys]")[0]["uri"] == (shop.memories / "keys.md").as_uri()
    assert (code.hover("ID]"), code.diagnostics) == (None, [])


def test_a_retired_citation_is_a_warning_with_its_successor_as_the_fix(code, shop):
    code.type("x = '😀'  # [mem:old] [mem:keys]\n")
    assert code.marked == [("[mem:old]", "[mem:old] is superseded by [mem:ledger]: Ledger rows")]
    assert "superseded by ledger" in code.hover("[mem:old]")
    assert code.act("Cite", "[mem:old]").text == "x = '😀'  # [mem:ledger] [mem:keys]\n"
    shop.run("forget", "keys")
    assert "retracted" in code.await_diagnostics(bool).marked[0][1]


def test_lenses_follow_the_unsaved_text(code, shop):
    shop.note("money", "Money is in cents.", type="rule", anchors="src")
    shop.note("kind", "Be kind.", type="rule")
    assert lenses(code) == [(0, "rule: Money is in cents."), (6, "decision: Ledger rows")]
    assert lenses(code.type("# 😀\r\n" + CODE.replace("\n", "\r\n")))[1][0] == 7


def test_a_lens_shows_doubt(code, shop):
    assert lenses(code) == [(6, "decision: Ledger rows")]
    shop.run("feedback", "ledger", "negative")
    code.type(CODE.replace("write_row(", "write_row(*"))
    code.save()
    code.hover("post_entry")  # Unlike a lens, this waits for a new look at the files.
    assert lenses(code) == [(6, "decision (disputed, changed): Ledger rows")]


def test_a_lens_opens_its_memory_and_many_are_picked_from(code, editor, shop):
    for number in range(5):
        shop.note(f"n{number}", f"Fact {number}.", anchors="src/pay.py")
    editor.replies["window/showDocument"] = lambda _: {"success": True}
    editor.replies["window/showMessageRequest"] = lambda asked: asked["actions"][-1]
    assert [title for _, title in lenses(code)][2:] == ["3 more memories", "decision: Ledger rows"]
    for lens in code.ask("codeLens")[2:]:
        editor.ask("workspace/executeCommand", lens["command"])
    opened = [asked["uri"] for asked in editor.said("window/showDocument")]
    assert opened == [(shop.memories / name).as_uri() for name in ("n4.md", "ledger.md")]
    assert [*code.actions("def post_entry")] == ["Open decision: Ledger rows"]


def test_a_broken_check_is_on_its_line_with_the_rule(code, editor, shop):
    check = "'^\\s*print\\('"
    shop.note("quiet", "Log instead.", title="Never print", type="rule", anchors="src", check=check)
    code.type("# 😀\x0c\r\ndef f():\r\n    print('😀')\r\n")
    assert code.marked == [("print('😀')", "Breaks [mem:quiet]: Never print: Log instead.")]
    code.save()
    [violation] = shop.json("advise", "src/pay.py")["violations"]
    assert violation["line"] == code.diagnostics[0]["range"]["start"]["line"] + 1
    assert not editor.open(shop.root / "app.py").diagnostics


def test_a_rule_for_everywhere_spares_what_is_not_the_projects(editor, shop):
    shop.note("quiet", "Never print.", type="rule", check="print")
    shop.write(".gitignore", "vendor/\n")
    assert editor.open(shop.root / "app.py").diagnostics
    for path in ("vendor/lib.py", ".git/COMMIT_EDITMSG", "../other.py", "memories/quiet.md"):
        assert not editor.open((shop.root / path).resolve(), "print(1)").diagnostics


def test_a_package_goes_by_its_own_store_and_those_above(editor, shop):
    shop.write("web/memories/tabs.md", "---\nid: tabs\ntype: rule\ncheck: '^  '\n---\nUse tabs.\n")
    inner = editor.open(shop.write("web/page.js", "  x // [mem:keys]\n"))
    assert "Use tabs." in inner.marked[0][1]
    assert "Idempotency" in inner.hover("[mem:")
    outer = editor.open(shop.root / "app.py", "  x  # [mem:tabs]\n")
    assert not outer.diagnostics
    assert outer.ask("definition", "[mem:")[0]["uri"].endswith("web/memories/tabs.md")
    shop.run("forget", "tabs", "--yes")
    assert "retracted" in outer.await_diagnostics().marked[0][1]


def test_another_packages_broken_settings_leave_this_ones_rules(editor, shop):
    shop.note("quiet", "Never print.", type="rule", check="print")
    shop.write("web/memories/engram.toml", "commit = [")
    shop.write("web/memories/theirs.md", "---\nid: theirs\nstatus: retracted\n---\nTabs.\n")
    file = editor.open(shop.root / "app.py", "print(1)  # [mem:theirs]\n")
    assert ["Never print." in message for _, message in file.marked] == [True]
    shop.write("web/memories/engram.toml", "")
    file.await_diagnostics(lambda found: any("retracted" in one["message"] for one in found))


def test_a_cited_memory_of_another_package_expires_unprompted(editor, shop, clock):
    shop.write("web/memories/tabs.md", "---\nid: tabs\nexpires: 2026-03-12\n---\nTabs.\n")
    file = editor.open(shop.root / "app.py", "# [mem:tabs]\n")
    assert not file.diagnostics
    clock("2026-03-20")
    assert "expired" in file.await_diagnostics(bool).marked[0][1]


def test_a_package_of_code_called_memories_is_no_store(editor, shop):
    shop.note("quiet", "Never print.", type="rule", check="print", anchors="src")
    assert editor.open(shop.write("src/memories/view.py", "print(1)\n")).diagnostics
