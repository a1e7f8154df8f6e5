from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram_md.index.cards import read_file
from engram_md.memory.fields import Memory
from engram_md.memory.model import Scope
from engram_md.pages.markup import render

OTHER = read_file(b'---\nid: a_b_c\ntitle: Say "hi" <b>\n---\n', "other.md", Scope.PROJECT)[0].card


def html(body, title=""):
    memory = Memory("this", "notes/this.md", title=title, body=body)
    return render(memory, {"a_b_c": OTHER, "./other.md": OTHER}.get)


def elements(text):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(text)
    return found


def links(body):
    return [values["href"] for _, values in elements(html(body)) if "href" in values]


@pytest.mark.parametrize(
    "body", ["[mem:a_b_c]", "**see [mem: a_b_c]**", "[[a_b_c|it]]", "[it](../other.md#top)"]
)
def test_a_reference_to_a_memory_becomes_a_link(body):
    assert links(body) == ["#/memory?id=a_b_c&scope=project&path=other.md"]


def test_a_wiki_link_reads_as_its_label():
    assert ">it</a>" in html("[[a_b_c|it]]") and "[[" not in html("[[a_b_c|it]] [[nothing]]")


@pytest.mark.parametrize("body", ["`[mem:a_b_c]`", "```\n[mem:a_b_c]\n```", "[mem:nothing]"])
def test_a_citation_in_code_or_to_nothing_stays_text(body):
    assert links(body) == [] and "[mem:" in html(body)


@pytest.mark.parametrize(
    "target",
    ["javascript:x()", "JaVaScRiPt&#58;x()", "data:image/png;base64,AA", "file:///x", "//a.test"],
)
def test_only_the_web_can_be_linked_to(target):
    assert links(f"[x]({target}) <{target}> [y][z]\n\n[z]: {target}") == []
    assert links("[x](https://example.test/a)") == ["https://example.test/a"]


def test_html_and_images_are_shown_as_text():
    shown = html("<b>bold</b> ![a <i>chart</i>](https://example.test/x.png)")
    assert [tag for tag, _ in elements(shown)] == ["p", "span"]
    assert "&lt;b&gt;bold" in shown and "image: a &lt;i&gt;chart" in shown


def test_the_title_is_not_repeated_and_tables_keep_their_alignment():
    shown = html("# Title\n\n# Next\n\n| a |\n|--:|\n| 1 |", title="Title")
    assert shown.startswith("<h2>Next</h2>") and '<td class="align-right">' in shown


PIECES = [*"[]()<>!\"'`\\|\n *", "[mem:", "a_b_c", "[[", "]]", "<script>", "<img src=x>", "data:x"]


@given(st.lists(st.sampled_from([*PIECES, "](", "javascript:x", " onclick=x", "http://a.test"])))
def test_no_text_yields_anything_that_runs_or_loads(pieces):
    for tag, values in elements(html("".join(pieces))):
        assert tag not in ("script", "img")
        assert set(values) <= {"href", "class", "title", "target", "rel"}
        assert values.get("href", "#/").startswith(("#/", "http://", "mailto:"))
