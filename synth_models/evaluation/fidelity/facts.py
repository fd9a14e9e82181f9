"""The stylised facts of a sample of returns.

A sample is [assets, runs, days], in units of each asset's training volatility. The runs are synthetic paths, the one
real series, or the blocks of a resample of it, so that one function measures all three.

Below, r is a return and z its z-score over all runs. A robust fact is that of returns winsorised at their 5% and 95%
quantiles, where a single crash cannot decide it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synth_models.evaluation.risk.losses import var_es

SHORT_LAGS = 10
"""The lags that most scores read. At later ones, noise outweighs what is left of the dependence."""
MAX_LAG = 23
"""The longest lag within the usual window of 24 days."""
ES_LEVEL = 0.01
"""The tail of the expected shortfall. A deeper one holds too few days to compare."""
CORNER = 0.05
"""The tail of tail dependence and of winsorising. A deeper one holds too few joint extremes."""
WINDOW_TAIL_ODDS = 50
"""`window_tails` reads the move that one window in this many exceeds: the 98% quantile."""
DEEP_DRAWDOWN = 0.95
"""The quantile of drawdowns that counts as deep."""
STRESS = 0.75
"""The quantile of variance above which a window counts as stressed."""
VOLATILITY_FLOOR = 0.01
"""Added before a logarithm, so that windows without a trade cannot decide the spread of log volatility."""
PERCENTILES = (np.arange(100) + 0.5) / 100
TAIL_LEVELS = np.array([0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25])
"""The quantiles of the figure of tails, on each side."""
FAN_LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
"""The quantiles of a fan chart."""
TINY = 1e-9
"""Keeps the ratios of a constant sample finite."""


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The facts that need two days or more. Curves are [assets, lags], from lag k = 1."""

    acf: np.ndarray
    """Autocorrelation: corr(r[t], r[t + k])."""
    abs_acf: np.ndarray
    """Volatility clustering: corr(|r[t]|, |r[t + k]|)."""
    leverage: np.ndarray
    """The leverage effect: corr(r[t], |r[t + k]|)."""
    robust_acf: np.ndarray
    """Up to SHORT_LAGS."""
    robust_abs_acf: np.ndarray
    lead_lag: np.ndarray
    """Robust cross-correlation at lag 1 [assets, assets]: corr(r[t, i], r[t + 1, j])."""
    log_volatility_spread: np.ndarray
    """Volatility of volatility [1]: the standard deviation over windows of log mean |z|, all assets together."""
    stress_correlation: np.ndarray | None
    """Correlation breakdown: robust mean correlation in stressed windows less that in others; None for one asset."""

    @property
    def clustering(self) -> float:
        """The level of volatility clustering: the mean of `robust_abs_acf` over assets and short lags."""
        return self.robust_abs_acf[:, :SHORT_LAGS].mean()

    @property
    def decay(self) -> float:
        """How far the least-squares line through `robust_abs_acf` falls from the first lag to the last.

        Over L lags that is 12 sum(((L + 1) / 2 - k) acf[k]) / (L (L + 1)). Shuffled days give 0.
        """
        curve = self.robust_abs_acf.mean(0)
        lags = len(curve)
        before_middle = (lags - 1) / 2 - np.arange(lags)
        return 12 * (before_middle @ curve) / (lags * (lags + 1))


@dataclass(frozen=True, eq=False)
class Facts:
    """What is measured of one sample. An array is [assets] and a correlation [assets, assets], unless it says."""

    mean: np.ndarray
    volatility: np.ndarray
    """The standard deviation."""
    mean_deviation: np.ndarray
    """The robust mean absolute deviation."""
    skew: np.ndarray
    """mean(z^3)."""
    kurtosis: np.ndarray
    """mean(z^4), which is 3 for a normal law."""
    percentiles: np.ndarray
    """[assets, 100], at PERCENTILES."""
    tails: np.ndarray
    """[assets, 16]: the quantiles at TAIL_LEVELS and at their mirror images, in rising order."""
    es: np.ndarray
    """Expected shortfall [2, assets]: the mean size of the worst 1% of days, and of the best."""
    correlation: np.ndarray
    robust_correlation: np.ndarray
    volatility_correlation: np.ndarray
    """The robust correlation of |z|."""
    lower_dependence: np.ndarray
    """Tail dependence [assets, assets]: P(j is in its lowest 5% | i is)."""
    upper_dependence: np.ndarray
    window_volatility: np.ndarray
    """The standard deviation of R, the return over a whole window."""
    window_tails: np.ndarray
    """Aggregational Gaussianity: the 98% quantile of |R - mean R| over its mean."""
    principal_volatility: np.ndarray
    """[axes]: the standard deviation of R along each given axis."""
    mean_drawdown: float
    """The mean over windows of the equal-risk book's maximum drawdown."""
    deep_drawdown: float
    """Its 95% quantile."""
    dynamics: Dynamics | None
    """None for windows of one day."""


