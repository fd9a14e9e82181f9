"""The risk of a portfolio that is bought and held. Log returns add over days, and simple returns over assets.

VaR, ES and contributions are losses, as shares of today's capital: a positive one is money lost.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth_models.evaluation.risk.losses import tail_count
from synth_models.models.settings import number

LEAST_TAIL = 10
"""The fewest draws beyond the VaR. With fewer, the ES and the Monte Carlo errors are mostly noise."""
MAX_LOSSES = 10**8
"""Paths x holdings, which are in memory at once: 800 MB."""
DEFAULT_VALUES = 3_000_000
"""Paths x days x assets that are drawn by default. More take longer, and lower the Monte Carlo error."""
DEFAULT_PATHS = (5_000, 100_000)
"""The range in which the default number of paths stays, however long or wide they are."""
FAN_VALUES = 2_000_000
"""Paths x days of the portfolio's value that are kept for a chart. More smooth its quantiles, and take memory."""
NEAR_VAR = 2
"""Draws within this many standard errors of the VaR count as near it. More lower the noise of the VaR's error and
contributions, and add bias."""


@dataclass(frozen=True)
class Estimate:
    """A VaR or an ES, as a share of capital that is lost."""

    value: float
    error: float
    """Its Monte Carlo standard error."""
    contributions: dict[str, float]
    """Euler's allocation: each holding's mean loss where the portfolio loses that much. They add up to the value."""


class Simulation(NamedTuple):
    var: Estimate
    es: Estimate
    values: np.ndarray
    """The portfolio's value [some paths, days + 1] along the first paths, from 1 today."""


@dataclass(frozen=True, eq=False)
class Portfolio:
    weights: Mapping[str, float]
    """Shares of capital by symbol, negative if short. The rest is cash, at no interest."""

    def profits(self, log_returns: np.ndarray, symbols: Sequence[str]) -> np.ndarray:
        """Each holding's profit w (exp(r) - 1) [..., holdings], from log returns r [..., symbols] since the start."""
        columns = [symbols.index(name) for name in self.weights]
        held = log_returns.take(columns, axis=-1)
        simple_returns = np.expm1(held, out=held)
        return simple_returns * list(self.weights.values())

    def returns(self, log_returns: np.ndarray, symbols: Sequence[str]) -> np.ndarray:
        """The portfolio's simple return [...], from log returns [..., symbols] since the start."""
        return self.profits(log_returns, symbols).sum(-1)

    def path_count(self, paths: int | None, values_per_path: int, confidence: float) -> int:
        """The checked number of paths; by default, as many whole thousands as take a moment to draw."""
        least = least_draws(confidence)
        if paths is not None:
            return number("paths", paths, int, least, MAX_LOSSES // len(self.weights))
        affordable = round(DEFAULT_VALUES // values_per_path, -3)
        return max(least, int(np.clip(affordable, *DEFAULT_PATHS)))

    def simulate(self, chunks: Iterable[np.ndarray], symbols: Sequence[str], confidence: float) -> Simulation:
        """VaR and ES at the end of paths, which come in chunks of daily log returns [some paths, days, symbols]."""
        final_profits = []
        kept_returns: list[np.ndarray] = []
        for chunk in chunks:
            final_profits.append(self.profits(chunk.sum(1), symbols))
            if sum(kept.size for kept in kept_returns) < FAN_VALUES:
                kept_returns.append(self.returns(chunk.cumsum(1), symbols))
        var, es = self.tail(-np.concatenate(final_profits), confidence)
        from_today = np.pad(np.concatenate(kept_returns), [(0, 0), (1, 0)])
        return Simulation(var, es, 1 + from_today)

    def tail(self, losses: np.ndarray, confidence: float) -> tuple[Estimate, Estimate]:
        """VaR and ES from independent draws of each holding's loss [draws, holdings], allocated by Euler's rule.

        With k = ceil((1 - confidence) draws), VaR is the k-th largest total loss, and ES the mean of the largest k.
        """
        total = losses.sum(1)
        worst_first = np.argsort(-total, kind="stable")
        in_tail = tail_count(1 - confidence, len(total))
        var = self._var(losses, total, worst_first, in_tail, confidence)
        es = self._es(losses, total, worst_first[:in_tail], confidence)
        return var, es

    def _var(
        self, losses: np.ndarray, total: np.ndarray, worst_first: np.ndarray, in_tail: int, confidence: float
    ) -> Estimate:
        """A holding's contribution is E[its loss | total = VaR], by regression on the total among the nearest draws."""
        rank = in_tail - 1
        var = total[worst_first[rank]]

        # The number of draws beyond the true VaR is binomial. Its deviation, times the loss per rank, is the error.
        rank_deviation = np.sqrt(len(total) * (1 - confidence) * confidence)
        reach = min(round(NEAR_VAR * rank_deviation), rank)
        near = worst_first[rank - reach : rank + reach + 1]
        near_total, near_losses = total[near], losses[near]
        error = np.ptp(near_total) * rank_deviation / (2 * reach)

        # The slopes add up to 1, so the fitted losses add up to the VaR. Where all totals tie, the means already do.
        mean_total, mean_losses = near_total.mean(), near_losses.mean(0)
        centred_total = near_total - mean_total
        sum_of_squares = centred_total @ centred_total
        slopes = centred_total @ (near_losses - mean_losses) / (sum_of_squares or 1)
        return self._estimate(var, error, mean_losses + slopes * (var - mean_total))

    def _es(self, losses: np.ndarray, total: np.ndarray, tail: np.ndarray, confidence: float) -> Estimate:
        """A holding's contribution is E[its loss | total >= VaR]. `tail` numbers the draws from the worst to the VaR.

        ES = VaR + E[max(total - VaR, 0)] / (1 - confidence), and its error is that of this mean.
        """
        excess = np.maximum(total - total[tail[-1]], 0)
        error = excess.std() / ((1 - confidence) * np.sqrt(len(total)))
        return self._estimate(total[tail].mean(), error, losses[tail].mean(0))

    def _estimate(self, value: float, error: float, contributions: np.ndarray) -> Estimate:
        by_symbol = dict(zip(self.weights, contributions.tolist(), strict=True))
        return Estimate(float(value), float(error), by_symbol)


def least_draws(confidence: float) -> int:
    """The fewest draws that put `LEAST_TAIL` of them beyond the VaR.

    >>> least_draws(0.975), least_draws(0.999)
    (400, 10000)
    """
    return math.ceil(round(LEAST_TAIL / (1 - confidence), 6))  # rounded, since 1 - confidence is inexact
