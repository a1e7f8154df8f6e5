import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from engram_md.init import workflows
from engram_md.init.workflows import NAMES
from tests.project import Project

SOURCE = "git+https://example.com/team/engram-md@v1"
OURS = Path(__file__).parents[2] / ".github/workflows"
RELEASED = Path(__file__).parents[1] / "data/workflows-8ae26ae"
TEMPLATES = Path(workflows.__file__).parent / "templates"
PATHS = [f".github/workflows/{name}" for name in NAMES]


def written(project):
    return [yaml.safe_load((project.root / ".github/workflows" / n).read_text()) for n in NAMES]


def current(name, setting):
    return (OURS / name).read_text().replace('SOURCE: "."', f"SOURCE: {setting}")


def installed_from(monkeypatch, folder, record):
    (folder / "direct_url.json").write_text(json.dumps(record))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(folder))


def test_names_reach_the_shell_only_as_variables(project):
    project.run("init", "my $(notes) x", "--github", "--source", SOURCE)
    review, decay = written(project)
    assert review["permissions"] == {"contents": "read"}
    for flow in (review, decay):
        assert flow["env"]["ENGRAM_MD_STORE"] == "my $(notes) x"
        assert flow["env"]["ENGRAM_MD_SOURCE"] == SOURCE
        (job,) = flow["jobs"].values()
        assert job["steps"][0]["with"]["fetch-depth"] == 0
        assert not any("${{" in step.get("run", "") for step in job["steps"])


@pytest.mark.parametrize(
    "source", ["engram-md", "engram-md==1", "https://me:hunter22@example.com/x.zip", "./${{x}}"]
)
def test_a_bare_name_or_a_credential_is_refused(project, source):
    assert "hunter22" not in project.run("init", "--github", "--source", source, exit=2).output
    assert not (project.root / ".github").exists()


@pytest.mark.parametrize("url", ["https://example.com/e.git", "ssh://git@example.com/e.git"])
def test_the_source_recorded_at_install_is_pinned(project, monkeypatch, tmp_path, url):
    record = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    installed_from(monkeypatch, tmp_path, record)
    warning = project.run("init", "--github").stderr
    assert written(project)[0]["env"]["ENGRAM_MD_SOURCE"] == f"git+{url}@abc"
    assert ("needs an ssh key" in warning) == url.startswith("ssh")


def test_a_local_install_leaves_the_source_to_the_user(project, monkeypatch, tmp_path):
    installed_from(monkeypatch, tmp_path, {"url": tmp_path.as_uri(), "dir_info": {}})
    assert "set ENGRAM_MD_SOURCE" in project.run("init", "--github").stderr
    assert "vars.ENGRAM_MD_SOURCE" in written(project)[0]["env"]["ENGRAM_MD_SOURCE"]


def test_an_edited_workflow_is_kept(project):
    file = project.write(f".github/workflows/{NAMES[0]}", "name: Mine\n")
    assert "Kept" in project.run("init", "--github", "--source", SOURCE).stdout
    assert file.read_text() == "name: Mine\n"


def as_released(project, store="memories", source=f'"{SOURCE}"', newline="\n"):
    for name, path in zip(NAMES, PATHS, strict=True):
        text = (RELEASED / name).read_text().replace("__STORE__", json.dumps(store))
        project.write(path, text.replace("__SOURCE__", source).replace("\n", newline))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("source", [SOURCE, None])
def test_a_released_workflow_is_updated_and_keeps_its_source(project, newline, source):
    setting = json.dumps(source) if source else "${{ vars.ENGRAM_MD_SOURCE }}"
    as_released(project, "renamed/since", setting, newline)
    done = project.run("init", "--github", "--json")
    report = json.loads(done.stdout)["workflows"]
    assert report == {"written": [], "kept": [], "updated": PATHS, "source": source}
    assert "--source" in done.stderr
    expected = current(NAMES[0], setting).replace("\n", newline)
    assert (project.root / PATHS[0]).read_bytes() == expected.encode()
    assert "up to date" in project.run("init", "--github").stdout


