"""What a language model helps with. Each method also works without one."""

from engram_md.store.base import Base


class Reasoning(Base):
    pass
