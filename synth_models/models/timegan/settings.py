"""TimeGAN's settings. The defaults suit returns, and the presets take each departure back."""

from dataclasses import dataclass
from typing import Any, Literal

from synth_models.data.scalers import ScalerName
from synth_models.errors import SynthError
from synth_models.models.settings import Settings, bounded

MAX_WIDTH = 512  # units in a layer. A step costs their square
MAX_STATES = 10**8  # in one network's pass over a batch; a step holds about 100 bytes for each


@dataclass(frozen=True, kw_only=True)
class TimeGANSettings(Settings):
    scaler: ScalerName = "rank_gaussian"
    steps: int = bounded(4000, 1, 10_000_000)
    """Steps of the joint phase."""
    pretraining: float = bounded(0.1, 0, 100)
    """Steps of each earlier phase, as a share of `steps`."""
    hidden: int = bounded(24, 1, MAX_WIDTH)
    """Units in each GRU layer, and the width of the latent space."""
    units_per_asset: int = bounded(2, 0, 64)
    """Raises `hidden` for a wide panel, whose days would not fit the latent space."""
    layers: int = bounded(1, 1, 8)
    """GRU layers in each network. The supervisor has one fewer, and at least one."""
    batch_size: int = bounded(64, 2, 4096)
    """Windows in a batch."""
    learning_rate: float = bounded(2e-3, 1e-8, 1)
    """Of Adam."""
    schedule: Literal["annealed", "constant"] = "annealed"
    """Annealed: a multiple of the rate for each network, falling to zero in each phase, and less momentum."""
    updates: int = bounded(1, 1, 16)
    """Of the generator and of the embedder, for each one of the discriminator."""
    gate: float = bounded(0.15, 0, 100)
    """The discriminator is updated only while its loss is above this."""
    activation: Literal["tanh", "sigmoid"] = "tanh"
    """Of the latents. With a sigmoid the recovery ends in one too; otherwise it is linear."""
    start: Literal["torch", "tensorflow"] = "torch"
    """The library whose law the first weights follow."""
    noise: Literal["regimes", "uniform"] = "regimes"
    """Regimes: normal noise whose scale differs between windows, and drifts within them."""
    supervision: Literal["real", "generated"] = "real"
    """The latents on which the generator's update takes the supervised loss."""
    route: Literal["direct", "supervisor"] = "direct"
    """Whether generated latents pass through the supervisor on their way to the recovery."""
    evidence: Literal["returns", "latents"] = "returns"
    """What the discriminator sees: generated returns, embedded again and with magnitudes, or generated latents."""
    moments: Literal["joint", "daily"] = "joint"
    """Joint: covariances over assets and days, and tails. Daily: each day's mean and standard deviation."""
    moment_weight: float = bounded(60, 0, 10_000)
    """Of the moment loss, against the adversarial one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation == "sigmoid" and self.scaler != "minmax":
            raise SynthError(f"a sigmoid gives values from 0 to 1, so it needs the minmax scaler, not {self.scaler}")
        if self.supervision == "generated" and self.route != "supervisor":
            raise SynthError("supervision on generated latents needs route='supervisor'")

    def width(self, assets: int) -> int:
        """The units in each layer, if networks of that size can be trained."""
        width = max(self.hidden, self.units_per_asset * assets)
        if width > MAX_WIDTH:
            raise SynthError(f"{assets} assets need {width} units, and TimeGAN's limit is {MAX_WIDTH}: use volnet")
        states = self.batch_size * self.window * max(width * self.layers, assets)
        if states > MAX_STATES:
            raise SynthError("a step would need over 10 GB of memory: lower batch_size, window, hidden or layers")
        return width


PAPER: dict[str, Any] = {
    "window": 24,
    "scaler": "minmax",
    "steps": 10_000,
    "pretraining": 1,
    "hidden": 24,
    "units_per_asset": 0,
    "layers": 3,
    "batch_size": 128,
    "learning_rate": 1e-3,
    "schedule": "constant",
    "updates": 2,
    "gate": 0.15,
    "activation": "sigmoid",
    "start": "tensorflow",
    "noise": "uniform",
    "supervision": "real",
    "route": "supervisor",
    "evidence": "latents",
    "moments": "daily",
    "moment_weight": 100,
}
PRESETS = {"timegan_paper": PAPER, "timegan_notebook": PAPER | {"supervision": "generated", "start": "torch"}}
