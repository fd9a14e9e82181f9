"""The risk of a portfolio that is bought and held. Log returns add over days, and simple returns over assets.

VaR, ES and contributions are losses, as shares of today's capital: a positive one is money lost.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from synth_models.errors import SynthError
from synth_models.evaluation.risk.losses import fz0, var_es
from synth_models.models.base import Generator
from synth_models.models.settings import number
from synth_models.models.stepwise import Stepwise

LEAST_TAIL = 10  # draws beyond the VaR
MAX_OUTCOMES = 10**8  # paths x holdings
SIMULATED_VALUES = 3_000_000  # paths x days x assets, unless the paths are given
BACKTEST_VALUES = 15_000_000  # draws x days x assets
FAN_VALUES = 2_000_000  # paths x days that are kept for a chart
UNCONDITIONAL_DRAWS = 100_000


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """Its Monte Carlo standard error."""
    contributions: dict[str, float]
    """Each holding's mean loss where the portfolio loses that much. They add up to the value."""


@dataclass(frozen=True)
class Backtest:
    """One-day forecasts of a portfolio's VaR and ES, against what happened."""

    days: int
    draws: int
    breaches: int
    expected: float
    kupiec_p: float
    christoffersen_p: float
    es_test_p: float
    fz0: float
    daily_fz0: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False)
class Portfolio:
    weights: Mapping[str, float]

    def profits(self, log_returns: np.ndarray, symbols: Sequence[str]) -> np.ndarray:
        """Each holding's profit [..., holdings], from the log returns [..., symbols] since it was bought."""
        held = log_returns.take([symbols.index(name) for name in self.weights], axis=-1)
        return np.expm1(held, out=held) * list(self.weights.values())

    def path_count(self, paths: int | None, values_a_path: int, level: float) -> int:
        """The checked number of paths; by default, as many as take a moment."""
        least = _least_draws(level)
        if paths is None:
            return max(least, int(np.clip(round(SIMULATED_VALUES // values_a_path, -3), 5_000, 100_000)))
        return number("paths", paths, int, least, MAX_OUTCOMES // len(self.weights))

    def simulate(
        self, chunks: Iterable[np.ndarray], symbols: Sequence[str], level: float
    ) -> tuple[Estimate, Estimate, np.ndarray]:
        """VaR and ES at the end of paths that come in chunks, and the value [paths, days + 1] along the first ones."""
        ends, values, room = [], [], FAN_VALUES
        for chunk in chunks:
            ends.append(self.profits(chunk.sum(1), symbols))
            if room > 0:
                values.append(self.profits(chunk.cumsum(1), symbols).sum(2))
                room -= values[-1].size
        var, es = self.tail(-np.concatenate(ends), level)
        return var, es, 1 + np.pad(np.concatenate(values), [(0, 0), (1, 0)])

    def tail(self, losses: np.ndarray, level: float) -> tuple[Estimate, Estimate]:
        """VaR and ES from independent draws of each holding's loss [draws, holdings], allocated by Euler's rule."""
        total, chance = losses.sum(1), 1 - level
        order = np.argsort(-total, kind="stable")
        worst = total[order]
        beyond = int(np.ceil(round(chance * len(total), 9)))
        var = worst[beyond - 1]
        # The number of draws beyond the true VaR is binomial, so two of its deviations either way span four errors.
        deviation = np.sqrt(len(total) * chance * level)
        reach = min(round(2 * deviation), beyond - 1)
        near = order[beyond - 1 - reach : beyond + reach]
        var_error = np.ptp(total[near]) * deviation / (2 * reach)
        es_error = np.maximum(total - var, 0).std() / (chance * np.sqrt(len(total)))
        # Each holding's loss near the VaR, regressed on the total. The slopes add up to 1, and so the fits to the VaR.
        centred = total[near] - total[near].mean()
        slopes = centred @ (losses[near] - losses[near].mean(0)) / (centred @ centred or 1)
        at_var = losses[near].mean(0) + slopes * (var - total[near].mean())
        return (
            self._estimate(var, var_error, at_var),
            self._estimate(worst[:beyond].mean(), es_error, losses[order[:beyond]].mean(0)),
        )

    def backtest(self, model: Generator, returns: np.ndarray, first: int, level: float, draws: int) -> Backtest:
        """Forecast each day of `returns` from row `first` on, with the weights restored daily and no refitting.

        The columns of `returns` are the model's symbols. A model that cannot condition forecasts one law every day.
        """
        from synth_models.evaluation.risk import backtests

        assert model.symbols
        outcomes, chance = self.profits(returns[first:], model.symbols).sum(1), 1 - level
        if isinstance(model, Stepwise):
            days = model.forecast(returns, range(first, len(returns)), draws, 1, model.seed)
            laws: Iterable[np.ndarray] = (np.sort(self.profits(day[:, 0], model.symbols).sum(1)) for day in days)
        else:
            chunks = model.stream(draws := UNCONDITIONAL_DRAWS, 1, seed=model.seed)
            profits = np.concatenate([self.profits(chunk[:, 0], model.symbols).sum(1) for chunk in chunks])
            laws = [np.sort(profits)] * len(outcomes)
        rows = [(*var_es(law, chance), law.searchsorted(y) / draws) for law, y in zip(laws, outcomes, strict=True)]
        var, es, pit = np.array(rows).T
        if (es >= 0).any():
            raise SynthError(f"{model.name} forecasts no loss for this portfolio, so its ES cannot be backtested")
        hits, losses = outcomes < var, fz0(outcomes, var, es, chance)
        return Backtest(
            days=len(hits),
            draws=draws,
            breaches=int(hits.sum()),
            expected=chance * len(hits),
            kupiec_p=float(backtests.kupiec(hits.sum(), len(hits), chance)),
            christoffersen_p=float(backtests.christoffersen(hits)),
            es_test_p=float(backtests.du_escanciano(pit, chance)),
            fz0=float(losses.mean()),
            daily_fz0=losses,
        )

    def _estimate(self, value: float, error: float, parts: np.ndarray) -> Estimate:
        return Estimate(float(value), float(error), dict(zip(self.weights, parts.tolist(), strict=True)))


def backtest_draws(values_a_draw: int, level: float) -> int:
    """Draws for each day's forecast: fewer as days and assets grow, down to what the level needs."""
    return max(_least_draws(level), int(np.clip(BACKTEST_VALUES // values_a_draw // 1000 * 1000, 1_000, 10_000)))


def _least_draws(level: float) -> int:
    return int(np.ceil(round(LEAST_TAIL / (1 - level), 6)))
