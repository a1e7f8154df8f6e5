"""Finds the parts of words in languages that join them, as German does "Datenbankmigration"."""

from collections.abc import Iterable, Iterator

from engram_md.index import analyzer
from engram_md.index.analyzer import Languages
from engram_md.index.languages import is_surely_english

_COMPOUNDING = frozenset({"da", "de", "et", "fi", "hu", "nl", "no", "sv"})
_SHORTEST_PART = 4
_SHORTEST_REST = 3  # A shorter one is a prefix or an ending: "Berechnung" is no "Rechnung".
_LINKS = ("", "s", "e", "n", "en", "es", "er")


def has_compounds(languages: Languages) -> bool:
    return not _COMPOUNDING.isdisjoint(languages)


def long_terms(passages: Iterable[tuple[str, list[str]]]) -> str:
    """Lists the terms that may be compounds, each between line ends, from texts and their terms."""
    found = {
        term
        for text, terms in passages
        if not is_surely_english(text)
        for term in terms
        if len(term) >= _SHORTEST_PART + _SHORTEST_REST and term.isalpha()
    }
    return "\n".join(["", *sorted(found), ""])


def containing(part: str, listed: str) -> Iterator[str]:
    """Yields each term of a list from `long_terms` that has the part as one of its words."""
    if len(part) < _SHORTEST_PART or not part.isalpha():
        return
    at = listed.find(part)
    while at >= 0:
        start, end = listed.rfind("\n", 0, at) + 1, listed.find("\n", at)
        rests = [rest for rest in (at - start, end - at - len(part)) if rest]
        if len(part) > _SHORTEST_PART:
            is_word = bool(rests) and min(rests) >= _SHORTEST_REST
        else:  # So few letters occur inside other words by chance, as "test" does in "spätestens".
            is_word = len(rests) == 1 and rests[0] >= _SHORTEST_PART
        if is_word:
            yield listed[start:end]
        at = listed.find(part, at + 1)


def splits(word: str, languages: Languages) -> Iterator[tuple[str, str]]:
    """Yields each way to read the word as two, without the letters that may link them."""
    word, stop = word.lower(), analyzer.stop_words(languages)
    for cut in range(_SHORTEST_PART, min(len(word), analyzer.MAX_TERM) - _SHORTEST_PART + 1):
        for first in dict.fromkeys(word[:cut].removesuffix(link) for link in _LINKS):
            if len(first) >= _SHORTEST_PART and stop.isdisjoint([first, word[cut:]]):
                yield first, word[cut:]
