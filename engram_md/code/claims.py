"""Finds what a memory's text states about code: names, paths, numbers, values and signatures.

These are only candidates. One counts if the code bore it out when the memory was written.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from engram_md.memory.fields import Memory
from engram_md.memory.labels import Label, label_of
from engram_md.memory.model import without_stale_tag
from engram_md.memory.obligations import FORBIDS_IN_OTHER_LANGUAGES
from engram_md.memory.text import CITATION, one_line, without_link_targets
from engram_md.prose import blocks, sentences, without_code, without_comments

MAX_CHARACTERS = 20_000
MAX_CLAIMS = 120
_OF_THE_PAST = ("episode", "session", "meeting", "progress")
_NEAR = 80  # Characters between a name and a value that is said to be its own.
_MAY_NAME_CODE = re.compile(r"[`_]|[a-z][A-Z]|\w[./(][\w)]|--\w")
# An address or a blob is no prose, so it ends a clause as a semicolon does.
_CLAUSE_END = re.compile(r"(?<=;)\s+(?![a-z]*`[\s,.])|\b\w+://[^\s`]+|[!-~]{400,}")
# What follows these is said not to be in the code, so its going confirms the memory.
_BANS = (
    r"\b(?:never|(?:do|must|should|may) ?n[o'’]t|no (?:longer|new)|stop(?:ped)? using"
    r"|forbid(?:den|s)?)\b(?! (?:skip|forget|bypass|omit|remove)\b)|(?:,|\band) not\b"
)
_CONTRASTS = (
    r"\b(?:avoid|instead of|rather than|away from|over(?= `)|replace[sd]|removed|dropped"
    r"|renamed(?: from)?|formerly|used to be)\b"
)
_WITHIN_CLAUSE = (
    r"`[^`]*`|,(?= (?:or |and )?`)|\.(?=\w)|(?:calls?|references?) to\b"
    r"|(?!\b(?:because|but|so|since|unless|without|outside|except|other than|before|after|until"
    r"|in|inside|on|to|with|by|for|from)\b)[^,;:.—(`]"
)
_DISOWNED = re.compile(
    rf"(?:{_BANS})(?:{_WITHIN_CLAUSE})*"
    rf"|{_CONTRASTS}(?:(?!(?<=\w )(?:use|call|prefer) `)(?:{_WITHIN_CLAUSE}))*"
    r"|(?:`[^`]*`|(?<![\w.])[\w.]+) (?:is|was|are|were|has been|have been|will be) (?:being |now )?"
    r"(?:removed|deleted|dropped|renamed|replaced|retired|gone|deprecated|forbidden|banned)\b",
    re.I,
)
# It may be loose, since all that it does is to leave the verdict to the agent.
_OF_AN_END = re.compile(
    r"(?<![\w`/.-])(?:(?:remov|delet|dropp?|renam|replac|retir|deprecat|migrat|mov)(?:ed?|al|ing)?"
    rf"|away|rid)(?![\w`/(-])|{FORBIDS_IN_OTHER_LANGUAGES}",
    re.I,
)
# Thai, Japanese, Chinese and Korean put no space between a word and a name or a number.
_UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_UNSPACED_UNITS = (
    "(?P<ms>ミリ秒|毫秒|밀리초)|(?P<s>秒|초)|(?P<min>分|분)"
    "|(?P<h>時間|小时|小時|시간)|(?P<d>日|天|일)"
)
_JOINT = re.compile(
    rf"`[^`]*`|\"[^\"]*\"|(?<=\d)(?:{_UNSPACED_UNITS})"
    rf"|(?<=[A-Za-z\d])(?={_UNSPACED})|(?<={_UNSPACED})(?=[A-Za-z\d])"
)
# What code may count a unit in.
_SCALES = {
    r"%|percent": (0.01,),
    r"ms|millis(?:econds?)?": (0.001,),
    r"s|secs?|seconds?": (1000,),
    r"mins?|minutes?": (60, 60_000),
    r"h|hrs?|hours?": (60, 3600, 3_600_000),
    r"d|days?": (24, 86_400, 86_400_000),
    r"k|ki?b|kilobytes?": (1000, 2**10),
    r"mi?b|megabytes?": (10**6, 2**20),
    r"gi?b|gigabytes?": (10**9, 2**30),
}
_PIECE = re.compile(
    r"`(?P<code>[^`\n]{1,300})`"
    r"|(?<!\w)[\"“'](?P<quoted>[^\"“”'`\n]{3,120})[\"”'](?!\w)"
    r"|(?<![\w#$./:-])(?P<number>\d[\d_]*(?:,\d{3})*(?:\.\d+)*)"
    r"(?: ?(?P<unit>[a-zA-Z]{1,12}|%))?(?![\w/]|-\d|\.\w)"
    r"|(?P<bare>(?:--)?[\w$.][\w$./-]*(?:\([^()\n]{0,200}\))?)"
)
_PATH = re.compile(r"(?:\./)?((?:[\w@.-]+/)+[\w.-]*|[\w.-]*\w\.[a-z]\w{0,5})(?:[#:].*)?")
_DOTTED = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*(?:(?:\.|::|#|->)[A-Za-z_$][\w$]*)*")
_CALL = re.compile(r"([A-Za-z_$][\w$]*) ?\(((?:[^()]|\([^()]*\))+)\)")
_ASSIGNED = re.compile(r"([A-Za-z_$][\w$]*)[\"']? ?[=:] ?(-?\d[\d_.]*|\w+|\"[^\"]*\"|'[^']*')")
_KEY = re.compile(r"-{0,2}[A-Za-z]\w*(?:[.-]\w+)+|--\w+")
_KEY_AND_VALUE = re.compile(rf"({_KEY.pattern}) ?[=: ] ?(-?\d[\d_.]*|true|false)\w*")
_STRING = re.compile(r"\"([^\"]*)\"|'([^']*)'")
_PHRASE = re.compile(r"-{0,2}\w+(?:[-/: ]+\w+)+|--\w+")
_DISTINCT = re.compile(r"[^\W_]_+[^\W_]|^_+\w|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_PROPER = re.compile(r"[A-Z](?:[a-z]{2,}|[A-Z]{2,})")
_LIKE_A_PRODUCT = re.compile(r"(?![a-z]{2,}[A-Z][a-z])[A-Za-z\d]+")  # GraphQL, macOS, jQuery.
_STANDARD = re.compile(r"[A-Za-z]+-(\d{3,})|[a-z]+\d{3,}")  # Code writes SHA-256 as sha256.
_EXCLUSIVE = re.compile(r"\b(?:only|must be|ha(?:s|ve) to be|one of|either)\b", re.I)
_CHOICES = re.compile(r"(?<![\w-])[\w-]+(?:, [\w-]+){0,20}(?:,? (?:or|and)|,) [\w-]+")
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTED = re.compile(r"(\w+)(?= [\w -]{1,40}(?:[:,] | [(—–]| are ) ?$)")
_ARGUMENT = re.compile(r"[\s\[{*.&$]*([A-Za-z_$][\w$]*)\??\s*(?:([=:]).*|[\s\]}\[]*)", re.S)
_BRACKETED = re.compile(r"\([^()]*\)|(?<=\w)\[[^\[\],][^\[\]]*\]|<[^<>]*>|\"[^\"]*\"|'[^']*'")
CONSTANTS = frozenset(("true", "false", "none", "null", "nil", "undefined"))
_NO_NAMES = CONSTANTS | {"self", "this", "cls", "new", "async", "await", "def", "function", "class"}


class ClaimKind(StrEnum):
    NAME = "name"
    """This identifier stands alone or is no ordinary word. It counts in any file."""
    WORD = "word"
    """This identifier may mean anything outside the anchored code."""
    PHRASE = "phrase"
    """This is a string's text, a flag or a proper name, in any case. `detail` may spell it out."""
    PATH = "path"
    DEFINED = "defined"
    """This is a symbol, such as `Ledger.post`."""
    NUMBER = "number"
    """`detail` is the unit."""
    VALUE = "value"
    """`detail` is what the name is set to, with any unit."""
    ONLY = "only"
    """The term has all the members of a list, between spaces. `detail` spells a counted one."""
    TAKES = "takes"
    """`detail` lists parameters. `=` follows one that is given by its name."""
    NEEDS_ONLY = "needs only"
    """`detail` lists parameters as for `TAKES`, and no other is required."""


