"""TimeGCI (Jarrett, Bica and van der Schaar, NeurIPS 2021): a policy that samples paths, an energy that scores them."""

from typing import Any, ClassVar

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.files import Arrays, unnest
from synth_models.models.monitor import Monitor
from synth_models.models.policy.arrays import batch_last
from synth_models.models.timegci.policy import RecurrentPolicy
from synth_models.models.timegci.settings import TimeGCISettings
from synth_models.models.timegci.tforcing import TForcing

SLOPE_STEP = 1e-6  # in log returns, of the central difference for the scaler's slope. It is exact for a linear scaler


class TimeGCI(TForcing):
    """`tforcing`, trained further by contrastive imitation: see imitation.py."""

    Settings = TimeGCISettings
    quick: ClassVar[dict[str, Any]] = TForcing.quick | {"warmup_steps": 3, "joint_steps": 6}

    def _train_policy(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.timegci.imitation import fit_imitation  # sampling has no need of torch

        return fit_imitation(self, data, monitor)

    def score(self, paths: Any, history: Any = None) -> np.ndarray:
        """How typical each path is: F - log Z, the energy's estimate of its log-density. It needs torch.

        Args:
            paths: daily log returns [paths, window, assets], with the assets in the order of training.
            history: the daily log returns [days, assets] that the paths follow, as `sample` takes them. Without one,
                the paths are scored from an empty state.

        Returns:
            Natural logarithms [paths] of a density over log returns. Higher is more typical, and as with any density a
            flat path scores high.

        For example, `model.score(model.sample(100, history=returns), history=returns)` scores its own paths.
        """
        from synth_models.models.timegci.energy import log_density  # sampling has no need of torch

        self._require_fitted()
        paths = self._checked_windows(paths)
        past = np.empty((0, self.assets)) if history is None else self._checked_history(history)
        reference = RecurrentPolicy(unnest("reference", self.weights))
        state = batch_last(reference.filter(self._to_standard(past))[-1:])
        standard_density = log_density(self.weights, self.settings.hidden, state, self._to_standard(paths))
        return standard_density + self._log_jacobian(paths)

    def _checked_windows(self, paths: Any) -> np.ndarray:
        window = self.settings.window
        try:
            paths = np.asarray(paths, float)
        except (TypeError, ValueError) as error:
            raise SynthError(f"paths must be numbers ({error})") from error
        if paths.shape[1:] != (window, self.assets) or len(paths) == 0:
            shape = list(paths.shape)
            raise SynthError(f"the energy scores paths shaped [paths, {window}, {self.assets}], not {shape}")
        if not np.isfinite(paths).all():
            raise SynthError("the paths hold missing or infinite values")
        return paths

    def _to_standard(self, returns: np.ndarray) -> np.ndarray:
        return self.standardiser.transform(self.scaler.transform(returns))

    def _log_jacobian(self, paths: np.ndarray) -> np.ndarray:
        """Of the map from log returns to standard units, for each path."""
        rise = self.scaler.transform(paths + SLOPE_STEP) - self.scaler.transform(paths - SLOPE_STEP)
        slopes = rise / (2 * SLOPE_STEP)
        return np.log(slopes / self.standardiser.unit).sum((1, 2))
