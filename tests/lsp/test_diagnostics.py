"""Findings in a memory, as it is typed and as things change around it."""

import pytest

from tests.lsp.conftest import CODE

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SLIPS = [
    ("---\ntittle: Rows\n---\nText.\n", "tittle", "did you mean 'title'"),
    ("---\ntitle: 😀 日本\ntype: decison\n---\n", "decison", "did you mean 'decision'"),
    ("---\nimportance: 😀 lots\n---\n", "😀 lots", "importance: cannot read"),
    ("---\ntitle: Cache: use Redis\n---\n", "title: Cache: use Redis", "invalid YAML"),
    ("---\ntitle: Undo 😀 #41\n---\n", "Undo 😀 #41", "as a comment"),
    ("---\ntitle: A\ntitle: B\n---\n", "title: B", "given twice"),
    ("---\ntitle: A\n", "---", "never closed"),
    ("---\nid: keys\n---\n", "keys", "duplicate id"),
    ("---\ntopic_key: billing/ledger\n---\n", "billing/ledger", "also belongs to ledger.md"),
    ("---\ndepends_on: [keys, key]\n---\n", "key", "dangling depends_on"),
    ("---\nsupersedes:\n  - keys\n  - nope\n---\n", "nope", "dangling supersedes"),
    ("---\nid: d\ndepends_on: d\n---\n", "d", "cycle of depends_on: d -> d"),
    ("---\ntitle: src/no.py\nanchors: [src, src/no.py]\n---\n", "src/no.py", "dead anchor"),
    ("One.\n\n😀 日本語 [mem:keys] [mem:nope].\n", "[mem:nope]", "dangling citation"),
    ("One\u2028two\x0c.\n\n😀 [[Nothing here]]\n", "[[Nothing here]]", "dangling link"),
    ("😀 [a](no.md) b\n", "no.md", "dangling link"),
    ("😀 It is in src/no.py#f.\n", "src/no.py", "dead path"),
    ("😀 a\u200bb\n", "\u200b", "invisible character"),
    (f"😀 Use {TOKEN} here.\n", TOKEN, "secret"),
]
FORMS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_finding_of_lint_is_on_the_characters_at_fault(draft, shop, form):
    for text, marked, message in SLIPS:
        [(under, said)] = draft.type(FORMS[form](text)).marked
        assert (under, message in said) == (marked, True), said
        draft.path.write_bytes(draft.text.encode())
        with shop.open() as store:
            [problem] = store.lint().problems
        draft.path.unlink()
        assert problem.message.partition(",")[0] == said.partition(",")[0]
        assert draft.diagnostics[0]["severity"] == {"error": 1, "warning": 2}[problem.severity]


def test_a_sound_memory_has_none_and_a_mended_one_loses_them(editor, shop):
    assert not any(editor.open(path).diagnostics for path in shop.memories.glob("[lo]*.md"))
    file = editor.open(shop.memories / "keys.md")
    sound = file.text
    assert file.type(sound + "[mem:nope]\n").diagnostics
    assert not file.type(sound).diagnostics
    assert TOKEN not in str(file.type(f"---\nimportance: {TOKEN}\n---\n").diagnostics)


def test_a_cycle_counts_the_unsaved_text_and_not_the_saved(editor, shop):
    shop.note("a", "A.", supersedes="b")
    shop.note("b", "B.", supersedes="c")
    file = editor.open(shop.note("c", "C.", supersedes="a"))
    assert file.marked == [
        ("a", "cycle of supersedes: c -> a -> b -> c; remove one of these links")
    ]
    assert not file.type("---\nid: c\n---\nC.\n").diagnostics


def test_a_pattern_that_cannot_run_is_named(draft):
    [(under, said)] = draft.type("---\ncheck: ['print(', ok]\n---\n").marked
    assert (under, "no regular expression" in said) == ("print(", True)


def test_drift_is_on_the_anchor_with_its_reason_until_the_words_are_corrected(editor, shop):
    file = editor.open(shop.memories / "ledger.md")
    shop.write("src/pay.py", CODE.replace("write_row", "insert"))
    [(under, said)] = file.await_diagnostics().marked
    assert under == "src/pay.py#Ledger.post_entry"
    [reason] = shop.json("list", "--drifted")["results"][0]["drift"]["reasons"]
    assert "write_row" in reason
    assert reason in said
    assert file.type(file.text + "More.\n").marked == [(under, said)]
    assert "drift" not in str(file.type(file.text.replace("write_row", "insert")).marked)


def test_drift_without_an_anchor_is_on_the_words(editor, shop):
    path = shop.note("rows", "😀 Amounts go through `write_row`.")
    shop.commit()
    shop.write("src/pay.py", CODE.replace("write_row", "insert"))
    assert [under for under, _ in editor.open(path).marked] == ["write_row"]


def test_code_that_only_changed_is_a_hint(editor, shop):
    shop.write("src/pay.py", CODE.replace("(amount)", "(amount + 1)"))
    assert [d["severity"] for d in editor.open(shop.memories / "ledger.md").diagnostics] == [4]


def test_a_change_outside_the_editor_shows_unasked(draft, shop):
    assert draft.type("See [mem:later].\n").diagnostics
    shop.note("later", "Written by an agent.")
    assert not draft.await_diagnostics().diagnostics


def test_a_link_is_sound_once_its_file_is_there(draft, shop):
    assert draft.type("[Design](../docs/design.md)\n").diagnostics
    draft.save()
    draft.hover("Design")
    shop.write("docs/design.md", "Text.")
    assert not draft.await_diagnostics(lambda found: not found).diagnostics


def test_a_folder_that_came_unseen_is_no_dead_anchor(editor, shop):
    file = editor.open(shop.note("wide", "Text.", anchors="src/"))
    shop.write("lib/new.py", "")
    if file.type(file.text.replace("src/", "lib/")).diagnostics:
        file.await_diagnostics()
    assert not file.diagnostics


def test_a_mark_is_on_the_item_and_not_on_a_comment_about_it(draft):
    [found] = draft.type("---\nsupersedes:\n  # replaces gone\n  - gone\n---\n").diagnostics
    assert found["range"]["start"] == {"line": 3, "character": 4}


def test_a_file_that_was_moved_while_open_does_not_clash_with_itself(editor, shop):
    file = editor.open(shop.memories / "keys.md")
    shop.git("mv", "memories/keys.md", "memories/moved.md")
    assert not file.type(file.text).diagnostics


def test_a_path_that_is_gone_is_marked_once(editor, shop):
    shop.write("src/old.py", "x = 1\n")
    path = shop.note("where", "It is in `src/old.py`.")
    shop.commit()
    shop.git("rm", "src/old.py")
    assert [under for under, _ in editor.open(path).marked] == ["src/old.py"]


def test_a_pause_in_typing_brings_what_needs_history(draft, shop):
    shop.git("mv", "src/pay.py", "src/payments.py")
    shop.commit()
    draft.type("Text.")
    draft.type("---\nanchors: src/pay.py\n---\n")
    assert "dead anchor" in str(draft.marked)
    draft.await_diagnostics(lambda found: "may now be src/payments.py" in str(found))


def test_closing_a_file_clears_its_findings(draft, editor):
    draft.type("[mem:nope]")
    editor.tell("textDocument/didClose", {"textDocument": {"uri": draft.uri}})
    assert editor.until(lambda m: "params" in m)["params"] == {"uri": draft.uri, "diagnostics": []}
