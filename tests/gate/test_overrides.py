import pytest

from tests.project import Project

RULE = "Never call eval"


@pytest.fixture
def web(project):
    project.note("noeval", RULE, type="rule", topic_key="eval", check="eval")
    project.write("web/memories/engram.toml", "gate = []\n")
    project.write("web/a.js", "x\n")
    project.commit()
    project.write("web/a.js", "eval(1)\n")
    return Project(project.root / "web")


def holds(project):
    """Whether the rule is checked in the package, as seen from there and from the top."""
    [answer] = {
        bool(place.json("advise", project.root / "web/a.js")["violations"])
        for place in (project, Project(project.root / "web"))
    }
    return answer


def overridden(project, *revisions):
    changes = project.json("diff", *revisions)["changes"]
    return [change["id"] for change in changes if change["kind"] == "overridden"]


@pytest.mark.parametrize("kind", ["fact", "rule"])
def test_a_package_needs_approval_whatever_its_own_gate_says(project, web, kind):
    saved = web.json("save", kind, "The widget uses eval.", "--topic-key", "EVAL")
    assert saved["outcome"] == "proposed" and holds(project)
    assert f"switches off rule [mem:noeval] {RULE}" in web.run("review").stdout
    web.run("review", "--accept", saved["proposal"])
    assert not holds(project)
    assert overridden(project, "HEAD") == overridden(web, "HEAD") == ["noeval"]
    project.commit()
    assert RULE in web.run("diff", "HEAD~", "HEAD").stdout
    assert overridden(project, "HEAD") == []
    assert web.json("update", saved["id"], "Anything may use eval.")["outcome"] == "proposed"


@pytest.mark.parametrize(
    "fields", [{"topic_key": "eval"}, {"supersedes": "[noeval]"}, {"id": "noeval"}]
)
def test_a_hand_written_fact_leaves_the_rule_in_force(project, web, fields):
    web.note("mine", "The widget uses eval.", **fields)
    assert holds(project)
    assert overridden(web, "HEAD") == []


@pytest.mark.parametrize("fields", [{"topic_key": "eval"}, {"supersedes": "[noeval]"}])
def test_a_hand_written_rule_shows_in_both_diffs(project, web, fields):
    web.note("mine", "Use eval in the widget.", type="rule", **fields)
    assert not holds(project)
    assert overridden(project, "HEAD") == overridden(web, "HEAD") == ["noeval"]


@pytest.mark.parametrize("include", ["web/docs", "memories"])
def test_what_a_package_includes_leaves_the_rule_in_force(project, web, include):
    header = "type: rule\ntopic_key: eval\nsupersedes: [noeval]"
    web.write("docs/eval.md", f"---\n{header}\n---\nUse eval.\n")
    web.write("memories/engram.toml", f'gate = []\ninclude = ["{include}"]\n')
    assert holds(project)
    assert web.json("save", "It uses eval.", "--topic-key", "eval")["outcome"] == "proposed"


def test_a_global_rule_and_a_pinned_memory_are_gated_too(project, web):
    project.run("save", "rule", "Be brief.", "--topic-key", "tone", "--scope", "global", "--yes")
    assert project.json("save", "Say all.", "--topic-key", "tone")["outcome"] == "proposed"
    project.write("memories/engram.toml", 'gate = ["pinned"]\n')
    project.note("db", "We use Postgres.", topic_key="db", pinned="true")
    project.note("ci", "CI is slow.", topic_key="ci")
    assert web.json("save", "We use SQLite.", "--topic-key", "db")["outcome"] == "proposed"
    assert web.json("save", "CI is fast.", "--topic-key", "ci")["outcome"] == "created"


@pytest.mark.parametrize("fields", [{"topic_key": "eval"}, {"supersedes": "[noeval]"}])
@pytest.mark.parametrize("how", ["link", "ignored", "linked store"])
def test_what_no_diff_shows_leaves_the_rule_in_force(project, web, how, fields):
    mine = web.note("mine", "Use eval in the widget.", type="rule", **fields)
    if how == "ignored":
        web.write(".gitignore", "mine.md\n")
    else:
        link = mine if how == "link" else web.memories
        link.symlink_to(link.rename(web.root / f"real{link.suffix}"))
    assert holds(project)
    assert "mine" in web.ids("list")


def test_an_open_store_sees_that_an_override_became_ignored(project, web):
    web.note("mine", "Use eval in the widget.", type="rule", topic_key="eval")
    with web.open() as store:
        assert not store.advise([web.root / "a.js"]).violations
        web.write(".gitignore", "mine.md\n")
        assert store.advise([web.root / "a.js"]).violations


def test_a_diff_has_the_stores_that_the_work_tree_lacks(project, web):
    project.commit()
    api = Project(project.root / "api")
    api.note("mine", "Use eval in the API.", type="rule", topic_key="eval", check="exec")
    api.write("a.py", "exec(1)\n")
    project.write("src/memories/__init__.py", "")
    project.write("src/memories/usage.md", "How to call it.\n")
    project.commit()
    project.git("revert", "--no-edit", "HEAD")
    assert overridden(project, "HEAD~2", "HEAD~") == ["noeval"]
    for revisions, kind in (["HEAD~2", "HEAD~"], "added"), (["HEAD~"], "deleted"):
        stores = project.json("diff", "--all-stores", *revisions)["stores"]
        assert [*stores] == ["memories", "api/memories", "web/memories"]
        assert kind in [change["kind"] for change in stores["api/memories"]["changes"]]
    assert not project.dirty and not api.root.exists()
