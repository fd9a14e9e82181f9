"""Whether the paths give away the training data. These tests find copying; passing them guarantees no privacy.

Distances alone mislead: shrunken paths are near everything and inflated ones near nothing. So a point counts as a
copy by its nearest-neighbour distance ratio (NNDR): the distance to the nearest training point over that to the second
nearest. The holdout shows how often chance makes that small.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from synth_models.data.sequences import windows
from synth_models.evaluation.card import Card, Check, judge
from synth_models.evaluation.fidelity.neighbours import two_nearest
from synth_models.evaluation.inputs import real_returns, synthetic_windows
from synth_models.evaluation.noise import DEVIATIONS, band, placements, resampled_means

WINDOW = 24
"""Days in a window, at most. Longer ones would miss short copied stretches."""
MAX_POINTS = 4_096
"""Tested of each kind. More cost time in proportion, and the holdout's noise is the larger already."""
BAND_DEVIATIONS = 2
"""About 95%, like the other bands."""
TINY = 1e-9


@dataclass(frozen=True)
class CopyRule:
    """When a day or a window counts as a copy, and how many copies pass."""

    kind: str
    ratio: float
    """The NNDR below which a point is a copy. A higher one finds noisier copies, and more by chance."""
    tolerance: float
    """The share of copies allowed above the holdout's."""


DAYS = CopyRule("days", ratio=0.2, tolerance=0.05)  # in few dimensions, chance brings many points near
WINDOWS = CopyRule("windows", ratio=0.5, tolerance=0.02)


class Distances(NamedTuple):
    """From each tested point to the two nearest training points."""

    nearest: np.ndarray
    second: np.ndarray


def privacy(paths: Any, train: Any, holdout: Any, *, seed: int = 0) -> Card:
    """The gate `not_copied` and its two scores, `neighbour_distance_ratio`, and `membership_auc`.

    Args:
        paths: Daily log returns [paths, horizon, assets].
        train: The daily log returns [days, assets] that the generator saw.
        holdout: Those that it did not see.
        seed: Of the choice of points, and of the bands.
    """
    train, holdout = real_returns(train, holdout)
    rng = np.random.default_rng(seed)
    unit = train.std(0)
    paths = synthetic_windows(paths, train, seed) / unit
    train = train / unit
    holdout = holdout / unit

    _, horizon, assets = paths.shape
    window = min(WINDOW, horizon, len(holdout) // 2)
    pieces = paths[:, : horizon - horizon % window].reshape(-1, window, assets)
    path_windows = _unit_vectors(_random_points(pieces, rng))
    train_windows = _unit_vectors(windows(train, window))
    holdout_windows = _unit_vectors(_spaced_points(windows(holdout, window)))
    path_days = _random_points(paths.reshape(-1, assets), rng)
    train_days = np.unique(train, axis=0)  # a repeated day would be its own second nearest

    synthetic = Distances(*two_nearest(path_days, train_days))
    real = Distances(*two_nearest(_spaced_points(holdout), train_days))
    card, day_check = _copies(DAYS, synthetic, real, rng)
    card |= Card(details={"real_nearness": _nndr_percentiles(real), "synthetic_nearness": _nndr_percentiles(synthetic)})

    synthetic = Distances(*two_nearest(path_windows, train_windows))
    real = Distances(*two_nearest(holdout_windows, train_windows))
    window_card, window_check = _copies(WINDOWS, synthetic, real, rng)
    card |= window_card
    card |= _distance_to_closest_record(synthetic, real, rng)
    card |= _membership_inference(_spaced_points(train_windows), holdout_windows, path_windows, rng)
    return card | judge(card.metrics, [day_check, window_check])


def _copies(rule: CopyRule, synthetic: Distances, real: Distances, rng: np.random.Generator) -> tuple[Card, Check]:
    """The share of synthetic points that are copies, and its check against the holdout's share."""
    copied = synthetic.nearest < rule.ratio * synthetic.second
    by_chance = real.nearest < rule.ratio * real.second
    chance = by_chance.mean()
    # Laplace's rule, since a holdout without one chance copy does not show that there are none.
    rate = (by_chance.sum() + 1) / (len(by_chance) + 2)
    variance = rate * (1 - rate)
    real_variance = max(resampled_means(by_chance, rng).var(), variance / len(by_chance))
    noise = np.sqrt(real_variance + variance / len(copied))

    name = f"copied_{rule.kind}"
    card = Card({name: float(copied.mean())}, bands={name: (0.0, float(chance + BAND_DEVIATIONS * noise))})
    limit = chance + max(rule.tolerance, DEVIATIONS * noise)
    words = f"{{:.1%}} of its {rule.kind} are copies of training {rule.kind}"
    return card, Check("not_copied", name, -np.inf, limit, words)


def _distance_to_closest_record(synthetic: Distances, real: Distances, rng: np.random.Generator) -> Card:
    """The mean distance to the nearest training window, synthetic over holdout."""
    name = "neighbour_distance_ratio"
    usual = real.nearest.mean() + TINY
    noise = resampled_means(real.nearest, rng) / usual
    return Card({name: float(synthetic.nearest.mean() / usual)}, bands={name: band(noise)})


def _membership_inference(train: np.ndarray, holdout: np.ndarray, paths: np.ndarray, rng: np.random.Generator) -> Card:
    """The AUC of guessing that a real window was trained on because a synthetic one is near it."""
    train_distances, _ = two_nearest(train, paths)
    holdout_distances, _ = two_nearest(holdout, paths)
    train_placements = placements(train_distances, holdout_distances)
    holdout_placements = placements(holdout_distances, train_distances)
    # The two means add up to 1, so this is the noise of both samples about one half.
    noise = resampled_means(train_placements, rng) + resampled_means(holdout_placements, rng) - 0.5
    return Card({"membership_auc": float(train_placements.mean())}, bands={"membership_auc": band(noise)})


def _nndr_percentiles(distances: Distances) -> np.ndarray:
    return np.percentile(distances.nearest / (distances.second + TINY), range(101))


def _unit_vectors(sample: np.ndarray) -> np.ndarray:
    """Windows as vectors of length 1, so that neither a calm holdout nor a rescaled copy changes their distances."""
    flat = np.array(sample, dtype=np.float32, order="C").reshape(len(sample), -1)
    flat /= np.sqrt(np.vecdot(flat, flat))[:, None] + TINY
    return flat


def _random_points(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return points[rng.permutation(len(points))[:MAX_POINTS]]


def _spaced_points(series: np.ndarray) -> np.ndarray:
    """Evenly spaced and in their order, which the block bootstrap needs."""
    return series[:: math.ceil(len(series) / MAX_POINTS)]
