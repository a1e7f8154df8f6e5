"""Import and export."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from engram_md.store.base import Base

if TYPE_CHECKING:
    from engram_md.importers.json_lines import Exported
    from engram_md.importers.report import Imported
    from engram_md.lifecycle.gate import Approval
    from engram_md.retrieval.filters import Filters


class Exchanging(Base):
    def import_from(
        self,
        source: str | os.PathLike[str] | bytes,
        *,
        overwrite: bool = False,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Imported:
        """Brings in a folder, a file, or a file's bytes, in any format that is known.

        It makes one commit where there is a repository, unless `approval` says otherwise. With
        nobody to ask, gated types are proposed and the rest is written. `overwrite` lets the
        source replace memories that were edited in the store.
        """
        from engram_md.importers.importing import import_from

        return import_from(self.workspace, source, overwrite, scope, approval)

    def export(
        self, filters: Filters | None = None, *, output: str | os.PathLike[str] | None = None
    ) -> Exported:
        """The memories of one store, retired ones included, as JSON lines that import back."""
        from engram_md.importers.json_lines import export
        from engram_md.retrieval.filters import Filters

        file = None if output is None else self.workspace.caller.cwd / output
        return export(self.workspace, filters or Filters(), file)
