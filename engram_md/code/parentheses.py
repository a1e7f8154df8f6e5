"""Removes the parentheses and trailing commas that a formatter may add or take away."""

from dataclasses import dataclass
from functools import cache

from engram_md.code.grammars import JS_FAMILY
from engram_md.code.scanner import CLOSE, OPEN

OPENERS = frozenset({b"(", b"[", b"{", OPEN})
CLOSERS = frozenset({b")", b"]", b"}", CLOSE})
FOR_IN = b"for-in"
"""It stands for the `in` of Python's `for`, which is no comparison."""

# How tightly a token binds. The levels of operators lie between these.
_LIST, _UNKNOWN, _ASSIGNMENT, _PREFIX, _POWER, _OPERAND = 0, 1, 2, 20, 21, 22
_ASSIGNMENTS = "= += -= *= /= %= &= |= ^= <<= >>= >>>= **= //= &&= ||= ??= := =>"
# From loose to tight, with a comma between two levels.
_C_ORDER = "? :, ??, ||, &&, |, ^, &, == != === !==, < > <= >= instanceof, << >> >>>, + -, * / %"
_ORDERS = {
    "go": "||, &&, == != < > <= >=, + - | ^, * / % << >> &",
    "python": "lambda :, if else, or, and, not, in is == != < > <= >=, |, ^, &, << >>, + -, "
    "* / // % @",
    "ruby": "? :, ||, &&, == != === <=>, < > <= >=, | ^, &, << >>, + -, * / %",
    "rust": "||, &&, == != < > <= >=, |, ^, &, << >>, + -, * / %, as",
    **dict.fromkeys(JS_FAMILY, _C_ORDER.replace("instanceof", "instanceof in as satisfies")),
}
_LEADING_WORDS = {
    "go": "if for switch case return",
    "python": "if elif while for assert del with import return yield raise except ->",
    "rust": "if while match return",
    **dict.fromkeys(JS_FAMILY, "return throw case default else ..."),
}
_PREFIX_WORDS = {
    "python": "await",
    **dict.fromkeys(JS_FAMILY, "await typeof void delete"),
}
_BEFORE_A_BARE_TUPLE = frozenset(b"; = return yield for for-in del with import".split())
_AFTER_A_BARE_TUPLE = frozenset(b"; = : for-in".split())
_AFTER_A_TRAILING_COMMA = CLOSERS | {b">", b">>", b"|", b";"}


@dataclass(frozen=True)
class _Operators:
    levels: dict[bytes, int]
    leading_words: frozenset[bytes]
    """A whole expression follows each of these."""
    members: frozenset[bytes]
    has_new: bool


@dataclass
class _Group:
    start: int
    before: int | None
    """This is the level of the operator on the group's left, or None in a call or an index."""
    loosest: int = _OPERAND
    commas: int = 0


def is_word(token: bytes) -> bool:
    """Says whether a token is a word, a number or a string."""
    first = token[:1]
    return first.isalnum() or first in (b"_", b"$", b'"') or first >= b"\x80"


def without_needless_punctuation(tokens: list[bytes], language: str) -> list[bytes]:
    """Parentheses are needless where all that is inside binds tighter than what is beside them."""
    operators = _operators(language)
    padded = [b";", *tokens, b";"]
    stack = [_Group(0, None)]
    left: int | None = _LIST  # None after an operand.
    for index, token in enumerate(tokens, 1):
        if token in OPENERS:
            stack.append(_Group(index, left))
            left = _LIST
        elif token in CLOSERS and len(stack) > 1:
            group = stack.pop()
            if token == b")" and _is_needless(group, padded, index, language, len(stack) == 1):
                stack[-1].loosest = min(stack[-1].loosest, group.loosest)
                padded[group.start] = padded[index] = b""
            left = None
        elif token == b"," and _is_trailing(stack[-1], padded, index, language):
            padded[index] = b""
        else:
            level, left = _levels(token, tokens[index - 2], left, operators)
            stack[-1].loosest = min(stack[-1].loosest, level)
            stack[-1].commas += token == b","
    return [token for token in padded[1:-1] if token]


