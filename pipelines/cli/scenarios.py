"""Commands that put a model to work, and that trace and score files of scenarios."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option, echo

from pipelines.cli.printing import evaluation_json, risk_json, show_evaluation, show_json, show_risk
from synth_models.errors import SynthError
from synth_models.wording import count

if TYPE_CHECKING:  # these load numpy, which `synth --help` does without
    from pipelines.market import Market
    from synth_models.scenarios.market import Risk

CHART_START = 100
"""The portfolio's value today, on the fan chart."""

Model = Annotated[str | None, Option(help="A cell's fit, as garch or garch:7 for seed 7.  [default: the champion]")]
AsOf = Annotated[str | None, Option(metavar="DATE", help="Start from the last close on or before this day.")]
Volatility = Annotated[float, Option(help="Multiply every asset's volatility on the first day.")]
Shock = Annotated[list[str] | None, Option(help="Fix a first-day move, as GE=-20%; may be repeated.")]
Horizon = Annotated[int, Option(help="Trading days ahead.")]
Seed = Annotated[int, Option(help="The same seed gives the same numbers.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def sample(
    out: Annotated[Path, Option(help="A .parquet or .csv file.")],
    paths: int = 1000,
    horizon: Horizon = 24,
    model: Model = None,
    as_of: AsOf = None,
    volatility: Volatility = 1.0,
    shock: Shock = None,
    calendar: Annotated[
        str | None, Option(help="An exchange, such as XLON, or weekdays.  [default: the one that fits the prices]")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write dated paths of returns and prices, from the last close on."""
    market = _open_market(shock, model=model, as_of=as_of, volatility=volatility, calendar=calendar)
    written = market.write(out, paths, horizon, seed)["scenarios"]
    echo(market)
    echo(f"Dates: {written['dates']}, by the calendar {written['calendar']}.")
    echo(f"Wrote {count(paths, 'path')} x {count(horizon, 'day')} x {count(len(market.symbols), 'asset')} to {out}.")


def risk(
    weights: Annotated[list[str], Option(help="Shares of capital, as GE=0.6,KO=0.4 or GE=130%,KO=-30%; or equal.")],
    horizon: Horizon = 10,
    level: Annotated[str, Option(help="The confidence level of VaR and ES.")] = "97.5%",
    paths: Annotated[int | None, Option(help="[default: 5,000 to 100,000, by horizon and assets]")] = None,
    model: Model = None,
    as_of: AsOf = None,
    volatility: Volatility = 1.0,
    shock: Shock = None,
    seed: Seed = 0,
    backtest: Annotated[bool, Option(help="Walk the portfolio through the days after training.")] = True,
    chart: Annotated[Path | None, Option(help="Where the fan chart goes.  [default: reports/risk.png]")] = None,
    as_json: Json = False,
) -> None:
    """Give a portfolio's VaR and ES, where they come from, and the model's record on it."""
    if chart and chart.suffix.lower() != ".png":
        raise SynthError(f"--chart must end in .png, not {chart.name}")
    market = _open_market(shock, model=model, as_of=as_of, volatility=volatility)
    result = market.risk(", ".join(weights), horizon, level=level, paths=paths, seed=seed, backtest=backtest)
    notes = list(result.notes)
    try:
        chart = _write_chart(market, result, chart or market.project.report.with_name("risk.png"))
    except OSError as error:
        if chart:
            raise
        notes.append(f"No fan chart, since the project cannot be written ({error.strerror}): --chart names a place.")
    if as_json:
        show_json(risk_json(result) | {"notes": notes, "chart": chart} | market.lineage())
        return
    echo(market)
    for note in notes:
        echo(note)
    show_risk(result)
    if chart:
        echo(f"\nFan chart: {chart}")


def evaluate(
    file: Annotated[Path, typer.Argument(help="A long or wide table, as Parquet or CSV, or a .npy array.")],
    values: Annotated[str | None, Option(help="log_return, simple_return or price, if the file does not say.")] = None,
    symbols: Annotated[str | None, Option(help="An array's assets in order, separated by commas.")] = None,
    networks: Annotated[bool, Option("--networks", help="Add the slow recurrent scores, PCA and t-SNE.")] = False,
    out: Annotated[Path | None, Option(help="Where the report goes.  [default: reports/FILE.html]")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Score scenarios made elsewhere against the project's prices."""
    from pipelines import outside

    names = symbols.split(",") if symbols else None
    result = outside.evaluate(file, values=values, symbols=names, out=out, seed=seed, networks=networks)
    if as_json:
        show_json(evaluation_json(result))
    else:
        show_evaluation(result)


def lineage(
    target: Annotated[str, typer.Argument(metavar="RUN_ID|FILE", help="An MLflow run, or a file from `synth sample`.")],
    as_json: Json = False,
) -> None:
    """Trace a file or a run back to its source files, digests, settings, seed and code."""
    from pipelines.lineage import outline, trace

    chain = trace(target)
    if as_json:
        show_json(chain)
    else:
        echo("\n".join(outline(chain)))


def _open_market(shock: list[str] | None, **options: Any) -> "Market":
    from pipelines.market import Caveat, Market

    with warnings.catch_warnings(action="ignore", category=Caveat):  # the market prints them with itself
        return Market(shock=", ".join(shock) if shock else None, **options)


def _write_chart(market: "Market", risk: "Risk", path: Path) -> Path:
    """Draw the fan of the portfolio's value, with the VaR and the ES marked."""
    from synth_models.evaluation.report.figures import fan_figure
    from synth_models.files import atomic

    title = f"The portfolio from {CHART_START} on {market.day}, under {market.calibration.name}"
    if market.stress:
        title += ", stressed"
    if market.in_sample:
        title += " (in sample)"
    marks = {}
    for name, loss in (("VaR", risk.var.value), ("ES", risk.es.value)):
        marks[f"{risk.level * 100:g}% {name}, {loss:.1%}"] = CHART_START * (1 - loss)
    with atomic(path) as scratch:
        scratch.write_bytes(fan_figure(CHART_START * risk.values, title, marks))
    return path
