"""Cuts source code into tokens by rules of our own, which no new version of a grammar changes.

Where patterns cannot tell text from code, as with a regular expression in JavaScript, the syntax
tree says where the text is. It decides nothing else.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from engram_md.code.comments import C_COMMENT, C_LITERAL, COMMENTS
from engram_md.code.grammars import C_FAMILY, JS_FAMILY, Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

Token = tuple[int, bytes]
"""This is an offset and a text. A string starts with `"`; a line end has the next indentation."""
_Span = tuple[int, int, bytes]
"""This is a start, an end, and the token that stands for what is between them, if any."""

OPEN, CLOSE = b"\1", b"\2"
"""They enclose an element of JSX or a template, so that it counts as one operand."""

_WORD = rb"[\w$\x80-\xff]+"
_NUMBER = rb"(?P<number>(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?\w*)"
_SIGN = rb"\.\.\.?|\?\.(?!\d)|\??->|=>|::|\+\+|--|<=>|[=!]==|(?:\*\*|//|<<|>>>?|&&|\|\||\?\?)=?"
_SIGN += rb"|[-+*/%&|^<>=!:]=|\S"
_SLASH_COMMENT = rb"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_NESTED_COMMENT = rb"//[^\n]*|/\*(?s:/\*(?:(?!/\*).)*?\*/|.)*?(?:\*/|\Z)"
_QUOTED = rb""""(?:\\.|[^"\\\n])*"?|'(?:\\.[^'\n]{0,8}|[^'\\\n][\x80-\xbf]*)'"""
_TEXT_BLOCK = rb'"""(?s:\\.|.)*?(?:"""|\Z)'
_RAW_BLOCK = rb'(?P<fence>"{3,})(?s:.*?)(?:(?P=fence)"*|\Z)'
_KOTLIN_BLOCK = rb'"""(?s:.*?)(?:"{3,}|\Z)'  # Unlike in C#, a fourth quote is text.
_PYTHON_STRING = (
    rb"""(?i:[rbuft]{0,2})(?P<fence>'''|\"\"\")(?s:\\.|.)*?(?:(?P=fence)|\Z)"""
    rb"""|(?i:r?[ft]r?)(?P<own>['"])(?:\{\{|\{[^{}\n]*\}|\\[^{]|(?!(?P=own)).)*(?P=own)?"""
    rb"""|(?i:[rbu]{0,2})(?P<quote>['"])(?:\\(?s:.)|(?!(?P=quote)).)*(?P=quote)?"""
)
_COMMENT_AND_STRING = {
    "c_sharp": (
        rb"%b|#[ \t]*(?:end)?region\b[^\n]*" % _SLASH_COMMENT,
        rb'@\$?"(?:""|[^"])*"?|%b|%b' % (_RAW_BLOCK, _QUOTED),
    ),
    "go": (_SLASH_COMMENT, rb"`[^`]*`?|" + _QUOTED),
    "java": (_SLASH_COMMENT, _TEXT_BLOCK + b"|" + _QUOTED),
    "kotlin": (
        _NESTED_COMMENT,
        rb'%b|"(?:\\.|\$\{[^{}\n]*\}|[^"\\\n])*"?|`[^`\n]*`|%b' % (_KOTLIN_BLOCK, _QUOTED),
    ),
    "python": (rb"#[^\n]*|\\\n", _PYTHON_STRING),
    "rust": (
        _NESTED_COMMENT,
        rb'[bc]?r(?P<fence>#*)"(?s:.*?)(?:"(?P=fence)|\Z)|"(?s:\\.|[^"\\])*"?|' + _QUOTED,
    ),
}
_C_TOKEN = re.compile(
    rb"%b|(?P<token>%b|(?<=define )\w+\(|\w+|\+\+|--|&&|\n|[^\s\\])|\\\n" % (C_COMMENT, C_LITERAL)
)
_TEXT_NODES = {
    "character", "delimited_symbol", "encapsed_string", "heredoc", "heredoc_body", "nowdoc",
    "regex", "shell_command_expression", "string", "string_fragment", "escape_sequence",
    "subshell", "text", "uninterpreted",
}  # fmt: skip
_JSX_ELEMENTS = ("jsx_element", "jsx_self_closing_element")
_ESCAPE = re.compile(rb"\\(x\w\w|u\w{4}|U\w{8}|.)", re.DOTALL)
_NEEDLESS_ESCAPES = {b"'": b"'", b'"': b'"', b"\n": b""}
_DECIMAL = re.compile(rb"(\d*)(?:\.(\d*))?(?:(e)\+?(-?\d+))?")
_FIELD = re.compile(rb"\{\{|\}\}|\{([^{}]*)\}")


def scan(syntax: Syntax) -> list[Token]:
    """Comments are left out, and each string and number is spelled in one way."""
    source, language = syntax.source, syntax.language
    if language in C_FAMILY:
        return list(_c_tokens(source))
    if language in _COMMENT_AND_STRING:
        return list(_tokens(language, source, 0, len(source)))
    tokens: list[Token] = []
    position = 0
    for start, end, text in sorted(_spans(syntax), key=lambda span: span[:2]):
        tokens += _tokens(language, source, position, start)
        if text:
            tokens.append((start, text))
        position = max(position, end)
    return [*tokens, *_tokens(language, source, position, len(source))]


@cache
def _pattern(language: str) -> re.Pattern[bytes]:
    comment, string = _COMMENT_AND_STRING.get(language, (rb"\\\n", b"(?!)"))
    word = _WORD
    if language == "ruby":
        word = rb"@*%b(?:[?!](?!=))?" % _WORD
    if language == "python" or language in JS_FAMILY:
        word = _NUMBER + b"|" + _WORD
    return re.compile(
        rb"(?P<comment>%b)|(?P<string>%b)|%b|\n[ \t]*|%b" % (comment, string, word, _SIGN)
    )


