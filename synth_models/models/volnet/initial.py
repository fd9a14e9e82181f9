"""volnet's weights before training. `policy.Parameters` says what each one is."""

import numpy as np

from synth_models.files import Arrays
from synth_models.models.policy.arrays import as_float32, batch_last
from synth_models.models.policy.innovations import InitialWeights, initial_innovations
from synth_models.models.policy.law import OUTPUTS
from synth_models.models.volnet.conditional_mean import Drift, fit_drift, fit_sparse_var, recent_size
from synth_models.models.volnet.policy import DRIFT, FEATURES, GAPS, HALF_LIVES, LINKS, RATES, SIZES, VolnetPolicy

BLEND = np.array([0.05, 0.15, 0.25, 0.25, 0.2, 0.1])  # of SIZES, fastest first, in the level that the layer corrects
RESIDUAL_CLIP = 5  # in recent absolute sizes, so that a few crashes do not decide the correlations
WIDE_GAP = 3  # in an asset's mean gaps: where GAPS saturates. More lets single jumps count for more
LEAST_WIDE_GAP = 0.03  # added to that, for an asset that is the market, and so has no gap
LEAST_SPREAD = 0.01  # added to that of each feature, as an average, so that a nearly constant one is not magnified
SLOW_HALF_LIFE = 250  # days. Few independent years speak for the features with this one
SLOW_SHRINKAGE = 2  # so their prior is this many times tighter
HEADROOM = 1.5  # how far log volatility may rise above its highest level in training. More lets long paths explode
LEAST_PEAK = 4  # in usual sizes: the highest level that is assumed, however calm the training period


def initial_weights(rows: np.ndarray) -> InitialWeights:
    """From standard rows [days, assets]. The layer starts at zero, so the first forecasts are a blend of EWMAs."""
    assets = rows.shape[1]
    drift = fit_drift(rows)
    lead, surprises = fit_sparse_var(drift.residuals)
    residuals = (surprises / recent_size(surprises)).clip(-RESIDUAL_CLIP, RESIDUAL_CLIP)

    fixed, trained = initial_innovations(residuals)
    fixed |= _market_weights(surprises, residuals, fixed["loading"])
    fixed |= _state_weights(drift)
    fixed["lead"] = lead
    trained |= {
        "own": np.zeros((OUTPUTS, FEATURES)),
        "common": np.zeros((OUTPUTS, FEATURES)),
        "bias": np.zeros(OUTPUTS),
        "asset": np.zeros((OUTPUTS, assets, 1)),
        "leverage": np.zeros((assets, 1)),
    }

    # The rest is measured by filtering the rows, on which these stand-ins have no effect.
    fixed |= {"average": np.zeros(FEATURES), "spread": np.ones(FEATURES), "ceiling": np.full((assets, 1), np.inf)}
    fixed["start"] = _typical_start(VolnetPolicy(as_float32(fixed | trained)), rows)
    fixed |= _feature_scales(VolnetPolicy(as_float32(fixed | trained)), rows)
    return InitialWeights(as_float32(fixed), as_float32(trained))


def _market_weights(surprises: np.ndarray, residuals: np.ndarray, loading: np.ndarray) -> Arrays:
    """How each asset's surprises [days, assets] are scaled and compared with the market's."""
    # Assets that move against the market, such as bonds among stocks, are turned over so that one layer suits all.
    side = np.where(loading < 0, -1, 1)
    aligned = side * residuals.T
    market = (abs(loading) / np.sqrt(1 + loading**2)).T  # each asset's correlation with the factor
    market *= aligned.std() / (market @ aligned).std()
    factor = market @ aligned
    beta = aligned @ factor.T / (factor @ factor.T)
    mean_gap = abs(aligned - beta * factor).mean(1, keepdims=True)
    return {
        "gain": side / np.abs(surprises).mean(0)[:, None],
        "market": market,
        "beta": beta,
        "wide_gap": WIDE_GAP * mean_gap + LEAST_WIDE_GAP,
    }


def _state_weights(drift: Drift) -> Arrays:
    """How the state decays, and a start at the usual volatility."""
    assets = len(drift.half_life)
    unused = np.ones(assets)  # MEAN is overwritten every day
    half_lives = np.vstack([np.tile(HALF_LIVES[:, None], assets), drift.half_life, unused])
    keep = 0.5 ** (1 / half_lives)[..., None]
    start = np.zeros_like(keep)
    start[SIZES] = 1 / RATES[SIZES, None, None]
    return {
        "blend": BLEND * RATES[SIZES],
        "keep": keep,
        "pull": drift.slope[:, None] * (1 - keep[DRIFT]),
        "start": start,
    }


def _typical_start(policy: VolnetPolicy, rows: np.ndarray) -> np.ndarray:
    """The policy's start, with LINKS and GAPS at their averages over the rows."""
    averages = policy.filter(rows).mean(0)[..., None]
    start = policy.start().copy()
    for sums in (LINKS, GAPS):
        fastest = sums.start  # which has soon forgotten that it began at zero
        start[sums] = averages[fastest] * RATES[fastest] / RATES[sums, None, None]
    return start


def _feature_scales(policy: VolnetPolicy, rows: np.ndarray) -> Arrays:
    """The features' standardisation, and the ceiling on volatility."""
    features, log_level = policy.features(batch_last(policy.filter(rows)))
    spread = features.std((1, 2)) + LEAST_SPREAD / np.append(RATES, 1)
    spread[np.flatnonzero(HALF_LIVES == SLOW_HALF_LIFE)] *= SLOW_SHRINKAGE
    log_peak = np.maximum(log_level.max(1, keepdims=True), np.log(LEAST_PEAK))
    return {"average": features.mean((1, 2), float), "spread": spread, "ceiling": log_peak + HEADROOM}
