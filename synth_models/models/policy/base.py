"""Policies, which give the law of the next day from a state."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from synth_models.files import Arrays
from synth_models.models.policy.arrays import Array, Weights, library
from synth_models.models.policy.law import Law, Shocks


class Policy(ABC):
    """A view of weights, numpy's or torch's. Days are [assets, batch] in standard units; states end in that batch."""

    def __init__(self, weights: Weights) -> None:
        self.weights, self.shocks = weights, Shocks(weights)

    @abstractmethod
    def start(self) -> Array:
        """The state of an empty history, as a batch of 1."""

    @abstractmethod
    def advance(self, state: Array, day: Array) -> Array:
        """The state after one more day."""

    @abstractmethod
    def law(self, state: Array) -> Law: ...

    def filter(self, rows: Array, halted: np.ndarray | None = None) -> Array:
        """The states [days + 1, ...] along one series [days, assets].

        A halt says nothing of volatility, so an asset keeps its state on the days that `halted` [days, assets] marks.
        """
        states = [self.start()]
        for index, day in enumerate(rows[:, :, None]):
            state = self.advance(states[-1], day)
            if halted is not None and halted[index].any():
                state[:, halted[index]] = states[-1][:, halted[index]]
            states.append(state)
        return library(rows).stack(states)[..., 0]

    def laws(self, state: Array, days: Array) -> Law:
        """The law of each of `days` [horizon, assets, paths] given those before it, as one batch in `flat`'s order."""
        states = [state]
        for day in days[:-1]:
            states.append(self.advance(states[-1], day))
        return self.law(library(state).concatenate(states, -1))

    def rollout(self, state: Array, paths: int, horizon: int, rng: Any, known: dict[int, float] | None = None) -> Array:
        """Days [horizon, assets, paths], each drawn given those before it. `known` fixes some assets on the first."""
        law = self.law(state)
        days = [law.sample_given(known, paths, rng) if known else law.sample(paths, rng)]
        state = library(state).broadcast_to(state, (*state.shape[:-1], paths))
        for _ in range(horizon - 1):
            state = self.advance(state, days[-1])
            days.append(self.law(state).sample(paths, rng))
        return library(state).stack(days)


def batch_last(states: np.ndarray) -> np.ndarray:
    """Some of `filter`'s states as one batch."""
    return np.moveaxis(states, 0, -1).copy()


def flat(days: Array) -> Array:
    """Days [horizon, assets, paths] as one batch [assets, horizon x paths]."""
    return days.swapaxes(0, 1).reshape(days.shape[1], -1)


def single(arrays: Arrays) -> Arrays:
    """Copies in single precision, in which policies compute."""
    return {name: np.array(array, np.float32) for name, array in arrays.items()}
