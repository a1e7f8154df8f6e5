"""Memory for coding agents, kept as Markdown files in git.

with engram_md.open_store("memories") as store:
    print(store.recall("why postgres", budget=800).text)
"""

__version__ = "0.1.0"

# Names load on first use, and `typing` is not imported: the command's warm path starts here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from engram_md.caller import Caller as Caller
    from engram_md.errors import EngramError as EngramError
    from engram_md.errors import NotFoundError as NotFoundError
    from engram_md.errors import UsageError as UsageError
    from engram_md.lifecycle.draft import Draft as Draft
    from engram_md.lifecycle.gate import Approval as Approval
    from engram_md.lifecycle.gate import Written as Written
    from engram_md.lifecycle.meetings import Meeting as Meeting
    from engram_md.lifecycle.sessions import Summary as Summary
    from engram_md.memory.model import Memory as Memory
    from engram_md.memory.model import Scope as Scope
    from engram_md.memory.model import Status as Status
    from engram_md.retrieval.filters import Filters as Filters
    from engram_md.retrieval.hits import Hit as Hit
    from engram_md.retrieval.recall import Pack as Pack
    from engram_md.retrieval.search import Results as Results
    from engram_md.retrieval.tokens import count_tokens as count_tokens
    from engram_md.store import Store as Store
    from engram_md.store import init_store as init_store
    from engram_md.store import open_store as open_store

_MODULES = {
    "open_store": "store",
    "init_store": "store",
    "Store": "store",
    "Draft": "lifecycle.draft",
    "Approval": "lifecycle.gate",
    "Written": "lifecycle.gate",
    "Meeting": "lifecycle.meetings",
    "Summary": "lifecycle.sessions",
    "Caller": "caller",
    "Filters": "retrieval.filters",
    "Memory": "memory.model",
    "Scope": "memory.model",
    "Status": "memory.model",
    "Hit": "retrieval.hits",
    "Results": "retrieval.search",
    "Pack": "retrieval.recall",
    "count_tokens": "retrieval.tokens",
    "EngramError": "errors",
    "NotFoundError": "errors",
    "UsageError": "errors",
}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'engram_md' has no attribute '{name}'")
        return getattr(import_module(f"engram_md.{_MODULES[name]}"), name)
