"""Says whether two texts are one statement, written in two ways.

This test lets a memory be retired or a candidate be dropped, so the burden is on sameness: every
word, sign and number must match, in order, but for the spellings that are named here. There are no
synonyms and no stems, since "test" is not "tests" and "is" is not "was". What this module does not
understand, in any language, is a difference.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from engram_md.prose import fenced_lines, sentence_spans

_ARTICLES = ("a", "an", "the")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELT_OUT = {
    "can't": "cannot",
    "won't": "will not",
    "shan't": "shall not",
    "i'm": "I am",
    **{word: str(n) for n, word in enumerate(_NUMBERS.split())},
}
_ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'s": "is"}
_CONTRACTION = re.compile(
    r"(do|does|did|is|are|was|were|has|have|had|must|should|would|could|need)(n't)"
    r"|(i|we|you|they|it)('re|'ve|'ll)|(it|that|there)('s)"
)
# Only after a number. `m`, `M` and `b` are left out: each has several meanings.
_UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        "ms millisecond milliseconds", "s sec secs second seconds", "min mins minute minutes",
        "h hr hrs hour hours", "% percent", "KB kilobytes", "MB megabytes", "GB gigabytes",
        "TB terabytes", "KiB", "MiB", "GiB", "px pixels",
    )
    for spelling in spellings.split()
}  # fmt: skip
_QUANTITY = re.compile(r"(\d+(?:\.\d+)?)([A-Za-z]+|%)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,000)+")
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_MARKER = re.compile(r"(?:[-*+>]|\d{1,9}[.)]|#{1,6}) +|(?=[|<])|(?=[-=]+$)")
_LITERAL = r"""(?P<ticks>`{1,4})[^`]+(?P=ticks)|"[^"]{0,500}"|(?<!\w)'[^']{0,500}'(?!\w)"""
_EMPHASIS = re.compile(
    rf"{_LITERAL}|(?<![^\s(])(?P<mark>\*{{1,3}}|_{{1,2}})"
    r"(?P<stressed>[^\W_][^*_]{0,500}?(?<=[\w.:!`]))(?P=mark)(?=[.,;:!?)]*(?:\s|$))"
)
_CHUNK = re.compile(rf"(?:{_LITERAL}|\S)+")
_CODE_SPAN = re.compile(r"(`+)([^`]+)\1")
_CLOSING = ".,;:!?)。"
_STOP, _BULLET, _PARAGRAPH = ".", "\n-", "\n\n"
_MOST_DIFFED_WORDS = 3000  # difflib is quadratic at worst.


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_STRESSED = _set("always never not must should only do does before after every cannot")
"""Capitals on these are emphasis. On `ON`, `ALL` or `IT` they may be a name."""


_ENGLISH = _STRESSED - {"do"} | _set(
    "the is are be to of for with and from that when if each it we use uses has have at by"
)


GRAMMAR_WORDS = (_ENGLISH - {"use", "uses"}) | _set(
    """all any some none no or but nor in on off into over under above below until unless while
    without except than as can may might will would could was were more less most least"""
)


# "few" is not "a few", nor "next Friday" "the next Friday". In "a or b", "a" is a name.
_KEEPS_ITS_ARTICLE = GRAMMAR_WORDS | _set("few little number next last second question")


_JOINING = _set("and or but so because")


# "Do not stop, and retry" is not "Do not stop and retry".
_SCOPING = _set("not no never cannot nor without avoid only if when unless except until")


class Word(NamedTuple):
    text: str
    literal: str = ""
    """This is the code or quotation that the word is part of, where every character counts."""
    article: str = ""
    """This is the article before the word: `a`, `the` or none."""
    opens: bool = False
    """This says whether the word starts a sentence."""


