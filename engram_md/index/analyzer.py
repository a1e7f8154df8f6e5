"""Text as search terms, in any script, with identifiers taken apart."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had
    has have he her hers him his how i if in into is it its ll m me my of on or our re s she
    should so some t than that the their them then there these they this those to us ve was we
    were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
MAX_TERM = 64
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, whose
# particles join their word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_LETTER = r"[^\x00-/:-@\[-`{-\x7f]"
_WORD = re.compile(rf"{_LETTER}+(?:[_./-]+{_LETTER}+)*(?:(?:\+\+|#)(?!{_LETTER}))?")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?=[A-Z][a-z])|[A-Z]*[^A-Z_-]+|[A-Z]+")
_stemmers = threading.local()


class _Folding(dict[int, str]):
    """A `str.translate` table that works out each character once."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        folded = character
        if code < 128:
            pass
        elif 0x300 <= code < 0x370 or 0xFE00 <= code <= 0xFE0F or category == "Cf":
            folded = ""
        elif category == "So":
            folded = f" {character} "
        elif category[0] not in "LMN":
            folded = " "
        elif code < 0x400 or 0x1E00 <= code < 0x2000:  # Latin and Greek lose their accents.
            folded = unicodedata.normalize("NFD", character)[0]
        self[code] = folded
        return folded


_FOLDING = _Folding()


def words(text: str) -> list[str]:
    """Words and identifiers as typed. A run of unspaced script counts as one."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_FOLDING)
        text = re.sub(f"[{_UNSPACED}]+", r" \g<0> ", text)
    return _WORD.findall(text)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(f"[{_UNSPACED}]", word))


def terms(text: str) -> list[str]:
    return [term for word in words(text) for term in word_terms(word)]


@lru_cache(maxsize=20_000)
def word_terms(word: str) -> tuple[str, ...]:
    """`loadUserConfig` and `load-user-config` both give their three parts and `loaduserconfig`."""
    if is_unspaced(word):
        return (*word, *(word[n : n + 2] for n in range(len(word) - 1)))
    found: list[str] = []
    segments = [segment for segment in re.split(r"[./]+", word) if segment]
    for segment in segments:
        parts = _PART.findall(segment)
        # Capitals mark a term of art: `IN` and `WHERE` are kept where `in` and `where` are not.
        found += (
            _stem(part)
            for part in parts
            if part.lower() not in STOP_WORDS or (part.isupper() and len(part) > 1)
        )
        if len(parts) > 1:
            found.append(_stem("".join(parts)))
    if len(segments) > 1:
        found.append(word.casefold()[-MAX_TERM:])
    return tuple(found)


def _stem(part: str) -> str:
    if part.isdigit():
        return part.lstrip("0")[:MAX_TERM] or "0"
    if not hasattr(_stemmers, "english"):  # A stemmer must not be shared between threads.
        _stemmers.english = Stemmer.Stemmer("english", 0)
    return str(_stemmers.english.stemWord(part.casefold()[:MAX_TERM]))
