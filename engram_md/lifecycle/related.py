"""Finds what a new memory may repeat, contradict or build on. It only ever suggests."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from engram_md.index import analyzer
from engram_md.lifecycle.plan import Related
from engram_md.memory.model import Memory
from engram_md.memory.text import clip
from engram_md.retrieval.filters import Filters
from engram_md.retrieval.hits import Hit, rank_hits
from engram_md.retrieval.query import Query
from engram_md.workspace import Workspace

if TYPE_CHECKING:
    from engram_md.index.corpus import Corpus

DUPLICATE = "possible_duplicate"
CONFLICT = "possible_conflict"
DEPENDS_ON = "suggested_depends_on"

MOST = 5
# Cosines under MiniLM: rewordings lie above the first, other statements on the same subject
# above the second, and the same area of work above the third.
DUPLICATE_SIMILARITY = 0.8
CONFLICT_SIMILARITY = 0.6
RELATED_SIMILARITY = 0.45
_COMPARED_CHARACTERS = 1200
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|avoid|stop(?:ped)?)\b|n['’]t\b", re.I)
_CHANGE = re.compile(r"\b(?:no longer|instead|now|moved|switched|migrated|replaced?)\b", re.I)


def neighbours(
    workspace: Workspace, corpus: "Corpus", text: str, ignore: Collection[str] = ()
) -> list[Hit]:
    """The active memories nearest a text, nearest first, however far that is."""
    query = Query(text[:_COMPARED_CHARACTERS], Filters())
    hits = rank_hits(workspace, corpus, query, 2 * MOST + len(ignore), only_relevant=False)
    others = [hit for hit in hits if hit.id not in ignore]
    return sorted(others, key=lambda hit: -hit.similarity)[:MOST]


def find_related(
    workspace: Workspace, corpus: "Corpus", text: str, ignore: Collection[str] = ()
) -> tuple[Related, ...]:
    """`text` is a title and body, as `said` gives them. `ignore` holds ids."""
    found = (classify(text, hit) for hit in neighbours(workspace, corpus, text, ignore))
    return tuple(related for related in found if related)


def said(memory: Memory) -> str:
    return f"{memory.title}\n{memory.body}" if memory.has_own_title else memory.body


def classify(text: str, hit: Hit) -> Related | None:
    other = said(hit.memory)[:_COMPARED_CHARACTERS]
    kind, reason = judge(text[:_COMPARED_CHARACTERS], other, hit.similarity)
    if not kind:
        return None
    similarity = round(hit.similarity, 2)
    return Related(hit.id, clip(hit.title, 100), kind, similarity, str(hit.memory.scope), reason)


def judge(new: str, old: str, similarity: float) -> tuple[str | None, str]:
    """A kind of relation and the reason. Vectors miss a changed number or a "not"; words do not."""
    new_terms, old_terms = set(analyzer.terms(new)), set(analyzer.terms(old))
    added, dropped = new_terms - old_terms, old_terms - new_terms
    shared = len(new_terms & old_terms) / max(min(len(new_terms), len(old_terms)), 1)
    if new_terms and not added and not dropped:
        return DUPLICATE, "the same words"
    if similarity >= CONFLICT_SIMILARITY or (similarity >= RELATED_SIMILARITY and shared >= 0.5):
        if bool(_NEGATION.search(new)) != bool(_NEGATION.search(old)) and shared >= 0.6:
            return CONFLICT, "one denies what the other says"
        if all(any(term[0].isdigit() for term in side) for side in (added, dropped)):
            return CONFLICT, "the numbers differ"
        if _CHANGE.search(new) and not _CHANGE.search(old):
            return CONFLICT, "it speaks of a change"
        if _names(new, added) and _names(old, dropped) and similarity < 0.93:
            return CONFLICT, "they name different things"
        if similarity >= DUPLICATE_SIMILARITY or shared >= 0.9:
            return DUPLICATE, "nearly the same meaning"
        if shared >= 0.6 and len(added) <= 2 and len(dropped) <= 2:
            return CONFLICT, "they differ in one detail"
    return (DEPENDS_ON, "the same subject") if similarity >= RELATED_SIMILARITY else (None, "")


def _names(text: str, terms: set[str]) -> bool:
    """Whether any of the terms is a capitalised word inside a sentence, or code."""
    words = re.findall(r"(?<=[\w,] )[A-Z]\w+|`[^`\n]+`", text)
    return any(not terms.isdisjoint(analyzer.terms(word)) for word in words)
