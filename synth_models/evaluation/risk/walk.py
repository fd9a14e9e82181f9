"""The walk through the holdout: each day's forecast, reduced to the few numbers that tests need."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from synth_models.evaluation.risk.forecasts import Forecast, checked_draws
from synth_models.evaluation.risk.losses import LEVEL, crps, fz0, var_es

DRAWS = {1: 10_000, 10: 2_000}
"""Draws for one forecast, by its horizon in days."""
LEVELS = (0.01, LEVEL)
LEAST_ES = 1e-3
"""In standard deviations. FZ0 is undefined for a forecast of no loss, which this turns into a very bad score."""
CASH_LIKE = 0.5
"""A training mean, in standard deviations, from which a true ES may be no loss. FZ0 divides by ES, so such a series
would swamp all others; there it takes an ES of at least one standard deviation."""


@dataclass(frozen=True)
class Series:
    """What is forecast: each asset, the equal-weight book, and a long-short book."""

    books: np.ndarray
    """Weights [2, assets]."""

    @classmethod
    def of(cls, train: np.ndarray) -> "Series":
        """Long the half of the assets with the better training return for their risk, short the rest, in equal risk."""
        unit = train.std(0)
        merit = train.mean(0) / unit
        long = merit > np.median(merit)
        weights = np.where(long, 1 / max(long.sum(), 1), -1 / (~long).sum()) / unit
        return cls(np.array([np.full(len(unit), 1 / len(unit)), weights / np.abs(weights).sum()]))

    def __call__(self, returns: np.ndarray) -> np.ndarray:
        """[rows, assets + 2] from returns [rows, assets], in float32 with each series contiguous, which sorts fast."""
        series = np.empty((returns.shape[1] + 2, len(returns)), np.float32)
        series[:-2], series[-2:] = returns.T, self.books @ returns.T
        return series.T


@dataclass(frozen=True)
class Walk:
    """Forecasts and outcomes [origins, series]. `var` and `es` have a first axis for `LEVELS`."""

    outcomes: np.ndarray
    var: np.ndarray
    es: np.ndarray
    pit: np.ndarray
    crps: np.ndarray
    fz0: np.ndarray


def walk(paths: np.ndarray, train: np.ndarray, holdout: np.ndarray, forecast: Forecast | None, horizon: int) -> Walk:
    """Forecast the return over `horizon` days from origins that far apart, so that no two outcomes overlap."""
    series, origins = Series.of(train), range(0, len(holdout) - horizon + 1, horizon)
    outcomes = series(_totals(holdout[None], horizon))
    if forecast is None:
        laws: Iterable[np.ndarray] = repeat(_thin(_ordered(series(_totals(paths, horizon)))), len(origins))
    else:
        forecasts = checked_draws(forecast, origins, DRAWS[horizon], horizon, train.shape[1])
        laws = (_ordered(series(np.einsum("pda->pa", draws))) for draws in forecasts)
    # An outcome takes a random place among the draws that tie with it, as when a price does not move.
    days, places = [], np.random.default_rng(0).random(len(origins))
    for outcome, law, place in zip(outcomes, laws, places, strict=True):
        pit = [
            row.searchsorted(y) + place * (row.searchsorted(y, "right") - row.searchsorted(y))
            for row, y in zip(law, outcome, strict=True)
        ]
        var, es = zip(*(var_es(law, level) for level in LEVELS), strict=True)
        days.append(np.vstack([outcome, *var, *es, np.divide(pit, law.shape[1]), crps(outcome, law)]))
    table = np.stack(days, axis=1)
    var, es = np.split(table[1:-2], 2)
    least = LEAST_ES * np.maximum(series(train).std(0), LEAST_ES * train.std(0).min())
    es, real = np.minimum(es, -least), series(_totals(train[None], horizon))
    floor = real.std(0) * (real.mean(0) > CASH_LIKE * real.std(0))
    return Walk(table[0], var, es, table[-2], table[-1], fz0(table[0], var[-1], np.minimum(es[-1], -floor)))


def _totals(paths: np.ndarray, horizon: int) -> np.ndarray:
    """Returns [stretches, assets] over consecutive stretches of `horizon` days."""
    count, days, assets = paths.shape
    return paths[:, : days // horizon * horizon].reshape(count, -1, horizon, assets).sum(2).reshape(-1, assets)


def _ordered(draws: np.ndarray) -> np.ndarray:
    """The draws [rows, series], sorted in place, as [series, rows]."""
    draws.T.sort()
    return draws.T


def _thin(law: np.ndarray) -> np.ndarray:
    """At most 10,000 draws, each the mean of its neighbours in rank, which leaves every ES as it was."""
    edges = np.linspace(0, law.shape[1], min(law.shape[1], DRAWS[1]) + 1).astype(int)
    return (np.add.reduceat(law, edges[:-1], axis=1, dtype=np.float64) / np.diff(edges)).astype(np.float32)
