"""Knows the words by which instructions forbid or require. They rank a point, and drop no text."""

import re
from collections.abc import Sequence

from engram_md.lazy_regex import lazy_regex
from engram_md.prose import without_code

FORBIDS_IN_OTHER_LANGUAGES = (
    r"\b(?:nunca|jamás|jamais|niemals|verboten|prohibid[oa]s?|proibid[oa]s?|interdite?s?|vietato"
    r"|никогда|нельзя|запрещ\w+)\b|禁止|严禁|不要(?!な)|不得|しないこと|금지"
)
_OBLIGES = lazy_regex(
    r"\b(?:must|mustn['’]t|shall|should|shouldn['’]t|do not|don['’]t|never|may not|forbidden"
    r"|prohibited|banned|disallowed|mandatory|off[- ]limits|under no circumstances"
    r"|not (?:allowed|permitted|acceptable)|(?:is|are) required|you (?:need|have) to"
    r"|obligatori[oa]|obrigatóri[oa]|obligatoire|обязательно)\b"
    rf"|必须|必須|必ず|반드시|[❌🚫⛔]|{FORBIDS_IN_OTHER_LANGUAGES}",
    re.I,
)
_COMMANDS = lazy_regex(
    r"(?:^[^\w\n]{0,9}|[.!:;,] )(?:please )?(?:always|avoid|prefer|only|no|use|run|keep|write|add"
    r"|follow|ensure|make sure|put|check|ask|update|include|remove|remember|leave|treat|reject"
    r"|require|refuse|stop|validate|handle)\b(?![-:])",
    re.I | re.M,
)
_BINDING_LABEL = lazy_regex(
    r"\b(?:always|avoid\w*|reject\w*|refuse|require[ds]?|prefer|ask|not|no|dont|don['’]?ts|dos"
    r"|prohibitions?|anti-?patterns?|bad|wrong|mistakes|deprecated|discouraged|unsafe"
    r"|pitfalls|out of scope|nicht)\b"
    r"|^\W*do\W*$",
    re.I,
)
_RULE_HEADING = lazy_regex(
    r"\b(?:rules?|conventions?|guidelines?|style|polic(?:y|ies)|constraints|restrictions"
    r"|guardrails|non-negotiables?|standards)\b",
    re.I,
)
_CODE = lazy_regex(r"`[^`\n]*`")


def binds(label: str) -> bool:
    """Says whether a heading or lead-in forbids or requires what is below it."""
    words = _prose(label)
    return bool(_OBLIGES.search(words) or _BINDING_LABEL.search(words))


def is_rule(labels: Sequence[str], text: str) -> bool:
    prose = _prose(text)
    return bool(
        _OBLIGES.search(prose)
        or _COMMANDS.search(prose)
        or any(binds(label) or _RULE_HEADING.search(label) for label in labels)
    )


def _prose(markdown: str) -> str:
    prose = _CODE.sub("code", without_code(markdown))
    return prose.replace("*", "").replace("_", " ")
