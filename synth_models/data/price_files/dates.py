"""Dates, each the calendar day as written: a time of day and a time zone are ignored, never converted."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from synth_models.data.periods import YEARS
from synth_models.data.price_files.names import key
from synth_models.data.tables.numbers import MAX_LENGTH, Locator
from synth_models.data.tables.sheets import refuse_impossible_dates
from synth_models.errors import SynthError
from synth_models.wording import option

EPOCH = date(1970, 1, 1)
SERIAL_EPOCH = 25_569  # a spreadsheet's number for that day
SERIAL_DIGITS = 5  # from 1927 to 2173
SECONDS_A_DAY = 86_400
WEEK = 7  # days; the wrong order of day, month and year leaves more gaps than this between dates
MAX_SPELLINGS = 200_000  # of dates in a column, each parsed in Python: more than there are days in `YEARS`

# How each month's name begins in English, German, French, Spanish, Portuguese, Italian, Dutch and the Nordic languages.
MONTHS = ("jan|ene|gen", "fe[bv]", "ma+r|mrz|mrt", "a[pbv]r", "ma[yigj]|mei", "jun|juin|giu", "jul|juil|lug",
          "aug|aou|ago", "se[pt]", "o[ckut]t", "nov", "d[ei][cz]|des")  # fmt: skip
TIME = r"(?:[Tt]|[\s,_:]+)(?:[上下午오][午前後전후]\s*)?\d{1,2}:\d\d.*$"
_NUMERIC = re.compile(
    r"(?:[^\W\d]+[.,]* )?"  # a weekday
    r"(\d{1,4}) ?[-/.年년 ] ?(\d{1,2}) ?[-/.月월 ] ?(\d{1,4})"
    r"(?:[.日일Zz]|[+-]\d\d:\d\d| \d\d?\.\d\d(?:\.\d\d)?)?"  # a last mark, a zone, or a time written with points
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[.,]0*|[Tt ]?\d{6}[Zz]?)?")
# A serial number; or a Unix time in seconds, milliseconds, microseconds or nanoseconds.
_COUNT = re.compile(r"(\d{5}|\d{9,10}|\d{12,13}|\d{15,16}|\d{18,19})(?:[.,]\d*)?")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(de|den|of|feira)\b")

Readings = dict[str, int]  # days since 1970, by order: "dmy", "mdy", "ymd", "unix", or "any" if it is not in doubt


class _Parts(NamedTuple):
    year: str
    month: str
    day: str


@lru_cache(maxsize=1 << 16)
def readings(text: str, counts: bool = True) -> Readings:
    """The days since 1970 that a text can mean, by the order of its parts. Empty if it is no date.

    With `counts`, a spreadsheet's serial number is a date too, and so is a Unix time, in seconds down to nanoseconds.

    >>> readings("1970-01-03 23:00:00-05:00"), readings("Jan 3rd, 1970"), readings("01/02/1970")
    ({'any': 2}, {'any': 2}, {'dmy': 31, 'mdy': 1})
    """
    words = unicodedata.normalize("NFKC", text[:MAX_LENGTH]).split()
    text = re.sub(TIME, "", " ".join(words).strip("'\" "))
    numeric = _NUMERIC.fullmatch(text) or _COMPACT.fullmatch(text)
    count = _COUNT.fullmatch(text) if counts and not numeric else None
    if count:
        return _from_count(count[1])
    orders = _from_numbers(*numeric.groups()) if numeric else _from_month_name(text)
    days = {order: _days_since_epoch(parts) for order, parts in orders.items()}
    return {order: day for order, day in days.items() if day is not None}


def _from_count(digits: str) -> Readings:
    if len(digits) == SERIAL_DIGITS:
        return {"any": int(digits) - SERIAL_EPOCH}
    ticks_a_second = 1000 ** ((len(digits) - 9) // 3)  # seconds have nine or ten digits, and each finer unit three more
    return {"unix": int(digits) // ticks_a_second // SECONDS_A_DAY}


def _from_numbers(first: str, second: str, third: str) -> dict[str, _Parts]:
    year_first = _Parts(first, second, third)
    if len(first) == 4:
        return {"any": year_first}
    return {"dmy": _Parts(third, second, first), "mdy": _Parts(third, first, second), "ymd": year_first}


def _from_month_name(text: str) -> dict[str, _Parts]:
    """The month is the last word; one before it is the weekday."""
    numbers = re.findall(r"\d+", text)
    if len(numbers) != 2:
        return {}
    words = re.findall(r"[^\W\d_]+", _FILLER.sub(" ", text.lower()))
    if len(words) not in (1, 2):
        return {}
    month = next((str(number) for number, start in enumerate(MONTHS, 1) if re.match(start, key(words[-1]))), None)
    if month is None:
        return {}
    first, second = numbers
    year_first = _Parts(first, month, second)
    year_last = _Parts(second, month, first)
    if len(first) == 4:
        return {"any": year_first}
    if len(second) == 4:
        return {"any": year_last}
    return {"dmy": year_last, "mdy": year_last, "ymd": year_first}


def _days_since_epoch(parts: _Parts) -> int | None:
    """None if there is no such day. A year of two digits is next year at the latest."""
    year = int(parts.year)
    if len(parts.year) == 2:
        year += 2000 if 2000 + year <= date.today().year + 1 else 1900
    if year not in YEARS or len(parts.day) > 2:
        return None
    try:
        return (date(year, int(parts.month), int(parts.day)) - EPOCH).days
    except ValueError:
        return None


def read_dates(cells: pl.Series, order: str | None, where: Locator) -> pl.Series:
    """A column as dates, null where a cell is none. One order of day, month and year must fit the whole column.

    Args:
        cells: Text, numbers, dates or times.
        order: The user's "dmy", "mdy" or "ymd", or None to find it from the cells.
        where: Names a cell in a message.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        refuse_impossible_dates(cells, where)
        return cells.dt.date()
    cells = cells.cast(pl.String)
    spellings = cells.unique(maintain_order=True).drop_nulls()
    if len(spellings) > MAX_SPELLINGS:
        cells = cells.str.replace(TIME, "")
        spellings = cells.unique(maintain_order=True).drop_nulls()
    if len(spellings) > MAX_SPELLINGS:
        raise SynthError(f"{where(0)}: the prices are not daily: there are {len(spellings):,} different dates")

    found = {text: readings(text) for text in spellings.to_list()}
    if set().union(*found.values()) <= {"any"}:
        order = "any"
    elif sum("unix" in days for days in found.values()) > len(found) / 2:
        order = "unix"
    elif not order:
        order = _infer_order(found, lambda text: where(cells.index_of(text) or 0))
    days = pl.Series([days.get("any", days.get(order)) for days in found.values()], dtype=pl.Int32)
    spelling_numbers = cells.cast(pl.Enum(spellings)).to_physical()
    return days.cast(pl.Date).gather(spelling_numbers)


