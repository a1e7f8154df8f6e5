from datetime import UTC, datetime

import pytest

from engram_md.find.periods import named_periods


@pytest.mark.parametrize(
    ("text", "start", "days"),
    [
        ("yesterday", "2026-06-16", 1),
        ("last week", "2026-06-08", 7),
        ("on 3rd of May, 2023", "2023-05-03", 1),
        ("May 3, 2023", "2023-05-03", 1),
        ("in 2024", "2024-01-01", 366),
        ("2025-02", "2025-02-01", 28),
        ("three days ago", "2026-06-14", 1),
        ("the last 2 weeks", "2026-06-03", 14),
        ("last Monday", "2026-06-15", 1),
    ],
)
def test_periods_are_read_from_a_query(text, start, days):
    [period] = named_periods(f"what broke {text}?", datetime(2026, 6, 17, 9, tzinfo=UTC))
    assert (str(period.start.date()), (period.end - period.start).days) == (start, days)


def test_words_that_only_look_like_dates_are_not():
    assert named_periods("may we use 2048 bit keys on 31 February", datetime.now(UTC)) == []


@pytest.mark.parametrize(
    "text",
    [
        "python 3.12 may break", "node 18 may fail", "this may be slow", "issue #12 may come back",
        "on 3.12 may it break?", "clients of v2 MAY retry", "the 10:30 march", "dec 1.5 rounds",
        "1 of 3 may fail",
    ],
)  # fmt: skip
def test_a_number_or_a_verb_beside_a_months_name_is_no_date(text):
    assert named_periods(text, datetime.now(UTC)) == []


@pytest.mark.parametrize(
    ("text", "latest"),
    [
        ("on 29 February", "2024-02-29"), ("the Feb 29th outage", "2024-02-29"),
        ("on 12 may we rolled back", "2026-05-12"), ("the 12 May outage", "2026-05-12"),
        ("what broke in may again", "2026-05-01"), ("this may", "2026-05-01"),
    ],
)  # fmt: skip
def test_a_date_with_no_year_is_in_each_recent_year_that_has_it(text, latest):
    assert str(named_periods(text, datetime(2026, 6, 17, tzinfo=UTC))[0].start.date()) == latest
