"""A project's model, started from one day's close: what `synth sample` and `synth risk` draw from."""

import warnings
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.lineage import describe_code, describe_fit
from pipelines.market import serving
from pipelines.project.folder import Project
from pipelines.project.provenance import versions
from pipelines.project.references import FitRef
from pipelines.tracking.weights import load_model
from synth_models.data.sources import would_read
from synth_models.errors import SynthError
from synth_models.evaluation.ranking import BASELINE
from synth_models.scenarios import market
from synth_models.scenarios.amounts import Amounts
from synth_models.scenarios.track_record import NoBacktest, Validation


class Caveat(UserWarning):
    """The scenarios can be used, but are not those of a validated model, out of sample, on the latest prices."""


class Market(market.Market):
    """Scenarios and risk from a project's champion, continued from a day's close, as it is or under a stress.

    `returns`, `stream`, `table` and `write` give paths; `risk` gives a portfolio's VaR and ES; `lineage` traces them.

    Args:
        project: The project's folder. By default, the one that holds the working directory.
        model: A cell's fit in place of the champion, as "garch", or "garch:7" for seed 7.
        as_of: Start from the last close on or before this day, with weights that saw no later day if there are any.
            By default, from the latest close.
        volatility: Multiplies every asset's volatility on the first day; from 0.1 to 10.
        shock: Fixes some assets' first-day simple returns, as `{"GE": -0.2}` or `"GE=-20%"`. The other assets are
            drawn given them.
        calendar: An exchange's code, such as "XLON", or "weekdays". By default, the one that fits the prices' dates.

    Attributes:
        symbols: The assets, in the order of the last axis of every array.
        day: The day of the close from which paths start.
        history: The real log returns up to that day.
        in_sample: Whether the model learned from later days.
        caveats: What a user of these scenarios should know. Each is also raised as a `Caveat` warning.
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
        latest = serving.choose(self.project, model)
        generator = load_model(self.project, latest.fit)
        symbols = generator.symbols or ()
        self.data, data_caveats = serving.latest_data(self.project, latest.fit, symbols)
        returns = self.project.store.returns(self.data.train, self.data.holdout).select(symbols)

        self.choice = latest.starting(market.start_day(returns, as_of))
        if self.choice.fit != latest.fit:
            generator = load_model(self.project, self.choice.fit)
        calibration = market.Calibration(
            name=self.choice.name,
            role=self.choice.role,
            model=generator,
            trained_to=self.choice.trained_to,
            returns=returns,
            read_prices=partial(self.project.store.prices, self.data.prices),
            caveats=(*self.choice.caveats, *data_caveats),
        )
        super().__init__(calibration, as_of=as_of, volatility=volatility, shock=shock, calendar=calendar)
        for caveat in self.caveats:
            warnings.warn(caveat, Caveat, stacklevel=2)

    def write(self, out: str | Path, paths: int, horizon: int, seed: int = 0) -> dict[str, Any]:
        """Stream `table` to the .parquet or .csv file `out`, in bounded memory. Gives the lineage that goes with it.

        It refuses to write over the project's prices, or where the file would be read as prices.
        """
        out = Path(out).expanduser()
        if would_read(self.project.config.data, self.project.root, out):
            raise SynthError(f"{out.resolve()} is where the project reads its prices: write somewhere else")
        return super().write(out, paths, horizon, seed)

    def lineage(self, request: dict[str, Any] | None = None) -> dict[str, Any]:
        """What a file of these paths carries: the caveats, the `request`, the start and the model, to their sources."""
        lineage = super().lineage(request)
        lineage["scenarios"] |= describe_code(versions())
        lineage["start"]["sources"] = self.project.store.origin(self.data.prices)["sources"]
        lineage["model"] |= _describe_choice(self.choice)
        return lineage

    def _validation(self) -> Validation:
        """The fit that was validated, which never saw the holdout, and the project's baseline on the same rows."""
        if not self.choice.validated_by:
            raise NoBacktest("the fits that validated this version were purged from MLflow")
        name, validated = self.choice.name, self.choice.validated_by[0]
        runs = {name: validated.run_id}
        baseline = None
        baseline_fit = _baseline_fit(self.project, validated)
        if name != BASELINE and baseline_fit:
            runs[BASELINE] = baseline_fit.run_id
            baseline = load_model(self.project, baseline_fit)
        store, rows = self.project.store, validated.data.train
        train = store.returns(rows) if store.holds("returns", rows.digest) else None
        return Validation(name, load_model(self.project, validated), rows.end, train, baseline, runs)


def _baseline_fit(project: Project, fit: FitRef) -> FitRef | None:
    """A fit of the baseline that learned from the same rows as `fit`, if the project has one."""
    for candidate in serving.fits(project, BASELINE).values():
        if candidate.data.train == fit.data.train:
            return candidate
    return None


def _describe_choice(choice: serving.Choice) -> dict[str, Any]:
    """The fit's run, identity, code and training rows, and the runs that validated it."""
    fit = choice.fit
    train = {
        "digest": fit.fields["train_digest"],
        "start": str(choice.spans[0].start),
        "end": str(choice.trained_to),
        "days": sum(span.days for span in choice.spans),
        "sources": fit.sources,
    }
    described: dict[str, Any] = {"run_id": fit.run_id}
    described |= describe_fit(fit.fit_id, fit.weights_digest, fit.fields)
    described |= describe_code(fit.code)
    described["data"] = {"train": train}
    if choice.leaderboard_run_id:
        described["validated_by"] = [validating.run_id for validating in choice.validated_by]
        described["leaderboard"] = choice.leaderboard_run_id
    return described
