"""A portfolio's risk under a project's model, with the record of that model and of the baseline on the portfolio."""

from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from pipelines.market import serving
from pipelines.project.references import FitRef
from pipelines.tracking.weights import load_model
from synth_models.evaluation.inputs import MIN_HOLDOUT
from synth_models.evaluation.ranking import BASELINE, Comparison, diebold_mariano
from synth_models.models.base import MAX_HORIZON
from synth_models.models.registry import create
from synth_models.models.settings import number
from synth_models.scenarios.amounts import Amounts, read_level, read_weights
from synth_models.scenarios.portfolio import Backtest, Estimate, Portfolio, backtest_draws
from synth_models.wording import count

if TYPE_CHECKING:
    from pipelines.market import Market


@dataclass(frozen=True)
class Record:
    """Backtests on the days after training, by model."""

    start: date
    end: date
    tests: dict[str, Backtest]
    runs: dict[str, str]
    """The MLflow run of each fit. A baseline that was fitted for the occasion has none."""
    against_baseline: Comparison | None


@dataclass(frozen=True)
class Risk:
    weights: dict[str, float]
    horizon: int
    level: float
    paths: int
    seed: int
    var: Estimate
    es: Estimate
    backtest: Record | None
    notes: list[str]
    values: np.ndarray = field(repr=False)
    """The portfolio's value [some paths, horizon + 1], from 1 today."""


def portfolio_risk(
    market: "Market", given: Amounts, horizon: int, confidence: float | str, paths: int | None, seed: int, test: bool
) -> Risk:
    (weights, notes), level = read_weights(given, market.symbols), read_level(confidence)
    portfolio, horizon = Portfolio(weights), number("horizon", horizon, int, 1, MAX_HORIZON)
    paths = portfolio.path_count(paths, horizon * len(market.symbols), level)
    var, es, values = portfolio.simulate(market.stream(paths, horizon, seed), market.symbols, level)
    first = int(market.history.dates.searchsorted(np.datetime64(market.choice.fit.data.train.end), "right"))
    days, record = len(market.history) - first, None
    if test and not market.choice.validated_by:
        notes.append("No backtest: the fits that validated this version were purged from MLflow.")
    elif test and days < MIN_HOLDOUT:
        notes.append(
            f"No backtest: it needs {MIN_HOLDOUT} days after training, and the start has {count(days, 'day')}."
        )
    elif test:
        record = _record(market, portfolio, market.choice.validated_by[0], first, level)
    return Risk(weights, horizon, level, paths, seed, var, es, record, notes, values)


def _record(market: "Market", portfolio: Portfolio, validated: FitRef, first: int, level: float) -> Record:
    """From the fit that never saw these days, and from a baseline that learned from the same rows."""
    project, history, name = market.project, market.history, market.choice.name
    fits = {name: validated}
    for fit in serving.fits(project, BASELINE).values():
        if fit.data.train == validated.data.train:
            fits.setdefault(BASELINE, fit)
    models = {name: load_model(project, fit) for name, fit in fits.items()}
    if BASELINE not in models:  # it fits each asset alone, so the holdings are all that it needs
        kept = project.store.holds("returns", validated.data.train.digest)
        train = project.store.returns(validated.data.train) if kept else history[:first]
        models[BASELINE] = create(BASELINE).fit(serving.columns(train, tuple(portfolio.weights)))
    draws = backtest_draws(history[first:].values.size, level)
    tests = {
        name: portfolio.backtest(model, serving.columns(history, model.symbols or ()).values, first, level, draws)
        for name, model in models.items()
    }
    comparison = None if name == BASELINE else diebold_mariano(tests[name].daily_fz0, tests[BASELINE].daily_fz0)
    runs = {name: fit.run_id for name, fit in fits.items()}
    return Record(history.dates[first].item(), market.day, tests, runs, comparison)
