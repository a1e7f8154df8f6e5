"""Only Codex must be told to wait for the server, and needs a person's trust in each hook."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from engram_md.errors import FormatError
from engram_md.hosts import toml_tables
from engram_md.memory.document import decode_text
from engram_md.memory.text import Json
from engram_md.repo.folder import read_limited

_GRACE = "mcp_optional_startup_grace_ms"
# `required = true` would wait too, but Codex would then not start without engram-md.
_WAIT = f"{_GRACE} = 15000  # engram-md: or a short run ends before the tools are there\n"


def with_wait(text: str, is_wanted: bool) -> str:
    """Adds or removes our setting that makes Codex wait. A value that the user has set stays."""
    if not is_wanted:
        return text.replace(_WAIT, "", 1)
    return text if _GRACE in toml_tables.loads(text) else _WAIT + text


def is_trusted(
    file: Path, event: str, place: tuple[int, int], group: Json, environ: Mapping[str, str]
) -> bool:
    """`place` is the number of the hook's group in `file`, and its own in that group."""
    name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
    state = _states(environ).get(f"{file}:{name}:{place[0]}:{place[1]}")
    hook = {"async": False, **group["hooks"][place[1]]}
    identity = json.dumps(
        {**group, "event_name": name, "hooks": [hook]},
        sort_keys=True,
        separators=(",", ":"),
        ensure_ascii=False,
    )
    digest = f"sha256:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()}"
    is_on = isinstance(state, dict) and state.get("enabled", True)
    return bool(is_on and state and state.get("trusted_hash") == digest)


def _states(environ: Mapping[str, str]) -> dict[str, Any]:
    home = Path(environ.get("HOME") or environ.get("USERPROFILE") or Path.home())
    file = Path(environ.get("CODEX_HOME") or home / ".codex") / "config.toml"
    with suppress(FormatError, LookupError, TypeError, ValueError):
        settings = toml_tables.loads(decode_text(read_limited(str(file)) or b""))
        return dict(settings["hooks"]["state"])
    return {}
