"""Per-asset maps between returns and the units in which a generator trains. Each is fitted on training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

ScalerName = Literal["identity", "standard", "minmax", "rank_gaussian"]

KNOTS = 129  # quantiles kept of each asset: more follow the training rows more closely, noise included
TAIL_SHARE = 0.01  # of the days at each end, that set how fast the tail falls off: fewer are noisier, more are no tail
MAX_TAIL_DECAY = 100  # per standard deviation; it binds where the extremes are tied, and so have no excess


class Scaler(Protocol):
    """A dataclass of arrays, so that `vars(scaler)` is all there is to store. Assets lie on the last axis."""

    def transform(self, returns: np.ndarray) -> np.ndarray: ...
    def inverse(self, scaled: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Affine:
    """scaled = (return - shift) / scale."""

    shift: np.ndarray  # [assets]
    scale: np.ndarray  # [assets]

    def transform(self, returns: np.ndarray) -> np.ndarray:
        return (returns - self.shift) / self.scale

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        returns = scaled * self.scale
        returns += self.shift
        return returns


@dataclass(frozen=True, eq=False)
class RankGaussian:
    """Normal scores, or a quantile transform: z = Phi^-1(F(return)), for each asset's training distribution F.

    The map is linear between knots, and tied returns share their middle score. Beyond the training extremes the tails
    are exponential, so a draw can be worse than the worst day seen. At a distance d past the last knot, whose score is
    `edge`:

        log Phi(-|z|) = log Phi(-edge) - d / mean excess

    SciPy is imported only where it is used, since that is slow.
    """

    scores: np.ndarray  # [knots], symmetric about zero
    quantiles: np.ndarray  # [knots, assets]
    tails: np.ndarray  # [2, assets]: the mean excess of the lowest days, and of the highest

    def transform(self, returns: np.ndarray) -> np.ndarray:
        from scipy.special import log_ndtr, ndtri_exp

        scaled = np.empty(returns.shape)
        log_tail_mass = log_ndtr(-self.scores[-1])
        for asset, knots in enumerate(self.quantiles.T):
            low_excess, high_excess = self.tails[:, asset]
            x = returns[..., asset]
            # Among tied knots, np.interp takes the last; on the mirrored knots, it takes the first.
            highest_score = np.interp(x, knots, self.scores)
            lowest_score = -np.interp(-x, -knots[::-1], self.scores)
            z = (highest_score + lowest_score) / 2
            below, above = x < knots[0], x > knots[-1]
            z[below] = ndtri_exp(log_tail_mass - (knots[0] - x[below]) / low_excess)
            z[above] = -ndtri_exp(log_tail_mass - (x[above] - knots[-1]) / high_excess)
            scaled[..., asset] = z
        return scaled

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        from scipy.special import log_ndtr

        returns = np.empty(scaled.shape)
        edge = self.scores[-1]
        for asset, knots in enumerate(self.quantiles.T):
            low_excess, high_excess = self.tails[:, asset]
            z = scaled[..., asset]
            x = np.interp(z, self.scores, knots)
            beyond = np.abs(z) > edge
            signed_excess = np.where(z[beyond] < 0, -low_excess, high_excess)
            x[beyond] += signed_excess * (log_ndtr(-edge) - log_ndtr(-np.abs(z[beyond])))
            returns[..., asset] = x
        return returns


def _fit_identity(rows: np.ndarray) -> Affine:
    return Affine(shift=np.zeros(rows.shape[1]), scale=np.ones(rows.shape[1]))


def _fit_standard(rows: np.ndarray) -> Affine:
    return Affine(shift=rows.mean(0), scale=rows.std(0))


def _fit_minmax(rows: np.ndarray) -> Affine:
    return Affine(shift=rows.min(0), scale=np.ptp(rows, axis=0))


def _fit_rank_gaussian(rows: np.ndarray) -> RankGaussian:
    from scipy.special import ndtr, ndtri

    ordered = np.sort(rows, axis=0)
    edge = ndtri(1 - 0.5 / len(rows))  # the score of the highest day, at Hazen's plotting position
    scores = np.linspace(-1, 1, KNOTS) * edge
    quantiles = np.quantile(ordered, ndtr(scores), axis=0, method="hazen")

    tail_days = max(1, round(TAIL_SHARE * len(rows)))
    low_excess = ordered[tail_days] - ordered[:tail_days].mean(0)
    high_excess = ordered[-tail_days:].mean(0) - ordered[-tail_days - 1]
    tails = np.maximum([low_excess, high_excess], rows.std(0) / MAX_TAIL_DECAY)
    return RankGaussian(scores, quantiles, tails)


@dataclass(frozen=True)
class _Method:
    fit: Callable[[np.ndarray], Scaler]  # from the training rows
    restore: Callable[..., Scaler]  # from its stored arrays


SCALERS = {
    "identity": _Method(_fit_identity, Affine),
    "standard": _Method(_fit_standard, Affine),
    "minmax": _Method(_fit_minmax, Affine),
    "rank_gaussian": _Method(_fit_rank_gaussian, RankGaussian),
}


def fit_scaler(name: str, train: np.ndarray) -> Scaler:
    """The scaler of this name among `SCALERS`, fitted on the log returns `train` [days, assets]."""
    return SCALERS[name].fit(train)


def restore_scaler(name: str, arrays: dict[str, np.ndarray]) -> Scaler:
    """The scaler whose `vars` these are."""
    return SCALERS[name].restore(**arrays)


def share_out_of_range(train: np.ndarray, holdout: np.ndarray) -> float:
    """The share of holdout cells that min-max scaling on `train` puts outside [0, 1], beyond a sigmoid's reach."""
    return float(np.mean((holdout < train.min(0)) | (holdout > train.max(0))))
