"""Tests of VaR and ES forecasts against what happened. Series are [days, ...] and each test gives one value a series.

All assume independent breaches, as a correct conditional forecast has.
"""

import numpy as np
from scipy import optimize, special

BASEL_DAYS = 250


def kupiec(breaches: np.ndarray, days: int, level: float) -> np.ndarray:
    """The p-value of Kupiec's (1995) test that a count of breaches has rate `level`.

    >>> kupiec(np.array([0, 2, 7]), 250, 0.01).round(3)
    array([0.025, 0.742, 0.019])
    """
    rest = days - breaches
    statistic = 2 * (_likelihood(breaches, rest) - breaches * np.log(level) - rest * np.log1p(-level))
    return special.chdtrc(1, statistic.clip(0))


def christoffersen(hits: np.ndarray) -> np.ndarray:
    """The p-value of Christoffersen's (1998) test that a breach makes tomorrow's no more or less likely."""
    before, after = hits[:-1], hits[1:]
    counts = [((state & after).sum(0), (state & ~after).sum(0)) for state in (~before, before)]
    statistic = 2 * (sum(_likelihood(*pair) for pair in counts) - _likelihood(after.sum(0), (~after).sum(0)))
    return special.chdtrc(1, statistic.clip(0))


def kupiec_power(days: int, level: float, factor: float = 2) -> float:
    """How often Kupiec's test at 5% notices breaches that come `factor` times too often."""
    counts = np.arange(days + 1)
    chances = np.diff(special.bdtr(counts, days, factor * level), prepend=0)
    return float(chances[kupiec(counts, days, level) < 0.05].sum())


def basel_zone(breaches: np.ndarray, days: int) -> np.ndarray:
    """0 for green, 1 for yellow and 2 for red, from the breaches of a 1% VaR.

    >>> basel_zone(np.array([4, 5, 9, 10]), 250)
    array([0, 1, 1, 2])
    """
    return np.digitize(special.bdtr(breaches, days, 0.01), [0.95, 0.9999])


def window_breaches(hits: np.ndarray, days: int) -> np.ndarray:
    """The count of breaches in each window of `days`, or in all days if there are fewer.

    >>> window_breaches(np.array([True, True, False, True]), 3)
    array([2, 2])
    """
    counts = np.cumulative_sum(hits, axis=0, include_initial=True)
    days = min(days, len(hits))
    return counts[days:] - counts[:-days]


def acerbi_szekely(outcomes: np.ndarray, var: np.ndarray, es: np.ndarray, level: float) -> np.ndarray:
    """Acerbi and Szekely's (2014) Z2: 0 for a correct ES, and negative when it understates the losses."""
    return 1 - np.mean(outcomes * (outcomes < var) / es, axis=0) / level


def du_escanciano(pit: np.ndarray, level: float) -> np.ndarray:
    """The p-value of Du and Escanciano's (2017) unconditional ES test, which weighs each breach by its depth."""
    depth = np.mean((1 - pit / level).clip(0), axis=0)
    return 2 * special.ndtr(-np.abs(depth - level / 2) / np.sqrt(level * (1 / 3 - level / 4) / len(pit)))


def uniformity(pit: np.ndarray) -> np.ndarray:
    """The Kolmogorov-Smirnov distance from the uniform law."""
    gaps = np.sort(pit, axis=0).T - np.arange(len(pit)) / len(pit)
    return np.maximum(gaps.max(-1), 1 / len(pit) - gaps.min(-1))


def breach_limits(level: float, days: float, size: float) -> tuple[float, float]:
    """Breach rates that a correct forecast falls below, or above, with chance `size` in `days` independent days.

    The binomial law is taken for real counts, since `days` may be an effective number.

    >>> [round(250 * rate) for rate in breach_limits(0.01, 250, 1e-4)]
    [0, 11]
    """

    def count(chance: float) -> float:
        """The k at which k or more breaches have this chance."""
        return optimize.brentq(lambda k: special.betainc(k, days - k + 1, level) - chance, 1e-12, days + 1 - 1e-12)

    return max(count(1 - size) - 1, 0) / days, min(count(size) / days, 1)


def _likelihood(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The log-likelihood of Bernoulli counts at their own rate."""
    total = np.maximum(hits + misses, 1)
    return special.xlogy(hits, hits / total) + special.xlogy(misses, misses / total)
