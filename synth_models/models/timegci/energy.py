"""TimeGCI's two judges of a transition: the energy f(h, x) and the critic Q(h, x).

Each is the log-density of a frozen reference policy plus a learned correction that starts at zero. An energy learned
from nothing is so far from any policy that the classifier saturates and teaches neither.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.files import Arrays, unnest
from synth_models.kernels import Stack, reproducible
from synth_models.models.policy.base import Policy, flat
from synth_models.models.policy.law import Law
from synth_models.models.timegci.policy import squash
from synth_models.models.training import load_state

FEATURES = 8
WIDTH = 32
SCORE_CELLS = 2**17  # days x assets x paths that are scored together


class Transitions(NamedTuple):
    """Days as a reference policy sees them."""

    log_prob: Tensor  # [horizon, paths]
    features: Tensor  # [assets, horizon, paths, features]

    @classmethod
    def of(cls, reference: Law, x: Tensor, horizon: int) -> "Transitions":
        """From returns [assets, horizon x paths]."""
        side, surprise, value = (
            reference.shocks.loading.sign(),
            squash((x - reference.mean) / reference.volatility),
            squash(x),
        )
        time = torch.linspace(-1, 1, horizon, device=x.device).repeat_interleave(x.shape[1] // horizon)
        market, size = side * (side * surprise).mean(0), surprise.abs() - 0.7
        parts = surprise, size, market, size.mean(0), value, value.abs() - 0.7, reference.volatility.log().tanh(), time
        features = torch.stack(torch.broadcast_tensors(*parts), -1)
        return cls(reference.log_prob(x).view(horizon, -1), features.view(len(x), horizon, -1, FEATURES))


class Correction(nn.Module):
    """A GRU reads each asset's history, and a small network the transition that follows it. The assets' terms add up.

    The history also sets a slope on each of the transition's features. A wrong autocorrelation is such a product, which
    the network alone is slow to find.
    """

    def __init__(self, hidden: int, rng: torch.Generator) -> None:
        super().__init__()
        self.memory = Stack(FEATURES, hidden, WIDTH, rng=rng)
        self.layer = nn.Parameter(torch.randn(FEATURES, WIDTH, generator=rng, device=rng.device) / FEATURES**0.5)
        self.tilt = nn.Parameter(torch.zeros(WIDTH + FEATURES, FEATURES, device=rng.device))
        self.head = nn.Parameter(torch.zeros(WIDTH, device=rng.device))

    def recall(self, path: Transitions) -> Tensor:
        """What the days before each one add to the hidden layer, and then the slopes that they set."""
        assets, horizon, paths, _ = path.features.shape
        before = nn.functional.pad(path.features.transpose(1, 2)[:, :, :-1], (0, 0, 1, 0))
        memory = self.memory(before.reshape(-1, horizon, FEATURES)).view(assets, paths, horizon, WIDTH)
        return torch.cat([memory, torch.cat([memory, before], -1) @ self.tilt], -1).transpose(1, 2)

    def forward(self, recalled: Tensor, step: Transitions) -> Tensor:
        """The value [horizon, paths] of taking each `step` from its history."""
        memory, slopes = recalled.split([WIDTH, FEATURES], -1)
        terms = nn.functional.silu(step.features @ self.layer + memory) @ self.head + (slopes * step.features).sum(-1)
        return step.log_prob + terms.sum(0) / (WIDTH * len(terms)) ** 0.5


class Energy(nn.Module):
    def __init__(self, hidden: int, rng: torch.Generator) -> None:
        super().__init__()
        self.correction = Correction(hidden, rng)
        self.log_z = nn.Parameter(torch.zeros((), device=rng.device))

    def forward(self, path: Transitions) -> Tensor:
        """f [horizon, paths], whose sum over the days is F."""
        return self.correction(self.correction.recall(path), path)


@reproducible()
@torch.no_grad()
def log_density(weights: Arrays, hidden: int, reference: Policy, state: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """F - log Z of standard `paths` [paths, horizon, assets] that follow one `state` of the reference policy."""
    energy = Energy(hidden, torch.Generator())
    load_state(energy, unnest("energy", weights))
    reference = type(reference)({name: torch.tensor(array) for name, array in reference.weights.items()})
    scores = []
    for block in torch.tensor(paths).split(max(1, SCORE_CELLS // paths[0].size)):
        days = block.permute(1, 2, 0)
        law = reference.laws(torch.tensor(state).expand(-1, -1, len(block)), days)
        scores.append(energy(Transitions.of(law, flat(days), len(days))).sum(0) - energy.log_z)
    return torch.cat(scores).numpy().astype(float)
