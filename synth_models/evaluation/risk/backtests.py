"""Tests of VaR and ES forecasts against what happened. Series are [days, ...] and each test gives one value a series.

All assume independent breaches, as a correct conditional forecast has. `level` is the tail probability: 0.01 for a 99%
VaR.
"""

import numpy as np
from scipy import optimize, special

BASEL_DAYS = 250
BASEL_LEVEL = 0.01
BASEL_ZONE_STARTS = (0.95, 0.9999)
"""The yellow and the red zone start at the counts of breaches with these cumulative binomial probabilities."""
TEST_SIZE = 0.05
"""The p-value below which `kupiec_power` takes the test to reject."""
BRACKET_MARGIN = 1e-12
"""Keeps a search for a count inside the open interval on which the incomplete beta function is defined."""


def kupiec(breaches: np.ndarray, days: int, level: float) -> np.ndarray:
    """The p-value of Kupiec's (1995) proportion-of-failures test that a count of breaches has rate `level`.

    LR = 2 (log L(breaches / days) - log L(level)) is chi-squared with one degree of freedom, for the Bernoulli
    likelihood L.

    >>> kupiec(np.array([0, 2, 7]), 250, 0.01).round(3)
    array([0.025, 0.742, 0.019])
    """
    others = days - breaches
    at_own_rate = _max_log_likelihood(breaches, others)
    statistic = 2 * (at_own_rate - breaches * np.log(level) - others * np.log1p(-level))
    return special.chdtrc(1, statistic.clip(0))


def christoffersen(hits: np.ndarray) -> np.ndarray:
    """The p-value of Christoffersen's (1998) independence test: a breach makes tomorrow's no more or less likely.

    The likelihood ratio of a two-state Markov chain to independent days is chi-squared with one degree of freedom.
    `hits` is True on the days of a breach.
    """
    yesterday, today = hits[:-1], hits[1:]
    after_none = _max_log_likelihood((~yesterday & today).sum(0), (~yesterday & ~today).sum(0))
    after_breach = _max_log_likelihood((yesterday & today).sum(0), (yesterday & ~today).sum(0))
    independent = _max_log_likelihood(today.sum(0), (~today).sum(0))
    statistic = 2 * (after_none + after_breach - independent)
    return special.chdtrc(1, statistic.clip(0))


def kupiec_power(days: int, level: float, factor: float = 2) -> float:
    """The probability that Kupiec's test rejects, when breaches come `factor` times too often."""
    counts = np.arange(days + 1)
    probabilities = np.diff(special.bdtr(counts, days, factor * level), prepend=0)
    rejected = kupiec(counts, days, level) < TEST_SIZE
    return float(probabilities[rejected].sum())


def basel_zone(breaches: np.ndarray, days: int) -> np.ndarray:
    """Basel's traffic light for a count of breaches of a 99% VaR: 0 for green, 1 for yellow and 2 for red.

    >>> basel_zone(np.array([4, 5, 9, 10]), 250)
    array([0, 1, 1, 2])
    """
    return np.digitize(special.bdtr(breaches, days, BASEL_LEVEL), BASEL_ZONE_STARTS)


def window_breaches(hits: np.ndarray, days: int) -> np.ndarray:
    """The count of breaches in each rolling window of `days`, or in all days if there are fewer.

    >>> window_breaches(np.array([True, True, False, True]), 3)
    array([2, 2])
    """
    counts = np.cumulative_sum(hits, axis=0, include_initial=True)
    days = min(days, len(hits))
    return counts[days:] - counts[:-days]


def acerbi_szekely(outcomes: np.ndarray, var: np.ndarray, es: np.ndarray, level: float) -> np.ndarray:
    """Acerbi and Szekely's (2014) Z2: 0 for a correct ES, and negative when it understates the losses.

    Z2 = 1 - mean(y 1{y < VaR} / ES) / level, for the outcomes y.
    """
    return 1 - np.mean(outcomes * (outcomes < var) / es, axis=0) / level


def du_escanciano(pit: np.ndarray, level: float) -> np.ndarray:
    """The p-value of Du and Escanciano's (2017) unconditional ES test, which weighs each breach by its depth.

    The cumulative violation H = max(1 - u / level, 0) of a uniform PIT u has mean level / 2 and variance
    level (1/3 - level/4). Its mean over the days is taken as normal, and tested on both sides.
    """
    violation = np.mean((1 - pit / level).clip(0), axis=0)
    standard_error = np.sqrt(level * (1 / 3 - level / 4) / len(pit))
    return 2 * special.ndtr(-np.abs(violation - level / 2) / standard_error)


def uniformity(pit: np.ndarray) -> np.ndarray:
    """The Kolmogorov-Smirnov distance of the PIT from the uniform law: the largest |F(u) - u| of its empirical F."""
    days = len(pit)
    gaps = np.sort(pit, axis=0).T - np.arange(days) / days
    return np.maximum(gaps.max(-1), 1 / days - gaps.min(-1))


def breach_limits(level: float, days: float, size: float) -> tuple[float, float]:
    """Breach rates that a correct forecast falls below, or above, with probability `size` in `days` independent days.

    `days` may be an effective number, so the binomial law is extended to real counts by the incomplete beta function:
    P(k or more breaches) = I_level(k, days - k + 1).

    >>> [round(250 * rate) for rate in breach_limits(0.01, 250, 1e-4)]
    [0, 11]
    """

    def count_reached_with(probability: float) -> float:
        def excess(count: float) -> float:
            return special.betainc(count, days - count + 1, level) - probability

        return optimize.brentq(excess, BRACKET_MARGIN, days + 1 - BRACKET_MARGIN)

    fewest = max(count_reached_with(1 - size) - 1, 0)
    most = count_reached_with(size)
    return fewest / days, min(most / days, 1)


def _max_log_likelihood(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The log-likelihood of Bernoulli counts at their own rate."""
    total = np.maximum(hits + misses, 1)
    return special.xlogy(hits, hits / total) + special.xlogy(misses, misses / total)
