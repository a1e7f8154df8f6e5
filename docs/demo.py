"""`make demo`: runs real commands in a scratch repository, and then removes it."""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from engram_md.errors import ModelError
from engram_md.index.model_files import download_model, find_model
from engram_md.repo.settings import Settings

DECISION = "The ledger is in Postgres: refunds need transactions."
FACT = "A refund is tried `MAX_RETRIES` (3) times."


def play(demo: "Demo") -> None:
    code = demo.repository / "refund.py"
    code.write_text("MAX_RETRIES = 3\n")
    demo.prepare("git", "init", "--quiet")
    demo.prepare(sys.executable, "-m", "engram_md", "init")

    print("# Save what you know. Each memory is a Markdown file in the repository.")
    demo.show("save", "decision", DECISION)
    demo.show("save", FACT, "--anchor", code.name)
    print("\n# Ask a question. The answer comes with an id to cite.")
    # It shares its words with the memory, so it is answered even if the model cannot be fetched.
    demo.show("recall", "why is the ledger in Postgres?")
    print("\n# Ask what nobody has written down, and it says so.")
    demo.show("recall", "how do we rotate the TLS certificates?")
    print(f"\n# Now {code.name} changes to MAX_RETRIES = 5, and nobody updates the memory.")
    code.write_text("MAX_RETRIES = 5\n")
    demo.show("list", "--drifted")


class Demo:
    def __init__(self, scratch: Path) -> None:
        self.repository = scratch / "shop"
        self.repository.mkdir()
        self._environ = _isolated(scratch)

    def prepare(self, *command: str) -> None:
        self._run(command)

    def show(self, *arguments: str) -> None:
        print(f"$ engram-md {shlex.join(arguments)}", flush=True)
        print(self._run((sys.executable, "-m", "engram_md", *arguments)), end="")

    def _run(self, command: tuple[str, ...]) -> str:
        """With no stdin, so that `save` does not stop to ask. Warnings go straight to stderr."""
        return subprocess.run(
            command,
            cwd=self.repository,
            env=self._environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=True,
        ).stdout


def _isolated(scratch: Path) -> dict[str, str]:
    """None of the user's settings or memories. The model is theirs, so it is fetched only once."""
    environ = {k: v for k, v in os.environ.items() if not k.startswith(("ENGRAM_MD_", "GIT_"))}
    with suppress(ModelError):  # The demo then goes by keywords, and its commands say so.
        model = find_model(Settings(), os.environ)
        model = model or download_model(Settings(), os.environ, _warn, insist=False)
        environ["HF_HUB_CACHE"] = str(model.tokenizer.parents[3])
    homes = (
        "HOME",
        "USERPROFILE",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "HF_HOME",
        "ENGRAM_MD_HOME",
    )
    alone = {"ENGRAM_MD_NO_SERVER": "1", "GIT_CONFIG_NOSYSTEM": "1"}
    return environ | dict.fromkeys(homes, str(scratch)) | alone


def _warn(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")
    with tempfile.TemporaryDirectory(prefix="engram-md-demo-") as folder:
        play(Demo(Path(folder)))
