"""Finds the files that a memory's prose names."""

import re

from engram_md.lazy_regex import lazy_regex
from engram_md.prose import without_code, without_comments

_MOST = 200  # Every command loads these, for each memory.
_ADDRESS = lazy_regex(r"://\S+")
# Latin, Greek and Cyrillic alone, since scripts without spaces put their words against a name.
_WORD = lazy_regex(r"[\w\u00c0-\u052f\u1e00-\u1fff.@+/\\-]+", re.ASCII)
_CODE_SPAN = lazy_regex(r"`([\w.@+/\\\[\]()-]+)`")
# Only a code span or a link shows where a name with spaces begins.
_SPACED = lazy_regex(r"`([^`\n]+)`|\]\(<?([^<>()#\n]+)")
_FILE_NAME = lazy_regex(
    r".*\w\w\.[a-z][a-z0-9]{0,9}|\w\.[a-z]{2,4}|\.[a-z][\w.-]+|[A-Z][a-z]+file|CODEOWNERS|LICENSE"
)
_RELATIVE = lazy_regex(r"^(?:\.\.?/)+")
_LONGEST = 240


def named_files(text: str) -> tuple[str, ...]:
    """Lists whatever has the shape of a path or a file's name, which a plain word never has.

    Code blocks are passed over: a listing or a command names files, and says nothing about them.
    """
    prose = _ADDRESS.sub(" ", without_comments(without_code(text)))
    whole = (span or link.replace("%20", " ") for span, link in _SPACED.findall(prose))
    spaced = (name for name in whole if " " in name and _FILE_NAME.fullmatch(name))
    words = dict.fromkeys([*_WORD.findall(prose), *_CODE_SPAN.findall(prose), *spaced])
    names = (_as_path(word) for word in words if len(word) <= _LONGEST)
    found = (name for name in names if "/" in name or _FILE_NAME.fullmatch(name))
    return tuple(dict.fromkeys(found))[:_MOST]


def _as_path(word: str) -> str:
    return _RELATIVE.sub("", word.replace("\\_", "_").replace("\\", "/")).rstrip("./-")
