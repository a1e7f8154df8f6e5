"""Reads a field's value from what people type."""

import re
from datetime import datetime

from engram_md.memory.dates import parse_date
from engram_md.memory.model import DEFAULT_TYPE, Relation, Status, Value, canonical_type

MAX_KEPT = 100
"""`not_secret` may have only this many values, since each is compared with every find."""
_RETIRED_WORDS = {
    "superseded": Status.SUPERSEDED,
    "superceded": Status.SUPERSEDED,
    "decayed": Status.DECAYED,
    "expired": Status.EXPIRED,
    "retracted": Status.RETRACTED,
    "rejected": Status.RETRACTED,
    "deprecated": Status.RETRACTED,
}
_SHARE_WORDS = {"high": 0.8, "medium": 0.5, "low": 0.2}
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)


def read_text(value: Value) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text, not a list or mapping")
    return value.strip()


def read_line(value: Value) -> str:
    return " ".join(read_text(value).split())


def read_single(value: Value) -> str:
    """Reads text, which Obsidian may have put in a list of one and made a `[[link]]`."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0] or ""
    text = read_text(value)
    link = re.fullmatch(r"\[\[(?:[^\[\]]*[|/])?([^\[\]|/]+)\]\]", text)
    return link[1].strip() if link else text


def without_struck(text: str) -> str:
    return re.sub(r"~~+[^~]*~~+|<(s|del|strike)>[^<]*</\1>", " ", text)


def read_items(value: Value) -> tuple[str, ...]:
    """Reads a list, in which one string is one item."""
    if not isinstance(value, list):
        value = [value]
    items: list[str] = []
    for item in value:
        if isinstance(item, list):  # An unquoted [[link]] is a nested list to YAML.
            items += read_items(item)
        elif item is not None:
            items.append(read_text(item))
    return tuple(dict.fromkeys(filter(None, items)))


def read_phrases(value: Value) -> str:
    """Reads text, or a list of texts, as one line."""
    return read_line("; ".join(read_items(value)))


def read_kept(value: Value) -> tuple[str, ...]:
    if len(items := read_items(value)) > MAX_KEPT:
        raise ValueError(f"expected at most {MAX_KEPT} values")
    return items


def read_list(value: Value) -> tuple[str, ...]:
    """Reads a list, or one string of items between commas or semicolons, outside braces."""
    return split_list(value, "[{},;]") if isinstance(value, str) else read_items(value)


def split_list(text: str, marks: str) -> tuple[str, ...]:
    """`marks` matches the separators, and the brackets within which they part nothing."""
    items: list[Value] = []
    depth, end = 0, len(text)
    for mark in reversed([*re.finditer(marks, text)]):
        if mark[0] in ")]}":
            depth += 1
        elif mark[0] in "([{":
            depth = max(depth - 1, 0)
        elif not depth:
            items.append(text[mark.end() : end])
            end = mark.start()
    return read_items([text[:end], *reversed(items)])


def read_commands(value: Value) -> tuple[str, ...]:
    """Reads a flat list of one-line texts, or one such text. A `[[link]]` is no command."""
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item or "", str) or re.search(r"\n|^\[\[\S", str(item).strip()):
            raise ValueError("expected the first words of commands, such as 'pip install'")
    return read_list(value)


def read_tags(value: Value) -> tuple[str, ...]:
    if isinstance(value, str):
        value = re.sub(r"\s+#", ",", value)
    return read_items([tag.removeprefix("#") for tag in read_list(value)])


def read_ids(value: Value) -> tuple[str, ...]:
    return tuple(map(bare_id, read_list(value)))


def bare_id(reference: str) -> str:
    """Turns `[mem:ID]`, `mem:ID` and `[[ID]]` into `ID`."""
    return reference.strip().strip("[]").removeprefix("mem:").strip()


def read_share(value: Value) -> float:
    text = read_text(value).lower()
    if text in _SHARE_WORDS:
        return _SHARE_WORDS[text]
    found = re.fullmatch(r"\+?(\d+[.,]?\d*(?:e[+-]?\d{1,2})?|[.,]\d+)\s*(%?)", text)
    if found:
        number = float(found[1].replace(",", "."))
        return number / 100 if found[2] else number
    raise ValueError("expected a number from 0 to 1")


def read_confidence(value: Value) -> float:
    if (share := read_share(value)) > 1:
        raise ValueError("expected a number from 0 to 1")
    return share


def read_importance(value: Value) -> float:
    if (share := read_share(value)) > 10:
        raise ValueError("expected a number from 0 to 1, or tenths up to 10")
    return share / 10 if share > 1 else share


def read_count(value: Value) -> int:
    text = read_text(value)
    if not re.fullmatch(r"\d{1,15}(\.0+)?|\d{1,3}([, _]\d{3}){1,4}", text):
        raise ValueError("expected a whole number, 0 or more")
    return int(re.sub(r"\.0+$|\D", "", text))


def read_boolean(value: Value) -> bool:
    try:
        return _BOOLEANS[read_text(value).lower()]
    except KeyError:
        raise ValueError("expected true or false") from None


def read_status(value: Value) -> Status:
    word = re.search(r"[a-z]+", without_struck(read_single(value)).lower())
    return _RETIRED_WORDS.get(word[0] if word else "", Status.ACTIVE)


def read_relations(value: Value) -> tuple[Relation, ...]:
    """Reads `[uses ID]`, `{uses: [ID]}` or `[{type: uses, target: ID}]`."""
    if isinstance(value, list):
        return tuple(relation for item in value if item for relation in read_relations(item))
    if isinstance(value, dict):
        if target := value.get("target") or value.get("to"):
            value = {read_text(value.get("type") or value.get("relation") or "related"): target}
        return tuple(Relation(name, to) for name, ids in value.items() for to in read_ids(ids))
    pairs = [re.fullmatch(r"([^\s:]+)[\s:]+(.+)", item) for item in read_list(value)]
    if not all(pairs):
        raise ValueError("expected a relation and an id, such as 'uses k3f9a2qd'")
    return tuple(Relation(pair[1], bare_id(pair[2])) for pair in pairs if pair)


def read_type(value: Value) -> str:
    return canonical_type(read_line(read_single(value))) or DEFAULT_TYPE


def read_date(value: Value) -> datetime:
    return parse_date(read_single(value))
