"""Reads dates as people type them. Every result is in UTC, whatever the machine's zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

MONTHS = (
    "january", "february", "march", "april", "may", "june", "july",
    "august", "september", "october", "november", "december",
)  # fmt: skip
_DURATION_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
# German, French, Spanish, Portuguese, Italian, Dutch and Russian, as they stand in a date.
_OTHER_MONTHS = (
    "januar jänner janvier enero janeiro gennaio januari января",
    "februar février febrero fevereiro febbraio februari февраля",
    "märz mars marzo março maart марта",
    "avril abril aprile апреля",
    "mai mayo maio maggio mei мая",
    "juni juin junio junho giugno июня",
    "juli juillet julio julho luglio июля",
    "août agosto augustus августа",
    "septembre septiembre setembro settembre сентября",
    "oktober octobre octubre outubro ottobre октября",
    "novembre noviembre novembro ноября",
    "dezember décembre diciembre dezembro dicembre декабря",
)
_MONTH = r"(?P<m>[^\W\d_]{3,10})\.?"
_DAY_FORMS = (
    r"(?P<y>\d{4}) ?[-/.年년] ?(?P<m>\d\d?) ?[-/.月월] ?(?P<d>\d\d?)(?: ?[日일]|\.)?",
    r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<y>\d{4})",
    rf"(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?[-/ ](?:of |de )?{_MONTH},?[-/ ](?:de )?(?P<y>\d{{4}})",
    rf"{_MONTH} (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{{4}})",
    rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ](?P<d>\d\d?)",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = r"(?:[t ](?:[01]?\d|2[0-3])(?::[0-5]\d){1,2}(?: ?[ap]m\b|z)?)?"
_TIME = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)? ?(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?)?"
)


def parse_date(text: str) -> datetime:
    """Raises ValueError, with the reason, for an ambiguous or impossible date."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_written(" ".join(text.lower().split()))
    if not 1 < moment.year < 9999:  # Leaves room for any zone.
        moment = moment.replace(year=min(max(moment.year, 2), 9998))
    return as_utc(moment)


def date_in(text: str) -> datetime | None:
    """Finds the first date among other words, unless it is ambiguous or impossible."""
    text = " ".join(text.lower().replace("\u2011", "-").split())
    with suppress(ValueError):
        return parse_date(text.upper())
    days = (re.search(rf"(?<!\d){form}(?!\d){_CLOCK}", text) for form in _DAY_FORMS)
    if first := min(filter(None, days), key=lambda day: day.start(), default=None):
        with suppress(ValueError):
            return parse_date(first[0])
    return None


def without_dates(text: str) -> str:
    """Puts a space for each day, month with its year, or year. The text is in lower case."""
    months = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
    for form in (*_DAY_FORMS, rf"(?:\b(?:{months})\.? )?(?:19|20)\d\d(?:[-/]\d\d)?"):
        text = re.sub(rf"(?<!\d){form}(?!\d){_CLOCK}", " ", text)
    return text


def as_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def from_seconds(seconds: float) -> datetime:
    # datetime.fromtimestamp refuses dates before 1970 on Windows.
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def parse_duration(text: str) -> timedelta | None:
    """Reads `90m`, `2h`, `7d`, `3w` or `1y`, and gives None for anything else."""
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([mhdwy])", text.strip().lower())
    if not found:
        return None
    return timedelta(seconds=min(float(found[1]) * _DURATION_UNITS[found[2]], 3e10))


def month_number(name: str) -> int | None:
    name = name.lower()
    return next((n for n, full in enumerate(MONTHS, 1) if full.startswith(name)), None)


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def format_day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""


def _month_named(name: str) -> int:
    others = (n for n, names in enumerate(_OTHER_MONTHS, 1) if name in names.split())
    return month_number(name) or next(others, 0)


def _parse_written(text: str) -> datetime:
    for form in _DAY_FORMS:
        if found := re.fullmatch(_WEEKDAY + form + _TIME, text):
            break
    else:
        raise ValueError("expected a date such as 2026-03-02")
    part = {name: value for name, value in found.groupdict().items() if value}
    if "a" in part:
        month, day = sorted((int(part["a"]), int(part["b"])))
        if day <= 12 and day != month:
            raise ValueError("day and month could be either way round; write it as YYYY-MM-DD")
    else:
        month = int(part["m"]) if part["m"].isdigit() else _month_named(part["m"])
        day = int(part["d"])
    hour, minute, second, zone_hours, zone_minutes = (
        int(part.get(name, 0)) for name in ("hour", "minute", "second", "zh", "zm")
    )
    if "half" in part:
        hour = hour % 12 + (12 if part["half"] == "pm" else 0)
    offset = timedelta(hours=zone_hours, minutes=zone_minutes)
    try:
        moment = datetime(int(part["y"]), month, day, hour, minute, second)
        return moment + offset if part.get("sign") == "-" else moment - offset
    except (ValueError, OverflowError):
        raise ValueError("no such date in the calendar") from None


def first_date(*texts: object) -> datetime | None:
    """Reads the first of the values that is a date."""
    for text in texts:
        with suppress(ValueError):
            if isinstance(text, str):
                return parse_date(text.strip())
    return None
