"""Decay, sync, lint, diff and hygiene."""

from engram_md.store.base import Base


class Upkeep(Base):
    pass
