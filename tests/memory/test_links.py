import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram_md.memory.links import LinkKind, links_of, read_links
from engram_md.memory.parse import parse


@pytest.mark.parametrize(
    "body",
    [
        "````md\n```\n[[no]]\n```\n[mem:no]\n````\n[[yes]]",
        "> ```\n> [[no]]\n> ```\n> [[yes]]",
        "1. Run:\n\n\t~~~\n\t[[no]]\n\t~~~\n2. [[yes]]",
        "    [[no]]\n\n[[yes]]",
        "``a ` [[no]]`` and `b\n[[no]]` and [[yes]]",
        "\\[[no]] <code>[[no]]</code> <!-- [no](no.md) --> [[yes]]",
        "<!--\n\n[[no]]\n\n--> [[yes]]",
        "<details>\n```\n\n[[no]]\n```\n[[yes]]\n</details>",
        "| a | b |\n|---|---|\n| [[yes\\|shown]] | [[yes#part\\|shown]] |",
        "| a |\n|---|\n| [[yes|shown]] |",
        "![[plan.PNG|200]] [[paper.pdf#page=2]] ![[yes#part]] [[yes.md]]",
        "[[ -f no ]] [[:alpha:]] [[#part]] [[1]](https://example.com) [[yes]]",
        "Text[^1]\n\n[^1]: [[yes]]",
        "[mem:yes]: quoted",
        "[see [mem:yes]](https://example.com/no.md)",
        "[a](//host/no.md) [b]({{site.url}}/no.md) [c](no.png) [d](no/) [mem: yes]",
    ],
)
def test_only_what_markdown_takes_for_a_link_is_one(body):
    assert links_of(body, {}) == ("yes",)


@pytest.mark.parametrize(
    ("body", "target", "typed"),
    [
        ("[a](../b%20c.md#top)", "../b c.md", "../b%20c.md#top"),
        ('[a [b] `]`](<b c.md> "Title")', "b c.md", "<b c.md>"),
        ("> [a\n> b](plan_(old).mdc?plain=1)", "plan_(old).mdc", "plan_(old).mdc?plain=1"),
        ("One\r\n\r\n- [a]:\r\n  /c%23.markdown", "/c#.markdown", "/c%23.markdown"),
        ("| a |\n|---|\n| x \\| [[1]](b.md) |", "b.md", "b.md"),
    ],
)
def test_a_markdown_link_is_decoded_and_knows_its_place(body, target, typed):
    (link,) = read_links(body)
    assert links_of(body, {}) == (target,)
    assert body[link.start : link.end] == typed


def test_properties_hold_links_with_or_without_quotes():
    header = 'up: "[[A|a]]"\nnext: [[B]]\nsee:\n- [[C]]\n- "[d](d.md)"\ngrid: [[1, 2]]\nwords: [e]'
    assert parse(f"---\n{header}\n---\n".encode(), "n.md").memory.links == ("A", "B", "C", "d.md")


@pytest.mark.parametrize("piece", ["[a](", "[[", "[", "`[[a]]` ", "[a[b]"])
def test_a_link_after_a_long_run_of_openings_is_found(piece):
    links = read_links(piece * (50_000 // len(piece)) + "\n\n[b](b.md)")
    assert [link.target for link in links] == ["b.md"]


@given(st.lists(st.sampled_from([*"[]()<>!`\\|\n\r -:#", "[[", "]]", "[mem:", "a.md", "]("])))
def test_links_never_overlap(pieces):
    text, position = "".join(pieces), 0
    for link in read_links(text):
        assert position <= link.start < link.end <= len(text)
        assert link.kind is LinkKind.PATH or text[link.start] + text[link.end - 1] == "[]"
        position = link.end
