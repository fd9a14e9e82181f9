"""Proper scores of a forecast given as draws. Returns are signed, so VaR and ES are negative numbers."""

import math

import numpy as np

LEVEL = 0.025
"""The tail probability of the ranked VaR and ES: that of the 97.5% ES in Basel's market risk rules."""
LEVEL_DECIMALS = 9
"""Levels are rounded to this before they are compared or counted, since 1 - 0.975 is a little over 0.025."""


def tail_count(level: float, draws: int) -> int:
    """How many of `draws` draws make the tail of probability `level`, the one at the VaR included.

    >>> tail_count(1 - 0.975, 1000), tail_count(0.025, 1001)
    (25, 26)
    """
    return math.ceil(round(level * draws, LEVEL_DECIMALS))


def var_es(ordered: np.ndarray, level: float = LEVEL) -> tuple[np.ndarray, np.ndarray]:
    """Value at risk and expected shortfall of draws [..., draws] that are sorted along the last axis.

    With k = ceil(level * draws), VaR is the k-th lowest draw, and ES the mean of the lowest k.

    >>> var_es(np.arange(-100.0, 100))
    (np.float64(-96.0), np.float64(-98.0))
    """
    tail = ordered[..., : tail_count(level, ordered.shape[-1])]
    return tail.take(-1, axis=-1), tail.mean(-1)


def fz0(outcome: np.ndarray, var: np.ndarray, es: np.ndarray, level: float = LEVEL) -> np.ndarray:
    """The FZ0 loss of Patton, Ziegel and Chen (2019), which the true VaR and ES minimise. It needs a negative ES.

    L = max(VaR - y, 0) / (level * -ES) + VaR / ES + log(-ES) - 1, for the outcome y.
    """
    return np.maximum(var - outcome, 0) / (level * -es) + var / es + np.log(-es) - 1


def crps(outcome: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The continuous ranked probability score of draws [..., draws] that are sorted along the last axis.

    CRPS = E|X - y| - E|X - X'| / 2, for the outcome y [...] and independent draws X and X'. Over sorted draws, the
    second term is a sum that is weighted by rank.
    """
    draws = ordered.shape[-1]
    rank_weights = (2 * np.arange(draws) + 1 - draws) / draws**2
    error = np.abs(ordered - outcome[..., None]).mean(-1)
    half_spread = ordered @ rank_weights.astype(ordered.dtype)
    return error - half_spread
