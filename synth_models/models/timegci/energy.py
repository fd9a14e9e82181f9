"""TimeGCI's two functions of a transition from a history h to a day x: the energy f(h, x) and the critic Q(h, x).

Each is the log-density of a frozen reference policy plus a learned correction that starts at zero:

    log reference(x | h) + sum_i correction(h_i, x_i) / sqrt(WIDTH assets)

An energy learned from nothing is so far from any policy that the classifier saturates and teaches neither.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from synth_models.files import Arrays, unnest
from synth_models.kernels import Stack, reproducible
from synth_models.models.policy.arrays import flatten_days
from synth_models.models.policy.law import Law
from synth_models.models.timegci.policy import RecurrentPolicy, squash
from synth_models.models.training import load_state

FEATURES = 8  # of an asset's day
WIDTH = 32  # of a correction's hidden layer
MEAN_SIZE = 0.7  # about the mean absolute value of a standard return, which centres the features of size
SCORE_CELLS = 2**17  # days x assets x paths that are scored together, which bounds memory


class Transitions(NamedTuple):
    """Days as a reference policy sees them."""

    log_prob: Tensor
    """[horizon, paths]"""
    features: Tensor
    """[assets, horizon, paths, features]"""

    @classmethod
    def of(cls, reference: Law, x: Tensor, horizon: int) -> Self:
        """From returns [assets, horizon x paths], and the reference's laws of them."""
        assets = len(x)
        paths = x.shape[1] // horizon
        side = reference.innovations.loading.sign()
        surprise = squash((x - reference.mean) / reference.volatility)
        value = squash(x)
        time = torch.linspace(-1, 1, horizon, device=x.device).repeat_interleave(paths)
        market = side * (side * surprise).mean(0)
        size = surprise.abs() - MEAN_SIZE
        market_size = size.mean(0)
        value_size = value.abs() - MEAN_SIZE
        volatility = reference.volatility.log().tanh()
        parts = torch.broadcast_tensors(surprise, size, market, market_size, value, value_size, volatility, time)
        features = torch.stack(parts, -1).view(assets, horizon, paths, FEATURES)
        return cls(reference.log_prob(x).view(horizon, paths), features)


class TransitionNetwork(nn.Module):
    """The sum above. A GRU reads each asset's history, and a small network the day that follows it:

        correction = head' silu(layer' features + memory(h)) + slopes(h)' features

    A wrong autocorrelation is a product like the second term, which the network alone is slow to find.
    """

    def __init__(self, hidden: int, rng: torch.Generator) -> None:
        super().__init__()
        self.memory = Stack(FEATURES, hidden, WIDTH, rng=rng)
        self.layer = nn.Parameter(torch.randn(FEATURES, WIDTH, generator=rng, device=rng.device) / FEATURES**0.5)
        self.tilt = nn.Parameter(torch.zeros(WIDTH + FEATURES, FEATURES, device=rng.device))
        self.head = nn.Parameter(torch.zeros(WIDTH, device=rng.device))

    def encode(self, path: Transitions) -> Tensor:
        """memory(h) and slopes(h) before each day, side by side: [assets, horizon, paths, WIDTH + FEATURES]."""
        assets, horizon, paths, _ = path.features.shape
        day_before = pad(path.features.transpose(1, 2)[:, :, :-1], (0, 0, 1, 0))
        memory = self.memory(day_before.reshape(-1, horizon, FEATURES)).view(assets, paths, horizon, WIDTH)
        slopes = torch.cat([memory, day_before], -1) @ self.tilt
        return torch.cat([memory, slopes], -1).transpose(1, 2)

    def forward(self, histories: Tensor, step: Transitions) -> Tensor:
        """The value [horizon, paths] of taking each `step` from its encoded history."""
        memory, slopes = histories.split([WIDTH, FEATURES], -1)
        nonlinear = silu(step.features @ self.layer + memory) @ self.head
        corrections = nonlinear + (slopes * step.features).sum(-1)
        assets = len(corrections)
        return step.log_prob + corrections.sum(0) / (WIDTH * assets) ** 0.5


class Energy(nn.Module):
    """The density of a path is exp(F) / Z, where F is the sum of f over its days."""

    def __init__(self, hidden: int, rng: torch.Generator) -> None:
        super().__init__()
        self.correction = TransitionNetwork(hidden, rng)
        self.log_z = nn.Parameter(torch.zeros((), device=rng.device))

    def forward(self, path: Transitions) -> Tensor:
        """f [horizon, paths]."""
        return self.correction(self.correction.encode(path), path)


@reproducible()
@torch.no_grad()
def log_density(weights: Arrays, hidden: int, state: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """F - log Z [paths] of standard `paths` [paths, horizon, assets] that follow one `state` of the reference."""
    energy = Energy(hidden, torch.Generator())
    load_state(energy, unnest("energy", weights))
    reference = RecurrentPolicy({name: torch.tensor(array) for name, array in unnest("reference", weights).items()})
    block_size = max(1, SCORE_CELLS // paths[0].size)
    scores = []
    for block in torch.tensor(paths).split(block_size):
        days = block.permute(1, 2, 0)
        law = reference.laws(torch.tensor(state).expand(-1, -1, len(block)), days)
        transitions = Transitions.of(law, flatten_days(days), len(days))
        scores.append(energy(transitions).sum(0) - energy.log_z)
    return torch.cat(scores).numpy().astype(float)
