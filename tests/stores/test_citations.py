"""One citation means one memory to everything that takes it, from anywhere in the repository."""

import json
from contextlib import closing
from urllib.parse import urlencode

import pytest

from engram_md import Caller, open_store
from engram_md.mcp.server import choose_tools
from engram_md.mcp.tool import Agent
from tests.project import Project

TEXT = "Keep the module small."
CITED = object()
COMMANDS = [
    ["show", CITED],
    ["brief", CITED],
    ["timeline", CITED],
    ["history", CITED],
    ["expand"],
    ["graph", "--neighbour", CITED],
    ["update", CITED, "--tag", "size"],
    ["edit", CITED],
    ["verify", CITED],
    ["feedback", CITED, "positive"],
    ["auto-feedback", "Yes, that is right.", "--id", CITED],
    ["link", CITED, "serves", "top"],
    ["restore", CITED],
    ["forget", CITED],
]
TOOLS = [
    ("show", {"id": CITED}),
    ("show", {"id": CITED, "view": "brief"}),
    ("feedback", {"id": CITED, "signal": "positive"}),
    ("mem_get_observation", {"id": CITED}),
    ("mem_timeline", {"observation_id": CITED}),
    ("mem_update", {"id": CITED, "topic_key": "size"}),
    ("engram_get_memory", {"memory_id": CITED}),
    ("engram_timeline", {"memory_id": CITED}),
    ("engram_query_graph", {"related_to": CITED}),
    ("engram_feedback", {"memory_id": CITED, "feedback": "positive"}),
    ("engram_auto_feedback", {"message": "Yes, that is right.", "memory_id": CITED}),
    ("mem_delete", {"id": CITED}),
]
ROUTES = [("memory", "id"), ("history", "id"), ("memories", "q")]


@pytest.mark.parametrize("folder", [".", "api"])
def test_a_citation_means_the_same_memory_everywhere(project, editing, without_a_model, folder):
    """The three `testing.md` state no id, and the one of `web` is meant."""
    for package, text in ((".", "Test it all."), ("web", TEXT), ("api", "Test the routes.")):
        project.write(f"{package}/memories/testing.md", f"---\nanchors: web/a.py\n---\n{text}\n")
    project.write("web/a.py", "x = 1\n")
    project.write("web/memories/next.md", "---\nid: next\n---\nSplit it.\n")
    project.note("top", "Reviews are short.")
    project.commit()
    advised = project.json("advise", "web/a.py")["constraints"]
    [memory_id] = [found["id"] for found in advised if found["title"] == TEXT]
    citation, here = f"[mem:{memory_id}]", Project(project.root / folder)
    editing("anchors", "pinned: false\nanchors")

    def check(said, what):
        assert TEXT in said or ("feedback" in what and memory_id in said), (what, said)
        changed = project.git("diff", "--name-only").split()
        assert {*changed} <= {"web/memories/testing.md", "web/memories/next.md"}, what
        project.git("checkout", "-q", ".")

    for command in COMMANDS:
        words = [citation if word is CITED else word for word in command]
        said = here.run(*words, stdin=citation).stdout
        if command[0] == "supersede":
            said += here.run("show", citation).stdout
        check(said, command[0])
    tools = choose_tools(["default", "mem", "engram"])
    with closing(open_store(caller=Caller(here.root))) as store:
        for name, given in TOOLS:
            arguments = {key: citation if value is CITED else value for key, value in given.items()}
            check(tools[name].bind(arguments, Agent())(store).text, name)
        for route, parameter in ROUTES:
            check(json.dumps(store.page(route, urlencode({parameter: citation}))), route)

    takers = {"id", "memory_id", "observation_id", "related_to"}
    schemas = {name: tool.definition()["inputSchema"] for name, tool in tools.items()}
    taking = {name for name in tools if takers & schemas[name].get("properties", {}).keys()}
    assert {n for n in taking if "session" not in n} == {name for name, _ in TOOLS}


def test_a_reference_into_a_package_below_is_refused_with_the_reason(project, without_a_model):
    project.write("web/memories/a.md", "---\nid: below\n---\nText.\n")
    refused = project.run("save", "More.", "--depends-on", "[mem:below]", exit=1).stderr
    assert "below is in the store web/memories" in refused
