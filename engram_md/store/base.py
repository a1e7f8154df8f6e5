"""What every part of the facade stands on."""

from pathlib import Path
from typing import Self

from engram_md.caller import Caller
from engram_md.workspace import Workspace


class Base:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @property
    def root(self) -> Path:
        """The store's folder."""
        return self.workspace.main.root

    def for_caller(self, caller: Caller) -> Self:
        """The same open store, under another caller's folder, environment and warnings."""
        return type(self)(self.workspace.for_caller(caller))

    def as_of(self, when: str) -> Self:
        """The store as git had it at a date or revision, for reading. Close it when done."""
        from engram_md.retrieval.past import as_of

        return type(self)(as_of(self.workspace, when))

    def close(self) -> None:
        """Releases open files. Leaving a `with` block does the same."""
        self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
