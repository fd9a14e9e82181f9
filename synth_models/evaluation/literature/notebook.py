"""The evaluation suite of the TimeGAN notebook in Machine Learning for Trading (third edition, chapter 5).

Two things differ. The classifier sees the whole training period, where the notebook cuts it to the holdout's length;
and the real baseline learns from the training period, where the notebook's learns from the holdout.
"""

from dataclasses import dataclass, replace

import numpy as np

from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import windows
from synth_models.errors import SynthError
from synth_models.evaluation.literature.scorers import PREDICTIVE_STEPS, Classes, Examples, Scorer, predictive_score

MIN_WINDOWS = 5
"""Of each kind, which leaves one to test on."""
MAX_WINDOWS = 4096
"""Of each kind. More cost time in proportion."""
MAX_UNITS = 32
"""The LSTMs have as many units as there are assets, up to this. Their time grows with its square."""
LAYERS = 2
BATCH = 64


@dataclass(frozen=True)
class Budget:
    """How long each network trains."""

    classifier_epochs: int
    forecaster_epochs: int
    predictive_steps: int


FULL = Budget(classifier_epochs=250, forecaster_epochs=100, predictive_steps=PREDICTIVE_STEPS)
QUICK = Budget(classifier_epochs=5, forecaster_epochs=2, predictive_steps=100)


def notebook_scores(
    paths: np.ndarray, train: np.ndarray, holdout: np.ndarray, *, seed: int = 0, quick: bool = False
) -> dict[str, float]:
    """Score paths by recurrent networks that are trained on them.

    Args:
        paths: Daily log returns [paths, horizon, assets]: at least 5 paths of 2 days.
        train: Daily log returns [days, assets] before the training cut.
        holdout: Those after it.
        seed: Of the networks' first weights and batches.
        quick: Train on a smoke-test budget.

    Returns:
        `discriminative_accuracy`, of an LSTM that tells real windows from synthetic ones; ideally 0.5.
        `tstr_mae_synthetic` and `tstr_mae_real`: the holdout's mean absolute error, in training standard deviations,
        of an LSTM that learned the next day from each kind; and `tstr_ratio`, the first over the second, ideally 1.
        `predictive_score`, the TimeGAN paper's, in units of the training range.
        The mean and standard deviation of each kind's returns.
    """
    horizon, assets = paths.shape[1:]
    needed = 2 * (horizon - 1) + MIN_WINDOWS
    if horizon < 2 or len(paths) < MIN_WINDOWS:
        raise SynthError(f"the notebook's suite needs at least {MIN_WINDOWS} paths of at least 2 days")
    if len(train) < needed or len(holdout) < 2:
        raise SynthError(f"the notebook's suite needs {needed} training and 2 holdout days for paths of {horizon} days")

    standard = fit_scaler("standard", train).transform
    minmax = fit_scaler("minmax", train).transform
    count = min(len(paths), len(train) - horizon + 1, MAX_WINDOWS)
    synthetic = evenly_spaced(paths, count)
    real = evenly_spaced(windows(train, horizon), count)
    later = evenly_spaced(windows(holdout, min(horizon, len(holdout))), MAX_WINDOWS)

    budget = QUICK if quick else FULL
    lstm = Scorer(cell="lstm", hidden=min(assets, MAX_UNITS), layers=LAYERS, batch=BATCH)
    classifier = replace(lstm, epochs=budget.classifier_epochs)
    fit, test = ordered_split(standard(train), standard(synthetic))
    forecaster = replace(lstm, epochs=budget.forecaster_epochs)
    unseen = _next_day(standard(later))
    synthetic_error = forecaster.error(_next_day(standard(synthetic)), unseen, seed)
    real_error = forecaster.error(_next_day(standard(real)), unseen, seed)
    return {
        "discriminative_accuracy": classifier.accuracy(fit, test, seed),
        "tstr_ratio": synthetic_error / real_error,
        "tstr_mae_synthetic": synthetic_error,
        "tstr_mae_real": real_error,
        "predictive_score": predictive_score(minmax(synthetic), minmax(later), seed, budget.predictive_steps),
        "real_mean": float(train.mean()),
        "real_std": float(train.std()),
        "synthetic_mean": float(paths.mean()),
        "synthetic_std": float(paths.std()),
    }


def evenly_spaced(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the items, evenly spaced from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items)))
    return items[places.round().astype(int)]


def ordered_split(rows: np.ndarray, synthetic: np.ndarray) -> tuple[Classes, Classes]:
    """Balanced classes to fit and to test on: the first 80% and the last 20%, with no real day in both.

    `rows` are the real days [days, assets], and `synthetic` is [windows, horizon, assets].
    """
    horizon = synthetic.shape[1]
    available = len(rows) - 2 * (horizon - 1)  # the windows that are left once a cut is made
    cut = available - available // 5 + horizon - 1
    count = min(available, len(synthetic))
    fit_count = count - count // 5
    early = evenly_spaced(windows(rows[:cut], horizon), fit_count)
    late = evenly_spaced(windows(rows[cut:], horizon), count - fit_count)
    return Classes(early, synthetic[:fit_count]), Classes(late, synthetic[fit_count:count])


def _next_day(days: np.ndarray) -> Examples:
    return Examples(inputs=days[:, :-1], targets=days[:, 1:])
