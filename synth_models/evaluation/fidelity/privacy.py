"""Whether the paths give away the training data. These tests find copying; passing them guarantees no privacy.

Distances alone mislead: shrunken paths are near everything and inflated ones near nothing. So a point counts as a
copy when it is much nearer to one training point than to the next, and the holdout shows how often chance does that.
"""

from typing import Any

import numpy as np

from synth_models.data.sequences import windows
from synth_models.evaluation.card import Card, Check, judge
from synth_models.evaluation.fidelity.neighbours import two_nearest
from synth_models.evaluation.inputs import real_returns, synthetic_windows
from synth_models.evaluation.noise import DEVIATIONS, band, placements, resampled_means

WINDOW = 24
MAX_POINTS = 4_096
COPIES = {"days": (0.2, 0.05), "windows": (0.5, 0.02)}
"""The ratio of nearest to second nearest distance below which a point is a copy, and the share of them tolerated."""
TINY = 1e-9


def privacy(paths: Any, train: Any, holdout: Any, *, seed: int = 0) -> Card:
    """Copied days and windows, distances to the training data, and a membership attack."""
    train, holdout = real_returns(train, holdout)
    paths, rng, unit = synthetic_windows(paths, train, seed), np.random.default_rng(seed), train.std(0)
    train, holdout, paths = train / unit, holdout / unit, paths / unit
    window = min(WINDOW, paths.shape[1], len(holdout) // 2)
    pieces = paths[:, : paths.shape[1] // window * window].reshape(-1, window, len(unit))
    fakes = _shapes(_some(pieces, rng))
    members, outsiders = _shapes(windows(train, window)), _shapes(_spaced(windows(holdout, window)))
    days = _some(paths.reshape(-1, len(unit)), rng), _spaced(holdout), np.unique(train, axis=0)

    metrics, bands, checks, details = {}, {}, [], {}
    for kind, (fake, held_out, known) in {"days": days, "windows": (fakes, outsiders, members)}.items():
        (nearness, tolerated), name = COPIES[kind], f"copied_{kind}"
        (first, second), (real_first, real_second) = two_nearest(fake, known), two_nearest(held_out, known)
        by_chance = real_first < nearness * real_second
        # Laplace's rule, since a holdout without one chance copy does not show that there are none.
        chance, rate = by_chance.mean(), (by_chance.sum() + 1) / (len(held_out) + 2)
        binomial = rate * (1 - rate) / np.array([len(held_out), len(fake)])
        noise = np.sqrt(max(resampled_means(by_chance, rng).var(), binomial[0]) + binomial[1])
        metrics[name], bands[name] = np.mean(first < nearness * second), (0.0, float(chance + 2 * noise))
        limit = chance + max(tolerated, DEVIATIONS * noise)
        checks.append(
            Check("not_copied", name, -np.inf, limit, f"{{:.1%}} of its {kind} are copies of training {kind}")
        )
        if kind == "days":
            ratios = {"real": real_first / (real_second + TINY), "synthetic": first / (second + TINY)}
            details = {f"{side}_nearness": np.percentile(ratio, range(101)) for side, ratio in ratios.items()}
        else:
            name, usual = "neighbour_distance_ratio", real_first.mean() + TINY
            metrics[name], bands[name] = first.mean() / usual, band(resampled_means(real_first, rng) / usual)

    metrics["membership_auc"], bands["membership_auc"] = _membership(_spaced(members), outsiders, fakes, rng)
    return judge(metrics, checks) | Card(bands=bands, details=details)


def _membership(
    members: np.ndarray, outsiders: np.ndarray, fakes: np.ndarray, rng: np.random.Generator
) -> tuple[float, tuple[float, float]]:
    """The AUC of guessing that a real window was trained on because a synthetic one is near it, and its noise."""
    inside, outside = two_nearest(members, fakes)[0], two_nearest(outsiders, fakes)[0]
    placed = placements(inside, outside)
    return placed.mean(), band(resampled_means(placed, rng) + resampled_means(placements(outside, inside), rng) - 0.5)


def _shapes(sample: np.ndarray) -> np.ndarray:
    """Windows as vectors of length 1, so that neither a calm holdout nor a rescaled copy changes their distances."""
    flat = np.array(sample, dtype=np.float32, order="C").reshape(len(sample), -1)
    flat /= np.sqrt(np.vecdot(flat, flat))[:, None] + TINY
    return flat


def _some(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return points[rng.permutation(len(points))[:MAX_POINTS]]


def _spaced(series: np.ndarray) -> np.ndarray:
    return series[:: -(-len(series) // MAX_POINTS)]
