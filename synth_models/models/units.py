"""The check that a history is daily log returns, as the training rows were.

Real returns can be far from the training period's: in a crash, after a peg breaks, or when a bill fund's rate rises. So
a history is refused only for what no market does, and a shorter one needs stronger evidence. A *move* is the size of a
return on a day when the price did not stand still.
"""

import numpy as np

from synth_models.errors import SynthError
from synth_models.files import Arrays
from synth_models.wording import some

STILL = 1e-6  # a smaller return is the rounding of an adjusted price

# Levels: so many days in a row, each with more than this return, of an asset that also fell in training.
LEVELS = ((3, 0.9), (5, 0.5), (60, 0.005))
LEAST_FALLS = 0.1  # as a share of its training moves

# Too large: the median of n moves is over LARGE / sqrt(n) + COLLAPSE / n**2, and RATIO times the training median.
LARGE = 1.6  # the worst spells of S&P 500 stocks in 2008 and 2009 reach 1.1
COLLAPSE = 3.0  # lets a bankruptcy's day or two pass
RATIO = 15.0  # under 100, since a history in percent may be calmer than the training period
PANEL_LARGE, PANEL_RATIO = 0.3, 30.0  # for most of a panel at once, on any number of days

# Too small: nine moves in ten are under this share of the training median.
SMALL = 1 / 12
LIVELY = 0.002  # a lower training median is a peg's or a bill fund's, which can all but stop moving
SMALL_MOVES = 60  # needed of one asset alone. Fewer may be a quiet spell
PANEL_SMALL_MOVES = 3  # needed of each when most of a panel agrees. One quiet day can look the same
TICKS = 8  # a median within so many smallest moves is of a price pinned to a few ticks, by a peg or a takeover bid

PANEL = 3  # the fewest assets that count as a panel


def usual_moves(returns: np.ndarray) -> Arrays:
    """What `check_units` needs of the training returns [days, assets]: each asset's median move and share of falls."""
    moves = _moves(returns)
    falls = (returns < -STILL).sum(0) / np.maximum(moves.count(0), 1)
    median = np.ma.median(moves, axis=0).filled(STILL)
    return {"median_move": np.exp2(np.log2(median).round(1)), "falls": falls}  # rounded, or it would be a real return


def check_units(history: np.ndarray, usual: Arrays, symbols: tuple[str, ...] | None) -> None:
    """Refuse a history [days, assets] that holds prices, gross returns, or returns about 100 times off."""
    faults = {
        "look like prices or gross returns; pass log(price / previous price)": _levels,
        "are far too large for daily log returns; if they are in percent, divide them by 100": _too_large,
        "are far too small for daily log returns; see whether they were divided by 100 twice": _too_small,
    }
    names = np.array(symbols or [f"column {asset}" for asset in range(history.shape[1])])
    for fault, test in faults.items():
        wrong = test(history, usual)
        if wrong.any():
            first = wrong.argmax()
            found = np.ma.median(_moves(history[:, first]))
            raise SynthError(
                f"the history's values of {some(names[wrong])} {fault}. The median size for {names[first]} is "
                f"{found:.2g}, and was about {usual['median_move'][first]:.2g} in training"
            )


def _levels(history: np.ndarray, usual: Arrays) -> np.ndarray:
    limit = min((low for days, low in LEVELS if len(history) >= days), default=np.inf)
    return (history.min(0) > limit) & (usual["falls"] > LEAST_FALLS)


def _too_large(history: np.ndarray, usual: Arrays) -> np.ndarray:
    moves = _moves(history)
    count, median = np.maximum(moves.count(0), 1), np.ma.median(moves, axis=0).filled(0)
    ratio = median / usual["median_move"]
    alone = (median > LARGE / np.sqrt(count) + COLLAPSE / count**2) & (ratio > RATIO)
    return alone | _if_most((median > PANEL_LARGE) & (ratio > PANEL_RATIO))


def _too_small(history: np.ndarray, usual: Arrays) -> np.ndarray:
    moves = _moves(history)
    count = moves.count(0)
    small = (moves < SMALL * usual["median_move"]).filled(False).sum(0) > 0.9 * count
    small &= usual["median_move"] > LIVELY
    pinned = (np.ma.median(moves, axis=0) < TICKS * moves.min(0)).filled(True)
    alone = small & (count >= SMALL_MOVES) & ~pinned
    return alone | _if_most(small & (count >= PANEL_SMALL_MOVES))


def _if_most(suspect: np.ndarray) -> np.ndarray:
    """The suspect assets if they are most of a panel, and otherwise none."""
    return suspect & (suspect.sum() >= PANEL) & (suspect.mean() > 0.5)


def _moves(returns: np.ndarray) -> np.ma.MaskedArray:
    return np.ma.masked_less_equal(np.abs(returns), STILL)
