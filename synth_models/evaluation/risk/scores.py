"""VaR and ES out of time: forecasts walk through the holdout without refitting, and meet what happened."""

from dataclasses import replace
from typing import Any

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.card import Card, judge
from synth_models.evaluation.inputs import real_returns, synthetic_windows, training_returns
from synth_models.evaluation.risk import backtests
from synth_models.evaluation.risk.coverage import GROUPS, QUARTER, Standard, choose_standard, coverage_checks, events
from synth_models.evaluation.risk.forecasts import FittedModel, Forecast, Forecaster, check_model, model_forecast
from synth_models.evaluation.risk.losses import LEVEL
from synth_models.evaluation.risk.walk import DRAWS, LEVELS, Walk, walk
from synth_models.files import Arrays

RANKED = np.s_[:, :-1]
"""The series in `fz0` and `crps`: each asset and the equal-weight book."""
PIT_BINS = 20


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
    """Backtests of 1-day and 10-day forecasts, and the `coverage` gate. The arguments are those of `evaluate`."""
    if model is not None and forecast is not None:
        raise SynthError("pass either model or forecast: a model makes its own forecasts")
    standard = choose_standard(standard, has_forecast=forecast is not None, has_model=model is not None)
    if model is not None:
        rows, symbols = training_returns(train)
        check_model(model, rows.shape[1], symbols)
    train, holdout = real_returns(train, holdout)
    paths = synthetic_windows(paths, train, seed)
    if isinstance(model, Forecaster):
        forecast = model_forecast(model, train, holdout, seed)
    horizons = [days for days in DRAWS if forecast is not None or days <= paths.shape[1]]
    walks = {days: walk(paths, train, holdout, forecast, days) for days in horizons}
    daily = walks[1]
    metrics = {"fz0": daily.fz0[RANKED].mean(), "crps": daily.crps[RANKED].mean(), "conditional": forecast is not None}
    metrics["conditional_standard"] = standard == "conditional"
    details: Arrays = {}
    for days, result in walks.items():
        table = _per_series(result, basel=days == 1)
        details |= {f"{name}_{days}d": values for name, values in table.items()}
        metrics[f"kupiec_power_{days}d"] = backtests.kupiec_power(len(result.outcomes), LEVELS[0])
        for group, columns in GROUPS.items():
            metrics |= {f"{name}_{days}d_{group}": _pool(name, values[columns[1]]) for name, values in table.items()}

    checks, bands = coverage_checks(train, len(holdout), paths[..., 0].size, standard)
    card = judge(metrics, checks)
    reasons = {gate: f"by the {standard} standard, {reason}" for gate, reason in card.reasons.items()}
    details |= {
        "daily_fz0": daily.fz0[RANKED].mean(1),
        "daily_crps": daily.crps[RANKED].mean(1),
        "book_returns": daily.outcomes[:, -2:],
        "book_var": daily.var[:, :, -2:],
        "pit_histogram": np.histogram(daily.pit[RANKED], PIT_BINS, (0, 1), density=True)[0],
    }
    return replace(card, bands=bands, details=details, reasons=reasons)


def _per_series(result: Walk, basel: bool) -> dict[str, np.ndarray]:
    days, hits = len(result.outcomes), events(result.pit)
    rare = hits["breaches_99"]
    table = {event: happened.mean(0) for event, happened in hits.items()} | {
        "var_99": -result.var[0].mean(0),
        "es_975": -result.es[1].mean(0),
        "fz0": result.fz0.mean(0),
        "crps": result.crps.mean(0),
        "kupiec_p": backtests.kupiec(rare.sum(0), days, LEVELS[0]),
        "christoffersen_p": backtests.christoffersen(rare),
        "es_z2": backtests.acerbi_szekely(result.outcomes, result.var[1], result.es[1], LEVEL),
        "es_test_p": backtests.du_escanciano(result.pit, LEVEL),
        "pit_distance": backtests.uniformity(result.pit),
    }
    if basel:
        year = min(days, backtests.BASEL_DAYS)
        yearly = backtests.window_breaches(rare, year)
        table["worst_quarter"] = backtests.window_breaches(rare, QUARTER).max(0)
        table["basel_zone"] = backtests.basel_zone(yearly[-1], year)
        table["worst_basel_zone"] = backtests.basel_zone(yearly.max(0), year)
    return table


def _pool(name: str, values: np.ndarray) -> float:
    """One number for a group: the least p-value with Bonferroni's correction, the worst case, or the mean."""
    if name.endswith("_p"):
        return min(1, values.min() * len(values))
    return values.max() if name.endswith(("zone", "quarter")) else values.mean()
