"""memsearch, from an environment of its own, on the same files and the same model."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import Cost, cost_of
from engram_md.repo.settings import DEFAULT_MODEL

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
    def __init__(self, environment: Path, folder: Path, hub_cache: Path) -> None:
        """Indexes `folder`, unless an earlier run did."""
        self._programs, self._home = environment / "bin", folder.parent / "memsearch-home"
        self._env = os.environ | {"HOME": str(self._home), "HF_HUB_CACHE": str(hub_cache)}
        self._home.mkdir(exist_ok=True)
        if not (self._home / "indexed").exists():
            self._run("index", str(folder))
            (self._home / "indexed").touch()
        self._env["HF_HUB_OFFLINE"] = "1"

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
