"""A memory's Markdown as HTML that can run nothing and fetch nothing."""

import re
from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any
from urllib.parse import unquote, urlencode

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from engram_md.find.edges import Resolve, follow
from engram_md.index.cards import Card
from engram_md.memory.fields import Memory
from engram_md.memory.links import LinkKind, is_path, named_at, path_of
from engram_md.memory.model import without_stale_tag

_WEB = re.compile(r"https?://|mailto:", re.I)


def render(memory: Memory, resolve: Resolve) -> str:
    """`resolve` finds the memory that a citation or a relative link names."""
    resolve = partial(follow, memory.path, resolve=resolve)
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("link", "citation", _read_citation)
    parser.add_render_rule("citation", _citation)
    parser.add_render_rule("image", _image)
    tokens = parser.parse(memory.body)
    if tokens and tokens[0].type == "heading_open" and tokens[1].content == memory.title:
        tokens = tokens[3:]
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # The page has the only h1.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if style := token.attrs.pop("style", None):  # The page's policy forbids inline styles.
            token.attrs["class"] = str(style).replace("text-align:", "align-")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs = _link(str(child.attrs["href"]), resolve)
    html: str = parser.renderer.render(tokens, parser.options, {"resolve": resolve})
    return html


def _link(target: str, resolve: Resolve) -> dict[str, str | int | float]:
    """Only the web and other memories can be linked to."""
    if _WEB.match(target):
        return {"href": target, "target": "_blank", "rel": "noopener noreferrer"}
    path = path_of(target)
    card = resolve(path[0]) if path and is_path(path[0]) else None
    return {"href": _address(card)} if card else {"title": unquote(target)}


def _address(card: Card) -> str:
    return "#/memory?" + urlencode({"id": card.id, "scope": card.scope, "path": card.path})


def _read_citation(state: StateInline, silent: bool) -> bool:
    link = named_at(state.src, state.pos, state.posMax)
    if link is None or not link.reference:
        return False
    if link.kind is LinkKind.WIKI and state.src.startswith("(", link.end):  # `[[1]](paper.md)`
        return False
    if not silent:
        token = state.push("citation", "", 0)
        written = state.src[link.start : link.end]
        token.content = (link.shown or link.target) if link.kind is LinkKind.WIKI else written
        token.info = link.reference
    state.pos = link.end
    return True


def _citation(_: Any, tokens: Sequence[Token], n: int, __: Any, env: Any) -> str:
    written, card = escape(tokens[n].content), env["resolve"](tokens[n].info)
    if card is None:
        return f'<span class="citation dangling" title="No such memory">{written}</span>'
    title = escape(without_stale_tag(card.title))
    return f'<a class="citation" href="{escape(_address(card))}" title="{title}">{written}</a>'


def _image(_: Any, tokens: Sequence[Token], n: int, __: Any, env: Any) -> str:
    source = escape(str(tokens[n].attrs["src"])[:200])
    return f'<span class="unloaded" title="{source}">image: {escape(tokens[n].content)}</span>'