_NAMING = (ClaimKind.NAME, ClaimKind.WORD, ClaimKind.PHRASE, ClaimKind.PATH, ClaimKind.DEFINED)


class Claim(NamedTuple):
    kind: ClaimKind
    term: str
    detail: str = ""
    may_be_product: bool = False
    """Such a name stands in prose, so it counts only if the code defined it."""


def claims_of(memory: Memory) -> tuple[Claim, ...]:
    """Lists a memory's claims. An account of the past has none, since no change makes it wrong."""
    if memory.type in _OF_THE_PAST:
        return ()
    text = _text_of(memory)
    if not (memory.anchors or memory.contract or _MAY_NAME_CODE.search(text)):
        return ()
    return _claims(text, memory.contract or "")


def unsure_claims(memory: Memory) -> set[tuple[ClaimKind, str]]:
    """Gives the kind and term of each claim that the memory may have meant to end.

    Those are all of a record's context, and what a sentence about removing or replacing names.
    """
    found: list[Claim] = []
    body, level, lead = _text_of(memory), "", ""
    for block in blocks(body):
        text = body[block.start : block.end]
        if block.is_heading and label_of(block.text) is Label.CONTEXT:
            level = block.kind
        elif block.is_heading and block.kind <= level:
            level = ""
        elif level:
            found += _claims(text, "")
        for sentence in sentences(text):
            if _OF_AN_END.search(f"{lead} {sentence}" if block.kind == "item" else sentence):
                found += (c for c in _claims(sentence, "") if c.kind in _NAMING)
        if block.kind != "item" and text.strip():
            lead = text if text.rstrip().endswith(":") else ""
    return {(claim.kind, claim.term) for claim in found}


