"""Finds credentials and `<private>` spans, so that they are never stored, shown or sent."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

MASK = "[REDACTED]"
_HINTS = ("pass", "pwd", "secret", "token", "key")
_NAME = (
    r"(?i:pass(?:word|wd|phrase)|(?<=_)pass|(?<![a-z])pwd|secret(?:_key_base)?|token"
    r"|(?:api|access|account|private|secret|signing|encryption)[_ -]?key)"
)
_ASSIGNED = r"[\"'`*]{0,2}[ \t]{0,20}[:=]\*{0,2}[ \t]{0,20}"
_MIXED = (
    r"(?=[^\s\"'`]{0,200}\d)(?=[^\s\"'`]{0,200}[A-Za-z])"
    r"[^\s\"'`,;()\[\]{}<>]{7,}[^\s\"'`,;()\[\]{}<>.]"
)
# Each rule is a kind, substrings that make it worth running, and a pattern. Where a pattern
# has a group named `s`, that group is the secret.
_RULES = (
    (
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?:(?!-----)(?s:.)){0,20000}+-----END [A-Z ]{0,50}-----|(?:\s+[\w+/=]{16,})+)",
    ),
    ("password in a URL", ("://",), r"://[^\s/:@]{0,200}:(?P<s>[^\s/]{1,200})@(?=[\w\[])"),
    ("password in a URL", ("://",), r"://[\w.-]{0,99}:(?!\d+[/\"'`,)])(?P<s>[^\s:]{1,200})@(?=\w)"),
    ("AWS key", ("akia", "asia"), r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("GitHub token", ("gh", "github_pat_"), r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    ("GitLab token", ("glpat-",), r"\bglpat-[\w-]{20,}"),
    ("Slack token", ("xox", "xapp-"), r"\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    ("Slack webhook", ("hooks.slack",), r"hooks\.slack\.com/services/(?P<s>T[\w/]{20,})"),
    ("API key", ("sk-",), r"(?<![\w-])sk-(?=[\w-]{0,200}[A-Z\d]\w{11})[\w-]{20,}"),
    ("API key", ("_live_", "_test_"), r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("API key", ("aiza",), r"\bAIza[\w-]{35}"),
    ("API key", ("sg.",), r"\bSG\.[\w-]{20,}\.[\w-]{20,}"),
    ("token", ("hf_", "npm_"), r"\b(?:hf|npm)_[A-Za-z0-9]{30,}"),
    ("token", ("pypi-",), r"\bpypi-AgE[\w-]{40,}"),
    ("token", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    (
        "token",
        ("bearer ", "basic "),
        r"(?i:\bbearer|authorization: basic) (?P<s>(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{16,})",
    ),
    ("token in a URL", ("://",), r"://(?P<s>(?=[\w-]{0,99}\d)[\w-]{20,100})@(?=\w)"),
    ("password", ("curl ",), r"\bcurl [^\n]{0,300}?(?:-u|--user) [\"']?[\w.@-]+:(?P<s>[^\s\"']+)"),
    # A bare value must mix letters and digits, so that `token: refreshed hourly` is left alone.
    ("credential", _HINTS, rf"{_NAME}{_ASSIGNED}[\"'`]?(?P<s>{_MIXED})(?![\w(\[])"),
    ("credential", _HINTS, rf"{_NAME} is [\"'`]?(?P<s>(?!\w+-){_MIXED})(?![\w(\[])"),
    ("credential", _HINTS, rf"{_NAME}[\"']? {{0,20}}= {{0,3}}([\"'])(?P<s>[^\s\"']{{8,200}})\1"),
    ("password", ("passw",), r"(?i:passw(?:or)?d)=(?P<s>[^\s\"'`,;&()\[\]]{6,200}+)(?![(\[])"),
)
# Variables, templates, paths and the names of algorithms.
_PLACEHOLDER = re.compile(
    r"\$\{.*|\$\(.*|\$[A-Z_][A-Z_\d]*|\{.*\}|<.*>|%\w*%|%(\(\w+\))?s|\[REDACTED\]|[*x.…]+"
    r"|[A-Z]+(_[A-Z\d]+)+|(~|\.\.?|/(etc|run|var|home))/[\w./-]+|[a-z]+([._][a-z]+)*[._](pass|pw)[a-z]*"
    r"|(?i:pass(word)?|secret|(os|process|self|settings|config)\..*"
    r"|(sha|aes|rsa|[her]s|ed|argon|pbkdf|oauth|base|uuidv?|utf)-?\d+(id|-[a-z\d-]{1,12})?)"
)
_PRIVATE_TAG = re.compile(
    r"(?<!`)<(/?)private(?:\s+\w+=[^<>]{0,200})?\s*>|<(/?)private>(?!`)", re.IGNORECASE
)


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """In order, with overlapping finds joined."""
    merged: list[Secret] = []
    for secret in sorted(_candidates(text), key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged


def mask(text: str) -> str:
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join([*pieces, text[position:]])


def mask_value(key: str, value: str) -> str:
    """A value of front matter, whose key may be all that marks it as a secret."""
    lead = f"{key}: "
    masked = mask(lead + value)
    return masked[len(lead) :] if masked.startswith(lead) else mask(value)


def _candidates(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    if "<private" in lowered:
        yield from _private_spans(text)
    for kind, hints, pattern in _RULES:
        if any(hint in lowered for hint in hints):
            for found in _compiled(pattern).finditer(text):
                group = "s" if "s" in found.re.groupindex else 0
                if not _PLACEHOLDER.fullmatch(found[group]):
                    yield Secret(kind, *found.span(group))


def _private_spans(text: str) -> Iterator[Secret]:
    """Spans nest, and one that is never closed runs to the end."""
    depth = start = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not (tag[1] or tag[2]):
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Secret("private span", start, tag.end())
    if depth:
        yield Secret("private span", start, len(text))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    # ASCII word boundaries, so that a key directly after CJK text is found.
    return re.compile(pattern, re.ASCII)
