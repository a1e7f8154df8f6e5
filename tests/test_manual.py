"""The manual's commands run, its reference is current, and the wheel is whole."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import click
import pytest

from engram_md.cli import cli
from engram_md.cli.commands import COMMANDS

ROOT = Path(__file__).parent.parent
needs_a_shell = pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@needs_a_shell
@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_examples_run(project, page):
    shutil.rmtree(project.memories)
    script = "".join(block for block in shell_blocks(page) if "make " not in block)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", script],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"\[mem:\w+\] \d{4}-\d\d-\d\d decision Billing", done.stdout)
    assert "No relevant memories" not in done.stdout


def test_the_demo_answers_from_the_projects_own_store(project):
    shutil.copytree(ROOT / "memories", project.memories, dirs_exist_ok=True)
    question = re.search(r'engram-md recall "(.*?)"', (ROOT / "Makefile").read_text())[1]
    assert "daemon" in project.json("recall", question)["results"][0]["title"]


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run `make fix`"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_those_that_report_take_json(name):
    command = cli.get_command(click.Context(cli), name)
    for leaf in getattr(command, "commands", {name: command}).values():
        assert f"engram-md {name}" in leaf.help
        has_json = any("--json" in parameter.opts for parameter in leaf.params)
        assert has_json or name in ("serve", "mcp", "lsp", "hook", "board", "completion")


def test_completion_offers_ids(project):
    project.note("k3f9a2qd", "Text.")
    asking = {
        "_ENGRAM_MD_COMPLETE": "bash_complete",
        "COMP_WORDS": "engram-md show k3",
        "COMP_CWORD": "2",
    }
    assert project.process(env=os.environ | asking).communicate()[0] == "plain,k3f9a2qd\n"


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    files = (path for path in (ROOT / "engram_md").rglob("*") if path.is_file())
    assert {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"} <= packed
