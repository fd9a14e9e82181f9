"""Seeded inputs whose statistics are known."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def autoregression(rng, shape, rho):
    """Gaussian AR(1) along the first axis, with variance 1."""
    series = rng.standard_normal(shape)
    for day in range(1, len(series)):
        series[day] = rho * series[day - 1] + np.sqrt(1 - rho**2) * series[day]
    return series
