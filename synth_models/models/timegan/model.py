"""TimeGAN (Yoon, Jarrett and van der Schaar, NeurIPS 2019): a GAN in a latent space that is learned along with it."""

from typing import Any, ClassVar

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.timegan.settings import PRESETS, TimeGANSettings


class TimeGAN(Generator):
    """Draws whole windows from noise, so it neither continues a history nor goes beyond its window. See fit.py."""

    Settings = TimeGANSettings
    version = 2
    presets = PRESETS
    quick: ClassVar[dict[str, Any]] = {"steps": 20, "batch_size": 32}
    uses_gpu = True

    @property
    def max_horizon(self) -> int:
        return self.settings.window

    @property
    def range_bounded(self) -> bool:
        return self.settings.activation == "sigmoid"

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        from synth_models.models.timegan.fit import fit_timegan  # torch is slow to import

        return fit_timegan(data, self.settings, self.seed, self.device, monitor)

    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        from synth_models.models.timegan.networks import draw_windows  # torch is slow to import

        seed = int(rng.integers(2**63))
        return draw_windows(self.weights, self.settings, (paths, horizon, self.assets), seed)