def test_a_workflow_pinned_to_an_earlier_commit_gets_this_one(project, monkeypatch, tmp_path):
    url, old, new = "https://example.com/e.git", "a" * 40, "b" * 40
    as_released(project, source=f'"git+{url}@{old}"')
    installed_from(
        monkeypatch, tmp_path, {"url": url, "vcs_info": {"vcs": "git", "commit_id": new}}
    )
    assert not project.run("init", "--github").stderr
    for name, path in zip(NAMES, PATHS, strict=True):
        assert (project.root / path).read_text() == current(name, f'"git+{url}@{new}"')


def test_a_given_source_replaces_the_old_one(project):
    as_released(project)
    assert "Updated" in project.run("init", "--github", "--source", "./tools").stdout
    assert [flow["env"]["ENGRAM_MD_SOURCE"] for flow in written(project)] == ["./tools"] * 2


def test_a_later_version_updates_what_this_one_wrote(project, monkeypatch, tmp_path):
    project.run("init", "--github", "--source", SOURCE)
    for name in NAMES:
        project.write(tmp_path / "templates" / name, "# Later.\n" + (TEMPLATES / name).read_text())
    monkeypatch.setattr(workflows, "__file__", str(tmp_path / "workflows.py"))
    assert project.json("init", "--github")["workflows"]["updated"] == PATHS


@pytest.mark.parametrize("is_released", [True, False])
@pytest.mark.parametrize("edit", [lambda t: t.replace(": 15", ": 20"), lambda t: t + "# Ours.\n"])
def test_one_edited_line_keeps_a_workflow(project, is_released, edit):
    as_released(project) if is_released else project.run("init", "--github")
    edited = edit((project.root / PATHS[0]).read_text())
    file = project.write(PATHS[0], edited)
    report = project.json("init", "--github", "--source", "./tools")["workflows"]
    assert (report["kept"], report["updated"], file.read_text()) == (PATHS[:1], PATHS[1:], edited)


def test_a_second_store_does_not_take_over_the_workflows(project):
    as_released(project)
    assert project.json("init", "notes", "--github")["workflows"]["kept"] == PATHS


