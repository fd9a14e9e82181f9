"""The backtest of VaR and ES forecasts that are given as draws, for the scorecard and for a user's portfolio alike.

Returns are signed, so a loss is negative, and so are the VaR and ES of a risky series.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from synth_models.evaluation.risk import backtests, losses

LEAST_ES = 1e-3
"""The smallest ES, in daily standard deviations. FZ0 is undefined for a forecast of no loss. A smaller floor punishes
such a forecast harder when a loss comes, and a larger one overrides more honest forecasts."""
CASH_LIKE = 0.5
"""The training mean, in standard deviations, above which a series is cash-like: its true ES may be no loss."""
TIE_SEED = 0
"""Ties are broken alike for every model, so that their backtests differ only where their forecasts do."""


@dataclass(frozen=True)
class ESFloor:
    """The smallest loss [series] that an ES is taken to forecast, as a positive number."""

    least: np.ndarray
    """For every purpose."""
    in_fz0: np.ndarray
    """One standard deviation for a cash-like series, else 0. FZ0 divides by ES, so that series would swamp the rest."""

    @classmethod
    def from_training(cls, daily: np.ndarray, over_horizon: np.ndarray, assets: np.ndarray) -> Self:
        """The floors that the training period implies.

        Args:
            daily: Each series' daily returns [days, series].
            over_horizon: Their returns [periods, series] over the forecasts' horizon.
            assets: The daily returns [days, assets] behind the series. They give a scale to a perfectly hedged book.
        """
        hedged_scale = LEAST_ES * assets.std(0).min()
        least = LEAST_ES * np.maximum(daily.std(0), hedged_scale)
        deviation = over_horizon.std(0)
        cash_like = over_horizon.mean(0) > CASH_LIKE * deviation
        return cls(least, np.where(cash_like, deviation, 0))


@dataclass(frozen=True)
class VarBacktest:
    """Forecasts at one level against their outcomes. Arrays are [days, series], and each test gives [series]."""

    level: float
    """The tail probability: 0.01 for a 99% VaR."""
    outcomes: np.ndarray
    var: np.ndarray
    es: np.ndarray
    pit: np.ndarray
    """The probability integral transform: the share of the day's draws that lie below the outcome."""
    fz0: np.ndarray
    """The joint loss of VaR and ES."""

    @cached_property
    def breaches(self) -> np.ndarray:
        """Where the outcome fell below the VaR."""
        return is_breach(self.pit, self.level)

    @property
    def kupiec_p(self) -> np.ndarray:
        return backtests.kupiec(self.breaches.sum(0), len(self.breaches), self.level)

    @property
    def christoffersen_p(self) -> np.ndarray:
        return backtests.christoffersen(self.breaches)

    @property
    def es_test_p(self) -> np.ndarray:
        return backtests.du_escanciano(self.pit, self.level)

    @property
    def es_z2(self) -> np.ndarray:
        return backtests.acerbi_szekely(self.outcomes, self.var, self.es, self.level)


def backtest_var(
    forecasts: Iterable[np.ndarray], outcomes: np.ndarray, levels: Sequence[float], floor: ESFloor
) -> list[VarBacktest]:
    """Meet each day's forecast with its outcome, and give a backtest for each of `levels`.

    An outcome that ties with draws, as when a price does not move, takes a random place among them. This is the
    randomised PIT, u = F(y-) + v (F(y) - F(y-)) with v uniform, which is uniform under a correct forecast whether or
    not the law has atoms. A breach is u < level.

    Args:
        forecasts: Each day's draws [series, draws], sorted along the last axis. They are read one day at a time.
        outcomes: What happened [days, series].
        levels: Tail probabilities, such as 0.01 for a 99% VaR.
        floor: What stands in for an ES that forecasts no loss.
    """
    var = np.empty((len(levels), *outcomes.shape))
    es = np.empty_like(var)
    pit = np.empty(outcomes.shape)
    tie_breaks = np.random.default_rng(TIE_SEED).random(len(outcomes))
    for day, (draws, outcome) in enumerate(zip(forecasts, outcomes, strict=True)):
        pit[day] = _randomised_pit(draws, outcome, tie_breaks[day])
        for index, level in enumerate(levels):
            var[index, day], es[index, day] = losses.var_es(draws, level)

    outcomes = np.ascontiguousarray(outcomes, np.float64)
    es = np.minimum(es, -floor.least)
    results = []
    for level, level_var, level_es in zip(levels, var, es, strict=True):
        fz0 = losses.fz0(outcomes, level_var, np.minimum(level_es, -floor.in_fz0), level)
        results.append(VarBacktest(level, outcomes, level_var, level_es, pit, fz0))
    return results


def is_breach(pit: np.ndarray, level: float) -> np.ndarray:
    """Whether each PIT lies in the lower tail of probability `level`.

    >>> is_breach(np.array([24, 25]) / 1000, 1 - 0.975)
    array([ True, False])
    """
    return pit < round(level, losses.LEVEL_DECIMALS)


def _randomised_pit(draws: np.ndarray, outcome: np.ndarray, tie_break: float) -> list[float]:
    """The PIT of each series' outcome among its sorted draws [series, draws]. `tie_break` is from 0 to 1."""
    pit = []
    for ordered, value in zip(draws, outcome, strict=True):
        below = ordered.searchsorted(value, "left")
        tied = ordered.searchsorted(value, "right") - below
        pit.append((below + tie_break * tied) / len(ordered))
    return pit
