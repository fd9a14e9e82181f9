"""From the long table of prices to a panel of one-day log returns. Prices are never filled."""

import json
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

from synth_models.data.returns import Returns
from synth_models.data.revisions import is_jitter
from synth_models.data.settings import DataSettings, option
from synth_models.errors import SynthError
from synth_models.wording import count, some

if TYPE_CHECKING:
    import polars as pl

ONE_DAY = timedelta(days=1)
MAX_GAP = 7  # calendar days; New York's closure in September 2001 is the longest that counts as one day
LONG_WEEKEND = 4  # calendar days
MAX_CUT = 0.25  # the share of the period that short histories may cost without a word from the user


def log_returns(table: "pl.DataFrame", settings: DataSettings) -> tuple[Returns, list[str]]:
    """The returns of a table from `load_prices`, with symbols in its alphabetical order, and notes on what was dropped.

    The panel covers the period in which every symbol has a history. In it, a return runs from one day on which all
    have a price to the next, and is kept only if that is one trading day.
    """
    runs = table["symbol"].rle().struct.unnest()
    symbols = runs["value"].to_list()
    calendar = table["timestamp"].unique().sort()
    days, numbers = calendar.to_numpy(), calendar.to_physical().to_numpy()
    prices = np.full((len(symbols), len(days)), np.nan).T
    cells = numbers.searchsorted(table["timestamp"].to_physical().to_numpy()), np.arange(len(runs)).repeat(runs["len"])
    prices[cells] = table["adj_close"].to_numpy()

    period, notes = _shared_period(days, symbols, ~np.isnan(prices), settings)
    days, prices = days[period], prices[period]
    complete = ~np.isnan(prices).any(axis=1)
    if complete.sum() < 2:
        raise SynthError(f"a return needs two days with a price for every symbol ({some(symbols)}); there are fewer")

    # A Saturday or Sunday is a trading day only if all symbols trade on some: not so for a coin beside stocks.
    weekday = days.astype(np.int64) % 7
    trading = np.is_busday(days) | np.isin(weekday, weekday[complete])
    if not trading.all():
        notes.append(f"dropped {count((~trading).sum(), 'weekend day')} on which only some of the symbols trade")
    days, prices, complete = days[trading], prices[trading], complete[trading]

    rows = np.flatnonzero(complete)
    adjacent, gaps = np.diff(rows) == 1, _long_gaps(days[rows])
    if not complete.all():
        absences = np.isnan(prices).sum(axis=0)
        absent = some(
            f"{symbols[asset]} lacks {absences[asset]:,} from {days[np.isnan(prices[:, asset])][0]}"
            for asset in np.argsort(-absences, kind="stable")[: np.count_nonzero(absences)]
        )
        if adjacent.sum() < (len(days) - 1) / 2:
            raise SynthError(
                f"missing prices would cost {len(days) - 1 - adjacent.sum():,} of {len(days) - 1:,} daily returns "
                f"({absent}); leave the worst symbols out with {option('exclude')}"
            )
        notes.append(
            f"dropped {count((~complete).sum(), 'day')} with a missing price ({absent}), "
            f"and {count((~adjacent).sum(), 'return')} across them"
        )
    if len(across := np.flatnonzero(gaps & adjacent)):
        found = some((f"{days[rows[gap]]} to {days[rows[gap + 1]]}" for gap in across), 5)
        notes.append(f"dropped {count(len(across), 'return')} across a long gap: {found}")

    prices = prices[rows]
    returns = Returns(days[rows[1:]], tuple(symbols), np.log(prices[1:] / prices[:-1]))[adjacent & ~gaps]
    if not len(returns):
        raise SynthError(f"no one-day return is left: {'; '.join(notes)}")
    return returns, notes + _doubts(returns, days[rows[:-1]][adjacent & ~gaps])


def laggards(table: "pl.DataFrame") -> str:
    """A warning if some symbols' prices have stopped, which holds back the returns of all."""
    ends = dict(table.select("symbol", "timestamp").group_by("symbol").max().sort("timestamp", "symbol").iter_rows())
    latest = max(ends.values())
    behind = [f"{symbol} on {end}" for symbol, end in ends.items() if np.busday_count(end + ONE_DAY, latest + ONE_DAY)]
    advice = f"The returns of all stop there until you update or leave out these symbols, with {option('exclude')}."
    return f"Prices go on to {latest}, but end for {some(behind)}. {advice}" if behind else ""


