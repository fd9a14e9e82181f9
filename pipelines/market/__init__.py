"""A project's model, started from one day's close: what `synth sample` and `synth risk` draw from."""

import math
import warnings
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.lineage import Chain, describe_code, describe_fit
from pipelines.market import serving
from pipelines.market.portfolio_risk import Risk, portfolio_risk
from pipelines.project.folder import Project
from pipelines.project.provenance import versions
from pipelines.tracking.weights import load_model
from synth_models.data.sources import would_read
from synth_models.errors import SynthError
from synth_models.models.stepwise import Stepwise
from synth_models.scenarios.amounts import Amounts, read_shock

if TYPE_CHECKING:
    import polars as pl

    from synth_models.scenarios.calendars import Calendar

MAX_LOG_MOVE = 600  # beyond which a price is no longer a float


class Caveat(UserWarning):
    """The scenarios can be used, but are not those of a validated model, out of sample, on the latest prices."""


class Market:
    """The champion, or the cell that `model` names, from the last close on or before `as_of`.

    `volatility` multiplies every asset's volatility on the first day. `shock` fixes some assets' first-day moves, as
    simple returns: `{"GE": -0.2}` or `"GE=-20%"`. `calendar` is an exchange's code, or "weekdays".
    """

    def __init__(
        self,
        project: str | Path | None = None,
        *,
        model: str | None = None,
        as_of: date | str | None = None,
        volatility: float = 1.0,
        shock: Amounts | None = None,
        calendar: str | None = None,
    ) -> None:
        self.project = Project.open(project)
        choice = serving.choose(self.project, model)
        self.model = load_model(self.project, choice.fit)
        self.symbols = self.model.symbols or ()
        self.data, caveats = serving.latest_data(self.project, choice.fit, self.symbols)
        real = self.project.store.returns(self.data.train, self.data.holdout)
        self.history = serving.history(serving.columns(real, self.symbols), as_of)
        self.day: date = self.history.dates[-1].item()
        self.choice = choice.starting(self.day)
        if self.choice.fit != choice.fit:
            self.model = load_model(self.project, self.choice.fit)
        self.conditional = isinstance(self.model, Stepwise)
        self.as_of, self.volatility, self._calendar = as_of, volatility, calendar
        self.shock = {} if shock is None else read_shock(shock, self.symbols)
        self.stressed, self.in_sample = bool(self.shock or volatility != 1), self.choice.trained_to > self.day
        self.caveats = self.choice.caveats + caveats
        if not self.conditional:
            if as_of is not None:
                raise self.model.refusal("start from a past date")
            self.caveats.append(
                f"{self.choice.name} cannot continue a history: its paths are unconditional, and take nothing from "
                "the latest days but the last close."
            )
        for caveat in self.caveats:
            warnings.warn(caveat, Caveat, stacklevel=2)

    def __repr__(self) -> str:
        choice, asked = self.choice, self.as_of and str(self.day) not in str(self.as_of)
        stress = [f"{name} {move * 100:+.4g}%" for name, move in self.shock.items()]
        stress += [f"volatility x {self.volatility:g}"] * (self.volatility != 1)
        lines = [
            f"Model: {choice.name} ({choice.role}), trained on days up to {choice.trained_to}.",
            f"Start: the close of {self.day}{f', the last on or before {self.as_of}' * bool(asked)}.",
        ]
        lines += [f"Stress on the first day: {', '.join(stress)}."] * bool(stress)
        return "\n".join(lines + [f"Caveat: {caveat}" for caveat in self.caveats])

    @cached_property
    def closes(self) -> dict[str, float]:
        """The prices from which paths start."""
        closes = dict(self._prices.filter(timestamp=self.day).select("symbol", "adj_close").iter_rows())
        return {name: closes[name] for name in self.symbols}

    @cached_property
    def calendar(self) -> "Calendar":
        from synth_models.scenarios.calendars import find_calendar

        days, priced = np.unique(self._prices["timestamp"].to_numpy(), return_counts=True)
        return find_calendar(days[priced > len(self.symbols) / 2], self._calendar)

    def dates(self, horizon: int) -> np.ndarray:
        """The trading days that follow the start."""
        return self.calendar.after(np.datetime64(self.day), horizon)

    def returns(self, paths: int, horizon: int, seed: int = 0) -> np.ndarray:
        """Daily log returns [paths, horizon, symbols]."""
        return self.model.sample(paths, horizon, **self._options(seed))

    def stream(self, paths: int, horizon: int, seed: int = 0) -> Iterator[np.ndarray]:
        """The same paths, in chunks of bounded size."""
        return map(self._finite, self.model.stream(paths, horizon, **self._options(seed)))

    def table(self, paths: int, horizon: int, seed: int = 0) -> "pl.DataFrame":
        """The same paths, with the columns path, step, date, symbol, log_return and price."""
        import polars as pl

        return pl.concat(self._tables(iter([self._finite(self.returns(paths, horizon, seed))]), self.dates(horizon)))

    def write(self, out: str | Path, paths: int, horizon: int, seed: int = 0) -> dict[str, Any]:
        """Stream that table to a .parquet or .csv file. Gives the lineage that goes with it."""
        from synth_models.scenarios.writer import check_room, write_scenarios

        chunks, dates = self.stream(paths, horizon, seed), self.dates(horizon)
        out = Path(out).expanduser()
        spare_prices(self.project, out)
        check_room(out, int(paths), int(horizon), self.symbols)
        request = {"paths": int(paths), "horizon": int(horizon), "seed": int(seed), "symbols": list(self.symbols)}
        request |= {"dates": f"{dates[0]} to {dates[-1]}", "calendar": self.calendar.describe(dates)}
        write_scenarios(out, self._tables(chunks, dates), chain := self.lineage(request))
        return chain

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
        """VaR and ES of a portfolio that is held for `horizon` days. `weights` are shares of capital by symbol."""
        return portfolio_risk(self, weights, horizon, level, paths, seed, backtest)

    def lineage(self, request: dict[str, Any] | None = None) -> dict[str, Any]:
        """The caveats, the start and the model, back to their source files."""
        return _lineage(self, request or {})

    @cached_property
    def _prices(self) -> "pl.DataFrame":
        prices = self.project.store.prices(self.data.prices)
        return prices.filter(prices["symbol"].is_in(self.symbols))

    def _options(self, seed: int) -> dict[str, Any]:
        shock = {name: math.log1p(move) for name, move in self.shock.items()}
        history = self.history if self.conditional else None
        return {"history": history, "volatility": self.volatility, "shock": shock, "seed": seed}

    def _tables(self, chunks: Iterator[np.ndarray], dates: np.ndarray) -> Iterator["pl.DataFrame"]:
        from synth_models.scenarios.writer import long_tables

        return long_tables(chunks, dates, self.symbols, np.array(list(self.closes.values())))

    def _finite(self, chunk: np.ndarray) -> np.ndarray:
        if not np.abs(chunk.sum(1)).max() < MAX_LOG_MOVE:
            raise SynthError(f"paths of {self.choice.name} explode within {chunk.shape[1]:,} days: ask for fewer days")
        return chunk


