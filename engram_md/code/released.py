"""Symbol digests as release 6dc935b made them. Stored fingerprints hold these: change nothing."""

import hashlib
import json
import re
from collections.abc import Iterator
from textwrap import dedent
from typing import TYPE_CHECKING

from engram_md.code.grammars import JS_FAMILY, language_of, parse, text_of
from engram_md.memory.document import unix_newlines

if TYPE_CHECKING:
    from tree_sitter import Node

_LANGUAGES = ("python", "go", "rust", *JS_FAMILY)
_MAX_NESTING = 8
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


def released_source(data: bytes) -> bytes:
    """What stored fingerprints hold for a file that is not UTF-8. It is never shown or written."""
    try:
        text = data.decode(json.detect_encoding(data) if b"\0" in data else "cp1252")
    except UnicodeDecodeError:
        return data
    return data if "\0" in text else unix_newlines(text).encode()


def released_digests(path: str, source: bytes, symbol: str) -> list[str] | None:
    """Of each symbol with that name. None where the release could not read the file's symbols."""
    language = language_of(path, source)
    if language not in _LANGUAGES:
        return None
    found = list(_definitions(parse(language, source).root, "", 0))
    exact = [node for name, node in found if name == symbol]
    nodes = exact or [node for name, node in found if name.endswith("." + symbol)]
    return [_digest(node, source) for node in nodes]


def _definitions(parent: "Node", prefix: str, depth: int) -> Iterator[tuple[str, "Node"]]:
    for node in parent.named_children if depth < _MAX_NESTING else ():
        if node.type in _WRAPPERS:
            yield from _definitions(node, prefix, depth + 1)
        elif node.type in _DEFINITIONS and (name := _name(node)):
            if node.type != "impl_item":  # It only gives its methods their type's name.
                yield prefix + name, node
            if node.type in _SCOPES and (body := node.child_by_field_name("body")):
                yield from _definitions(body, f"{prefix}{name}.", depth + 1)


def _name(node: "Node") -> str | None:
    parts = (node.child_by_field_name(field) for field in ("name", "left", "property", "type"))
    name = text_of(next(filter(None, parts), None)).partition("<")[0]
    name = re.sub(r"^(?:module\.)?exports\.", "", name)
    if not re.fullmatch(r"[\w$#]+", name):
        return None
    receiver = re.search(r"(\w+)(?:\[.*\])?\)$", text_of(node.child_by_field_name("receiver")))
    return f"{receiver[1]}.{name}" if receiver else name


def _digest(node: "Node", source: bytes) -> str:
    """Decorators and attributes are part of a symbol. Its indentation and blank lines are not."""
    first = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    while (above := first.prev_named_sibling) and above.type in ("attribute_item", "decorator"):
        first = above
    # One line loses its indentation anyway, which in a minified file is as long as the file.
    indent = " " * first.start_point[1] if first.start_point[0] < node.end_point[0] else ""
    text = indent + source[first.start_byte : node.end_byte].decode(errors="replace")
    lines = [line.rstrip() for line in dedent(text).split("\n") if line.strip()]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
