"""volnet's settings."""

from dataclasses import dataclass

from synth_models.data.scalers import ScalerName
from synth_models.models.settings import Settings, bounded


@dataclass(frozen=True, kw_only=True)
class VolnetSettings(Settings):
    scaler: ScalerName = "identity"
    """The policy has units of its own."""
    steps: int = bounded(1000, 1, 1_000_000)
    """Of the optimiser."""
    learning_rate: float = bounded(0.01, 1e-8, 1)
    """Adam's at the start. It falls to zero."""
    prior: float = bounded(0.03, 1e-3, 100)
    """The standard deviation of the prior on the layer's weights for volatility. The others' are in proportion."""
