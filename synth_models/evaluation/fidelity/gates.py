"""The four gates of fidelity: the smallest faults that matter, and how sampling noise widens their limits.

A metric's noise is an array of its values over resamples of the real data, on the scale of `to_additive`.
"""

from dataclasses import replace

import numpy as np

from synth_models.evaluation.card import Check
from synth_models.evaluation.fidelity.comparison import is_error, is_ratio
from synth_models.evaluation.fidelity.facts import Facts
from synth_models.evaluation.noise import CONFIDENCE, band

MIN_CLUSTERING = 0.03
"""Real data with less volatility clustering than this has no decay of it to lose."""
LOST_CLUSTERING = 1 / 2
"""The share of the real clustering that paths may lack."""
LOST_DECAY = 3 / 4
"""The share of its decay that they may lack."""
EXTRA_CLUSTERING = 0.1
"""Paths may have twice the real clustering and this much more, which leaves room where the real data has none."""
EXTRA_DECAY = 0.15
"""Likewise for its decay."""
DECAY_DEVIATIONS = 2
"""Noise can hardly quadruple a decay that is there, so its check needs less room than the others."""


def fidelity_checks(real: Facts, noise: dict[str, np.ndarray]) -> list[Check]:
    """The checks of the metrics in `noise`. A score fails one only if it is past the tolerance and the noise."""
    return [_widened(check, noise[check.metric]) for check in _tolerances(real) if check.metric in noise]


def to_additive(metric: str, values: np.ndarray) -> np.ndarray:
    """Scores on the scale where the ideal is 0 and noise adds up."""
    return np.log(values) if is_ratio(metric) else values


def noise_band(metric: str, noise: np.ndarray) -> tuple[float, float]:
    """Where noise alone puts a metric.

    A signed score's band is symmetric: resamples can lose a crash but never find a larger one, as the truth can.
    """
    if is_error(metric):
        return 0.0, float(np.quantile(noise, CONFIDENCE))
    reach = np.abs(band(noise)).max()
    return _from_additive(metric, -reach, reach)


def _tolerances(real: Facts) -> list[Check]:
    """Tighter limits would fail a generator for faults that change no decision; looser ones would pass some that do."""
    clustering = decay = 0.0
    if real.dynamics:
        clustering = max(real.dynamics.clustering, 0)
        decay = max(real.dynamics.decay, 0)
    inf = np.inf
    least_decay_gap = -LOST_DECAY * decay if clustering > MIN_CLUSTERING else -inf

    gate = "not_collapsed"
    checks = [
        Check(gate, "volatility_ratio", 0.8, inf, "daily volatility is {:.0%} of the real one"),
        Check(gate, "move_ratio", 0.8, inf, "ordinary days move {:.0%} as far as real ones"),
        Check(gate, "lowest_volatility_ratio", 0.5, inf, "one asset has {:.0%} of its real volatility"),
        Check(gate, "window_spread", 2 / 3, inf, "whole paths spread {:.0%} as widely as real ones"),
        Check(gate, "diversity_ratio", 0.4, inf, "paths lie {:.0%} as far from each other as real ones"),
    ]
    gate = "dependence"
    checks += [
        Check(gate, "correlation_error", -inf, 0.2, "correlations are off by {:.2f} on average"),
        Check(gate, "robust_correlation_error", -inf, 0.1, "correlations on ordinary days are off by {:.2f}"),
        Check(gate, "worst_pair_error", -inf, 0.3, "one pair's correlation is off by {:.2f}"),
        Check(gate, "tail_dependence_error", -inf, 0.2, "the chance of crashing together is off by {:.2f}"),
    ]
    gate = "dynamics"
    checks += [
        Check(gate, "worst_lag_error", -inf, 0.1, "the autocorrelation of returns is off by {:.2f} at one lag"),
        Check(gate, "lead_lag_error", -inf, 0.2, "how one return foretells the next day's is off by {:.2f}"),
        Check(gate, "multiday_variance_ratio", 0.5, 2, "variance builds up over a path {:.2f} times as fast as real"),
        Check(gate, "regime_spread", 2 / 3, inf, "calm and stormy paths differ {:.0%} as much as real ones"),
        Check(
            gate,
            "clustering_gap",
            low=-LOST_CLUSTERING * clustering,
            high=clustering + EXTRA_CLUSTERING,
            words="volatility clustering is off by {:+.3f}",
        ),
        Check(
            gate,
            "decay_gap",
            low=least_decay_gap,
            high=decay + EXTRA_DECAY,
            words="the fading of volatility shocks is off by {:+.3f}",
            deviations=DECAY_DEVIATIONS,
        ),
    ]
    # The true law holds crises that one history never met, so only ordinary days bound it tightly from above.
    gate = "tails"
    checks += [
        Check(gate, "move_ratio", -inf, 1.25, "ordinary days move {:.0%} as far as real ones"),
        Check(gate, "volatility_ratio", -inf, 1.5, "daily volatility is {:.0%} of the real one"),
        Check(gate, "highest_volatility_ratio", -inf, 2, "one asset has {:.0%} of its real volatility"),
        Check(gate, "es_ratio", 0.75, 1.75, "the worst 1% of days lose {:.0%} of what real ones do"),
        Check(gate, "mean_error", -inf, 0.1, "mean daily returns are off by {:.2f} standard deviations"),
        Check(gate, "tail_shape_ratio", 0.85, 1.25, "for their volatility, tails are {:.0%} as long as real ones"),
        Check(gate, "drawdown_ratio", 2 / 3, 1.5, "drawdowns are {:.0%} as deep as real ones"),
    ]
    return checks


def _widened(check: Check, noise: np.ndarray) -> Check:
    """The check, with limits that also hold `check.deviations` standard deviations of the noise."""
    centre = noise.mean() if is_error(check.metric) else 0
    reach = check.deviations * np.sqrt(np.mean((noise - centre) ** 2))
    low, high = _from_additive(check.metric, centre - reach, centre + reach)
    return replace(check, low=min(check.low, low), high=max(check.high, high))


def _from_additive(metric: str, low: float, high: float) -> tuple[float, float]:
    if is_ratio(metric):
        low, high = np.exp([low, high])
    return float(low), float(high)