def test_this_repository_runs_what_init_writes(project):
    project.run("init", "--github", "--source", ".")
    for name, path in zip(NAMES, PATHS, strict=True):
        assert (OURS / name).read_text() == (project.root / path).read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint(project):
    project.run("init", "--github")
    files = [*OURS.iterdir(), *(project.root / ".github/workflows").iterdir()]
    done = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def run_step(project, name, step, tmp_path, **event):
    flow = yaml.safe_load((project.root / ".github/workflows" / name).read_text())
    [job] = flow["jobs"].values()
    [script] = (found["run"] for found in job["steps"] if step in found.get("run", ""))
    environ = {**os.environ, **flow.get("env", {}), **job.get("env", {}), "BRANCH": "decay"}
    environ |= {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    environ |= event
    command = ["bash", "-e", "-c", script]
    return subprocess.run(command, cwd=project.root, env=environ, capture_output=True, text=True)


@pytest.mark.skipif(os.name == "nt", reason="the workflows run on Linux")
@pytest.mark.parametrize("stores", [("memories", "my web/memories"), ("a/memories", "b/memories")])
@pytest.mark.usefixtures("on_path")
def test_the_workflows_cover_every_store(project, tmp_path, stores):
    project.memories.rmdir()
    for store in stores:
        project.write(f"{store}/old.md", "---\ntype: context\ncreated: 2001-01-01\n---\nOld.\n")
    Project(project.root / stores[1]).run("init", ".", "--github", "--source", SOURCE)
    for store in stores:  # Nothing decays in a store that nobody uses.
        project.write(f"{store}/used.md", "Used.\n")
        project.run("--store", store, "show", "used.md")
    project.commit(date="2001-01-01")
    project.git("clone", "-q", "--bare", ".", str(tmp_path / "remote"))
    project.git("remote", "add", "origin", str(tmp_path / "remote"))
    project.git("fetch", "-q")
    done = run_step(project, "memory-decay.yml", '" decay', tmp_path)
    assert done.returncode == 0, done.stderr
    assert all("decayed" in project.git("show", f"HEAD:{store}/old.md") for store in stores), (
        done.stdout
    )

    for number, store in enumerate(stores):
        project.write(f"{store}/bad.md", "---\nimportance: much\n---\nBad.\n")
        project.write(f"{store}/new.md", f"---\ntype: rule\n---\nNever use v{number}.\n")
    project.commit()
    linted = run_step(project, "memory-review.yml", " lint ", tmp_path)
    assert linted.returncode == 1 and all(f"file={s}/bad.md" in linted.stdout for s in stores)
    assert run_step(project, "memory-review.yml", " diff ", tmp_path).returncode == 0
    assert [(tmp_path / "summary").read_text().count(f"`{s}`") for s in stores] == [1, 1]
    assert all(f"Never use v{n}" in (tmp_path / "summary").read_text() for n in (0, 1))


@pytest.mark.skipif(os.name == "nt", reason="the workflows run on Linux")
@pytest.mark.usefixtures("without_a_model", "on_path")
def test_a_packages_name_stays_text(project, tmp_path):
    names = ["p`<b>x", "a\n\n::error::x\n<img src=x>", "##[error]x @team #1 ``[a](b)"]
    project.run("init", "--github", "--source", SOURCE)
    project.write("quiet`<i>/memories/a.md", "A note.\n")
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    for name in names:
        project.write(f"{name}/memories/bad.md", "---\nimportance: much\n---\nBad.\n")
    project.commit()
    linted = run_step(project, "memory-review.yml", " lint ", tmp_path)
    described = run_step(project, "memory-review.yml", " diff ", tmp_path)
    assert (linted.returncode, described.returncode) == (1, 0)
    log = "".join(done.stdout + done.stderr for done in (linted, described)).splitlines()
    commands = [line for line in log if line.lstrip().startswith("::") or "##[" in line]
    assert [line[:13] for line in commands] == ["::error file="] * len(names)
    blocks = MarkdownIt().parse((tmp_path / "summary").read_text())
    parts = [part for block in blocks for part in block.children or [block]]
    assert not [part for part in parts if part.type.startswith(("html", "link", "image"))]
    assert not [part for part in parts if "@team" in part.content and part.type != "code_inline"]
    assert sum(block.type == "heading_open" and block.tag == "h1" for block in blocks) == len(names)


@pytest.mark.skipif(os.name == "nt", reason="the workflows run on Linux")
@pytest.mark.usefixtures("without_a_model", "on_path")
def test_the_review_runs_in_a_merge_queue(project, tmp_path):
    project.run("init", "--github", "--source", SOURCE)
    project.note("quiet", "Never print.", type="rule", check="print")
    project.commit()
    queue = {"GITHUB_BASE_REF": "", "QUEUE_BASE": project.git("rev-parse", "HEAD")}
    project.write("loud.py", "print(1)\n")
    project.commit()
    review = written(project)[0]
    assert "merge_group" in review[True]  # YAML 1.1 reads `on` as true.
    for step in review["jobs"]["review"]["steps"][-2:]:
        assert step["env"] == {"QUEUE_BASE": "${{ github.event.merge_group.base_sha }}"}
    assert "file=loud.py" in run_step(project, NAMES[0], " advise ", tmp_path, **queue).stdout
    assert run_step(project, NAMES[0], " diff ", tmp_path, **queue).returncode == 0
    assert "loud.py" in (tmp_path / "summary").read_text()


@pytest.mark.usefixtures("without_a_model")
def test_doctor_names_a_pause_that_may_have_stopped_the_schedule(project, clock, monkeypatch):
    def notes():
        checks = project.json("doctor")["checks"]
        return [check["message"] for check in checks if check["area"] == "decay"]

    project.run("init", "--github", "--source", SOURCE)
    project.commit(date="2030-01-01")
    clock("2030-03-01")
    assert notes() == []
    project.commit(date="2030-03-10")
    clock("2030-03-11")
    assert "2030-01-01" in notes()[0]
    monkeypatch.setenv("GIT_AUTHOR_NAME", "github-actions[bot]")
    project.commit(date="2030-03-11")
    assert notes() == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.usefixtures("without_a_model", "on_path")
def test_a_package_whose_name_is_not_utf8_is_linted_and_described(project, tmp_path):
    project.run("init", "--github", "--source", SOURCE)
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.write(os.fsdecode(b"caf\xe9/memories/a.md"), "Invoices round half up.\n")
    project.commit()
    for step in (" lint ", " diff "):
        done = run_step(project, "memory-review.yml", step, tmp_path)
        assert done.returncode == 0, done.stderr
    assert "Invoices round half up" in (tmp_path / "summary").read_text()
