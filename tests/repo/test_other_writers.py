"""Writes beside an editor, git and signals, which may act between any two steps."""

import os
import random
import subprocess
import sys
from itertools import count

import pytest

from engram_md import Draft, EngramError
from engram_md.stores.open import OpenStores
from tests.steps import at_step, killed_at, press_ctrl_c

OLD = "2020-01-01"
can_swap = pytest.mark.skipif(os.name == "nt", reason="Windows cannot make two files trade places")


@pytest.fixture
def aged(project, monkeypatch):
    """Three committed memories that `decay --force` rewrites, in a store that commits."""
    monkeypatch.setenv("ENGRAM_MD_MODEL", "none")
    project.write("memories/engram.toml", "commit = true\n")
    for name in "abc":
        project.note(name, f"Note {name}.", created=OLD)
    project.commit("Notes", date=OLD)
    project.git("tag", "start")
    return project


def each_step(project, stride=1):
    for number in count(0, stride):
        project.git("switch", "-qf", "-C", "main", "start")
        project.git("clean", "-qfdx")
        yield number


def decayed(project):
    files = sorted(project.memories.glob("*.md"))
    return "".join(file.stem for file in files if "status: decayed" in file.read_text())


def save_by_rename(project, name, line):
    file = project.memories / name
    text = file.read_text() if file.exists() else ""
    project.write("../swap", f"{text}{line}\n").replace(file)


def others_touched(project):
    """Paths outside the store in commits that are not the tests' own."""
    log = project.git("log", "--all", "--name-only", "--format=", "--grep=^Decay", "--grep=fact: ")
    return {path for path in log.split() if not path.startswith("memories/")}


@can_swap
def test_an_edit_saved_at_any_step_stays_in_its_file(aged):
    for number in each_step(aged):
        with at_step(number, lambda: save_by_rename(aged, "b.md", "By hand.")) as acted:
            aged.run("decay", "--force")
        if not acted:
            break
        assert "By hand." in (aged.memories / "b.md").read_text()
        assert "By hand." not in aged.git("show", "HEAD:memories/b.md")
        assert decayed(aged) in ("abc", "ac")  # An edit that decay sees keeps a memory alive.
        assert ".tmp" not in aged.dirty
    assert number > 20


def test_a_commit_that_lands_at_any_step_is_not_reverted(aged):
    def commit_code():
        aged.write("app.py", "print('new')\n")
        aged.git("commit", "-qm", "Code", "app.py")

    for number in each_step(aged):
        with at_step(number, commit_code) as acted:
            aged.run("update", "a", "Reworded.")
        if not acted:
            break
        assert sorted(aged.git("log", "--format=%s", "start..").split("\n")) == [
            "Code",
            "Update fact: Reworded.",
        ]
        assert (aged.dirty, others_touched(aged)) == ("", set())
    assert number > 15


def test_after_a_switch_at_any_step_nothing_is_committed_on_the_other_branch(aged):
    aged.git("switch", "-qc", "feature")
    aged.note("c", "Feature text.", created=OLD)
    aged.commit("Feature", date=OLD)
    tip, told = aged.git("rev-parse", "feature"), set()
    for number in each_step(aged):
        switch = at_step(number, lambda: aged.git("switch", "-q", "feature", check=False))
        with switch as acted, aged.open() as store:
            try:
                store.decay(force=True)
            except EngramError as error:
                told.add(str(error))
                assert aged.dirty == ""
        if not acted:
            break
        assert aged.git("rev-parse", "feature") == tip
    assert told == {"the branch changed while decay ran, so nothing was written"}


def test_a_save_across_a_switch_stays_in_the_work_tree_and_says_so(aged):
    with at_step(2, lambda: aged.git("switch", "-qc", "other")):
        assert "the branch changed" in aged.run("save", "The cache is Redis.").stderr
    assert aged.git("log", "--all", "--format=%s", "-1") == "Notes"
    assert aged.dirty.startswith("?? memories/the-cache")


def whole_or_undone(project):
    is_committed = project.git("log", "--format=%s", "-1").startswith("Decay")
    assert (decayed(project), project.dirty) == ("abc" if is_committed else "", "")
    return is_committed


