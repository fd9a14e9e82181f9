"""A classifier two-sample test: boosted trees try to tell real windows from synthetic ones by their statistics."""

import math

import numpy as np

from synth_models.evaluation.noise import RESAMPLES, band, placements, resampled_means

BLOCK_DAYS = 120
"""Longer blocks lose fewer windows at their edges; shorter ones give each fold more of every regime."""
FOLDS = 4
FOLD_NOISE = 1.7
"""Folds train each other's trees, so their errors agree. This factor on the noise is measured on known laws."""
MAX_WINDOWS = 4_096
"""Of each kind. Real windows overlap, so more add time and little evidence."""
TREES = {"max_iter": 60, "max_depth": 4, "max_bins": 63, "early_stopping": False}
"""Smaller than scikit-learn's defaults, for speed: there are only ten statistics to split on."""
BATCH_WINDOWS = 256
"""Measured at once, which bounds memory."""
DECIMALS = 6
"""Statistics are rounded, so that the order of a sum cannot move a window across a split."""
TINY = 1e-12


def blocked_auc(real: np.ndarray, synthetic: np.ndarray, seed: int = 0) -> tuple[float, tuple[float, float]]:
    """The out-of-fold AUC, P(a synthetic window seems more synthetic than a real one), and its band about one half.

    Args:
        real: Every window [windows, days, assets] of one standardised series, in order.
        synthetic: Independent windows of as many days, in the same units.
        seed: Of the choice of synthetic windows, and of the band.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

    rng = np.random.default_rng(seed)
    starts, real_folds = blocked_folds(len(real), days=real.shape[1])
    chosen = rng.permutation(len(synthetic))[: len(starts)]
    features = np.vstack([_features(real, starts), _features(synthetic, chosen)])
    folds = np.concatenate([real_folds, np.arange(len(chosen)) % FOLDS])
    is_synthetic = np.arange(len(folds)) >= len(starts)

    # The placement of each real window within its fold.
    among_synthetic = np.empty(len(starts))
    among_real = np.empty(len(starts))
    for fold in range(FOLDS):
        test = folds == fold
        trees = HistGradientBoostingClassifier(**TREES).fit(features[~test], is_synthetic[~test])
        scores = trees.decision_function(features[test])
        real_scores = scores[~is_synthetic[test]]
        among_synthetic[real_folds == fold] = placements(real_scores, scores[is_synthetic[test]])
        among_real[real_folds == fold] = placements(real_scores, real_scores)

    # Against a perfect generator, real windows place as they do among themselves. Its n windows are independent, and
    # add the variance of a mean of uniform placements, 1 / (12 n).
    real_noise = resampled_means(among_real, rng) - 0.5
    synthetic_noise = rng.normal(0, (12 * len(chosen)) ** -0.5, RESAMPLES)
    return float(among_synthetic.mean()), band(0.5 + FOLD_NOISE * (real_noise + synthetic_noise))


def blocked_folds(count: int, days: int) -> tuple[np.ndarray, np.ndarray]:
    """Which of a series' `count` windows of `days` to use, and their folds.

    Folds are interleaved blocks of days. Windows that straddle two blocks are dropped, so no day is in two folds.
    """
    block = min(BLOCK_DAYS, (count + days - 1) // FOLDS)
    within_one_block = np.arange(count) % block + days <= block
    starts = np.flatnonzero(within_one_block)
    starts = starts[:: math.ceil(len(starts) / MAX_WINDOWS)]
    return starts, (starts // block) % FOLDS


def window_statistics(windows: np.ndarray) -> np.ndarray:
    """[windows, statistics] of standardised windows [windows, days, assets], each symmetric in the assets."""
    _, days, assets = windows.shape
    if days == 1:
        return np.column_stack([statistic(windows[:, 0], axis=1) for statistic in (np.mean, np.std, np.min, np.max)])
    centred = windows - windows.mean(1, keepdims=True)
    volatility = np.sqrt(np.mean(centred**2, axis=1)) + TINY
    z = centred / volatility[:, None]
    square = z * z
    size = np.abs(z)
    size -= size.mean(1, keepdims=True)
    size /= np.sqrt(np.mean(size**2, axis=1, keepdims=True)) + TINY

    def mean_product(early: np.ndarray, late: np.ndarray, lag: int = 0) -> np.ndarray:
        return np.einsum("wda,wda->w", early[:, : days - lag], late[:, lag:]) / (days * assets)

    columns = [
        np.log(volatility).mean(1),
        np.log(volatility).std(1),
        mean_product(square, z),  # skewness
        mean_product(square, square),  # kurtosis
        mean_product(z, z, lag=1),  # autocorrelation
        mean_product(z, z, lag=min(2, days - 1)),
        mean_product(size, size, lag=1),  # volatility clustering
        mean_product(z, size, lag=1),  # the leverage effect
    ]
    if assets > 1:
        mean_correlation = (np.mean(z.sum(2) ** 2, axis=1) / assets - 1) / (assets - 1)
        columns += [mean_correlation, _least_eigenvalue(z)]
    return np.column_stack(columns)


def _least_eigenvalue(z: np.ndarray) -> np.ndarray:
    """Of each window's correlation matrix. With as many assets as days that is singular: take the least above zero."""
    _, days, assets = z.shape
    if assets < days:
        return np.linalg.eigvalsh(z.swapaxes(1, 2) @ z / days)[:, 0]
    return np.linalg.eigvalsh(z @ z.swapaxes(1, 2) / days)[:, 1]


def _features(windows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    batches = np.array_split(chosen, math.ceil(len(chosen) / BATCH_WINDOWS))
    return np.vstack([window_statistics(windows[batch]) for batch in batches]).round(DECIMALS)
