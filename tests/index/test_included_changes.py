"""A change to included files costs only what changed, and gives what a fresh reading gives."""

import os
import random
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import wraps

import pytest

from engram_md.index import in_place, included_files, steps
from engram_md.index.included import IncludedCatalog
from engram_md.index.steps import StaleError
from engram_md.memory.model import Scope
from engram_md.repo.folder import Folder

INCLUDE = ["a", "b"]
NAMES = (
    "0001-x", "0002-y", "tep-0003-z", "note", "other", "README", "index", "MEMORY", "AGENTS",
    "rules/r", "Templates/day",
)  # fmt: skip
TEXTS = (
    "# Record\n\n## Status\n\nAccepted\n\n## Context\n\nWhy.\n\n## Decision\n\nUse {n}.\n",
    "# TEP-000{n}: Plan\n\n## Status\n\nSuperseded by TEP-000{m}\n\n## Decision\n\nWait.\n",
    "# Plan\n\n## Status\n\nAccepted\n\nSupersedes ADR-{n}\n\nSupersedes [it](../a/{name}.md)\n",
    "---\nid: same{n}\ndepends_on: [{name}, same{m}]\n---\nSee [[{name}]] and [[Title {m}]].\n",
    "# Title {n}\n\nSee [it](/{name}.md).\n\n## Relations\n\n- needs [[{name}]]\n",
    "---\nname: tip\ntype: feedback\n---\nBe brief {n} times.\n",
    "- [Label {n}](note.md)\n- [Label {m}](other.md)\n",
    "---\nokf_version: '0.2'\n---\nA bundle.\n",
    "---\ntype: Table\ndescription: Rows\n---\nSee [it](/{name}.md).\n",
    "---\nid: r{n}\ntype: rule\n---\nNever guess.\n",
    "---\ntitle: [\n",
    "",
)


def record(number, status="Accepted"):
    return f"# {number}. Plan\n\n## Status\n\n{status}\n\n## Decision\n\nUse plan {number}.\n"


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    """Files count as old at once. Each write here changes the size, the times or the inode."""

    def stamp(found, now):
        return hash((found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino))

    monkeypatch.setattr(included_files, "stamp", stamp)


@pytest.fixture
def start(project):
    """Call it for a catalog that knows only what is on disk, as that of a new command does."""
    catalogs = []

    def new():
        catalogs.append(IncludedCatalog(Folder(project.memories, Scope.PROJECT, os.environ, print)))
        return catalogs[-1]

    yield new
    for catalog in catalogs:
        catalog.close()


@pytest.fixture
def calls(monkeypatch):
    """The first argument of each call of the slow functions, by their names."""
    made = defaultdict(list)

    def count(name):
        function = getattr(in_place, name)

        @wraps(function)
        def counted(first, *others):
            made[name].append(first)
            return function(first, *others)

        monkeypatch.setattr(in_place, name, counted)

    for name in ("open_file", "read_page", "parse"):
        count(name)
    return made


def cost(catalog, calls):
    """How many files a refresh opens, how many pages it reads and how many memories it makes."""
    calls.clear()
    catalog.refresh(INCLUDE)
    return tuple(len(calls[name]) for name in ("open_file", "read_page", "parse"))


def change_something(project, chance, step):
    present = sorted(p for top in INCLUDE for p in (project.root / top).rglob("*") if p.is_file())
    notes = [path for path in present if path.suffix == ".md"]
    top, roll = chance.choice(INCLUDE), chance.random()
    path = project.root / top / f"{chance.choice(NAMES)}.md"
    if roll < 0.12 and present:
        chance.choice(present).unlink()
    elif roll < 0.24 and notes:
        path.parent.mkdir(parents=True, exist_ok=True)
        chance.choice(notes).replace(path)
    elif roll < 0.28:
        named = chance.choice(["rules", "note"])
        project.write(f"{top}/.obsidian/templates.json", f'{{"folder": "{named}"}}' + " " * step)
    else:
        numbers = {"n": chance.randint(1, 3), "m": chance.randint(1, 3)}
        text = chance.choice(TEXTS).format(name=chance.choice(NAMES), **numbers)
        project.write(path.relative_to(project.root).as_posix(), text + "\n" * step)


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_the_result_is_that_of_a_fresh_reading(project, start, seed):
    chance, server = random.Random(seed), start()
    for step in range(60):
        change_something(project, chance, step)
        if step % 2:
            continue
        catalog = chance.choice([server, start()])
        catalog.refresh(INCLUDE)
        found = included_files.IncludedFiles(catalog.folder, INCLUDE)
        readings, memories = in_place.read_in_place({p: found.content(p) for p in found.stamps})
        assert catalog.cards == [reading.card for reading in readings if reading.card]
        assert {card.path: catalog.memory(card) for card in catalog.cards} == memories
        problems = found.problems + [p for reading in readings for p in reading.problems]
        assert sorted(catalog.problems + catalog.notes) == sorted(problems)


