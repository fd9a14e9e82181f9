"""The walk through the holdout: each origin's forecast of every series, backtested without refitting."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from synth_models.evaluation.risk.backtests import BASEL_LEVEL
from synth_models.evaluation.risk.forecasts import Forecast, checked_draws
from synth_models.evaluation.risk.losses import LEVEL, crps
from synth_models.evaluation.risk.series import Series
from synth_models.evaluation.risk.var_backtest import ESFloor, VarBacktest, backtest_var

DRAWS = {1: 10_000, 10: 2_000}
"""Draws for one forecast, by its horizon in days. More take longer, and leave less Monte Carlo error in the tails."""
MAX_UNCONDITIONAL_DRAWS = 10_000
"""The size to which the law of the paths is compressed. Every day's CRPS reads all of it."""


@dataclass(frozen=True)
class Walk:
    """The backtests of one horizon. Their arrays, like `crps`, are [origins, series]."""

    at_99: VarBacktest
    at_975: VarBacktest
    crps: np.ndarray


def walk(paths: np.ndarray, train: np.ndarray, holdout: np.ndarray, forecast: Forecast | None, horizon: int) -> Walk:
    """Forecast the return over `horizon` days from origins that far apart, so that no two outcomes overlap.

    Without a `forecast`, the law of `paths` [paths, days, assets] is the forecast from every origin.
    """
    series = Series.from_training(train)
    origins = range(0, len(holdout) - horizon + 1, horizon)
    outcomes = series.returns(_period_returns(holdout[None], horizon))
    forecasts: Iterable[np.ndarray]
    if forecast is None:
        unconditional = _compressed(series.sorted_draws(_period_returns(paths, horizon)))
        forecasts = repeat(unconditional, len(origins))
    else:
        drawn = checked_draws(forecast, origins, DRAWS[horizon], horizon, assets=train.shape[1])
        # einsum sums over the middle axis several times faster than `sum` does.
        forecasts = (series.sorted_draws(np.einsum("pda->pa", draws)) for draws in drawn)

    scores = np.empty(outcomes.shape)

    def recording_crps() -> Iterator[np.ndarray]:
        """Forecasts are too large to keep, so each is scored on its way to the backtest."""
        for origin, draws in enumerate(forecasts):
            scores[origin] = crps(outcomes[origin], draws)
            yield draws

    floor = ESFloor.from_training(series.returns(train), series.returns(_period_returns(train[None], horizon)), train)
    at_99, at_975 = backtest_var(recording_crps(), outcomes, (BASEL_LEVEL, LEVEL), floor)
    return Walk(at_99, at_975, scores)


def _period_returns(paths: np.ndarray, horizon: int) -> np.ndarray:
    """Log returns [periods, assets] over the consecutive periods of `horizon` days in paths [paths, days, assets]."""
    count, days, assets = paths.shape
    whole_periods = paths[:, : days // horizon * horizon]
    return whole_periods.reshape(count, -1, horizon, assets).sum(2).reshape(-1, assets)


def _compressed(ordered: np.ndarray) -> np.ndarray:
    """Fewer sorted draws [series, draws], each the mean of neighbours in rank, which leaves every ES as it was."""
    draws = ordered.shape[1]
    edges = np.linspace(0, draws, min(draws, MAX_UNCONDITIONAL_DRAWS) + 1).astype(int)
    sums = np.add.reduceat(ordered, edges[:-1], axis=1, dtype=np.float64)
    return (sums / np.diff(edges)).astype(np.float32)
