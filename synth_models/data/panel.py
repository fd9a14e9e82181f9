"""From the long table of prices to a panel of one-day log returns. Prices are never filled."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from synth_models.data.returns import Returns
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from synth_models.wording import count, option, some

if TYPE_CHECKING:
    import polars as pl

# The longest break, in calendar days, that counts as one trading day: New York's closure in September 2001.
MAX_GAP = 7
LONG_WEEKEND = 4  # calendar days; a longer break gets a note, and several in a row are taken for weekly data
# What short histories may cost before the user must choose between the days and the symbols: whichever is more.
MAX_CUT_SHARE = 0.25
MAX_CUT_DAYS = 5
MIN_KEPT_SHARE = 0.5  # of the returns, which missing prices must leave; fewer no longer stand for the period
MIN_MARKET = 3  # symbols; fewer may all close unchanged on a weekday by chance


@dataclass(frozen=True, eq=False)
class Panel:
    """The returns that a table of prices gives, and what a user should know about them."""

    returns: Returns
    notes: list[str]  # what was dropped, or was kept in doubt
    warning: str  # names the symbols whose prices have stopped, which holds back the returns of all; else empty


@dataclass(frozen=True, eq=False)
class _Closes:
    """Prices by day and symbol."""

    days: np.ndarray  # datetime64[D], ascending
    symbols: list[str]
    prices: np.ndarray  # [days, assets]; NaN where there is none

    def __getitem__(self, rows: slice | np.ndarray) -> "_Closes":
        return _Closes(self.days[rows], self.symbols, self.prices[rows])


@dataclass(frozen=True, eq=False)
class _Histories:
    """The rows of each asset's first and last price."""

    first: np.ndarray  # [assets]
    last: np.ndarray  # [assets]


def log_returns(table: "pl.DataFrame", settings: DataSettings) -> tuple[Returns, list[str]]:
    """Daily log returns, r[t] = log(P[t] / P[t-1]), over the period in which every symbol has a history.

    A return runs from one day on which all symbols have a price to the next, and is kept only if that is one trading
    day. It is dated by the later day. No price is filled in.

    Args:
        table: `load_prices(...).table`, with the columns timestamp, symbol and adj_close, sorted by symbol and day.
        settings: The settings that the prices were read with. An error's remedy builds on them.

    Returns:
        The returns, whose `values` are shaped [days, assets] with symbols in the table's order, and notes on the days
        that were dropped or are in doubt.

    Raises:
        SynthError: If unequal histories or missing prices would cost too many days.
    """
    panel = build_panel(table, settings)
    return panel.returns, panel.notes


def build_panel(table: "pl.DataFrame", settings: DataSettings) -> Panel:
    """The returns and notes that `log_returns` describes, and a warning if some symbols' prices have stopped."""
    closes = _pivot(table)
    histories = _histories(closes)
    notes: list[str] = []
    shared = _shared_period(closes, histories, settings, notes)
    complete = ~np.isnan(shared.prices).any(axis=1)
    if complete.sum() < 2:
        symbols = some(closes.symbols)
        raise SynthError(f"a return needs two days with a price for every symbol ({symbols}); there are fewer")

    trading = _trading_days(shared.days, complete)
    if not trading.all():
        notes.append(f"dropped {count((~trading).sum(), 'weekend day')} on which only some of the symbols trade")
    returns = _one_day_returns(shared[trading], complete[trading], notes)
    return Panel(returns, notes, _stopped_prices_warning(closes, histories))


def _pivot(table: "pl.DataFrame") -> _Closes:
    """The long table as a matrix. As it is sorted by symbol, each symbol is one run of rows."""
    runs = table["symbol"].rle().struct.unnest()
    symbols = runs["value"].to_list()
    calendar = table["timestamp"].unique().sort()
    rows = calendar.to_physical().to_numpy().searchsorted(table["timestamp"].to_physical().to_numpy())
    columns = np.arange(len(symbols)).repeat(runs["len"])
    prices = np.full((len(symbols), len(calendar)), np.nan).T  # by column, the order in which it is filled
    prices[rows, columns] = table["adj_close"].to_numpy()
    return _Closes(calendar.to_numpy(), symbols, prices)


def _histories(closes: _Closes) -> _Histories:
    priced = ~np.isnan(closes.prices)
    return _Histories(first=priced.argmax(axis=0), last=len(priced) - 1 - priced[::-1].argmax(axis=0))


def _stopped_prices_warning(closes: _Closes, histories: _Histories) -> str:
    """Names the symbols whose last price is a business day or more before the latest one."""
    latest = closes.days[-1]
    ends = sorted(zip(closes.days[histories.last], closes.symbols, strict=True))
    behind = [f"{symbol} on {end}" for end, symbol in ends if np.busday_count(end + 1, latest + 1)]
    if not behind:
        return ""
    return (
        f"Prices go on to {latest}, but end for {some(behind)}. "
        f"The returns of all stop there until you update or leave out these symbols, with {option('exclude')}."
    )