def _doubts(returns: Returns, starts: np.ndarray) -> list[str]:
    """Notes on returns that were kept, though they may not be one trading day's."""
    notes = []
    if (closed := (returns.dates - starts).astype(np.int64) > LONG_WEEKEND).any():
        found = some(map("{} to {}".format, starts[closed], returns.dates[closed]), 5)
        notes.append(f"kept {count(closed.sum(), 'return')} across a break taken for a market closure: {found}")
    # One symbol may well close unchanged, but a whole market does not.
    still = ~returns.values.any(axis=1) & (len(returns.symbols) > 2 or ~np.is_busday(returns.dates))
    if still.any():
        notes.append(
            f"kept {count(still.sum(), 'day')} on which no price moved, from {returns.dates[still][0]}: "
            "if the source has filled in weekends or holidays, export it without them"
        )
    return notes


def _shared_period(
    days: np.ndarray, symbols: list[str], priced: np.ndarray, settings: DataSettings
) -> tuple[slice, list[str]]:
    """The rows from the latest first price to the earliest last one, unless they are too few of all rows."""
    first, last = priced.argmax(axis=0), len(days) - 1 - priced[::-1].argmax(axis=0)
    period = slice(first.max(), last.min() + 1)
    cut = len(days) - len(days[period])
    if not cut:
        return period, []
    lacking = first + (len(days) - 1 - last)
    short = np.argsort(-lacking, kind="stable")[: np.count_nonzero(lacking)]
    found = some(f"{symbols[asset]} runs from {days[first[asset]]} to {days[last[asset]]}" for asset in short)
    if cut <= max(MAX_CUT * len(days), 5) and cut < len(days):
        return period, [f"dropped {count(cut, 'day')} outside the period that all symbols share: {found}"]

    # Without these, neither end of the period loses more than half of what is allowed.
    worst = [
        symbols[asset] for asset in short if max(first[asset], len(days) - 1 - last[asset]) > MAX_CUT * len(days) / 2
    ]
    fixes = []
    if len(worst) < len(symbols):
        fixes.append(f"exclude = {json.dumps(sorted({*settings.exclude, *worst}), ensure_ascii=False)} (--exclude)")
    if cut < len(days):
        ends = [("start", period.start, 0), ("end", period.stop - 1, len(days) - 1)]
        fixes.append(" and ".join(f"{end} = {days[row]} (--{end})" for end, row, whole in ends if row != whole))
    raise SynthError(
        f"unequal histories would cost {cut:,} of the {len(days):,} days from {days[0]} to {days[-1]}: {found}. "
        f"Under [data] in synth.toml, set {', or '.join(fixes) or option('symbols') + ' to some that overlap'}"
    )


def _long_gaps(days: np.ndarray) -> np.ndarray:
    """Which steps between days are no market closure: those over a week, and runs of long ones (weekly data)."""
    steps = np.diff(days).astype(np.int64)
    long = np.pad(steps > LONG_WEEKEND, 1)
    return (steps > MAX_GAP) | (long[1:-1] & (long[:-2] | long[2:]))


def keep_previous(new: Returns, previous: Returns) -> Returns:
    """`new`, with the previous value of each return that has moved by no more than re-adjustment jitter.

    A corrected price changes only the returns that it touches; a drift renews all of its asset's. The comparison is
    with the value that was kept, so small changes cannot add up unseen.
    """
    _, new_rows, old_rows = np.intersect1d(new.dates, previous.dates, return_indices=True)
    _, new_assets, old_assets = np.intersect1d(new.symbols, previous.symbols, return_indices=True)
    if not len(new_rows):
        return new
    values = new.values.copy()
    for new_asset, old_asset in zip(new_assets, old_assets, strict=True):
        old = previous.values[old_rows, old_asset]
        kept = is_jitter(values[new_rows, new_asset], old)
        values[new_rows[kept], new_asset] = old[kept]
    return Returns(new.dates, new.symbols, values)