def test_ctrl_c_at_any_step_leaves_the_change_whole_or_undone(aged):
    outcomes = set()
    for number in each_step(aged):
        with at_step(number, press_ctrl_c) as acted, aged.open() as store:
            try:
                store.decay(force=True)
            except KeyboardInterrupt:
                outcomes.add(whole_or_undone(aged))
        if not acted:
            break
    assert outcomes == {True, False}


def test_after_a_kill_the_next_command_makes_it_whole_or_undoes_it(aged):
    outcomes = set()
    for number in each_step(aged, stride=3):
        if not killed_at(aged, number, "decay", "--force"):
            break
        was_touched = bool(aged.dirty)
        warning = aged.run("list").stderr
        assert "was interrupted" in warning or not was_touched
        assert ("3 files to commit" in warning) == bool(aged.dirty)
        assert ".tmp" not in aged.dirty
        outcomes.add((decayed(aged), bool(aged.dirty)))
    assert outcomes == {("", False), ("abc", True), ("abc", False)}


@pytest.mark.parametrize(
    "build_on_it",
    [
        lambda project: project.git("commit", "-qam", "Work"),
        lambda project: project.git("add", "-u"),
        lambda project: save_by_rename(project, "a.md", "By hand."),
    ],
)
def test_half_a_change_that_somebody_built_on_is_finished(aged, build_on_it):
    assert killed_at(aged, 8, "decay", "--force")
    build_on_it(aged)
    assert decayed(aged) == "a"
    assert "files to commit" in aged.run("status").stderr
    assert decayed(aged) == "abc"


def test_nothing_is_finished_on_another_branch(aged):
    assert killed_at(aged, 8, "decay", "--force")
    aged.git("commit", "-qam", "Work")
    aged.git("switch", "-qc", "other")
    assert "the branch has changed" in aged.run("list").stderr
    assert aged.dirty == ""


def test_undoing_keeps_what_it_removes(aged):
    assert killed_at(aged, 8, "save-session", "TYPE: fact | TEXT: One.\nTYPE: fact | TEXT: Two.")
    [file] = aged.memories.glob("one-*.md")
    memory_id = file.stem.removeprefix("one-")
    assert memory_id in aged.run("list").stderr
    assert aged.dirty == ""
    assert "One." in aged.run("history", memory_id, "--full").stdout


def test_the_staging_area_is_right_whatever_is_done_to_it_meanwhile(aged):
    for number in each_step(aged, stride=3):
        with at_step(number, lambda: aged.git("commit", "-qm", "Code", "--allow-empty")) as acted:
            assert aged.json("save", "One.")["commit"]
        with at_step(number, lambda: aged.git("reset", "-q")):
            assert aged.json("save", "Two.")["commit"]
        assert aged.dirty == ""
        if not acted:
            break


@can_swap
def test_an_edit_caught_in_a_draft_by_a_kill_is_put_back(aged):
    assert killed_at(aged, 7, "decay", "--force")
    [draft] = aged.memories.glob(".*.tmp")
    draft.write_text(draft.read_text() + "By hand.\n")
    aged.run("list")
    assert "By hand." in (aged.memories / "a.md").read_text()


