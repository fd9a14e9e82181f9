"""t-SNE in the plane (van der Maaten and Hinton, 2008), with scikit-learn's affinities and schedule.

The repulsion is summed over every pair. For a few thousand points, that is several times faster in SIMD lanes than
the Barnes-Hut approximation is in a tree.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from synth_models.kernels.compiler import kernel

EXAGGERATION = 12
STAGES = ((250, EXAGGERATION, 0.5), (750, 1, 0.8))  # steps, weight of the attraction, momentum


def tsne(points: np.ndarray, start: np.ndarray, perplexity: float) -> np.ndarray:
    """Coordinates [n, 2] for `points` [n, features], which begin in the pattern of `start` [n, 2]."""
    joint = affinities(points, perplexity).astype(np.float32)
    neighbours = joint.indices.astype(np.uint32)  # unsigned, so that no index is checked for counting from the end
    places = np.array(start.T * 1e-4 / (start[:, 0].std() or 1), np.float32, order="C")
    rate, pull, push = max(len(points) / EXAGGERATION / 4, 50), np.empty_like(places), np.empty_like(places)
    for steps, weight, momentum in STAGES:
        move, gains = np.zeros_like(places), np.ones_like(places)
        for _ in range(steps):
            total = _forces(places[0], places[1], joint.indptr, neighbours, joint.data, pull, push)
            gradient = 4 * (weight * pull - push / total)
            gains = np.where(move * gradient < 0, gains + 0.2, gains * 0.8).clip(0.01)
            move = momentum * move - rate * gains * gradient
            places += move
    return places.T


def affinities(points: np.ndarray, perplexity: float) -> csr_array:
    """The chances that two points are neighbours: Gaussian kernels whose widths give each point that perplexity."""
    count = len(points)
    near = min(count - 1, int(3 * perplexity + 1))
    distances, neighbours = KDTree(points).query(points, range(2, near + 2))
    squares = distances**2 - distances[:, :1] ** 2
    squares /= squares.mean() or 1
    log_precision = np.zeros((count, 1))
    for step in 16 / 2 ** np.arange(22):  # bisection
        chances = np.exp(-squares * np.exp(log_precision))
        total = chances.sum(1, keepdims=True)
        entropy = np.log(total) + np.exp(log_precision) * (chances * squares).sum(1, keepdims=True) / total
        log_precision += step * np.sign(entropy - np.log(perplexity))
    rows = (chances / total).ravel(), neighbours.ravel(), near * np.arange(count + 1)
    conditional = csr_array(rows, shape=(count, count))
    return (conditional + conditional.T) / (2 * count)


@partial(kernel, fastmath=True)
def _forces(x: Any, y: Any, starts: Any, neighbours: Any, chances: Any, pull: Any, push: Any) -> float:
    """Write each point's attraction and unscaled repulsion, and give the sum of the similarities."""
    zero, one, total = np.float32(0), np.float32(1), 0.0
    for i in range(len(x)):
        across = up = similarities = zero
        for j in range(len(x)):
            dx, dy = x[i] - x[j], y[i] - y[j]
            similarity = one / (one + dx * dx + dy * dy)
            across += similarity * similarity * dx
            up += similarity * similarity * dy
            similarities += similarity
        push[0, i], push[1, i] = across, up
        total += float(similarities - one)

        across = up = zero
        own, weights = neighbours[starts[i] : starts[i + 1]], chances[starts[i] : starts[i + 1]]
        for k in range(len(own)):
            dx, dy = x[i] - x[own[k]], y[i] - y[own[k]]
            strength = weights[k] / (one + dx * dx + dy * dy)
            across += strength * dx
            up += strength * dy
        pull[0, i], pull[1, i] = across, up
    return total
