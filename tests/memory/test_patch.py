import codecs
from datetime import date

import frontmatter
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram_md.errors import FormatError
from engram_md.memory.document import read_document
from engram_md.memory.header import read_header
from engram_md.memory.patch import patch, render

# Each is the text before a value, the value, and the text after it.
SPELLINGS = [
    (" ", "plain words", "\n"),
    ("   ", "0123", "   # why\n"),
    (" ", "'single ''quoted'''", "\n"),
    (" ", '"double é 🔥"', " # note\n\n"),
    (" ", "Cache: use Redis", "\n"),
    (" ", "two\n  lines", "\n"),
    (" ", "|\n  block\n\n  text", "\n\n# after\n"),
    (" ", ">-\n  folded", "\n"),
    (" ", "[a,  'b' ]", "  # list\n"),
    (" ", "{a: 1}", "\n"),
    ("", "\n  - a\n  - b", "\n"),
    ("", "\n  deep:\n    - 1", "\n"),
    ("", "", "\n"),
]
KEYS = {"Title": "title", "level": "level", "content": "content", "on": "on", "2024": "2024"}
FORMS = [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
texts = st.text(st.characters(exclude_categories=["Cs", "Co"], exclude_characters="\0"), min_size=1)


@st.composite
def files(draw):
    """A file's text around one field's value, and a function from text to the file's bytes."""
    keys = draw(st.lists(st.sampled_from(sorted(KEYS)), min_size=1, unique=True))
    entries = [(key, *draw(st.sampled_from(SPELLINGS))) for key in keys]
    chosen = draw(st.integers(0, len(keys) - 1))
    spelt = [f"{key}:{gap}{value}{rest}" for key, gap, value, rest in entries]
    key, gap, value, rest = entries[chosen]
    opening = draw(st.sampled_from(["---\n", "\n---\n", "--- \n# top\n"]))
    body = draw(st.sampled_from(["", "\nBody  \n\n\n", "---\nlevel: no\n---", "é\u2028x"]))
    before = f"{opening}{''.join(spelt[:chosen])}{key}:{gap}"
    after = f"{rest}{''.join(spelt[chosen + 1 :])}---\n{body}"
    (bom, encoding), newline = draw(st.sampled_from(FORMS)), draw(st.sampled_from(["\n", "\r\n"]))

    def encode(text, start=True):
        return bom * start + text.replace("\n", newline).encode(encoding)

    return KEYS[key], before, value, after, encode


def values(data):
    return read_header(read_document(data)).values


@settings(max_examples=400)
@given(files(), texts.filter(str.strip))
def test_patching_one_field_changes_no_other_byte(file, new):
    name, before, value, after, encode = file
    original = encode(before + value + after)
    patched = patch(original, {name: new})
    assert patched.startswith(encode(before))
    assert patched.endswith(encode(after, start=False))
    assert values(patched) == values(original) | {name: new}


@settings(max_examples=150)
@given(files())
def test_adding_a_field_and_removing_it_gives_the_same_bytes(file):
    _, before, value, after, encode = file
    original = encode(before + value + after)
    added = patch(original, {"status": "retracted"})
    assert values(added)["status"] == "retracted"
    assert patch(added, {"status": None}) == original


@given(texts.filter(str.strip), st.lists(texts, min_size=1, max_size=3))
def test_another_yaml_reader_sees_what_we_wrote(title, tags):
    post = frontmatter.loads(render({"title": title, "tags": tags}, "Body").decode())
    assert (post["title"], post["tags"], post.content) == (title, tags, "Body")


def test_the_same_value_in_another_spelling_is_no_change():
    data = b'---\nimportance: "0,8"\ntags: a, b\ncreated: 2 March 2026\n---\nText'
    same = {"importance": 0.8, "tags": ["a", "b"], "created": date(2026, 3, 2), "level": None}
    assert patch(data, same, "Text\n") is data


def test_a_list_keeps_its_style_and_comments():
    data = b"---\ntags:\n- a  # first\n- 'b'\n- c\nroles: [ 'x' ]\n---\n"
    patched = patch(data, {"tags": ["a", "b", "no"], "roles": ["x", "y"]})
    assert patched == b"---\ntags:\n- a  # first\n- 'b'\n- \"no\"\nroles: [ 'x', \"y\" ]\n---\n"


def test_a_block_above_a_repaired_line_is_replaced_alone():
    data = b"---\nlevel: >-\n  folded\ntitle: Cache: Redis\n---\n"
    assert patch(data, {"level": "x"}) == b"---\nlevel: x\ntitle: Cache: Redis\n---\n"


def test_a_bare_file_gains_a_header_in_its_own_form():
    patched = patch(codecs.BOM_UTF8 + b"Text\r\n", {"id": "a1"})
    assert patched == codecs.BOM_UTF8 + b"---\r\nid: a1\r\n---\r\nText\r\n"


def test_bookkeeping_sits_last_behind_its_comment():
    kept = patch(render({"id": "a"}, ""), {"last_access": date(2026, 6, 11)})
    assert patch(kept, {"level": "core"}) == (
        b"---\nid: a\nlevel: core\n# kept by engram-md decay\nlast_access: 2026-06-11\n---\n"
    )


def test_a_header_in_braces_or_indented_can_be_patched():
    for header in ('{"id": "a", "level": "b"}', "  id: a\n  level: b"):
        patched = patch(f"---\n{header}\n---\n".encode(), {"level": "c", "session": "d"})
        assert values(patched) == {"id": "a", "level": "c", "session": "d"}


def test_a_change_that_would_move_an_aliased_value_is_refused():
    with pytest.raises(FormatError):
        patch(b"---\ntags: &t [a]\nroles: *t\n---\n", {"tags": ["a", "b"]})