def _tokens(language: str, source: bytes, start: int, end: int) -> Iterator[Token]:
    for found in _pattern(language).finditer(source, start, end):
        kind, text = found.lastgroup, found[0]
        if kind == "comment":
            continue
        if kind == "string":
            text = _python_string(text) if language == "python" else b'"' + text
        elif kind == "number":
            text = _number(text.lower(), language)
        yield found.start(), text


def _c_tokens(source: bytes) -> Iterator[Token]:
    """A line end counts only where it ends a directive."""
    in_directive = False
    for found in _C_TOKEN.finditer(source):
        token = found["token"]
        if token and (token != b"\n" or in_directive):
            in_directive = token == b"#" or (in_directive and token != b"\n")
            yield found.start(), token


def _number(text: bytes, language: str) -> bytes:
    if text.isdigit() or not (found := _DECIMAL.fullmatch(text)):
        return text
    whole, fraction, _, exponent = found.groups(b"")
    digits = b"%b.%b" % (whole or b"0", fraction.rstrip(b"0"))
    if language != "python":  # Only there is 1.0 another thing than 1.
        digits = digits.rstrip(b".")
    return digits + b"e" + exponent if exponent else digits


def _python_string(text: bytes) -> bytes:
    """Gives a quote, a letter for the kind of string, and its text."""
    quoted = text.lstrip(b"rbuftRBUFT")
    prefix = text[: -len(quoted)].lower()
    width = 3 if quoted[:3] in (b'"""', b"'''") else 1
    body = quoted[width:-width]
    if b"r" in prefix:
        body = body.replace(b"\\", b"\\\\")
    body = _unescaped(body)
    if b"f" in prefix or b"t" in prefix:
        body = _FIELD.sub(_python_field, body)
    return b'"' + (prefix.strip(b"rfu") or b"s") + body


def _python_field(found: re.Match[bytes]) -> bytes:
    if (field := found[1]) is None:
        return found[0][:1]
    code, colon, layout = field.partition(b":")
    if b"[" in code and b"]" not in code:  # The colon is that of a slice.
        code, colon, layout = field, b"", b""
    if not code.partition(b"!")[0].rstrip().endswith(b"="):  # `{a = }` prints its own text.
        code = b" ".join(text for _, text in _tokens("python", code, 0, len(code)))
    return OPEN + code + colon + layout + CLOSE


def _unescaped(text: bytes) -> bytes:
    return _ESCAPE.sub(
        lambda m: _NEEDLESS_ESCAPES.get(m[1], b"\\" + m[1][:1] + m[1][1:].lower()), text
    )


def _spans(syntax: Syntax) -> Iterator[_Span]:
    """Yields the parts of JavaScript, Ruby or PHP that are not to be cut as code."""
    source = syntax.source
    stack = [syntax.root]
    while stack:
        parent = stack.pop()
        if parent.type == "jsx_element":
            yield from _jsx_text(parent, source)
        if parent.type in (*_JSX_ELEMENTS, "template_string"):
            yield parent.start_byte, parent.start_byte, OPEN
            yield parent.end_byte - 1, parent.end_byte, CLOSE
        for node in parent.children:
            kind = node.type
            if kind in COMMENTS:
                yield *node.byte_range, b""
            elif kind in _TEXT_NODES and node.is_named and parent.type != "primitive_type":
                yield *node.byte_range, _text_token(syntax, node, parent)
            elif kind == "," and parent.type in ("object_type", "interface_body"):
                yield *node.byte_range, b";"
            elif node.child_count and not (parent.type == "jsx_element" and _is_jsx_filler(node)):
                stack.append(node)


def _text_token(syntax: Syntax, node: "Node", parent: "Node") -> bytes:
    text = syntax.source[node.start_byte : node.end_byte]
    if text[:1] not in (b"'", b'"') or node.type not in ("string", "encapsed_string"):
        return b'""' + text
    body = text[1:-1]
    if syntax.language not in JS_FAMILY:
        # In Ruby and PHP, the kind of quote matters only to escapes and interpolation.
        special = rb"\\|#[{@$]" if syntax.language == "ruby" else rb"[\\$]"
        return b'""' + text if re.search(special, body) else b"\"'" + body
    is_key = node in (parent.child_by_field_name("key"), parent.child_by_field_name("name"))
    if is_key and re.fullmatch(_WORD, body):
        return body
    return b"\"'" + _unescaped(body)


def _is_jsx_filler(node: "Node") -> bool:
    """Says whether a node is `{" "}`, or braces that hold only a comment."""
    if node.type != "jsx_expression":
        return False
    return node.text in (b'{" "}', b"{' '}") or all(c.type in COMMENTS for c in node.named_children)


def _jsx_text(element: "Node", source: bytes) -> Iterator[_Span]:
    """A line end beside a tag is nothing, and between words a space."""
    text, start, position = b"", element.start_byte, element.start_byte
    for child in element.children:
        if child.type in ("jsx_text", "html_character_reference"):
            continue
        lines = source[position : child.start_byte].split(b"\n")
        if len(lines) > 1:
            lines = [lines[0].rstrip(), *map(bytes.strip, lines[1:-1]), lines[-1].lstrip()]
        text += b" ".join(filter(None, lines))
        position = child.end_byte
        if not _is_jsx_filler(child):
            yield start, child.start_byte, text and b'"' + re.sub(b" +", b" ", text)
            text, start = b"", position
        elif child.text in (b'{" "}', b"{' '}"):
            text += b" "
