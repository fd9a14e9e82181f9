"""Teacher forcing: TimeGCI's policy trained by likelihood alone, the control that shows what imitation adds."""

from typing import Any, ClassVar

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models.monitor import Monitor
from synth_models.models.policy.model import PolicyModel
from synth_models.models.timegci.policy import RecurrentPolicy
from synth_models.models.timegci.settings import TForcingSettings


class TForcing(PolicyModel):
    """policy.py has its equations, and fit.py its loss."""

    Settings = TForcingSettings
    version = 3
    quick: ClassVar[dict[str, Any]] = {"steps": 30}
    policy_class = RecurrentPolicy

    def _train_policy(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.policy.fit import fit_likelihood  # sampling has no need of torch
        from synth_models.models.timegci.fit import TrainableRecurrent

        return fit_likelihood(TrainableRecurrent, self, data, monitor)
