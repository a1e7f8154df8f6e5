"""Pins a release: `RELEASE=COMMIT pytest tests/release/record.py`, with its package checked out.

It runs under pytest for the isolation that the tests have. No ordinary run collects it.
"""

import json
import os
import shlex
from pathlib import Path

import engram_md
from tests.project import Project
from tests.release import cases, manual, pins, stores, story, surface

# The fields that a file states, as opposed to those derived from its text.
_STATED = (
    "id", "path", "type", "title", "body", "topic_key", "importance", "confidence", "status",
    "supersedes", "superseded_by", "created", "updated", "last_access", "expires", "access_count",
    "tags", "aliases", "roles", "session", "pinned", "depends_on", "relations", "anchors",
    "contract", "check", "prs", "not_secret",
)  # fmt: skip


def test_record(tmp_path, monkeypatch):
    commit = os.environ["RELEASE"]
    release = pins.FOLDER / commit
    assert not release.exists(), "a release is recorded once"
    package = Path(engram_md.__file__).parent
    changed = Project(package).git("diff", "--name-only", commit, "--", ".", "../docs")
    assert not changed, f"engram_md or its manual is not as it was in {commit}"

    ids = _record_store(release, tmp_path / "story", monkeypatch)

    def scene(name):
        project = stores.restore(release, tmp_path / name / "project")
        cases.set_scene(project, ids, monkeypatch)
        return project

    page = (package.parent / "docs/reference/python.md").read_text("utf-8")
    unlisted = [f"engram-md {name}" for name in cases.UNLISTED_COMMANDS]
    found = {
        "python": manual.shown(surface.python_names(engram_md.__all__), page),
        "commands": surface.commands([*surface.listed_commands(), *unlisted]),
        "output": surface.outputs(scene("output"), ids, cases.COMMAND_LINES),
        "mcp": surface.mcp_tools(scene("mcp"), cases.MCP_SERVERS),
        "board": surface.board_routes(scene("board"), ids, cases.BOARD_ROUTES),
    }
    assert len(found["output"]) == len(cases.COMMAND_LINES), "a command line is there twice"
    assert not _without_a_case(found), "add these to cases.py"
    for name, subjects in found.items():
        pins.write(release / f"{name}.txt", subjects)


def _record_store(release, folder, monkeypatch):
    project, ids = story.tell(folder, monkeypatch)
    stores.keep(project, release)
    listed = project.json("list", "--all", "--full")["results"]
    memories = [{name: memory[name] for name in _STATED if memory.get(name)} for memory in listed]
    lines = [json.dumps(memory, ensure_ascii=False) + "\n" for memory in memories]
    Project(release).write("store/memories.jsonl", "".join(lines))
    Project(release).write("store/ids.json", json.dumps(ids, indent=2) + "\n")
    return ids


def _without_a_case(found):
    reporting = [name for name, facts in found["commands"].items() if "--json" in facts]
    run = [f"engram-md {line} " for line in found["output"] if "--json" in shlex.split(line)]
    run = [line.replace("--store messy ", "") for line in run]
    return [name for name in reporting if not any(line.startswith(f"{name} ") for line in run)]
