"""The noise [paths, days, width] that TimeGAN's generator reads."""

import math
from functools import partial

import torch
from torch import Tensor, nn

SPARE_NOISE = 6  # daily draws beyond one for each asset
REGIMES = 4  # draws that last a whole window
PERSISTENCE = 0.9  # of a spell of volatility, from one day to the next
INITIAL_LOADING = 0.24  # of log volatility on each of its three parts. More starts with fatter tails
BASE_SCALE = 0.7  # under 1, since the log-normal factor adds variance


class UniformNoise(nn.Module):
    """The paper's: independent draws from 0 to 1, one for each asset."""

    def __init__(self, assets: int) -> None:
        super().__init__()
        self.width = assets

    def forward(self, paths: int, days: int, rng: torch.Generator) -> Tensor:
        return torch.rand(paths, days, self.width, generator=rng, device=rng.device)


class RegimeNoise(nn.Module):
    """Stochastic volatility: daily normal draws at a log-normal scale, followed by the window's `REGIMES` draws.

        scale[day, channel] = BASE_SCALE exp(a[channel] regime + b[channel] own[channel] + c[channel] spell[day])

    a, b and c are learned. `regime` and `own` are standard normal and last the whole window, and `spell` is a
    stationary AR(1) of variance 1.
    """

    def __init__(self, assets: int) -> None:
        super().__init__()
        self.channels = assets + SPARE_NOISE
        self.width = self.channels + REGIMES
        self.loadings = nn.Parameter(torch.full((3, self.channels), INITIAL_LOADING))

    def forward(self, paths: int, days: int, rng: torch.Generator) -> Tensor:
        normal = partial(torch.randn, generator=rng, device=rng.device)
        on_regime, on_own, on_spell = self.loadings
        regimes = normal(paths, 1, REGIMES)

        day = torch.arange(days, device=rng.device)
        innovations = normal(paths, days) * torch.where(day > 0, math.sqrt(1 - PERSISTENCE**2), 1)
        decay = (PERSISTENCE ** (day - day[:, None]).abs()).triu()
        spells = innovations @ decay

        lasting = on_regime * regimes[..., :1] + on_own * normal(paths, 1, self.channels)
        scale = BASE_SCALE * (lasting + on_spell * spells[..., None]).exp()
        daily = scale * normal(paths, days, self.channels)
        return torch.cat([daily, regimes.expand(-1, days, -1)], 2)
