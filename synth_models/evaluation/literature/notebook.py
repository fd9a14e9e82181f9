"""The evaluation suite of the TimeGAN notebook in Machine Learning for Trading (third edition, chapter 5).

Two things differ. The classifier sees the whole training period, where the notebook cuts it to the holdout's length;
and the real baseline learns from the training period, where the notebook's learns from the holdout.
"""

from dataclasses import replace

import numpy as np

from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import windows
from synth_models.errors import SynthError
from synth_models.evaluation.literature.scorers import Pair, Scorer, predictive_score

MIN_WINDOWS = 5  # of each kind, which leaves one to test on
MAX_WINDOWS = 4096  # of each kind
MAX_UNITS = 32  # the LSTMs have as many units as there are assets, up to this


def notebook_scores(
    paths: np.ndarray, train: np.ndarray, holdout: np.ndarray, *, seed: int = 0, quick: bool = False
) -> dict[str, float]:
    """Score `paths` [n, horizon, assets] against `train` and `holdout` [days, assets], all daily log returns.

    The ideal `discriminative_accuracy` is 0.5 and the ideal `tstr_ratio` is 1. The two errors behind the ratio are in
    standard deviations of the training returns, `predictive_score` is in their range, and the moments are returns.
    """
    horizon, assets = paths.shape[1:]
    needed = 2 * (horizon - 1) + MIN_WINDOWS
    if horizon < 2 or len(paths) < MIN_WINDOWS:
        raise SynthError(f"the notebook's suite needs at least {MIN_WINDOWS} paths of at least 2 days")
    if len(train) < needed or len(holdout) < 2:
        raise SynthError(f"the notebook's suite needs {needed} training and 2 holdout days for paths of {horizon} days")

    standard, minmax = (fit_scaler(name, train).transform for name in ("standard", "minmax"))
    count = min(len(paths), len(train) - horizon + 1, MAX_WINDOWS)
    synthetic, real = spread(paths, count), spread(windows(train, horizon), count)
    later = spread(windows(holdout, min(horizon, len(holdout))), MAX_WINDOWS)

    lstm = Scorer(cell="lstm", hidden=min(assets, MAX_UNITS), layers=2, batch=64)
    fit, test = ordered_split(standard(train), standard(synthetic))
    accuracy = replace(lstm, epochs=5 if quick else 250).accuracy(fit, test, seed)
    forecaster = replace(lstm, epochs=2 if quick else 100)
    on_synthetic, on_real = (
        forecaster.error(_next_day(standard(lessons)), _next_day(standard(later)), seed)
        for lessons in (synthetic, real)
    )
    return {
        "discriminative_accuracy": accuracy,
        "tstr_ratio": on_synthetic / on_real,
        "tstr_mae_synthetic": on_synthetic,
        "tstr_mae_real": on_real,
        "predictive_score": predictive_score(minmax(synthetic), minmax(later), seed, steps=100 if quick else 5000),
        "real_mean": float(train.mean()),
        "real_std": float(train.std()),
        "synthetic_mean": float(paths.mean()),
        "synthetic_std": float(paths.std()),
    }


def spread(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the items, evenly spaced from the first to the last."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def ordered_split(rows: np.ndarray, synthetic: np.ndarray) -> tuple[Pair, Pair]:
    """Balanced (real, synthetic) windows: the first 80% and the last 20%, with no real day in both."""
    horizon = synthetic.shape[1]
    apart = len(rows) - 2 * (horizon - 1)  # the windows that are left once a cut is made
    cut = apart - apart // 5 + horizon - 1
    count = min(apart, len(synthetic))
    first = count - count // 5
    early, late = spread(windows(rows[:cut], horizon), first), spread(windows(rows[cut:], horizon), count - first)
    return (early, synthetic[:first]), (late, synthetic[first:count])


def _next_day(days: np.ndarray) -> Pair:
    return days[:, :-1], days[:, 1:]
