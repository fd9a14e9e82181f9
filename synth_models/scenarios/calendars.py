"""Trading days to come, from the exchange whose holidays the prices themselves keep."""

from collections import deque
from dataclasses import dataclass
from functools import cache

import exchange_calendars
import numpy as np
from exchange_calendars import ExchangeCalendar

from synth_models.errors import unknown
from synth_models.wording import count

Week = tuple[bool, ...]
"""Whether each day of the week trades, from Monday."""

WEEKDAYS = "weekdays"
MONDAY_TO_FRIDAY = (True,) * 5 + (False,) * 2
EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday

MATCHED_DAYS = 750
"""The latest trading days that are matched. Three years tell exchanges apart, and older days may follow older rules."""
TOLERANCE = 0.25
"""The days on which an exchange and the prices may disagree, as a share of the prices' closures. More allows for more
missing prices, and takes more mixtures of exchanges for one."""
TRADING_WEEKDAY = 0.25
"""A day of the week trades if it has prices over this share as often as the commonest. Rarer ones are strays."""
PREFERRED = ("XNYS", "XLON", "XETR", "XPAR", "XTKS", "XHKG", "XSHG", "XTSE", "XSWX")
"""These win among exchanges that fit equally well."""


@dataclass(frozen=True)
class Calendar:
    """An exchange's sessions. Days are datetime64[D]."""

    name: str
    """An exchange's ISO 10383 code, or "weekdays"."""
    week: Week
    """The days that trade where no holidays are known."""
    reason: str = ""
    """Why this calendar was chosen."""

    def after(self, day: np.datetime64, days: int) -> np.ndarray:
        """The `days` trading days that follow `day`."""
        span = 30 + days * 9 // sum(self.week)  # calendar days, with two to spare in each week for holidays
        while True:
            found = self.between(day + 1, day + span)
            if len(found) >= days:
                return found[:days]
            span *= 2  # an exchange may close for weeks

    def between(self, first: np.datetime64, last: np.datetime64) -> np.ndarray:
        """Trading days, both ends included. Outside the years that the exchange has published, all of `week` trades."""
        days = _week_days(first, last, self.week)
        if self.name == WEEKDAYS:
            return days
        start, end = self._published(first, last)
        if start >= end:
            return days
        try:
            sessions = exchange_calendars.get_calendar(self.name, start=str(start), end=str(end)).sessions.to_numpy()
        except exchange_calendars.errors.NoSessionsError:
            sessions = days[:0]
        return np.concatenate([days[days < start], sessions.astype(days.dtype), days[days > end]])

    def describe(self, days: np.ndarray) -> str:
        """Which calendar dated these days, and why."""
        unpublished = []
        if self.name != WEEKDAYS:
            start, end = self._published(days[0], days[-1])
            if start > days[0]:
                unpublished.append(f"before {start}")
            if end < days[-1]:
                unpublished.append(f"after {end}")
        if unpublished:
            return f"{self.name} ({self.reason}; no holidays are known {' or '.join(unpublished)})"
        return f"{self.name} ({self.reason})"

    def _published(self, first: np.datetime64, last: np.datetime64) -> tuple[np.datetime64, np.datetime64]:
        """The ends of the part of a period for which the exchange's holidays are known. They cross if there is none."""
        exchange = _exchanges()[self.name]
        earliest = np.datetime64(str(exchange.bound_min() or first), "D")
        latest = np.datetime64(str(exchange.bound_max() or last), "D")
        return max(first, earliest), min(last, latest)


