"""volnet's policy: moving sums for a state, and one layer, shared by all assets, that reads them."""

import numpy as np

from synth_models.files import Arrays
from synth_models.models.policy.arrays import Array, Weights, library
from synth_models.models.policy.base import Policy, batch_last, single
from synth_models.models.policy.law import Law, initial_shocks
from synth_models.models.volnet.conditional_mean import drifts, leads, recent_size

# A state is [sums, assets, batch]. The sums are of the sizes of an asset's surprises, of the surprises themselves, of
# their agreement with the market's, of their distance from it, and of returns; each fades by its half-life in days.
# The last row is the next day's expected return.
SIZES, SIGNS, LINKS, GAPS, DRIFT, MEAN = slice(0, 6), slice(6, 10), slice(10, 13), slice(13, 15), 15, 16
HALF_LIVES = np.array([1, 3, 8, 21, 63, 250, 1, 5, 21, 63, 8, 40, 250, 8, 40.0])
RATES = 1 - 0.5 ** (1 / HALF_LIVES)  # turn sums into averages
MONTH, MONTHLY_SIGN = 3, 8  # rows with a half-life of 21 days
BLEND = np.array([0.05, 0.15, 0.25, 0.25, 0.2, 0.1])  # of the sizes, in the level that the network corrects
FEATURES, OUTPUTS = DRIFT + 1, 5
FLOOR = 0.02  # of an asset's usual size: where volatility stops falling when prices stand still
HEADROOM = 1.5  # how far log volatility may rise above its highest level in training


class VolnetPolicy(Policy):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        # The features' standardisation is folded into the weights.
        self.own, self.common = weights["own"] / weights["spread"], weights["common"] / weights["spread"]
        self.bias = weights["asset"] + (weights["bias"] - (self.own + self.common) @ weights["average"])[:, None, None]
        self.leverage = weights["leverage"] * float(RATES[MONTHLY_SIGN])

    def start(self) -> Array:
        return self.weights["start"]

    def advance(self, state: Array, day: Array) -> Array:
        weights = self.weights
        surprise, echo = (day - state[MEAN]) * weights["gain"], weights["lead"] @ (day - state[DRIFT])
        own = surprise / (state[MONTH] * float(RATES[MONTH]) + FLOOR)
        market = weights["market"] @ own
        gap = abs(own - weights["beta"] * market)
        state = state * weights["keep"]
        state[SIZES] += abs(surprise)
        state[SIGNS] += surprise
        state[LINKS] += own * market / (own * own + (market * market + 3))
        state[GAPS] += gap / (gap + weights["wide_gap"])
        state[DRIFT] += weights["pull"] * day
        state[MEAN] = state[DRIFT] + echo
        return state

    def law(self, state: Array) -> Law:
        xp, weights = library(state), self.weights
        inputs, level = self.features(state)
        outputs = (self.own @ inputs.reshape(FEATURES, -1)).reshape(OUTPUTS, *level.shape)
        outputs += (self.common @ inputs.sum(1) / len(level))[:, None]
        outputs += self.bias
        size = level + outputs[0] + self.leverage * inputs[MONTHLY_SIGN]
        volatility = xp.exp(xp.minimum(size, weights["ceiling"])) / abs(weights["gain"])
        # The mean does not grow with a storm, where little data supports it.
        mean = state[MEAN] + outputs[1] * (0.06 * xp.sign(weights["gain"])) * volatility.clip(max=1)
        return Law(mean, volatility, outputs[2], outputs[3:], self.shocks)

    def features(self, state: Array) -> tuple[Array, Array]:
        """The network's inputs, and the logarithm of the asset's level of volatility.

        Every input is bounded, so in a storm beyond any in training the forecast grows in step with the level.
        """
        xp = library(state)
        level = (self.weights["blend"] @ state[SIZES].reshape(len(BLEND), -1)).reshape(state.shape[1:]) + FLOOR
        inputs, log_level = state[:FEATURES] * 1, xp.log(level)
        inputs[: SIGNS.stop] /= level
        inputs[DRIFT] = xp.tanh(1.5 * log_level)
        return inputs, log_level


def initial_weights(rows: np.ndarray) -> tuple[Arrays, Arrays]:
    """The weights that come straight from standard rows, and those that are trained."""
    assets = rows.shape[1]
    pull, drift_life, left = drifts(rows)
    lead, surprises = leads(left)
    usual = np.abs(surprises).mean(0)
    residuals = (surprises / recent_size(surprises)).clip(-5, 5)
    fixed, trained = initial_shocks(residuals)

    # Assets that move against the market, such as bonds among stocks, are turned over so that one network suits all.
    side = np.where(fixed["loading"] < 0, -1, 1)
    own, market = side * residuals.T, (abs(fixed["loading"]) / np.sqrt(1 + fixed["loading"] ** 2)).T
    market *= own.std() / (market @ own).std()
    factor = market @ own
    beta = own @ factor.T / (factor @ factor.T)
    fixed |= {"gain": side / usual[:, None], "market": market, "beta": beta, "blend": BLEND * RATES[SIZES]}
    fixed["wide_gap"] = 3 * abs(own - beta * factor).mean(1, keepdims=True) + 0.03

    keep = 0.5 ** (1 / np.vstack([np.tile(HALF_LIVES[:, None], assets), drift_life, np.ones(assets)]))[..., None]
    fixed |= {"keep": keep, "pull": pull[:, None] * (1 - keep[DRIFT]), "lead": lead, "start": np.zeros_like(keep)}
    fixed["start"][SIZES] = 1 / RATES[SIZES, None, None]
    fixed |= {"average": np.zeros(FEATURES), "spread": np.ones(FEATURES)}
    trained |= {"own": np.zeros((OUTPUTS, FEATURES)), "common": np.zeros((OUTPUTS, FEATURES))}
    trained |= {"bias": np.zeros(OUTPUTS), "asset": np.zeros((OUTPUTS, assets, 1)), "leverage": np.zeros((assets, 1))}

    policy = VolnetPolicy(single(fixed | trained))
    averages = policy.filter(rows).mean(0)[..., None]
    for sums in (LINKS, GAPS):  # the fastest of each has soon forgotten that it began at zero
        policy.start()[sums] = averages[sums.start] * RATES[sums.start] / RATES[sums, None, None]
    inputs, level = policy.features(batch_last(policy.filter(rows)))
    fixed |= {"start": policy.start(), "average": inputs.mean((1, 2), float)}
    fixed["spread"] = inputs.std((1, 2)) + 0.01 / np.append(RATES, 1)
    fixed["spread"][:DRIFT][HALF_LIVES == 250] *= 2  # few independent years speak for these: halve their prior
    fixed["ceiling"] = np.maximum(level.max(1, keepdims=True), np.log(4)) + HEADROOM
    return single(fixed), single(trained)
