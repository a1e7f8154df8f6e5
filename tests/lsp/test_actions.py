"""Edits for the editor to apply. Each gives the bytes that its command would have written."""

import pytest

from tests.lsp.conftest import CODE

LATER = {
    "textDocument": {"codeAction": {"resolveSupport": {"properties": ["edit"]}}},
    "workspace": {"workspaceEdit": {"documentChanges": True}},
}
FIXES = [
    ("---\ntittle: A\n---\n", "tittle", "Change to", "---\ntitle: A\n---\n"),
    ("---\ntype: 'decison'\n---\n", "decison", "Change to", "---\ntype: 'decision'\n---\n"),
    ("---\ntitle: 😀: b\r\n---\n", "title", "Rewrite", '---\ntitle: "😀: b"\r\n---\n'),
    ("---\ntitle: Undo #41\n---\n", "Undo", "Quote", '---\ntitle: "Undo #41"\n---\n'),
    ("\ufeff😀 a\u200bb\u200b", "a", "Remove", "\ufeff😀 ab"),
    ("---\ntitle: a: b\n---\nc\u200bd", "---", "Fix all", '---\ntitle: "a: b"\n---\ncd'),
]


def test_quick_fixes_leave_nothing_to_report(draft):
    for text, on, title, result in FIXES:
        assert draft.type(text).act(title, on).text == result
        assert not draft.diagnostics


def test_a_value_that_is_no_prose_is_not_quoted_with_its_comment(draft):
    assert draft.type("---\npinned: true #keep\n---\n").diagnostics
    assert "Quote the value" not in draft.actions("true")


def test_a_fix_is_offered_only_at_its_line_and_by_its_kind(draft):
    draft.type("---\ntittle: A\n---\nText.\n")
    assert "Change to 'title'" not in draft.actions("Text")
    assert [*draft.actions("tittle", only=["quickfix"])] == ["Change to 'title'"]


@pytest.mark.parametrize("capabilities", [{}, LATER])
@pytest.mark.parametrize(
    ("title", "command"),
    [
        ("Confirm", ["verify", "ledger"]),
        ("Pin", ["update", "ledger", "--pinned", "--yes"]),
        ("Retire", ["forget", "ledger"]),
    ],
)
def test_a_change_is_that_of_its_command(connect, shop, capabilities, title, command):
    path = shop.memories / "ledger.md"
    path.write_bytes(
        path.read_bytes()
        .replace(b"Ledger r", b"'[STALE] Ledger r")
        .replace(b"rows\n", b"rows'\n")
        .replace(b"\n", b"\r\n")
    )
    shop.commit()
    shop.write("src/pay.py", CODE.replace("write_row", "insert"))
    shop.commit()
    file = connect(**capabilities).open(path)
    file.act(title)
    assert not shop.dirty
    shop.run(*command)
    assert file.text.encode() == path.read_bytes()
    assert ("drift" in str(file.marked)) == (title == "Pin")


def test_confirming_takes_the_unsaved_text(editor, shop):
    shop.write("src/pay.py", CODE.replace("write_row", "insert"))
    file = editor.open(shop.memories / "ledger.md")
    file.type(file.text + "It also uses `insert`.").act("Confirm").save()
    assert file.text.endswith("It also uses `insert`.")
    assert not shop.ids("list", "--drifted")
    shop.write("src/pay.py", CODE.replace("write_row", "append"))
    assert shop.ids("list", "--drifted") == ["ledger"]


def test_a_moved_anchor_is_followed(editor, shop):
    shop.git("mv", "src/pay.py", "src/payments.py")
    file = editor.open(shop.memories / "ledger.md")
    assert not file.act("Follow").diagnostics
    assert "anchors: [src/payments.py#Ledger.post_entry]\n" in file.text


def test_a_bare_note_gets_front_matter_and_keeps_its_id(editor, shop):
    path = shop.write("memories/bare.md", "# Deploys\r\n\r\nOn Tuesdays.")
    known_as = shop.json("show", "bare.md")["id"]
    file = editor.open(path).act("Add front matter")
    assert file.text.startswith(f"---\r\nid: {known_as}\r\ntype: fact\r\n")
    assert file.text.endswith("---\r\n# Deploys\r\n\r\nOn Tuesdays.")
    assert "Add front matter" not in file.actions()


def test_a_new_note_gets_an_id_and_a_date(draft, shop):
    draft.act("Add front matter").save()
    assert shop.json("show", "draft.md")["created"].startswith("2026-03-10")


def test_what_is_retired_or_broken_has_no_changes(editor, draft, shop):
    assert not editor.open(shop.memories / "old.md").actions()
    assert not draft.type("---\ntags: [a\n---\n").actions()


def test_a_file_in_a_code_page_is_named_and_gets_no_edits(project, editor):
    text = "---\ntittle: Café\n---\nText.\n"
    file = project.write("memories/menu.md", text.encode("cp1252"))
    opened = editor.open(file, text.replace("é", "\ufffd"))
    assert any("--encoding NAME menu.md" in str(found) for found in opened.diagnostics)
    assert not opened.actions("tittle")
