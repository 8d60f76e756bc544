"""Writes a date as the project wrote an earlier one."""

import re
from collections.abc import Sequence
from datetime import date

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_MONTH = rf"(?P<name>(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*)"
_WEEKDAY = rf"(?:(?P<weekday>(?:{'|'.join(day[:3] for day in _DAYS)})[a-z]*),? +)?"
_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY_FIRST = rf"(?P<day>\d\d?)[-./](?P<month>\d\d?)[-./]{_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?)[-./](?P<day>\d\d?)[-./]{_YEAR}"
_FORMS = (
    rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
    rf"{_YEAR}\.(?P<month>\d\d)\.(?P<day>\d\d)",
    rf"{_YEAR}-{_MONTH}-{_DAY}",
    rf"{_WEEKDAY}{_DAY}[ -]+{_MONTH}\.?,?[ -]+{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}\.? +{_DAY},? +(?:[\d:]+ +(?:\w+ +)?)?{_YEAR}",
    _DAY_FIRST,
    rf"{_MONTH},? +{_YEAR}",
)
DATE = r"\b(?:{})\b".format(re.sub(r"\?P<\w+>", "?:", "|".join(_FORMS)))  # in any of the forms, with no groups


def redated(text: str, today: date, others: Sequence[str] = ()) -> str | None:
    """The text with today for its date, if it has one. The `others` show whether days or months come first."""
    for form in _FORMS:
        if found := re.search(rf"\b{form}\b", text):
            if form == _DAY_FIRST and _has_months_first([text, *others]):
                found = re.search(rf"\b{_MONTH_FIRST}\b", text) or found
            return _rewritten(found, today)
    return None


def _has_months_first(texts: Sequence[str]) -> bool:
    dates = [found for text in texts if (found := re.search(_DAY_FIRST, text))]
    if any(int(found["day"]) > len(_MONTHS) for found in dates):
        return False
    return any(int(found["month"]) > len(_MONTHS) for found in dates) or "/" in dates[0][0]


def _rewritten(found: re.Match[str], today: date) -> str:
    parts = {name: text for name, text in found.groupdict().items() if text}
    is_padded = (
        all(len(parts[n]) == 2 for n in ("day", "month")) if "month" in parts else parts.get("day", "")[:1] == "0"
    )
    month, weekday = _MONTHS[today.month - 1], _DAYS[today.weekday()]
    # "May" is both whole and short. Beside a short weekday it is short.
    is_short = parts.get("name") not in _MONTHS or len(parts.get("weekday", "")) == 3
    values = {
        "year": str(today.year),
        "month": str(today.month).zfill(2 if is_padded else 1),
        "day": str(today.day).zfill(2 if is_padded else 1),
        "ordinal": "th" if 11 <= today.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(today.day % 10, "th"),
        "name": month[:3] if is_short else month,
        "weekday": weekday if parts.get("weekday") in _DAYS else weekday[:3],
    }
    text = found.string
    for name in sorted(parts, key=found.start, reverse=True):
        text = text[: found.start(name)] + values[name] + text[found.end(name) :]
    return re.sub(r"\b\d\d:\d\d:\d\d\b", "12:00:00", text)
