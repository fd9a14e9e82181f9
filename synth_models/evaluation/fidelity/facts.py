"""The stylised facts of a sample of returns, and how two samples differ in them.

A sample is [assets, runs, days], in units of each asset's training volatility. The runs are synthetic paths, the one
real series, or the blocks of a resample of it, so that one function measures all three.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synth_models.evaluation.risk.losses import var_es
from synth_models.files import Arrays

HEADLINE_LAGS = 10
MAX_LAG = 23
TAIL = 0.01
CORNER = 0.05
CALMEST = 0.01
PERCENTILES = (np.arange(100) + 0.5) / 100
TAIL_LEVELS = np.array([0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25])
FAN_LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
TINY = 1e-9


def measure(sample: np.ndarray, window: int, axes: np.ndarray) -> Arrays:
    """Facts of single days, of lags within `window` days, and of whole windows, whose sums are projected on `axes`."""
    days = sample.reshape(len(sample), -1)
    ordered = np.sort(days)
    low, high = _quantiles(ordered, np.array([CORNER, 1 - CORNER])).T[..., None, None]
    # Gates read returns clipped to their 5% and 95% quantiles, where a single crash cannot decide a correlation.
    clipped = sample.clip(low, high)
    z, size, robust = _standard(sample), _standard(np.abs(sample)), _standard(clipped)
    robust_size, square = _standard(np.abs(robust)), z * z
    sums, falls = window_sums(sample, window), _drawdowns(sample.mean(0), window)
    swings = np.sort(np.abs(sums - sums.mean(1, keepdims=True)))
    facts = {
        "mean": days.mean(1),
        "volatility": days.std(1) + TINY,
        "move": np.abs(clipped - clipped.mean((1, 2), keepdims=True)).mean((1, 2)),
        "skew": np.mean(square * z, axis=(1, 2)),
        "kurtosis": np.mean(square * square, axis=(1, 2)),
        "percentiles": _quantiles(ordered, PERCENTILES),
        "tails": _quantiles(ordered, np.concatenate([TAIL_LEVELS, 1 - TAIL_LEVELS[::-1]])),
        "es": np.array([-var_es(ordered, TAIL)[1], var_es(ordered[:, ::-1], TAIL)[1]]),
        "correlation": _products(z),
        "robust_correlation": _products(robust),
        "volatility_correlation": _products(robust_size),
        "lower_dependence": _products((sample < low).astype(np.float32)) / CORNER,
        "upper_dependence": _products((sample > high).astype(np.float32)) / CORNER,
        "window_volatility": sums.std(1) + TINY,
        "window_tails": swings[:, -1 - swings.shape[1] // 50] / (swings.mean(1) + TINY),
        "pca": (axes.T.astype(sums.dtype) @ sums).std(1) + TINY,
        "drawdown": np.array([falls.mean(), np.quantile(falls, 0.95)]) + TINY,
    }
    if not (lags := min(MAX_LAG, window - 1)):
        return facts
    if len(sample) > 1:
        facts["stress_correlation"] = _stress_correlation(robust, window)
    storminess = window_sums(np.abs(z).mean(0, keepdims=True), window) / window
    z, size, robust, robust_size = (_apart(series, lags) for series in (z, size, robust, robust_size))
    pairs = sample.shape[1] * (sample.shape[2] - 1 - np.arange(lags))
    return facts | {
        "acf": _lagged(z, z, pairs),
        "abs_acf": _lagged(size, size, pairs),
        "leverage": _lagged(z, size, pairs),
        "robust_acf": _lagged(robust, robust, pairs[:HEADLINE_LAGS]),
        "robust_abs_acf": _lagged(robust_size, robust_size, pairs),
        "regimes": np.log(storminess + CALMEST).std(1),
        "lead_lag": robust[:, :-1] @ robust[:, 1:].T / pairs[0],
    }


def compare(fake: Arrays, real: Arrays) -> dict[str, float]:
    """Scores of one sample's facts against another's. Ideally a `ratio` or `spread` is 1, and the rest are 0."""

    def error(fact: str, part: tuple = ()) -> float:
        return np.abs(fake[fact] - real[fact])[part].mean()

    def ratio(fact: str) -> np.ndarray:
        return fake[fact].clip(TINY) / real[fact].clip(TINY)

    volatility, (lower, upper), early = ratio("volatility"), ratio("es"), np.s_[:, :HEADLINE_LAGS]
    scores = {
        "pca_spread": ratio("pca").min(),
        "window_spread": _typical(ratio("window_volatility")),
        "volatility_ratio": _typical(volatility),
        "move_ratio": _typical(ratio("move")),
        "lowest_volatility_ratio": volatility.min(),
        "highest_volatility_ratio": volatility.max(),
        "mean_error": error("mean"),
        "marginal_error": error("percentiles"),
        "skew_error": error("skew"),
        "kurtosis_ratio": _typical(ratio("kurtosis")),
        "es_error": np.abs(lower - 1).mean(),
        "es_ratio": _typical(lower),
        "upper_es_ratio": _typical(upper),
        "tail_shape_ratio": _typical(np.sqrt(lower * upper) / volatility),
        "multiday_tail_ratio": _typical(ratio("window_tails")),
        "drawdown_ratio": ratio("drawdown")[0],
        "deep_drawdown_ratio": ratio("drawdown")[1],
        # These two are ideal for one day and for one asset, which have no dynamics and no dependence to get wrong.
        "multiday_variance_ratio": _typical(ratio("window_volatility") / volatility) ** 2,
        "correlation_error": 0.0,
    }
    if "acf" in real:
        scores |= {
            "acf_error": error("acf", early),
            "abs_acf_error": error("abs_acf", early),
            "leverage_error": error("leverage", early),
            "worst_lag_error": np.abs(fake["robust_acf"] - real["robust_acf"]).mean(0).max(),
            "lead_lag_error": np.abs(fake["lead_lag"] - real["lead_lag"]).max(),
            "regime_spread": ratio("regimes")[0],
            "clustering_gap": clustering(fake) - clustering(real),
            "decay_gap": decay(fake) - decay(real),
        }
    if "stress_correlation" in real:
        scores["stress_correlation_gap"] = fake["stress_correlation"] - real["stress_correlation"]
    if len(volatility) > 1:
        pairs = (~np.tri(len(volatility), dtype=bool),)
        scores |= {
            "correlation_error": error("correlation", pairs),
            "robust_correlation_error": error("robust_correlation", pairs),
            "worst_pair_error": np.abs(fake["robust_correlation"] - real["robust_correlation"])[pairs].max(),
            "volatility_correlation_error": error("volatility_correlation", pairs),
            "tail_dependence_error": error("lower_dependence", pairs),
            "upper_tail_dependence_error": error("upper_dependence", pairs),
        }
    return {name: float(score) for name, score in scores.items()}


def clustering(facts: Arrays) -> float:
    """How far a large move foretells more: the mean autocorrelation of sizes over the first ten lags."""
    return facts["robust_abs_acf"][:, :HEADLINE_LAGS].mean()


def decay(facts: Arrays) -> float:
    """How far a line through those autocorrelations falls from the first lag to the last. Shuffled days give 0."""
    curve = facts["robust_abs_acf"].mean(0)
    lags = len(curve)
    return 12 * (((lags - 1) / 2 - np.arange(lags)) @ curve) / (lags * (lags + 1))


def window_sums(sample: np.ndarray, window: int) -> np.ndarray:
    """The return [assets, windows] over every stretch of `window` days within a run."""
    total = sample.cumsum(2)
    sums = total[..., window - 1 :].copy()
    sums[..., 1:] -= total[..., :-window]
    return sums.reshape(len(sample), -1)


def _typical(ratios: np.ndarray) -> float:
    return np.exp(np.log(ratios).mean())


def _quantiles(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return ordered[:, (levels * ordered.shape[1]).astype(int)]


def _standard(sample: np.ndarray) -> np.ndarray:
    """About each asset's mean over all runs: a run's own mean would hide slow dependence."""
    centred = sample - sample.mean((1, 2), keepdims=True)
    flat = centred.reshape(len(sample), -1)
    centred /= np.sqrt(np.vecdot(flat, flat) / flat.shape[1])[:, None, None] + TINY
    return centred


def _products(sample: np.ndarray) -> np.ndarray:
    days = sample.reshape(len(sample), -1)
    return days @ days.T / days.shape[1]


def _apart(sample: np.ndarray, lags: int) -> np.ndarray:
    """The runs end to end [assets, days], with zeros between them, which turn each lag into one dot product."""
    gap = np.zeros((*sample.shape[:2], lags), sample.dtype)
    return np.concatenate([sample, gap], axis=2).reshape(len(sample), -1)


def _lagged(early: np.ndarray, late: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Mean products [assets, lags], given the number of pairs of days at each lag."""
    return np.column_stack([np.vecdot(early[:, :-lag], late[:, lag:]) for lag in range(1, len(pairs) + 1)]) / pairs


def _stress_correlation(z: np.ndarray, window: int) -> np.ndarray:
    """How much higher the mean correlation is in the stormiest quarter of windows than in the others."""
    own, joint = window_sums(np.stack([(z * z).sum(0), z.sum(0) ** 2]), window)
    stormy = own > np.quantile(own, 0.75)
    high, low = ((joint[part].sum() + TINY) / (own[part].sum() + TINY) for part in (stormy, ~stormy))
    return (high - low) / (len(z) - 1)


def _drawdowns(book: np.ndarray, window: int) -> np.ndarray:
    """The largest fall from a peak in every window of a book's runs [runs, days]."""
    value = peak = fall = np.zeros(1, book.dtype)
    for day in np.moveaxis(sliding_window_view(book, window, axis=1), 2, 0):
        value = value + day
        peak = np.maximum(peak, value)
        fall = np.maximum(fall, peak - value)
    return fall
