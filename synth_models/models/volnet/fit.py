"""How volnet is trained. Its state needs no gradient, so it is filtered once and days are drawn in any order."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.data.sequences import Sequences
from synth_models.models.policy.actor import Actor, drift, numpy_rng
from synth_models.models.policy.base import batch_last
from synth_models.models.policy.law import Law
from synth_models.models.volnet.policy import DRIFT, MEAN, VolnetPolicy, initial_weights

BATCH_CELLS = 4096  # days x assets
CHAIN_CELLS, CHAIN_DAYS = 1536, 4  # chains x assets, and the days that each goes on in a step
LOOSENESS = (1, 3, 2, 2, 2)  # of the prior on each output. Volatility's is the tightest, since its errors feed back.
REVERSION_PRIOR = 0.01  # on the pull of volatility to its usual level, which a calm training period overstates


class VolnetActor(Actor):
    view = VolnetPolicy

    def __init__(self, data: Sequences, cfg: Any, rng: torch.Generator) -> None:
        fixed, trained = initial_weights(data.rows)
        super().__init__(data, fixed, trained, rng)
        policy = VolnetPolicy(fixed | trained)
        states = policy.filter(data.rows)[:-1]
        level = np.exp(policy.features(batch_last(states))[1])
        self.filtered, self.emphasis = self.tensor(states), self.tensor(level / level.mean(1, keepdims=True))
        layer = cfg.prior * self.rows.new_tensor(LOOSENESS)[:, None]
        self.priors: dict[str, float | Tensor] = {"own": layer, "common": layer, "leverage": 0.2}

        surprises = self.rows.T - self.filtered[:, MEAN].T
        self.book = self.fixed["market"].T * self.fixed["gain"].sign()
        self.variance = surprises.square().mean(1)
        self.correlation = self._correlation(surprises * (self.book.T @ surprises), self.variance)
        self.chains = nn.Buffer(self._states(self.origins(max(32, CHAIN_CELLS // len(surprises)), 1, rng)))

    def loss(self, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """The joint likelihood mostly weighs the spreads between assets. Adding each margin's, with turbulent days
        counting for more, keeps the assets' own tails right; weights that depend on the state alone leave it proper.
        """
        count, assets = self.rows.shape
        batch, policy = self.origins(max(64, BATCH_CELLS // assets), 1, rng), VolnetPolicy(self.weights())
        days, states = self.rows[batch].T, self._states(batch)
        law = policy.law(states)
        margins = -(law.margin_log_prob(days) * self.emphasis[:, batch]).mean(1).sum()
        reversion = (self.trained["own"][0, DRIFT] + self.trained["common"][0, DRIFT]) / REVERSION_PRIOR
        prior = self.penalty(self.priors) + reversion.square() / count
        anchors = drift(law.mean - states[MEAN]) + self._straying(law, policy.law(self._wander(rng)))
        return -law.log_prob(days).mean(), margins + prior + anchors

    def states(self, origins: Tensor) -> np.ndarray:
        return self._states(origins).cpu().numpy()

    def laws(self, origins: Tensor, days: Tensor) -> Law:
        return VolnetPolicy(self.weights()).laws(self._states(origins), days)

    def _states(self, origins: Tensor) -> Tensor:
        return self.filtered[origins].permute(1, 2, 0).contiguous()

    def _wander(self, rng: torch.Generator) -> Tensor:
        """Move on the chains: paths of the policy's own that last as long as the fit, and so show its long run."""
        policy, state, draws = VolnetPolicy(self.arrays()), self.chains.cpu().numpy(), numpy_rng(rng)
        for _ in range(CHAIN_DAYS):
            state = policy.advance(state, policy.law(state).sample(state.shape[-1], draws))
        return self.chains.copy_(self.tensor(state))

    def _straying(self, real: Law, own: Law) -> Tensor:
        """The cost of laws that do not average to the training period, after real days and after the policy's own.

        The likelihood cannot see a feedback that takes years to build up, and weighs a storm like any other day, though
        storms make most of the covariance. Rare paths decide the chains' variance, so it is held only from above.
        """
        (size, link), (own_size, own_link) = self._gaps(real), self._gaps(own)
        level = own.volatility.log().mean(1) - real.volatility.detach().log().mean(1)
        coupling = own.coupling.mean(1) - real.coupling.detach().mean(1)
        costs = (3, size), (10, link), (0.5, (own_size - 0.05).relu()), (2, own_link), (0.5, level), (0.5, coupling)
        return torch.stack([weight * gap.square() for weight, gap in costs]).sum()

    def _gaps(self, law: Law) -> tuple[Tensor, Tensor]:
        """How far each asset's log volatility and correlation, over the whole batch, are from the training period's."""
        variance = law.volatility.square().mean(1)
        correlation = self._correlation(law.covariance(self.book), variance.detach())
        return (variance / self.variance).log() / 2, correlation - self.correlation

    def _correlation(self, covariances: Tensor, variance: Tensor) -> Tensor:
        """Of each asset with the market's book, over all the days of `covariances` [assets, days]."""
        covariance = covariances.mean(1)
        return covariance / (variance * (covariance @ self.book)).sqrt()
