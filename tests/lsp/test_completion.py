"""What is offered, and what the text then is."""

import random

import pytest

from engram_md.lsp.choices import Choices
from engram_md.lsp.completion import MOST
from engram_md.memory.fields import FIELDS

HEADER = [
    ("top‸", "topic_key", "topic_key: "),
    ("ty‸: rule", "type", "type: rule"),
    ("type: de‸", "decision", "type: decision"),
    ("tags: [\n  sto‸\n]", "storage", "tags: [\n  storage\n]"),
    ("tags: [sto‸, a] # c", "storage", "tags: [storage, a] # c"),
    ("tags:\n# why\n- sto‸", "storage", "tags:\n# why\n- storage"),
    ("tags: [\n# why\n  sto‸\n]", "storage", "tags: [\n# why\n  storage\n]"),
    ('tags: ["a #1",\n  sto‸]', "storage", 'tags: ["a #1",\n  storage]'),
    ("tags: [a\n  , sto‸]", "storage", "tags: [a\n  , storage]"),
    ("tags: [sto‸\n# why\ntype: rule", "storage", "tags: [storage\n# why\ntype: rule"),
    ("type: ‸\ndate created: x", "rule", "type: rule\ndate created: x"),
    ("type: ‸\nstat", "rule", "type: rule\nstat"),
    ("tags: [sto‸\nog.title: x", "storage", "tags: [storage\nog.title: x"),
    ("Type:‸", "rule", "Type: rule"),
    ("status: ‸", "retracted", "status: retracted"),
    ("pinned: ‸", "true", "pinned: true"),
    ("importance: h‸", "high", "importance: high"),
    ("created: ‸", "2026-03-10", "created: 2026-03-10"),
    ("tags: [😀, sto‸]", "storage", "tags: [😀, storage]"),
    ("tags:\n  - billing\n  - ‸", "storage", "tags:\n  - billing\n  - storage"),
    ("topic_key: led‸", "billing/ledger", "topic_key: billing/ledger"),
    ("supersedes: idempotency k‸", "Idempotency keys", "supersedes: keys"),
    ("depends_on: [keys, rows led‸", "Ledger rows", "depends_on: [keys, ledger"),
    ("relations: [uses idem‸]", "Idempotency keys", "relations: [uses keys]"),
    ("anchors: [‸]", "src/", "anchors: [src/]"),
    ("anchors: pay‸", "src/pay.py", "anchors: src/pay.py"),
    ('anchors: ["src/‸"]', "src/pay.py", 'anchors: ["src/pay.py"]'),
    ("anchors:\n- src/pay.py#po‸", "Ledger.post_entry", "anchors:\n- src/pay.py#Ledger.post_entry"),
]
BODY = [
    ("😀 日本 [mem:idem‸", "Idempotency keys", "😀 日本 [mem:keys]"),
    ("See [mem:‸].", "Ledger rows", "See [mem:ledger]."),
    ("See [mem:led‸. Then", "Ledger rows", "See [mem:ledger]. Then"),
    ("See [[ROWS‸]].", "Ledger rows", "See [[ledger]]."),
    ("[[led‸#Head|shown]]", "Ledger rows", "[[ledger#Head|shown]]"),
    ('[x](led‸ "title")', "Ledger rows", '[x](ledger.md "title")'),
    ("See [why](ledger r‸", "Ledger rows", "See [why](ledger.md)"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_place_has_its_offers(draft, newline):
    in_header = [(f"---\n{a}\n---\n", label, f"---\n{b}\n---\n") for a, label, b in HEADER]
    in_body = [(f"One.\n{a}\n", label, f"One.\n{b}\n") for a, label, b in BODY]
    for typed, label, result in (*in_header, *in_body):
        offers = draft.offers(typed.replace("\n", newline))
        assert offers.get(label) == result.replace("\n", newline), typed


def test_every_field_that_the_header_lacks_is_offered_even_before_it_is_closed(draft):
    assert [*draft.offers("---\ntitle: A\n‸")] == [name for name in FIELDS if name != "title"]


def test_where_a_value_or_a_link_would_be_wrong_nothing_is_offered(draft, shop):
    shop.write("app/[id]/page.tsx", "")
    shop.write("it's.rb", "")
    shop.note("tabs", "Use tabs.", tags="code-style")
    headers = ["title: de‸", "tags:‸\n  - a", "type: rule\n  ‸", "tags: [a]\n  ‸"]
    bodies = ["ty‸", "tags: ‸", "```sh\nif [[‸", "`[[‸", "a[0](‸", "![image](‸"]
    headers += ["type: de‸cision", "type:‸ rule", "type: ‸# why", "tags: ‸[a]", 'tags: [‸"a"]']
    headers += ["ty‸pe: rule", "tags: [a] # c\n  ‸", "tags: [a,\n  b]\n  ‸", "anchors: pa‸#charge"]
    bodies += ["[mem:‸keys]", "[[led‸ger rows]]", "[[Ledger‸ rows]]", "[x](‸https://a.b/c)"]
    headers += ["anchors:\n  - app/[‸]", "anchors: app/[id‸]/page.tsx", "anchors: [app/[‸]]"]
    headers += ["tags: [\n  sto‸\n  billing,\n]", "anchors: ['it‸''s.rb']"]
    headers += ["tags:\n  - a\n  -‸"]
    bodies += ["[x](‸/wiki/A_(b))", "[[led‸]"]
    for text in (*(f"---\n{h}\n---\n" for h in headers), *(f"---\n---\n{b}" for b in bodies)):
        assert not draft.offers(text), text


def test_only_what_can_be_linked_is_offered(editor, shop):
    shop.run("save", "A note of my own.", "--scope", "global")
    file = editor.open(shop.memories / "keys.md")
    assert [*file.offers("[mem:‸")] == ["Ledger rows"]


def test_an_awkward_path_is_quoted_so_that_it_reads_back(draft, shop):
    shop.write("web/[id], old.ts", "")
    shop.write("it's.rb", "def ok?\nend\n")
    typed = {"web/‸": "web/[id], old.ts", "'it‸'": "it's.rb", "it's.rb#‸": "ok?"}
    for value, label in typed.items():
        assert not draft.type(draft.offers(f"---\nanchors: [{value}]\n---\n")[label]).diagnostics


def test_code_can_cite_by_title(editor, shop):
    file = editor.open(shop.root / "app.py", "# [mem:idem‸\n")
    assert file.offers() == {"Idempotency keys": "# [mem:keys]\n"}
    assert not file.offers("rows[[‸")


def test_code_is_not_offered_a_persons_own_memories(editor, project):
    project.run("save", "A note of my own.", "--scope", "global")
    project.memories.rmdir()
    assert not editor.open(project.root / "app.py", "# [mem:‸").offers()


def test_choices_agree_with_a_plain_filter():
    chance = random.Random(1)
    names = [" ".join("".join(chance.choices("abÉ", k=3)) for _ in "123") for _ in range(300)]
    choices = Choices((name, number) for number, name in enumerate(names))
    for typed in ("", "a", "ab é", "ÉÉÉ aaa", "bbb bab", "z"):
        words = typed.casefold().split()
        having = {n for n, name in enumerate(names) if all(w in name.casefold() for w in words)}
        found = choices.matching(typed, MOST)
        assert {*found} <= having
        assert len({*found}) == min(len(having), MOST)
    assert names[choices.matching("bab", MOST)[0]].startswith("bab")
