"""volnet: moving sums of past returns, read by one layer that all assets share, which gives the next day's law."""

from typing import Any, ClassVar

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.files import Arrays
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.policy.arrays import batch_last
from synth_models.models.policy.model import PolicyModel
from synth_models.models.volnet.policy import SURPRISE_SUMS, VolnetPolicy
from synth_models.models.volnet.settings import VolnetSettings

# The fixed-point iteration that finds the state with a given volatility.
STRESS_DAMPING = 0.25  # the share of the gap in log volatility that a step closes. More is faster, and may overshoot
STRESS_TOLERANCE = 1e-3  # on each asset's volatility, relative
STRESS_ITERATIONS = 200  # after which the volatility counts as out of reach


class Volnet(PolicyModel):
    """policy.py has its equations, and fit.py its losses."""

    Settings = VolnetSettings
    version = 5
    capabilities = PolicyModel.capabilities | {Capability.VOLATILITY}
    quick: ClassVar[dict[str, Any]] = {"steps": 50}
    policy_class = VolnetPolicy

    def _train_policy(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.policy.fit import fit_likelihood  # sampling has no need of torch
        from synth_models.models.volnet.fit import TrainableVolnet

        return fit_likelihood(TrainableVolnet, self, data, monitor)

    def _scale_volatility(self, state: np.ndarray, factor: float) -> np.ndarray:
        """Scale each asset's past surprises until its next day has the volatility asked for."""
        batch = batch_last(state)
        wanted = factor * self.policy.law(batch).volatility
        for _ in range(STRESS_ITERATIONS):
            ratio = wanted / self.policy.law(batch).volatility
            if np.allclose(ratio, 1, atol=STRESS_TOLERANCE):
                return np.moveaxis(batch, -1, 0)
            batch[SURPRISE_SUMS] *= ratio**STRESS_DAMPING
        raise SynthError(f"{factor:g} times today's volatility is outside the range that {self.name} can reach")