def find_calendar(traded: np.ndarray, name: str | None = None) -> Calendar:
    """The calendar that `name` gives by code or alias, or else the one that fits the ascending days `traded`.

    >>> find_calendar(np.busday_offset("2020-01-01", np.arange(500))).name
    'weekdays'
    >>> find_calendar(np.busday_offset("2020-01-01", np.arange(500)), "lse").after(np.datetime64("2024-12-24"), 2)
    array(['2024-12-27', '2024-12-30'], dtype='datetime64[D]')
    """
    traded = traded[-MATCHED_DAYS:]
    week = _trading_week(traded)
    if name is not None:
        return _named_calendar(_exchange_code(name), week)
    first, last = traded[0], traded[-1]
    closures = len(np.setdiff1d(_week_days(first, last, week), traded))
    if closures:
        code = _closest_exchange(traded, week)
        mismatches = len(np.setxor1d(Calendar(code, week).between(first, last), traded))
        if mismatches == 0:
            return Calendar(code, week, "it fits the prices' dates")
        if mismatches <= TOLERANCE * closures:
            return Calendar(code, week, f"it fits the prices' dates but for {count(mismatches, 'day')}")
    return Calendar(WEEKDAYS, week, "no exchange's holidays fit the prices' dates; --calendar names one")


def _trading_week(traded: np.ndarray) -> Week:
    weekdays = (traded.astype(np.int64) + EPOCH_WEEKDAY) % 7
    counts = np.bincount(weekdays, minlength=7)
    return tuple((counts > TRADING_WEEKDAY * counts.max()).tolist())


def _week_days(first: np.datetime64, last: np.datetime64, week: Week) -> np.ndarray:
    days = np.arange(first, last + 1)
    return days[np.is_busday(days, week)]


def _named_calendar(code: str, priced_week: Week) -> Calendar:
    """An exchange keeps its own week, whichever days the prices have. "weekdays" keeps theirs, if it has a weekend."""
    if code == WEEKDAYS:
        week = MONDAY_TO_FRIDAY if all(priced_week) else priced_week
    else:
        week = tuple(day == "1" for day in _rules(code).weekmask)
    reason = "as asked"
    if sum(week) != sum(priced_week):
        reason += f"; each step is one day of the prices, whose week has {sum(priced_week)} days to its {sum(week)}"
    return Calendar(code, week, reason)


def _exchange_code(name: str) -> str:
    codes = {code.casefold(): code for code in [WEEKDAYS, *_exchanges()]}
    codes |= {alias.casefold(): code for alias, code in exchange_calendars.aliases_to_names().items()}
    code = codes.get(name.strip().casefold())
    if code is None:
        raise unknown("calendar", name.upper(), [WEEKDAYS, *sorted(_exchanges())])
    return code


def _closest_exchange(traded: np.ndarray, week: Week) -> str:
    """The exchange whose holidays disagree with the prices on the fewest days."""
    first, last = traded[0], traded[-1]
    days = _week_days(first, last, week)
    mismatches = {}
    for code in dict.fromkeys([*PREFERRED, *sorted(_exchanges())]):
        sessions = np.setdiff1d(days, _holidays(code, first, last))
        mismatches[code] = len(np.setxor1d(sessions, traded))
        if mismatches[code] == 0:
            break
    return min(mismatches, key=lambda code: mismatches[code])


def _holidays(code: str, first: np.datetime64, last: np.datetime64) -> np.ndarray:
    """An exchange's regular holidays in a period, and its one-off closures of any time."""
    rules = _rules(code)
    holidays = list(rules.adhoc_holidays)
    if rules.regular_holidays:
        holidays.extend(rules.regular_holidays.holidays(str(first), str(last)))
    return np.array([str(day)[: len("YYYY-MM-DD")] for day in holidays], "datetime64[D]")


# The two functions below go round the public `get_calendar`, which works out 230 years of holidays for each exchange:
# screening them all that way takes over ten times as long, and it tells no bounds before it is built. So pyproject.toml
# caps the library's version, and the tests read every exchange's rules. Sessions always come from `get_calendar`.


def _rules(code: str) -> ExchangeCalendar:
    """An exchange's calendar without its schedule. Only `weekmask` and the holidays' definitions may be read."""
    return object.__new__(_exchanges()[code])


@cache
def _exchanges() -> dict[str, type[ExchangeCalendar]]:
    """Each exchange's class, by its code."""
    codes = set(exchange_calendars.get_calendar_names(include_aliases=False))
    classes = {}
    unvisited = deque([ExchangeCalendar])
    while unvisited:
        exchange = unvisited.popleft()
        unvisited.extend(exchange.__subclasses__())
        if exchange.name in codes:
            classes[exchange.name] = exchange
    return classes
