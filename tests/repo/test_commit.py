"""Git as the audit trail, and writes that meet other processes."""

import shutil
import subprocess

import pytest

from engram_md.repo import git
from tests.project import Project
from tests.team import script


@pytest.fixture
def committing(project):
    project.run("init", "--commit")
    return project


def subjects(project):
    return project.git("log", "--format=%s").splitlines()


def merging(project):
    project.git("switch", "-qc", "other")
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "other")


def refusing_hook(project):
    project.write("../hooks/pre-commit", "#!/bin/sh\necho not today >&2\nexit 1\n").chmod(0o755)
    project.git("config", "core.hooksPath", "../hooks")


def hook(project, name, text):
    script(project.root / ".git" / "hooks" / name, f"#!/bin/sh\n{text}\n")


def test_beside_code_a_save_rides_with_the_developers_commit(project):
    project.run("init")
    project.save("The cache is Redis.")
    assert subjects(project) == ["Start"]


def test_a_new_repository_of_memories_alone_commits_each_write(tmp_path):
    alone = Project(tmp_path)
    alone.git("init", "-q")
    alone.run("init")
    alone.save("decision", "Use `$(Redis)`.")
    assert (subjects(alone)[0], alone.dirty) == ("Add decision: Use `$(Redis)`.", "")


def test_a_commit_leaves_the_users_staged_and_unstaged_work_alone(committing):
    committing.git("update-index", "--index-version", "4")
    committing.write("app.py", "staged\n")
    committing.git("add", "app.py")
    committing.write("app.py", "unstaged\n")
    saved = committing.json("save", "The cache is Redis.")
    assert committing.git("show", "--name-only", "--format=") == f"memories/{saved['path']}"
    assert committing.dirty == "MM app.py"


@pytest.mark.parametrize(
    ("obstacle", "told"),
    [
        (merging, "a merge"),
        (refusing_hook, "not today"),
        (lambda project: project.git("switch", "-q", "--detach"), "detached"),
        (lambda project: project.git("config", "user.name", ""), "user.name"),
        (lambda project: project.note("a", "Edited by hand."), "uncommitted edits"),
    ],
)
def test_when_it_cannot_commit_the_write_stays_and_says_why(committing, obstacle, told):
    committing.note("a", "Text.")
    committing.commit("Before")
    obstacle(committing)
    assert told in committing.run("update", "a", "--tag", "new").stderr
    assert (subjects(committing)[0], committing.dirty) == ("Before", " M memories/a.md")


def test_a_linked_worktree_and_an_inherited_git_dir(committing, tmp_path, monkeypatch):
    committing.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked, stranger = Project(tmp_path / "linked"), Project.create(tmp_path / "stranger")
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(stranger.root / ".git"))
        saved = linked.save("The cache is Redis.")
        linked.run("show", saved)
    assert (len(subjects(linked)), subjects(stranger)) == (3, ["Start"])
    committing.git("worktree", "remove", str(linked.root))
    with committing.open() as store:
        assert saved in store.folder.journal.uses()


@pytest.mark.usefixtures("forked")
def test_sixteen_processes_saving_at_once_lose_nothing(committing):
    topics = [["--topic-key", "shared"] if number < 4 else [] for number in range(16)]
    running = [committing.process("save", f"Fact {n}.", *flags) for n, flags in enumerate(topics)]
    for process in running:
        assert (process.communicate()[0][:7], process.returncode) in (
            ("Created", 0),
            ("Updated", 0),
        )
    assert (len(committing.ids("list")), len(subjects(committing))) == (13, 18)
    assert len(committing.json("history", "shared")["versions"]) == 4
    assert committing.dirty == ""


