"""A policy in training, and the steps up its likelihood with which every fit begins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays, nest
from synth_models.kernels import Adam, reproducible
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.policy.arrays import Weights
from synth_models.models.policy.base import Policy
from synth_models.models.policy.law import Law
from synth_models.models.training import Trainer

BETAS = (0.9, 0.99)
PRIORS = {"asset": 0.2, "knot": 1.0, "ease": 1.0, "market_tails": 1.0}  # of the weights that every policy has


class Actor(nn.Module, ABC):
    """A policy's weights as tensors, with the standard rows that it learns from. An origin is a number of a row."""

    view: Callable[[Weights], Policy]
    context = 0
    """Real days that must come before an origin."""

    def __init__(self, data: Sequences, fixed: Arrays, trained: Arrays, rng: torch.Generator) -> None:
        super().__init__()
        self.device, self.window, self.stride = rng.device, data.window, data.stride
        self.rows = self.tensor(data.rows)
        self.fixed = {name: self.tensor(array) for name, array in fixed.items()}
        self.trained = nn.ParameterDict({name: self.tensor(array) for name, array in trained.items()})

    @abstractmethod
    def loss(self, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """On a batch of real days: the negative log-likelihood of a day, and what else the fit minimises."""

    @abstractmethod
    def states(self, origins: Tensor) -> np.ndarray:
        """The states before these rows, as one batch."""

    @abstractmethod
    def laws(self, origins: Tensor, days: Tensor) -> Law:
        """`Policy.laws` of `days` [horizon, assets, paths] that follow these origins."""

    def weights(self) -> Weights:
        return self.fixed | dict(self.trained)

    def arrays(self) -> Arrays:
        """A copy of the weights, from which a policy samples without torch."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.weights().items()}

    def penalty(self, priors: Mapping[str, float | Tensor]) -> Tensor:
        """Normal priors with these standard deviations, as a cost for each day of a joint and a marginal likelihood."""
        weights = self.weights()
        sizes = [(weights[name] / spread).flatten() for name, spread in {**PRIORS, **priors}.items()]
        return torch.cat(sizes).square().sum() / len(self.rows)

    def origins(self, count: int, days: int, rng: torch.Generator, first: int = 0) -> Tensor:
        """Where windows of `days` start, from row `first` on: one at random in each of `count` equal parts."""
        choices = (len(self.rows) - first - days) // self.stride + 1
        parts = torch.arange(count, device=self.device) * choices
        return (
            first + (parts + torch.randint(choices, (count,), generator=rng, device=self.device)) // count * self.stride
        )

    def windows(self, origins: Tensor, days: int) -> Tensor:
        """Real days [days, assets, origins]."""
        return self.rows[origins + torch.arange(days, device=self.device)[:, None]].transpose(1, 2)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)


def seeded(model: Generator) -> torch.Generator:
    """A fit's random generator, on the CPU unless a device is named: these steps are too small to fill a GPU."""
    return torch.Generator(model.device or "cpu").manual_seed(model.seed)


def numpy_rng(rng: torch.Generator) -> np.random.Generator:
    """A stream for rollouts without torch. It is seeded from `rng`, so a checkpoint need not hold it."""
    return np.random.default_rng(int(torch.randint(2**62, (), generator=rng, device=rng.device)))


def drift(means: Tensor) -> Tensor:
    """The cost of forecasts [assets, days] that do not average to the training mean: long paths add that error up."""
    return 30 * means.mean(1).square().sum()


def climb(actor: Actor, adam: Adam, trainer: Trainer, rng: torch.Generator) -> None:
    """The likelihood phase. The learning rate falls to zero along a parabola, whose long foot averages the noise."""
    rate, steps = adam.lr, trainer.phases["likelihood"]
    for step in trainer.steps("likelihood"):
        nll, rest = actor.loss(rng)
        adam.lr = rate * (1 - step / steps) ** 2
        adam.minimize(nll + rest)
        trainer.log(nll=nll / actor.rows.shape[1])


@reproducible()
def fit_likelihood(kind: Callable[..., Actor], model: Generator, data: Sequences, monitor: Monitor) -> Arrays:
    """A whole fit by teacher forcing: every day is predicted from the real days before it."""
    cfg, rng = model.settings, seeded(model)
    actor = kind(data, cfg, rng)
    adam = Adam(actor, lr=cfg.learning_rate, betas=BETAS)
    climb(actor, adam, Trainer(monitor, {"likelihood": cfg.steps}, actor=actor, adam=adam, rng=rng), rng)
    return nest("policy", actor.arrays())