def _levels(
    token: bytes, previous: bytes, left: int | None, operators: _Operators
) -> tuple[int, int | None]:
    """Says how tightly the token holds its group together, and how tightly what follows it."""
    if token in operators.members or (previous in operators.members and is_word(token)):
        return _OPERAND, None
    if token in (b",", b";", FOR_IN):
        return _LIST, _LIST
    level = operators.levels.get(token)
    if token in operators.leading_words and (level is None or left is not None):
        return _LIST, _LIST
    if left is not None and token in (b"-", b"+", b"!", b"~", b"*", b"&"):
        # Python's `*a` and Rust's `&mut a` are more than a sign.
        return _UNKNOWN if token in (b"*", b"&") else _PREFIX, _PREFIX
    if level is not None:
        return level, level
    if token == b"new" and operators.has_new:
        return _PREFIX, _POWER
    if token == b"!" or (is_word(token) and left is not None):
        return _OPERAND, None
    return _UNKNOWN, None


def _is_needless(group: _Group, tokens: list[bytes], end: int, language: str, is_top: bool) -> bool:
    if tokens[group.start] != b"(":
        return False
    before, after = tokens[group.start - 1], tokens[end + 1]
    if end == group.start + 1:
        return _is_optional_call(tokens, group.start)
    if group.before is None:
        return before == b"async" and after == b"=>" and group.loosest == _OPERAND
    if language == "python" and is_top and group.commas:
        return before in _BEFORE_A_BARE_TUPLE and after in _AFTER_A_BARE_TUPLE
    if before == b"=>" and tokens[group.start + 1] == b"{":
        return False
    right = _level_on_the_right(after, language)
    if before.endswith(b">") and before != b"=>" and right > group.before:
        return False  # It may be a call, as in `f<T>(a).b`.
    return _binds_tighter(group.loosest, group.before, right, language)


def _binds_tighter(inner: int, left: int, right: int, language: str) -> bool:
    levels = _operators(language).levels
    from_the_right = (_ASSIGNMENT, _PREFIX, _POWER, levels.get(b"?"), levels.get(b"else"))
    if inner == _OPERAND:
        return True
    if inner in from_the_right:
        return left <= inner > right
    if inner <= _UNKNOWN or (language == "python" and inner == levels[b"=="]):
        return left < inner > right
    return left < inner >= right


def _level_on_the_right(token: bytes, language: str) -> int:
    if token in CLOSERS or token in (b",", b";", b":", b"{", b"for", FOR_IN):
        return _LIST
    level = _operators(language).levels.get(b"in" if token == b"not" else token)
    if language in ("go", *JS_FAMILY) and is_word(token) and level in (None, _PREFIX):
        return _LIST  # It starts the next statement.
    return level or _OPERAND


def _is_optional_call(tokens: list[bytes], start: int) -> bool:
    """Finds the empty parentheses of `new A()` and of `class A():`."""
    return tokens[start - 2] in (b"new", b"class") and tokens[start + 2] not in (b".", b"[", b"(")


def _is_trailing(group: _Group, tokens: list[bytes], index: int, language: str) -> bool:
    before, after = tokens[index - 1], tokens[index + 1]
    if language == "rust" and (before == b"}" or after == b"{"):
        return after != b")" or group.before is None or bool(group.commas)
    if after not in _AFTER_A_TRAILING_COMMA or before in (b",", b"["):
        return False
    if group.commas or language not in ("python", "rust"):
        return True
    # One comma makes a tuple of `(a,)` and of the index in `a[b,]`.
    if after == b")":
        return group.before is None or tokens[group.start - 1] in (b"import", b"with", b">")
    return language == "rust" or after == b"}" or (after == b"]" and group.before is not None)


@cache
def _operators(language: str) -> _Operators:
    order = [_ASSIGNMENTS, *_ORDERS.get(language, _C_ORDER).split(", ")]
    levels = {
        sign: level
        for level, signs in enumerate(order, _ASSIGNMENT)
        for sign in signs.encode().split()
    }
    levels |= dict.fromkeys(_PREFIX_WORDS.get(language, "").encode().split(), _PREFIX)
    levels[b"**"] = _POWER
    members = b"-> ?-> :: \\" if language == "php" else b". ?. ::"
    leading_words = _LEADING_WORDS.get(language, "return throw").encode()
    has_new = language in ("c_sharp", "java", "php", *JS_FAMILY)
    return _Operators(levels, frozenset(leading_words.split()), frozenset(members.split()), has_new)
