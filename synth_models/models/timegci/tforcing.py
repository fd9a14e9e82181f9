"""Teacher forcing: TimeGCI's policy trained by likelihood alone, the control that shows what imitation adds."""

from dataclasses import dataclass
from typing import Any, ClassVar

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models import settings
from synth_models.models.monitor import Monitor
from synth_models.models.policy.model import PolicyModel
from synth_models.models.settings import bounded
from synth_models.models.timegci.policy import RecurrentPolicy


@dataclass(frozen=True, kw_only=True)
class TForcingSettings(settings.Settings):
    steps: int = bounded(1000, 1, 1_000_000)
    """Steps up the likelihood."""
    hidden: int = bounded(16, 1, 256)
    """Units in each GRU."""
    learning_rate: float = bounded(0.01, 1e-8, 1)
    """Adam's at the start of the likelihood steps. It falls to zero."""


class TForcing(PolicyModel):
    Settings = TForcingSettings
    version = 3
    quick: ClassVar[dict[str, Any]] = {"steps": 30}
    view = RecurrentPolicy

    def _learn(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.policy.actor import fit_likelihood  # sampling has no need of torch
        from synth_models.models.timegci.fit import RecurrentActor

        return fit_likelihood(RecurrentActor, self, data, monitor)
