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
from synth_models.models.policy import stale
from synth_models.models.policy.base import Policy, batch_last
from synth_models.models.policy.starts import simulated_starts
from synth_models.models.stepwise import Stepwise

BLOCK = 24_000  # assets x paths that are rolled out together, so that their state stays in the CPU's cache


class PolicyModel(Stepwise):
    """A generator that samples a policy, which sees returns in standard units whatever the scaler."""

    capabilities = Stepwise.capabilities | {Capability.SHOCK}
    view: ClassVar[type[Policy]]

    @abstractmethod
    def _learn(self, data: Sequences, monitor: Monitor) -> Arrays:
        """Weights from standard rows, with the policy's under "policy"."""

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        zero = self.scaler.transform(np.zeros((1, data.rows.shape[1])))[0]
        moves = data.rows - zero
        usual_run = stale.usual_runs(moves)
        moves = stale.without_halts(moves, stale.halts(moves, usual_run))
        bands, shares = stale.band_widths(moves), (moves == 0).mean(0)
        hidden = stale.hidden(moves, bands, shares) + zero
        weights = {"zero": zero, "bands": bands, "still_share": shares, "usual_run": usual_run}
        weights |= {"centre": hidden.mean(0), "unit": hidden.std(0)}
        with _blas().limit(limits=1):
            weights |= self._learn(replace(data, rows=_standardise(hidden, weights)), monitor)
            policy = self.view(unnest("policy", weights))
            states = _filter(policy, data.rows, weights)
            if data.stride > 1:  # separate windows have no past, so each starts from the empty state
                starts = states[:1]
            else:
                starts = simulated_starts(policy, states[:-1], secret=digest(self.seed, data.rows))
        return weights | {"starts": starts, "last": states[-1:]}

    @cached_property
    def policy(self) -> Policy:
        return self.view(unnest("policy", self.weights))

    def _standard(self, scaled: np.ndarray) -> np.ndarray:
        return _standardise(_hidden(scaled, self.weights), self.weights)

    def _filter(self, rows: np.ndarray) -> np.ndarray:
        with _blas().limit(limits=1):
            return _filter(self.policy, rows, self.weights)

    def _shocked(
        self, state: np.ndarray, known: dict[int, float], paths: int, horizon: int, rng: np.random.Generator
    ) -> np.ndarray:
        day = self._standard(np.array([[known.get(asset, 0.0) for asset in range(self.assets)]]))[0]
        return self._rollout(state, np.zeros(paths, int), horizon, rng, {asset: day[asset] for asset in known})

    def _rollout(
        self,
        states: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        rng: np.random.Generator,
        known: dict[int, float] | None = None,
    ) -> np.ndarray:
        out = np.empty((len(origins), horizon, self.assets))
        size = max(BLOCK // self.assets, 64) * (4 if horizon == 1 else 1)  # one day has no state to keep
        with _blas().limit(limits=1):
            for first in range(0, len(origins), size):
                block = origins[first : first + size]
                state = batch_last(states[block if np.ptp(block) else block[:1]])
                days = self.policy.rollout(state, len(block), horizon, rng, known)
                out[first : first + size] = days.transpose(2, 0, 1)
        out *= self.weights["unit"]
        out += self.weights["centre"]
        if not self.weights["bands"].any():
            return out
        return stale.shown(out - self.weights["zero"], self.weights["bands"]) + self.weights["zero"]


def _filter(policy: Policy, scaled: np.ndarray, weights: Arrays) -> np.ndarray:
    halted = stale.halts(scaled - weights["zero"], weights["usual_run"])
    return policy.filter(_standardise(_hidden(scaled, weights), weights), halted)


def _hidden(scaled: np.ndarray, weights: Arrays) -> np.ndarray:
    return stale.hidden(scaled - weights["zero"], weights["bands"], weights["still_share"]) + weights["zero"]


def _standardise(rows: np.ndarray, weights: Arrays) -> np.ndarray:
    return ((rows - weights["centre"]) / weights["unit"]).astype(np.float32)


@cache
def _blas() -> ThreadpoolController:
    """A policy's products are too small to gain from threads, and would round differently on each number of them."""
    return ThreadpoolController().select(user_api="blas")
