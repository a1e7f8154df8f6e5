"""The commands that the page offers to copy. An id or a question stays one word of them."""

import shlex

from engram_md.caller import program_for
from engram_md.index.cards import Card
from engram_md.memory.model import Scope
from engram_md.memory.text import Json
from engram_md.workspace import Workspace

_ABOUT = {
    "verify": ("It still holds", "verify"),
    "keep": ("Keep it", "verify"),
    "edit": ("Correct it", "edit"),
    "forget": ("Retract it", "forget"),
    "unexpire": ("Keep it", 'update --expires ""'),
    "restore": ("Bring it back", "restore"),
}


def program(workspace: Workspace) -> str:
    """For a terminal in the folder where the board was started."""
    main = workspace.main
    return program_for(main.root if main.scope is Scope.PROJECT else None, workspace.caller)


def commands(workspace: Workspace, card: Card, *names: str) -> list[Json]:
    """An included file has none, since no command writes it."""
    scope = " --scope global" if card.scope == Scope.GLOBAL else ""
    argument = ("-- " if card.id.startswith("-") else "") + shlex.quote(card.id)
    return [
        {"label": label, "command": f"{program(workspace)} {words}{scope} {argument}"}
        for label, words in (_ABOUT[name] for name in names if not card.is_included)
    ]


def to_keep(workspace: Workspace, card: Card, moment: float) -> list[Json]:
    """For one that will have decayed or expired by then."""
    if card.expires is None or card.expires > moment:
        return commands(workspace, card, "keep")
    return commands(
        workspace, card, "restore" if card.expires <= workspace.seconds() else "unexpire"
    )
