"""The policy of `tforcing` and `timegci`: one GRU, shared by all assets, that reads each asset beside the market."""

import numpy as np

from synth_models.files import Arrays
from synth_models.models.policy.arrays import Array, library, like
from synth_models.models.policy.base import Policy, single
from synth_models.models.policy.law import Law, initial_shocks

# A state is [values, assets, batch]: the GRU's outputs, the last day, and the GRU's hidden units.
OUTPUTS, LAST, HIDDEN = slice(0, 5), 5, slice(6, None)
CODES = 2  # learned numbers by which the GRU tells one asset from another
INPUTS = 5 + CODES


class RecurrentPolicy(Policy):
    """The GRU's weights have the names of `Stack.parts`."""

    def start(self) -> Array:
        """The first day's law has weights of its own."""
        opening = self.weights["opening"]
        blank = np.zeros((1 + self.weights["head_weight"].shape[1], *opening.shape[1:]))
        return library(opening).concatenate([opening, like(opening, blank)])

    def advance(self, state: Array, day: Array) -> Array:
        xp, weights = library(day), self.weights
        hidden = state[HIDDEN].reshape(len(state[HIDDEN]), -1)
        seen = weights["weight_ih_l0"] @ self.inputs(state[LAST], day).reshape(INPUTS, -1)
        seen += weights["bias_ih_l0"][:, None]
        kept = weights["weight_hh_l0"] @ hidden
        kept += weights["bias_hh_l0"][:, None]
        seen, kept = seen.reshape(3, *hidden.shape), kept.reshape(3, *hidden.shape)
        reset, update = 0.5 + 0.5 * xp.tanh(0.5 * (seen[:2] + kept[:2]))
        new = xp.tanh(seen[2] + reset * kept[2])
        new = new + update * (hidden - new)
        outputs = weights["head_weight"] @ new + weights["head_bias"][:, None]
        return xp.concatenate([outputs, day.reshape(1, -1), new]).reshape(-1, *day.shape)

    def inputs(self, last: Array, day: Array) -> Array:
        """[inputs, assets, batch]: the asset's surprise and its size, the market's, the asset's level and its code."""
        xp, weights = library(day), self.weights
        surprise = (day - weights["pull"] * last) / weights["usual"]
        # Volatility is the exponential of an output, so inputs that grew faster than a logarithm would feed a storm.
        sign, size = 2 * xp.tanh(surprise / 2), xp.log(0.5 + abs(surprise)) - 0.1
        side, zero = xp.sign(self.shocks.loading), xp.zeros_like(day)
        market = side * ((side * sign).sum(0) / len(day)), zero + size.sum(0) * (2 / len(day))
        return xp.stack([sign, 2 * size, *market, squash(weights["pull"] * day), *(zero + weights["codes"])])

    def law(self, state: Array) -> Law:
        return self.read(state[OUTPUTS], state[LAST])

    def read(self, outputs: Array, last: Array) -> Law:
        xp, weights = library(outputs), self.weights
        outputs = outputs + weights["asset"]
        mean = weights["pull"] * last + weights["usual"] * weights["reach"] * outputs[1]
        return Law(mean, weights["usual"] * xp.exp(outputs[0]), outputs[2], outputs[3:], self.shocks)


def squash(x: Array) -> Array:
    """Nearly the identity within two standard deviations, and like a square root far beyond."""
    xp = library(x)
    return x / xp.sqrt(xp.sqrt(1 + x * x / 4))


def initial_weights(series: np.ndarray, rng: np.random.Generator) -> tuple[Arrays, Arrays]:
    """Beside the GRU's: the weights that come straight from standard series [series, days, assets], and those trained.

    The GRU corrects an AR(1) of each asset, which is next to nothing for returns and most of the way for levels.
    """
    assets = series.shape[2]
    last, day = series[:, :-1].reshape(-1, assets), series[:, 1:].reshape(-1, assets)
    pull = ((last * day).mean(0, dtype=float) / (last * last).mean(0, dtype=float)).clip(-0.9, 1)
    surprises = day - pull * last
    usual = surprises.std(0) + 1e-3
    fixed, trained = initial_shocks((surprises / (1.3 * abs(surprises).mean(0) + 1e-3)).clip(-3, 3))
    fixed |= {"pull": pull[:, None], "usual": usual[:, None], "reach": np.maximum(0.1, pull**2)[:, None]}
    trained |= {"codes": rng.normal(0, 0.1, (CODES, assets, 1)), "asset": np.zeros((OUTPUTS.stop, assets, 1))}
    trained["opening"] = np.zeros((OUTPUTS.stop, assets, 1))
    trained["opening"][0] = -np.log(fixed["usual"])
    if len(series) > 1:  # separate windows, whose first days may be unlike the rest
        first = series[:, 0, :, None]
        trained["opening"][0] += np.log(first.std(0) + 1e-3)
        trained["opening"][1] = first.mean(0) / (fixed["usual"] * fixed["reach"])
    return single(fixed), single(trained)
