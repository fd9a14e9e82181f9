"""TimeGAN's five networks. Windows and latents are [paths, days, features]."""

from functools import partial
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.files import Arrays
from synth_models.kernels import Stack, reproducible
from synth_models.models.timegan.noise import RegimeNoise, UniformNoise
from synth_models.models.timegan.settings import TimeGANSettings
from synth_models.models.training import load_state

DRAW_VALUES = 2**20  # latent values drawn at a time, which bounds the memory that sampling needs beside its result


class Networks(nn.Module):
    """Each is a stack of GRU layers with a linear head.

    Attributes:
        embedder: from returns to latents.
        recovery: from latents to returns.
        supervisor: from latents to forecasts of the next.
        generator: from noise to latents.
        discriminator: from latents to the logit that each is real. Its sigmoid is inside the loss.
    """

    def __init__(self, assets: int, settings: TimeGANSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.settings = settings
        width = settings.width(assets)
        stack = partial(
            Stack,
            hidden=width,
            outputs=width,
            layers=settings.layers,
            activation=settings.activation,
            start=settings.start,
            rng=rng,
        )
        recovery_activation: Literal["sigmoid", "linear"] = "sigmoid" if settings.activation == "sigmoid" else "linear"
        discriminator_inputs = 2 * width if settings.evidence == "returns" else width

        self.noise = RegimeNoise(assets).to(rng.device) if settings.noise == "regimes" else UniformNoise(assets)
        self.embedder = stack(assets)
        self.recovery = stack(width, outputs=assets, activation=recovery_activation)
        self.supervisor = stack(width, layers=max(1, settings.layers - 1))
        self.generator = stack(self.noise.width)
        self.discriminator = stack(discriminator_inputs, outputs=1, activation="linear")

    def generate(self, paths: int, days: int, rng: torch.Generator) -> list[Tensor]:
        """Latents from the generator and then, if it is on the route, from the supervisor."""
        latents = self.generator(self.noise(paths, days, rng))
        if self.settings.route == "supervisor":
            return [latents, self.supervisor(latents)]
        return [latents]

    def recover(self, generated: list[Tensor]) -> Tensor:
        """The scaled returns of what `generate` gave."""
        return self.recovery(generated[-1], frozen=True)

    def fake_latents(self, generated: list[Tensor], returns: Tensor | None = None) -> list[Tensor]:
        """The batches that the discriminator should call fake. Pass `recover(generated)` if it is at hand."""
        if self.settings.evidence == "latents":
            return generated
        if returns is None:
            returns = self.recover(generated)
        return [self.embedder(returns, frozen=True)]

    def discriminate(self, latents: Tensor, *, frozen: bool = False) -> Tensor:
        """Logits [paths, days, 1]."""
        if self.settings.evidence == "returns":
            # A small GRU is slow to learn volatility from signed values, so it gets magnitudes too, from -1 to 1.
            latents = torch.cat([latents, 2 * latents.abs() - 1], 2)
        return self.discriminator(latents, frozen=frozen)


@reproducible()
@torch.no_grad()
def draw_windows(weights: Arrays, settings: TimeGANSettings, shape: tuple[int, int, int], seed: int) -> np.ndarray:
    """Scaled windows of `shape` [paths, horizon, assets] from trained networks, on the CPU."""
    paths, horizon, assets = shape
    rng = torch.Generator().manual_seed(seed)
    nets = Networks(assets, settings, rng)
    load_state(nets, weights)
    drawn = np.empty(shape)
    chunk_size = max(1, DRAW_VALUES // (horizon * max(nets.generator.hidden, assets)))
    for start in range(0, paths, chunk_size):
        chunk = drawn[start : start + chunk_size]
        chunk[:] = nets.recover(nets.generate(len(chunk), horizon, rng)).numpy()
    return drawn
