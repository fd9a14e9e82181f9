"""Train on synthetic, test on real: whether the paths teach a forecaster what the real data teaches it.

The forecasters are linear and shared by all assets, so that they have no seed and no dependence on column order.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from synth_models.data.sequences import windows
from synth_models.evaluation.card import Card
from synth_models.evaluation.inputs import real_returns, synthetic_windows
from synth_models.evaluation.noise import band, resampled_means

STEPS = (1, 3, 5)
LOOKBACK = 19
RETURN_LAGS = 5
BATCH_VALUES = 2**21
RIDGE = 1e-6


def utility(paths: Any, train: Any, holdout: Any, *, seed: int = 0) -> Card:
    """Holdout errors of forecasters trained on real data, on the paths, and on both, and their ratios to the first.

    Paths of one day teach nothing about the next, and get an empty card.
    """
    train, holdout = real_returns(train, holdout)
    paths, rng, unit = synthetic_windows(paths, train, seed), np.random.default_rng(seed), train.std(0)
    if not (ahead := min(max(STEPS), paths.shape[1] - 1)):
        return Card()
    past = min(LOOKBACK, paths.shape[1] - ahead)
    real = _moments(windows(train / unit, past + ahead), past)
    fake = _moments(paths[:, : past + ahead] / unit, past)
    tested = windows(np.vstack([train[-past:], holdout]) / unit, past + ahead)

    metrics, bands, details = {}, {}, {}
    for task in real:
        sources = {"real": real[task], "synthetic": fake[task]}
        if task == "volatility":
            sources["both"] = (real[task] + fake[task]) / 2
        weights = np.column_stack([_solve(moments) for moments in sources.values()])
        tables = (_tasks(batch, past)[task] for batch in _batches(tested))
        errors = np.vstack([np.mean((table[..., :-1] @ weights - table[..., -1:]) ** 2, axis=1) for table in tables])
        rmse, resampled = np.sqrt(errors.mean(0)), np.sqrt(resampled_means(errors, rng))
        details[f"{task}_errors"] = rmse
        for column, source in enumerate(sources):
            metrics[f"{task}_rmse_{source}"] = float(rmse[column])
            if column:
                name = f"{task}_tstr_ratio" if source == "synthetic" else f"{task}_both_ratio"
                metrics[name] = float(rmse[column] / rmse[0])
                bands[name] = band(resampled[:, column] / resampled[:, 0] / metrics[name])
    return Card(metrics, bands=bands, details=details)


def _tasks(sample: np.ndarray, past: int) -> dict[str, np.ndarray]:
    """For each task a table [windows, assets, features + 1], whose last column is the target."""
    history, future = sample[:, :past], sample[:, past:]
    lags = _with_market(history[:, -RETURN_LAGS:].swapaxes(1, 2))
    tasks = {f"step{step}": np.dstack([lags, future[:, step - 1]]) for step in STEPS if step <= future.shape[1]}
    # Corsi's (2009) cascade of recent volatility, with signed returns for the leverage effect.
    spans = [history[:, -span:] for span in (1, 5, past)]
    recent = np.dstack([np.abs(span).mean(1) for span in spans] + [span.mean(1) for span in spans[1:]])
    return tasks | {"volatility": np.dstack([_with_market(recent), np.sqrt(np.mean(future**2, axis=1))])}


def _with_market(features: np.ndarray) -> np.ndarray:
    """An asset's own features, their mean over assets, and a constant."""
    market = np.broadcast_to(features.mean(1, keepdims=True), features.shape)
    return np.dstack([features, market, np.ones(features.shape[:2])])


def _moments(sample: np.ndarray, past: int) -> dict[str, np.ndarray]:
    """Each table's mean products, which are all that least squares needs."""
    totals: dict[str, np.ndarray] = {}
    for batch in _batches(sample):
        for task, table in _tasks(batch, past).items():
            rows = table.reshape(-1, table.shape[2])
            totals[task] = totals.get(task, 0) + rows.T @ rows / (len(sample) * sample.shape[2])
    return totals


def _solve(moments: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(moments[:-1, :-1] + RIDGE * np.eye(len(moments) - 1), moments[:-1, -1])[0]


def _batches(sample: np.ndarray) -> Iterator[np.ndarray]:
    yield from np.array_split(sample, -(-sample.size // BATCH_VALUES))
