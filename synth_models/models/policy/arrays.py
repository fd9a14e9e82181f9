"""Code that runs on numpy's arrays and on torch's tensors alike, so that one policy trains under torch and samples
without it. Policies keep the batch on the last axis.
"""

import math
import sys
from typing import Any

import numpy as np

from synth_models.files import Arrays

Array = Any  # a numpy array or a torch tensor
Weights = dict[str, Array]


def namespace(array: Array) -> Any:
    """numpy or torch, whichever the array belongs to. By the array API's convention, callers name it `xp`."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def asarray_like(array: Array, values: np.ndarray) -> Array:
    """`values` with the namespace, type and device of `array`."""
    return namespace(array).asarray(values, dtype=array.dtype, device=array.device)


def stop_gradient(array: Array) -> Array:
    """The same values, with no gradient."""
    return array if namespace(array) is np else array.detach()


def log_gamma(value: Array) -> Array:
    """The logarithm of the gamma function at one value [1]."""
    return math.lgamma(value.item()) if namespace(value) is np else value.lgamma()


def batch_last(states: np.ndarray) -> np.ndarray:
    """States [batch, ...] as a new array [..., batch]."""
    return np.moveaxis(states, 0, -1).copy()


def flatten_days(days: Array) -> Array:
    """Days [horizon, assets, paths] as one batch [assets, horizon x paths]."""
    return days.swapaxes(0, 1).reshape(days.shape[1], -1)


def as_float32(arrays: Arrays) -> Arrays:
    """Copies in single precision, in which policies compute."""
    return {name: np.array(array, np.float32) for name, array in arrays.items()}