@pytest.mark.parametrize("is_server", [False, True])
def test_each_kind_of_change_costs_only_the_files_that_it_bears_on(
    project, start, calls, is_server
):
    for number in range(1, 6):
        project.write(f"a/000{number}-x.md", record(number))
        project.write(f"b/note{number}.md", "See [[hub]].\n")
    project.write("b/hub.md", "The middle.\n")
    project.commit()
    server = start()

    def spent():
        return cost(server if is_server else start(), calls)

    assert spent() == (11, 11, 11)
    os.utime(project.root / "a/0001-x.md", (1, 1))
    assert spent() == (0, 0, 0)
    project.git("switch", "-c", "other")
    project.write("a/0001-x.md", record(1, "Superseded by ADR-6"))
    assert spent() == (1, 1, 1)
    project.write("a/0006-x.md", record(6))
    assert spent() == (1, 1, 2)
    (project.root / "a/0002-x.md").unlink()
    assert spent() == (0, 0, 0)
    (project.root / "b/hub.md").rename(project.root / "b/middle.md")
    assert spent() == (1, 1, 1)
    project.write("b/0001-first.md", record(1))
    assert spent() == (1, 1, 1)
    project.commit()
    project.git("switch", "main")
    assert spent() == (3, 3, 3)


@pytest.mark.parametrize("stage", ["open_file", "read_page", "parse"])
def test_a_reading_that_is_cut_off_goes_on_from_there(project, start, calls, monkeypatch, stage):
    for number in range(1, 31):
        project.write(f"a/{number:04}-x.md", record(number))
    monkeypatch.setattr(steps, "_BATCH_BYTES", 3000)
    function = getattr(in_place, stage)

    def until_killed(*arguments):
        if len(calls[stage]) == 20:
            raise KeyboardInterrupt
        return function(*arguments)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(in_place, stage, until_killed)
        start().refresh(INCLUDE)
    catalog = start()
    cost(catalog, calls)
    assert 10 <= len(calls[stage]) <= 15 and len(calls["open_file"]) <= 15
    assert len([catalog.memory(card) for card in catalog.cards]) == 30


def test_what_is_kept_does_not_grow_with_edits(project, start):
    sizes = []
    for number in range(3):
        project.write("a/0001-x.md", record(1) + "More.\n" * number)
        start().refresh(INCLUDE)
        with closing(sqlite3.connect(next(project.root.rglob("included.sqlite")))) as database:
            sizes += database.execute("SELECT count(*) FROM products").fetchall()
    assert len(set(sizes)) == 1


def test_a_memory_that_another_process_saw_change_costs_no_other_file(project, start, calls):
    project.write("a/0001-x.md", record(1))
    project.write("a/0002-x.md", record(2))
    (server := start()).refresh(INCLUDE)
    project.write("a/0001-x.md", record(1, "Rejected today"))
    start().refresh(INCLUDE)
    with pytest.raises(StaleError, match="0001-x"):
        server.memory(server.cards[0])
    assert cost(server, calls) == (0, 0, 0)
    assert "Rejected" in server.memory(server.cards[0]).body


@pytest.mark.parametrize(
    "damage",
    ["UPDATE briefs SET value = x'00'", "UPDATE products SET value = 1", "DELETE FROM products"],
)
def test_damaged_steps_are_done_again(project, start, damage):
    project.write("a/0001-x.md", record(1, "Superseded by ADR-2"))
    start().refresh(INCLUDE)
    path = next(project.root.rglob("included.sqlite"))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(damage)
    project.write("a/0002-x.md", record(2))
    (catalog := start()).refresh(INCLUDE)
    old, new = map(catalog.memory, catalog.cards)
    assert old.superseded_by == (new.id,)
