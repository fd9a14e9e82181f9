"""volnet's policy: exponentially weighted sums for a state, and one linear layer, shared by all assets, that reads it.

After a day's returns x, each asset has

    surprise = gain (x - MEAN)                        in units of its usual absolute surprise
    residual = surprise / (FLOOR + the EWMA of |surprise| over a month)
    market   = a weighted sum of all assets' residuals
    gap      = |residual - beta market|

and each row of its state decays by its own half-life, and then adds:

    SIZES    |surprise|                                                       volatility clustering
    SIGNS    surprise                                                         leverage and trend
    LINKS    residual market / (residual**2 + market**2 + LINK_SOFTENING)     correlation with the market
    GAPS     gap / (gap + wide_gap)                                           dispersion
    DRIFT    pull x                                                           the EWMA drift

The last row is the next day's conditional mean, MEAN = DRIFT + lead (x - the DRIFT before). The next day's law is

    level      = FLOOR + a blend of the EWMAs of |surprise|                   as in a HAR model
    features   = SIZES / level, SIGNS / level, LINKS, GAPS, tanh(LEVEL_GAIN log level)
    outputs    = own features + common (the features' mean over assets) + biases
    volatility = level exp(outputs[0] + leverage (a month's EWMA of surprise) / level) / |gain|,  up to a ceiling
    mean       = MEAN + MEAN_SCALE outputs[1] sign(gain) min(volatility, 1)

The other outputs are the `Law`'s coupling and tails.
"""

from typing import NamedTuple

import numpy as np

from synth_models.models.policy.arrays import Array, Weights, namespace
from synth_models.models.policy.base import Policy
from synth_models.models.policy.law import (
    COUPLING_OUTPUT,
    LOG_VOLATILITY_OUTPUT,
    MEAN_OUTPUT,
    OUTPUTS,
    TAIL_OUTPUTS,
    Law,
)
from synth_models.models.weights import read_record

# The rows of a state [rows, assets, batch].
SIZES = slice(0, 6)
SIGNS = slice(6, 10)
LINKS = slice(10, 13)
GAPS = slice(13, 15)
DRIFT = 15
MEAN = 16
SURPRISE_SUMS = slice(SIZES.start, SIGNS.stop)  # those that grow in proportion to the returns
MONTHLY_SIZE = 3  # the row of SIZES with a half-life of 21 days
MONTHLY_SIGN = 8  # and that of SIGNS

# The features have the rows of the state, with the level in the place of DRIFT, and without MEAN.
LEVEL_FEATURE = DRIFT
FEATURES = LEVEL_FEATURE + 1

# In days, for the rows of SIZES, SIGNS, LINKS and GAPS.
HALF_LIVES = np.concatenate([[1, 3, 8, 21, 63, 250], [1, 5, 21, 63], [8, 40, 250], [8, 40]], dtype=float)
RATES = 1 - 0.5 ** (1 / HALF_LIVES)  # turn sums into averages

FLOOR = 0.02  # of an asset's usual size: where volatility stops falling when prices stand still
LINK_SOFTENING = 3  # a day with smaller squared residuals says little of correlation. Less would count only signs
LEVEL_GAIN = 1.5  # more tells ordinary levels apart, and saturates sooner in a crisis
MEAN_SCALE = 0.06  # of the layer's term in the mean. It is small because daily means are, and mostly noise


class Parameters(NamedTuple):
    """The weights beside those of `Innovations`, by their stored names."""

    gain: Array
    """[assets, 1]: one over the usual absolute surprise, and negative for an asset that moves against the market."""
    market: Array
    """[1, assets]: the weight of each residual in the market's."""
    beta: Array
    """[assets, 1]: of each residual on the market's."""
    wide_gap: Array
    """[assets, 1]: the gap that adds one half to GAPS."""
    keep: Array
    """[rows, assets, 1]: the share of each row of the state that is left after a day."""
    pull: Array
    """[assets, 1]: the weight of a day's return in DRIFT."""
    lead: Array
    """[assets, assets]: the coefficients of the VAR(1)."""
    start: Array
    """[rows, assets, 1]: the state of an empty history."""
    blend: Array
    """The weight of each row of SIZES in the level."""
    average: Array
    """[features]: their mean in training."""
    spread: Array
    """[features]: about their standard deviation in training."""
    ceiling: Array
    """[assets, 1]: on log(volatility |gain|)."""
    own: Array
    """[outputs, features], trained: on the asset's own standardised features."""
    common: Array
    """[outputs, features], trained: on their mean over the assets."""
    bias: Array
    """[outputs], trained."""
    asset: Array
    """[outputs, assets, 1], trained: each asset's own bias."""
    leverage: Array
    """[assets, 1], trained: each asset's own response of volatility to a month's signed surprises."""


class VolnetPolicy(Policy):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.params = params = read_record(Parameters, weights)
        # The features' standardisation is folded into the layer.
        self.own = params.own / params.spread
        self.common = params.common / params.spread
        shared_bias = params.bias - (self.own + self.common) @ params.average
        self.bias = params.asset + shared_bias[:, None, None]
        self.leverage = params.leverage * float(RATES[MONTHLY_SIGN])

    def start(self) -> Array:
        return self.params.start

    def advance(self, state: Array, day: Array) -> Array:
        params = self.params
        surprise = (day - state[MEAN]) * params.gain
        autoregression = params.lead @ (day - state[DRIFT])
        residual = surprise / (state[MONTHLY_SIZE] * float(RATES[MONTHLY_SIZE]) + FLOOR)
        market = params.market @ residual
        gap = abs(residual - params.beta * market)

        state = state * params.keep
        state[SIZES] += abs(surprise)
        state[SIGNS] += surprise
        state[LINKS] += residual * market / (residual * residual + (market * market + LINK_SOFTENING))
        state[GAPS] += gap / (gap + params.wide_gap)
        state[DRIFT] += params.pull * day
        state[MEAN] = state[DRIFT] + autoregression
        return state

    def law(self, state: Array) -> Law:
        xp = namespace(state)
        params = self.params
        features, log_level = self.features(state)
        assets, batch = log_level.shape
        outputs = (self.own @ features.reshape(FEATURES, -1)).reshape(OUTPUTS, assets, batch)
        outputs += (self.common @ features.sum(1) / assets)[:, None]
        outputs += self.bias

        log_volatility = log_level + outputs[LOG_VOLATILITY_OUTPUT] + self.leverage * features[MONTHLY_SIGN]
        volatility = xp.exp(xp.minimum(log_volatility, params.ceiling)) / abs(params.gain)
        # The mean does not grow in a crisis, where little data supports it.
        premium = outputs[MEAN_OUTPUT] * (MEAN_SCALE * xp.sign(params.gain)) * volatility.clip(max=1)
        return Law(state[MEAN] + premium, volatility, outputs[COUPLING_OUTPUT], outputs[TAIL_OUTPUTS], self.innovations)

    def features(self, state: Array) -> tuple[Array, Array]:
        """The layer's inputs [features, assets, batch], and the logarithm of the level [assets, batch].

        Every feature is bounded, so in a crisis beyond any in training the forecast grows in step with the level.
        """
        xp = namespace(state)
        sizes = state[SIZES]
        level = (self.params.blend @ sizes.reshape(len(sizes), -1)).reshape(state.shape[1:]) + FLOOR
        features = state[:FEATURES] * 1  # a copy, in numpy and in torch
        log_level = xp.log(level)
        features[SURPRISE_SUMS] /= level
        features[LEVEL_FEATURE] = xp.tanh(LEVEL_GAIN * log_level)
        return features, log_level
