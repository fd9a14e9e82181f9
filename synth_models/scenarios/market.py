"""A fitted model, started from one day's close: its paths, their dates and prices, and the risk of a portfolio.

polars and the exchange calendars are imported on first use, since a VaR needs neither.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from synth_models.data.returns import Returns
from synth_models.errors import SynthError
from synth_models.models.base import MAX_HORIZON, Generator
from synth_models.models.capabilities import Capability
from synth_models.models.settings import number
from synth_models.models.stress import Stress
from synth_models.scenarios.amounts import Amounts, read_level, read_shock, read_weights
from synth_models.scenarios.portfolio import Estimate, Portfolio
from synth_models.scenarios.track_record import NoBacktest, TrackRecord, Validation, track_record

if TYPE_CHECKING:
    import polars as pl

    from synth_models.scenarios.calendars import Calendar

MAX_LOG_MOVE = 600
"""The largest log return over a whole path. Not far beyond it, a price overflows a float."""


@dataclass(frozen=True)
class Calibration:
    """A fitted model and its market's real data: all that stays the same from one start or stress to another."""

    name: str
    role: str
    """What the fit is to its user, such as "the champion, version 3"."""
    model: Generator
    trained_to: date
    """The last day that the model learned from."""
    returns: Returns
    """The real log returns of the model's symbols, in its order, up to the latest close."""
    read_prices: Callable[[], "pl.DataFrame"]
    """Gives the closes behind them, with the columns timestamp, symbol and adj_close. It is called on first need."""
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Risk:
    """A portfolio's VaR and ES over `horizon` days at the confidence `level`, from `paths` paths."""

    weights: dict[str, float]
    horizon: int
    level: float
    paths: int
    seed: int
    var: Estimate
    es: Estimate
    backtest: TrackRecord | None
    notes: list[str]
    """How the weights were read, and why there is no backtest."""
    values: np.ndarray = field(repr=False)
    """The portfolio's value [some paths, horizon + 1], from 1 today."""


