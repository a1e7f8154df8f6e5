"""Finds the entities and relations in a message, by a model or by English wording."""

import re
import unicodedata
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from engram_md.index.analyzer import STOP_WORDS
from engram_md.llm import prompts
from engram_md.memory.text import CITATION, one_line
from engram_md.prose import sentence_spans, without_code
from engram_md.secrets.mask import MASK

if TYPE_CHECKING:
    from engram_md.llm.client import Model


MOST_ENTITIES = 12
READ_CHARACTERS = 6000
_LONGEST_NAME = 60
_CAPITALISED = r"[A-ZÀ-ÖØ-ÞΑ-ΩА-Я]\w*(?:[.-]\w+)*(?:\+\+|#)?"
_NAME = re.compile(
    r"`(?P<code>[\w./-]{2,60})(?:\(\))?`"
    r"|(?<![\w./-])(?P<word>[a-z][a-z\d]*(?:(?:_[a-z\d]+)+|(?:[A-Z][a-z\d]+)+))\b"
    rf"|(?<![\w'’])(?P<proper>{_CAPITALISED}(?: {_CAPITALISED}){{0,3}})"
)
_URL = re.compile(r"https?://\S+")
_COMMON = frozenset(
    """a after all also an and are as ask at before both but by can could dear did do does
    everyone everything for from good great he hello here hey hi how i if in is it just let lol
    maybe my no nobody not nothing now of oh ok okay on or our please she so someone something
    sorry sure tell thank thanks that the then there these they this those today todo tomorrow
    use was we well what when where which who why will with yes yesterday you your monday tuesday
    wednesday thursday friday saturday sunday january february march april may june july august
    september october november december""".split()  # noqa: SIM905
)
_RELATION = re.compile(
    r" (?:is |also |now )?(works (?:on|at|for|with)|depends on|runs on|reports to|lives in"
    r"|belongs to|part of|uses|owns|maintains|manages|leads|calls|replaces) (?:the )?"
)
_ADOPTED = re.compile(
    r"\b(?:(?:we(?:['’]ll| will)?|they|i|let['’]s)"
    r"(?: now| all| also| still| currently|['’]re| are|['’]m| am|['’]ve| have)* "
    r"(?:(?:(?:decided|want|plan|going) to )?use|using|chose|adopted|(?:go|going|went) with"
    r"|run on|depend on|(?:switched|migrated|migrating) to)"
    r"|(?:^|(?<=[.!] ))use|uses|runs on"
    r"|(?:is|are) (?:built|written|hosted|deployed) (?:on|in|with|to)) "
    r"(?P<name>(?-i:[a-z][a-z\d]+(?:[.-][a-z\d]+)*))"
    # Before a noun it would be an adjective, as in "we use short names".
    r"(?= (?:for|as|to|in|on|at|with|over|and|but|because|since|now|here|instead|everywhere)\b"
    r"|[.;!]?(?:\n|\Z)|[.;!] )",
    re.I | re.M,
)
"""This finds a name in small letters by its place, as in `we use kafka for events`."""
_CLAUSE = re.compile(r"""(?:[ "'“(*+>#-]|\d+[.)] )*(?P<words>(?:[^:\n]|:(?=\w))*)""")


class _Span(NamedTuple):
    start: int
    end: int
    name: str


class Extracted(NamedTuple):
    entities: dict[str, str | None]
    """This maps each name to its kind, where that is known."""
    relations: list[tuple[str, str, str]]
    """Each is a source, a relation and a target. Both ends are among the entities."""


def extract(model: "Model | None", text: str) -> Extracted:
    """Finds the entities in a text.

    If a model fails there are none, since a guess would be worse.
    """
    text = CITATION.sub(",", text.replace(MASK, ","))[:READ_CHARACTERS]
    text = unicodedata.normalize("NFKC", text)
    if model is None:
        return _by_wording(_URL.sub(".", without_code(text)))
    reply = model.ask(prompts.EXTRACT, message=text) or {"entities": [], "relations": []}
    named = [(one_line(entity["name"]), entity["kind"]) for entity in reply["entities"]]
    entities = dict([pair for pair in named if _is_in(pair[0], text)][:MOST_ENTITIES])
    relations = [
        (one_line(found["source"]), name, one_line(found["target"]))
        for found in reply["relations"]
        # A model's reading of a message is no reason to retire an entity.
        if (name := "_".join(re.findall(r"\w+", found["relation"].lower())[:4]))
        and name != "supersedes"
    ]
    return Extracted(entities, [r for r in relations if r[0] in entities and r[2] in entities])


def _is_in(name: str, text: str) -> bool:
    if not 1 < len(name) <= _LONGEST_NAME or name.casefold() in _COMMON:
        return False
    whole = rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d])"
    return any(map(str.isalnum, name)) and bool(re.search(whole, one_line(text), re.I))


def _by_wording(text: str) -> Extracted:
    clauses = [c for span in sentence_spans(text) for c in _CLAUSE.finditer(text, *span)]
    headings = [range(*clause.span()) for clause in clauses if _is_heading(clause["words"])]
    openings = {clause.start("words") for clause in clauses}
    spans = [
        span
        for found in _NAME.finditer(text)
        if (span := _named(found, openings))
        and not (
            found["proper"] and _is_plain(span.name) and any(span.start in h for h in headings)
        )
    ]
    spans += [
        _Span(*found.span("name"), found["name"])
        for found in _ADOPTED.finditer(text)
        if found["name"] not in _COMMON | STOP_WORDS and len(found["name"]) <= _LONGEST_NAME
    ]
    spans = sorted(spans)[:MOST_ENTITIES]
    relations = [
        (source.name, verb[1].replace(" ", "_"), target.name)
        for source, target in pairwise(spans)
        if (verb := _RELATION.fullmatch(text, source.end, target.start))
    ]
    return Extracted(dict.fromkeys(span.name for span in spans), relations)


def _is_heading(sentence: str) -> bool:
    """Says whether every word has a capital, which then tells nothing.

    `Ask Ada King` is no heading.
    """
    words = re.findall(r"[^\W\d_][\w'’]*", sentence)
    if len(words) < 2 or any(word[0].islower() for word in words) or "," in sentence:
        return False
    first = words[0].casefold()
    return (
        len(words) > (3 if first in ("ask", "tell", "thank", "use") else 2) or first not in _COMMON
    )


def _is_plain(name: str) -> bool:
    """Says whether a name is spelt as plain or shouted words, unlike `GitHub`, `S3` or `AWS`."""
    words = name.split()
    is_shouted = name.isupper() and len(words) > 1
    return all(word.isalpha() and (is_shouted or word.istitle()) for word in words)


def _named(found: re.Match[str], openings: set[int]) -> _Span | None:
    """A capital that opens a sentence is no proof of a name."""
    text, (start, end) = found.string, found.span()
    words = (found["code"] or found["word"] or found["proper"]).split(" ")
    while words and words[0].casefold() in _COMMON:
        start += len(words.pop(0)) + 1
    while words and words[-1].casefold() in _COMMON:
        end -= len(words.pop()) + 1
    if not 1 < len(name := " ".join(words)) <= _LONGEST_NAME:
        return None
    if found["proper"] and start in openings and name == name.capitalize():
        return _Span(start, end, name) if _RELATION.match(text, end) else None
    return _Span(start, end, name)
