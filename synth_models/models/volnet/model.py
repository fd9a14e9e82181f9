"""volnet: moving sums of past returns, read by one layer that all assets share, which gives the next day's law."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from synth_models.data.scalers import ScalerName
from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.files import Arrays
from synth_models.models import settings
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.policy.base import batch_last
from synth_models.models.policy.model import PolicyModel
from synth_models.models.settings import bounded
from synth_models.models.volnet.policy import SIGNS, VolnetPolicy


@dataclass(frozen=True, kw_only=True)
class VolnetSettings(settings.Settings):
    scaler: ScalerName = "identity"
    """The policy has units of its own."""
    steps: int = bounded(1000, 1, 1_000_000)
    """Steps up the likelihood."""
    learning_rate: float = bounded(0.01, 1e-8, 1)
    """Adam's at the start. It falls to zero."""
    prior: float = bounded(0.03, 1e-3, 100)
    """The standard deviation of the prior on the layer's weights for volatility. The others' are in proportion."""


class Volnet(PolicyModel):
    Settings = VolnetSettings
    version = 5
    capabilities = PolicyModel.capabilities | {Capability.VOLATILITY}
    quick: ClassVar[dict[str, Any]] = {"steps": 50}
    view = VolnetPolicy

    def _learn(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.policy.actor import fit_likelihood  # sampling has no need of torch
        from synth_models.models.volnet.fit import VolnetActor

        return fit_likelihood(VolnetActor, self, data, monitor)

    def _scale_volatility(self, state: np.ndarray, factor: float) -> np.ndarray:
        """Scale each asset's past surprises until its next day has the volatility asked for."""
        batch = batch_last(state)
        wanted = factor * self.policy.law(batch).volatility
        for _ in range(200):
            shortfall = wanted / self.policy.law(batch).volatility
            if np.allclose(shortfall, 1, atol=1e-3):
                return np.moveaxis(batch, -1, 0)
            batch[: SIGNS.stop] *= shortfall**0.25
        raise SynthError(f"{factor:g} times today's volatility is outside the range that {self.name} can reach")