def is_key(name: str) -> bool:
    """Says whether a name is a flag or a setting, such as `max-pool-size` or `server.port`."""
    return bool(_KEY.fullmatch(name))


def without_disowned(sentence: str) -> str:
    """Leaves out what a sentence forbids, or names only as a contrast."""
    return _DISOWNED.sub(" ", sentence)


def is_distinct(name: str) -> bool:
    return len(name) > 3 and bool(_DISTINCT.search(name))


def scales_of(unit: str) -> tuple[float, ...]:
    """Gives the factors by which code may scale a unit, and none for a word that is no unit."""
    return next((found for names, found in _SCALES.items() if re.fullmatch(names, unit)), ())


def _text_of(memory: Memory) -> str:
    title = without_stale_tag(memory.title) if memory.has_own_title else ""
    return "\n\n".join([title, memory.stated_summary, memory.body[:MAX_CHARACTERS]])


@lru_cache(maxsize=16_384)
def _claims(text: str, contract: str) -> tuple[Claim, ...]:
    prose = without_comments(CITATION.sub("", without_link_targets(without_code(text))))
    # A contract is code, where an address may be a default value.
    clauses = [part for one in sentences(contract) for part in one.split("; ")]
    clauses += [part for one in sentences(prose) for part in _CLAUSE_END.split(one)]
    found = (c for clause in clauses for c in _in_sentence(without_disowned(_spaced(clause))))
    return tuple(dict.fromkeys(found))[:MAX_CLAIMS]


def _spaced(clause: str) -> str:
    """Parts names and numbers from the words of an unspaced script, and gives units in English."""
    return _JOINT.sub(
        lambda found: f" {found.lastgroup} " if found.lastgroup else found[0] or " ",
        one_line(clause),
    )


def _in_sentence(sentence: str) -> Iterator[Claim]:
    names: list[tuple[int, str]] = []
    values: list[tuple[int, str]] = []
    for piece in _PIECE.finditer(sentence):
        code, bare, value = piece["code"], piece["bare"], None
        if piece["number"]:
            number, word = piece["number"].replace(",", ""), (piece["unit"] or "").lower()
            unit = word if scales_of(word) else ""
            found, value = [Claim(ClaimKind.NUMBER, number, unit)], f"{number} {unit}"
        elif piece["quoted"]:
            found, value = [*_in_string(piece["quoted"])], f'"{piece["quoted"]}"'
        else:
            text = (code or bare.rstrip(".-")).strip()
            is_code = code or "(" in text
            found = [*(_in_code(text) if is_code else _in_bare_word(text, piece.start() == 0))]
            is_number = text.removeprefix("-")[:1].isdigit()
            is_literal = is_number or text.lower() in CONSTANTS or _STRING.fullmatch(text)
            value = text if is_literal else None
        yield from found
        if value:
            values.append((piece.start(), value.strip()))
        if found and found[-1].kind in (ClaimKind.NAME, ClaimKind.WORD):
            names.append((piece.end(), found[-1].term))
        if code and is_key(code):  # A nested setting is written under its last part.
            names += [(piece.end(), key) for key in (code, code.rpartition(".")[2]) if is_key(key)]
    yield from _closed_lists(sentence)
    for end, name in names:
        yield from (Claim(ClaimKind.VALUE, name, v) for at, v in values if abs(at - end) < _NEAR)