def _infer_order(found: dict[str, Readings], where: Callable[[str], str]) -> str:
    """The order that reads the most dates. A two-digit year comes last unless the user says otherwise."""
    unsettled = {text: days for text, days in found.items() if "any" not in days}
    read = {order: [days[order] for days in unsettled.values() if order in days] for order in ("dmy", "mdy", "ymd")}
    best = max("dmy", "mdy", key=lambda order: len(read[order]))
    if _plausibility(read["ymd"]) > _plausibility(read[best]):
        example = next(text for text, days in unsettled.items() if "ymd" in days)
        raise SynthError(
            f"{where(example)}: the dates, such as {example!r}, seem to begin with the year; "
            f"set {option('date_order', 'ymd')}, or else dmy or mdy"
        )

    doubtful = next((text for text, days in unsettled.items() if days.get("dmy") != days.get("mdy")), None)
    if doubtful is None:
        return best
    remedy = f"set {option('date_order', 'dmy')} or {option('date_order', 'mdy')}"
    if all(("dmy" in days) == ("mdy" in days) for days in unsettled.values()):
        raise SynthError(
            f"{where(doubtful)}: the dates, such as {doubtful!r}, read either way, day first or month first; {remedy}"
        )
    settled = next((text for text in found if text not in unsettled), None)
    if settled:
        raise SynthError(
            f"{where(doubtful)}: dates are spelled both as {doubtful!r} and as {settled!r}, as when a spreadsheet has "
            f"swapped day and month in some rows; if all are right, {remedy}"
        )
    return best


def _plausibility(days: list[int]) -> tuple[int, int]:
    """How well an order reads a column: by the dates that it gives, then by the fewest gaps of over a week."""
    gaps = np.diff(np.sort(days)) > WEEK
    return len(days), -int(gaps.sum())
