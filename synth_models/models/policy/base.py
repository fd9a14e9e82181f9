"""Policies. As in imitation learning, a policy maps a state, which sums up the past, to the law of the next day."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from synth_models.models.policy.arrays import Array, Weights, namespace
from synth_models.models.policy.innovations import Innovations
from synth_models.models.policy.law import Law


class Policy(ABC):
    """Computes with weights that are numpy's or torch's, and copies none of them.

    Days are [assets, batch], in standard units. States are [values, assets, batch].
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.innovations = Innovations(weights)

    @abstractmethod
    def start(self) -> Array:
        """The state of an empty history, as a batch of 1."""

    @abstractmethod
    def advance(self, state: Array, day: Array) -> Array:
        """The state after one more day, as a new array."""

    @abstractmethod
    def law(self, state: Array) -> Law:
        """The law of the day that follows each state."""

    def filter(self, rows: Array, halted: np.ndarray | None = None) -> Array:
        """The states [days + 1, values, assets] along one series [days, assets].

        A halt says nothing of volatility, so an asset keeps its state on the days that `halted` [days, assets] marks.
        """
        states = [self.start()]
        for index, day in enumerate(rows[:, :, None]):
            state = self.advance(states[-1], day)
            if halted is not None and halted[index].any():
                state[:, halted[index]] = states[-1][:, halted[index]]
            states.append(state)
        return namespace(rows).stack(states)[..., 0]

    def laws(self, state: Array, days: Array) -> Law:
        """The law of each of `days` [horizon, assets, paths] given those before it, in the order of `flatten_days`."""
        states = [state]
        for day in days[:-1]:
            states.append(self.advance(states[-1], day))
        return self.law(namespace(state).concatenate(states, -1))

    def rollout(self, state: Array, paths: int, horizon: int, rng: Any, known: dict[int, float] | None = None) -> Array:
        """Days [horizon, assets, paths], each drawn given those before it, from a batch of 1 state or of `paths`.

        `known` fixes the first day's returns of some columns.
        """
        xp = namespace(state)
        law = self.law(state)
        first_day = law.sample_given(known, paths, rng) if known else law.sample(paths, rng)
        days = [first_day]
        state = xp.broadcast_to(state, (*state.shape[:-1], paths))
        for _ in range(horizon - 1):
            state = self.advance(state, days[-1])
            days.append(self.law(state).sample(paths, rng))
        return xp.stack(days)
