"""Prices that often stand still, by rounding, for want of trades, or in a halt. Rows are [days, assets], zero if still.

A density cannot give one value a share of the days. So each such asset has a hidden return, of which a band around zero
shows as no move at all (the limited dependent variable model of Lesmond, Ogden and Trzcinka, 1999).
"""

import numpy as np

LEAST_SHARE = 0.1  # of days without a move, for an asset to have a band
CHANCE = 1e-4  # a run of still days that is less likely than this is a halt
SHORTEST_HALT, LONGEST_HALT = 3, 250  # days. A price that stands still for longer is taken to be pegged


def band_widths(rows: np.ndarray) -> np.ndarray:
    """Half the band of each asset: the one that makes its hidden returns about logistic. For most it is zero.

    What never falls, such as cash, has no band: its returns lie on one side of zero.
    """
    share, move = (rows == 0).mean(0), np.nanmedian(np.where(rows == 0, np.nan, np.abs(rows)), axis=0)
    edge, beyond = np.arctanh(share), np.arctanh((1 + share) / 2)
    return np.where((share < LEAST_SHARE) | (rows.min(0) >= 0), 0, move * edge / (beyond - edge))


def hidden(rows: np.ndarray, widths: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Returns that would show as `rows`. A still day falls at a place in the band that follows from its position.

    The places are those of a logistic law with `shares` of its mass in the band. At zero they spread evenly.
    """
    uniform, shares = np.random.default_rng(0).uniform(-1, 1, rows.shape), np.maximum(shares, 1e-9)
    places = np.arctanh(uniform * shares) / np.arctanh(shares)
    return rows + widths * np.where(rows == 0, places, np.sign(rows))


def shown(returns: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return returns - returns.clip(-widths, widths) if widths.any() else returns


def usual_runs(rows: np.ndarray) -> np.ndarray:
    """Each asset's longest run of still days that is no halt. What never falls, such as cash, has no halts."""
    by_chance = np.log(CHANCE) / np.log((rows == 0).mean(0).clip(min=CHANCE))
    return np.where(rows.min(0) < 0, np.maximum(SHORTEST_HALT, by_chance), LONGEST_HALT)


def halts(rows: np.ndarray, usual_run: np.ndarray) -> np.ndarray:
    """Whether each asset is halted on each day, judged by that day and those before it."""
    days = np.arange(1, len(rows) + 1)[:, None]
    run = days - np.maximum.accumulate(np.where(rows == 0, 0, days), axis=0)
    return (run > usual_run) & (run <= LONGEST_HALT)


def without_halts(rows: np.ndarray, halted: np.ndarray) -> np.ndarray:
    """Rows to learn from, in which each halted day is another of that asset's days, taken at random.

    A network would otherwise learn that a quiet spell never ends, and its long paths would fall into one.
    """
    filled, rng = rows.copy(), np.random.default_rng(0)
    for asset in np.flatnonzero(halted.any(0)):
        days = halted[:, asset]
        filled[days, asset] = rng.choice(rows[~days, asset], days.sum())
    return filled