class Team:
    """Writers that take turns at random, and may cut into one another."""

    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        self.texts = {}
        """The id under which `history` would have each text that somebody wrote."""
        self.numbers = count()

    def edit(self):
        name, text = self.chance.choice("abc"), f"hand{next(self.numbers)}x"
        save_by_rename(self.project, f"{name}.md", text)
        self.texts[text] = name

    def commit_code(self):
        text = f"code{next(self.numbers)}x"
        with (self.project.root / "app.py").open("a") as file:
            file.write(text + "\n")
        self.texts[text] = None
        self.project.git("commit", "-qm", "Code", "app.py", check=False)

    def unstage(self):
        self.project.git("reset", "-q")

    def commit_all(self):
        self.project.git("add", "--", ":!*.tmp")
        self.project.git("commit", "-qm", "All", check=False)

    def switch(self):
        self.project.git("switch", "-q", self.chance.choice(["main", "other"]), check=False)

    def write(self, store):
        name, text = self.chance.choice("abc"), f"agent{next(self.numbers)}x"
        kind = self.chance.choice(["save", "update", "decay"])
        if kind == "decay":
            store.decay(force=True)
        else:
            written = store.save(text) if kind == "save" else store.update(name, Draft(text))
            self.texts[text] = written.id

    def kill_a_write(self, step):
        name, text = self.chance.choice("abc"), f"agent{next(self.numbers)}x"
        if self.chance.random() < 0.5:
            killed_at(self.project, step, "decay", "--force")
        elif not killed_at(self.project, step, "update", name, text):
            self.texts[text] = name

    def take_turn(self):
        people = [
            self.edit,
            self.edit,
            self.commit_code,
            self.commit_all,
            self.switch,
            self.unstage,
        ]
        step, draw = self.chance.randrange(24), self.chance.random()
        if draw < 0.3:
            return self.chance.choice(people)()
        if draw < 0.4:
            return self.kill_a_write(step)
        intruder = self.chance.choice([*people, press_ctrl_c])
        with at_step(step, intruder), self.project.open() as store:
            try:
                self.write(store)
            except KeyboardInterrupt:
                pass
            except EngramError as error:
                assert "the branch changed" in str(error)
        return None


@can_swap
@pytest.mark.parametrize("seed", range(int(os.environ.get("MIXES", 2))))
def test_whatever_the_mix_every_text_is_kept_and_our_commits_hold_only_memories(aged, clock, seed):
    aged.git("branch", "other")
    team = Team(aged, seed)
    for turn in range(60):
        clock(f"{2030 + 3 * turn}-01-01")  # So that decay always has work.
        team.take_turn()
    aged.run("list")
    files = [*aged.memories.glob("*.md"), aged.root / "app.py"]
    kept = aged.git("log", "--all", "-p") + "".join(file.read_text() for file in files)
    for text, memory in team.texts.items():
        assert text in kept or text in aged.run("history", memory, "--full").stdout
    assert len(team.texts) > 20
    assert others_touched(aged) == set()
    assert "Decay" in aged.git("log", "--all", "--format=%s")


def test_a_read_during_a_checkout_tries_again(aged, monkeypatch):
    with aged.open() as store, aged.open() as other:
        view, looks = OpenStores.view, count()

        def view_then_checkout(stores, **options):
            found = view(stores, **options)
            if next(looks) == 0:
                aged.git("rm", "-q", "memories/b.md")
                other.list()
            return found

        monkeypatch.setattr(OpenStores, "view", view_then_checkout)
        assert sorted(hit.id for hit in store.list()) == ["a", "c"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_a_link_in_a_circle_hides_nothing_else(aged):
    for name in ("0", "b0.md", "inbox/proposal-x.json"):
        (aged.memories / name).parent.mkdir(exist_ok=True)
        (aged.memories / name).symlink_to(name.rpartition("/")[2])
    assert sorted(aged.ids("list")) == ["a", "b", "c"]
    assert "b0.md" in aged.run("list").stderr
    assert "No proposals" in aged.run("review").stdout


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_full_disk_stops_no_read_and_damages_nothing(
    small_disk, project, monkeypatch, is_indexed
):
    monkeypatch.setenv("ENGRAM_MD_HOME", str(small_disk / "home"))
    project = project.create(small_disk / "project")
    project.note("a", "Billing uses Postgres.", anchors="app.py")
    project.run("export", "-o", "backup.jsonl")
    backup = (project.root / "backup.jsonl").read_bytes()
    if is_indexed:
        project.run("recall", "billing")
    project.note("b", "The queue is Kafka.")
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(1 << 20))
    assert project.ids("recall", "which message broker") == ["b"]
    assert "Postgres" in project.run("prime").stdout
    assert "No space" in project.run("export", "-o", "backup.jsonl", exit=1).stderr
    assert "No space" in project.run("update", "a", "Billing uses MySQL.", exit=1).stderr
    assert (project.root / "backup.jsonl").read_bytes() == backup
    assert "Postgres" in project.run("show", "a").stdout
