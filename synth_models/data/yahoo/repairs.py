"""What yfinance's repair changed in a ticker's daily bars, and which of Yahoo's known faults it left.

Bars are yfinance's pandas frames. Its column `Repaired?` marks every day before a corrected dividend or split, so the
repaired days are found by comparing returns instead.
"""

import json
from collections.abc import Collection
from datetime import date
from typing import Any

import numpy as np

from synth_models.data.settings import DataSettings, option
from synth_models.errors import SynthError
from synth_models.wording import count, some

ROUNDING = 1e-6  # in log return; Yahoo's prices have single precision
# A return on the day of a dividend or split is taken for a bad adjustment if all three hold. Lower bounds catch
# smaller faults, and ask the user to accept more real moves.
MIN_EVENT = 0.035  # the event's size in log price; yfinance doubts dividends from the same size on
LIKENESS = 0.5  # the return differs from that size by less than this share of it
DEVIATIONS = 4  # the return's size, in standard deviations of those of the days around it
NEARBY_DAYS = 61
OUT_OF_RANGE = 0.01  # by which a close may lie outside its day's range, which Yahoo often takes from another feed


def review(ticker: str, plain: Any, repaired: Any, settings: DataSettings) -> tuple[Any, list[str]]:
    """The adjusted closes to use, and notes on the repairs and doubts in the settings' period; or an error."""
    accepted = {date.fromisoformat(move[-10:]) for move in settings.accept_moves if move[:-11] == ticker}
    repaired = repaired.reindex(plain.index.union(repaired.index))
    sent = plain["Adj Close"].reindex(repaired.index)
    closes = _undo(repaired["Adj Close"], sent, accepted)

    days = repaired.index.date
    start, end = settings.period
    used = (days > start) & (days <= end)
    before, after = _log_returns(sent), _log_returns(closes)
    changed = ~np.isclose(before, after, rtol=0, atol=ROUNDING, equal_nan=True)
    unconfirmed = used & ~np.isin(days, np.array(list(accepted)))
    _refuse_bad_adjustments(ticker, repaired, after, unconfirmed, settings.accept_moves)

    notes = []
    if (listed := changed & used).any():
        found = map("{} ({} to {})".format, days[listed], map(_percent, before[listed]), map(_percent, after[listed]))
        notes.append(
            f"repaired {count(listed.sum(), 'return')} of {ticker}: {', '.join(found)}. "
            f"To keep one as Yahoo sent it, name it in {option('accept_moves')}"
        )
    for doubt, doubtful in _doubts(repaired).items():
        if (listed := doubtful & unconfirmed).any():
            notes.append(f"kept {count(listed.sum(), 'unrepaired day')} of {ticker} {doubt}: {some(days[listed])}")
    # Without a repair, the prices are Yahoo's to the last digit: yfinance takes pence through pounds and back.
    return closes if changed.any() else sent, notes


def _log_returns(prices: Any) -> np.ndarray:
    """Each from the last price before it. NaN on a day without a positive, finite price."""
    logs = np.log(prices.where((prices > 0) & np.isfinite(prices)))
    return (logs - logs.ffill().shift()).to_numpy()


def _percent(log_return: float) -> str:
    return "none" if np.isnan(log_return) else f"{np.expm1(log_return):+.2%}"


def _undo(closes: Any, sent: Any, days: Collection[date]) -> Any:
    """`closes`, with earlier ones rescaled so that each of `days` has the return that Yahoo `sent`."""
    repairs = np.nan_to_num(_log_returns(closes) - _log_returns(sent))
    undone = np.where(np.isin(closes.index.date, np.array(list(days))), repairs, 0)
    later = undone[::-1].cumsum()[::-1] - undone
    return closes * np.exp(later)


def _adjustments(bars: Any) -> np.ndarray:
    """What the adjustment for distributions adds to each day's log return."""
    return _log_returns(bars["Adj Close"] / bars["Close"])


def _refuse_bad_adjustments(
    ticker: str, bars: Any, returns: np.ndarray, judged: np.ndarray, accepted: Collection[str]
) -> None:
    """An event that was applied never, twice or without cause leaves a return of about its own size."""
    splits = bars["Stock Splits"].where(bars["Stock Splits"] > 0, 1).to_numpy()
    yields = (bars["Dividends"] / bars["Close"].ffill().shift()).to_numpy()
    adjustments = _adjustments(bars)
    events = {  # the false log return that each would leave
        "a split that was not applied": -np.log(splits),
        "a split that was applied twice": np.log(splits),
        "a dividend that was not applied": np.log1p(-yields, where=yields < 1, out=np.zeros(len(bars))),
        "an adjustment for a dividend that the price does not show": adjustments,
    }
    eventful = np.any([np.abs(sizes) >= MIN_EVENT for sizes in events.values()], axis=0)
    ordinary = bars.assign(moves=returns)["moves"].mask(eventful)
    deviation = ordinary.rolling(NEARBY_DAYS, min_periods=2, center=True).std().to_numpy()
    unusual = judged & (np.abs(returns) > DEVIATIONS * deviation)

    faults = {}
    for cause, sizes in events.items():
        alike = (np.abs(sizes) >= MIN_EVENT) & (np.abs(returns - sizes) < LIKENESS * np.abs(sizes))
        for row in np.flatnonzero(unusual & alike):
            faults[f"{ticker} {bars.index[row].date()}"] = f"{_percent(returns[row])}, like {cause}"
    if faults:
        found = some((f"{move} ({faults[move]})" for move in sorted(faults)), 20)
        raise SynthError(
            f"Yahoo's prices have moves that look false, and that yfinance did not repair: {found}. Set a later "
            f"{option('start')}, take {ticker} from another source, or accept the real moves with --accept-moves or "
            f"this line under [data] in synth.toml: accept_moves = {json.dumps(sorted({*accepted, *faults}))}"
        )


def _doubts(bars: Any) -> dict[str, np.ndarray]:
    """Days that the repair would have mended if it could, and whose returns may be right."""
    close, low, high = (bars[name].where(bars[name] > 0).to_numpy() for name in ("Close", "Low", "High"))
    outside = (close < low * (1 - OUT_OF_RANGE)) | (close > high * (1 + OUT_OF_RANGE))
    unadjusted = (bars["Dividends"].to_numpy() > 0) & (np.abs(_adjustments(bars)) < ROUNDING)
    return {"whose close lies outside the day's range": outside, "whose return leaves out a dividend": unadjusted}
