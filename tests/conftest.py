"""Tests use real repositories, the real index and the real model, away from the user's own."""

import gc
import os
import shutil
import sys
import tempfile
from functools import lru_cache
from itertools import count
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from engram_md.cli import approval
from engram_md.index.embedder import OnnxEmbedder
from engram_md.index.model_files import download_model, find_model
from engram_md.repo.settings import Settings
from tests.project import Project
from tests.samples import TEAM
from tests.team import publish

pytest_plugins = ["tests.model_server", "tests.stand_in_host", "tests.forks"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


IN_MEMORY = "/dev/shm"
_numbers = count()


def pytest_configure():
    gc.set_threshold(200_000)  # As the program does.
    sys.dont_write_bytecode = False  # Or each run would rewrite every assertion.
    # Thousands of repositories are made, synced and deleted, and a disk is slow at that.
    if os.path.isdir(IN_MEMORY) and os.access(IN_MEMORY, os.W_OK):
        found = os.statvfs(IN_MEMORY)
        if found.f_bavail * found.f_frsize > 2 << 30 and not found.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", IN_MEMORY)


def pytest_collection_modifyitems(items):
    """The longest tests are at the top of the tree. Run last, one would leave a worker idle."""
    items.sort(key=lambda item: item.path.parent.name != "tests")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk every test and every library.


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """It is kept only after a failure. Pytest's own lists all the others to find a free name."""
    folder = tmp_path_factory.mktemp(f"test{next(_numbers)}", numbered=False)
    failures = request.session.testsfailed
    yield folder
    if request.session.testsfailed == failures:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def model_cache(tmp_path_factory):
    """The hub cache that holds the model, which is downloaded once for all runs."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "model.lock"):
        files = find_model(Settings(), os.environ)
        files = files or download_model(Settings(), os.environ, print, insist=True)
    return files.tokenizer.parents[3]


@pytest.fixture(scope="session")
def optimised_model(tmp_path_factory, model_cache):
    """What the first search in a home would otherwise spend most of its time on."""
    home = tmp_path_factory.mktemp("model")
    environ = {"ENGRAM_MD_HOME": str(home), "HF_HUB_CACHE": str(model_cache)}
    OnnxEmbedder(find_model(Settings(), environ))
    return home


@pytest.fixture(scope="session")
def loaded_models():
    return {}


@pytest.fixture(autouse=True)
def model_loaded_once(request, monkeypatch, model_cache, loaded_models):
    """It is the real model, but it is loaded once, and embeds a text that tests share once."""
    load = OnnxEmbedder.__init__

    def load_once(embedder, files, *more):
        if files.network in loaded_models:
            vars(embedder).update(loaded_models[files.network])
            return
        load(embedder, files, *more)
        if files.network.is_relative_to(model_cache):
            embedder._embed = lru_cache(maxsize=2048)(embedder._embed)
            loaded_models[files.network] = dict(vars(embedder))

    if request.path.name != "test_model_files.py":  # Those are about loading.
        monkeypatch.setattr(OnnxEmbedder, "__init__", load_once)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch, model_cache, optimised_model):
    home = tmp_path_factory.mktemp(f"home{next(_numbers)}", numbered=False)
    shutil.copytree(optimised_model, home / "engram-md", copy_function=os.link)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Each process would compile all.
    for name in list(os.environ):
        if name.startswith(("ENGRAM_MD_", "GIT_", "GITHUB_", "XDG_")) or name in ("VISUAL", "CI"):
            monkeypatch.delenv(name)
    identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    # Or each commit and fetch would start one more process.
    (home / ".gitconfig").write_text(f"{identity}[maintenance]\nauto = false\n")
    variables = {
        "HOME": home,
        "USERPROFILE": home,
        "ENGRAM_MD_HOME": home / "engram-md",
        "GIT_CONFIG_NOSYSTEM": 1,
        "HF_HUB_CACHE": model_cache,
        "HF_HUB_OFFLINE": 1,
        "PYTHONPATH": Path(__file__).parent.parent,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)
    yield
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(scope="session")
def first_project(tmp_path_factory):
    return tmp_path_factory.mktemp("first") / "project"


@pytest.fixture
def project(tmp_path, monkeypatch, first_project):
    """A repository with one commit of code and an empty `memories/`, as the current folder."""
    if not first_project.exists():  # It is made here, where git has the tests' settings.
        for sample in Project.create(first_project).root.glob(".git/hooks/*.sample"):
            sample.unlink()
    created = Project(
        shutil.copytree(first_project, tmp_path / "project", copy_function=shutil.copyfile)
    )
    monkeypatch.chdir(created.root)
    return created


@pytest.fixture
def store(project):
    with project.open() as opened:
        yield opened


@pytest.fixture
def clock(monkeypatch):
    """Call it with an ISO date to set the time."""
    return lambda moment: monkeypatch.setenv("ENGRAM_MD_NOW", str(moment))


@pytest.fixture
def new_year(clock):
    clock("2026-01-01")


@pytest.fixture
def without_a_model(monkeypatch):
    monkeypatch.setenv("ENGRAM_MD_MODEL", "none")


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(approval, "has_terminal", lambda: True)


@pytest.fixture
def editing(project, monkeypatch, tmp_path):
    """Call it with the text that the editor finds, and what it types instead."""

    def replace(old, new):
        script = tmp_path / "editor.py"
        script.write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
            f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
        )
        monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{script}"')

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return replace


@pytest.fixture
def remote(project, clock):
    """A bare `origin` for a project with one memory, `a`."""
    clock("2026-01-01T15:00")
    project.note("a", "Text.", created="2025-12-01")
    project.commit()
    return publish(project)


@pytest.fixture
def payments(project, clock):
    """A project with some code, and memories of each type that a briefing has."""
    clock("2026-03-10")
    project.write("src/pay.py", '"""Takes payments."""\n\n\ndef charge():\n    print("paid")\n')
    project.note("quiet", "Never print.", type="rule", anchors="src", check="'^\\s*print\\('")
    project.note("kind", "Be brief in reviews.", type="rule", roles="reviewer")
    project.note("web", "Use tabs in templates.", type="rule", anchors="web")
    project.note("now", "Refund work is half done.", type="context", topic_key="refunds")
    project.note("s1", "An older session.", type="session", created="2026-03-01")
    project.note("s2", "The last session.", type="session", created="2026-03-09")
    project.note(
        "pay", "Charges are idempotent.", type="decision", anchors="src/pay.py#charge",
        contract="charge() -> None", prs="12", depends_on="keys",
    )  # fmt: skip
    project.note("keys", "Every request carries a UUID header.", importance=0.9, depends_on="deep")
    project.note("deep", "Headers are lower case.")
    project.note("open", "Backfill refunds.", type="todo")
    project.note("shut", "Renew the domain.", type="todo", status="done")
    project.commit()
    return project


@pytest.fixture
def billing(project):
    """A decision with an active and a retracted neighbour, and an unrelated memory."""
    why = "Billing uses Postgres for its ledger."
    project.note(
        "why", why, relations="[serves audit, serves gone]", type="decision", created="2026-03-01"
    )
    project.note("audit", "Inspectors visit each spring.", created="2026-02-01")
    project.note("gone", "Inspectors visit each autumn.", status="retracted")
    project.note("far", "The logo is green.", created="2026-01-01")
    project.commit()


@pytest.fixture
def team(project, store):
    """A store that holds the notes of `data/team_notes.json`."""
    for number, (text, _) in enumerate(TEAM["notes"]):
        project.note(f"n{number}", text, created="2026-03-02")
    return store


@pytest.fixture
def source(tmp_path):
    """Call it with files by path to get a folder, outside the project, that holds them."""

    def write(files, name="source"):
        for path, content in files.items():
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def memories(store):
    """Call it to get the store's memories, by where an import found them or else by id."""

    def read():
        snapshot = store.view().snapshot
        assert not snapshot.problems(store.caller.now().timestamp())
        found = [snapshot.memory(card, store.caller.now().timestamp()) for card in snapshot.cards]
        return {memory.extra.get("imported_from", memory.id): memory for memory in found}

    return read


@pytest.fixture
def imported(project, source, memories):
    """Call it with files to import them and get the memories."""

    def run(files):
        project.run("import", source(files), "--yes")
        return memories()

    return run
