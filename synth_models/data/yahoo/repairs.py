"""What yfinance's repair changed in a ticker's daily bars, and which of Yahoo's known faults it left.

Bars are yfinance's pandas frames. Its column `Repaired?` marks every day before a corrected dividend or split, so the
repaired days are found by comparing returns instead.
"""

import json
from collections.abc import Collection
from datetime import date
from typing import Any

import numpy as np

from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError
from synth_models.wording import count, option, some

Bars = Any  # a pandas frame with a row per day: Low, High, Close, Adj Close, Dividends, Stock Splits
Closes = Any  # a pandas series of prices by day

ROUNDING = 1e-6  # in log return; Yahoo's prices have single precision
# A return on the day of a dividend or split is taken for a bad adjustment if all three hold. Looser bounds catch
# more faults, and ask the user to accept more real moves.
MIN_EVENT = 0.035  # the event's size in log price; yfinance doubts dividends from the same size on
EVENT_TOLERANCE = 0.5  # the return differs from that size by less than this share of it
MIN_DEVIATIONS = 4  # the return's size, in standard deviations of those of the days around it
NEARBY_DAYS = 61  # centred on the day: about a quarter, over which volatility changes little
RANGE_TOLERANCE = 0.01  # by which a close may lie outside its day's range, which Yahoo often takes from another feed


def review(ticker: str, plain: Bars, repaired: Bars, settings: DataSettings) -> tuple[Closes, list[str]]:
    """The adjusted closes to use, and notes on the repairs and doubts in the settings' period; or an error.

    `plain` are the bars as Yahoo sent them, and `repaired` those that yfinance made of them.
    """
    accepted_days = _accepted_days(ticker, settings.accept_moves)
    repaired = repaired.reindex(plain.index.union(repaired.index))
    sent = plain["Adj Close"].reindex(repaired.index)
    days = repaired.index.date
    accepted = np.isin(days, np.array(accepted_days))
    closes = _undo_repairs(repaired["Adj Close"], sent, accepted)

    in_period = (days > settings.period.first) & (days <= settings.period.last)
    judged = in_period & ~accepted
    before, after = _log_returns(sent), _log_returns(closes)
    _refuse_bad_adjustments(ticker, repaired, after, judged, settings.accept_moves)

    notes = []
    changed = ~np.isclose(before, after, rtol=0, atol=ROUNDING, equal_nan=True)
    repairs = [
        f"{days[row]} ({_percent(before[row])} to {_percent(after[row])})"
        for row in np.flatnonzero(changed & in_period)
    ]
    if repairs:
        notes.append(
            f"repaired {count(len(repairs), 'return')} of {ticker}: {', '.join(repairs)}. "
            f"To keep one as Yahoo sent it, name it in {option('accept_moves')}"
        )
    for doubt, is_doubtful in _doubts(repaired).items():
        doubtful_days = days[is_doubtful & judged]
        if len(doubtful_days):
            notes.append(
                f"kept {count(len(doubtful_days), 'unrepaired day')} of {ticker} {doubt}: {some(doubtful_days)}"
            )
    if not changed.any():
        return sent, notes  # Yahoo's to the last digit: yfinance takes pence through pounds and back
    return closes, notes


def _accepted_days(ticker: str, moves: Collection[str]) -> list[date]:
    """The days of those `moves`, each written as "SYMBOL YYYY-MM-DD", that are the ticker's."""
    parts = (move.rsplit(" ", maxsplit=1) for move in moves)
    return [date.fromisoformat(day) for name, day in parts if name == ticker]


def _log_returns(prices: Closes) -> np.ndarray:
    """Each from the last price before it. NaN on a day without a positive, finite price."""
    logs = np.log(prices.where((prices > 0) & np.isfinite(prices)))
    return (logs - logs.ffill().shift()).to_numpy()


def _percent(log_return: float) -> str:
    return "none" if np.isnan(log_return) else f"{np.expm1(log_return):+.2%}"


def _undo_repairs(closes: Closes, sent: Closes, accepted: np.ndarray) -> Closes:
    """`closes`, with earlier ones rescaled so that each `accepted` day has the return that Yahoo `sent`."""
    repairs = np.nan_to_num(_log_returns(closes) - _log_returns(sent))
    undone = np.where(accepted, repairs, 0)
    undone_later = undone[::-1].cumsum()[::-1] - undone
    return closes * np.exp(undone_later)


def _adjustments(bars: Bars) -> np.ndarray:
    """What the adjustment for distributions adds to each day's log return."""
    return _log_returns(bars["Adj Close"] / bars["Close"])


def _refuse_bad_adjustments(
    ticker: str, bars: Bars, returns: np.ndarray, judged: np.ndarray, accepted: Collection[str]
) -> None:
    """An event that was applied never, twice or without cause leaves a return of about its own size."""
    splits = bars["Stock Splits"].where(bars["Stock Splits"] > 0, 1).to_numpy()
    yields = (bars["Dividends"] / bars["Close"].ffill().shift()).to_numpy()
    events = {  # the false log return that each would leave
        "a split that was not applied": -np.log(splits),
        "a split that was applied twice": np.log(splits),
        "a dividend that was not applied": np.log1p(-yields, where=yields < 1, out=np.zeros(len(bars))),
        "an adjustment for a dividend that the price does not show": _adjustments(bars),
    }
    eventful = np.any([np.abs(sizes) >= MIN_EVENT for sizes in events.values()], axis=0)
    ordinary = bars.assign(moves=returns)["moves"].mask(eventful)
    deviation = ordinary.rolling(NEARBY_DAYS, min_periods=2, center=True).std().to_numpy()
    unusual = judged & (np.abs(returns) > MIN_DEVIATIONS * deviation)

    faults = {}
    for cause, sizes in events.items():
        alike = (np.abs(sizes) >= MIN_EVENT) & (np.abs(returns - sizes) < EVENT_TOLERANCE * np.abs(sizes))
        for row in np.flatnonzero(unusual & alike):
            faults[f"{ticker} {bars.index[row].date()}"] = f"{_percent(returns[row])}, like {cause}"
    if faults:
        found = some((f"{move} ({faults[move]})" for move in sorted(faults)), 20)
        raise SynthError(
            f"Yahoo's prices have moves that look false, and that yfinance did not repair: {found}. Set a later "
            f"{option('start')}, take {ticker} from another source, or accept the real moves with --accept-moves or "
            f"this line under [data] in synth.toml: accept_moves = {json.dumps(sorted({*accepted, *faults}))}"
        )


def _doubts(bars: Bars) -> dict[str, np.ndarray]:
    """Days that the repair would have mended if it could, and whose returns may be right."""
    close, low, high = (bars[name].where(bars[name] > 0).to_numpy() for name in ("Close", "Low", "High"))
    outside = (close < low * (1 - RANGE_TOLERANCE)) | (close > high * (1 + RANGE_TOLERANCE))
    unadjusted = (bars["Dividends"].to_numpy() > 0) & (np.abs(_adjustments(bars)) < ROUNDING)
    return {"whose close lies outside the day's range": outside, "whose return leaves out a dividend": unadjusted}
