"""Train on synthetic, test on real (TSTR): whether the paths teach a forecaster what the real data teaches it.

The forecasters are linear and shared by all assets, so that they have no seed and no dependence on column order. One
task is the return some days ahead, by an autoregression. The other is the volatility of the coming days, by Corsi's
(2009) heterogeneous autoregression (HAR), with signed returns for the leverage effect.
"""

import math
from typing import Any

import numpy as np

from synth_models.data.sequences import windows
from synth_models.evaluation.card import Card
from synth_models.evaluation.inputs import real_returns, synthetic_windows
from synth_models.evaluation.noise import band, resampled_means

STEPS = (1, 3, 5)
"""The days ahead whose returns are forecast. The volatility is that of all the days up to the last."""
LOOKBACK = 19
"""Days that a forecaster sees: with the days ahead, the usual window of 24."""
RETURN_LAGS = 5
"""Of the autoregression. Each further lag adds more noise than signal."""
WEEK = 5
"""The middle span of the HAR, between one day and the whole lookback."""
BATCH_VALUES = 2**21
"""Returns turned into regression tables at once, which bounds memory."""
RIDGE = 1e-6
"""Just enough to solve collinear features, such as a lone asset's and the market's."""
RATIO_NAMES = {"synthetic": "tstr_ratio", "both": "both_ratio"}


def utility(paths: Any, train: Any, holdout: Any, *, seed: int = 0) -> Card:
    """Holdout errors of forecasters trained on real data, on the paths, and on both, and their ratios to the first.

    An error is a root mean square, in training standard deviations. A ratio is ideally 1 or less. Paths of one day
    teach nothing about the next, and get an empty card.

    Args:
        paths: Daily log returns [paths, horizon, assets].
        train: Daily log returns [days, assets] before the training cut.
        holdout: Those after it.
        seed: Of the bands, and of the choice among a great many paths.
    """
    train, holdout = real_returns(train, holdout)
    paths = synthetic_windows(paths, train, seed)
    horizon = paths.shape[1]
    if horizon == 1:
        return Card()
    ahead = min(max(STEPS), horizon - 1)
    past = min(LOOKBACK, horizon - ahead)
    unit = train.std(0)
    real = _moments(windows(train / unit, past + ahead), past)
    synthetic = _moments(paths[:, : past + ahead] / unit, past)
    tested = windows(np.vstack([train[-past:], holdout]) / unit, past + ahead)

    rng = np.random.default_rng(seed)
    card = Card()
    for task in real:
        sources = {"real": real[task], "synthetic": synthetic[task]}
        if task == "volatility":
            sources["both"] = (real[task] + synthetic[task]) / 2
        weights = np.column_stack([_least_squares(moments) for moments in sources.values()])
        errors = _squared_errors(task, weights, tested, past)
        card |= _task_card(task, list(sources), errors, rng)
    return card


def _squared_errors(task: str, weights: np.ndarray, tested: np.ndarray, past: int) -> np.ndarray:
    """[windows, sources], as means over assets, of the forecasters in `weights` [features, sources]."""
    errors = []
    for batch in _batches(tested):
        table = _tables(batch, past)[task]
        forecasts = table[..., :-1] @ weights
        errors.append(np.mean((forecasts - table[..., -1:]) ** 2, axis=1))
    return np.vstack(errors)


def _task_card(task: str, sources: list[str], errors: np.ndarray, rng: np.random.Generator) -> Card:
    """From the squared errors [windows, sources]. The first source is the real data."""
    rmse = np.sqrt(errors.mean(0))
    resampled = np.sqrt(resampled_means(errors, rng))
    metrics = {}
    bands = {}
    for column, source in enumerate(sources):
        metrics[f"{task}_rmse_{source}"] = float(rmse[column])
        if source in RATIO_NAMES:
            name = f"{task}_{RATIO_NAMES[source]}"
            metrics[name] = float(rmse[column] / rmse[0])
            bands[name] = band(resampled[:, column] / resampled[:, 0] / metrics[name])
    return Card(metrics, bands=bands, details={f"{task}_errors": rmse})


def _tables(sample: np.ndarray, past: int) -> dict[str, np.ndarray]:
    """For each task a regression table [windows, assets, features + 1], whose last column is the target."""
    history = sample[:, :past]
    future = sample[:, past:]
    lags = _with_market(history[:, -RETURN_LAGS:].swapaxes(1, 2))
    tables = {f"step{step}": np.dstack([lags, future[:, step - 1]]) for step in STEPS if step <= future.shape[1]}

    spans = [history[:, -days:] for days in (1, WEEK, past)]
    sizes = [np.abs(span).mean(1) for span in spans]
    trends = [span.mean(1) for span in spans[1:]]
    realised_volatility = np.sqrt(np.mean(future**2, axis=1))
    tables["volatility"] = np.dstack([_with_market(np.dstack(sizes + trends)), realised_volatility])
    return tables


def _with_market(features: np.ndarray) -> np.ndarray:
    """An asset's own features, their mean over assets, and a constant."""
    market = np.broadcast_to(features.mean(1, keepdims=True), features.shape)
    return np.dstack([features, market, np.ones(features.shape[:2])])


def _moments(sample: np.ndarray, past: int) -> dict[str, np.ndarray]:
    """The mean products of each table's columns, which are all that least squares needs."""
    count, _, assets = sample.shape
    totals: dict[str, np.ndarray] = {}
    for batch in _batches(sample):
        for task, table in _tables(batch, past).items():
            rows = table.reshape(-1, table.shape[2])
            totals[task] = totals.get(task, 0) + rows.T @ rows / (count * assets)
    return totals


def _least_squares(moments: np.ndarray) -> np.ndarray:
    """The weights w of the normal equations, (X'X / n + RIDGE I) w = X'y / n."""
    gram = moments[:-1, :-1] + RIDGE * np.eye(len(moments) - 1)
    return np.linalg.lstsq(gram, moments[:-1, -1])[0]


def _batches(sample: np.ndarray) -> list[np.ndarray]:
    return np.array_split(sample, math.ceil(sample.size / BATCH_VALUES))
