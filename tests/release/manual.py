"""Keeps, of all that a release had in Python, what its reference page showed."""

import re

# Programs make these. Every other class is only returned, so its constructor is not pinned.
_INPUTS = ("Approval", "Caller", "Draft", "Filters", "Meeting", "Summary", "Verdict")
_OF_EVERY_RESULT = ("text", "to_json")
_OF_A_SEQUENCE = ("is Sequence", "__len__", "__getitem__", "__iter__")


def shown(subjects, page):
    sections = dict(re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", page, re.M | re.S))
    kept = {"engram_md": dict.fromkeys(sections, "")}
    for subject, facts in subjects.items():
        name, _, member = subject.removesuffix("()").partition(".")
        if name not in sections:
            continue
        named = {*re.findall(r"(?:`|^### )(\w+)", sections[name], re.M), *_OF_EVERY_RESULT}
        if subject == name:
            unshown = {fact for fact, value in facts.items() if value == "attribute"} - named
            if "A sequence" not in sections[name]:
                unshown.update(_OF_A_SEQUENCE)
            kept[subject] = {fact: value for fact, value in facts.items() if fact not in unshown}
        elif member in named or (not member and (name in _INPUTS or name.islower())):
            kept[subject] = facts
    return kept
