"""The states from which a policy starts paths that have no history.

States filtered along the training rows would give those rows away: two in a row differ by one day's returns, and a
shuffled set can be chained again. So a model keeps only states that it reached by days of its own.
"""

import numpy as np

from synth_models.models.policy.arrays import batch_last
from synth_models.models.policy.base import Policy

BURN_IN = 21  # simulated days behind each start. More hide more of the real state, and stray further from it
MAX_CELLS = 2**16  # starts x assets, which keeps them under 6 MB with the default settings
MAX_STARTS = 2048  # more follow the training period more closely, and make a larger file
CANDIDATES = 3  # simulated for each start that is kept. More match the real volatility better, and take longer
BLOCK = 256  # states whose laws are held in memory at a time


def simulated_starts(policy: Policy, real: np.ndarray, secret: str) -> np.ndarray:
    """States [count, ...] that stand for the `real` ones [days, ...], in no order of time.

    For a candidate, the `BURN_IN` days before a real state are replaced by draws from the policy's forecasts of them,
    and filtered again. So it has about the volatility and correlation of its time, and other returns. Those kept are
    the nearest to evenly spaced quantiles of the real volatility, so that calm and turbulent days keep their shares.

    `secret` seeds the draws. Whoever could replay them could take them off again, so it must not be stored.
    """
    days, _, assets = real.shape
    count = min(days, MAX_STARTS, MAX_CELLS // assets)
    volatility = _volatility(policy, real)
    by_volatility = np.argsort(volatility, kind="stable")

    rng = np.random.default_rng(list(secret.encode()))
    origins = _evenly_spaced(by_volatility, CANDIDATES * count)
    state = batch_last(real[(origins - BURN_IN).clip(0)])
    for lag in range(BURN_IN, 0, -1):
        forecast = policy.law(batch_last(real[(origins - lag).clip(0)]))
        state = policy.advance(state, forecast.sample(len(origins), rng))
    candidates = np.moveaxis(state, -1, 0)

    quantiles = volatility[_evenly_spaced(by_volatility, count)]
    gaps = np.abs(quantiles[:, None] - _volatility(policy, candidates))
    return candidates[gaps.argmin(1)]


def _evenly_spaced(values: np.ndarray, count: int) -> np.ndarray:
    """The middle one in each of `count` equal parts."""
    middles = (np.arange(count) + 0.5) * len(values) / count
    return values[middles.astype(int)]


def _volatility(policy: Policy, states: np.ndarray) -> np.ndarray:
    """For each state, the next day's root mean square volatility over the assets, in standard units."""
    blocks = []
    for first in range(0, len(states), BLOCK):
        law = policy.law(batch_last(states[first : first + BLOCK]))
        blocks.append(np.sqrt(np.square(law.volatility).mean(0)))
    return np.concatenate(blocks)
