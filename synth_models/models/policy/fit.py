"""A policy in training, and the maximum likelihood phase with which every fit begins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays, nest
from synth_models.kernels import Adam, reproducible
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.policy.arrays import Weights
from synth_models.models.policy.innovations import InitialWeights
from synth_models.models.training import Trainer, training_device

BETAS = (0.9, 0.99)  # of Adam. The usual 0.999 would remember the first gradients for a whole fit of 1,000 steps
# Standard deviations of the priors on the weights that every policy has. Lower ones make assets and tails more alike.
PRIORS = {"asset": 0.2, "knot": 1.0, "ease": 1.0, "market_tails": 1.0}
DRIFT_WEIGHT = 30  # of `drift_penalty`. More holds long paths to the training mean, and leaves the likelihood less say


class Loss(NamedTuple):
    """Of one batch, for each day. A fit minimises the sum of the two."""

    nll: Tensor
    """The joint negative log-likelihood."""
    auxiliary: Tensor
    """The assets' own negative log-likelihoods, the priors and the penalties."""


class TrainablePolicy(nn.Module, ABC):
    """A policy's weights as tensors, with the standard rows that it learns from. An origin is the number of a row."""

    def __init__(self, data: Sequences, initial: InitialWeights, device: torch.device) -> None:
        super().__init__()
        self.device = device
        self.stride = data.stride
        self.rows = self.tensor(data.rows)
        self.fixed = {name: self.tensor(array) for name, array in initial.fixed.items()}
        self.trained = nn.ParameterDict({name: self.tensor(array) for name, array in initial.trained.items()})

    @abstractmethod
    def loss(self, rng: torch.Generator) -> Loss:
        """On a random batch of real days."""

    @property
    def assets(self) -> int:
        return self.rows.shape[1]

    def weights(self) -> Weights:
        return self.fixed | dict(self.trained)

    def arrays(self) -> Arrays:
        """A copy of the weights, from which a policy samples without torch."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.weights().items()}

    def prior_penalty(self, priors: Mapping[str, float | Tensor]) -> Tensor:
        """Normal priors with these standard deviations and those of `PRIORS`: sum((weight / sd)**2) / training days.

        That is twice the negative log-prior of a day, since the loss has two likelihoods: the joint and the marginal.
        """
        weights = self.weights()
        standardised = [(weights[name] / sd).flatten() for name, sd in {**PRIORS, **priors}.items()]
        return torch.cat(standardised).square().sum() / len(self.rows)

    def draw_origins(self, count: int, days: int, rng: torch.Generator, first: int = 0) -> Tensor:
        """A stratified sample of where windows of `days` start, from row `first` on: one in each of `count` parts."""
        choices = (len(self.rows) - first - days) // self.stride + 1
        strata = torch.arange(count, device=self.device) * choices
        offsets = torch.randint(choices, (count,), generator=rng, device=self.device)
        return first + (strata + offsets) // count * self.stride

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)


def training_rng(model: Generator) -> torch.Generator:
    """A fit's random generator, on the CPU unless a device is named: these steps are too small to fill a GPU."""
    return torch.Generator(training_device(model.device or "cpu")).manual_seed(model.seed)


def numpy_rng(rng: torch.Generator) -> np.random.Generator:
    """A stream for rollouts without torch. It is seeded from `rng`, so a checkpoint need not hold it."""
    seed = torch.randint(2**62, (), generator=rng, device=rng.device)
    return np.random.default_rng(int(seed))


def drift_penalty(means: Tensor) -> Tensor:
    """DRIFT_WEIGHT sum_i (the average of asset i's forecast means)**2, for `means` [assets, days].

    In standard units the training mean is zero, and long paths add up any gap from it.
    """
    return DRIFT_WEIGHT * means.mean(1).square().sum()


def maximize_likelihood(policy: TrainablePolicy, adam: Adam, trainer: Trainer, rng: torch.Generator) -> None:
    """The likelihood phase. The learning rate falls as (1 - step / steps)**2, so the last steps average the noise."""
    initial_rate = adam.lr
    steps = trainer.phases["likelihood"]
    for step in trainer.steps("likelihood"):
        loss = policy.loss(rng)
        adam.lr = initial_rate * (1 - step / steps) ** 2
        adam.minimize(loss.nll + loss.auxiliary)
        trainer.log(nll=loss.nll / policy.assets)


@reproducible()
def fit_likelihood(
    kind: Callable[[Sequences, Any, torch.Generator], TrainablePolicy],
    model: Generator,
    data: Sequences,
    monitor: Monitor,
) -> Arrays:
    """A whole fit by teacher forcing: every day is predicted from the real days before it.

    `model` gives the seed, the device and the settings, among them `steps` and `learning_rate`.
    """
    rng = training_rng(model)
    policy = kind(data, model.settings, rng)
    adam = Adam(policy, lr=model.settings.learning_rate, betas=BETAS)
    trainer = Trainer(monitor, {"likelihood": model.settings.steps}, actor=policy, adam=adam, rng=rng)
    maximize_likelihood(policy, adam, trainer, rng)
    return nest("policy", policy.arrays())
