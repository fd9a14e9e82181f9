"""Trading halts: runs of still days that are too long for chance. Rows are [days, assets], zero if still."""

import numpy as np

CHANCE = 1e-4  # a run of still days that is less likely than this is a halt
LEAST_USUAL_RUN = 3  # days. No run this short is a halt, since holidays make them
LONGEST_HALT = 250  # days. A price that stands still for longer is taken to be pegged


def usual_runs(rows: np.ndarray) -> np.ndarray:
    """Each asset's longest run of still days that is no halt: the n at which (its still share)**n is `CHANCE`.

    What never falls, such as cash, has no halts.
    """
    still_share = (rows == 0).mean(0).clip(min=CHANCE)
    by_chance = np.log(CHANCE) / np.log(still_share)
    return np.where(rows.min(0) < 0, np.maximum(LEAST_USUAL_RUN, by_chance), LONGEST_HALT)


def find_halts(rows: np.ndarray, usual_run: np.ndarray) -> np.ndarray:
    """Whether each asset is halted on each day [days, assets], judged by that day and those before it."""
    days = np.arange(1, len(rows) + 1)[:, None]
    last_move = np.maximum.accumulate(np.where(rows == 0, 0, days), axis=0)
    run = days - last_move
    return (run > usual_run) & (run <= LONGEST_HALT)


def fill_halts(rows: np.ndarray, halted: np.ndarray) -> np.ndarray:
    """Rows to learn from, in which each halted day is another of that asset's days, taken at random.

    A network would otherwise learn that a quiet spell never ends, and its long paths would fall into one.
    """
    rng = np.random.default_rng(0)
    filled = rows.copy()
    for asset in np.flatnonzero(halted.any(0)):
        days = halted[:, asset]
        filled[days, asset] = rng.choice(rows[~days, asset], days.sum())
    return filled
