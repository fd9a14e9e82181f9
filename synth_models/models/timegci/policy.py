"""The policy of `tforcing` and `timegci`: one GRU, shared by all assets, that reads each asset beside the market.

The GRU corrects an AR(1) of each asset, which is next to nothing for returns and most of the way for levels. After a
day's returns x, it reads the surprise (x - pull x_before) / usual, and its outputs give the next day's law:

    volatility = usual exp(outputs[0])
    mean       = pull x + usual reach outputs[1]

The other outputs are the `Law`'s coupling and tails.
"""

from typing import NamedTuple

import numpy as np

from synth_models.models.policy.arrays import Array, Weights, as_float32, asarray_like, namespace
from synth_models.models.policy.base import Policy
from synth_models.models.policy.innovations import InitialWeights, initial_innovations
from synth_models.models.policy.law import (
    COUPLING_OUTPUT,
    LOG_VOLATILITY_OUTPUT,
    MEAN_OUTPUT,
    OUTPUTS,
    TAIL_OUTPUTS,
    Law,
)
from synth_models.models.weights import read_record

# The rows of a state [rows, assets, batch]: the GRU's outputs, the last day, and the GRU's hidden units.
HEAD = slice(0, OUTPUTS)
LAST = OUTPUTS
HIDDEN = slice(OUTPUTS + 1, None)

CODES = 2  # learned numbers by which the GRU tells one asset from another
INPUTS = 5 + CODES

# The inputs, which these bring to about mean 0 and variance 1.
SURPRISE_BOUND = 2  # in standard deviations: where the signed surprise saturates
SIZE_FLOOR = 0.5  # under the logarithm of its size. Less would make much of nearly still days
SIZE_CENTRE = 0.1  # about the mean of that logarithm
SIZE_GAIN = 2

# The initial weights.
PULL_RANGE = (-0.9, 1)  # of the AR(1) coefficient
LEAST_SCALE = 1e-3  # added to a scale, for a series that the AR(1) predicts exactly
SD_PER_MEAN_SIZE = 1.3  # about a standard deviation over a mean absolute value, which outliers move less
RESIDUAL_CLIP = 3  # in such standard deviations, so that a few crashes do not decide the correlations
LEAST_REACH = 0.1  # that of returns, whose means are small. More lets the GRU fit noise
CODE_SD = 0.1


class Parameters(NamedTuple):
    """The weights beside those of `Innovations`, by their stored names. The GRU's are those of `Stack.parts`."""

    pull: Array
    """[assets, 1]: the AR(1) coefficient."""
    usual: Array
    """[assets, 1]: the standard deviation of the AR(1)'s errors."""
    reach: Array
    """[assets, 1]: the scale of the GRU's term in the mean, which is larger for a persistent series."""
    codes: Array
    """[codes, assets, 1], trained: an embedding of each asset."""
    asset: Array
    """[outputs, assets, 1], trained: each asset's own bias."""
    opening: Array
    """[outputs, assets, 1], trained: the outputs before any day has been read."""
    weight_ih_l0: Array
    bias_ih_l0: Array
    weight_hh_l0: Array
    bias_hh_l0: Array
    head_weight: Array
    head_bias: Array


