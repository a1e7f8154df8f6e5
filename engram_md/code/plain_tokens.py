"""Turns code into tokens that stay the same under any comments, formatting and grammar version.

Stored fingerprints are digests of these. To change them is to start a new version in `stamps`.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING

from engram_md.code.grammars import C_FAMILY, JS_FAMILY, Syntax
from engram_md.code.parentheses import (
    CLOSERS,
    FOR_IN,
    OPENERS,
    is_word,
    without_needless_punctuation,
)
from engram_md.code.scanner import OPEN, scan

if TYPE_CHECKING:
    from tree_sitter import Node

_PYTHON_BLOCKS = frozenset(
    b"async case class def elif else except finally for if try while with".split()
)
_JUMPS = frozenset(b"break continue return throw yield".split())
_CONTINUING = frozenset(b"( [ + - * / & ++ --".split())
"""Each may start a statement, and may also go on with the one before."""
_BEFORE_A_UNION = frozenset(b"= : ( < , [ => ? as extends".split())
"""After these, TypeScript allows a `|` before the first member of a union."""
_RUBY_DIVIDERS = frozenset(b"and begin do else elsif end ensure or rescue then when".split())


def tokens_of(syntax: Syntax, groups: Sequence[Sequence["Node"]]) -> Iterator[list[bytes]]:
    """Yields the tokens of each group of nodes. The file is scanned once, however they nest."""
    scanned = scan(syntax)
    offsets, texts = [offset for offset, _ in scanned], [text for _, text in scanned]

    def between(first: "Node", last: "Node") -> list[bytes]:
        return texts[bisect_left(offsets, first.start_byte) : bisect_left(offsets, last.end_byte)]

    for nodes in groups:
        if nodes[0] == syntax.root:
            yield _plain(texts, syntax.language, 0)
        elif syntax.language in ("python", *C_FAMILY):
            yield _plain(between(nodes[0], nodes[-1]), syntax.language, nodes[0].start_point[1])
        else:
            # Some grammars make a node of a line end.
            parts = (between(node, node) for node in nodes if node.type != "\n")
            yield _plain(list(chain.from_iterable(parts)), syntax.language, 0)


def _plain(tokens: list[bytes], language: str, indent: int) -> list[bytes]:
    if language in C_FAMILY:  # In a macro, any parentheses may matter.
        pairs = zip(tokens, [*tokens[1:], b""], strict=False)
        return [token for token, after in pairs if (token, after) != (b",", b"}")]
    if language == "python":
        return list(_python_tokens(tokens, indent))
    if language in ("go", "kotlin", "ruby", *JS_FAMILY):
        tokens = _with_needed_breaks(tokens, language)
    else:
        tokens = [token for token in tokens if token[:1] != b"\n"]
    plain = []
    for token in without_needless_punctuation(tokens, language):
        if token[:1] == b">":  # `A<B<C>>=` and `A<B<C> > =` are the same.
            plain += [bytes([sign]) for sign in token]
        else:
            plain.append(token)
    return plain


def _with_needed_breaks(tokens: list[bytes], language: str) -> list[bytes]:
    """Keeps the end of a statement only where the code would mean something else without it."""
    kept, opened = [b"{"], [b""]
    closed, gap = b"", b""
    for token in tokens:
        if token == b";" and opened[-1] == b"for":
            kept.append(token)
        elif token == b";" or token[:1] == b"\n":
            gap = b";" if b";" in (gap, token) else b"\n"
        else:
            if gap and _is_needed(gap, kept[-1], token, closed, language):
                kept.append(b";")
            if token in OPENERS:
                opened.append(kept[-1] if token == b"(" and kept[-2:-1] != [b"."] else b"")
            closed = opened.pop() if token in CLOSERS and len(opened) > 1 else b""
            if token != b"|" or language not in JS_FAMILY or kept[-1] not in _BEFORE_A_UNION:
                kept.append(token)
            gap = b""
    return kept[1:]


def _is_needed(gap: bytes, before: bytes, after: bytes, closed: bytes, language: str) -> bool:
    if after in CLOSERS or not (is_word(before) or before in (b")", b"]", b"++", b"--")):
        return False
    if language in JS_FAMILY:
        is_empty_body = gap == b";" and closed in (b"if", b"for")
        return before in _JUMPS or is_empty_body or (gap == b";" and after in (b"(", b"[", OPEN))
    if language == "ruby" and not _RUBY_DIVIDERS.isdisjoint((before, after)):
        return False
    if before in _JUMPS or after in _CONTINUING:
        return True
    return language != "kotlin" and is_word(before) and is_word(after.lstrip(b"@:") or after)


def _python_tokens(tokens: list[bytes], indent: int) -> Iterator[bytes]:
    """Each statement starts with its depth. One that is only a string or `pass` does nothing."""
    for depth, statement in _python_statements(tokens, indent):
        plain = without_needless_punctuation(list(_joined_strings(statement)), "python")
        is_prose = len(plain) == 1 and plain[0][:1] == b'"' and OPEN not in plain[0]
        if plain and not is_prose and plain != [b"pass"]:
            yield b"\n%d" % depth
            yield from plain


def _python_statements(tokens: list[bytes], indent: int) -> Iterator[tuple[int, list[bytes]]]:
    indents, statement = [indent], list[bytes]()
    depth = brackets = 0
    loops: list[int] = []
    for token in (*tokens, b"\n"):
        is_line_end = token[:1] == b"\n"
        is_header = token == b":" and not _PYTHON_BLOCKS.isdisjoint(statement[:1])
        if not brackets and (is_line_end or is_header or token == b";"):
            yield depth, statement
            statement = []
            depth += is_header
            if is_line_end:
                indent = len(token) - 1
        elif not is_line_end:
            if indent >= 0:
                depth, indent = _depth(indents, indent), -1
            brackets = max(brackets + (token in OPENERS) - (token in CLOSERS), 0)
            if token == b"for":
                loops.append(brackets)
            is_for_in = token == b"in" and loops[-1:] == [brackets]
            if is_for_in:
                loops.pop()
            statement.append(FOR_IN if is_for_in else token)
    yield depth, statement


def _depth(indents: list[int], indent: int) -> int:
    """Brings the indentations of the open blocks up to date, and counts them."""
    while indents and indents[-1] >= indent:
        indents.pop()
    indents.append(indent)
    return len(indents)


def _joined_strings(tokens: list[bytes]) -> Iterator[bytes]:
    """Formatters join and split adjacent strings."""
    for is_string, run in groupby(tokens, key=lambda token: token[:1] == b'"'):
        if is_string:
            first, *others = run
            yield first + b"".join(other[2:] for other in others)
        else:
            yield from run
