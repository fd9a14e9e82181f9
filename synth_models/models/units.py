"""The checks that training rows and histories are daily log returns.

Real returns can be far from the training period's: in a crash, after a peg breaks, or when a bill fund's rate rises. So
a history is refused only for what no market does, and a shorter one needs stronger evidence. A *move* is the size of a
return on a day when the price did not stand still.
"""

from typing import NamedTuple, Self

import numpy as np

from synth_models.errors import SynthError
from synth_models.wording import some

STILL = 1e-6  # a smaller return is the rounding of an adjusted price

# Training rows.
LEAST_RANGE = 1e-14  # a column within a narrower range is constant but for rounding
PRICE_MEDIAN = 0.5  # a positive column with a higher median holds prices

# Levels: by a number of days, the return that no asset which also fell in training exceeds on every one of them.
LEVEL_LIMITS = {3: 0.9, 5: 0.5, 60: 0.005}
LEAST_FALLS = 0.1  # as a share of its training moves

# Too large: the median of n moves is over LARGE / sqrt(n) + COLLAPSE / n**2, and RATIO times the training median.
LARGE = 1.6  # the worst spells of S&P 500 stocks in 2008 and 2009 reach 1.1
COLLAPSE = 3.0  # lets a bankruptcy's day or two pass
RATIO = 15.0  # under 100, since a history in percent may be calmer than the training period
PANEL_LARGE = 0.3  # the limit on the median for most of a panel at once, on any number of days
PANEL_RATIO = 30.0  # and on its ratio to the training median

# A history may also be put together from parts in different units, and its last days decide the forecast.
LAST_DAYS = 10  # which are judged by themselves
PART_DAYS = 60  # as is each stretch of this length
LAST_RISE = 4.6  # a last return above this, a hundredfold rise, is a price

# Too small: over SMALL_SHARE of the moves are under SMALL times the training median.
SMALL = 1 / 12
SMALL_SHARE = 0.9
LEAST_MEDIAN = 0.002  # a lower training median is a peg's or a bill fund's, which can all but stop moving
SMALL_MOVES = 60  # needed of one asset alone. Fewer may be a quiet spell
PANEL_SMALL_MOVES = 3  # needed of each when most of a panel agrees. One quiet day can look the same
TICKS = 8  # a median within so many smallest moves is of a price pinned to a few ticks, by a peg or a takeover bid

PANEL = 3  # the fewest assets that count as a panel


class UsualMoves(NamedTuple):
    """What `check_history` needs of the training returns. Each is [assets], and is stored among the weights."""

    median_move: np.ndarray
    """Rounded to a tenth of a doubling, or it would give a real return away."""
    falls: np.ndarray
    """The share of moves that were falls."""

    @classmethod
    def of(cls, returns: np.ndarray) -> Self:
        """From log returns [days, assets]."""
        moves = _moves(returns)
        median = np.ma.median(moves, axis=0).filled(STILL)
        falls = (returns < -STILL).sum(0) / np.maximum(moves.count(0), 1)
        return cls(median_move=np.exp2(np.log2(median).round(1)), falls=falls)


def asset_names(symbols: tuple[str, ...] | None, assets: int) -> np.ndarray:
    """What an error calls each column."""
    return np.array(symbols or [f"column {asset}" for asset in range(assets)])


def check_training_returns(rows: np.ndarray, names: np.ndarray) -> None:
    """Refuse rows [days, assets] with a column that is constant, or that holds prices."""
    constant = np.ptp(rows, axis=0) < LEAST_RANGE
    if constant.any():
        raise SynthError(f"the training returns of {', '.join(names[constant])} never vary: leave them out")
    prices = (rows.min(0) > 0) & (np.median(rows, axis=0) > PRICE_MEDIAN)
    if prices.any():
        raise SynthError(f"the values of {', '.join(names[prices])} look like prices; pass daily log returns")


def check_history(history: np.ndarray, usual: UsualMoves, names: np.ndarray) -> None:
    """Refuse a history [days, assets] that holds prices, gross returns, or returns about 100 times off."""
    faults = {
        "look like prices or gross returns; pass log(price / previous price)": _are_levels,
        "are far too large for daily log returns; if they are in percent, divide them by 100": _are_too_large,
        "are far too small for daily log returns; see whether they were divided by 100 twice": _are_too_small,
    }
    for fault, test in faults.items():
        wrong = test(history, usual)
        if wrong.any():
            first = wrong.argmax()
            median = np.ma.median(_moves(history[:, first]))
            raise SynthError(
                f"the history's values of {some(names[wrong])} {fault}. The median size for {names[first]} is "
                f"{median:.2g}, and was about {usual.median_move[first]:.2g} in training"
            )
    _check_parts(history, usual, names)


def _check_parts(history: np.ndarray, usual: UsualMoves, names: np.ndarray) -> None:
    """Refuse a stretch that is too large for one asset alone. A whole panel can be that wild in a crash."""
    prices = history[-1] > LAST_RISE
    if prices.any():
        raise SynthError(f"the history's last row looks like prices of {some(names[prices])}; pass daily log returns")
    days = len(history)
    parts = [(max(0, days - LAST_DAYS), days), *((end - PART_DAYS, end) for end in range(days, PART_DAYS, -PART_DAYS))]
    for first, end in parts:
        part = history[first:end]
        if np.abs(part).max() <= LARGE / np.sqrt(len(part)):  # nearly always, and quicker to see than a median
            continue
        wrong = _is_too_large_alone(part, usual)
        if wrong.any():
            raise SynthError(
                f"rows {first} to {end - 1} of the history are far too large for daily log returns of "
                f"{some(names[wrong])}; if they are in percent, divide them by 100"
            )


def _are_levels(history: np.ndarray, usual: UsualMoves) -> np.ndarray:
    limits = [limit for days, limit in LEVEL_LIMITS.items() if len(history) >= days]
    always_high = history.min(0) > min(limits, default=np.inf)
    return always_high & (usual.falls > LEAST_FALLS)


def _are_too_large(history: np.ndarray, usual: UsualMoves) -> np.ndarray:
    median = np.ma.median(_moves(history), axis=0).filled(0)
    together = _if_most((median > PANEL_LARGE) & (median / usual.median_move > PANEL_RATIO))
    return _is_too_large_alone(history, usual) | together


def _is_too_large_alone(history: np.ndarray, usual: UsualMoves) -> np.ndarray:
    moves = _moves(history)
    count = np.maximum(moves.count(0), 1)
    median = np.ma.median(moves, axis=0).filled(0)
    return (median > LARGE / np.sqrt(count) + COLLAPSE / count**2) & (median / usual.median_move > RATIO)


def _are_too_small(history: np.ndarray, usual: UsualMoves) -> np.ndarray:
    moves = _moves(history)
    count = moves.count(0)
    small_moves = (moves < SMALL * usual.median_move).filled(False).sum(0)
    small = (small_moves > SMALL_SHARE * count) & (usual.median_move > LEAST_MEDIAN)
    pinned = (np.ma.median(moves, axis=0) < TICKS * moves.min(0)).filled(True)
    alone = small & (count >= SMALL_MOVES) & ~pinned
    together = _if_most(small & (count >= PANEL_SMALL_MOVES))
    return alone | together


def _if_most(suspect: np.ndarray) -> np.ndarray:
    """The suspect assets if they are most of a panel, and otherwise none."""
    return suspect & (suspect.sum() >= PANEL) & (suspect.mean() > 0.5)


def _moves(returns: np.ndarray) -> np.ma.MaskedArray:
    return np.ma.masked_less_equal(np.abs(returns), STILL)
