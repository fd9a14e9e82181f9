"""Boosted trees that try to tell real windows from synthetic ones by their statistics."""

import numpy as np

from synth_models.evaluation.noise import RESAMPLES, band, placements, resampled_means

BLOCK = 120
FOLDS = 4
FOLD_NOISE = 1.7
"""Folds train each other's trees, so their errors agree. This factor on the noise is measured on known laws."""
MAX_WINDOWS = 4_096
TINY = 1e-12


def window_statistics(windows: np.ndarray) -> np.ndarray:
    """[windows, statistics] of standardised windows, each symmetric in the assets."""
    days, assets = windows.shape[1:]
    if days == 1:
        return np.column_stack([statistic(windows[:, 0], axis=1) for statistic in (np.mean, np.std, np.min, np.max)])
    centred = windows - windows.mean(1, keepdims=True)
    volatility = np.sqrt(np.mean(centred**2, axis=1)) + TINY
    z = centred / volatility[:, None]
    square, size = z * z, np.abs(z)
    size -= size.mean(1, keepdims=True)
    size /= np.sqrt(np.mean(size**2, axis=1, keepdims=True)) + TINY

    def product(early: np.ndarray, late: np.ndarray, lag: int = 0) -> np.ndarray:
        return np.einsum("wda,wda->w", early[:, : days - lag], late[:, lag:]) / (days * assets)

    columns = [np.log(volatility).mean(1), np.log(volatility).std(1), product(square, z), product(square, square)]
    columns += [product(z, z, 1), product(z, z, min(2, days - 1)), product(size, size, 1), product(z, size, 1)]
    if assets > 1:
        # With as many assets as days the correlation matrix is singular: take its least eigenvalue above zero.
        gram = z.swapaxes(1, 2) @ z if assets < days else z @ z.swapaxes(1, 2)
        smallest = np.linalg.eigvalsh(gram / days)[:, 0 if assets < days else 1]
        columns += [(np.mean(z.sum(2) ** 2, axis=1) / assets - 1) / (assets - 1), smallest]
    return np.column_stack(columns)


def blocked_folds(count: int, days: int) -> tuple[np.ndarray, np.ndarray]:
    """Which of a series' `count` windows of `days` to use, and their folds.

    Folds are interleaved blocks of days. Windows that straddle two blocks are dropped, so no day is in two folds.
    """
    block = min(BLOCK, (count + days - 1) // FOLDS)
    starts = np.flatnonzero(np.arange(count) % block + days <= block)
    starts = starts[:: -(-len(starts) // MAX_WINDOWS)]
    return starts, starts // block % FOLDS


def blocked_auc(real: np.ndarray, synthetic: np.ndarray, seed: int = 0) -> tuple[float, tuple[float, float]]:
    """Out-of-fold AUC, and its noise about one half. `real` holds every window of one series, in order."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    rng = np.random.default_rng(seed)
    starts, real_folds = blocked_folds(*real.shape[:2])
    chosen = rng.permutation(len(synthetic))[: len(starts)]
    folds = np.concatenate([real_folds, np.arange(len(chosen)) % FOLDS])
    fake = np.arange(len(folds)) >= len(starts)
    features = np.vstack([_statistics(real, starts), _statistics(synthetic, chosen)])
    placed, ranks = np.empty((2, len(folds)))
    for fold in range(FOLDS):
        trees = HistGradientBoostingClassifier(max_iter=60, max_depth=4, max_bins=63, early_stopping=False)
        test = folds == fold
        scores = trees.fit(features[~test], fake[~test]).decision_function(features[test])
        genuine = scores[~fake[test]]
        placed[test & ~fake] = placements(genuine, scores[fake[test]])
        ranks[test & ~fake] = placements(genuine, genuine)
    # Against a perfect generator, real windows place as they do among themselves. Its windows are independent, and
    # add the variance of a mean of uniform placements.
    noise = resampled_means(ranks[~fake], rng) - 0.5 + rng.normal(0, (12 * len(chosen)) ** -0.5, RESAMPLES)
    return float(placed[~fake].mean()), band(0.5 + FOLD_NOISE * noise)


def _statistics(windows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """In batches, to bound memory; rounded, so that the order of a sum cannot move a window across a split."""
    batches = np.array_split(chosen, -(-len(chosen) // 256))
    return np.vstack([window_statistics(windows[batch]) for batch in batches]).round(6)
