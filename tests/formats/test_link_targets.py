from dataclasses import replace

from engram_md.formats.entry import from_markdown
from engram_md.formats.link_targets import Links, Target


def test_properties_and_embeds_follow_their_notes(project, imported):
    found = imported({
        "From.md": '---\nup: [[c/Plan]]\nsee: ["[[a/Plan|it]]", other]\n---\n'
        "![[a/Plan#Limits]] ![[chart.png]]\n\n````\n```\n[[a/Plan]]\n```\n````\n",
        "a/Plan.md": "One.",
        "b/c/Plan.md": "Two.",
    })  # fmt: skip
    note, one, two = found["From.md"], found["a/Plan.md"].id, found["b/c/Plan.md"].id
    assert note.extra["up"] == f"[[{two}|c/Plan]]"
    assert note.extra["see"] == [f"[[{one}|it]]", "other"]
    assert note.body == (
        f"![[{one}#Limits|a/Plan]] ![[chart.png]]\n\n````\n```\n[[a/Plan]]\n```\n````"
    )
    assert project.json("lint")["problems"] == []


def test_a_markdown_link_is_an_edge_with_no_citation(project, imported):
    found = imported({"a/from.md": "See [it](<../To (old).md#a b>).", "To (old).md": "Here."})
    assert found["a/from.md"].body == f"See [it]({found['To (old).md'].path}#a%20b)."
    assert found["To (old).md"].id in project.run("graph").stdout


def test_a_leading_slash_leads_from_the_root_of_the_bundle():
    paths = ("kb/a/from.md", "kb/to.md", "to.md")
    entries = [replace(from_markdown(path, b"Text."), root="kb") for path in paths]
    links = Links((entry, Target(entry.file, "../" + entry.file)) for entry in entries)
    assert links.body(entries[0], "[x](/to.md)", "../kb/a/from.md", []) == "[x](../to.md)"
    assert links.body(entries[0], "[x](/to.md)", "own.md", []) == "[x](../kb/to.md)"
