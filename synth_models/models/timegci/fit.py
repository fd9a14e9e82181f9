"""How the recurrent policy is trained: on the fused GRU, over sequences of days that start from an empty state.

With E for the mean over a batch of real days, and i for an asset, the loss is

    -E log p(x) - sum_i E log p_i(x_i) + the priors + the drift penalty
"""

import numpy as np
import torch
from torch import Tensor

from synth_models.data.sequences import Sequences
from synth_models.kernels import Stack
from synth_models.models.policy.arrays import Weights, flatten_days
from synth_models.models.policy.fit import Loss, TrainablePolicy, drift_penalty
from synth_models.models.policy.law import OUTPUTS, Law
from synth_models.models.timegci.policy import INPUTS, RecurrentPolicy, initial_weights
from synth_models.models.timegci.settings import TForcingSettings

SEQUENCE_DAYS = 128  # in a training sequence from one long series. More teach a longer memory, from fewer sequences
CONTEXT = 72  # real days that the GRU reads before a rollout. More give a truer state, and a slower step
BATCH_CELLS = 12_288  # days x assets. More give steadier gradients, and a slower fit
LEAST_BATCH = 2  # sequences, however wide the panel
# Standard deviations. The weights between hidden units are the ones that memorise a short series.
PRIORS = {"weight_ih_l0": 0.3, "weight_hh_l0": 0.15, "head_weight": 0.3, "codes": 0.3}
HEAD_SCALE = 0.1  # of the head's first weights, so that the policy starts near the plain AR(1)
MAX_UPDATE_BIAS = 4.5  # the update gates' biases start from 0 to this, which gives memories of 2 to 90 days


class TrainableRecurrent(TrainablePolicy):
    """Days are [horizon, assets, paths]. `context` real days must come before the origin of a rollout."""

    def __init__(self, data: Sequences, settings: TForcingSettings, rng: torch.Generator) -> None:
        separate_windows = data.stride > 1
        series = data.windows if separate_windows else data.rows[None]
        super().__init__(data, initial_weights(series, np.random.default_rng(rng.initial_seed())), rng.device)
        self.window = data.window
        if separate_windows:
            self.sequence_days = data.window
            self.context = 0
        else:
            self.sequence_days = min(SEQUENCE_DAYS, len(data.rows))
            self.context = min(CONTEXT, (len(data.rows) - data.window) // 2)

        self.gru = Stack(INPUTS, settings.hidden, OUTPUTS, rng=rng)
        with torch.no_grad():
            parts = self.gru.parts()
            parts["head_weight"] *= HEAD_SCALE
            parts["head_bias"].zero_()
            update_biases = parts["bias_hh_l0"].view(3, -1)[1]  # between those of the reset gate and the candidate
            update_biases[:] = torch.linspace(0, MAX_UPDATE_BIAS, settings.hidden)

    def weights(self) -> Weights:
        return super().weights() | self.gru.parts()

    def loss(self, rng: torch.Generator) -> Loss:
        sequences = max(LEAST_BATCH, BATCH_CELLS // (self.assets * self.sequence_days))
        days = self.windows(self.draw_origins(sequences, self.sequence_days, rng), self.sequence_days)
        law = self._laws_from_empty(days, skip=0)
        x = flatten_days(days)
        auxiliary = self.prior_penalty(PRIORS) - law.margin_log_prob(x).mean(1).sum()
        if self.stride == 1:  # separate windows may well trend
            autoregression = self.fixed["pull"] * flatten_days(_lagged(days))
            auxiliary = auxiliary + drift_penalty(law.mean - autoregression)
        return Loss(nll=-law.log_prob(x).mean(), auxiliary=auxiliary)

    def windows(self, origins: Tensor, days: int) -> Tensor:
        """The real days from each origin on."""
        row_numbers = origins + torch.arange(days, device=self.device)[:, None]
        return self.rows[row_numbers].transpose(1, 2)

    def states(self, origins: Tensor) -> np.ndarray:
        """The states before these rows, as one batch."""
        policy = RecurrentPolicy(self.arrays())
        state = policy.start().repeat(len(origins), -1)
        for day in self._context_days(origins).cpu().numpy():
            state = policy.advance(state, day)
        return state

    def laws(self, origins: Tensor, days: Tensor) -> Law:
        """`Policy.laws` of `days` that follow these origins."""
        return self._laws_from_empty(torch.cat([self._context_days(origins), days]), skip=self.context)

    def _context_days(self, origins: Tensor) -> Tensor:
        return self.windows(origins - self.context, self.context)

    def _laws_from_empty(self, days: Tensor, skip: int) -> Law:
        """From an empty state, the laws of all but the first `skip` of `days`, in one pass of the fused GRU."""
        policy = RecurrentPolicy(self.weights())
        horizon, assets, paths = days.shape
        last = _lagged(days)
        inputs = policy.inputs(flatten_days(last), flatten_days(days)).view(INPUTS, assets, horizon, paths)
        sequences = inputs.permute(1, 3, 2, 0).reshape(assets * paths, horizon, INPUTS)
        after_each_day = self.gru(sequences).view(assets, paths, horizon, OUTPUTS).permute(3, 0, 2, 1)
        opening = self.trained["opening"][..., None].expand(OUTPUTS, assets, 1, paths)
        before_each_day = torch.cat([opening, after_each_day[:, :, :-1]], 2)
        return policy.law_from_outputs(before_each_day[:, :, skip:].flatten(2), flatten_days(last[skip:]))


def _lagged(days: Tensor) -> Tensor:
    """The day before each; zero before the first."""
    return torch.cat([torch.zeros_like(days[:1]), days[:-1]])
