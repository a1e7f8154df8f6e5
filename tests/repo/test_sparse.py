import re
import shlex

import pytest

pytestmark = pytest.mark.usefixtures("without_a_model")
WAYS = ["cone", "sparse index", "patterns", "skip-worktree", "assume-unchanged"]
LEDGER = "MAX_RETRIES = 3\n\n\nclass LedgerWriter:\n    def post(self):\n        return 1\n"


def leave_out(project, way, folder):
    """Gives the function that checks the folder out again."""
    files = project.git("ls-files", folder).split()
    if way in ("skip-worktree", "assume-unchanged"):
        project.git("update-index", f"--{way}", *files)
        for file in files:
            (project.root / file).unlink()

        def restore():
            project.git("update-index", f"--no-{way}", *files)
            project.git("restore", *files)

        return restore
    if way == "patterns":
        project.git("sparse-checkout", "set", "--no-cone", "/*", f"!/{folder}/")
    else:
        folders = project.git("ls-tree", "-rd", "--name-only", "HEAD").split()
        kept = [f for f in folders if not f"{folder}/".startswith(f"{f}/")]
        kept = [f for f in kept if not f.startswith(f"{folder}/")]
        index = "--sparse-index" if way == "sparse index" else "--no-sparse-index"
        project.git("sparse-checkout", "set", "--cone", index, *kept)
    return lambda: project.git("sparse-checkout", "disable")


@pytest.mark.parametrize("way", WAYS)
def test_a_topic_that_is_not_checked_out_is_not_replaced_and_the_advice_works(project, way):
    project.write("memories/other/a.md", "Another note.\n")
    first = project.save("Retries are 3.", "--topic-key", "pay/retry")
    project.commit()
    leave_out(project, way, "memories/topics")
    said = project.run("save", "Retries are 9.", "--topic-key", "pay/retry", exit=1).stderr
    project.run("import", "-", stdin="---\ntopic_key: pay/retry\n---\nRetries are 8.", exit=1)
    assert project.dirty == ""
    for command in re.search(r"run: (.*)", said)[1].split(" && "):
        project.git(*shlex.split(command)[1:])
    assert project.save("Retries are 9.", "--topic-key", "pay/retry") == first


@pytest.mark.parametrize("settings", ["memories/engram.toml", "memories/note.md"])
def test_no_store_is_made_over_one_that_is_not_checked_out(project, settings):
    project.write(settings, 'format = 1\ngate = "all"\n')
    project.commit()
    leave_out(project, "cone", "memories")
    for command in (["init"], ["setup", "claude-code"]):
        assert "git sparse-checkout add memories" in project.run(*command, exit=1).stderr
    assert project.dirty == ""


def test_nothing_is_written_past_settings_that_are_not_checked_out(project):
    project.write("memories/engram.toml", 'format = 1\ngate = "all"\n')
    project.note("a", "A note.")
    project.commit()
    project.git("sparse-checkout", "set", "--no-cone", "*.md")
    assert "engram.toml" in project.run("save", "Unreviewed.", exit=1).stderr


@pytest.mark.parametrize(
    ("file", "command"),
    [
        (".claude/settings.json", "setup claude-code"),
        (".github/workflows/memory-review.yml", "init --github --source git+https://example.com/e"),
        ("backup/all.jsonl", "export --output backup/all.jsonl"),
        ("bundle/index.md", "export --format okf --output bundle"),
    ],
)
def test_no_command_creates_a_file_that_is_not_checked_out(project, file, command):
    project.run("init")
    project.write(file, "{}\n")
    project.commit()
    leave_out(project, "cone", file.partition("/")[0])
    assert "not checked out" in project.run(*command.split(), exit=1).stderr
    assert project.dirty == ""


def test_an_edit_that_git_overlooks_is_not_swept_into_a_commit(project):
    file = project.note("a", "Shared.")
    project.commit()
    project.git("update-index", "--assume-unchanged", file)
    project.note("a", "Shared. And my own remark.")
    assert project.json("update", "a", "--importance", "0.9", "--commit")["commit"] is None


def drifted(project):
    return {*project.ids("list", "--drifted")}


@pytest.mark.parametrize("way", ["sparse index", "patterns", "assume-unchanged"])
def test_drift_in_code_that_is_out_of_sight_is_neither_cleared_nor_reported(project, way):
    project.write("src/ledger.py", LEDGER)
    project.write("web/ledger.py", "def other():\n    return 2\n")
    project.commit()
    texts = {
        "verified": ("`MAX_RETRIES` is 3.", "--anchor", "src/ledger.py"),
        "reworded": ("Keep `MAX_RETRIES` = 3 for banks.", "--anchor", "src/ledger.py"),
        "tagged": ("Go through `LedgerWriter`.",),
    }
    ids = {name: project.save(*text) for name, text in texts.items()}
    holding = project.save("Entries are posted once.", "--anchor", "*/ledger.py#post")
    project.write("src/ledger.py", LEDGER.replace("3", "5").replace("LedgerWriter", "Book"))
    project.commit()
    assert drifted(project) == {*ids.values()}

    restore = leave_out(project, way, "src")
    assert drifted(project) == set()
    assert "not checked out" in project.run("verify", ids["verified"], holding).stderr
    project.run("update", ids["reworded"], "Keep `MAX_RETRIES` = 3 for all banks.")
    project.run("update", ids["tagged"], "--tag", "ledger")
    project.run("decay", "--force")
    blind = project.save("Now `MAX_RETRIES` is 5 for cards.", "--anchor", "src/ledger.py")
    restore()
    assert drifted(project) == {*ids.values()}

    project.write("src/ledger.py", LEDGER.replace("3", "7"))
    assert blind in drifted(project)
