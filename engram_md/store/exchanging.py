"""Import and export."""

from engram_md.store.base import Base


class Exchanging(Base):
    pass
