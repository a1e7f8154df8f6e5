"""`decay` on a large store with a long history, against reading that store and history once.

The baseline is python-frontmatter on every file plus one `git log --name-status`. Decay runs as a
command in a fresh clone, as in CI, so it has no cache. Times are CPU seconds, git's included.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import frontmatter

import engram_md
from engram_md.memory.patch import render

MEMORIES = 10_000
COMMITS = 1_000
EDITS_PER_COMMIT = 2
USED = 1_000
TARGET = 3.0
START = datetime(2025, 1, 1, tzinfo=UTC)
NOW = START + timedelta(days=365)
TYPES = ("fact", "fact", "decision", "pattern", "workflow", "error", "episode", "todo", "rule")
WORDS = (
    "billing", "ledger", "queue", "retry", "deploy", "cache", "index", "schema", "token", "session",
    "worker", "release", "invoice", "timeout", "migration", "client", "server", "uses", "needs",
    "keeps", "when", "because", "after", "before", "the", "a", "of", "in",
)  # fmt: skip


def run(scratch: Path) -> dict:
    """`first` ages a year's backlog at once; `weekly` is the scheduled run a week later."""
    origin = scratch / "origin"
    _build(origin)
    first = _measure(origin, scratch / "first", NOW)
    weekly = _measure(scratch / "first", scratch / "weekly", NOW + timedelta(days=7))
    worst = max(first, weekly, key=lambda result: result["ratio"])
    sizes = {"memories": MEMORIES, "commits": COMMITS, "target": TARGET}
    return {
        **sizes,
        "seconds": worst["seconds"],
        "ratio": worst["ratio"],
        "first": first,
        "weekly": weekly,
    }


def _measure(source: Path, clone: Path, now: datetime) -> dict:
    _git(source.parent, "clone", "-q", str(source), str(clone))
    _git(clone, "config", "user.name", "Benchmark")
    _git(clone, "config", "user.email", "benchmark@example.com")
    environ = os.environ | {"ENGRAM_MD_NOW": now.isoformat(), "ENGRAM_MD_HOME": f"{clone}-home"}
    with engram_md.open_store(clone / "memories", engram_md.Caller(clone, environ)) as store:
        used = random.Random(now.day).sample(range(MEMORIES), USED)
        store.folder.journal.record_use([f"m{n}" for n in used], now.timestamp())
    # Installed code is byte-compiled, as the baseline's is.
    environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(clone.parent / "pyc")}
    loading = "import engram_md.cli.decay, engram_md.decay.decay, filelock, markdown_it"
    subprocess.run([sys.executable, "-c", loading], cwd=clone, env=environ, check=True)
    start = _seconds()
    for file in (clone / "memories").rglob("*.md"):
        frontmatter.load(file)
    parsed = _seconds()
    _git(clone, "log", "--name-status", "--", "memories")
    logged = _seconds()
    command = [sys.executable, "-m", "engram_md", "--store", "memories", "decay", "--json"]
    done = subprocess.run(command, cwd=clone, env=environ, capture_output=True, check=True)
    seconds = _seconds() - logged
    report = json.loads(done.stdout)
    assert report["commit"], done.stderr
    return {
        "seconds": round(seconds, 2),
        "parse_seconds": round(parsed - start, 2),
        "log_seconds": round(logged - parsed, 2),
        "ratio": round(seconds / (logged - start), 2),
        "changes": dict(Counter(change["kind"] for change in report["changes"])),
    }


def _build(root: Path) -> None:
    """Each commit adds memories and edits some by hand, leaving their `updated` alone."""
    chance, files, stream = random.Random(0), [], []
    for number in range(COMMITS):
        moment = START + (NOW - START) * number / COMMITS
        touched = chance.sample(range(len(files)), min(EDITS_PER_COMMIT, len(files)))
        for n in touched:
            files[n] += f"{_sentence(chance)}\n".encode()
        for _ in range(MEMORIES // COMMITS):
            touched.append(len(files))
            files.append(_memory(chance, len(files), moment))
        who = f"Benchmark <benchmark@example.com> {moment.timestamp():.0f} +0000"
        stream.append(f"commit refs/heads/main\ncommitter {who}\ndata 4\nEdit\n".encode())
        for n in touched:
            stream.append(f"M 100644 inline memories/m{n}.md\ndata {len(files[n])}\n".encode())
            stream.append(files[n])
    root.mkdir(parents=True)
    _git(root, "init", "-q", "--initial-branch=main")
    _git(root, "fast-import", "--quiet", stdin=b"".join(stream))


def _memory(chance: random.Random, number: int, moment: datetime) -> bytes:
    fields = {
        "id": f"m{number}",
        "type": chance.choice(TYPES),
        "title": " ".join(chance.choices(WORDS, k=6)),
        "topic_key": f"topic/{number}" if number % 5 == 0 else None,
        "tags": chance.sample(WORDS, 2),
        "created": moment,
        "updated": moment,
    }
    body = " ".join(_sentence(chance) for _ in range(3))
    if number % 3 == 0:
        body += "\n\n" + "\n".join(f"- {_sentence(chance)}" for _ in range(3))
    return render(fields, body)


def _sentence(chance: random.Random) -> str:
    return " ".join(chance.choices(WORDS, k=12)).capitalize() + "."


def _seconds() -> float:
    """Windows does not count a child's CPU time, so there it is the wall clock."""
    return time.perf_counter() if os.name == "nt" else sum(os.times()[:4])


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> None:
    command = ["git", "-c", "gc.auto=0", *arguments]
    subprocess.run(command, cwd=folder, input=stdin, capture_output=True, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        print(json.dumps(run(Path(folder)), indent=2))
