"""The scorecard's risk section: VaR and ES forecasts of the holdout, as metrics and the `coverage` gate."""

from dataclasses import replace
from typing import Any

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.card import Card, judge
from synth_models.evaluation.inputs import real_returns, synthetic_windows, training_returns
from synth_models.evaluation.risk import backtests
from synth_models.evaluation.risk.coverage import EVENTS, QUARTER, Standard, choose_standard, coverage_checks
from synth_models.evaluation.risk.forecasts import FittedModel, Forecast, Forecaster, check_model, model_forecast
from synth_models.evaluation.risk.series import BOOKS, GROUPS, RANKED
from synth_models.evaluation.risk.walk import DRAWS, Walk, walk
from synth_models.files import Arrays

PIT_BINS = 20
"""Of the PIT's histogram: more show the tails better, and are noisier."""


def risk(
    paths: Any,
    train: Any,
    holdout: Any,
    *,
    model: FittedModel | None = None,
    forecast: Forecast | None = None,
    standard: Standard | None = None,
    seed: int = 0,
) -> Card:
    """Backtest 1-day and 10-day VaR and ES through the holdout, without refitting, and judge the `coverage` gate.

    The arguments are those of `evaluate`. Without forecasts, the 10-day scores need paths of ten days.
    """
    if model is not None and forecast is not None:
        raise SynthError("pass either model or forecast: a model makes its own forecasts")
    standard = choose_standard(standard, has_forecast=forecast is not None, has_model=model is not None)
    if model is not None:
        rows, symbols = training_returns(train)
        check_model(model, rows.shape[1], symbols)
    train, holdout = real_returns(train, holdout)
    windows = synthetic_windows(paths, train, seed)
    if isinstance(model, Forecaster):
        forecast = model_forecast(model, train, holdout, seed)

    window_count, window_days, _ = windows.shape
    horizons = [horizon for horizon in DRAWS if forecast is not None or horizon <= window_days]
    walks = {horizon: walk(windows, train, holdout, forecast, horizon) for horizon in horizons}
    daily = walks[1]
    metrics = {
        "fz0": daily.at_975.fz0[:, RANKED].mean(),
        "crps": daily.crps[:, RANKED].mean(),
        "conditional": forecast is not None,
        "conditional_standard": standard == "conditional",
    }
    details: Arrays = {}
    for horizon, result in walks.items():
        scores = _scores_by_series(result)
        if horizon == 1:
            scores |= _basel_scores(result.at_99.breaches)
        details |= {f"{name}_{horizon}d": values for name, values in scores.items()}
        metrics[f"kupiec_power_{horizon}d"] = backtests.kupiec_power(len(result.crps), result.at_99.level)
        for group in GROUPS:
            for name, values in scores.items():
                metrics[f"{name}_{horizon}d_{group.name}"] = _pooled(name, values[group.columns])

    checks, bands = coverage_checks(train, len(holdout), window_count * window_days, standard)
    card = judge(metrics, checks)
    reasons = {gate: f"by the {standard} standard, {reason}" for gate, reason in card.reasons.items()}
    return replace(card, bands=bands, details=details | _daily_details(daily), reasons=reasons)


def _scores_by_series(result: Walk) -> Arrays:
    """Each score [series], by the start of its metrics' names. VaR and ES are shown as positive losses."""
    at_99, at_975 = result.at_99, result.at_975
    rates = {event.name: event.happened(at_975.pit).mean(0) for event in EVENTS}
    return rates | {
        "var_99": -at_99.var.mean(0),
        "es_975": -at_975.es.mean(0),
        "fz0": at_975.fz0.mean(0),
        "crps": result.crps.mean(0),
        "kupiec_p": at_99.kupiec_p,
        "christoffersen_p": at_99.christoffersen_p,
        "es_z2": at_975.es_z2,
        "es_test_p": at_975.es_test_p,
        "pit_distance": backtests.uniformity(at_975.pit),
    }


def _basel_scores(breaches: np.ndarray) -> Arrays:
    """The scores [series] that count the breaches [days, series] of a one-day 99% VaR in rolling windows."""
    year = min(len(breaches), backtests.BASEL_DAYS)
    by_year = backtests.window_breaches(breaches, year)
    return {
        "worst_quarter": backtests.window_breaches(breaches, QUARTER).max(0),
        "basel_zone": backtests.basel_zone(by_year[-1], year),
        "worst_basel_zone": backtests.basel_zone(by_year.max(0), year),
    }


def _daily_details(daily: Walk) -> Arrays:
    """What the tests between models and the figures read."""
    at_99, at_975 = daily.at_99, daily.at_975
    pit_density, _ = np.histogram(at_975.pit[:, RANKED], PIT_BINS, (0, 1), density=True)
    return {
        "daily_fz0": at_975.fz0[:, RANKED].mean(1),
        "daily_crps": daily.crps[:, RANKED].mean(1),
        "book_returns": at_975.outcomes[:, BOOKS],
        "book_var": np.stack([at_99.var[:, BOOKS], at_975.var[:, BOOKS]]),
        "pit_histogram": pit_density,
    }


def _pooled(name: str, values: np.ndarray) -> float:
    """One number for a group: the least p-value with Bonferroni's correction, the worst case, or the mean."""
    if name.endswith("_p"):
        return min(1, values.min() * len(values))
    if name.endswith(("zone", "quarter")):
        return values.max()
    return values.mean()
