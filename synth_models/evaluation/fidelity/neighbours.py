"""Nearest neighbours by brute force, which in many dimensions is the fastest way."""

import numpy as np

BATCH_VALUES = 2**22


def two_nearest(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Euclidean distances [2, points] from each point to its nearest and second nearest reference.

    >>> two_nearest(np.array([[0.0], [4.0]]), np.array([[1.0], [3.0], [9.0]]))
    array([[1., 1.],
           [3., 3.]])
    """
    halves, found = np.vecdot(references, references) / 2, []
    for batch in np.array_split(points, min(len(points), -(-len(points) * len(references) // BATCH_VALUES))):
        closeness = batch @ references.T
        closeness -= halves
        first = closeness.argmax(1)
        closeness[np.arange(len(batch)), first] = -np.inf
        # Measured again from the differences, since the products lose the small distances that matter most.
        found.append([np.linalg.norm(batch - references[index], axis=1) for index in (first, closeness.argmax(1))])
    return np.sort(np.concatenate(found, axis=1), axis=0)
