"""The ends of a period, as settings give them: a day, a month or a year."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

YEARS = range(1800, 2200)  # a number outside these is more likely a count of days than a year

_MONTH = re.compile(r"(\d{4})[-/](\d{1,2})")
_DAY = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[Tt _]\d\d:\d\d\S*)?")
_COMPACT_DAY = re.compile(r"([12]\d{3})(\d\d)(\d\d)")


class Period(NamedTuple):
    """Both days belong to it."""

    first: date
    last: date


def parse_period(value: Any) -> Period:
    """The first and last day of a year, a month or a day. A number is never a Unix time.

    >>> [str(day) for day in parse_period("2020-02")]
    ['2020-02-01', '2020-02-29']
    """
    if isinstance(value, date):
        day = value.date() if isinstance(value, datetime) else value
        return Period(day, day)
    text = str(value).strip()
    with suppress(ValueError):  # no such day
        if text.isdecimal() and int(text) in YEARS:
            return Period(date(int(text), 1, 1), date(int(text), 12, 31))
        if match := _MONTH.fullmatch(text):
            year, month = map(int, match.groups())
            _, days_in_month = monthrange(year, month)
            return Period(date(year, month, 1), date(year, month, days_in_month))
        if match := _DAY.fullmatch(text) or _COMPACT_DAY.fullmatch(text):
            day = date(*map(int, match.groups()))
            return Period(day, day)
    raise ValueError(f"write a day as YYYY-MM-DD, a month as YYYY-MM or a year as YYYY, not {value!r}")


# Types for settings. A year or a month stands for its first day at the start, and for its last day at the end.
FirstDay = Annotated[date, BeforeValidator(lambda value: parse_period(value).first)]
LastDay = Annotated[date, BeforeValidator(lambda value: parse_period(value).last)]
