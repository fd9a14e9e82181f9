"""The law of one day's returns that every policy gives: a one-factor Student-t with skewed tails.

It is a normalising flow. With n assets, the returns x come from noise e in four steps:

    e ~ spherical Student-t in n dimensions, with nu degrees of freedom
    m = u'e                          the market's part of the noise
    z = e + (k G(m) - m) u           which gets its own skew and tails, and is widened
    y = L z / s                      correlated, and each y_i is close to a Student-t again
    x = mean + volatility g(y)       each asset gets its own skew and tails

G and g are `TailTransform`s, and L L' is the fixed correlation of what the market factor leaves. The day's loadings b
on the factor give the rest:

    b = usual + coupling sign(usual) sqrt(1 + usual**2)
    w = inverse(L) b,    u = w / |w|,    k = sqrt((1 + |w|**2) nu / (nu - 2)),    s = sqrt(1 + b**2)

If neither transform stretches a tail, x is a multivariate Student-t with correlation (L L' + b b') / (s s').

Each step has a closed inverse, and none decomposes a matrix. So the density is exact:

    log p(x) = log t(e) - sum_i log(volatility_i g_i'(y_i) / s_i) - log(k G'(m)) - log det L

Arrays are [assets, batch], in standard units.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from synth_models.models.policy.arrays import Array, namespace, stop_gradient
from synth_models.models.policy.innovations import TINY, Innovations, TailTransform
from synth_models.models.policy.student import quadrature_nodes, sample_student, student_log_prob

# The outputs from which a policy makes a law, for each asset.
LOG_VOLATILITY_OUTPUT = 0
MEAN_OUTPUT = 1
COUPLING_OUTPUT = 2
TAIL_OUTPUTS = slice(3, 5)
OUTPUTS = 5

LINEARITY_POWER = 0.8  # under 1, since the nonlinear parts of two assets' transforms are a little correlated too
POSTERIOR_NODES = 8001  # of the grid on which the market's part is drawn, given some returns. Fewer would show as steps
RIDGE = 1e-8  # keeps conditioning solvable when every asset is given, and the market's part is then determined


class Factor(NamedTuple):
    """How the market factor enters a day's noise."""

    direction: Array
    """u [assets, batch]"""
    width: Array
    """k [batch]"""
    scale: Array
    """s [assets, batch]"""