class RecurrentPolicy(Policy):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.params = read_record(Parameters, weights)

    def start(self) -> Array:
        opening = self.params.opening
        units = self.params.head_weight.shape[1]
        last_and_hidden = np.zeros((1 + units, *opening.shape[1:]))
        return namespace(opening).concatenate([opening, asarray_like(opening, last_and_hidden)])

    def advance(self, state: Array, day: Array) -> Array:
        """One step of torch's GRU, with assets x batch as its batch."""
        xp = namespace(day)
        params = self.params
        hidden = state[HIDDEN].reshape(len(state[HIDDEN]), -1)
        from_input = params.weight_ih_l0 @ self.inputs(state[LAST], day).reshape(INPUTS, -1)
        from_input += params.bias_ih_l0[:, None]
        from_hidden = params.weight_hh_l0 @ hidden
        from_hidden += params.bias_hh_l0[:, None]

        # Each holds the reset gate, the update gate and the candidate.
        from_input = from_input.reshape(3, *hidden.shape)
        from_hidden = from_hidden.reshape(3, *hidden.shape)
        reset, update = 0.5 + 0.5 * xp.tanh(0.5 * (from_input[:2] + from_hidden[:2]))  # the sigmoid
        candidate = xp.tanh(from_input[2] + reset * from_hidden[2])
        hidden = candidate + update * (hidden - candidate)

        outputs = params.head_weight @ hidden + params.head_bias[:, None]
        return xp.concatenate([outputs, day.reshape(1, -1), hidden]).reshape(-1, *day.shape)

    def inputs(self, last: Array, day: Array) -> Array:
        """[inputs, assets, batch]: the asset's surprise and its size, the market's, the AR(1) mean and the codes."""
        xp = namespace(day)
        params = self.params
        assets = len(day)
        surprise = (day - params.pull * last) / params.usual
        # Volatility is the exponential of an output, so inputs that grew faster than a logarithm could make it explode.
        signed = SURPRISE_BOUND * xp.tanh(surprise / SURPRISE_BOUND)
        size = xp.log(SIZE_FLOOR + abs(surprise)) - SIZE_CENTRE

        side = xp.sign(self.innovations.loading)
        zeros = xp.zeros_like(day)  # added to broadcast
        market_signed = side * ((side * signed).sum(0) / assets)
        market_size = zeros + size.sum(0) * (SIZE_GAIN / assets)
        codes = zeros + params.codes
        return xp.stack([signed, SIZE_GAIN * size, market_signed, market_size, squash(params.pull * day), *codes])

    def law(self, state: Array) -> Law:
        return self.law_from_outputs(state[HEAD], state[LAST])

    def law_from_outputs(self, outputs: Array, last: Array) -> Law:
        """From the GRU's outputs [outputs, assets, batch], and the last day [assets, batch] that it read."""
        params = self.params
        outputs = outputs + params.asset
        mean = params.pull * last + params.usual * params.reach * outputs[MEAN_OUTPUT]
        volatility = params.usual * namespace(outputs).exp(outputs[LOG_VOLATILITY_OUTPUT])
        return Law(mean, volatility, outputs[COUPLING_OUTPUT], outputs[TAIL_OUTPUTS], self.innovations)


def squash(x: Array) -> Array:
    """x / (1 + x**2 / 4)**(1 / 4): nearly x within two standard deviations, and like a square root far beyond."""
    xp = namespace(x)
    return x / xp.sqrt(xp.sqrt(1 + x * x / 4))


def initial_weights(series: np.ndarray, rng: np.random.Generator) -> InitialWeights:
    """All but the GRU's, from standard series [series, days, assets]."""
    assets = series.shape[2]
    last = series[:, :-1].reshape(-1, assets)
    day = series[:, 1:].reshape(-1, assets)
    pull = ((last * day).mean(0, dtype=float) / (last * last).mean(0, dtype=float)).clip(*PULL_RANGE)
    surprises = day - pull * last
    robust_sd = SD_PER_MEAN_SIZE * abs(surprises).mean(0) + LEAST_SCALE
    fixed, trained = initial_innovations((surprises / robust_sd).clip(-RESIDUAL_CLIP, RESIDUAL_CLIP))

    usual = (surprises.std(0) + LEAST_SCALE)[:, None]
    reach = np.maximum(LEAST_REACH, pull**2)[:, None]
    opening = np.zeros((OUTPUTS, assets, 1))
    opening[LOG_VOLATILITY_OUTPUT] = -np.log(usual)  # with no last day, the volatility is the series' own: 1
    if len(series) > 1:  # separate windows, whose first days may be unlike the rest
        first_days = series[:, 0, :, None]
        opening[LOG_VOLATILITY_OUTPUT] += np.log(first_days.std(0) + LEAST_SCALE)
        opening[MEAN_OUTPUT] = first_days.mean(0) / (usual * reach)

    fixed |= {"pull": pull[:, None], "usual": usual, "reach": reach}
    trained |= {
        "codes": rng.normal(0, CODE_SD, (CODES, assets, 1)),
        "asset": np.zeros((OUTPUTS, assets, 1)),
        "opening": opening,
    }
    return InitialWeights(as_float32(fixed), as_float32(trained))
