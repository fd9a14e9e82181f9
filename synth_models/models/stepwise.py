"""Generators that go one day at a time, and so can continue a history to any horizon, as it is or under stress."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import Any, Self

import numpy as np

from synth_models.data.returns import as_matrix
from synth_models.data.scalers import Scaler
from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.files import Arrays
from synth_models.models.base import Generator, Sampler, seeded_rng
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.settings import number
from synth_models.models.stress import Stress
from synth_models.models.units import UsualMoves, asset_names, check_history
from synth_models.models.weights import read_record


class History(Enum):
    FITTED = "fitted"
    """In place of a history: the returns that the model was fitted on, of which it keeps the last state."""


class Stepwise(Generator):
    """A generator with a state, which sums up the days so far and decides the law of the next.

    A subclass writes `_filter` and `_rollout`, and its `_train` gives two sets of states among the weights:
    "starts" [count, ...], which stand for the training period, and "last" [1, ...], which follows its last row.

    To offer a stress, it adds to `capabilities`: `VOLATILITY` with `_scale_volatility`, `SHOCK` with `_rollout_given`.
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

    def _rollout_given(
        self, state: np.ndarray, known: dict[int, float], paths: int, horizon: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Scaled paths from one state [1, ...], given the first day's scaled returns of some columns."""
        raise NotImplementedError

    def restore(self, weights: Arrays, scaler: Scaler, assets: int, symbols: tuple[str, ...] | None) -> Self:
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)  # it came from the old weights
        return super().restore(weights, scaler, assets, symbols)

    def fit_sequences(
        self, data: Sequences, scaler: Scaler, symbols: tuple[str, ...] | None = None, monitor: Monitor | None = None
    ) -> Self:
        super().fit_sequences(data, scaler, symbols, monitor)
        if not {"starts", "last"} <= self.weights.keys():
            raise SynthError(f"{self.name} is stepwise, so its `_train` must give the states `starts` and `last`")
        self.weights.update(UsualMoves.of(scaler.inverse(data.rows))._asdict())
        return self

    def forecast(
        self, returns: Any, origins: Iterable[int], paths: int, horizon: int | None = None, seed: int = 0
    ) -> Iterator[np.ndarray]:
        """Walk forward through `returns` without refitting, and draw the paths that follow each origin.

        Args:
            returns: daily log returns [days, assets], oldest first, as `sample` takes a history.
            origins: row numbers, from 0 to days. The paths of origin t have seen `returns[:t]` and nothing later, so
                their first day is a forecast of `returns[t]`.
            paths: how many for each origin.
            horizon: days in a path. The default is the `window` setting.
            seed: from 0 to 2**32 - 1, for the whole walk.

        Yields:
            For each origin, log returns [paths, horizon, assets].

        >>> import numpy as np, synth_models as sm
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> model = sm.create("garch").fit(returns[:400])
        >>> [days.shape for days in model.forecast(returns, [400, 450], paths=1000, horizon=1)]
        [(1000, 1, 3), (1000, 1, 3)]
        """
        days = self._checked_horizon(horizon)
        paths = self._checked_paths(paths, days)
        rng = seeded_rng(seed)
        states = self._states(returns)
        for origin in origins:
            row = number("an origin", origin, int, 0, len(states) - 1)
            yield self.scaler.inverse(self._rollout(states, np.full(paths, row), days, rng))

    def _draw(self, paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
        starts = self.weights["starts"]
        return self._rollout(starts, rng.integers(len(starts), size=paths), horizon, rng)

    def _sampler(self, history: Any, stress: Stress) -> Sampler:
        shock = stress.shock_by_column(self.symbols, self.assets)
        if history is None:
            if stress:
                raise SynthError("a stress starts from a day: pass the returns up to it as history")
            return super()._sampler(None, stress)
        for capability in stress.needs:
            self.require(capability)

        states = self.weights["last"] if history is History.FITTED else self._states(history)
        state = states[-1:].copy()
        if stress.volatility != 1:
            state = self._scale_volatility(state, stress.volatility)
        if shock:
            return self._shocked_sampler(state, shock)
        return lambda paths, horizon, rng: self.scaler.inverse(self._rollout(state, np.zeros(paths, int), horizon, rng))

    def _shocked_sampler(self, state: np.ndarray, shock: dict[int, float]) -> Sampler:
        """What draws from one state, given the first day's log returns of some columns."""
        known = transform_some(self.scaler.transform, shock, self.assets)

        def draw(paths: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
            drawn = self.scaler.inverse(self._rollout_given(state, known, paths, horizon, rng))
            drawn[:, 0, list(shock)] = list(shock.values())  # without the rounding of the way there and back
            return drawn

        return draw

    def _states(self, history: Any) -> Any:
        """The states [days + 1, ...] along a user's history."""
        return self._filter(self.scaler.transform(self._checked_history(history)))

    def _checked_history(self, history: Any) -> np.ndarray:
        """The history's columns in the order of training, once they are seen to be in its units."""
        rows, symbols = as_matrix(history, "the history's returns")
        if symbols and self.symbols:
            absent = [symbol for symbol in self.symbols if symbol not in symbols]
            if absent:
                raise SynthError(f"the history lacks {', '.join(absent)}")
            rows = rows[:, [symbols.index(symbol) for symbol in self.symbols]]
        if rows.shape[1] != self.assets:
            raise SynthError(f"the history has {rows.shape[1]} assets, and {self.name} was fitted on {self.assets}")
        check_history(rows, read_record(UsualMoves, self.weights), asset_names(self.symbols or symbols, self.assets))
        return rows


def transform_some(
    transform: Callable[[np.ndarray], np.ndarray], by_column: dict[int, float], assets: int
) -> dict[int, float]:
    """Apply a columnwise `transform` of rows [days, assets] to one day's values of some columns."""
    day = np.array([[by_column.get(column, 0.0) for column in range(assets)]])
    transformed = transform(day)[0]
    return {column: transformed[column] for column in by_column}
