"""Characters that a model reads and a reviewer cannot see."""

import unicodedata
from collections.abc import Iterator

import regex

_HIDDEN = r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufff9-\ufffb]"
_JOINING_SCRIPT = r"[[\p{L}\p{M}]--[\p{Latin}\p{Default_Ignorable_Code_Point}]]"
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
# Where one such character is part of ordinary writing.
_ORDINARY = (
    r"\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f",  # Scotland's flag.
    r"(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]",
    r"(?<=[\d#*])\ufe0f(?=\u20e3)",
    r"(?<=\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)\u200d(?=\p{Extended_Pictographic})",
    rf"(?<={_JOINING_SCRIPT})[\u200c\u200d]",
    r"(?<=[\p{Thai}\p{Khmer}\p{Lao}\p{Myanmar}])\u200b",
    r"(?<=[\p{Han}\p{Mongolian}&&\p{L}])[\ufe00-\ufe0f\U000e0100-\U000e01ef\u180b-\u180f]",
    rf"(?<={_RIGHT_TO_LEFT}\P{{L}}{{0,2}})[\u200e\u200f\u061c]",
    rf"[\u200e\u200f\u061c](?={_RIGHT_TO_LEFT})",
)
_SCAN = regex.compile(f"(?:{'|'.join(_ORDINARY)})(*SKIP)(*FAIL)|{_HIDDEN}", regex.V1)
_ANY = regex.compile(_HIDDEN)


def find_invisible(line: str) -> Iterator[str]:
    """The code point and name of each."""
    for character in _SCAN.findall(line) if _ANY.search(line) else ():
        yield f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()


def without_invisible(text: str) -> str:
    return _SCAN.sub("", text) if _ANY.search(text) else text
