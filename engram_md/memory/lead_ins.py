"""Tells by its shape alone, and so in any language, whether a line introduces what is below it."""

from engram_md.lazy_regex import lazy_regex

_BOLD_LINE = lazy_regex(r"[^\w\n*]{0,9}(\*\*|__)(?:(?!\1).){1,80}(?<![.。])\1[^\w\n]{0,9}")
_FEW_WORDS = lazy_regex(r"[^\n.!?。！？]{1,40}(?:!|\.\.\.)?")


def is_label(text: str) -> bool:
    """Recognises a text that ends in a colon, or a line in bold."""
    return text.rstrip("*_ ").endswith((":", "：")) or bool(_BOLD_LINE.fullmatch(text.strip()))


def is_lead_in(text: str) -> bool:
    """Recognises a label, or a few words that are no sentence, such as "Never"."""
    return is_label(text) or bool(_FEW_WORDS.fullmatch(text.strip()))


def stray_line(item: str) -> str:
    """Gives an item's last line if that is not indented, as it may introduce the next items.

    With no blank line above it, Markdown takes such a line for a part of the item.
    """
    before, _, last = item.rstrip().rpartition("\n")
    return last if before and not last[0].isspace() else ""
