"""How the recurrent policy is trained: on the fused GRU, over stretches of days that start from an empty state."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from synth_models.data.sequences import Sequences
from synth_models.kernels import Stack
from synth_models.models.policy.actor import Actor, drift
from synth_models.models.policy.arrays import Weights
from synth_models.models.policy.base import flat
from synth_models.models.policy.law import Law
from synth_models.models.timegci.policy import INPUTS, OUTPUTS, RecurrentPolicy, initial_weights

STRETCH = 128  # days in a training sequence from one long series
CONTEXT = 72  # real days that the GRU reads before a rollout
BATCH_CELLS = 12_288  # days x assets
# Standard deviations. The weights between hidden units are the ones that memorise a short series.
PRIORS = {"weight_ih_l0": 0.3, "weight_hh_l0": 0.15, "head_weight": 0.3, "codes": 0.3}


class RecurrentActor(Actor):
    view = RecurrentPolicy

    def __init__(self, data: Sequences, cfg: Any, rng: torch.Generator) -> None:
        separate = data.stride > 1
        series = data.windows if separate else data.rows[None]
        super().__init__(data, *initial_weights(series, np.random.default_rng(rng.initial_seed())), rng)
        self.stretch = data.window if separate else min(STRETCH, len(data.rows))
        self.context = 0 if separate else min(CONTEXT, (len(data.rows) - data.window) // 2)
        self.gru = Stack(INPUTS, cfg.hidden, OUTPUTS.stop, rng=rng)
        with torch.no_grad():
            parts = self.gru.parts()
            parts["head_weight"] *= 0.1
            parts["head_bias"].zero_()
            update_gates = parts["bias_hh_l0"].view(3, -1)[1]
            update_gates[:] = torch.linspace(0, 4.5, cfg.hidden)  # memories of 2 to 90 days

    def weights(self) -> Weights:
        return super().weights() | self.gru.parts()

    def loss(self, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        size = max(2, BATCH_CELLS // (self.rows.shape[1] * self.stretch))
        days = self.windows(self.origins(size, self.stretch, rng), self.stretch)
        law, x = self._laws(days, 0), flat(days)
        rest = self.penalty(PRIORS) - law.margin_log_prob(x).mean(1).sum()
        if self.stride == 1:  # separate windows may well trend
            rest = rest + drift(law.mean - self.fixed["pull"] * flat(_lagged(days)))
        return -law.log_prob(x).mean(), rest

    def states(self, origins: Tensor) -> np.ndarray:
        policy = RecurrentPolicy(self.arrays())
        state = policy.start().repeat(len(origins), -1)
        for day in self.windows(origins - self.context, self.context).cpu().numpy():
            state = policy.advance(state, day)
        return state

    def laws(self, origins: Tensor, days: Tensor) -> Law:
        return self._laws(torch.cat([self.windows(origins - self.context, self.context), days]), self.context)

    def _laws(self, days: Tensor, skip: int) -> Law:
        """From an empty state, for all but the first `skip` of `days` [horizon, assets, paths]."""
        policy, (horizon, assets, paths) = RecurrentPolicy(self.weights()), days.shape
        last = _lagged(days)
        inputs = policy.inputs(flat(last), flat(days)).view(INPUTS, assets, horizon, paths)
        outputs = self.gru(inputs.permute(1, 3, 2, 0).reshape(-1, horizon, INPUTS))
        outputs = outputs.view(assets, paths, horizon, -1).permute(3, 0, 2, 1)
        opening = self.trained["opening"][..., None].expand(-1, -1, 1, paths)
        outputs = torch.cat([opening, outputs[:, :, :-1]], 2)[:, :, skip:]
        return policy.read(outputs.flatten(2), flat(last[skip:]))


def _lagged(days: Tensor) -> Tensor:
    """The day before each; zero before the first."""
    return torch.cat([torch.zeros_like(days[:1]), days[:-1]])
