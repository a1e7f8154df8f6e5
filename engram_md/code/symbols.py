"""Symbols, module doc and line count of a source file, read with tree-sitter."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from textwrap import dedent
from typing import TYPE_CHECKING, NamedTuple

from engram_md.memory.secrets import mask
from engram_md.memory.text import clip, one_line

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_PARSED_BYTES = 2 << 20
_MAX_NESTING = 8
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
}
# Node types, across all five grammars.
_SCOPES = {
    "class_definition", "class_declaration", "abstract_class_declaration", "interface_declaration",
    "internal_module", "trait_item", "mod_item", "impl_item",
}  # fmt: skip
_DEFINITIONS = _SCOPES | {
    "function_definition", "function_declaration", "generator_function_declaration",
    "function_signature", "method_definition", "method_signature", "abstract_method_signature",
    "public_field_definition", "field_definition", "variable_declarator", "assignment",
    "assignment_expression",
    "type_alias_declaration", "enum_declaration", "method_declaration", "type_spec", "type_alias",
    "const_spec", "var_spec", "function_item", "function_signature_item", "struct_item",
    "enum_item", "union_item", "type_item", "const_item", "static_item", "macro_definition",
}  # fmt: skip
_WRAPPERS = {
    "decorated_definition", "export_statement", "lexical_declaration", "variable_declaration",
    "ambient_declaration", "expression_statement", "type_declaration", "const_declaration",
    "var_declaration", "var_spec_list", "if_statement", "else_clause", "try_statement", "block",
}  # fmt: skip
_NOT_DOC = re.compile(r"#!|copyright|spdx|licen[sc]e|coding[:=]|go:build|eslint|@ts-", re.I)


class Symbol(NamedTuple):
    name: str
    """With what it is inside: `Ledger.post`."""
    lines: tuple[int, int]
    """Its first and last."""
    digest: str
    """Of its own text, wherever in the file that stands."""
    is_field: bool = False


class CodeFile(NamedTuple):
    lines: int
    doc: str = ""
    symbols: tuple[Symbol, ...] | None = None
    """None for a language that has no grammar here."""

    def named(self, name: str) -> list[Symbol]:
        symbols = self.symbols or ()
        exact = [symbol for symbol in symbols if symbol.name == name]
        return exact or [symbol for symbol in symbols if symbol.name.endswith("." + name)]


def read_code(path: str, source: bytes) -> CodeFile:
    """`source` is UTF-8 with Unix line ends."""
    lines = source.count(b"\n") + (source[-1:] not in (b"", b"\n"))
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix.lower())
    if grammar is None or len(source) > MAX_PARSED_BYTES:
        return CodeFile(lines)
    root = _parser(*grammar).parse(source).root_node
    return CodeFile(lines, _doc(root), tuple(_symbols(root, source, "", 0)))


@cache
def _parser(package: str, function: str) -> "Parser":
    from tree_sitter import Language, Parser

    return Parser(Language(getattr(import_module(f"tree_sitter_{package}"), function)()))


def _symbols(parent: "Node", source: bytes, prefix: str, depth: int) -> Iterator[Symbol]:
    for node in parent.named_children if depth < _MAX_NESTING else ():
        if node.type in _WRAPPERS:
            yield from _symbols(node, source, prefix, depth + 1)
        elif node.type in _DEFINITIONS and (name := _name(node)):
            if node.type != "impl_item":  # It only gives its methods their type's name.
                is_field = bool(prefix) and node.type.endswith(("assignment", "field_definition"))
                lines = (node.start_point[0] + 1, node.end_point[0] + 1)
                yield Symbol(prefix + name, lines, _digest(node, source), is_field)
            if node.type in _SCOPES and (body := node.child_by_field_name("body")):
                yield from _symbols(body, source, f"{prefix}{name}.", depth + 1)


def _name(node: "Node") -> str | None:
    parts = (node.child_by_field_name(field) for field in ("name", "left", "property", "type"))
    name = _text(next(filter(None, parts), None)).partition("<")[0]
    name = re.sub(r"^(?:module\.)?exports\.", "", name)
    if not re.fullmatch(r"[\w$#]+", name):
        return None
    receiver = re.search(r"(\w+)(?:\[.*\])?\)$", _text(node.child_by_field_name("receiver")))
    return f"{receiver[1]}.{name}" if receiver else name


def _digest(node: "Node", source: bytes) -> str:
    """Decorators and attributes are part of a symbol. Its indentation and blank lines are not."""
    first = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    while (above := first.prev_named_sibling) and above.type in ("attribute_item", "decorator"):
        first = above
    indent = " " * first.start_point[1]
    text = indent + source[first.start_byte : node.end_byte].decode(errors="replace")
    lines = [line.rstrip() for line in dedent(text).split("\n") if line.strip()]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def _doc(root: "Node") -> str:
    """The first paragraph of the docstring or comment that opens the file."""
    blocks: list[str] = []
    last_line = -2
    for node in root.named_children[:40]:
        is_comment = "comment" in node.type
        inner = node.named_children[0] if node.named_children else node
        if is_comment and node.start_point[0] <= last_line + 1:
            blocks[-1] += "\n" + _text(node).rstrip()
        elif is_comment:
            blocks.append(_text(node).rstrip())
        elif root.type == "module" and inner.type == "string":
            blocks.insert(0, _text(inner).lstrip("rRuU").strip("\"'"))
        if not is_comment and node.type != "hash_bang_line":
            break
        last_line = node.start_point[0] + _text(node).rstrip().count("\n")
    doc = next((block for block in blocks if not _NOT_DOC.search(block[:80])), "")
    prose = re.sub(r"(?m)^[ \t]*(?:/\*+!?|\*+/?|//[/!]?|#+)|\*/$", "", doc).strip()
    return clip(one_line(mask(re.split(r"\n\s*\n", prose)[0])), 200)


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
