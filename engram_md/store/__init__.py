"""The one facade. The CLI, the MCP server and the board all call these methods.

Each module here holds the methods of one area, and none holds logic. They import what they call
when they are called, so that a recall never pays for loading the rest.
"""

import os
from typing import TYPE_CHECKING

from engram_md.caller import Caller, find_store
from engram_md.store.auditing import Auditing
from engram_md.store.exchanging import Exchanging
from engram_md.store.graphing import Graphing
from engram_md.store.planning import Planning
from engram_md.store.reading import Reading
from engram_md.store.reasoning import Reasoning
from engram_md.store.sessions import Sessions
from engram_md.store.upkeep import Upkeep
from engram_md.store.writing import Writing
from engram_md.workspace import Workspace

if TYPE_CHECKING:
    from engram_md.lifecycle.init import Initialised


class Store(
    Reading, Writing, Auditing, Planning, Graphing, Sessions, Upkeep, Exchanging, Reasoning
):
    """A project's memories together with the user's global ones. Get one from `open_store`."""


def open_store(path: str | os.PathLike[str] | None = None, caller: Caller | None = None) -> Store:
    """Opens the folder at `path`, else at `ENGRAM_MD_STORE`, else the nearest `memories/`.

    Warnings go to the `engram_md` logger unless `caller` says otherwise.
    """
    caller = caller or Caller()
    return Store(Workspace(find_store(path, caller), caller))


def init_store(
    path: str | os.PathLike[str] | None = None,
    caller: Caller | None = None,
    *,
    commit: bool | None = None,
    scope: str | None = None,
) -> "Initialised":
    """Creates a store at `path`, by default `memories/` at the top of the repository."""
    from engram_md.lifecycle.init import init

    return init(path, caller or Caller(), commit, scope)
