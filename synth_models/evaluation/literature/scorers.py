"""Small recurrent networks, trained after the fact to score synthetic windows. Arrays are [windows, days, features]."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from synth_models.kernels import Stack
from synth_models.kernels.descent import Loss, descend
from synth_models.kernels.stack import Start

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """A network and its training: Adam on shuffled batches, for `epochs` passes over the data plus `steps` steps."""

    cell: Literal["gru", "lstm"]
    hidden: int
    layers: int
    batch: int
    epochs: int = 0
    steps: int = 0
    activation: Literal["linear", "sigmoid"] = "linear"
    start: Start = "torch"

    def accuracy(self, fit: Pair, test: Pair, seed: int) -> float:
        """The share of `test` windows that a classifier trained on `fit` gets right. Pairs are (real, synthetic)."""
        inputs, labels = _labelled(*test)
        logits = self._predict("cross_entropy", _labelled(*fit), inputs, seed)
        return float(np.mean((logits[:, -1:] > 0) == labels))

    def error(self, fit: Pair, test: Pair, seed: int) -> float:
        """The mean absolute error on `test` of a forecaster trained on `fit`. Pairs are (inputs, targets)."""
        inputs, targets = test
        return float(np.abs(self._predict("absolute_error", fit, inputs, seed) - targets).mean())

    def _predict(self, loss: Loss, fit: Pair, inputs: np.ndarray, seed: int) -> np.ndarray:
        """Train on `fit`, whose targets are those of each window's last days, and give the outputs for `inputs`."""
        (x, y), rng = fit, torch.Generator().manual_seed(seed)
        sizes = x.shape[2], self.hidden, y.shape[2], self.layers
        net = Stack(*sizes, cell=self.cell, activation=self.activation, start=self.start, rng=rng)
        steps = self.epochs * math.ceil(len(x) / self.batch) + self.steps
        descend(net, x, y, loss, batch=self.batch, steps=steps, rng=rng)
        return net(torch.tensor(inputs, dtype=torch.float32), frozen=True).numpy()


def _labelled(real: np.ndarray, synthetic: np.ndarray) -> Pair:
    labels = np.repeat([True, False], [len(real), len(synthetic)])
    return np.concatenate([real, synthetic]), labels[:, None, None]


def discriminative_score(synthetic: np.ndarray, real: np.ndarray, seed: int, steps: int = 2000) -> float:
    """The score of Yoon et al. (2019), for windows scaled to [0, 1]: how far from one half is the accuracy of a small
    GRU that learned, on a random 80% of each kind, to tell them apart."""
    rng = np.random.default_rng(seed)
    fit, test = zip(*(np.split(rng.permutation(kind), [len(kind) * 4 // 5]) for kind in (real, synthetic)), strict=True)
    return abs(_authors_scorer(real, batch=2 * 128, steps=steps).accuracy(fit, test, seed) - 0.5)


def predictive_score(synthetic: np.ndarray, real: np.ndarray, seed: int, steps: int = 5000) -> float:
    """Their other score: the error on `real` of a small GRU that learned from `synthetic` to forecast the last feature
    from the others. A lone feature is forecast from itself."""
    inputs = max(1, real.shape[2] - 1)
    fit, test = ((windows[:, :-1, :inputs], windows[:, 1:, -1:]) for windows in (synthetic, real))
    return _authors_scorer(real, batch=128, steps=steps, activation="sigmoid").error(fit, test, seed)


def _authors_scorer(real: np.ndarray, **training: Any) -> Scorer:
    return Scorer(cell="gru", hidden=max(1, real.shape[2] // 2), layers=1, start="tensorflow", **training)
