"""What the architecture page says of the tree, and of how to add to it."""

import ast
import inspect
import json
import os
import shutil
import typing
from collections import defaultdict
from dataclasses import is_dataclass
from pathlib import Path

import pytest

import engram_md
from engram_md.cli.commands import COMMANDS

PACKAGE = Path(engram_md.__file__).parent
FRONT_ENDS = {"board", "lsp", "mcp", "serve"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_filed_under_its_name(command):
    area, _ = COMMANDS[command]
    name = "import_" if command == "import" else command.replace("-", "_")
    if command in FRONT_ENDS:
        assert (PACKAGE / name / "server.py").is_file()
    elif command == "completion":
        assert (PACKAGE / "cli" / "completion.py").is_file()
    else:
        assert (PACKAGE / area / f"{name}.py").is_file()


def test_no_two_classes_share_a_public_name():
    files = defaultdict(list)
    for file in PACKAGE.rglob("*.py"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                files[node.name].append(file.relative_to(PACKAGE).as_posix())
    assert files["Store"] == ["store.py"]
    assert {name: found for name, found in files.items() if len(found) > 1} == {}


def our_types(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("engram_md."):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from our_types(part)


def test_every_type_that_a_public_method_names_is_exported():
    exported = [getattr(engram_md, name) for name in engram_md.__all__]
    methods = [m for name, m in vars(engram_md.Store).items() if not name.startswith("_")]
    functions = [f for f in (*methods, *exported) if inspect.isfunction(f)]
    functions = [f for f in functions if not hasattr(f, "is_unlisted")]
    hints = [hint for f in functions for hint in typing.get_type_hints(f).values()]
    named = {kind for hint in hints for kind in our_types(hint)}
    assert engram_md.Pack in named
    assert named <= set(exported)
    assert engram_md.Store.__bases__ == (object,)


@pytest.mark.parametrize("name", engram_md.__all__)
def test_the_hints_of_an_exported_value_resolve(name):
    value = getattr(engram_md, name)
    hints = typing.get_type_hints(value)
    if is_dataclass(value):
        assert set(value.__dataclass_fields__) <= set(hints)


def test_every_error_is_exported():
    from engram_md import errors

    raised = {name for name, kind in vars(errors).items() if inspect.isclass(kind)}
    assert raised <= set(engram_md.__all__)


@pytest.fixture
def run_edited(project, tmp_path):
    """Runs a copy of the package in which a class has one more field, after its others."""
    copy = tmp_path / "copy" / "engram_md"
    shutil.copytree(PACKAGE, copy)

    def edit(kind, line):
        file = copy / Path(inspect.getfile(kind)).relative_to(PACKAGE)
        module = ast.parse(file.read_text("utf-8"))
        [body] = (node.body for node in module.body if getattr(node, "name", "") == kind.__name__)
        last = max(n for n, node in enumerate(body) if isinstance(node, ast.AnnAssign))
        body.insert(last + 1, ast.parse(line).body[0])
        file.write_text(ast.unparse(module), "utf-8")
        return run

    def run(*arguments):
        environ = os.environ | {"PYTHONPATH": str(copy.parent), "ENGRAM_MD_MODEL": "none"}
        process = project.process(*arguments, "--json", env=environ)
        out, err = process.communicate()
        assert process.returncode == 0, err
        return json.loads(out)

    return edit


def test_a_new_field_is_one_line(project, run_edited):
    line = (
        'owner: Annotated[str | None, Field(LINE, "Who.", Flag("--owner", "NAME", "Who."))] = None'
    )
    run = run_edited(engram_md.Memory, line)
    saved = run("save", "Invoices are sent on Mondays.", "--owner", "billing")["id"]
    assert "\nowner: billing\n" in next(project.memories.glob("*.md")).read_text()
    run("update", saved, "--owner", "finance")
    assert [found["owner"] for found in run("list", "--full")["results"]] == ["finance"]
    assert run("lint")["problems"] == []


def test_a_new_filter_is_one_line(project, run_edited):
    test = "lambda start, _: lambda card: card.path.startswith(start)"
    line = f'under: Annotated[str | None, Filter("Only there.", "PATH", {test})] = None'
    run = run_edited(engram_md.Filters, line)
    project.note("one", "Invoices are sent on Mondays.")
    project.note("two", "Invoices are kept for ten years.")
    for asked in (["list", "--under", "tw"], ["search", "invoices under:tw"]):
        assert [found["id"] for found in run(*asked)["results"]] == ["two"]
