"""Defines the expected failures.

Each message names the cause and, where there is one, the remedy.
"""


class EngramError(Exception):
    """Every failure that a user can cause or cure derives from this."""


class UsageError(EngramError):
    """An argument makes no sense. The CLI exits 2."""


class NotFoundError(EngramError):
    """A store, memory or proposal does not exist."""


class FormatError(EngramError):
    """A file cannot be read as a memory."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class EncodingError(FormatError):
    """A file has no byte order mark and is not UTF-8, or is not what its mark says."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(f"{cause}; save it as UTF-8", line)
        self.cause = cause


class ConflictError(EngramError):
    """A file changed between planning and writing."""


class GitError(EngramError):
    """Git is missing or refused a command."""


class ModelError(EngramError):
    """The embedding model cannot be had."""
