"""Judges by their wording whether two statements repeat or contradict each other."""

import re
from collections import Counter
from itertools import accumulate

from engram_md.compare.sameness import GRAMMAR_WORDS, Wording
from engram_md.index import analyzer

DUPLICATE = "possible_duplicate"
CONFLICT = "possible_conflict"
DEPENDS_ON = "suggested_depends_on"
SAME_SUBJECT = "the same subject"
_ONE_DETAIL = "they differ in one detail"
# Cosines under MiniLM, chosen on the tuning pairs of benchmarks/conflict_gate.py. Rewordings lie
# above the first. The last is the gate: contradictions lie above it, unrelated statements below.
DUPLICATE_SIMILARITY = 0.8
CONFLICT_SIMILARITY = 0.6
RELATED_SIMILARITY = 0.35
COMPARED_CHARACTERS = 1200
_DETAIL_WORDS = 2
_LIKE_ARTICLES = ("its", "per")  # As in "its ledger" and "100 requests per minute".
_DECIDING_WORDS = GRAMMAR_WORDS - {"is", "are", "be", "it", "we", "that", "of"}
_SIGNS = frozenset("<>=!+-~≤≥≠")
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|avoid|stop(?:ped)?|disabled?|forbidden|off)\b|n['’]t\b", re.I
)
_CHANGE = re.compile(
    r"\b(?:no longer|any ?more|instead|rather than|moved|switched|migrated|replaced?|changed"
    r"|renamed|rewr(?:ote|itten)|dropped|removed|deprecated?|(?:up|down)graded|raised|lowered"
    r"|ported|left|postponed)\b",
    re.I,
)
_NOW = re.compile(r"\bnow\b", re.I)  # It also tells of what is only added.
_LITERAL = re.compile(r"""`[^`\n]+`|\S+=\S+|(?<!\S)--?[a-z][\w-]*|\w+_\w+|\w+\(\)""")


def passes_gate(new: str, old: str, similarity: float) -> bool:
    """Says whether the two are worth judging.

    The same terms pass even where there are no vectors.
    """
    if similarity >= RELATED_SIMILARITY:
        return True
    new_terms, old_terms = (set(analyzer.terms(text[:COMPARED_CHARACTERS])) for text in (new, old))
    return bool(new_terms) and new_terms == old_terms


def judge_wording(new: str, old: str, similarity: float) -> tuple[str, str]:
    """Gives a kind of relation and the reason.

    Words show a changed number or "not"; vectors miss it.
    """
    new_start, old_start = new[:COMPARED_CHARACTERS], old[:COMPARED_CHARACTERS]
    new_terms, old_terms = analyzer.terms(new_start), analyzer.terms(old_start)
    has_same_terms = bool(new_terms) and set(new_terms) == set(old_terms)
    is_close = has_same_terms or similarity >= DUPLICATE_SIMILARITY
    wordings = (Wording(new), Wording(old)) if is_close else None
    if wordings and wordings[0].matches(wordings[1]):
        return DUPLICATE, "the same words"
    if reason := _disagreement(new_start, old_start, similarity):
        return CONFLICT, reason
    if wordings and not _other_subject(new_terms, old_terms):
        found = _contrast(*wordings, has_same_terms) or _own_claims(new_start, old_start)
        return found or (DUPLICATE, "nearly the same meaning")
    return DEPENDS_ON, SAME_SUBJECT


def _own_claims(new: str, old: str) -> tuple[str, str] | None:
    """Gives the relation of two close texts if each says something that the other does not."""
    new_terms, old_terms = analyzer.terms(new), analyzer.terms(old)
    added, dropped = set(new_terms) - set(old_terms), set(old_terms) - set(new_terms)
    if not (added and dropped):
        return None
    if len(added) == len(dropped) == 1:  # It is as likely an antonym as a synonym.
        return DEPENDS_ON, _ONE_DETAIL
    # Prose has synonyms. An option or an identifier has none.
    for text, own in ((new, added), (old, dropped)):
        if any(own.intersection(analyzer.terms(word)) for word in _LITERAL.findall(text)):
            return DEPENDS_ON, _ONE_DETAIL
    # Or they begin alike, then part and never meet again.
    common = len(set(new_terms) - added)
    is_forked = common >= _DETAIL_WORDS and set(new_terms[:common]) == set(old_terms[:common])
    return (DEPENDS_ON, _ONE_DETAIL) if is_forked else None


