"""Finds the transcripts that Claude Code and Codex have kept of work in a project."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from engram_md.llm.endpoint import parsed

_OPENING_LINES = 50
_LINE_BYTES = 1 << 20


def past_transcripts(project: Path, environ: Mapping[str, str]) -> Iterator[Path]:
    """The latest first. A file counts only if it says itself that it ran within the project."""
    home = Path(environ.get("HOME") or environ.get("USERPROFILE") or Path.home())
    claude = Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    codex = Path(environ.get("CODEX_HOME") or home / ".codex")
    # Claude Code names a folder after the path, so `/a/b-c` and `/a/b/c` share one.
    folder = re.sub(r"[^A-Za-z0-9]", "-", str(project))[:200]
    files = [*claude.glob(f"projects/{folder}*/*.jsonl"), *codex.glob("sessions/**/*.jsonl")]
    for file in sorted(files, key=_modified, reverse=True):
        if (where := _working_folder(file)) and where.is_relative_to(project):
            yield file


def _modified(file: Path) -> float:
    with suppress(OSError):
        return file.stat().st_mtime
    return 0


def _working_folder(file: Path) -> Path | None:
    with suppress(OSError, ValueError), file.open("rb") as stream:
        for line in islice(iter(lambda: stream.readline(_LINE_BYTES), b""), _OPENING_LINES):
            with suppress(AttributeError):
                record = parsed(line)
                where = record.get("cwd") or record.get("payload", {}).get("cwd")
                if isinstance(where, str) and Path(where).is_absolute():
                    return Path(where).resolve()
    return None
