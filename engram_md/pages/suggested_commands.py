"""The commands that the page offers to copy. An id or a question stays one word of them."""

import shlex

from engram_md.caller import program_for
from engram_md.index.cards import Card
from engram_md.memory.model import Scope
from engram_md.memory.text import Json
from engram_md.stores.view import View

_ABOUT = {
    "verify": ("It still holds", "verify"),
    "keep": ("Keep it", "verify"),
    "edit": ("Correct it", "edit"),
    "forget": ("Retract it", "forget"),
    "unexpire": ("Keep it", 'update --expires ""'),
    "restore": ("Bring it back", "restore"),
}


def program(view: View) -> str:
    """Gives the words that reach this store from the folder where the board was started."""
    main = view.main
    return program_for(main.root if main.scope is Scope.PROJECT else None, view.caller)


def commands(view: View, card: Card, *names: str) -> list[Json]:
    """Gives the named commands for a memory. An included file has none, as no command writes it."""
    scope = " --scope global" if card.scope == Scope.GLOBAL else ""
    argument = ("-- " if card.id.startswith("-") else "") + shlex.quote(card.id)
    return [
        {"label": label, "command": f"{program(view)} {words}{scope} {argument}"}
        for label, words in (_ABOUT[name] for name in names if not card.is_included)
    ]


def to_keep(view: View, card: Card, moment: float) -> list[Json]:
    """Gives the command that keeps a memory which will have decayed or expired by that moment."""
    if card.expires is None or card.expires > moment:
        return commands(view, card, "keep")
    return commands(view, card, "restore" if card.expires <= view.seconds else "unexpire")
