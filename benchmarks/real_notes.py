"""What one default `recall` gives on folders of notes with labelled queries."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import engram_md

OWN = Path(__file__).parent / "data" / "notes"
FIGURES = ("first", "found", "reached", "fact", "precision", "quiet", "tokens", "tokens_unanswered")


class Query(NamedTuple):
    text: str
    answers: frozenset[str]
    """Paths that an agent needs. There are none when the store cannot answer."""
    related: frozenset[str]
    """Paths that are not noise."""
    fact: str
    """Words that carry the answer."""


class Notes(NamedTuple):
    name: str
    folder: Path
    queries: Sequence[Query]
    prompts: Sequence[Query] = ()
    """What people say to an agent, as opposed to what they ask the store."""
    when: Mapping[str, str] = {}
    """By path, a line for `with_when` to add."""


def labelled(data: Path, scratch: Path) -> Iterator[Notes]:
    """For each `questions/NAME.json`, a copy of the folder beside it that is named `NAME-…`."""
    for path in sorted({*data.glob("questions/*.json")} - {*data.glob("questions/*-when.json")}):
        [source] = data.glob(f"{path.stem}-*/")
        folder = shutil.copytree(source, scratch / path.stem, dirs_exist_ok=True)
        lines = path.with_stem(f"{path.stem}-when")
        when = json.loads(lines.read_bytes()) if lines.exists() else {}
        yield Notes(path.stem, folder, queries(json.loads(path.read_bytes())), (), when)


def own(scratch: Path) -> Iterator[Notes]:
    """This project's model-written stores, with their model-labelled queries and prompts."""
    for path in sorted(OWN.glob("*.json")):
        given = json.loads(path.read_bytes())
        folder = write(scratch / path.stem, given["memories"])
        asked = queries(given["questions"]), queries(given["prompts"])
        yield Notes(path.stem, folder, *asked, given["when"])


def write(folder: Path, texts: Mapping[str, str]) -> Path:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def texts_of(notes: Notes) -> dict[str, str]:
    files = sorted(notes.folder.rglob("*.md"))
    return {file.relative_to(notes.folder).as_posix(): file.read_text("utf-8") for file in files}


def with_when(notes: Notes) -> Notes:
    """A copy in which each memory has its `when`. They must all have front matter."""
    texts = {
        path: text.replace("---\n", f"---\nwhen: {json.dumps(notes.when[path])}\n", 1)
        for path, text in texts_of(notes).items()
    }
    folder = write(notes.folder.with_name(f"{notes.name}-when"), texts)
    return notes._replace(name=f"{notes.name}, with `when`", folder=folder, when={})


def run(scratch: Path, data: Path | None, is_fresh: bool = False) -> dict:
    ask = measure_fresh if is_fresh else measure
    outside, ours = [*labelled(data, scratch)] if data else [], [*own(scratch)]
    ours += [with_when(notes) for notes in (*outside, *ours) if notes.when]
    rows = {notes.name: ask(notes) for notes in outside}
    rows |= {"mean": means([*rows.values()])} if rows else {}
    return rows | {notes.name: ask(notes) for notes in ours}


def measure(notes: Notes) -> dict[str, float]:
    with engram_md.open_store(notes.folder) as store:
        return means([_ask(store, query) for query in notes.queries])


def measure_fresh(notes: Notes) -> dict[str, float]:
    """Each question as the first that a command asks of a clone, with no index or embedding."""
    subprocess.run(["git", "init", "--quiet"], cwd=notes.folder, check=True)
    caller, rows = engram_md.Caller(warn=lambda _: None, may_defer=True), []
    for query in notes.queries:
        with engram_md.open_store(notes.folder, caller) as store:
            rows.append(_ask(store, query))
        shutil.rmtree(notes.folder / ".git" / "engram-md")
    return means(rows)


def means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    """Of each figure, over the rows that have it."""
    values = {name: [row[name] for row in rows if name in row] for name in FIGURES}
    return {name: mean(found) for name, found in values.items() if found}


def table(rows: dict[str, dict[str, float]]) -> str:
    lines = [f"| Store | {' | '.join(FIGURES)} |", "|---" + "|--:" * len(FIGURES) + "|"]
    for store, row in rows.items():
        cells = (f"{row[name]:.{0 if name.startswith('tokens') else 3}f}" for name in FIGURES)
        lines.append(f"| {store} | {' | '.join(cells)} |")
    return "\n".join(lines)


def holds(text: str, fact: str) -> bool:
    text, fact = (re.sub(r"[\s*_`\\]", "", part) for part in (text, fact))
    return fact in text


def _ask(store: engram_md.Store, query: Query) -> dict[str, float]:
    pack = store.recall(query.text, touch=False)
    given = {hit.path for hit in pack.results}
    if not query.answers:
        return {"quiet": given <= query.related, "tokens_unanswered": pack.tokens}
    named = given | {hit.path for hit in pack.leads}
    helpful = given & (query.answers | query.related)
    return {
        "first": any(hit.path in query.answers for hit in store.search(query.text, limit=1)),
        "found": len(query.answers & given) / len(query.answers),
        "reached": len(query.answers & named) / len(query.answers),
        "fact": holds(pack.text, query.fact),
        "tokens": pack.tokens,
    } | ({"precision": len(helpful) / len(given)} if given else {})


def queries(entries: Sequence[dict]) -> list[Query]:
    return [
        Query(e["query"], frozenset(e["answers"]), frozenset(e["related"]), e.get("fact") or "")
        for e in entries
    ]
