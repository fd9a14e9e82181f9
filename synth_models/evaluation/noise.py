"""How much of a difference is sampling noise, when days depend on the days before them."""

import numpy as np

RESAMPLES = 200
"""Of each bootstrap. More would steady the edges of a band, and cost time in proportion."""
CONFIDENCE = 0.95
"""The nominal level of a band."""
BAND_LEVELS = (0.025, 0.975)
"""The quantiles at the edges of a two-sided band."""
BLOCK_SCALE = 2.5
"""A block has this many times sqrt(days). Longer ones hold more of a spell of volatility, but leave fewer to draw."""
MIN_BLOCKS = 4
"""In a resample. Fewer would hardly vary."""
DEVIATIONS = 3.5
"""How far outside the noise, in its standard deviations, a score must lie to fail a gate.

The gates make dozens of checks, so fewer would often fail the true law; more would miss faults in short histories.
"""


def block_length(days: int) -> int:
    """Days in a block of the bootstrap of a series of `days`: 150 in 3,600."""
    return max(1, min(round(BLOCK_SCALE * days**0.5), days // MIN_BLOCKS))


def block_resamples(days: int, rng: np.random.Generator, least: int = 1) -> np.ndarray:
    """Day numbers [resamples, blocks, block] of the circular block bootstrap, in blocks of at least `least` days."""
    block = max(block_length(days), least)
    starts = rng.integers(days, size=(RESAMPLES, round(days / block), 1))
    return (starts + np.arange(block)) % days


def resampled_means(series: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The means [resamples, ...] of block-bootstrap resamples of `series` [days, ...]."""
    return np.array([series[days.ravel()].mean(0) for days in block_resamples(len(series), rng)])


def band(values: np.ndarray) -> tuple[float, float]:
    """The central 95% of resampled values."""
    low, high = np.quantile(values, BAND_LEVELS)
    return float(low), float(high)


def long_run_variance(series: np.ndarray, lags: int) -> float:
    """Newey and West's (1987) estimate: the variance of the mean of `series` [days], times its length.

    With autocovariances g, it is g[0] + 2 sum((1 - k / (lags + 1)) g[k]) over k from 1 to `lags`.
    """
    centred = series - series.mean()
    # Bartlett's weights are the overlaps of moving sums, so this form cannot go negative.
    moving_sums = np.convolve(centred, np.ones(lags + 1))
    return float(np.sum(moving_sums**2) / ((lags + 1) * len(series)))


def placements(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Placement values: the share of `others` above each score, ties counting half. Their mean is the AUC.

    >>> placements(np.array([0, 2, 5]), np.array([1, 2, 3, 4]))
    array([1.   , 0.625, 0.   ])
    """
    others = np.sort(others)
    below = others.searchsorted(scores, "left")
    not_above = others.searchsorted(scores, "right")
    return 1 - (below + not_above) / (2 * len(others))
