"""Commands that put a model to work, and that trace and score files of scenarios."""

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option, echo

from synth_models.errors import SynthError
from synth_models.wording import count, some

if TYPE_CHECKING:
    from pipelines.market import Market
    from pipelines.market.portfolio_risk import Record, Risk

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
    market = _market(shock, model=model, as_of=as_of, volatility=volatility, calendar=calendar)
    written = market.write(out, paths, horizon, seed)["scenarios"]
    echo(f"{market}\nDates: {written['dates']}, by the calendar {written['calendar']}.")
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
    market = _market(shock, model=model, as_of=as_of, volatility=volatility)
    result = market.risk(", ".join(weights), horizon, level=level, paths=paths, seed=seed, backtest=backtest)
    notes = list(result.notes)
    try:
        chart = _write_chart(market, result, chart or market.project.report.with_name("risk.png"))
    except OSError as error:
        if chart:
            raise
        notes.append(f"No fan chart, since the project cannot be written ({error.strerror}): --chart names a place.")
    if as_json:
        numbers = asdict(
            result, dict_factory=lambda pairs: {k: v for k, v in pairs if k not in ("values", "daily_fz0")}
        )
        return _show_json(numbers | {"notes": notes, "chart": chart} | market.lineage())
    echo("\n".join([str(market), *notes]))
    _show_risk(result)
    if result.backtest:
        _show_record(result.backtest)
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
    from synth_models.evaluation.card import GATES, HEADLINE

    names = symbols.split(",") if symbols else None
    result = outside.evaluate(file, values=values, symbols=names, out=out, seed=seed, networks=networks)
    card = result.card
    if as_json:
        metrics = {name: value if math.isfinite(value) else None for name, value in card.metrics.items()}
        scores = {"passed": card.passed, "gates": card.gates, "reasons": card.reasons, "metrics": metrics}
        return _show_json(scores | {"symbols": result.symbols, "notes": result.notes, "report": result.report})
    echo("{:,} paths x {:,} days of {}.".format(*result.shape[:2], some(result.symbols)))
    echo("\n".join([f"Training: {result.data.train}. Holdout: {result.data.holdout}.", *result.notes]))
    bands = {name: "{:.3f} to {:.3f}".format(*band) for name, band in card.bands.items()}
    shown = [name for name in HEADLINE if name in card.metrics]  # one-day paths have no dynamics
    scored = [(HEADLINE[name], f"{card.metrics[name]:.4f}", bands.get(name, "")) for name in shown]
    show_table(("score", "value", "noise"), scored)
    echo()
    for gate, fault in GATES.items():
        echo(f"  {gate:<15}{'pass' if card.gates[gate] else f'FAIL, {fault}: {card.reasons[gate]}'}")
    echo(f"\nPasses {sum(card.gates.values())} of {len(GATES)} gates. Report: {result.report}")


def lineage(
    target: Annotated[str, typer.Argument(metavar="RUN_ID|FILE", help="An MLflow run, or a file from `synth sample`.")],
    as_json: Json = False,
) -> None:
    """Trace a file or a run back to its source files, digests, settings, seed and code."""
    from pipelines.lineage import outline, trace

    _show_json(trace(target)) if as_json else echo("\n".join(outline(trace(target))))


def _market(shock: list[str] | None, **options: Any) -> "Market":
    from pipelines.market import Caveat, Market

    with warnings.catch_warnings(action="ignore", category=Caveat):  # the market prints them with itself
        return Market(shock=", ".join(shock) if shock else None, **options)


def _write_chart(market: "Market", risk: "Risk", path: Path) -> Path:
    from synth_models.evaluation.report.figures import fan_figure
    from synth_models.files import atomic

    title = f"The portfolio from 100 on {market.day}, under {market.choice.name}"
    if market.stressed:
        title += ", stressed"
    if market.in_sample:
        title += " (in sample)"
    tail = {"VaR": risk.var.value, "ES": risk.es.value}
    marks = {f"{risk.level * 100:g}% {name}, {loss:.1%}": 100 * (1 - loss) for name, loss in tail.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(fan_figure(100 * risk.values, title, marks))
    return path


def _show_risk(risk: "Risk") -> None:
    days = count(risk.horizon, "day")
    echo(f"\nLoss over {days} at {risk.level * 100:g}%, as a share of capital, from {risk.paths:,} paths:")
    var, es = risk.var, risk.es
    rows = [(name, weight, var.contributions[name], es.contributions[name]) for name, weight in risk.weights.items()]
    rows.append(("portfolio", sum(risk.weights.values()), var.value, es.value))
    texts = [(name, f"{weight:.1%}", f"{at:.3%}", f"{beyond:.3%}") for name, weight, at, beyond in rows]
    show_table(("", "weight", "VaR", "ES"), [*texts, ("Monte Carlo error", "", f"{var.error:.3%}", f"{es.error:.3%}")])


def _show_record(record: "Record") -> None:
    echo(f"\nBacktest of this portfolio's 1-day forecasts, {record.start} to {record.end}, by fits on earlier days:")
    rows = []
    for name, test in record.tests.items():
        tests = (f"{value:.3f}" for value in (test.kupiec_p, test.christoffersen_p, test.es_test_p, test.fz0))
        rows.append((name, f"{test.days:,}", f"{test.breaches:,}", f"{test.expected:.1f}", *tests))
    show_table(("", "days", "breaches", "expected", "Kupiec p", "clustering p", "ES test p", "FZ0"), rows)
    name, baseline = next(iter(record.tests)), list(record.tests)[-1]
    if comparison := record.against_baseline:
        verdict = "better than" if comparison.difference < 0 else "worse than"
        verdict = verdict if comparison.p_value < 0.05 else "not told apart from"
        echo(f"\nBy FZ0, lower being better, {name} is {verdict} {baseline} (p = {comparison.p_value:.3f}).")
    if baseline not in record.runs:
        echo(f"The project has no {baseline} fit on the same rows, so one was made for this backtest alone.")


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    echo()
    for first, *rest in (header, *rows):
        echo("  ".join(["", first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())


def _show_json(content: dict[str, Any]) -> None:
    echo(json.dumps(content, indent=2, default=str))
