"""Conditional mean: an EWMA drift plus a sparse VAR(1).

    drift[t] = slope EWMA(x[:t])
    mean[t]  = drift[t] + lead (x[t - 1] - drift[t - 1])

Rows x are standard returns [days, assets]. Both parts are fitted by weighted least squares, with weights of one over
the recent variance. A coefficient is kept only if its robust (White) t-statistic is over `LEAST_T_STATISTIC`, so for
most assets all are zero.
"""

from typing import NamedTuple

import numpy as np

LEAST_T_STATISTIC = 5.5  # high, since 500 assets make 250,000 tests. A lower one finds weaker effects, and false ones
HALF_LIVES = (1, 3, 8, 21, 63, 250)  # in days: those tried for the drift
MAX_SLOPE = 0.999  # at 1 the drift would be a random walk
MAX_LEADERS = 3  # for each asset
MAX_SPECTRAL_RADIUS = 0.9  # of the VAR, so that its effects die away
SIZE_HALF_LIFE = 21  # days
SIZE_FLOOR = 0.02  # of an asset's mean size, which bounds the weight of a still spell
TINY = 1e-12  # added to a divisor that can be zero


class Drift(NamedTuple):
    slope: np.ndarray
    """[assets]: the coefficient on the EWMA, or zero."""
    half_life: np.ndarray
    """[assets]: that of the EWMA, in days."""
    residuals: np.ndarray
    """[days, assets]: the rows less their drift."""


class SparseVar(NamedTuple):
    lead: np.ndarray
    """[followers, leaders]: the coefficients on the day before."""
    residuals: np.ndarray
    """[days, assets]: the rows less what those predict."""


def ewma(rows: np.ndarray, half_life: float, start: np.ndarray | float) -> np.ndarray:
    """For each day, the exponentially weighted moving average of the days before it. On the first it is `start`."""
    from scipy.signal import lfilter  # slow to import

    keep = 0.5 ** (1 / half_life)
    return lfilter([0, 1 - keep], [1, -keep], rows - start, axis=0) + start


def recent_size(rows: np.ndarray) -> np.ndarray:
    """For each day, the mean absolute value of the last month or so."""
    usual = np.abs(rows).mean(0)
    return ewma(np.abs(rows), SIZE_HALF_LIFE, usual) + SIZE_FLOOR * usual


def fit_drift(rows: np.ndarray) -> Drift:
    """A mean that varies slowly, such as a bill fund's, whose return is the interest rate.

    Each asset gets the half-life with the highest t-statistic.
    """
    assets = rows.shape[1]
    weight = recent_size(rows) ** -2
    best = Drift(slope=np.zeros(assets), half_life=np.ones(assets), residuals=rows)
    best_t_statistic = np.full(assets, LEAST_T_STATISTIC)
    for half_life in HALF_LIVES:
        average = ewma(rows, half_life, 0)
        score = (weight * average * rows).sum(0)
        slope = (score / (weight * average**2).sum(0)).clip(0, MAX_SLOPE)
        residuals = rows - slope * average
        t_statistic = score / np.sqrt(((residuals * weight * average) ** 2).sum(0) + TINY)

        better = t_statistic > best_t_statistic
        best_t_statistic = np.where(better, t_statistic, best_t_statistic)
        best = Drift(
            slope=np.where(better, slope, best.slope),
            half_life=np.where(better, half_life, best.half_life),
            residuals=np.where(better, residuals, best.residuals),
        )
    return best


def fit_sparse_var(rows: np.ndarray) -> SparseVar:
    """Lead-lag effects: of a market that closes later, or of an asset's own bid-ask bounce.

    This is forward selection. In each round an asset takes on its most significant leader, and is refitted on them all.
    """
    assets = rows.shape[1]
    weight = recent_size(rows) ** -2
    lagged = np.vstack([np.zeros(assets), rows[:-1]])
    lead = np.zeros((assets, assets))
    residuals = rows.astype(float)
    for _ in range(MAX_LEADERS):
        weighted = weight * residuals
        t_statistics = np.abs(weighted.T @ lagged) / np.sqrt((weighted**2).T @ lagged**2 + TINY)
        for follower in np.flatnonzero(t_statistics.max(1) > LEAST_T_STATISTIC):
            leaders = np.union1d(lead[follower].nonzero(), t_statistics[follower].argmax())
            root_weight = weight[:, follower] ** 0.5
            regressors = lagged[:, leaders] * root_weight[:, None]
            lead[follower, leaders] = np.linalg.lstsq(regressors, rows[:, follower] * root_weight)[0]
            residuals[:, follower] = rows[:, follower] - lagged[:, leaders] @ lead[follower, leaders]
    spectral_radius = np.abs(np.linalg.eigvals(lead)).max()
    lead /= max(1, spectral_radius / MAX_SPECTRAL_RADIUS)
    return SparseVar(lead, rows - lagged @ lead.T)
