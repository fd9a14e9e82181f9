"""The stationary bootstrap (Politis and Romano, JASA 1994). It copies real days: the mark for fidelity, not a rival."""

from dataclasses import dataclass

import numpy as np

from synth_models.data.scalers import ScalerName
from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.settings import Settings, bounded


@dataclass(frozen=True, kw_only=True)
class BootstrapSettings(Settings):
    scaler: ScalerName = "identity"
    block: float = bounded(24.0, 1, 10_000)
    """Mean length in days of a run of consecutive real days."""


class Bootstrap(Generator):
    Settings = BootstrapSettings

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        return {"rows": data.rows}

    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        rows, steps = self.weights["rows"], np.arange(horizon)
        jumps = rng.random((paths, horizon)) < 1 / self.settings.block
        last_jump = np.maximum.accumulate(jumps * steps, axis=1)
        landing = np.take_along_axis(rng.integers(len(rows), size=(paths, horizon)), last_jump, axis=1)
        return rows[(landing + steps - last_jump) % len(rows)]
