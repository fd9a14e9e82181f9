"""The law of one day's returns that every policy gives: a Student-t, bent once along the market and once per asset.

1. Draw spherical Student-t noise.
2. Bend its part along the common factor, which gives the market its own skew and tails, and widen that part.
3. Mix by a fixed residual correlation, and bend each margin, which gives each asset its own jumps.
4. Scale by the volatility and add the mean.

Each step has a closed inverse, so the density is exact, and none decomposes a matrix. Arrays are [assets, batch].
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from synth_models.files import Arrays
from synth_models.models.policy.arrays import Array, Weights, constant, library, like, log_gamma, student_t

MAX_STRETCH = 2  # the logarithm of the most by which a bend lengthens or shortens a tail
STRAIGHTNESS = 0.8  # under 1, since the curved parts of two assets' bends agree a little too


def _nodes(count: int) -> np.ndarray:
    """Points for sums over a Student-t: evenly spaced in arcsinh, so each stands for a width of sqrt(1 + node**2)."""
    return np.sinh(np.linspace(-6, 6, count))


class Shocks:
    """What stays the same from day to day: the usual correlation, the degrees of freedom and where tails begin."""

    def __init__(self, weights: Weights) -> None:
        xp, nodes = library(weights["freedom"]), like(weights["freedom"], _nodes(201))
        self.root, self.whiten, self.loading = weights["root"], weights["whiten"], weights["loading"]
        self.weights, self.log_volume = weights, weights["log_volume"]
        self.freedom = 4 + 6 * xp.exp(weights["freedom"].clip(max=4))  # over 4, so that kurtosis is finite
        self.variance = self.freedom / (self.freedom - 2)
        self.knot, self.ease = xp.exp(weights["knot"]), xp.exp(weights["ease"])
        mass = (1 + nodes**2 / self.freedom) ** (-(self.freedom + 1) / 2) * xp.sqrt(1 + nodes**2)
        tail = self.excess(nodes)
        self.moments = xp.stack([tail, 2 * nodes * tail, tail * tail]) @ mass / mass.sum()
        self.market = Bend(weights["market_tails"], self)

    def excess(self, size: Array) -> Array:
        """Zero up to the knot, and from there a curve whose slope rises to 1."""
        over = (size - self.knot).clip(min=0)
        return over * over / (over + self.ease)


class Bend:
    """An increasing map that stretches each tail of a Student-t by its own factor, and gives mean 0 and variance 1.

    `tails` holds the lower tail's log factor, then the upper's. Far out the map is linear, so the power law stays.
    """

    def __init__(self, tails: Array, shocks: Shocks) -> None:
        xp, (first, cross, second) = library(tails), shocks.moments
        self.shocks, (self.lower, self.upper) = shocks, xp.exp(MAX_STRETCH * xp.tanh(tails / MAX_STRETCH)) - 1
        self.centre = (self.upper - self.lower) * first
        added = self.lower * (cross + second * self.lower) + self.upper * (cross + second * self.upper)
        self.unit = xp.sqrt(shocks.variance + added - self.centre * self.centre)

    def __call__(self, y: Array) -> Array:
        stretch = (y > 0) * (self.upper + self.lower) - self.lower
        return (y + stretch * self.shocks.excess(abs(y)) - self.centre) / self.unit

    def invert(self, bent: Array) -> tuple[Array, Array]:
        """The values that the map turns into `bent`, and its slope at each."""
        xp, ease, y = library(bent), self.shocks.ease, bent * self.unit + self.centre
        stretch, far = xp.where(y > 0, self.upper, self.lower), (abs(y) - self.shocks.knot).clip(min=0)
        over = (far - ease + xp.sqrt((far - ease) ** 2 + 4 * (1 + stretch) * far * ease)) / (2 + 2 * stretch)
        return y + xp.sign(y) * (over - far), (1 + stretch * (1 - (ease / (over + ease)) ** 2)) / self.unit


def initial_shocks(residuals: np.ndarray) -> tuple[Arrays, Arrays]:
    """The fixed and the trainable weights of `Shocks`, from residuals [days, assets] without gross outliers.

    The first principal component is the common factor. Correlations are shrunk towards zero by as many days' worth as a
    tenth of the assets, which keeps them invertible with twin assets, or with more assets than days.
    """
    days, assets = residuals.shape
    unit = (residuals - residuals.mean(0)) / (residuals.std(0, dtype=float) + 1e-12)
    correlation = (unit.T @ unit + 0.1 * assets * np.eye(assets)) / (days + 0.1 * assets)
    variances, axes = np.linalg.eigh(correlation)
    excess = variances[-1] - (variances[:-1].mean() if assets > 1 else 0.5)
    common = axes[:, -1:] * np.copysign(np.sqrt(max(excess, 1e-4)), axes[:, -1].sum())
    rest = correlation - common @ common.T
    own = np.sqrt(rest.diagonal())[:, None]
    root = np.linalg.cholesky(rest / own / own.T)
    fixed = {"loading": common / own, "root": root, "whiten": np.linalg.inv(root)}
    fixed["log_volume"] = np.log(root.diagonal()).sum(keepdims=True)
    return fixed, {name: np.zeros(1) for name in ("freedom", "knot", "ease")} | {"market_tails": np.zeros((2, 1))}


@dataclass(frozen=True, eq=False)
class Law:
    mean: Array
    volatility: Array
    """The standard deviation, but for a few percent where the market and the margin are both bent."""
    coupling: Array
    """How far each asset's loading on the common factor is from its usual one."""
    tails: Array
    """[2, assets, batch], as `Bend` takes them."""
    shocks: Shocks

    @cached_property
    def _margins(self) -> Bend:
        return Bend(self.tails, self.shocks)

    @cached_property
    def _loading(self) -> Array:
        xp, usual = library(self.mean), self.shocks.loading
        return usual + self.coupling * (xp.sqrt(1 + usual**2) * xp.sign(usual))

    @cached_property
    def _factor(self) -> tuple[Array, Array, Array]:
        """The factor's direction in the noise, how much it widens the noise there, and the size it gives each asset."""
        xp, loading = library(self.mean), self._loading
        white = self.shocks.whiten @ loading
        strength = (white * white).sum(0) + 1e-12
        return white / xp.sqrt(strength), xp.sqrt((1 + strength) * self.shocks.variance), xp.sqrt(1 + loading * loading)

    def detach(self) -> "Law":
        """The same law under torch, with no gradient to its weights."""
        shocks = Shocks({name: tensor.detach() for name, tensor in self.shocks.weights.items()})
        return Law(self.mean.detach(), self.volatility.detach(), self.coupling.detach(), self.tails.detach(), shocks)

    def sample(self, paths: int, rng: Any) -> Array:
        """Draws [assets, paths] from a batch of 1 or of `paths`. Given a torch generator, they carry gradients."""
        return self._returns(student_t(self.shocks.freedom, len(self.mean), paths, rng))

    def log_prob(self, x: Array) -> Array:
        """The log-density [batch]."""
        xp, shocks, (direction, width, size), (y, slopes) = library(x), self.shocks, self._factor, self._unbend(x)
        white = shocks.whiten @ (y * size)
        along = (white * direction).sum(0)
        market, slope = shocks.market.invert(along / width)
        distance = ((white + (market - along) * direction) ** 2).sum(0)
        volume = xp.log(slopes / size).sum(0) + xp.log(width * slope) + shocks.log_volume
        return _student_log_prob(distance, shocks.freedom, len(x)) - volume

    def margin_log_prob(self, x: Array) -> Array:
        """Each asset's own log-density [assets, batch], leaving out the market's bend."""
        y, slopes = self._unbend(x)
        return _student_log_prob(y * y, self.shocks.freedom, 1) - library(x).log(slopes)

    def covariance(self, book: Array) -> Array:
        """Nearly that of each asset with a `book` of weights [assets, 1]. Under torch, its gradient reaches only the
        loadings. What a bend adds beyond a straight line is counted as the asset's own.
        """
        shocks, bend, loading, size = self.shocks, self._margins, self._loading, self._factor[2]
        straight = (shocks.variance + (bend.upper + bend.lower) * shocks.moments[1] / 2) / bend.unit
        whole = constant(self.volatility)
        shared = whole * constant(straight / shocks.variance**0.5) ** STRAIGHTNESS
        held = book * shared / size
        linked = shocks.root @ (shocks.root.T @ held) + loading * (loading * held).sum(0)
        return shared / size * linked + book * (whole * whole - shared * shared)

    def sample_given(self, known: dict[int, float], paths: int, rng: np.random.Generator) -> np.ndarray:
        """Draws from the conditional law of a batch of 1, given the returns of some assets.

        The market's part is drawn from its posterior, on a fine grid. Given that, the known returns are linear in the
        rest of the noise, whose conditional law is then a Student-t again.
        """
        shocks, (direction, width, size), columns = self.shocks, self._factor, list(known)
        x, nodes = self.mean.astype(float), _nodes(8001)
        x[columns, 0] = list(known.values())
        rows = shocks.root[columns].astype(float)
        across = rows - rows @ direction @ direction.T
        inverse = np.linalg.inv(across @ across.T + 1e-8 * np.eye(len(rows)))
        gaps = (self._unbend(x)[0] * size)[columns] - rows @ direction * width * shocks.market(nodes)
        spread, freedom = shocks.freedom + nodes**2 + (gaps * (inverse @ gaps)).sum(0), shocks.freedom + len(rows) + 1
        mass = (spread / spread.min()) ** (-freedom / 2) * np.sqrt(1 + nodes**2)
        node = rng.choice(len(nodes), paths, p=mass / mass.sum())
        noise = student_t(freedom, len(x), paths, rng) * np.sqrt(spread[node] / freedom)
        noise += across.T @ inverse @ (gaps[:, node] - across @ noise)
        days = self._returns(noise + direction * (nodes[node] - direction.T @ noise))
        days[columns] = x[columns]
        return days.astype(self.mean.dtype)

    def _returns(self, noise: Array) -> Array:
        shocks, (direction, width, size) = self.shocks, self._factor
        market = (noise * direction).sum(0)
        mixed = shocks.root @ (noise + direction * (width * shocks.market(market) - market))
        return self.mean + self.volatility * self._margins(mixed / size)

    def _unbend(self, x: Array) -> tuple[Array, Array]:
        """The margins before their bends, and the slopes of the returns in them."""
        y, slopes = self._margins.invert((x - self.mean) / self.volatility)
        return y, slopes * self.volatility


def _student_log_prob(distance: Array, freedom: Array, assets: int) -> Array:
    """The log-density of a spherical Student-t at this squared distance."""
    xp, half = library(distance), (freedom + assets) / 2
    constant = log_gamma(half) - log_gamma(freedom / 2) - assets / 2 * xp.log(math.pi * freedom)
    return constant - half * xp.log1p(distance / freedom)
