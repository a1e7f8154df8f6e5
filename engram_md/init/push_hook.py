"""Installs the git hook that runs `sync` on each push."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from engram_md.errors import EngramError, GitError
from engram_md.memory.text import Json
from engram_md.repo.files import replace_file
from engram_md.repo.folder import Folder
from engram_md.repo.git import set_local_setting
from engram_md.repo.past import open_past

TIMEOUT_SECONDS = 10
_PYTHON_SETTING = "engram-md.python"
_KEPT_NAME = "pre-push.before-engram-md"
_SHELL = re.compile(rb"#![^\r\n]*\b(?:ba|da|z)?sh\b[^\r\n]*\n")
# Editors and git clients often lack the user's PATH, so the interpreter is recorded in git's
# settings; the hook itself names no machine and may be committed. -P keeps Python from importing
# the repository's own files. Stdin belongs to the rest of the hook.
_LINES = """\
# engram-md: publish which memories this clone has used. A failure never stops the push.
(
  [ -d {store} ] || exit 0
  set -- {arguments}
  python=$(git config --local {setting}) && [ -x "$python" ] &&
    exec "$python" -P -m engram_md "$@"
  exec engram-md "$@"
) </dev/null || true
"""
_RUN_KEPT = f"""\
kept="$(dirname "$0")/{_KEPT_NAME}"
[ ! -x "$kept" ] || exec "$kept" "$@"
"""


@dataclass(frozen=True)
class PushHook:
    path: Path
    installed: bool
    """It is false when the hook was there already."""

    @property
    def text(self) -> str:
        return f"{self.path} {'now' if self.installed else 'already'} runs sync on each push."

    def to_json(self) -> Json:
        return {"path": str(self.path), "installed": self.installed}


def wants_push_hook(folder: Folder) -> bool:
    if folder.repository is None:
        return False
    try:
        with open_past(folder.repository) as past:
            remotes, hooks = past.remotes(), past.hooks_folder()
    except GitError:  # A store works without git.
        return False
    return bool(remotes) and not (hooks and _runs_sync(hooks / "pre-push", folder))


def install_push_hook(folder: Folder) -> PushHook:
    """A shell hook gains our lines at its top. Any other is moved aside and run after them."""
    if (repository := folder.repository) is None:
        raise GitError(f"{folder.root} is not in a git repository, so it can have no hook")
    with open_past(repository) as past:
        hooks = past.hooks_folder()
    if hooks is None:
        raise EngramError(
            "core.hooksPath names one folder of hooks for all your repositories, which is left "
            f"alone; add this to its pre-push: engram-md {_arguments(folder)} </dev/null || true"
        )
    hook = hooks / "pre-push"
    set_local_setting(repository, _PYTHON_SETTING, Path(sys.executable).as_posix())
    if _runs_sync(hook, folder):
        return PushHook(hook, False)
    lines = _LINES.format(
        store=shlex.quote(_store(folder)), arguments=_arguments(folder), setting=_PYTHON_SETTING
    ).encode()
    is_live = hook.is_file() and not hook.is_symlink() and os.access(hook, os.X_OK)
    if shebang := _SHELL.match(hook.read_bytes() if is_live else b""):
        content = shebang[0] + lines + shebang.string[shebang.end() :]
    else:
        content = b"#!/bin/sh\n" + lines + (_RUN_KEPT.encode() if _copy_aside(hook) else b"")
    replace_file(hook, content, flush=True, mode=0o755)
    return PushHook(hook, True)


def _runs_sync(hook: Path, folder: Folder) -> bool:
    return hook.is_file() and _arguments(folder).encode() in hook.read_bytes()


def _copy_aside(hook: Path) -> bool:
    if not os.path.lexists(hook):
        return False
    if os.path.lexists(kept := hook.with_name(_KEPT_NAME)):
        raise EngramError(f"both {hook} and {kept} exist; remove one and try again")
    shutil.copy2(hook, kept, follow_symlinks=False)  # So that it is never out of force.
    return True


def _store(folder: Folder) -> str:
    """Git runs a hook from the top of the work tree."""
    return f"./{folder.prefix}".rstrip("/")


def _arguments(folder: Folder) -> str:
    return f"--store {shlex.quote(_store(folder))} sync --quiet --timeout {TIMEOUT_SECONDS}"
