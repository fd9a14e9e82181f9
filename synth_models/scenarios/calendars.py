"""Trading days to come, from the exchange whose holidays the prices themselves keep."""

from dataclasses import dataclass
from functools import cache

import exchange_calendars
import numpy as np
from exchange_calendars import ExchangeCalendar

from synth_models.errors import unknown
from synth_models.wording import count

WEEKDAYS = "weekdays"
MONDAY_TO_FRIDAY = (True,) * 5 + (False,) * 2
MATCHED_DAYS = 750  # the latest three years tell exchanges apart
TOLERANCE = 0.25  # days on which an exchange and the prices may disagree, as a share of the prices' closures
LEADING = ("XNYS", "XLON", "XETR", "XPAR", "XTKS", "XHKG", "XSHG", "XTSE", "XSWX")  # these win among equal calendars


@dataclass(frozen=True)
class Calendar:
    name: str  # an exchange's ISO 10383 code, or "weekdays"
    week: tuple[bool, ...]  # the days, from Monday, that trade where no holidays are known
    reason: str

    def after(self, day: np.datetime64, days: int) -> np.ndarray:
        """The next trading days."""
        span = 30 + days * 9 // sum(self.week)
        while len(found := self.between(day + 1, day + span)) < days:  # an exchange may close for weeks
            span *= 2
        return found[:days]

    def between(self, first: np.datetime64, last: np.datetime64) -> np.ndarray:
        """Trading days, both ends included. Outside the years that the exchange has published, all of `week` trades."""
        days = _week_days(first, last, self.week)
        start, end = self._known(first, last)
        if start >= end:
            return days
        try:
            sessions = exchange_calendars.get_calendar(self.name, start=str(start), end=str(end)).sessions.to_numpy()
        except exchange_calendars.errors.NoSessionsError:
            sessions = days[:0]
        return np.concatenate([days[days < start], sessions.astype(days.dtype), days[days > end]])

    def describe(self, days: np.ndarray) -> str:
        """Which calendar dated these days, and why."""
        start, end = self._known(days[0], days[-1])
        limits = [f"before {start}"] * bool(start > days[0]) + [f"after {end}"] * bool(end < days[-1])
        unpublished = f"; no holidays are known {' or '.join(limits)}" if limits and self.name != WEEKDAYS else ""
        return f"{self.name} ({self.reason}{unpublished})"

    def _known(self, first: np.datetime64, last: np.datetime64) -> tuple[np.datetime64, np.datetime64]:
        if self.name == WEEKDAYS:
            return last, first
        exchange = _exchanges()[self.name]
        start, end = str(exchange.bound_min() or first), str(exchange.bound_max() or last)
        return max(first, np.datetime64(start, "D")), min(last, np.datetime64(end, "D"))


def find_calendar(traded: np.ndarray, name: str | None = None) -> Calendar:
    """The named calendar, or else the one that fits the ascending days `traded`.

    >>> find_calendar(np.busday_offset("2020-01-01", np.arange(500))).name
    'weekdays'
    >>> find_calendar(np.busday_offset("2020-01-01", np.arange(500)), "lse").after(np.datetime64("2024-12-24"), 2)
    array(['2024-12-27', '2024-12-30'], dtype='datetime64[D]')
    """
    traded = traded[-MATCHED_DAYS:]
    weekdays = np.bincount((traded.astype(np.int64) + 3) % 7, minlength=7)
    week = tuple((weekdays > weekdays.max() / 4).tolist())
    if name is not None:
        return _named(_code(name), week)
    if closures := len(np.setdiff1d(_week_days(traded[0], traded[-1], week), traded)):
        code = _closest(traded, week)
        misfit = len(np.setxor1d(Calendar(code, week, "").between(traded[0], traded[-1]), traded))
        if misfit <= TOLERANCE * closures:
            return Calendar(code, week, "it fits the prices' dates" + f" but for {count(misfit, 'day')}" * bool(misfit))
    return Calendar(WEEKDAYS, week, "no exchange's holidays fit the prices' dates; --calendar names one")


def _named(code: str, priced: tuple[bool, ...]) -> Calendar:
    """A calendar keeps its own week, whichever days of the week are `priced`."""
    if code == WEEKDAYS:
        week = MONDAY_TO_FRIDAY if all(priced) else priced
    else:
        week = tuple(day == "1" for day in object.__new__(_exchanges()[code]).weekmask)
    reason = "as asked"
    if sum(week) != sum(priced):
        reason += f"; each step is one day of the prices, whose week has {sum(priced)} days to its {sum(week)}"
    return Calendar(code, week, reason)


def _code(name: str) -> str:
    codes = {code.casefold(): code for code in [WEEKDAYS, *_exchanges()]}
    codes |= {alias.casefold(): code for alias, code in exchange_calendars.aliases_to_names().items()}
    if (key := name.strip().casefold()) not in codes:
        raise unknown("calendar", name.upper(), [WEEKDAYS, *sorted(_exchanges())])
    return codes[key]


def _closest(traded: np.ndarray, week: tuple[bool, ...]) -> str:
    """Building a calendar works out 230 years of holidays, so candidates are screened by their rules alone."""
    first, last, misfits = traded[0], traded[-1], {}
    days = _week_days(first, last, week)
    for code in dict.fromkeys([*LEADING, *sorted(_exchanges())]):
        rules = object.__new__(_exchanges()[code])
        regular = rules.regular_holidays.holidays(str(first), str(last)) if rules.regular_holidays else []
        holidays = np.array([str(day)[:10] for day in [*rules.adhoc_holidays, *regular]], "datetime64[D]")
        misfits[code] = len(np.setxor1d(np.setdiff1d(days, holidays), traded))
        if not misfits[code]:
            break
    return min(misfits, key=misfits.__getitem__)


@cache
def _exchanges() -> dict[str, type[ExchangeCalendar]]:
    kinds = [ExchangeCalendar]
    for kind in kinds:
        kinds += kind.__subclasses__()
    names = exchange_calendars.get_calendar_names(include_aliases=False)
    return {kind.name: kind for kind in kinds if kind.name in names}


def _week_days(first: np.datetime64, last: np.datetime64, week: tuple[bool, ...]) -> np.ndarray:
    days = np.arange(first, last + 1)
    return days[np.is_busday(days, week)]
