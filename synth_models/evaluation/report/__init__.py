"""The report: one HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from synth_models.evaluation.card import GATES, VERSION, Card
from synth_models.evaluation.ranking import BASELINE, Ranking, Standing, rank
from synth_models.evaluation.report.figures import CHARTS, Curves, loss_figure

MAX_PICTURED = 12
"""Models with figures, from the top of the leaderboard. Tables list them all."""


@dataclass(frozen=True)
class Cell:
    """One model with one seed."""

    model: str
    seed: int | None = None
    state: Literal["current", "stale", "failed", "missing"] = "current"
    quick: bool = False
    error: str | None = None
    card: Card | None = None
    """Read only if the cell is current."""
    losses: Curves = field(default_factory=dict)
    lineage: Mapping[str, str] = field(default_factory=dict)


def render(
    ranking: Ranking,
    cells: Sequence[Cell],
    data: Mapping[str, Any] | None = None,
    symbols: Sequence[str] = (),
    dates: np.ndarray | None = None,
) -> str:
    """The report on a project's models. `data` describes the prices by label; `dates` are those of the holdout."""
    return _page(ranking, cells, data, symbols, dates, alone=False)


def render_card(
    card: Card,
    name: str,
    data: Mapping[str, Any] | None = None,
    symbols: Sequence[str] = (),
    dates: np.ndarray | None = None,
    lineage: Mapping[str, str] | None = None,
) -> str:
    """The report on one set of scenarios, called `name`."""
    return _page(rank({name: [card]}), [Cell(name, card=card, lineage=lineage or {})], data, symbols, dates, alone=True)


def _page(
    ranking: Ranking,
    cells: Sequence[Cell],
    data: Mapping[str, Any] | None,
    symbols: Sequence[str],
    dates: np.ndarray | None,
    alone: bool,
) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    by_model: dict[str, list[Cell]] = {standing.model: [] for standing in ranking.standings}
    for cell in sorted(cells, key=lambda cell: cell.seed or 0):
        by_model.setdefault(cell.model, []).append(cell)
    scored = {
        model: current
        for model, seeds in by_model.items()
        if (current := [cell for cell in seeds if cell.state == "current" and cell.card])
    }
    # A model is pictured by its lowest seed, which is chosen without a look at the scores.
    pictured = [seeds[0] for seeds in scored.values()][:MAX_PICTURED]

    def panels(name: str) -> list[tuple[Cell, str]]:
        able = [(cell, cell.card) for cell in pictured if cell.card and CHARTS[name].needs in cell.card.details]
        if dates is not None:
            able = [(cell, card | Card(details={"holdout_dates": dates})) for cell, card in able]
        return [(cell, _address(CHARTS[name].png(card, titled=False))) for cell, card in able]

    def shade(line: Standing, metric: str) -> str:
        return _shade(metric, line.mean[metric], [cell.card for cell in scored.get(line.model, []) if cell.card])

    pages = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": _number, "p_value": _p_value}
    return pages.get_template("report.html").render(
        ranking=ranking,
        alone=alone,
        cells=by_model,
        scored=scored,
        pictured=pictured,
        standards={cell.card.standard for seeds in scored.values() for cell in seeds if cell.card},
        states=Counter(cell.state for cell in cells),
        quick={model for model, seeds in by_model.items() if any(cell.quick for cell in seeds)},
        data=data or {},
        symbols=symbols,
        panels=panels,
        shade=shade,
        losses=[(cell, _address(loss_figure(cell.losses))) for cell in pictured if cell.losses],
        gates=GATES,
        baseline=BASELINE,
        version=VERSION,
    )


def _shade(metric: str, value: float, cards: Sequence[Card]) -> str:
    """Whether a mean over seeds is "beyond" their mean limits, "outside" their mean noise band, or neither."""
    low_is_good = metric.endswith(("tstr_ratio", "both_ratio"))
    for name, part in (("beyond", "limits"), ("outside", "bands")):
        if ranges := [ends for card in cards if (ends := getattr(card, part).get(metric))]:
            low, high = np.mean(ranges, axis=0)
            if value > high or (value < low and not low_is_good):
                return name
    return ""


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _number(value: float, style: str = ".3f") -> str:
    """With a true minus sign, and in few characters however large.

    >>> _number(-3.14159), _number(0.0123, ".1%"), _number(2.5e7)
    ('\N{MINUS SIGN}3.142', '1.2%', '2.5e+07')
    """
    return format(value, style if abs(value) < 1e4 else ".2g").replace("-", "\N{MINUS SIGN}")


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
