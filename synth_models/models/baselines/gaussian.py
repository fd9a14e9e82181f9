"""Independent Gaussian days: the right mean and covariance, and nothing else."""

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor


class Gaussian(Generator):
    """return = mean + root z, where z is standard normal and root is the symmetric square root of the covariance."""

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        # An eigendecomposition, unlike Cholesky's, also roots the singular covariance of twin assets or few days.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(data.rows.T)))
        root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        return {"mean": data.rows.mean(0), "root": root}

    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        normal = rng.standard_normal((paths * horizon, self.assets))
        days = normal @ self.weights["root"] + self.weights["mean"]
        return days.reshape(paths, horizon, self.assets)
