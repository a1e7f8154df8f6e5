import json
import os

import pytest

from engram_md.repo import git_refs
from engram_md.repo.git import find_repository
from tests.team import clone, publish, script


@pytest.fixture
def remote(project, clock):
    clock("2026-01-01T15:00")
    project.note("a", "Text.", created="2025-12-01")
    project.commit()
    return publish(project)


def refs(repository):
    return repository.git("for-each-ref", "--format=%(refname)", "refs/engram/").split()


def test_only_ids_days_and_counts_are_published(project, remote):
    assert project.ids("recall", "text") == ["a"]
    assert project.json("sync") == {"remote": "origin", "published": 1, "clones": 0}
    (ref,) = refs(remote)
    assert json.loads(remote.git("show", f"{ref}:usage.json"))["uses"] == {"a": ["2026-01-01", 1]}
    assert remote.git("log", "--format=%an", ref) == "engram-md"
    assert not project.dirty


def test_counts_add_up_once_and_outlive_a_rejected_decay(project, remote):
    other = clone(remote, "other")
    for user in (project, project, other):
        user.run("show", "a", "--full")
        user.run("sync")
        user.run("sync")
    for machine in (clone(remote, "ci"), clone(remote, "next-ci"), project):
        for _ in range(2):
            machine.run("sync")
            machine.run("decay")
        assert "access_count: 3\n" in (machine.memories / "a.md").read_text()
    assert len(refs(remote)) == 2


def test_an_unreachable_or_read_only_remote_is_named_and_no_use_is_lost(project, remote):
    project.run("show", "a", "--full")
    assert "cannot reach nowhere" in project.run("sync", "--remote", "nowhere", exit=1).stderr
    script(remote.root / "hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    assert "needs write access" in project.run("sync", exit=1).stderr
    (remote.root / "hooks/pre-receive").unlink()
    project.run("sync")
    assert len(refs(remote)) == 1


def test_without_a_remote_it_says_what_to_do(project):
    assert "git remote add" in project.run("sync", exit=1).stderr


@pytest.mark.parametrize("uses", ['{"a": ["never", 1]}', '{"a": ["2026-01-01", -1]}', "[", "7"])
def test_a_damaged_record_is_named_and_ignored(project, remote, uses):
    content = f'{{"format": 1, "store": "memories/", "uses": {uses}}}'.encode()
    git_refs.write_ref(find_repository(project.root), "refs/engram/usage/x", "usage.json", content)
    result = project.run("decay")
    assert "refs/engram/usage/x is not a record of use" in result.stderr
    assert result.stdout == "Nothing to age.\n"


@pytest.mark.parametrize(
    ("folder", "hook"),
    [
        (".git/hooks", "#!/bin/sh -eu\ncat >> ../ran\n"),
        ("hooks", "#!/usr/bin/env perl\nopen F, '>>../ran'; print F <STDIN>;\n"),
    ],
)
def test_a_push_syncs_and_the_existing_hook_still_runs_once(project, remote, folder, hook):
    if folder == "hooks":
        project.git("config", "core.hooksPath", folder)
    script(project.root / folder / "pre-push", hook)
    assert "init --hook" in project.run("init").stdout
    assert project.json("init", "--hook")["hook"]["installed"]
    assert not project.json("init", "--hook")["hook"]["installed"]
    project.run("show", "a", "--full")
    project.commit()
    project.git("push")
    assert len(refs(remote)) == 1
    (line,) = (project.root.parent / "ran").read_text().splitlines()
    assert line.startswith("refs/heads/main")


def test_a_failing_sync_never_stops_the_push(project, remote):
    project.run("init", "--hook")
    project.run("show", "a", "--full")
    script(remote.root / "hooks/update", '#!/bin/sh\n[ "$1" = refs/heads/main ]\n')
    project.commit()
    project.git("push")
    assert remote.git("rev-parse", "main") == project.git("rev-parse", "main")
    assert refs(project)
    assert not refs(remote)


def test_hooks_shared_by_all_repositories_are_left_alone(project, tmp_path):
    project.git("config", "--global", "core.hooksPath", str(tmp_path / "shared"))
    assert "add this to its pre-push" in project.run("init", "--hook", exit=1).stderr
    assert not os.path.exists(tmp_path / "shared")
