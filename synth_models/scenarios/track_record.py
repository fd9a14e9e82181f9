"""A model's track record on a portfolio: its one-day VaR and ES after training, backtested beside the baseline's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import repeat

import numpy as np

from synth_models.data.returns import Returns
from synth_models.evaluation.inputs import MIN_HOLDOUT
from synth_models.evaluation.ranking import BASELINE, Comparison, diebold_mariano
from synth_models.evaluation.risk.forecasts import Forecaster
from synth_models.models.base import Generator
from synth_models.models.capabilities import Capability
from synth_models.models.registry import create
from synth_models.scenarios.portfolio import Portfolio, least_draws
from synth_models.wording import count

BACKTEST_VALUES = 15_000_000
"""Draws x days x assets in one model's backtest. More take longer, and leave less Monte Carlo error in each VaR."""
DAILY_DRAWS = (1_000, 10_000)
"""The range in which one day's draws stay, however many days and assets there are."""
UNCONDITIONAL_DRAWS = 100_000
"""For a model that cannot continue a history. Its one forecast serves every day, so it can afford more."""


class NoBacktest(Exception):
    """Why a backtest cannot be made. The risk still stands without one."""


@dataclass(frozen=True)
class Validation:
    """A fit that saw no day after `cut`, which can therefore be tested on those days."""

    name: str
    model: Generator
    cut: date
    train: Returns | None = None
    """The rows that it learned from. By default, the history up to `cut`."""
    baseline: Generator | None = None
    """The baseline, fitted on the same rows. By default, one is fitted for the occasion."""
    runs: dict[str, str] = field(default_factory=dict)
    """The ids under which these fits are on record, by name."""


@dataclass(frozen=True)
class Backtest:
    """One model's one-day forecasts of a portfolio's VaR and ES, against what happened."""

    days: int
    draws: int
    """In each day's forecast."""
    breaches: int
    expected: float
    """The breaches that a correct VaR would have, on average."""
    kupiec_p: float
    christoffersen_p: float
    es_test_p: float
    fz0: float
    daily_fz0: np.ndarray = field(repr=False)


@dataclass(frozen=True)
class TrackRecord:
    """Backtests on the days after training."""

    start: date
    end: date
    tests: dict[str, Backtest]
    """By model: the market's first, and the baseline last."""
    runs: dict[str, str]
    """The id under which each fit is on record. A baseline that was fitted for the occasion has none."""
    against_baseline: Comparison | None
    """The Diebold-Mariano test of the daily FZ0 losses, unless the model is the baseline."""


def track_record(portfolio: Portfolio, validation: Validation, history: Returns, confidence: float) -> TrackRecord:
    """Backtest a fit and the baseline on every day of `history` after the cut, or raise `NoBacktest`."""
    first = int(history.dates.searchsorted(np.datetime64(validation.cut), "right"))
    tested = history[first:]
    if len(tested) < MIN_HOLDOUT:
        raise NoBacktest(f"it needs {MIN_HOLDOUT} days after training, and the start has {count(len(tested), 'day')}")
    train = history[:first] if validation.train is None else validation.train
    if not len(train):
        raise NoBacktest("the training days are not in the prices")

    models = {validation.name: validation.model}
    if validation.name != BASELINE:
        # The baseline fits each asset alone, so the holdings are all that it needs.
        models[BASELINE] = validation.baseline or create(BASELINE).fit(train.select(list(portfolio.weights)))
    draws = _daily_draws(tested.values.size, confidence)
    tests = {
        name: backtest(portfolio, model, train, history, first, confidence, draws) for name, model in models.items()
    }
    comparison = None
    if validation.name != BASELINE:
        comparison = diebold_mariano(tests[validation.name].daily_fz0, tests[BASELINE].daily_fz0)
    return TrackRecord(tested.dates[0].item(), tested.dates[-1].item(), tests, validation.runs, comparison)


def backtest(
    portfolio: Portfolio, model: Generator, train: Returns, history: Returns, first: int, confidence: float, draws: int
) -> Backtest:
    """Forecast the portfolio's return on each day from row `first` of `history`, with the weights restored daily.

    Args:
        portfolio: Its holdings are among the model's symbols.
        model: A fitted generator, which is not refitted. One that cannot continue a history has one law for all days.
        train: The rows that it learned from. They set the floor under an ES that forecasts no loss.
        history: Real log returns, which hold the model's symbols.
        first: The first row to forecast.
        confidence: The level of VaR and ES, such as 0.975.
        draws: In each day's forecast, where that depends on the day.
    """
    from synth_models.evaluation.risk.var_backtest import ESFloor, backtest_var  # which loads scipy

    history = history.select(model.symbols or ())
    outcomes = portfolio.returns(history.values[first:], history.symbols)
    if model.can(Capability.HISTORY):
        forecasts = _conditional_forecasts(portfolio, model, history, first, draws)
    else:
        draws = UNCONDITIONAL_DRAWS
        forecasts = repeat(_unconditional_forecast(portfolio, model, history.symbols), len(outcomes))

    holdings = train.select(list(portfolio.weights))
    in_training = portfolio.returns(holdings.values, holdings.symbols)[:, None]
    floor = ESFloor.from_training(daily=in_training, over_horizon=in_training, assets=holdings.values)
    (result,) = backtest_var(forecasts, outcomes[:, None], [1 - confidence], floor)
    daily_fz0 = result.fz0[:, 0]
    return Backtest(
        days=len(outcomes),
        draws=draws,
        breaches=int(result.breaches.sum()),
        expected=result.level * len(outcomes),
        kupiec_p=result.kupiec_p.item(),
        christoffersen_p=result.christoffersen_p.item(),
        es_test_p=result.es_test_p.item(),
        fz0=float(daily_fz0.mean()),
        daily_fz0=daily_fz0,
    )


def _conditional_forecasts(
    portfolio: Portfolio, model: Generator, history: Returns, first: int, draws: int
) -> Iterator[np.ndarray]:
    """Each day's sorted draws [1, draws] of the portfolio's return, given the days before it."""
    assert isinstance(model, Forecaster)
    for paths in model.forecast(history.values, range(first, len(history)), draws, 1, model.seed):
        yield np.sort(portfolio.returns(paths[:, 0], history.symbols))[None]


def _unconditional_forecast(portfolio: Portfolio, model: Generator, symbols: tuple[str, ...]) -> np.ndarray:
    """Sorted draws [1, draws] of the portfolio's return on any day."""
    chunks = model.stream(UNCONDITIONAL_DRAWS, 1, seed=model.seed)
    returns = np.concatenate([portfolio.returns(chunk[:, 0], symbols) for chunk in chunks])
    return np.sort(returns)[None]


def _daily_draws(values_per_draw: int, confidence: float) -> int:
    """Whole thousands, fewer as the tested days and the assets grow, down to what the level needs."""
    affordable = BACKTEST_VALUES // values_per_draw // 1000 * 1000
    return max(least_draws(confidence), int(np.clip(affordable, *DAILY_DRAWS)))
