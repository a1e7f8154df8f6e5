"""Entities and relations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from engram_md.store.base import Base

if TYPE_CHECKING:
    from engram_md.lifecycle.gate import Approval, Written
    from engram_md.retrieval.graph_view import GraphView


class Graphing(Base):
    def add_entity(
        self,
        name: str,
        kind: str | None = None,
        *,
        aliases: Sequence[str] = (),
        description: str = "",
        attributes: Mapping[str, str] | None = None,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Written:
        """Adds a named thing, or adds to the one that has that name or alias."""
        from engram_md.lifecycle.entities import add_entity

        about = (description, attributes or {})
        return add_entity(self.workspace, name, kind, aliases, *about, scope, approval)

    def link(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        scope: str | None = None,
        approval: Approval | None = None,
    ) -> Written:
        """Adds an edge. Either end may be an entity's name."""
        from engram_md.lifecycle.entities import link
        from engram_md.lifecycle.revise import revise

        return revise(self.workspace, source, scope, approval, "Link", link(relation, target))

    def graph(
        self,
        keyword: str | None = None,
        budget: int = 2000,
        *,
        type: str | None = None,
        neighbour: str | None = None,
        depth: int = 1,
        mermaid: bool = False,
    ) -> GraphView:
        """Nodes and edges. `type` is a memory's type or an entity's kind."""
        from engram_md.retrieval.graph_view import view_graph

        return view_graph(self.workspace, keyword, type, neighbour, depth, mermaid, budget)
