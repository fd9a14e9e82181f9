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
    """Each day follows the one before in the training rows, or with probability 1 / block jumps to any of them.

    The last row is followed by the first.
    """

    Settings = BootstrapSettings

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        return {"rows": data.rows}

    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        rows = self.weights["rows"]
        days = np.arange(horizon)
        jumps = rng.random((paths, horizon)) < 1 / self.settings.block
        targets = rng.integers(len(rows), size=(paths, horizon))
        block_start = np.maximum.accumulate(jumps * days, axis=1)  # the day of the last jump, or day 0
        first_row = np.take_along_axis(targets, block_start, axis=1)
        return rows[(first_row + days - block_start) % len(rows)]
