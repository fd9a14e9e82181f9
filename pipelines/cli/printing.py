"""Tables and JSON on the terminal, and how a portfolio's risk and a file's scores are shown in them."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from typer import echo

from synth_models.wording import count, some

if TYPE_CHECKING:  # these load numpy, which `synth --help` does without
    from pipelines.outside import Evaluation
    from synth_models.scenarios.market import Risk
    from synth_models.scenarios.track_record import TrackRecord

ARRAY_FIELDS = ("values", "daily_fz0")
"""The parts of a `Risk` that are too large for its JSON."""


def show_json(content: dict[str, Any]) -> None:
    echo(json.dumps(content, indent=2, default=str))


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """An indented table after a blank line. The first column is aligned left, and the others right."""
    first_width, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    echo()
    for label, *cells in (header, *rows):
        aligned = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        echo("  ".join(["", label.ljust(first_width), *aligned]).rstrip())


def risk_json(risk: "Risk") -> dict[str, Any]:
    def without_arrays(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in fields if name not in ARRAY_FIELDS}

    return asdict(risk, dict_factory=without_arrays)


def show_risk(risk: "Risk") -> None:
    """VaR and ES by holding, and then the backtest if there is one."""
    var, es = risk.var, risk.es
    days = count(risk.horizon, "day")
    echo(f"\nLoss over {days} at {risk.level * 100:g}%, as a share of capital, from {risk.paths:,} paths:")
    rows = [
        (name, f"{weight:.1%}", f"{var.contributions[name]:.3%}", f"{es.contributions[name]:.3%}")
        for name, weight in risk.weights.items()
    ]
    rows.append(("portfolio", f"{sum(risk.weights.values()):.1%}", f"{var.value:.3%}", f"{es.value:.3%}"))
    rows.append(("Monte Carlo error", "", f"{var.error:.3%}", f"{es.error:.3%}"))
    show_table(("", "weight", "VaR", "ES"), rows)
    if risk.backtest:
        _show_track_record(risk.backtest)


def _show_track_record(record: "TrackRecord") -> None:
    from synth_models.evaluation.ranking import BASELINE, SIGNIFICANCE

    echo(f"\nBacktest of this portfolio's 1-day forecasts, {record.start} to {record.end}, by fits on earlier days:")
    rows = []
    for name, test in record.tests.items():
        counts = [f"{test.days:,}", f"{test.breaches:,}", f"{test.expected:.1f}"]
        scores = [f"{value:.3f}" for value in (test.kupiec_p, test.christoffersen_p, test.es_test_p, test.fz0)]
        rows.append((name, *counts, *scores))
    show_table(("", "days", "breaches", "expected", "Kupiec p", "clustering p", "ES test p", "FZ0"), rows)

    comparison = record.against_baseline
    if comparison:
        verdict = "not told apart from"
        if comparison.p_value < SIGNIFICANCE:
            verdict = "better than" if comparison.difference < 0 else "worse than"
        model = next(iter(record.tests))
        echo(f"\nBy FZ0, lower being better, {model} is {verdict} {BASELINE} (p = {comparison.p_value:.3f}).")
    if BASELINE not in record.runs:
        echo(f"The project has no {BASELINE} fit on the same rows, so one was made for this backtest alone.")


def evaluation_json(result: "Evaluation") -> dict[str, Any]:
    card = result.card
    return {
        "passed": card.passed,
        "gates": card.gates,
        "reasons": card.reasons,
        "metrics": {name: value if math.isfinite(value) else None for name, value in card.metrics.items()},
        "symbols": result.symbols,
        "notes": result.notes,
        "report": result.report,
    }


def show_evaluation(result: "Evaluation") -> None:
    """What was scored, the headline scores beside their noise, and each gate."""
    from synth_models.evaluation.card import GATES, HEADLINE

    card = result.card
    paths, days, _ = result.shape
    echo(f"{paths:,} paths x {days:,} days of {some(result.symbols)}.")
    echo(f"Training: {result.data.train}. Holdout: {result.data.holdout}.")
    for note in result.notes:
        echo(note)

    noise = {name: f"{low:.3f} to {high:.3f}" for name, (low, high) in card.bands.items()}
    scored = [name for name in HEADLINE if name in card.metrics]  # one-day paths have no dynamics
    rows = [(HEADLINE[name], f"{card.metrics[name]:.4f}", noise.get(name, "")) for name in scored]
    show_table(("score", "value", "noise"), rows)

    echo()
    for gate, fault in GATES.items():
        verdict = "pass" if card.gates[gate] else f"FAIL, {fault}: {card.reasons[gate]}"
        echo(f"  {gate:<15}{verdict}")
    echo(f"\nPasses {sum(card.gates.values())} of {len(GATES)} gates. Report: {result.report}")
