"""The source that the workflows get when engram-md was installed from a clone."""

import shutil
from pathlib import Path

import pytest
import yaml

import engram_md
from tests.project import Project
from tests.team import publish

ADDRESS = "https://github.com/team/engram-md.git"
UNSET = "${{ vars.ENGRAM_MD_SOURCE }}"
MODULE = Path(engram_md.__file__).read_bytes()


@pytest.fixture
def record(monkeypatch):
    noted = {}
    monkeypatch.setattr("engram_md.init.install_source._install_record", lambda: noted)
    return noted


@pytest.fixture
def clone(tmp_path, record):
    made = Project.create(tmp_path / "my tools" / "engram-md")
    made.write("engram_md/__init__.py", MODULE)
    made.commit()
    publish(made)
    made.git("remote", "set-url", "origin", ADDRESS)
    record.update(url=made.root.as_uri(), dir_info={})
    return made


def outcome(project):
    done = project.run("init", "--github")
    flow = yaml.safe_load((project.root / ".github/workflows/memory-review.yml").read_text())
    return flow["env"]["ENGRAM_MD_SOURCE"], done.stderr


def pinned(clone, revision="HEAD"):
    return f"git+{ADDRESS}@{clone.git('rev-parse', revision)}"


@pytest.mark.parametrize(
    "url",
    [
        ADDRESS,
        "git@github.com:team/engram-md.git",
        "ssh://git@github.com/team/engram-md.git",
        "https://me:hunter22@github.com/team/engram-md.git",
        "https://hunter22@github.com/team/engram-md.git/",
    ],
)
def test_a_clone_gives_its_pushed_commit_over_https(project, clone, url):
    clone.git("remote", "set-url", "origin", url)
    assert outcome(project) == (pinned(clone), "")


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com-work:team/engram-md.git",
        "ssh://git@git.example.com:7999/team/engram-md.git",
        "/srv/engram-md.git",
        f"{ADDRESS}?token=hunter22",
    ],
)
def test_an_address_is_not_guessed(project, clone, url):
    clone.git("remote", "set-url", "origin", url)
    source, warning = outcome(project)
    assert source == UNSET and "no remote with an https" in warning and "hunter22" not in warning


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda clone: clone.commit(), "not known to be pushed"),
        (lambda clone: clone.root.rename(clone.root.with_name("moved")), "is gone"),
        (lambda clone: shutil.move(clone.root / ".git", clone.root / "old"), "not a git clone"),
        (lambda clone: clone.git("reset", "-q", "--hard", "HEAD^"), "clone of engram-md"),
    ],
)
def test_without_a_source_it_says_why_and_what_to_pass(project, clone, change, reason):
    change(clone)
    source, warning = outcome(project)
    assert source == UNSET and reason in warning and "init --github --source git+" in warning


def test_a_clone_that_was_pulled_since_is_named_with_a_warning(project, clone):
    clone.write("engram_md/__init__.py", "# Later.\n")
    clone.commit()
    clone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    source, warning = outcome(project)
    assert source == pinned(clone) and "differs from this copy" in warning


def test_the_remote_that_has_the_commit_is_taken(project, clone):
    clone.git("remote", "rename", "origin", "fork")
    clone.git("remote", "add", "origin", "https://github.com/upstream/engram-md.git")
    assert outcome(project) == (pinned(clone), "")


def test_a_commit_that_the_installer_noted_wins(project, clone, record):
    record["vcs_info"] = {"vcs": "git", "commit_id": clone.git("rev-parse", "HEAD")}
    clone.commit()
    assert outcome(project) == (pinned(clone, "HEAD^"), "")


def test_a_copy_in_the_project_is_installed_by_its_path(project, record):
    project.write("tools/engram-md/engram_md/__init__.py", MODULE)
    project.commit()
    record.update(url=(project.root / "tools/engram-md").as_uri(), dir_info={})
    assert outcome(project) == ("./tools/engram-md", "")
