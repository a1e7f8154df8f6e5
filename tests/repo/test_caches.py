import os
import re
import shutil
import time
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest

import engram_md
from engram_md.repo.caches import ABOVE_THE_CACHES, cache_name, remove_unused_caches

PACKAGE = Path(engram_md.__file__).parent
PARSERS = "PyYAML markdown-it-py Pygments PyStemmer whoosh-reloaded tree-sitter tree-sitter-c-sharp"
name_now = cache_name.__wrapped__


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "copy" / "engram_md")


def test_an_edit_to_any_module_renames_the_caches(copy, monkeypatch):
    monkeypatch.setattr(engram_md, "__file__", str(copy / "__init__.py"))
    names = [name_now()]
    (copy / "__pycache__").mkdir(exist_ok=True)
    (copy / "__pycache__" / "new.pyc").touch()
    assert name_now() == names[0]
    for module in ("memory/parse.py", "code/plain_tokens.py", "formats/new.py"):
        with (copy / module).open("a") as file:
            file.write("\n")
        names.append(name_now())
    assert len(set(names)) == 4


def test_what_is_left_out_cannot_be_imported_by_what_fills_a_cache():
    settings = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    assert ABOVE_THE_CACHES.isdisjoint(" ".join(layers[layers.index("index") :]).split())


@pytest.mark.parametrize(
    ("package", "is_parser"), [*((name, True) for name in PARSERS.split()), ("pytest", False)]
)
def test_only_a_parser_s_version_renames_the_caches(tmp_path, monkeypatch, package, is_parser):
    before = name_now()
    [metadata] = [file for file in distribution(package).files if file.name == "METADATA"]
    (tmp_path / re.sub(r"-\d", "-99", metadata.parent.name)).mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert (name_now() != before) == is_parser


def test_two_installations_keep_their_caches_and_share_embeddings(project, copy):
    project.note("one", "Invoices are sent on Mondays.")
    project.json("index")
    ours = set(project.root.glob(".git/**/*.segment"))
    other = project.process("index", "--json", env=os.environ | {"PYTHONPATH": str(copy.parent)})
    assert re.search(r'"embedded": 0\b', str(other.communicate()[0]))
    both = set(project.root.glob(".git/**/*.segment"))
    assert ours < both
    project.note("two", "Refunds take a week.")
    project.json("index")
    assert both < set(project.root.glob(".git/**/*.segment"))


def test_caches_go_when_they_are_old_or_many(tmp_path):
    kept = {cache_name(): 90, "cache-a": 1, "cache-b": 2, "cache-c": 3, "index-7-a-py11": 5}
    kept["embeddings-1-model.sqlite"] = 90
    gone = {"cache-d": 4, "index-6-a-py11": 40, "code-3-py11.sqlite": 40}
    for name, days in (kept | gone).items():
        path = tmp_path / name
        path.touch() if path.suffix else path.mkdir()
        os.utime(path, (time.time() - days * 86400,) * 2)
    remove_unused_caches(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} >= set(kept)
    assert {path.name for path in tmp_path.iterdir()}.isdisjoint(gone)