def _shared_period(closes: _Closes, histories: _Histories, settings: DataSettings, notes: list[str]) -> _Closes:
    """The days from the latest first price to the earliest last one, unless they are too few of all days."""
    days, symbols = closes.days, closes.symbols
    start, end = histories.first.max(), histories.last.min()
    shared = closes[start : end + 1]
    cut = len(days) - len(shared.days)
    if not cut:
        return shared

    lacking_before = histories.first
    lacking_after = len(days) - 1 - histories.last
    short = _worst_first(lacking_before + lacking_after)
    found = some(
        f"{symbols[asset]} runs from {days[histories.first[asset]]} to {days[histories.last[asset]]}" for asset in short
    )
    overlap = cut < len(days)
    if overlap and cut <= max(MAX_CUT_SHARE * len(days), MAX_CUT_DAYS):
        notes.append(f"dropped {count(cut, 'day')} outside the period that all symbols share: {found}")
        return shared

    remedies = []
    # Without these, neither end of the period loses more than half of what is allowed.
    too_short = np.maximum(lacking_before, lacking_after) > MAX_CUT_SHARE * len(days) / 2
    if not too_short.all():
        excluded = {*settings.exclude, *(symbols[asset] for asset in np.flatnonzero(too_short))}
        remedies.append(f"exclude = {json.dumps(sorted(excluded), ensure_ascii=False)} (--exclude)")
    if overlap:
        bounds = []
        if start > 0:
            bounds.append(f"start = {days[start]} (--start)")
        if end < len(days) - 1:
            bounds.append(f"end = {days[end]} (--end)")
        remedies.append(" and ".join(bounds))
    if not remedies:
        remedies.append(f"{option('symbols')} to some that overlap")
    raise SynthError(
        f"unequal histories would cost {cut:,} of the {len(days):,} days from {days[0]} to {days[-1]}: {found}. "
        f"Under [data] in synth.toml, set {', or '.join(remedies)}"
    )


def _worst_first(days_lacking: np.ndarray) -> np.ndarray:
    """The assets that lack any days, from the one that lacks most."""
    return np.argsort(-days_lacking, kind="stable")[: np.count_nonzero(days_lacking)]


def _trading_days(days: np.ndarray, complete: np.ndarray) -> np.ndarray:
    """A Saturday or Sunday is a trading day only if all symbols trade on some: not so for a coin beside stocks."""
    weekday = days.astype(np.int64) % 7
    return np.is_busday(days) | np.isin(weekday, weekday[complete])


def _one_day_returns(closes: _Closes, complete: np.ndarray, notes: list[str]) -> Returns:
    """The returns between `complete` days, on which every symbol has a price, that are one trading day apart."""
    rows = np.flatnonzero(complete)
    adjacent = np.diff(rows) == 1
    if not complete.all():
        notes.append(_check_missing_prices(closes, complete, adjacent))

    days, prices = closes.days[rows], closes.prices[rows]
    starts, ends = days[:-1], days[1:]
    long_gap = _long_gaps(days)
    dropped = adjacent & long_gap
    if dropped.any():
        found = _periods(starts[dropped], ends[dropped])
        notes.append(f"dropped {count(dropped.sum(), 'return')} across a long gap: {found}")

    kept = adjacent & ~long_gap
    if not kept.any():
        raise SynthError(f"no one-day return is left: {'; '.join(notes)}")
    returns = Returns(ends, tuple(closes.symbols), np.log(prices[1:] / prices[:-1]))[kept]
    notes += _doubtful_returns(returns, starts[kept])
    return returns


def _check_missing_prices(closes: _Closes, complete: np.ndarray, adjacent: np.ndarray) -> str:
    """A note on what missing prices cost, or an error if that is most of the returns."""
    missing = np.isnan(closes.prices)
    absences = missing.sum(axis=0)
    absent = some(
        f"{closes.symbols[asset]} lacks {absences[asset]:,} from {closes.days[missing[:, asset]][0]}"
        for asset in _worst_first(absences)
    )
    possible = len(closes.days) - 1
    if adjacent.sum() < MIN_KEPT_SHARE * possible:
        raise SynthError(
            f"missing prices would cost {possible - adjacent.sum():,} of {possible:,} daily returns "
            f"({absent}); leave the worst symbols out with {option('exclude')}"
        )
    return (
        f"dropped {count((~complete).sum(), 'day')} with a missing price ({absent}), "
        f"and {count((~adjacent).sum(), 'return')} across them"
    )


def _long_gaps(days: np.ndarray) -> np.ndarray:
    """Which steps between days are no market closure: those over a week, and runs of long ones (weekly data)."""
    steps = np.diff(days).astype(np.int64)
    long = steps > LONG_WEEKEND
    padded = np.pad(long, 1)
    beside_long = padded[:-2] | padded[2:]
    return (steps > MAX_GAP) | (long & beside_long)


def _doubtful_returns(returns: Returns, starts: np.ndarray) -> list[str]:
    """Notes on returns that were kept, though they may not be one trading day's. `starts` are their earlier days."""
    notes = []
    closed = (returns.dates - starts).astype(np.int64) > LONG_WEEKEND
    if closed.any():
        found = _periods(starts[closed], returns.dates[closed])
        notes.append(f"kept {count(closed.sum(), 'return')} across a break taken for a market closure: {found}")

    still = ~returns.values.any(axis=1)
    if len(returns.symbols) < MIN_MARKET:
        still &= ~np.is_busday(returns.dates)
    if still.any():
        notes.append(
            f"kept {count(still.sum(), 'day')} on which no price moved, from {returns.dates[still][0]}: "
            "if the source has filled in weekends or holidays, export it without them"
        )
    return notes


def _periods(starts: np.ndarray, ends: np.ndarray) -> str:
    return some((f"{start} to {end}" for start, end in zip(starts, ends, strict=True)), most=5)