def spare_prices(project: Project, out: Path) -> None:
    """Refuse to write over the project's prices, or where the file would be read as prices."""
    if would_read(project.config.data, project.root, out):
        raise SynthError(f"{out.resolve()} is where the project reads its prices: write somewhere else")


def _lineage(market: Market, request: Chain) -> Chain:
    """What a file of the market's paths carries. It is read from the store, so that sampling needs no MLflow."""
    choice, store = market.choice, market.project.store
    fit = choice.fit
    start = {
        "as_of": market.as_of and str(market.as_of),
        "day": str(market.day),
        "closes": market.closes,
        "conditional": market.conditional,
        "in_sample": market.in_sample,
        "volatility": float(market.volatility),
        "shock": market.shock,
        "history_digest": market.history.digest,
        "sources": store.origin(market.data.prices)["sources"],
    }
    rows = {
        "digest": fit.fields["train_digest"],
        "start": str(choice.spans[0].start),
        "end": str(choice.trained_to),
        "days": sum(span.days for span in choice.spans),
    }
    model: Chain = {"name": choice.name, "role": choice.role, "run_id": fit.run_id}
    model |= describe_fit(fit.fit_id, fit.weights_digest, fit.fields) | describe_code(fit.code)
    model["data"] = {"train": rows | {"sources": fit.sources}}
    if choice.leaderboard_run_id:
        model |= {"validated_by": [fit.run_id for fit in choice.validated_by], "leaderboard": choice.leaderboard_run_id}
    return {"caveats": market.caveats, "scenarios": request | describe_code(versions()), "start": start, "model": model}
