"""Public data sets as stores of Markdown files, with their questions."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from engram_md.memory.ids import derived_id
from engram_md.memory.patch import render


@dataclass(frozen=True)
class Note:
    id: str
    text: str
    created: datetime | None = None
    session: str | None = None


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Collection:
    name: str
    notes: Sequence[Note]
    questions: Sequence[Question]


def write_store(folder: Path, notes: Sequence[Note], flat: bool = False) -> Path:
    """One file a note, with a neutral name and no title. `flat` leaves out the sessions."""
    folder.mkdir(parents=True, exist_ok=True)
    for note in notes:
        fields = {"id": note.id, "created": note.created, "session": None if flat else note.session}
        (folder / f"{note.id}.md").write_bytes(render(fields, note.text))
    return folder


def locomo(path: Path) -> Iterator[Collection]:
    """One collection a conversation and one note a turn; questions of categories 1 to 4."""
    for sample in json.loads(path.read_bytes()):
        name, notes = sample["sample_id"], dict(_turns(sample["conversation"], sample["sample_id"]))
        questions = [
            Question(entry["question"], frozenset(notes[turn].id for turn in turns))
            for entry in sample["qa"]
            if entry["category"] <= 4
            and (
                turns := [t for t in re.findall(r"D\d+:\d+", str(entry["evidence"])) if t in notes]
            )
        ]
        yield Collection(name, list(notes.values()), questions)


def devmembench(folder: Path) -> Collection:
    """One note a conversation; every question that is not an abstention."""
    notes = [
        Note(
            derived_id("devmembench", session["sessionId"]),
            "\n\n".join(
                [session["metadata"]["project"]]
                + [f"{message['role']}: {message['content']}" for message in session["messages"]]
            ),
        )
        for session in json.loads((folder / "sessions.json").read_bytes())
    ]
    questions = [
        Question(
            entry["question"],
            frozenset(derived_id("devmembench", name) for name in entry["haystackSessionIds"]),
        )
        for entry in json.loads((folder / "questions.json").read_bytes())
        if entry["questionType"] != "abstention"
    ]
    return Collection("devmembench", notes, questions)


def _turns(conversation: dict, name: str) -> Iterator[tuple[str, Note]]:
    for session, turns in conversation.items():
        if re.fullmatch(r"session_\d+", session):
            began = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
            for number, turn in enumerate(turns):
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                created = began.replace(tzinfo=UTC) + timedelta(seconds=number)
                text = f"{turn['speaker']}: {turn['text']}{image}"
                yield turn["dia_id"], Note(derived_id(name, turn["dia_id"]), text, created, session)


def synthetic(collections: Sequence[Collection], count: int) -> list[Note]:
    """Real turns for as long as they last, then the halves of two joined, so that none repeats."""
    turns = [note.text.split() for collection in collections for note in collection.notes]
    notes = []
    for number in range(count):
        lap, at = divmod(number, len(turns))
        first, second = turns[at], turns[(at + 31 * lap) % len(turns)]
        text = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
        created = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        notes.append(Note(derived_id("synthetic", str(number)), text, created, f"s{number // 20}"))
    return notes