class Wording:
    """Holds a text without the differences that cannot change its meaning."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = _words(unicodedata.normalize("NFC", text))
        self.key = tuple(word.text.lower() for word in self.words)
        """Texts that say the same have equal keys, as do a few that only `matches` tells apart."""

    def matches(self, other: "Wording") -> bool:
        if self.key != other.key:
            return False
        pairs = [pair for pair in zip(self.words, other.words, strict=True) if pair[0] != pair[1]]
        is_english = not _ENGLISH.isdisjoint(self.key)
        recased = {(one.text, two.text) for one, two in pairs if one.text != two.text}
        return not any((two, one) in recased for one, two in recased) and all(
            _same_case(one, two)
            and _same_article(one.article, two.article, is_english)
            and (one.literal == two.literal or not (one.literal and two.literal))
            for one, two in pairs
        )


def say_the_same(one: str, other: str) -> bool:
    return one == other or Wording(one).matches(Wording(other))


def same_groups(texts: Sequence[str]) -> list[list[int]]:
    """Groups the positions of the texts that say the same, in order of appearance."""
    groups: list[list[int]] = []
    group_of: dict[str, list[int]] = {}
    by_key: dict[tuple[str, ...], list[list[Wording]]] = defaultdict(list)
    for n, text in enumerate(texts):
        if text not in group_of:
            wording = Wording(text)
            # Against every member: "use lock" matches both "use a lock" and "use the lock".
            peers = next((p for p in by_key[wording.key] if all(map(wording.matches, p))), None)
            if peers:
                group_of[text] = group_of[peers[0].text]
                peers.append(wording)
            else:
                groups.append(group_of.setdefault(text, []))
                by_key[wording.key].append([wording])
        group_of[text].append(n)
    return groups


def differences(one: str, other: str) -> list[tuple[str, str]]:
    """Lists each stretch of words that differs between two texts, as typed in each."""
    left, right = one.split(), other.split()
    start = next((n for n, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
    start = min(len(left), len(right)) if start is None else start
    left, right = (words[start : start + _MOST_DIFFED_WORDS] for words in (left, right))
    found = [
        (" ".join(left[a:b]), " ".join(right[c:d]))
        for change, a, b, c, d in SequenceMatcher(None, left, right).get_opcodes()
        if change != "equal"
    ]
    return [pair for pair in found if not say_the_same(*pair)] or found


def _same_case(one: Word, other: Word) -> bool:
    """Only the first word of a sentence may differ, since `Users` may be another table."""
    if one.text == other.text:
        return True
    if one.literal or other.literal or not one.text.replace("-", "").replace("'", "").isalpha():
        return False
    if not one.text[0].isalpha() or len(one.text) == 1:
        return False
    plain = {one.text.lower(), one.text.capitalize()}
    return (one.opens or other.opens) and {one.text, other.text} <= plain


def _same_article(one: str, other: str, is_english: bool) -> bool:
    """An article may be left out, but "a lock" is not "the lock".

    Outside English, "a" is no article.
    """
    return one == other or {one, other} == {"", "the"} or (is_english and "" in (one, other))


def _words(text: str) -> list[Word]:
    blocks = list(_blocks(text))
    if all(marker == _BULLET and content[:1].isalpha() for marker, content in blocks):
        blocks = [("", " ".join(_ended(content) for _, content in blocks))]
    words: list[Word] = []
    for marker, content in blocks:
        if marker is None:
            words.append(Word(content, literal=content or "\n"))
            continue
        if marker and (words or marker != _PARAGRAPH):
            words.append(Word(marker))
        prose = [word for sentence in _sentences(content) for word in _plain(sentence)]
        words += prose[:-1] if prose[-1:] == [Word(_STOP)] else prose
    return words


def _ended(item: str) -> str:
    return item if item.endswith(tuple(".:!?")) else item + _STOP


def _blocks(text: str) -> Iterator[tuple[str | None, str]]:
    """Gives each paragraph, item or heading, unwrapped, with its marker. A line of code has None.

    `prose.blocks` will not do: Markdown drops the indentation within a paragraph, which is all
    that tells two pieces of unfenced YAML or Python apart.
    """
    text = text.strip("\n")
    code, marker, hanging = fenced_lines(text), "", 0
    lines: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""]):
        content = line.strip()
        indent = line[: len(line) - len(line.lstrip())]
        is_code, found = number in code, _MARKER.match(content)
        if lines and content and not (is_code or found) and indent in ("", " " * hanging):
            lines.append(content)
            continue
        if lines:
            yield marker, " ".join(lines)
            lines = []
        if is_code or (content and indent and not found):
            yield None, line
        elif found:
            # "+" stays apart from "-": they may be the sides of a diff, or for and against.
            marker = f"\n{indent}{found[0].strip().replace('*', '-').replace(')', '.')}"
            lines, hanging = [content[found.end() :]], len(indent) + found.end()
            if content.startswith("#"):
                yield marker, lines.pop()
        elif content:
            marker, lines, hanging = _PARAGRAPH, [content], 0


def _without_emphasis(found: re.Match[str]) -> str:
    """`*test*` may be a glob and `__init__` a name, so one word needs two stars or no doubt."""
    text = found["stressed"]
    if text and (found["mark"].startswith("**") or " " in text or text.lower() in _STRESSED):
        return text
    return found[0]


def _sentences(prose: str) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    if not prose.isascii():
        prose = "`".join(
            part if n % 2 else part.translate(_STRAIGHT) for n, part in enumerate(prose.split("`"))
        )
    if "*" in prose or "_" in prose:
        prose = _EMPHASIS.sub(_without_emphasis, prose)
    ends = {start + len(prose[start:end].rstrip()) for start, end in sentence_spans(prose)}
    for found in _CHUNK.finditer(prose):
        if found[0].isalpha():
            sentence.append(Word(found[0]))
            continue
        sentence += _parts(found[0], is_last=found.end() == len(prose))
        if sentence[-1] in (Word(_STOP), Word("?")) and (
            found.end() in ends or found[0][-1] == ";"
        ):
            yield sentence
            sentence = []
    yield sentence


def _parts(chunk: str, is_last: bool) -> list[Word]:
    """Splits what stands between two spaces into a word and the punctuation after it."""
    core = chunk.rstrip(_CLOSING)
    if not core or not (core[-1].isalnum() or core[-1] in "`\"'%]("):
        return [Word(chunk, chunk)]  # As in `git add .` or `./...`
    marks = list(chunk[len(core) :])
    # After anything but a word, "!" and ";" may be code, as in `:q!`.
    is_prose = core.isalpha() or core.endswith("`")
    if marks == ["。"] or (is_prose and (marks == ["!"] or (marks == [";"] and not is_last))):
        marks = [_STOP]
    if span := _CODE_SPAN.fullmatch(core):
        # "Never use `any`" is not "Never use any".
        names = [core] if span[2].lower() in GRAMMAR_WORDS else span[2].split(" ")
        words = [Word(name, span[2]) for name in names]
    else:
        words = [Word(core, core if core[0] in "\"'" or "`" in core else "")]
    return words + [Word(mark) for mark in marks]


def _plain(sentence: list[Word]) -> Iterator[Word]:
    """Gives contractions, numbers and units one spelling, and puts each article on its word."""
    words = _with_never(list(_spelt_out(sentence)))
    lower = [word.text.lower() for word in words]
    has_idle_comma = _SCOPING.isdisjoint(lower) and sum(word in _JOINING for word in lower) == 1
    article, opens = "", True
    for word, following in zip(words, [*lower[1:], ""], strict=False):
        text = word.text.lower() if opens else word.text
        if word.literal:
            pass
        elif text == "," and has_idle_comma and following in _JOINING:
            continue
        elif text in _ARTICLES and not article and _takes_article(following):
            article = "the" if text == "the" else "a"
            continue
        yield Word(word.text, word.literal, article, opens) if article or opens else word
        article, opens = "", False


def _takes_article(word: str) -> bool:
    return word[:1].isalpha() and len(word) > 1 and word not in _KEEPS_ITS_ARTICLE


def _spelt_out(sentence: list[Word]) -> Iterator[Word]:
    previous, is_english = "", any(word.text in _ENGLISH for word in sentence)
    for n, word in enumerate(sentence):
        text, lower = word.text, word.text.lower()
        if word.literal:
            pass
        elif lower in _STRESSED:
            text = lower
        elif lower in _SPELT_OUT:
            text = _SPELT_OUT[lower]
        elif previous[:1].isdigit() and text in _UNITS:
            text = _UNITS[text]
        elif text.isalpha():
            pass
        elif (short := _CONTRACTION.fullmatch(lower)) and not _may_be_has(sentence[n : n + 3]):
            stem, ending = filter(None, short.groups())
            text = f"{'I' if stem == 'i' else stem} {_ENDINGS[ending]}"
        elif (quantity := _QUANTITY.fullmatch(text)) and quantity[2] in _UNITS:
            text = f"{quantity[1]} {_UNITS[quantity[2]]}"
        elif _THOUSANDS.fullmatch(text) and is_english:
            text = text.replace(",", "")  # In German that comma is a decimal point.
        if text == word.text:
            yield word
        else:
            yield from map(Word, text.split())
        previous = text


def _may_be_has(words: list[Word]) -> bool:
    """Says whether `'s` may stand for "has", as in "it's replaced the cache"."""
    return words[0].text.endswith("'s") and any(w.text.endswith(("ed", "en")) for w in words[1:])


def _with_never(words: list[Word]) -> list[Word]:
    found: list[Word] = []
    for word in words:
        found.append(word)
        if word.text == "ever" and found[-3:] == [Word("do"), Word("not"), Word("ever")]:
            found[-3:] = [Word("never")]
    return found
