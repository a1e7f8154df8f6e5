"""Hover, definition, references and symbols."""

from tests.lsp.client import within
from tests.lsp.conftest import CODE

TEXT = (
    "---\r\ndepends_on: [keys, ledger]\r\nanchors: [src/pay.py#charge, src]\r\n---\r\n"
    "😀 [mem:ledger], [[Ledger rows]], [日本](ledger.md) and [code](../src/pay.py).\r\n"
)
LINKS = ("ledger]\r", "[mem:ledger]", "[[Ledger", "ledger.md")


def test_each_kind_of_link_shows_and_opens_its_memory(draft, shop):
    draft.type(TEXT)
    shown = shop.run("show", "ledger", "--no-touch").stdout.strip()
    for link in LINKS:
        assert draft.hover(link) == shown
        assert [to["uri"] for to in draft.ask("definition", link)] == [
            (shop.memories / "ledger.md").as_uri()
        ]
    assert within(draft.text, draft.ask("hover", "[mem:")["range"]) == "[mem:ledger]"
    assert draft.ask("definition", "../src")[0]["uri"] == (shop.root / "src/pay.py").as_uri()
    assert draft.hover("and") is None
    assert draft.ask("definition", "and") is None


def test_an_anchor_shows_and_opens_its_code(draft, editor, shop):
    draft.type(TEXT)
    assert draft.hover("src/pay.py#") == "src/pay.py:11\n" + "\n".join(CODE.splitlines()[10:])
    [found] = draft.ask("definition", "src/pay.py#")
    assert within(CODE, found["range"]) == "charge"
    unsaved = editor.open(shop.root / "src/pay.py", "# 😀\n\n" + CODE)
    [found] = draft.ask("definition", "src/pay.py#")
    assert (within(unsaved.text, found["range"]), found["range"]["start"]["line"]) == ("charge", 12)


def test_a_field_explains_itself(draft):
    assert "builds on" in draft.type(TEXT).hover("depends_on")


def test_a_broken_header_leaves_links_usable(draft):
    assert "Ledger rows" in draft.type("---\ntags: [a\n---\n[mem:ledger]\n").hover("[mem:")


def test_nothing_leads_out_of_the_repository(draft, shop):
    (shop.root.parent / "outside.md").write_text("Private.")
    (shop.root / "link.md").symlink_to(shop.root.parent / "outside.md")
    draft.type("---\nanchors: [../outside.md, link.md]\n---\n[a](../../outside.md) [b](../link.md)")
    for place in ("../outside.md,", "link.md]", "../../outside", "../link.md)"):
        assert draft.ask("definition", place) is None
        assert "Private" not in (draft.hover(place) or "")


def test_references_are_in_memories_in_code_and_in_unsaved_text(draft, editor, shop):
    shop.write("src/why.py", "x = '😀'  # [mem:ledger] [mem:keys]\n")
    draft.type(TEXT)
    file = editor.open(shop.memories / "ledger.md")
    found = file.ask("references", "Ledger rows", context={"includeDeclaration": False})
    texts = {p.as_uri(): p.read_text("utf-8") for p in shop.root.glob("[ms]*/*")}
    texts[draft.uri] = draft.text
    places = [(f["uri"].rpartition("/")[2], within(texts[f["uri"]], f["range"])) for f in found]
    assert sorted(places) == [
        ("draft.md", "[[Ledger rows]]"), ("draft.md", "[mem:ledger]"), ("draft.md", "ledger"),
        ("draft.md", "ledger.md"), ("keys.md", "[mem:ledger]"), ("old.md", "ledger"),
        ("why.py", "[mem:ledger]"),
    ]  # fmt: skip
    from_citation = draft.ask("references", "[mem:", context={"includeDeclaration": True})
    assert from_citation[0]["uri"] == file.uri
    assert from_citation[1:] == found


def test_symbols_find_half_a_title_and_what_search_finds(editor, shop):
    def names(query):
        return [symbol["name"] for symbol in editor.ask("workspace/symbol", {"query": query})]

    assert sorted(names("")) == ["Idempotency keys", "Ledger rows"]
    assert names("idempo")[0] == "Idempotency keys"
    asked = "where are amounts persisted"
    assert names(asked) == [hit["title"] for hit in shop.json("search", asked)["results"]] != []


def test_one_point_of_an_included_file_opens_at_its_line(editor, shop):
    shop.write("AGENTS.md", "# Rules\n\n- Never push to main.\n- Always run the linter first.\n")
    shop.write("memories/engram.toml", 'include = ["AGENTS.md"]\n')
    found = editor.ask("workspace/symbol", {"query": "linter"})[0]["location"]
    assert (found["uri"], found["range"]["start"]["line"]) == (
        (shop.root / "AGENTS.md").as_uri(),
        3,
    )


def test_a_file_that_git_ignores_is_not_shown(draft, shop):
    shop.write(".gitignore", ".env\n")
    shop.write(".env", "DOOR=open sesame\n")
    shown = draft.type("---\nanchors: .env\n---\n").hover(".env")
    assert shown == ".env is not read, since git ignores it or has not checked it out."
