import random

import pytest

from engram_md import prose
from engram_md.budget.quoting import quoted
from engram_md.compare.sameness import say_the_same
from engram_md.memory.mentions import named_files


@pytest.mark.parametrize(
    "expected",
    [
        ["Use a queue, e.g. Kafka.", "It scales!", "Why?"],
        ["ok.", "we use postgres"],
        ["Wait max. five seconds, etc. and retry.", "The port is 80.", "`TLS` is off."],
        ["Run `git add . && Make` or ``a` . B``.", 'He said "Stop."', "Then he left."],
        ["1. Build it.", "Steps: 1. Ship it."],
        ["Retries: 3.", "Do not raise it."],
    ],
)
def test_where_a_sentence_ends(expected):
    assert prose.sentences(" ".join(expected)) == expected


def test_cjk_stops_and_the_ends_of_blocks_need_no_space():
    assert prose.sentences("使う。「本当？」はい") == ["使う。", "「本当？」", "はい"]
    text = "# Title\nOne `tick\nwrapped\n\nNext\n- an` item\n2) another"
    expected = ["# Title", "One `tick\nwrapped", "Next", "- an` item", "2) another"]
    assert prose.sentences(text) == expected
    assert "".join(text[start:end] for start, end in prose.sentence_spans(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "~~~\n```\ncode.py\n~~~\nprose.py",
        "````md\n```\ncode.py\n```\n````\nprose.py",
        "- ```\n  code.py\n  ```\nprose.py",
        "> ```\n> code.py\n\nprose.py",
        "prose.py\r\n```\r\ncode.py",
        "```one line```\nprose.py",
    ],
)
def test_code_is_told_from_prose(text):
    assert named_files(text) == ("prose.py",)


def test_a_bold_word_on_a_wrapped_line_stays_in_its_sentence():
    expected = ["Never migrate\n**without** a backup", "**Why:** it locks", "**owner**: ops"]
    assert prose.sentences("\n".join(expected)) == expected


def test_a_long_run_of_backticks_is_read_in_one_pass():
    text = f"a {'`' * 500_000} b"
    assert prose.without_comments(f"{text}<!-- c -->") == text


@pytest.mark.parametrize(
    "text",
    [
        "Never type <!-- here.\n\nRun the tests.\n\nMap a --> b.",
        "- Never type <!-- here.\n- Map a --> b.",
        "- <!-- opens one\n- --> closes it",
        "# On <!--\nMap a --> b.",
        "| Opens | Closes |\n|--|--|\n| <!-- | --> |",
        "Type \\<!-- and --> as they are.",
    ],
)
def test_a_comment_that_does_not_end_within_its_block_hides_nothing(text):
    assert prose.without_comments(text) == text
    assert named_files(f"{text}\n\nSee a.py") == ("a.py",)


def test_the_shortcut_for_plain_fences_agrees_with_the_parser(monkeypatch):
    pick = random.Random(0)
    margins = ["", "", "", "  ", "  ", "    ", "\t", "- ", "> ", "1. "]
    contents = ["```", "```", "```", "````", "~~~", "```py", "``` ", "text", "", "a|b", "-|-"]
    texts = [
        "\n".join(pick.choice(margins) + pick.choice(contents) for _ in range(pick.randint(2, 5)))
        for _ in range(20_000)
    ]
    plain = {text: found for text in texts if (found := prose._plainly_fenced(text.split("\n")))}
    monkeypatch.setattr(prose, "_plainly_fenced", lambda lines: None)
    assert len(plain) > 200
    assert {text: prose.fenced_blocks(text) for text in plain} == plain


def test_a_quoted_memory_leaves_no_fence_open_and_opens_none():
    assert quoted("````\n```") == "````\n```\n````"
    assert quoted("- ```\n  code\n  ```") == "- ```\n  code\n  ```"
    assert quoted("- item\n  ```\n# Ours") == "- item\n  ```\n\\# Ours"


def test_a_name_after_an_abbreviation_opens_no_sentence():
    assert say_the_same("Lock it. Users wait.", "Lock it. users wait.")
    assert not say_the_same("Lock a table, e.g. Users.", "Lock a table, e.g. users.")
