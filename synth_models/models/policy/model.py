"""The rollout and conditioning that the generators with a policy share."""

from abc import abstractmethod
from dataclasses import replace
from functools import cache, cached_property
from typing import ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from synth_models.data.sequences import Sequences
from synth_models.digests import digest
from synth_models.files import Arrays, unnest
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.policy.arrays import batch_last
from synth_models.models.policy.base import Policy
from synth_models.models.policy.standardise import Standardiser, fit_standardiser
from synth_models.models.policy.starts import simulated_starts
from synth_models.models.stepwise import Stepwise, transform_some
from synth_models.models.weights import read_record

# Paths are rolled out in blocks. Other sizes would give other paths from the same seed.
BLOCK_CELLS = 24_000  # assets x paths, so that their state stays in the CPU's cache
LEAST_BLOCK = 64  # paths, so that a wide panel still multiplies matrices and not vectors
ONE_DAY_BLOCKS = 4  # are drawn together at a horizon of one day, which has no state to keep


class PolicyModel(Stepwise):
    """A generator that samples a policy, which sees returns in standard units whatever the scaler.

    A subclass names its `policy_class` and writes `_train_policy`.
    """

    capabilities = Stepwise.capabilities | {Capability.SHOCK}
    policy_class: ClassVar[type[Policy]]

    @abstractmethod
    def _train_policy(self, data: Sequences, monitor: Monitor) -> Arrays:
        """Weights from standard rows, with the policy's under "policy"."""

    @cached_property
    def policy(self) -> Policy:
        return self.policy_class(unnest("policy", self.weights))

    @property
    def standardiser(self) -> Standardiser:
        return read_record(Standardiser, self.weights)

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        zero = self.scaler.transform(np.zeros((1, data.rows.shape[1])))[0]
        standardiser, standard_rows = fit_standardiser(data.rows, zero)
        with _blas().limit(limits=1):
            learned = self._train_policy(replace(data, rows=standard_rows), monitor)
            policy = self.policy_class(unnest("policy", learned))
            states = policy.filter(standardiser.transform(data.rows), standardiser.halts(data.rows))
            if data.stride > 1:  # separate windows have no past, so each starts from the empty state
                starts = states[:1]
            else:
                starts = simulated_starts(policy, states[:-1], secret=digest(self.seed, data.rows))
        return standardiser._asdict() | learned | {"starts": starts, "last": states[-1:]}

    def _filter(self, rows: np.ndarray) -> np.ndarray:
        with _blas().limit(limits=1):
            return self.policy.filter(self.standardiser.transform(rows), self.standardiser.halts(rows))

    def _rollout_given(
        self, state: np.ndarray, known: dict[int, float], paths: int, horizon: int, rng: np.random.Generator
    ) -> np.ndarray:
        standard = transform_some(self.standardiser.transform, known, self.assets)
        return self._rollout(state, np.zeros(paths, int), horizon, rng, standard)

    def _rollout(
        self,
        states: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        rng: np.random.Generator,
        known: dict[int, float] | None = None,
    ) -> np.ndarray:
        """`known` fixes the first day's returns of some columns, in standard units."""
        block_size = max(BLOCK_CELLS // self.assets, LEAST_BLOCK)
        if horizon == 1:
            block_size *= ONE_DAY_BLOCKS
        drawn = np.empty((len(origins), horizon, self.assets))
        with _blas().limit(limits=1):
            for first in range(0, len(origins), block_size):
                block = origins[first : first + block_size]
                one_origin = np.ptp(block) == 0  # then the first day's law is computed once
                state = batch_last(states[block[:1] if one_origin else block])
                days = self.policy.rollout(state, len(block), horizon, rng, known)
                drawn[first : first + block_size] = days.transpose(2, 0, 1)
        return self.standardiser.inverse(drawn)


@cache
def _blas() -> ThreadpoolController:
    """A policy's products are too small to gain from threads, and would round differently on each number of them."""
    return ThreadpoolController().select(user_api="blas")
