"""memsearch, from an environment of its own, on the same texts and the same model."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.datasets import Note
from benchmarks.timing import Cost, cost_of
from engram_md.index.model_files import ModelFiles
from engram_md.repo.settings import DEFAULT_MODEL

_NOTES_PER_FILE = 250
_WARM = """
import asyncio, json, statistics, sys, time
from memsearch import MemSearch

async def main():
    searcher = MemSearch(embedding_provider="onnx", embedding_model=sys.argv[1])
    seconds = []
    for query in json.load(sys.stdin):
        began = time.perf_counter()
        assert await searcher.search(query, top_k=10)
        seconds.append(time.perf_counter() - began)
    print(statistics.median(seconds[5:]))
    searcher.close()

asyncio.run(main())
"""


class Memsearch:
    def __init__(
        self, environment: Path, home: Path, notes: Sequence[Note], model: ModelFiles
    ) -> None:
        """Indexes the notes, unless an earlier run did.

        They go many to a file, a section each and with no front matter. That gives memsearch one
        chunk a note, and spares it a cost for each file that grows with the index.
        """
        self._programs, self._home = environment / "bin", home
        self._env = os.environ | {
            "HOME": str(home),
            "HF_HUB_CACHE": str(home),
            "HF_HUB_OFFLINE": "1",
        }
        self._home.mkdir(exist_ok=True)
        if not (self._home / "indexed").exists():
            _lend(model, home)
            (home / "notes").mkdir(exist_ok=True)
            for start in range(0, len(notes), _NOTES_PER_FILE):
                sections = (
                    f"## {n.id}\n{n.text}\n" for n in notes[start : start + _NOTES_PER_FILE]
                )
                (home / "notes" / f"{start}.md").write_text("\n".join(sections), "utf-8")
            self._run("index", str(home / "notes"))
            (self._home / "indexed").touch()

    def cold(self, query: str) -> Cost:
        return self._run("search", query, "-k", "10")

    def warm(self, queries: Sequence[str]) -> float:
        """The median seconds of a search inside one process."""
        command = [self._programs / "python", "-c", _WARM, DEFAULT_MODEL]
        return float(
            subprocess.check_output(command, input=json.dumps(queries), env=self._env, text=True)
        )

    def _run(self, *arguments: str) -> Cost:
        model = ("--provider", "onnx", "--model", DEFAULT_MODEL)
        return cost_of(
            [str(self._programs / "memsearch"), *arguments, *model], self._home, self._env
        )


def _lend(model: ModelFiles, cache: Path) -> None:
    """Puts our model where memsearch looks first. It would otherwise ask the hub at each start,
    and then load the larger, unquantised file."""
    entry, revision = cache / model.tokenizer.parents[2].name, model.tokenizer.parent.name
    for folder in (entry / "refs", entry / "snapshots" / revision):
        folder.mkdir(parents=True, exist_ok=True)
    (entry / "refs" / "main").write_text(revision)
    for file in (model.network, model.tokenizer):
        shutil.copy(file, entry / "snapshots" / revision)
