"""Code that runs on numpy's arrays and on torch's tensors alike, so that one policy trains under torch and samples
without it.
"""

import math
import sys
from typing import Any

import numpy as np

Array = Any  # a numpy array or a torch tensor
Weights = dict[str, Array]


def library(array: Array) -> Any:
    """numpy or torch, whichever the array belongs to."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def like(array: Array, values: np.ndarray) -> Array:
    """`values` with the library, type and device of `array`."""
    return library(array).asarray(values, dtype=array.dtype, device=array.device)


def constant(array: Array) -> Array:
    """The same values, with no gradient."""
    return array if library(array) is np else array.detach()


def log_gamma(value: Array) -> Array:
    """Of one value [1]."""
    return math.lgamma(value.item()) if library(value) is np else value.lgamma()


def student_t(freedom: Array, assets: int, paths: int, rng: Any) -> Array:
    """Spherical Student-t draws [assets, paths]. Those from a torch generator carry the gradient of `freedom` [1]."""
    if isinstance(rng, np.random.Generator):
        normal = rng.standard_normal((assets, paths), np.float32)
        gamma = rng.standard_gamma(freedom.item() / 2, paths, np.float32)
    else:
        normal = freedom.new_empty(assets, paths).normal_(generator=rng)
        # What torch.distributions.Gamma.rsample calls: only this spelling takes a generator.
        gamma = library(freedom)._standard_gamma(freedom.expand(paths) / 2, generator=rng)
    return normal * (freedom / 2 / gamma) ** 0.5
