"""The release workflow's check of a tag, run as a runner would run it."""

import os
import shutil
import subprocess

import pytest
import yaml

from engram_md import __version__
from tests.pages import ROOT

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The workflow runs on Linux.")

TAG = f"v{__version__}"


def check(folder, tag, changelog):
    workflow = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text("utf-8"))
    script = next(step["run"] for step in workflow["jobs"]["build"]["steps"] if "run" in step)
    (folder / "engram_md").mkdir()
    shutil.copy(ROOT / "engram_md/__init__.py", folder / "engram_md")
    (folder / "CHANGELOG.md").write_text(changelog, "utf-8")
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"GITHUB_REF_NAME": tag, "RUNNER_TEMP": str(folder)},
        capture_output=True,
        encoding="utf-8",
    )


def test_the_notes_are_the_section_of_the_tagged_version(tmp_path):
    notes = "\n### To upgrade\n\n- Run `setup`.\n\n"
    changelog = (
        f"# Changelog\n\n## Unreleased\n\nLater.\n\n## {__version__}\n{notes}## 0.0.1\nOld.\n"
    )
    assert check(tmp_path, TAG, changelog).returncode == 0
    assert (tmp_path / "notes.md").read_text("utf-8") == notes


@pytest.mark.parametrize(
    ("tag", "changelog", "cause"),
    [
        (f"{TAG}1", f"## {__version__}\nNew.\n## {__version__}1\nNew.\n", "The tag is"),
        (TAG, "## Unreleased\nNew.\n", "has nothing under"),
        (TAG, f"## {__version__}1\nNew.\n", "has nothing under"),
        (TAG, f"## {__version__}\n\n## 0.0.1\nOld.\n", "has nothing under"),
    ],
)
def test_a_tag_of_another_version_or_without_notes_is_refused(tmp_path, tag, changelog, cause):
    done = check(tmp_path, tag, changelog)
    assert done.returncode == 1
    assert cause in done.stdout