def _contrast(new: Wording, old: Wording, has_same_terms: bool) -> tuple[str, str] | None:
    """Gives the relation of close texts that are no duplicates, since opposites are close too."""
    one, other = ([word for word in w.key if word not in _LIKE_ARTICLES] for w in (new, old))
    if one == other and new.key != old.key:
        return None
    one, other = ([word for word in words if word != ","] for words in (one, other))
    added, dropped = Counter(one) - Counter(other), Counter(other) - Counter(one)
    changed = set(added + dropped)
    deciding = {word for word in changed if word in _DECIDING_WORDS or set(word) <= _SIGNS}
    is_uneven = 0 < added.total() != dropped.total() > 0 and all(map(str.isalpha, changed))
    is_rephrased = max(added.total(), dropped.total()) > _DETAIL_WORDS or (
        is_uneven and not deciding
    )
    if is_rephrased and not has_same_terms:
        return (DEPENDS_ON, SAME_SUBJECT) if _trade_places(one, other) else None
    if not changed and one != other:
        if "." not in one and f" {' '.join(one)} " in f" {' '.join(other * 2)} ":
            return None  # A phrase moved from one end of a sentence to the other.
        if _trade_places(one, other):
            return CONFLICT, "the same words in another order"
    elif added and dropped and changed == deciding:
        return CONFLICT, _ONE_DETAIL
    # A synonym or an antonym: nothing here can tell which.
    return DEPENDS_ON, _ONE_DETAIL


def _trade_places(one: list[str], other: list[str]) -> bool:
    """Says whether two words change sides around a third, as in "A calls B" and "B calls A"."""
    counts = Counter(one) + Counter(other)
    places = {word: n for n, word in enumerate(other) if word not in ("is", "are", "and", "or")}
    order = [places[word] for word in one if word in places and counts[word] == 2]
    highest_before = accumulate(order, max)
    lowest_after = reversed(list(accumulate(reversed(order), min)))
    return any(a > b > c for a, b, c in zip(highest_before, order, lowest_after, strict=True))


def _disagreement(new: str, old: str, similarity: float) -> str | None:
    """Says why the wording, in English, suggests that the two cannot both hold."""
    new_terms, old_terms = analyzer.terms(new), analyzer.terms(old)
    added, dropped = set(new_terms) - set(old_terms), set(old_terms) - set(new_terms)
    fewest = max(min(len(set(new_terms)), len(set(old_terms))), 1)
    shared = len(set(new_terms) & set(old_terms)) / fewest
    if bool(_NEGATION.search(new)) != bool(_NEGATION.search(old)) and shared >= 0.6:
        return "one denies what the other says"
    changes = (_CHANGE, _NOW) if shared >= 0.5 or similarity >= CONFLICT_SIMILARITY else (_CHANGE,)
    if any(c.search(new) for c in changes) and not any(c.search(old) for c in (_CHANGE, _NOW)):
        return "it speaks of a change"
    if similarity < CONFLICT_SIMILARITY or _other_subject(new_terms, old_terms):
        return None
    if all(any(term[0].isdigit() for term in side) for side in (added, dropped)):
        return "the numbers differ"
    if _names(new, added) and _names(old, dropped):
        return "they name different things"
    is_detail = shared >= 0.6 and 0 < len(added) <= 2 and 0 < len(dropped) <= 2
    return _ONE_DETAIL if is_detail and similarity < DUPLICATE_SIMILARITY else None


def _other_subject(new: list[str], old: list[str]) -> bool:
    """Says whether they go on alike from different openings, as "access tokens…", "refresh
    tokens…".
    """
    if len(new) < 3 or len(old) < 3 or new[0] in old or old[0] in new:
        return False
    return new[1] == old[1] and set(new[1:]) != set(old[1:])


def _names(text: str, terms: set[str]) -> bool:
    """Says whether any of the terms is a capitalised word inside a sentence, or code."""
    words = re.findall(r"(?<=[\w,] )[A-Z]\w+|`[^`\n]+`", text)
    return any(not terms.isdisjoint(analyzer.terms(word)) for word in words)