def test_the_users_hooks_run_and_cannot_add_other_files(committing):
    hook(committing, "pre-commit", "echo 2 >app.py; echo Formatted. >>memories/a.md; git add -A")
    hook(committing, "prepare-commit-msg", 'echo "Prepared: $2" >>"$1"')
    hook(committing, "commit-msg", 'echo "Change-Id: 7" >>"$1"')
    hook(committing, "post-commit", "git log -1 --format=%s >../told")
    committing.note("a", "Text.")
    committing.git("add", "-A")
    committing.git("-c", "core.hooksPath=none", "commit", "-qm", "Before")
    committing.run("update", "a", "--tag", "new")
    assert committing.git("log", "-1", "--format=%b").endswith("Prepared: message\nChange-Id: 7")
    assert committing.git("show", "HEAD:memories/a.md").endswith("Formatted.")
    assert committing.git("show", "--name-only", "--format=") == "memories/a.md"
    assert committing.dirty == " M app.py"
    assert (committing.root.parent / "told").read_text() == "Update fact: Text.\n"
    assert "commit: Update fact" in committing.git("reflog", "-1")


def test_a_hook_in_the_configured_folder_can_refuse(committing):
    hook(committing, "pre-commit", "exit 1")
    (committing.root / ".git/hooks").rename(committing.root / ".git/own hooks")
    committing.git("config", "core.hooksPath", ".git/own hooks")
    assert "the pre-commit hook refused" in committing.run("save", "The cache is Redis.").stderr


@pytest.mark.parametrize(
    "command",
    [
        "switch -c a/b",
        "switch --detach",
        "switch --orphan new",
        "pack-refs --all",
        "symbolic-ref refs/heads/main refs/heads/other",
    ],
)
def test_the_branch_and_its_tip_are_what_git_says(project, command):
    project.git("branch", "other")
    project.commit()
    project.git(*command.split())
    repository = git.find_repository(project.root)
    assert repository.branch() == (project.git("symbolic-ref", "-q", "HEAD", check=False) or None)
    assert repository.tip() == repository.resolve()


def test_a_git_without_hook_run_reaches_the_same_hooks(project):
    hook(project, "commit-msg", 'echo "got $1"; exit 3')
    alias = git._HOOK_ALIAS.replace("alias.hook", "alias.old-hook")
    command = ["git", "-c", alias, "old-hook", "run", "--ignore-missing"]
    refused = subprocess.run([*command, "commit-msg", "--", "a b"], capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (3, "got a b\n")
    assert subprocess.run([*command, "pre-commit", "--"]).returncode == 0


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="signing needs ssh-keygen")
def test_commits_are_signed_as_the_user_has_it(committing, tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    committing.git("config", "commit.gpgSign", "true")
    committing.git("config", "gpg.format", "ssh")
    committing.git("config", "user.signingKey", str(tmp_path / "key"))
    committing.save("The cache is Redis.")
    assert "BEGIN SSH SIGNATURE" in committing.git("cat-file", "commit", "HEAD")
    (tmp_path / "key").unlink()
    assert "not committed" in committing.run("save", "The queue is Kafka.").stderr
    assert committing.dirty.startswith("?? memories/the-queue")


def test_hooks_find_what_git_commit_gives_them(committing):
    hook(committing, "pre-commit", '[ "$GIT_AUTHOR_EMAIL" = test@example.com ]')
    hook(committing, "commit-msg", "grep -q Redis .git/COMMIT_EDITMSG")
    hook(committing, "post-commit", '[ -n "$X" ] || X=1 git commit -q --amend -m "Redis, amended"')
    committing.write("app.py", "staged\n")
    committing.git("add", "app.py")
    saved = committing.json("save", "The cache is Redis.")
    assert committing.git("log", "-1", "--format=%H %s") == f"{saved['commit']} Redis, amended"
    assert committing.dirty == "M  app.py"


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_with_reftable_an_operation_and_a_change_of_branch_are_seen(tmp_path, operation):
    if subprocess.run(["git", "init", "-q", "--ref-format=reftable", tmp_path / "a"]).returncode:
        pytest.skip("Reftable needs git 2.45.")
    project, repository = Project(tmp_path / "a"), git.find_repository(tmp_path / "a")
    for text in "abc":
        project.write("app.py", text)
        project.commit()
    before = repository.head()
    project.git("switch", "-qc", "other")
    assert repository.head() != before
    assert repository.commit_obstacle() is None
    subprocess.run(["git", operation, "HEAD~"], cwd=project.root, capture_output=True)
    assert repository.commit_obstacle() == f"a {operation} is in progress"
