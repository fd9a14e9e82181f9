"""TimeGCI (Jarrett, Bica and van der Schaar, NeurIPS 2021): a policy that imitates, and an energy that judges."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.files import Arrays, unnest
from synth_models.models.monitor import Monitor
from synth_models.models.policy.base import batch_last
from synth_models.models.settings import bounded
from synth_models.models.timegci.policy import RecurrentPolicy
from synth_models.models.timegci.tforcing import TForcing, TForcingSettings


@dataclass(frozen=True, kw_only=True)
class TimeGCISettings(TForcingSettings):
    warmup_steps: int = bounded(150, 1, 1_000_000)
    """Steps in which the energy learns alone, and then as many for the critic."""
    joint_steps: int = bounded(1000, 1, 1_000_000)
    """Steps in which energy, critic and policy all learn."""
    policy_rate: float = bounded(1e-3, 1e-8, 1)
    """The policy's learning rate at the start of the joint steps. It falls to zero."""
    energy_rate: float = bounded(2e-3, 1e-8, 1)
    """The learning rate of the energy. The critic's is three times that."""
    kappa: float = bounded(0.3, 0, 1_000)
    """The weight of the real days' likelihood in the policy's loss."""


class TimeGCI(TForcing):
    Settings = TimeGCISettings
    quick: ClassVar[dict[str, Any]] = TForcing.quick | {"warmup_steps": 3, "joint_steps": 6}

    def _learn(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.timegci.fit import RecurrentActor
        from synth_models.models.timegci.imitation import fit_imitation  # sampling has no need of torch

        return fit_imitation(RecurrentActor, self, data, monitor)

    def score(self, paths: Any, history: Any = None) -> np.ndarray:
        """How typical each path is: F - log Z, the energy's estimate of its log-density given `history`, if any.

        `paths` are log returns [paths, window, assets] in real units, with the assets in the order of training.
        """
        from synth_models.models.timegci.energy import log_density

        self._require_fitted()
        shape = (self.settings.window, self.assets)
        try:
            paths = np.asarray(paths, float)
        except (TypeError, ValueError) as error:
            raise SynthError(f"paths must be numbers ({error})") from error
        if paths.shape[1:] != shape or not len(paths):
            raise SynthError(f"the energy scores paths shaped [paths, {shape[0]}, {shape[1]}], not {list(paths.shape)}")
        if not np.isfinite(paths).all():
            raise SynthError("the paths hold missing or infinite values")
        reference = RecurrentPolicy(unnest("reference", self.weights))
        past = np.empty((0, self.assets)) if history is None else self._history(history)
        state = batch_last(reference.filter(self._standard(self.scaler.transform(past)))[-1:])
        density = log_density(
            self.weights, self.settings.hidden, reference, state, self._standard(self.scaler.transform(paths))
        )
        # From standard units to real ones. The step is exact for a linear scaler.
        step = 1e-6
        slopes = (self.scaler.transform(paths + step) - self.scaler.transform(paths - step)) / (2 * step)
        return density + np.log(slopes / self.weights["unit"]).sum((1, 2))