def measure(sample: np.ndarray, window: int, axes: np.ndarray) -> Facts:
    """The facts of single days, of lags within a window, and of whole windows.

    Args:
        sample: Standardised returns [assets, runs, days].
        window: Days in a window, at most those of a run.
        axes: Directions [assets, axes] on which the windows' returns are projected.
    """
    days = sample.reshape(len(sample), -1)
    ordered = np.sort(days)
    _, lower_es = var_es(ordered, ES_LEVEL)
    _, upper_es = var_es(ordered[:, ::-1], ES_LEVEL)
    low, high = _quantiles(ordered, np.array([CORNER, 1 - CORNER])).T[..., None, None]
    winsorised = sample.clip(low, high)
    z = _z_scores(sample)
    square = z * z
    robust = _z_scores(winsorised)
    robust_size = _z_scores(np.abs(robust))

    sums = window_sums(sample, window)
    moves = np.sort(np.abs(sums - sums.mean(1, keepdims=True)))
    rare_move = moves[:, -1 - moves.shape[1] // WINDOW_TAIL_ODDS]
    drawdowns = _max_drawdowns(sample.mean(0), window)
    return Facts(
        mean=days.mean(1),
        volatility=days.std(1) + TINY,
        mean_deviation=np.abs(winsorised - winsorised.mean((1, 2), keepdims=True)).mean((1, 2)),
        skew=np.mean(square * z, axis=(1, 2)),
        kurtosis=np.mean(square * square, axis=(1, 2)),
        percentiles=_quantiles(ordered, PERCENTILES),
        tails=_quantiles(ordered, np.concatenate([TAIL_LEVELS, 1 - TAIL_LEVELS[::-1]])),
        es=np.array([-lower_es, upper_es]),
        correlation=_mean_products(z),
        robust_correlation=_mean_products(robust),
        volatility_correlation=_mean_products(robust_size),
        lower_dependence=_mean_products((sample < low).astype(np.float32)) / CORNER,
        upper_dependence=_mean_products((sample > high).astype(np.float32)) / CORNER,
        window_volatility=sums.std(1) + TINY,
        window_tails=rare_move / (moves.mean(1) + TINY),
        principal_volatility=(axes.T.astype(sums.dtype) @ sums).std(1) + TINY,
        mean_drawdown=drawdowns.mean() + TINY,
        deep_drawdown=np.quantile(drawdowns, DEEP_DRAWDOWN) + TINY,
        dynamics=_dynamics(z, _z_scores(np.abs(sample)), robust, robust_size, window) if window > 1 else None,
    )


def window_sums(sample: np.ndarray, window: int) -> np.ndarray:
    """The return [assets, windows] over every stretch of `window` days within a run."""
    total = sample.cumsum(2)
    sums = total[..., window - 1 :].copy()
    sums[..., 1:] -= total[..., :-window]
    return sums.reshape(len(sample), -1)


def _dynamics(z: np.ndarray, size: np.ndarray, robust: np.ndarray, robust_size: np.ndarray, window: int) -> Dynamics:
    """From the z-scores of returns and of their sizes, plain and winsorised."""
    assets, runs, days = z.shape
    stress_correlation = _stress_correlation(robust, window) if assets > 1 else None
    window_volatility = window_sums(np.abs(z).mean(0, keepdims=True), window) / window

    lags = min(MAX_LAG, window - 1)
    pairs = runs * (days - 1 - np.arange(lags))
    z, size, robust, robust_size = (_join_runs(series, gap=lags) for series in (z, size, robust, robust_size))
    return Dynamics(
        acf=_lagged_products(z, z, pairs),
        abs_acf=_lagged_products(size, size, pairs),
        leverage=_lagged_products(z, size, pairs),
        robust_acf=_lagged_products(robust, robust, pairs[:SHORT_LAGS]),
        robust_abs_acf=_lagged_products(robust_size, robust_size, pairs),
        lead_lag=robust[:, :-1] @ robust[:, 1:].T / pairs[0],
        log_volatility_spread=np.log(window_volatility + VOLATILITY_FLOOR).std(1),
        stress_correlation=stress_correlation,
    )


def _quantiles(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Order statistics [assets, levels] of sorted returns [assets, days]."""
    return ordered[:, (levels * ordered.shape[1]).astype(int)]


def _z_scores(sample: np.ndarray) -> np.ndarray:
    """About each asset's mean over all runs: a run's own mean would hide slow dependence."""
    centred = sample - sample.mean((1, 2), keepdims=True)
    flat = centred.reshape(len(sample), -1)
    deviation = np.sqrt(np.vecdot(flat, flat) / flat.shape[1])
    centred /= deviation[:, None, None] + TINY
    return centred


def _mean_products(sample: np.ndarray) -> np.ndarray:
    """[assets, assets], on the same day. Of z-scores, that is the correlation."""
    days = sample.reshape(len(sample), -1)
    return days @ days.T / days.shape[1]


def _join_runs(sample: np.ndarray, gap: int) -> np.ndarray:
    """The runs end to end [assets, days], with `gap` zeros after each, which turn a lag into one dot product."""
    zeros = np.zeros((*sample.shape[:2], gap), sample.dtype)
    return np.concatenate([sample, zeros], axis=2).reshape(len(sample), -1)


def _lagged_products(early: np.ndarray, late: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """mean(early[t] late[t + k]) as [assets, lags], given the number of pairs of days at each lag."""
    sums = [np.vecdot(early[:, :-lag], late[:, lag:]) for lag in range(1, len(pairs) + 1)]
    return np.column_stack(sums) / pairs


def _stress_correlation(z: np.ndarray, window: int) -> np.ndarray:
    """Among n assets of mean correlation rho, (sum z)^2 / sum(z^2) is 1 + (n - 1) rho on average."""
    own, joint = window_sums(np.stack([(z * z).sum(0), z.sum(0) ** 2]), window)
    stressed = own > np.quantile(own, STRESS)
    high = (joint[stressed].sum() + TINY) / (own[stressed].sum() + TINY)
    low = (joint[~stressed].sum() + TINY) / (own[~stressed].sum() + TINY)
    return (high - low) / (len(z) - 1)


def _max_drawdowns(book: np.ndarray, window: int) -> np.ndarray:
    """The largest fall of the cumulative return from a peak, in every window of a book's runs [runs, days]."""
    value = peak = drawdown = np.zeros(1, book.dtype)
    for day in np.moveaxis(sliding_window_view(book, window, axis=1), 2, 0):
        value = value + day
        peak = np.maximum(peak, value)
        drawdown = np.maximum(drawdown, peak - value)
    return drawdown
