"""What the prompt hook and `recall` give from the memories that an agent wrote."""

import argparse
import json
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean

import engram_md
from benchmarks import real_notes
from benchmarks.real_notes import Notes, Query
from engram_md.hosts.events import read_event
from engram_md.hosts.hook_actions import handle
from engram_md.hosts.table import CLAUDE_CODE
from engram_md.memory.text import CITATION

FIGURES = ("hit", "precision", "quiet", "speaks")
YOUNG_STORES = (5, 20, 45)
_DATA = Path(__file__).parent / "data"

Ask = Callable[[engram_md.Store, str], list[str]]
"""Gives the paths of the memories that a text brings."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent_notes", type=Path, help="a file of memories, prompts and questions")
    parser.add_argument("--young", type=Path, help="a folder of another project's notes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        notes = read(given.agent_notes, scratch)
        rows = {}
        for plain in (notes, *real_notes.own(scratch)):
            rows |= rows_for(real_notes.with_when(plain)) | rows_for(plain)
        if given.young:
            rows |= rows_for_young(Notes("young", given.young, ()), notes.prompts, scratch)
    print(table(rows))


def read(path: Path, scratch: Path) -> Notes:
    """The memories are written without their `when`, which `with_when` adds."""
    given = json.loads(path.read_bytes())
    memories = {f"{memory['id']}.md": memory for memory in given["memories"]}
    texts = {name: f"---\ntype: {m['type']}\n---\n{m['text']}\n" for name, m in memories.items()}
    for entry in (*given["questions"], *given["prompts"]):
        entry |= {key: [f"{name}.md" for name in entry[key]] for key in ("answers", "related")}
    return Notes(
        "agent",
        real_notes.write(scratch / "agent", texts),
        real_notes.queries(given["questions"]),
        real_notes.queries(given["prompts"]),
        {name: memory["when"] for name, memory in memories.items()},
    )


def unanswerable(name: str) -> list[Query]:
    """The prompts of `data/NAME.txt`."""
    lines = (_DATA / f"{name}.txt").read_text("utf-8").splitlines()[1:]
    return [Query(line.replace("\\n", "\n"), frozenset(), frozenset(), "") for line in lines]


def by_hook(store: engram_md.Store, prompt: str) -> list[str]:
    """As the first prompt of a new session."""
    session = uuid.uuid4().hex
    given = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": prompt}
    event = read_event(CLAUDE_CODE, given, store.root, {})
    cited = dict.fromkeys(CITATION.findall(handle(store, event)))
    paths = {card.id: card.path for card in store.view().snapshot.cards}
    return [paths[name] for name in cited if name in paths]


def by_recall(store: engram_md.Store, question: str) -> list[str]:
    return [hit.path for hit in store.recall(question, touch=False).results]


def measure(folder: Path, queries: Sequence[Query], ask: Ask = by_hook) -> dict[str, float]:
    with engram_md.open_store(folder) as store:
        pairs = [(query, {*ask(store, query.text)}) for query in queries]
    values = {
        "hit": [bool(given & query.answers) for query, given in pairs if query.answers],
        "precision": [path in q.answers | q.related for q, given in pairs for path in given],
        "quiet": [given <= query.related for query, given in pairs if not query.answers],
        "speaks": [bool(given) for _, given in pairs],
    }
    return {name: mean(found) for name, found in values.items() if found}


def rows_for(notes: Notes) -> dict[str, dict[str, float]]:
    return {
        f"{notes.name}: hook": measure(notes.folder, notes.prompts),
        f"{notes.name}: recall": measure(notes.folder, notes.queries, by_recall),
    }


def rows_for_young(
    notes: Notes, prompts: Sequence[Query], scratch: Path
) -> dict[str, dict[str, float]]:
    """How often the hook speaks to one project's prompts from the first notes of another."""
    texts = [*real_notes.texts_of(notes).items()]
    rows = {}
    for size in YOUNG_STORES:
        folder = real_notes.write(scratch / f"young-{size}", dict(texts[:size]))
        rows[f"{size} notes of another project"] = {"speaks": measure(folder, prompts)["speaks"]}
    return rows


def table(rows: dict[str, dict[str, float]]) -> str:
    return "\n".join(_lines(rows))


def _lines(rows: dict[str, dict[str, float]]) -> Iterator[str]:
    yield f"| Store | {' | '.join(FIGURES)} |"
    yield "|---" + "|--:" * len(FIGURES) + "|"
    for store, row in rows.items():
        cells = (f"{row[name]:.3f}" if name in row else "" for name in FIGURES)
        yield f"| {store} | {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
