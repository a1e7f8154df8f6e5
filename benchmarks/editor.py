"""The language server's answers to a keystroke, in a small store and a large one.

python -m benchmarks.editor LOCOMO.json
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks import datasets
from benchmarks.timing import ENGRAM_MD, installed_environment, seconds_for
from tests.lsp.client import CURSOR, Client, File

SIZES = (100, 10_000)
_ROUNDS, _FULL_ROUNDS = 200, 9
_MEMORY = """\
---
type: decision
tags: [billing]
anchors: [src/pay.py#charge, {anchor}]
depends_on: [m3]
---
`charge` is idempotent, as [mem:m7] says and [[A note that is missing]] may. {text}
"""
_CODE = "def charge(card):\n    return card  # [mem:m7]\n\n\n" * 50
_GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    conversations = list(datasets.locomo(parser.parse_args().locomo))
    words = [word for c in conversations for q in c.questions for word in q.text.split()[-3:]]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        installed_environment(Path(scratch))
        files = {}
        for size in SIZES:
            root = Path(scratch).resolve() / str(size)
            _make_project(root, [note.text for note in datasets.synthetic(conversations, size)])
            client = stack.enter_context(_server(root))
            files[size] = client.open(root / "memories/open.md"), client.open(root / "src/pay.py")
        rounds = [
            {size: _round(*files[size], number, words[number]) for size in SIZES}
            for number in range(_ROUNDS)
        ]
        full = [
            {size: _full_check(files[size][0], number) for size in SIZES}
            for number in range(_FULL_ROUNDS)
        ]
    print(f"| Measure | {SIZES[0]:,} memories | {SIZES[1]:,} | Ratio |\n|---|--:|--:|--:|")
    for some in (rounds, full):
        for name in some[0][SIZES[0]]:
            small, large = (median(one[size][name] for one in some) * 1000 for size in SIZES)
            print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.1f} |")


def _full_check(memory: File, number: int) -> dict[str, float]:
    """What a pause in typing brings after a save. Opening the file again forces it."""
    memory.type(_MEMORY.format(anchor="src", text=f"Saved {number}.")).save()

    def check() -> None:
        memory.client.open(memory.path).ask("completion")

    return {"Taking in the saved file, at the next pause": seconds_for(check)}


def _round(memory: File, code: File, number: int, word: str) -> dict[str, float]:
    """Each text is new to the server."""

    def text(typed: str = "", anchor: str = "src") -> str:
        return _MEMORY.format(anchor=anchor, text=f"{number} {typed}")

    def completing(typed: str) -> float:
        memory.type(typed)
        return seconds_for(memory.ask, "completion")

    def saving_and_typing() -> None:
        memory.save()
        memory.type(text("more"))

    return {
        "Diagnostics, in a memory's text": seconds_for(memory.type, text(word)),
        "Diagnostics, in a half-typed anchor": seconds_for(memory.type, text("", f"src/{number}")),
        "Diagnostics, in code": seconds_for(code.type, f"{_CODE}print({number})\n"),
        "Completion of a citation, with no letter yet": completing(text(f"[mem:{CURSOR}")),
        "The same, with a word's first four letters": completing(text(f"[mem:{word[:4]}{CURSOR}")),
        "Completion of a tag": completing(text().replace("billing", f"topic{number % 9}{CURSOR}")),
        "Completion of an anchor": completing(text("", f"pa{CURSOR}")),
        "Diagnostics, straight after a save": seconds_for(saving_and_typing),
    }


def _make_project(root: Path, texts: list[str]) -> None:
    files = {
        f"memories/m{n}.md": f"---\nid: m{n}\ntags: [topic{n % 90}]\n---\n{text}\n"
        for n, text in enumerate(texts)
    }
    files["memories/quiet.md"] = "---\ntype: rule\ncheck: print\n---\nNever print.\n"
    files["memories/open.md"] = _MEMORY.format(anchor="src", text="")
    for path, text in (files | {"src/pay.py": _CODE}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*_GIT, *arguments], cwd=root, check=True, capture_output=True)


@contextmanager
def _server(root: Path) -> Iterator[Client]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([ENGRAM_MD, "lsp"], cwd=root, **pipes) as process:
        client = Client(process.stdout, process.stdin).start(root)
        yield client
        client.stop()


if __name__ == "__main__":
    main()