def _closed_lists(sentence: str) -> Iterator[Claim]:
    """Yields the lists that the sentence calls complete, or whose members it counts."""
    plain = re.sub("[`'\"]", "", sentence)
    for choices in _CHOICES.finditer(plain):
        members = re.split(r",? (?:or|and) |, ", choices[0])
        spelled = " ".join(members)
        counts = {str(len(members)), *_COUNTS[len(members) - 2 : len(members) - 1]}
        if _EXCLUSIVE.search(plain):
            yield Claim(ClaimKind.ONLY, spelled.lower())
        if counts.intersection(_COUNTED.findall(plain[: choices.start()][-80:].lower())):
            yield Claim(ClaimKind.ONLY, spelled.lower(), spelled)


def _in_bare_word(word: str, is_first: bool) -> Iterator[Claim]:
    """Yields the claims of a word outside backticks, unless it is an ordinary word."""
    if word.startswith("--") or (_PROPER.fullmatch(word) and (word.isupper() or not is_first)):
        yield Claim(ClaimKind.PHRASE, word)
    elif standard := _STANDARD.fullmatch(word):
        yield Claim(ClaimKind.PHRASE, standard[1] or word, word)
    elif is_distinct(word) and _LIKE_A_PRODUCT.fullmatch(word):
        yield Claim(ClaimKind.NAME, word, may_be_product=True)
    elif "/" in word or "." in word or is_distinct(word):
        sure = (ClaimKind.PATH, ClaimKind.DEFINED)
        yield from (c for c in _in_code(word) if c.kind in sure or is_distinct(c.term))


def _in_code(code: str) -> Iterator[Claim]:
    if path := _PATH.fullmatch(code):
        yield Claim(ClaimKind.PATH, path[1].rstrip("/"))
    if _PHRASE.fullmatch(code):
        yield Claim(ClaimKind.PHRASE, code)
    if path and "/" in path[1]:
        code = code[path.end(1) :]
    for string in _STRING.finditer(code):
        yield from _in_string(string[1] or string[2] or "")
    for name, value in _ASSIGNED.findall(code):
        if not value.isidentifier() or value.lower() in CONSTANTS:
            yield Claim(ClaimKind.VALUE, name, value)
    if setting := _KEY_AND_VALUE.fullmatch(code):
        yield Claim(ClaimKind.VALUE, setting[1], setting[2])
    for name, arguments in _CALL.findall(code):
        if parameters := _parameters(arguments):
            yield Claim(ClaimKind.TAKES, name, parameters)
            yield Claim(ClaimKind.NEEDS_ONLY, name, parameters)
    if re.fullmatch(r"\d[\d_.]*", code):
        yield Claim(ClaimKind.NUMBER, code)
    yield from _names(code)


def _names(code: str) -> Iterator[Claim]:
    subject = code.partition("(")[0].lstrip(".@")
    for dotted in _DOTTED.findall(_STRING.sub(" ", code)):
        parts = [part for part in re.findall(r"[\w$]+", dotted) if part != "prototype"]
        if len(parts) > 1 and parts[-2][0].isupper():
            yield Claim(ClaimKind.DEFINED, ".".join(parts[-2:]))
        for name in parts:
            if len(name) > 2 and name.lower() not in _NO_NAMES:
                is_name = is_distinct(name) or dotted == subject
                yield Claim(ClaimKind.NAME if is_name else ClaimKind.WORD, name)


def _in_string(text: str) -> Iterator[Claim]:
    if re.search(r"\w{3}", text):
        yield Claim(ClaimKind.PHRASE, text.strip(" .…"))


def _parameters(arguments: str) -> str:
    """Lists the parameters if the arguments read as a signature. Literals name nothing."""
    while (flatter := _BRACKETED.sub("", arguments)) != arguments:
        arguments = flatter
    found = (_ARGUMENT.fullmatch(argument) for argument in arguments.split(","))
    named = (one for one in found if one and one[1].lower() not in _NO_NAMES)
    return " ".join(one[1].lstrip("$") + ("=" if "=" in one[0] else "") for one in named)
