"""How often the similarity gate offers a contradicted memory, and what the wording makes of it.

    python -m benchmarks.conflict_gate [--model]

The pairs were written and labelled by a language model. Thresholds are chosen on the `tuning`
half alone. All old statements of a half are in one store, so they compete for the five places.
`--model` also has the configured language model judge each held-out pair that the gate offers.
"""

import csv
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import engram_md
from engram_md.compare.comparison import CONFLICT, DUPLICATE
from engram_md.compare.related import (
    find_related,
    is_confirmed,
    is_hint,
    is_judged,
    with_model_verdicts,
)
from engram_md.compare.resemblance import Related
from engram_md.stores.view import View

PAIRS = Path(__file__).parent / "data" / "conflict_pairs.tsv"
LABELS = ("conflict", "duplicate", "compatible", "unrelated")


class Pair(NamedTuple):
    split: str
    label: str
    old: str
    new: str


def run(scratch: Path, with_model: bool = False) -> dict:
    with PAIRS.open(encoding="utf-8", newline="") as file:
        pairs = [Pair(**row) for row in csv.DictReader(file, delimiter="\t")]
    return {
        split: _measure(
            scratch / split,
            [pair for pair in pairs if pair.split == split],
            with_model and split == "held_out",
        )
        for split in ("tuning", "held_out")
    }


def _measure(folder: Path, pairs: list[Pair], with_model: bool) -> dict:
    (memories := folder / "memories").mkdir(parents=True)
    ids = {old: f"old{n}" for n, old in enumerate(dict.fromkeys(pair.old for pair in pairs))}
    for old, name in ids.items():
        (memories / f"{name}.md").write_text(f"---\nid: {name}\n---\n{old}\n", encoding="utf-8")
    caller = engram_md.Caller(folder, os.environ | {"ENGRAM_MD_HOME": str(folder / "home")})
    counts = {label: Counter() for label in LABELS}
    with engram_md.open_store(memories, caller) as store:
        if not store.index().has_vectors:
            raise SystemExit("the embedding model is needed; run 'engram-md index'")
        for pair in pairs:
            counts[pair.label].update(_outcome(store.view(), pair, ids[pair.old], with_model))
    return {label: dict(found) for label, found in counts.items()}


def _outcome(view: View, pair: Pair, old_id: str, with_model: bool) -> dict[str, int]:
    offered = view.with_corpus(lambda corpus: find_related(view, corpus, pair.new))
    own = [related for related in offered if related.id == old_id]
    outcome = {
        "pairs": 1,
        "offered": len(own),
        "told": sum(map(is_hint, own)),
        "worded_as_conflict": sum(related.kind == CONFLICT for related in own),
        "worded_as_duplicate": sum(related.kind == DUPLICATE for related in own),
        "others_offered": len(offered) - len(own),
    }
    if with_model:
        # As plain hints, since a compatible verdict leaves no mark on the others.
        verdicts = with_model_verdicts(view, pair.new, [Related(*found) for found in own])
        outcome["judged"] = sum(map(is_judged, verdicts))
        outcome["judged_as_conflict"] = sum(map(is_confirmed, verdicts))
    return outcome


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(Path(scratch), "--model" in sys.argv[1:]), indent=2))
