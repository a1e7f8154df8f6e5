"""`prime` after one edit among 1,000 included records, against `prime` after none.

python -m benchmarks.included
"""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.timing import ENGRAM_MD, Cost, cost_of, in_turns, installed_environment, server

RECORDS = 1000
ROUNDS = 9
RECORD = "# {}. Record\n\n## Status\n\n{}\n\n## Context\n\n{}\n\n## Decision\n\n{}\n"


def make_project(root: Path) -> None:
    """Every tenth record is superseded by the next."""
    chance, words = random.Random(0), [f"word{number}" for number in range(900)]

    def text(paragraphs: int) -> str:
        return "\n\n".join(" ".join(chance.choices(words, k=40)) + "." for _ in range(paragraphs))

    (root / "docs/adr").mkdir(parents=True)
    for number in range(1, RECORDS + 1):
        status = f"Superseded by ADR-{number + 1}" if number % 10 == 5 else "Accepted"
        record = RECORD.format(number, status, text(3), text(4))
        (root / f"docs/adr/{number:04}-record.md").write_text(record)
    (root / "memories").mkdir()
    (root / "memories/engram.toml").write_text('include = ["docs/adr"]\n')
    for command in ("init -q", "add .", "-c user.name=B -c user.email=b@example.com commit -qm A"):
        subprocess.run(["git", *command.split()], cwd=root, check=True)


def costs(root: Path) -> dict[str, Cost]:
    def prime(_: int) -> Cost:
        time.sleep(0.1)  # A file that has only just been written is looked at again each time.
        return cost_of([ENGRAM_MD, "prime"], root)

    def edited(number: int) -> Cost:
        with open(root / f"docs/adr/{number + 1:04}-record.md", "a") as file:
            file.write("More.\n")
        return prime(number)

    return in_turns(ROUNDS, edited=edited, same=prime)


def compared(edited: float, same: float) -> str:
    return f"{edited:.2f} s against {same:.2f} s, {edited / same:.2f} times"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        installed_environment(Path(scratch))
        make_project(root := Path(scratch, "project"))
        edited, same = costs(root).values()
        print("Alone:", compared(edited.seconds, same.seconds))
        print("Alone, in CPU time:", compared(edited.cpu_seconds, same.cpu_seconds))
        os.environ["ENGRAM_MD_MODEL"] = "none"  # Or the server would first embed every record.
        with server(root):
            edited, same = costs(root).values()
        print("With a server:", compared(edited.seconds, same.seconds))


if __name__ == "__main__":
    main()
