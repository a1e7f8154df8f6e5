from engram_md.decay.headers import read_headers

FIELDS = (
    "id", "title", "type", "status", "topic_key", "importance", "pinned", "access_count",
    "created", "updated", "last_access", "expires",
)  # fmt: skip


def test_skimming_agrees_with_the_full_reader(project, store):
    project.write("memories/bare.md", "# No header\n")
    project.commit()
    project.git("mv", "memories/bare.md", "memories/moved.md")
    project.note("a", "x", Type="Skill", importance=8, pinned="yes", created="2 March 2026")
    project.note("b", "x", date="2026-01-01", status="Accepted", title="[WIP]")
    project.note("c", "x", id='""', title='" "', topic_key="", expires="2999-01-01")
    project.note("d", "x", title="Use ghp_" + "a1" * 18, access_count=3, supersedes="old")
    project.note("old", "x")
    project.note("older", "x", superseded_by="d")
    cards = store.view().active()
    skimmed, read = (
        [[getattr(memory, name) for name in FIELDS] for memory in found]
        for found in (read_headers(store.folder, print), cards)
    )
    assert len(read) == 5
    assert skimmed == read
