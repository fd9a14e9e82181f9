"""The parts of a day's law that stay the same from day to day, and the transform that gives it skewed tails.

law.py shows how they are put together.
"""

from typing import NamedTuple

import numpy as np

from synth_models.files import Arrays
from synth_models.models.policy.arrays import Array, Weights, asarray_like, namespace
from synth_models.models.policy.student import quadrature_nodes

# The degrees of freedom are LEAST_FREEDOM + START_EXCESS exp(weight), and the weight starts at zero.
LEAST_FREEDOM = 4  # so that kurtosis is finite
START_EXCESS = 6
MAX_FREEDOM_WEIGHT = 4  # about 330 degrees, where the law is all but normal

MAX_LOG_STRETCH = 2  # the logarithm of the most by which a transform lengthens or shortens a tail
MOMENT_NODES = 201  # of the quadrature for a transform's mean and variance. It runs at every step of a fit

SHRINKAGE = 0.1  # days' worth of zero correlation, for each asset. It keeps twins and wide panels invertible
LONE_ASSET_NOISE = 0.5  # the share of a single asset's variance that counts as its own, and not the market's
LEAST_FACTOR_VARIANCE = 1e-4  # so that the factor has a direction even among independent assets
TINY = 1e-12  # added to a divisor that can be zero


class TailMoments(NamedTuple):
    """Expectations over a Student-t variable y, of the function h that `Innovations.excess` gives."""

    mean: Array
    """E[h(y)]"""
    cross: Array
    """2 E[y h(y)]"""
    square: Array
    """E[h(y)**2]"""


class Innovations:
    """The Student-t noise of a day: its degrees of freedom, usual correlation, and where its tails begin.

    Attributes:
        loading: [assets, 1], the usual loadings on the market factor, in units of each asset's own noise.
        root: [assets, assets], the Cholesky factor L of the correlation that the factor leaves.
        whiten: the inverse of L.
        log_volume: [1], log det L.
        freedom: [1], the degrees of freedom nu.
        variance: [1], that of a Student-t: nu / (nu - 2).
        knot: [1], where a tail begins.
        ease: [1], the width over which it takes on its stretch.
        market: the tail transform of the factor.
    """

    def __init__(self, weights: Weights) -> None:
        xp = namespace(weights["freedom"])
        self.weights = weights
        self.loading = weights["loading"]
        self.root = weights["root"]
        self.whiten = weights["whiten"]
        self.log_volume = weights["log_volume"]
        self.freedom = LEAST_FREEDOM + START_EXCESS * xp.exp(weights["freedom"].clip(max=MAX_FREEDOM_WEIGHT))
        self.variance = self.freedom / (self.freedom - 2)
        self.knot = xp.exp(weights["knot"])
        self.ease = xp.exp(weights["ease"])

        nodes = asarray_like(weights["freedom"], quadrature_nodes(MOMENT_NODES))
        mass = (1 + nodes**2 / self.freedom) ** (-(self.freedom + 1) / 2) * xp.sqrt(1 + nodes**2)
        excess = self.excess(nodes)
        self._moments = xp.stack([excess, 2 * nodes * excess, excess * excess]) @ mass / mass.sum()
        self.market = TailTransform(weights["market_tails"], self)

    @property
    def moments(self) -> TailMoments:
        return TailMoments(*self._moments)

    def excess(self, y: Array) -> Array:
        """h(y) = d**2 / (d + ease), with d = max(y - knot, 0): zero up to the knot, then a slope that rises to 1."""
        beyond = (y - self.knot).clip(min=0)
        return beyond * beyond / (beyond + self.ease)


class TailTransform:
    """An increasing map that stretches each tail of a Student-t by its own factor, and gives mean 0 and variance 1.

        g(y) = (y + upper h(y) - lower h(-y) - centre) / unit

    h is `Innovations.excess`. Far out g is linear, with slopes in proportion to 1 + lower and 1 + upper, so the tails
    keep their power law.

    Args:
        tails: [2, ...], the logarithms of those two factors, lower first, which tanh keeps within `MAX_LOG_STRETCH`.
    """

    def __init__(self, tails: Array, innovations: Innovations) -> None:
        xp = namespace(tails)
        moments = innovations.moments
        self.innovations = innovations
        self.lower, self.upper = xp.exp(MAX_LOG_STRETCH * xp.tanh(tails / MAX_LOG_STRETCH)) - 1
        self.centre = (self.upper - self.lower) * moments.mean
        from_lower = self.lower * (moments.cross + moments.square * self.lower)
        from_upper = self.upper * (moments.cross + moments.square * self.upper)
        added_square = from_lower + from_upper  # to E[y**2]
        self.unit = xp.sqrt(innovations.variance + added_square - self.centre * self.centre)

    def __call__(self, y: Array) -> Array:
        signed_stretch = (y > 0) * (self.upper + self.lower) - self.lower  # upper above zero, and -lower below
        return (y + signed_stretch * self.innovations.excess(abs(y)) - self.centre) / self.unit

    def invert(self, transformed: Array) -> tuple[Array, Array]:
        """The values y at which g(y) is `transformed`, and the slope g'(y) at each.

        A value that lies d beyond the knot is carried to d + stretch d**2 / (d + ease) beyond it: a quadratic in d.
        """
        xp = namespace(transformed)
        ease = self.innovations.ease
        stretched = transformed * self.unit + self.centre
        stretch = xp.where(stretched > 0, self.upper, self.lower)
        after = (abs(stretched) - self.innovations.knot).clip(min=0)
        before = (after - ease + xp.sqrt((after - ease) ** 2 + 4 * (1 + stretch) * after * ease)) / (2 + 2 * stretch)
        y = stretched + xp.sign(stretched) * (before - after)
        slope = (1 + stretch * (1 - (ease / (before + ease)) ** 2)) / self.unit
        return y, slope


class InitialWeights(NamedTuple):
    """A policy's weights before training, or some of them."""

    fixed: Arrays
    """Those that come straight from the data."""
    trained: Arrays
    """The starting values of those that the optimiser changes."""


def initial_innovations(residuals: np.ndarray) -> InitialWeights:
    """The weights of `Innovations`, from residuals [days, assets] without gross outliers.

    The correlation matrix is shrunk towards the identity, and split into one factor and the rest. As in probabilistic
    PCA, the factor is the first principal component, with the variance by which that exceeds the mean of the others.
    """
    days, assets = residuals.shape
    standardised = (residuals - residuals.mean(0)) / (residuals.std(0, dtype=float) + TINY)
    prior_days = SHRINKAGE * assets
    correlation = (standardised.T @ standardised + prior_days * np.eye(assets)) / (days + prior_days)

    variances, axes = np.linalg.eigh(correlation)
    noise_variance = variances[:-1].mean() if assets > 1 else LONE_ASSET_NOISE
    factor_variance = max(variances[-1] - noise_variance, LEAST_FACTOR_VARIANCE)
    common = axes[:, -1:] * np.copysign(np.sqrt(factor_variance), axes[:, -1].sum())  # most loadings are positive

    rest = correlation - common @ common.T
    own_volatility = np.sqrt(rest.diagonal())[:, None]
    root = np.linalg.cholesky(rest / own_volatility / own_volatility.T)
    fixed = {
        "loading": common / own_volatility,
        "root": root,
        "whiten": np.linalg.inv(root),
        "log_volume": np.log(root.diagonal()).sum(keepdims=True),
    }
    trained = {"freedom": np.zeros(1), "knot": np.zeros(1), "ease": np.zeros(1), "market_tails": np.zeros((2, 1))}
    return InitialWeights(fixed, trained)