class Market:
    """Scenarios that continue a real history, as it is or under a stress on their first day.

    Args:
        calibration: The fitted model, with the real returns and prices.
        as_of: Start from the last close on or before this day. By default, from the latest close.
        volatility: Multiplies every asset's volatility on the first day; from 0.1 to 10.
        shock: Fixes some assets' first-day simple returns, as `{"GE": -0.2}` or `"GE=-20%"`. The other assets are
            drawn given them.
        calendar: An exchange's code, such as "XLON", or "weekdays". By default, the one that fits the prices' dates.

    Attributes:
        symbols: The assets, in the order of the last axis of every array.
        day: The day of the close from which paths start.
        history: The real log returns up to that day.
        in_sample: Whether the model learned from later days.
        conditional: Whether the model can continue a history. If not, paths take only the closes from the start.
        caveats: What a user of these scenarios should know, in sentences.
    """

    def __init__(
        self,
        calibration: Calibration,
        *,
        as_of: date | str | None = None,
        volatility: float = 1.0,
        shock: Amounts | None = None,
        calendar: str | None = None,
    ) -> None:
        self.calibration = calibration
        self.model = calibration.model
        self.symbols = calibration.returns.symbols

        self.as_of = as_of
        self.day = start_day(calibration.returns, as_of)
        self.history = calibration.returns[calibration.returns.dates <= np.datetime64(self.day)]
        self.in_sample = calibration.trained_to > self.day
        self._calendar_name = calendar

        self.shock = {} if shock is None else read_shock(shock, self.symbols)
        self.stress = Stress(volatility, {name: math.log1p(move) for name, move in self.shock.items()})

        if as_of is not None:
            self.model.require(Capability.HISTORY, "start from a past date")
        self.conditional = self.model.can(Capability.HISTORY)
        self.caveats = list(calibration.caveats)
        if not self.conditional:
            self.caveats.append(
                f"{calibration.name} cannot continue a history: its paths are unconditional, and take nothing from "
                "the latest days but the last close."
            )

    def __repr__(self) -> str:
        fit = self.calibration
        start = f"the close of {self.day}"
        if self.as_of is not None and str(self.day) not in str(self.as_of):
            start += f", the last on or before {self.as_of}"
        lines = [f"Model: {fit.name} ({fit.role}), trained on days up to {fit.trained_to}.", f"Start: {start}."]
        if self.stress:
            stresses = [f"{name} {move * 100:+.4g}%" for name, move in self.shock.items()]
            if self.stress.volatility != 1:
                stresses.append(f"volatility x {self.stress.volatility:g}")
            lines.append(f"Stress on the first day: {', '.join(stresses)}.")
        lines += [f"Caveat: {caveat}" for caveat in self.caveats]
        return "\n".join(lines)

    @cached_property
    def closes(self) -> dict[str, float]:
        """The prices from which paths start, by symbol."""
        on_the_day = self._prices.filter(timestamp=self.day)
        closes = dict(on_the_day.select("symbol", "adj_close").iter_rows())
        return {name: closes[name] for name in self.symbols}

    @cached_property
    def calendar(self) -> "Calendar":
        """The calendar that dates the paths. A real day counts as a trading day if most symbols have a price."""
        from synth_models.scenarios.calendars import find_calendar

        days, symbols_priced = np.unique(self._prices["timestamp"].to_numpy(), return_counts=True)
        return find_calendar(days[symbols_priced > len(self.symbols) / 2], self._calendar_name)

    def dates(self, horizon: int) -> np.ndarray:
        """The `horizon` trading days that follow the start, as datetime64[D]."""
        return self.calendar.after(np.datetime64(self.day), horizon)

    def returns(self, paths: int, horizon: int, seed: int = 0) -> np.ndarray:
        """Daily log returns [paths, horizon, symbols] over `horizon` trading days. One seed gives the same paths."""
        return self.model.sample(paths, horizon, history=self._condition, stress=self.stress, seed=seed)

    def stream(self, paths: int, horizon: int, seed: int = 0) -> Iterator[np.ndarray]:
        """The paths of `returns`, in chunks [some paths, horizon, symbols] of bounded size."""
        chunks = self.model.stream(paths, horizon, history=self._condition, stress=self.stress, seed=seed)
        return map(self._checked, chunks)

    def table(self, paths: int, horizon: int, seed: int = 0) -> "pl.DataFrame":
        """The paths of `returns` as a polars frame, with the columns path, step, date, symbol, log_return and price."""
        import polars as pl

        returns = self._checked(self.returns(paths, horizon, seed))
        return pl.concat(self._tables(iter([returns]), self.dates(horizon)))

    def write(self, out: str | Path, paths: int, horizon: int, seed: int = 0) -> dict[str, Any]:
        """Stream `table` to the .parquet or .csv file `out`, in bounded memory. Gives the lineage that goes with it."""
        from synth_models.scenarios.writer import check_room, write_scenarios

        chunks = self.stream(paths, horizon, seed)  # first, since it checks the request
        dates = self.dates(horizon)
        out = Path(out).expanduser()
        check_room(out, int(paths), int(horizon), self.symbols)
        request = {
            "paths": int(paths),
            "horizon": int(horizon),
            "seed": int(seed),
            "symbols": list(self.symbols),
            "dates": f"{dates[0]} to {dates[-1]}",
            "calendar": self.calendar.describe(dates),
        }
        lineage = self.lineage(request)
        write_scenarios(out, self._tables(chunks, dates), lineage)
        return lineage

    def risk(
        self,
        weights: Amounts,
        horizon: int = 10,
        *,
        level: float | str = 0.975,
        paths: int | None = None,
        seed: int = 0,
        backtest: bool = True,
    ) -> Risk:
        """Value at risk and expected shortfall of a portfolio that is bought at the start and held.

        Args:
            weights: Shares of capital by symbol, negative if short: `{"GE": 0.6, "KO": 0.4}`, `"GE=60%,KO=40%"` or
                "equal". They are not rescaled: the rest is cash or borrowed, at no interest.
            horizon: Trading days for which it is held.
            level: The confidence level, from 80% to 99.9%: 0.975 or "97.5%".
            paths: By default 5,000 to 100,000, fewer as the horizon and the assets grow.
            seed: The same seed gives the paths of `returns`.
            backtest: Also test one-day forecasts for this portfolio on the days after training, beside `garch`.

        Returns:
            A `Risk`. Its `var` and `es` each have a `value`, a Monte Carlo `error` and `contributions` by holding.
            All are losses, as shares of capital.
        """
        holdings, notes = read_weights(weights, self.symbols)
        confidence = read_level(level)
        horizon = number("horizon", horizon, int, 1, MAX_HORIZON)
        portfolio = Portfolio(holdings)
        paths = portfolio.path_count(paths, horizon * len(self.symbols), confidence)
        var, es, values = portfolio.simulate(self.stream(paths, horizon, seed), self.symbols, confidence)
        record = None
        if backtest:
            try:
                record = track_record(portfolio, self._validation(), self.history, confidence)
            except NoBacktest as reason:
                notes.append(f"No backtest: {reason}.")
        return Risk(holdings, horizon, confidence, paths, seed, var, es, record, notes, values)

    def lineage(self, request: dict[str, Any] | None = None) -> dict[str, Any]:
        """What a file of these paths carries: the caveats, the `request` for them, the start and the model."""
        start = {
            "as_of": None if self.as_of is None else str(self.as_of),
            "day": str(self.day),
            "closes": self.closes,
            "conditional": self.conditional,
            "in_sample": self.in_sample,
            "volatility": self.stress.volatility,
            "shock": self.shock,
            "history_digest": self.history.digest,
        }
        model = {"name": self.calibration.name, "role": self.calibration.role}
        return {"caveats": self.caveats, "scenarios": dict(request or {}), "start": start, "model": model}

    def _validation(self) -> Validation:
        """The fit to backtest. A market that knows of one with more days out of sample gives that."""
        return Validation(self.calibration.name, self.model, cut=self.calibration.trained_to)

    @property
    def _condition(self) -> Returns | None:
        """The history for the model to continue, if it can."""
        return self.history if self.conditional else None

    @cached_property
    def _prices(self) -> "pl.DataFrame":
        prices = self.calibration.read_prices()
        return prices.filter(prices["symbol"].is_in(self.symbols))

    def _tables(self, chunks: Iterator[np.ndarray], dates: np.ndarray) -> Iterator["pl.DataFrame"]:
        from synth_models.scenarios.writer import long_tables

        return long_tables(chunks, dates, self.symbols, np.array(list(self.closes.values())))

    def _checked(self, paths: np.ndarray) -> np.ndarray:
        """The paths, unless one ends where no price can be computed."""
        largest_move = np.abs(paths.sum(1)).max()
        if np.isnan(largest_move) or largest_move >= MAX_LOG_MOVE:
            days = paths.shape[1]
            raise SynthError(f"paths of {self.calibration.name} explode within {days:,} days: ask for fewer days")
        return paths


def start_day(returns: Returns, as_of: date | str | None) -> date:
    """The last day of `returns` on or before `as_of`. The weekend after their end counts as their last day."""
    first, last = returns.dates[[0, -1]]
    if as_of is None:
        return last.item()
    day = _read_day(as_of)
    weekdays_after_end = np.busday_count(last + 1, day + 1)
    if day < first or weekdays_after_end > 0:
        side = "before" if day < first else "after"
        raise SynthError(f"--as-of {day} is {side} the data: the returns run from {first} to {last}")
    return returns.dates[returns.dates <= day][-1].item()


def _read_day(written: date | str) -> np.datetime64:
    from synth_models.data.price_files.dates import readings

    days = set(readings(str(written), counts=False).values())
    if not days:
        raise SynthError(f"--as-of {written} is no date: write YYYY-MM-DD")
    if len(days) > 1:
        raise SynthError(f"--as-of {written} can mean more than one day: write YYYY-MM-DD")
    return np.datetime64(days.pop(), "D")
