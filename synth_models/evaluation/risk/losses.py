"""Proper scores of a forecast given as draws. Returns are signed, so VaR and ES are negative numbers."""

import numpy as np

LEVEL = 0.025


def var_es(ordered: np.ndarray, level: float = LEVEL) -> tuple[np.ndarray, np.ndarray]:
    """VaR and ES of draws that are sorted along the last axis.

    >>> var_es(np.arange(-100.0, 100))
    (np.float64(-96.0), np.float64(-98.0))
    """
    tail = ordered[..., : int(np.ceil(round(level * ordered.shape[-1], 9)))]
    return tail.take(-1, axis=-1), tail.mean(-1)


def fz0(outcome: np.ndarray, var: np.ndarray, es: np.ndarray, level: float = LEVEL) -> np.ndarray:
    """The FZ0 loss of Patton, Ziegel and Chen (2019), which the true VaR and ES minimise. It needs a negative ES."""
    return np.maximum(var - outcome, 0) / (level * -es) + var / es + np.log(-es) - 1


def crps(outcome: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The continuous ranked probability score of draws that are sorted along the last axis."""
    count = ordered.shape[-1]
    ranks = (2 * np.arange(count) + 1 - count) / count**2
    return np.abs(ordered - outcome[..., None]).mean(-1) - ordered @ ranks.astype(ordered.dtype)
