"""The spherical Student-t law in n dimensions, with `freedom` degrees of freedom, under numpy or torch."""

import math
from typing import Any

import numpy as np

from synth_models.models.policy.arrays import Array, log_gamma, namespace

NODE_RANGE = 6  # in arcsinh, so nodes reach 200. Beyond, over four degrees of freedom leave a mass of 2e-9 at most


def sample_student(freedom: Array, dimensions: int, paths: int, rng: Any) -> Array:
    """Draws [dimensions, paths]: normal sqrt(freedom / chi-squared), with one chi-squared draw for each path.

    Those from a torch generator carry the gradient of `freedom` [1].
    """
    if isinstance(rng, np.random.Generator):
        normal = rng.standard_normal((dimensions, paths), np.float32)
        gamma = rng.standard_gamma(freedom.item() / 2, paths, np.float32)
    else:
        normal = freedom.new_empty(dimensions, paths).normal_(generator=rng)
        # Private to torch, so pyproject.toml bounds its version. It is what the public Gamma.rsample calls, but that
        # takes no generator, and a fit must neither read nor change the global one.
        gamma = namespace(freedom)._standard_gamma(freedom.expand(paths) / 2, generator=rng)
    return normal * (freedom / 2 / gamma) ** 0.5


def student_log_prob(squared_norm: Array, freedom: Array, dimensions: int) -> Array:
    """The log-density at a point e with |e|**2 = `squared_norm`. With nu = `freedom` and n = `dimensions`:

    log Gamma((nu + n) / 2) - log Gamma(nu / 2) - n / 2 log(pi nu) - (nu + n) / 2 log(1 + |e|**2 / nu)
    """
    xp = namespace(squared_norm)
    exponent = (freedom + dimensions) / 2
    normaliser = log_gamma(exponent) - log_gamma(freedom / 2) - dimensions / 2 * xp.log(math.pi * freedom)
    return normaliser - exponent * xp.log1p(squared_norm / freedom)


def quadrature_nodes(count: int) -> np.ndarray:
    """Points for sums over a Student-t: evenly spaced in arcsinh, so each stands for a width of sqrt(1 + node**2)."""
    return np.sinh(np.linspace(-NODE_RANGE, NODE_RANGE, count))
