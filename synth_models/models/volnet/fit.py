"""How volnet is trained. Its state needs no gradient, so it is filtered once and days are drawn in any order.

With E for the mean over a batch of real days, and i for an asset, the loss is the sum of

    joint likelihood        -E log p(x)
    marginal likelihoods    -sum_i E[(level_i / its training mean) log p_i(x_i)]
    priors                  sum((weight / its prior sd)**2) / training days
    drift penalty           DRIFT_WEIGHT sum_i E[the layer's term in mean_i]**2
    long-run penalty        see `_long_run_penalty`

The joint likelihood mostly weighs the spreads between assets. The marginal ones, in which turbulent days count for
more, keep each asset's own tails right. Their weights depend on the state alone, so the scoring rule stays proper.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.data.sequences import Sequences
from synth_models.models.policy.arrays import batch_last
from synth_models.models.policy.fit import Loss, TrainablePolicy, drift_penalty, numpy_rng
from synth_models.models.policy.law import LOG_VOLATILITY_OUTPUT, Law
from synth_models.models.volnet.initial import initial_weights
from synth_models.models.volnet.policy import LEVEL_FEATURE, MEAN, VolnetPolicy
from synth_models.models.volnet.settings import VolnetSettings

# The work of a step. More gives steadier gradients, and a slower fit.
BATCH_CELLS = 4096  # days x assets
LEAST_BATCH = 64  # days, however wide the panel
CHAIN_CELLS = 1536  # chains x assets
LEAST_CHAINS = 32
CHAIN_DAYS = 4  # by which each chain advances

# Standard deviations of priors. Lower ones keep the model closer to a plain blend of EWMAs.
OUTPUT_PRIORS = (1, 3, 2, 2, 2)  # in multiples of the `prior` setting. Volatility's is tightest: its errors feed back
LEVERAGE_PRIOR = 0.2
REVERSION_PRIOR = 0.01  # on the pull of volatility to its usual level, which a calm training period overstates

# The weights in the long-run penalty. More holds long paths nearer to the training period, and costs likelihood.
REAL_VOLATILITY_WEIGHT = 3
REAL_CORRELATION_WEIGHT = 10
CHAIN_VOLATILITY_WEIGHT = 0.5
CHAIN_CORRELATION_WEIGHT = 2
CHAIN_LEVEL_WEIGHT = 0.5
CHAIN_COUPLING_WEIGHT = 0.5
CHAIN_VOLATILITY_MARGIN = 0.05  # by which the chains' log volatility may exceed the training one at no cost


class MomentGaps(NamedTuple):
    """How far a batch of laws, taken together, is from the training period. Each is [assets]."""

    log_volatility: Tensor
    """log(E[volatility**2] / the variance of the training surprises) / 2"""
    correlation: Tensor
    """The correlation with the market portfolio, less that of the training surprises."""


class TrainableVolnet(TrainablePolicy):
    """Beside the weights it holds the chains: Markov chains of the policy's own days, which last as long as the fit
    and so show its stationary law, as in persistent contrastive divergence.
    """

    def __init__(self, data: Sequences, settings: VolnetSettings, rng: torch.Generator) -> None:
        initial = initial_weights(data.rows)
        super().__init__(data, initial, rng.device)

        policy = VolnetPolicy(initial.fixed | initial.trained)
        states = policy.filter(data.rows)[:-1]
        _, log_level = policy.features(batch_last(states))
        level = np.exp(log_level)
        self.filtered = self.tensor(states)
        self.margin_weights = self.tensor(level / level.mean(1, keepdims=True))

        layer_prior = settings.prior * self.rows.new_tensor(OUTPUT_PRIORS)[:, None]
        self.priors: dict[str, float | Tensor] = {"own": layer_prior, "common": layer_prior, "leverage": LEVERAGE_PRIOR}

        surprises = self.rows.T - self.filtered[:, MEAN].T
        self.market_portfolio = self.fixed["market"].T * self.fixed["gain"].sign()
        self.training_variance = surprises.square().mean(1)
        with_market = surprises * (self.market_portfolio.T @ surprises)
        self.training_correlation = self._market_correlation(with_market, self.training_variance)

        chain_origins = self.draw_origins(max(LEAST_CHAINS, CHAIN_CELLS // self.assets), 1, rng)
        self.chains = nn.Buffer(self._states(chain_origins))

    def loss(self, rng: torch.Generator) -> Loss:
        origins = self.draw_origins(max(LEAST_BATCH, BATCH_CELLS // self.assets), 1, rng)
        policy = VolnetPolicy(self.weights())
        days = self.rows[origins].T
        states = self._states(origins)
        law = policy.law(states)

        margins = -(law.margin_log_prob(days) * self.margin_weights[:, origins]).mean(1).sum()
        on_level = (LOG_VOLATILITY_OUTPUT, LEVEL_FEATURE)
        reversion = (self.trained["own"][on_level] + self.trained["common"][on_level]) / REVERSION_PRIOR
        priors = self.prior_penalty(self.priors) + reversion.square() / len(self.rows)
        drift = drift_penalty(law.mean - states[MEAN])
        long_run = self._long_run_penalty(law, policy.law(self._advance_chains(rng)))
        penalties = drift + long_run
        return Loss(nll=-law.log_prob(days).mean(), auxiliary=margins + priors + penalties)

    def _states(self, origins: Tensor) -> Tensor:
        """The states before these rows, as one batch."""
        return self.filtered[origins].permute(1, 2, 0).contiguous()

    def _advance_chains(self, rng: torch.Generator) -> Tensor:
        """Draw `CHAIN_DAYS` more days of each chain, with no gradient, and give their states."""
        policy = VolnetPolicy(self.arrays())
        draws = numpy_rng(rng)
        state = self.chains.cpu().numpy()
        for _ in range(CHAIN_DAYS):
            day = policy.law(state).sample(state.shape[-1], draws)
            state = policy.advance(state, day)
        return self.chains.copy_(self.tensor(state))

    def _long_run_penalty(self, real: Law, chains: Law) -> Tensor:
        """Moment matching: the weighted sum, over assets, of the squares of six gaps.

            after real days    the two `MomentGaps`
            after the chains   max(0, the gap in log volatility - CHAIN_VOLATILITY_MARGIN), and the gap in correlation
            between the two    the gaps in E[log volatility] and in E[coupling]

        The likelihood cannot see a feedback that takes years to build up, and weighs a crisis like any other day,
        though crises make most of the covariance. Rare paths decide the chains' variance, so only its excess counts.
        """
        real_gaps = self._moment_gaps(real)
        chain_gaps = self._moment_gaps(chains)
        level_gap = chains.volatility.log().mean(1) - real.volatility.detach().log().mean(1)
        coupling_gap = chains.coupling.mean(1) - real.coupling.detach().mean(1)
        excess_volatility = (chain_gaps.log_volatility - CHAIN_VOLATILITY_MARGIN).relu()
        terms = [
            REAL_VOLATILITY_WEIGHT * real_gaps.log_volatility.square(),
            REAL_CORRELATION_WEIGHT * real_gaps.correlation.square(),
            CHAIN_VOLATILITY_WEIGHT * excess_volatility.square(),
            CHAIN_CORRELATION_WEIGHT * chain_gaps.correlation.square(),
            CHAIN_LEVEL_WEIGHT * level_gap.square(),
            CHAIN_COUPLING_WEIGHT * coupling_gap.square(),
        ]
        return torch.stack(terms).sum()

    def _moment_gaps(self, law: Law) -> MomentGaps:
        variance = law.volatility.square().mean(1)
        correlation = self._market_correlation(law.covariance(self.market_portfolio), variance.detach())
        return MomentGaps(
            log_volatility=(variance / self.training_variance).log() / 2,
            correlation=correlation - self.training_correlation,
        )

    def _market_correlation(self, covariances: Tensor, variance: Tensor) -> Tensor:
        """Of each asset with the market portfolio, from their daily `covariances` [assets, days] and its `variance`."""
        covariance = covariances.mean(1)
        market_variance = covariance @ self.market_portfolio
        return covariance / (variance * market_variance).sqrt()
