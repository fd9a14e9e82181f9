"""Nearest neighbours by brute force, which in many dimensions is the fastest way."""

import math

import numpy as np

BATCH_VALUES = 2**22
"""Pairs of points compared at once. More take more memory; fewer, more calls."""


def two_nearest(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Euclidean distances [2, points] from each point to its nearest and second nearest reference.

    Both arguments are [count, dimensions]. The nearest r to p has the greatest p.r - r.r / 2, a matrix product.

    >>> two_nearest(np.array([[0.0], [4.0]]), np.array([[1.0], [3.0], [9.0]]))
    array([[1., 1.],
           [3., 3.]])
    """
    half_squares = np.vecdot(references, references) / 2
    batches = min(len(points), math.ceil(len(points) * len(references) / BATCH_VALUES))
    distances = []
    for batch in np.array_split(points, batches):
        closeness = batch @ references.T
        closeness -= half_squares
        first = closeness.argmax(1)
        closeness[np.arange(len(batch)), first] = -np.inf
        second = closeness.argmax(1)
        # Measured again from the differences, since the products lose the small distances that matter most.
        distances.append([np.linalg.norm(batch - references[index], axis=1) for index in (first, second)])
    return np.sort(np.concatenate(distances, axis=1), axis=0)
