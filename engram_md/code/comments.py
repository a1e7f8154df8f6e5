"""Tells comments and docstrings from code."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engram_md.code.grammars import C_FAMILY, Syntax, language_of, parse
from engram_md.code.lexers import lex

if TYPE_CHECKING:
    from tree_sitter import Node

COMMENTS = frozenset(
    {
        "comment",
        "line_comment",
        "block_comment",
        "html_comment",
        "documentation_comment",
    }
)
# C is read without its grammar, which takes a comment after a macro for a part of the macro.
C_COMMENT = rb"//(?:\\\n|[^\n])*|/\*(?s:.*?)(?:\*/|\Z)"
C_LITERAL = (
    rb'R"(?P<fence>\w{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)'
    rb'|"(?:\\(?s:.)|[^"\\\n])*"?'
    rb"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'"
)
_C_PIECE = re.compile(b"(?P<comment>%b)|%b" % (C_COMMENT, C_LITERAL))
# Asking the tree only about these places is several times quicker than walking it.
_OPENING = re.compile(rb"#|/[/*]|^=begin", re.MULTILINE)
_PYTHON_OPENING = re.compile(rb"""#|(?:^|:)[ \t]*[rRuU]?["']""", re.MULTILINE)
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))


def bare_code(path: str, source: bytes) -> str:
    """Blanks out a file's comments and docstrings. Every line keeps its number."""
    language = language_of(path, source)
    if language is None:
        return lex(path, source) or source.decode(errors="replace")
    if language in C_FAMILY:
        spans = (piece.span() for piece in _C_PIECE.finditer(source) if piece["comment"])
    else:
        spans = (node.byte_range for node in _comments(parse(language, source)))
    bare = bytearray(source)
    for start, end in spans:
        bare[start:end] = source[start:end].translate(_BLANKS)
    return bare.decode(errors="replace")


def is_docstring(node: "Node") -> bool:
    """In Python, a string that is a whole statement, wherever it stands, does nothing else."""
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    value = node.children[0]
    strings = value.named_children if value.type == "concatenated_string" else [value]
    return all(
        string.type in ("string", "comment")
        and not any(part.type == "interpolation" for part in string.children)
        for string in strings
    )


def _comments(syntax: Syntax) -> Iterator["Node"]:
    is_python = syntax.language == "python"
    opening = _PYTHON_OPENING if is_python else _OPENING
    # The cursor only moves on. A search from the root would be quadratic in `a + b + …`.
    cursor, around, position = syntax.root.walk(), [syntax.root], 0
    while found := opening.search(syntax.source, position):
        position = found.end()
        while around[-1].end_byte < position and cursor.goto_parent():
            around.pop()
        while cursor.goto_first_child_for_byte(position - 1) is not None and cursor.node:
            around.append(cursor.node)
        # A docstring opens with a quote, in a string, in strings that are joined, in a statement.
        for node in around[-4:]:
            is_prose = node.type in COMMENTS or (is_python and is_docstring(node))
            if is_prose and node.start_byte < position <= node.end_byte:
                yield node
                position = node.end_byte
                break
