"""TimeGAN's five networks, and the noise that the generator reads."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.files import Arrays
from synth_models.kernels import Stack, reproducible
from synth_models.models.timegan.settings import TimeGANSettings
from synth_models.models.training import load_state

SPARE_NOISE = 6  # daily draws beyond one for each asset
REGIMES = 4  # draws that last a whole window
PERSISTENCE = 0.9  # of a spell of volatility, from one day to the next
DRAW_VALUES = 2**20  # latent values drawn at a time, which bounds the memory that sampling needs beside its result


class UniformNoise(nn.Module):
    def __init__(self, assets: int) -> None:
        super().__init__()
        self.width = assets

    def forward(self, paths: int, days: int, rng: torch.Generator) -> Tensor:
        return torch.rand(paths, days, self.width, generator=rng, device=rng.device)


class RegimeNoise(nn.Module):
    """Daily normal draws at a log-normal scale of three parts.

    A common part and each channel's own last the whole window. Spells are common too, and fade as an AR(1) does.
    """

    def __init__(self, assets: int) -> None:
        super().__init__()
        self.width = assets + SPARE_NOISE + REGIMES
        self.loadings = nn.Parameter(torch.full((3, assets + SPARE_NOISE), 0.24))

    def forward(self, paths: int, days: int, rng: torch.Generator) -> Tensor:
        normal, (common, own, passing) = partial(torch.randn, generator=rng, device=rng.device), self.loadings
        regime, day = normal(paths, 1, REGIMES), torch.arange(days, device=rng.device)
        news = normal(paths, days) * torch.where(day > 0, math.sqrt(1 - PERSISTENCE**2), 1)
        spells = news @ (PERSISTENCE ** (day - day[:, None]).abs()).triu()
        lasting = common * regime[..., :1] + own * normal(paths, 1, len(own))
        scale = 0.7 * (lasting + passing * spells[..., None]).exp()
        return torch.cat([scale * normal(paths, days, len(own)), regime.expand(-1, days, -1)], 2)


class Networks(nn.Module):
    """The discriminator gives logits: its sigmoid is inside the loss."""

    def __init__(self, assets: int, cfg: TimeGANSettings, rng: torch.Generator) -> None:
        super().__init__()
        self.cfg, width = cfg, cfg.width(assets)
        self.noise = RegimeNoise(assets).to(rng.device) if cfg.noise == "regimes" else UniformNoise(assets)
        stack = partial(
            Stack, hidden=width, outputs=width, layers=cfg.layers, activation=cfg.activation, start=cfg.start, rng=rng
        )
        self.embedder = stack(assets)
        self.recovery = stack(width, outputs=assets, activation="sigmoid" if cfg.activation == "sigmoid" else "linear")
        self.supervisor = stack(width, layers=max(1, cfg.layers - 1))
        self.generator = stack(self.noise.width)
        self.discriminator = stack(2 * width if cfg.evidence == "returns" else width, outputs=1, activation="linear")

    def generate(self, paths: int, days: int, rng: torch.Generator) -> list[Tensor]:
        """Latents from the generator and then, if it is on the route, from the supervisor."""
        latents = self.generator(self.noise(paths, days, rng))
        return [latents, self.supervisor(latents)] if self.cfg.route == "supervisor" else [latents]

    def recover(self, generated: list[Tensor]) -> Tensor:
        return self.recovery(generated[-1], frozen=True)

    def exhibits(self, generated: list[Tensor], returns: Tensor | None = None) -> list[Tensor]:
        """The generated latents that go before the discriminator. Pass their `returns` if they are at hand."""
        if self.cfg.evidence == "latents":
            return generated
        return [self.embedder(self.recover(generated) if returns is None else returns, frozen=True)]

    def judge(self, latents: Tensor, *, frozen: bool = False) -> Tensor:
        """A small GRU is slow to learn volatility from signed values, so it may be given their magnitudes too."""
        if self.cfg.evidence == "returns":
            latents = torch.cat([latents, 2 * latents.abs() - 1], 2)
        return self.discriminator(latents, frozen=frozen)


@reproducible()
@torch.no_grad()
def draw_windows(weights: Arrays, cfg: TimeGANSettings, shape: tuple[int, int, int], seed: int) -> np.ndarray:
    """Scaled windows of `shape` [paths, horizon, assets] from trained networks, on the CPU."""
    paths, horizon, assets = shape
    rng = torch.Generator().manual_seed(seed)
    nets = Networks(assets, cfg, rng)
    load_state(nets, weights)
    drawn = np.empty(shape)
    chunk_size = max(1, DRAW_VALUES // (horizon * max(nets.generator.hidden, assets)))
    for start in range(0, paths, chunk_size):
        chunk = drawn[start : start + chunk_size]
        chunk[:] = nets.recover(nets.generate(len(chunk), horizon, rng)).numpy()
    return drawn
