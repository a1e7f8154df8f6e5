"""Times of the board's requests in a large store. Run it as `python -m benchmarks.board`."""

import random
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import engram_md
from benchmarks.decay import TYPES, WORDS
from benchmarks.timing import installed_environment, seconds_for
from engram_md.board.server import serving
from engram_md.repo.journal import EVENTS_KEPT, Event

MEMORIES = 10_000
REQUESTS = (
    "pulse",
    "overview",
    "decisions",
    "memories",
    "memory?id=m1",
    "recall?q=invoice+worker+retry",
    "memories?q=ledger+migration",
    "fading?days=200",
    "attention",
    "unanswered",
)
_AGAIN = 5


def run(scratch: Path) -> dict[str, tuple[float, float]]:
    """In seconds, each request's first time and the median of its next five."""
    _build(scratch / "memories")
    with engram_md.open_store(scratch / "memories") as store:
        store.index()
        store.folder.journal.record_events(map(_recall, range(EVENTS_KEPT)), time.time())
        store.watch()
        with serving(store, 0) as url:
            times = {
                request: [seconds_for(_get, url, request) for _ in range(1 + _AGAIN)]
                for request in REQUESTS
            }
    return {request: (first, median(again)) for request, (first, *again) in times.items()}


def _build(root: Path) -> None:
    """One-line memories of the last year. One in ten has a topic key."""
    chance, now = random.Random(0), datetime.now(UTC)
    root.mkdir()
    for n in range(MEMORIES):
        created = now - timedelta(days=chance.randrange(365))
        topic = "" if n % 10 else f"topic_key: topic/{n}\n"
        header = f"id: m{n}\ntype: {TYPES[n % len(TYPES)]}\n{topic}created: {created:%Y-%m-%d}"
        text = " ".join(chance.choices(WORDS, k=12))
        (root / f"m{n}.md").write_text(f"---\n{header}\n---\n{text}.\n")
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", "-c", "gc.auto=0", *arguments], cwd=root.parent, check=True)


def _recall(number: int) -> Event:
    """One in ten found nothing, for one of 200 questions."""
    given = [{"id": f"m{number % MEMORIES}", "title": "", "score": 0.5}] if number % 10 else []
    query = f"who owns parcel{number % 2000}"
    return Event("recalled", {"command": "recall", "query": query, "memories": given, "omitted": 0})


def _get(url: str, request: str) -> None:
    connection = HTTPConnection(urlsplit(url).netloc)
    token = urlsplit(url).query.removeprefix("token=")
    connection.request("GET", f"/api/{request}", headers={"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    body = response.read()
    connection.close()
    if response.status != 200:
        raise RuntimeError(f"{request} failed: {body.decode()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        installed_environment(Path(folder))
        project = Path(folder, "project")
        project.mkdir()
        print("| Request | First | Again |\n|---|--:|--:|")
        for name, (first, again) in run(project).items():
            print(f"| `{name}` | {first * 1000:,.0f} ms | {again * 1000:,.0f} ms |")
