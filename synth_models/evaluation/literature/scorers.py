"""Small recurrent networks, trained after the fact to score synthetic windows. Arrays are [windows, days, features]."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import torch

from synth_models.kernels import Stack
from synth_models.kernels.descent import Loss, descend
from synth_models.kernels.stack import Start

# The settings of Yoon, Jarrett and van der Schaar's code. Scores with others do not compare with published ones.
BATCH = 128
DISCRIMINATIVE_STEPS = 2000
PREDICTIVE_STEPS = 5000


class Classes(NamedTuple):
    """The windows that a classifier must tell apart."""

    real: np.ndarray
    synthetic: np.ndarray


class Examples(NamedTuple):
    """Windows, and what a network should put out on the last days of each."""

    inputs: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """A `Stack` and its training: Adam on shuffled batches, for `epochs` passes over the data plus `steps` steps."""

    cell: Literal["gru", "lstm"]
    hidden: int
    layers: int
    batch: int
    epochs: int = 0
    steps: int = 0
    activation: Literal["linear", "sigmoid"] = "linear"
    start: Start = "torch"

    def accuracy(self, fit: Classes, test: Classes, seed: int) -> float:
        """The share of `test` windows that a classifier trained on `fit` gets right."""
        inputs, is_real = _labelled(test)
        logits = self._fit_predict("cross_entropy", _labelled(fit), inputs, seed)
        seems_real = logits[:, -1:] > 0
        return float(np.mean(seems_real == is_real))

    def error(self, fit: Examples, test: Examples, seed: int) -> float:
        """The mean absolute error on `test` of a forecaster trained on `fit`."""
        forecasts = self._fit_predict("absolute_error", fit, test.inputs, seed)
        return float(np.abs(forecasts - test.targets).mean())

    def _fit_predict(self, loss: Loss, fit: Examples, inputs: np.ndarray, seed: int) -> np.ndarray:
        """Train a new network on `fit`, and give its outputs for `inputs`."""
        rng = torch.Generator().manual_seed(seed)
        net = Stack(
            inputs=fit.inputs.shape[2],
            hidden=self.hidden,
            outputs=fit.targets.shape[2],
            layers=self.layers,
            cell=self.cell,
            activation=self.activation,
            start=self.start,
            rng=rng,
        )
        steps = self.epochs * math.ceil(len(fit.inputs) / self.batch) + self.steps
        descend(net, fit.inputs, fit.targets, loss, batch=self.batch, steps=steps, rng=rng)
        return net(torch.tensor(inputs, dtype=torch.float32), frozen=True).numpy()


def discriminative_score(
    synthetic: np.ndarray, real: np.ndarray, seed: int, steps: int = DISCRIMINATIVE_STEPS
) -> float:
    """The discriminative score of Yoon et al. (2019): |accuracy - 1/2|, ideally 0.

    A small GRU learns, in `steps` updates, to tell a random 80% of each kind apart, and is tested on the rest. Both
    kinds are windows scaled to [0, 1].
    """
    rng = np.random.default_rng(seed)
    real_fit, real_test = _random_split(real, rng)
    synthetic_fit, synthetic_test = _random_split(synthetic, rng)
    classifier = replace(_authors_scorer(real, steps), batch=2 * BATCH)  # theirs takes a batch of each kind
    accuracy = classifier.accuracy(Classes(real_fit, synthetic_fit), Classes(real_test, synthetic_test), seed)
    return abs(accuracy - 0.5)


def predictive_score(synthetic: np.ndarray, real: np.ndarray, seed: int, steps: int = PREDICTIVE_STEPS) -> float:
    """The predictive score of Yoon et al. (2019): train on synthetic, test on real. Lower is better.

    A small GRU learns from `synthetic`, in `steps` updates, to forecast the last feature a day ahead from the others.
    The score is its mean absolute error on `real`. Both are windows scaled to [0, 1].
    """
    forecaster = replace(_authors_scorer(real, steps), activation="sigmoid")
    return forecaster.error(_last_feature_ahead(synthetic), _last_feature_ahead(real), seed)


def _authors_scorer(real: np.ndarray, steps: int) -> Scorer:
    hidden = max(1, real.shape[2] // 2)
    return Scorer(cell="gru", hidden=hidden, layers=1, start="tensorflow", batch=BATCH, steps=steps)


def _labelled(classes: Classes) -> Examples:
    is_real = np.repeat([True, False], [len(classes.real), len(classes.synthetic)])
    return Examples(np.concatenate(classes), is_real[:, None, None])


def _random_split(windows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Four fifths to learn from, and the rest."""
    return np.split(rng.permutation(windows), [len(windows) * 4 // 5])


def _last_feature_ahead(windows: np.ndarray) -> Examples:
    """A lone feature is forecast from itself."""
    others = max(1, windows.shape[2] - 1)
    return Examples(windows[:, :-1, :others], windows[:, 1:, -1:])