@dataclass(frozen=True, eq=False)
class Law:
    """A batch of the laws above."""

    mean: Array
    volatility: Array
    """The standard deviation, but for a few percent where both the market's and the asset's tails are stretched."""
    coupling: Array
    """How far each asset's loading on the market factor is from its usual one."""
    tails: Array
    """[2, assets, batch], as `TailTransform` takes them."""
    innovations: Innovations

    @cached_property
    def _margins(self) -> TailTransform:
        """g"""
        return TailTransform(self.tails, self.innovations)

    @cached_property
    def _loading(self) -> Array:
        """b"""
        xp = namespace(self.mean)
        usual = self.innovations.loading
        return usual + self.coupling * (xp.sqrt(1 + usual**2) * xp.sign(usual))

    @cached_property
    def _factor(self) -> Factor:
        xp = namespace(self.mean)
        loading = self._loading
        whitened = self.innovations.whiten @ loading
        squared_norm = (whitened * whitened).sum(0) + TINY
        return Factor(
            direction=whitened / xp.sqrt(squared_norm),
            width=xp.sqrt((1 + squared_norm) * self.innovations.variance),
            scale=xp.sqrt(1 + loading * loading),
        )

    def detach(self) -> "Law":
        """The same law under torch, with no gradient to its weights."""
        weights = {name: tensor.detach() for name, tensor in self.innovations.weights.items()}
        return Law(
            mean=self.mean.detach(),
            volatility=self.volatility.detach(),
            coupling=self.coupling.detach(),
            tails=self.tails.detach(),
            innovations=Innovations(weights),
        )

    def sample(self, paths: int, rng: Any) -> Array:
        """Draws [assets, paths] from a batch of 1 or of `paths`. Given a torch generator, they carry gradients."""
        return self._returns(sample_student(self.innovations.freedom, len(self.mean), paths, rng))

    def log_prob(self, x: Array) -> Array:
        """log p(x) [batch] of returns [assets, batch]."""
        xp = namespace(x)
        innovations = self.innovations
        direction, width, scale = self._factor
        y, slopes = self._invert_margins(x)
        z = innovations.whiten @ (y * scale)
        along_factor = (z * direction).sum(0)
        market, market_slope = innovations.market.invert(along_factor / width)
        noise = z + (market - along_factor) * direction
        squared_norm = (noise**2).sum(0)
        log_jacobian = xp.log(slopes / scale).sum(0) + xp.log(width * market_slope) + innovations.log_volume
        return student_log_prob(squared_norm, innovations.freedom, len(x)) - log_jacobian

    def margin_log_prob(self, x: Array) -> Array:
        """Each asset's own log-density [assets, batch], taking y_i for a Student-t, which leaves out G:

        log t(y_i) - log(volatility_i g_i'(y_i))
        """
        y, slopes = self._invert_margins(x)
        return student_log_prob(y * y, self.innovations.freedom, 1) - namespace(x).log(slopes)

    def covariance(self, portfolio: Array) -> Array:
        """Nearly the covariance [assets, batch] of each asset with a `portfolio` of weights [assets, 1].

        A share r_i = corr(y_i, g_i(y_i)) ** LINEARITY_POWER of an asset's volatility has the correlation of y, and the
        rest of its variance counts as its own. Under torch, the gradient reaches only the loadings.
        """
        innovations = self.innovations
        margins = self._margins
        loading = self._loading
        scale = self._factor.scale
        total_stretch = margins.upper + margins.lower
        with_y = (innovations.variance + total_stretch * innovations.moments.cross / 2) / margins.unit  # cov(y, g(y))
        volatility = stop_gradient(self.volatility)
        linear = volatility * stop_gradient(with_y / innovations.variance**0.5) ** LINEARITY_POWER
        exposure = portfolio * linear / scale
        correlated = innovations.root @ (innovations.root.T @ exposure) + loading * (loading * exposure).sum(0)
        return linear / scale * correlated + portfolio * (volatility * volatility - linear * linear)

    def sample_given(self, known: dict[int, float], paths: int, rng: np.random.Generator) -> np.ndarray:
        """Draws [assets, paths] from the conditional law of a batch of 1, given the returns of some columns.

        With K the known rows of L, and A = K (I - u u'), the condition is linear in the noise once m is fixed:

            A e = r(m),    where r(m) = s y - K u k G(m) for the known assets

        So m is drawn from its posterior, on a grid, and then e from its conditional law, which is a Student-t again:

            q(m) = nu + m**2 + r' inverse(A A') r,    f = nu + 1 + the number of known assets
            p(m) is in proportion to q(m) ** (-f / 2)
            e has f degrees of freedom, and the scale sqrt(q(m) / f)
        """
        innovations = self.innovations
        direction, width, scale = self._factor
        columns = list(known)
        x = self.mean.astype(float)
        x[columns, 0] = list(known.values())
        y, _ = self._invert_margins(x)

        known_root = innovations.root[columns].astype(float)
        constraint = known_root - known_root @ direction @ direction.T
        precision = np.linalg.inv(constraint @ constraint.T + RIDGE * np.eye(len(columns)))

        # The market's part.
        nodes = quadrature_nodes(POSTERIOR_NODES)
        remainders = (y * scale)[columns] - known_root @ direction * width * innovations.market(nodes)
        quadratic = innovations.freedom + nodes**2 + (remainders * (precision @ remainders)).sum(0)
        freedom = innovations.freedom + len(columns) + 1
        mass = (quadratic / quadratic.min()) ** (-freedom / 2) * np.sqrt(1 + nodes**2)
        picked = rng.choice(len(nodes), paths, p=mass / mass.sum())

        # The rest of the noise: a free draw, projected onto the two conditions.
        noise = sample_student(freedom, len(x), paths, rng) * np.sqrt(quadratic[picked] / freedom)
        noise += constraint.T @ precision @ (remainders[:, picked] - constraint @ noise)
        noise = noise + direction * (nodes[picked] - direction.T @ noise)

        days = self._returns(noise)
        days[columns] = x[columns]
        return days.astype(self.mean.dtype)

    def _returns(self, noise: Array) -> Array:
        """x from e."""
        innovations = self.innovations
        direction, width, scale = self._factor
        market = (noise * direction).sum(0)
        correlated = innovations.root @ (noise + direction * (width * innovations.market(market) - market))
        return self.mean + self.volatility * self._margins(correlated / scale)

    def _invert_margins(self, x: Array) -> tuple[Array, Array]:
        """y from x, and the slopes dx / dy."""
        y, slopes = self._margins.invert((x - self.mean) / self.volatility)
        return y, slopes * self.volatility
