"""Generators that go one day at a time, and so can continue a history to any horizon, as it is or under stress."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import Any, Self

import numpy as np

from synth_models.data.returns import as_matrix
from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.models.base import Draw, Generator
from synth_models.models.capabilities import Capability
from synth_models.models.settings import number
from synth_models.models.stress import Stress
from synth_models.models.units import check_units, usual_moves


class History(Enum):
    FITTED = "fitted"
    """In place of a history: the returns that the model was fitted on, of which it keeps the last state."""


class Stepwise(Generator):
    """A subclass writes `_filter` and `_rollout`, and its `_train` gives two sets of states among the weights:
    "starts" [count, ...], which stand for the training period, and "last" [1, ...], which follows its last row.

    To offer a stress, it adds `VOLATILITY` to `capabilities` and writes `_scale_volatility`, or `SHOCK` and `_shocked`.
    """

    capabilities = frozenset({Capability.HISTORY})

    @abstractmethod
    def _filter(self, rows: np.ndarray) -> Any:
        """The states [days + 1, ...] along scaled rows. State t has seen `rows[:t]` and nothing later."""

    @abstractmethod
    def _rollout(self, states: Any, origins: np.ndarray, horizon: int, rng: np.random.Generator) -> np.ndarray:
        """One scaled path [horizon, assets] from each of `states[origins]`."""

    def _scale_volatility(self, state: np.ndarray, factor: float) -> np.ndarray:
        """The state [1, ...] after which every asset's next day is `factor` times as volatile."""
        raise NotImplementedError

    def _shocked(
        self, state: np.ndarray, known: dict[int, float], paths: int, horizon: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Scaled paths from one state [1, ...], given the first day's scaled returns of some assets."""
        raise NotImplementedError

    def restore(self, *parts: Any, **named: Any) -> Self:
        for name in [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]:
            delattr(self, name)  # they came from the old weights
        return super().restore(*parts, **named)

    def fit_sequences(self, data: Sequences, *parts: Any, **named: Any) -> Self:
        super().fit_sequences(data, *parts, **named)
        self.weights.update(usual_moves(self.scaler.inverse(data.rows)))
        return self

    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        starts = self.weights["starts"]
        return self._rollout(starts, rng.integers(len(starts), size=paths), horizon, rng)

    def _source(self, history: Any, stress: Stress) -> Draw:
        fixed = stress.shock_by_column(self.symbols, self.assets)
        if history is None:
            if stress:
                raise SynthError("a stress starts from a day: pass the returns up to it as history")
            return super()._source(None, stress)
        for capability in stress.needs:
            self.require(capability)
        states = self.weights["last"] if history is History.FITTED else self._states(history)
        state = states[-1:].copy()
        if stress.volatility != 1:
            state = self._scale_volatility(state, stress.volatility)
        day = self.scaler.transform(np.array([[fixed.get(asset, 0.0) for asset in range(self.assets)]]))[0]
        known = {asset: day[asset] for asset in fixed}

        def draw(paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
            if not fixed:
                return self.scaler.inverse(self._rollout(state, np.zeros(paths, int), horizon, rng))
            drawn = self.scaler.inverse(self._shocked(state, known, paths, horizon, rng))
            drawn[:, 0, list(fixed)] = list(fixed.values())  # without the rounding of the way there and back
            return drawn

        return draw

    def forecast(
        self, returns: Any, origins: Iterable[int], paths: int, horizon: int | None = None, seed: int = 0
    ) -> Iterator[np.ndarray]:
        """For each origin t, the paths that follow `returns[:t]`: a walk through time, without refitting."""
        horizon, rng = self._request(paths, horizon, seed)
        states = self._states(returns)
        for origin in origins:
            start = np.full(paths, number("an origin", origin, int, 0, len(states) - 1))
            yield self.scaler.inverse(self._rollout(states, start, horizon, rng))

    def _states(self, history: Any) -> Any:
        return self._filter(self.scaler.transform(self._history(history)))

    def _history(self, returns: Any) -> np.ndarray:
        """The history's columns in the order of training, once they are seen to be in its units."""
        rows, symbols = as_matrix(returns, "the history's returns")
        if symbols and self.symbols:
            if absent := [symbol for symbol in self.symbols if symbol not in symbols]:
                raise SynthError(f"the history lacks {', '.join(absent)}")
            rows = rows[:, [symbols.index(symbol) for symbol in self.symbols]]
        if rows.shape[1] != self.assets:
            raise SynthError(f"the history has {rows.shape[1]} assets, and {self.name} was fitted on {self.assets}")
        check_units(rows, self.weights, self.symbols or symbols)
        return rows
