"""Tells which language a text is in, by its stop words."""

from collections import Counter
from functools import cache

from engram_md.index import analyzer
from engram_md.index.analyzer import STOP_WORDS

ENGLISH = "en"
_READ_CHARACTERS = 600
_ENGLISH_SHARE = 0.25  # Of the words. Other languages have only a few of its stop words.
_FOREIGN_SHARE = 0.1


def language_of(text: str) -> str:
    """Gives the code of the language whose stop words the text has, or "" if it is unclear."""
    opening = text[:_READ_CHARACTERS]
    # A word in capitals is a term of art, and a single letter is as often a variable.
    words = [word.lower() for word in analyzer.words(opening) if not word.isupper()]
    english = sum(word in STOP_WORDS for word in words)
    others = [word for word in words if word not in STOP_WORDS and len(word) > 1]
    if english > _ENGLISH_SHARE * len(words) and opening.isascii():
        return ENGLISH
    found = Counter(code for word in {*others} for code in _languages_by_word().get(word, ()))
    code = max(sorted(found), key=found.__getitem__, default="")
    count = sum(code in _languages_by_word().get(word, ()) for word in others)
    has_accents = any(letter.isalpha() and not letter.isascii() for letter in opening)
    has_article = bool(words) and code in _languages_by_word().get(words[0], ())
    is_clear = found[code] > 1 or (has_accents and has_article)
    if is_clear and count > english and count >= _FOREIGN_SHARE * len(words):
        return code
    return ENGLISH if english > count else ""


def is_surely_english(text: str) -> bool:
    """Says whether an English text has more to show for it than words that others share."""
    if language_of(text) != ENGLISH:
        return False
    found = STOP_WORDS.intersection(analyzer.words(text[:_READ_CHARACTERS].lower()))
    return bool(found - _shared_words())


@cache
def _shared_words() -> set[str]:
    """Lists the other languages' stop words, some of which are English ones too, like "in"."""
    from whoosh.lang.stopwords import stoplists

    return {word for code in stoplists.keys() - {ENGLISH} for word in stoplists[code]}


@cache
def _languages_by_word() -> dict[str, list[str]]:
    from whoosh.lang.stopwords import stoplists

    found: dict[str, list[str]] = {}
    for code in stoplists.keys() - {ENGLISH}:
        for word in analyzer.stop_words((code,)) - STOP_WORDS:
            found.setdefault(word, []).append(code)
    return found
