"""The report: one HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from synth_models.evaluation.card import GATES, VERSION, Card
from synth_models.evaluation.ranking import BASELINE, Ranking, Standing, rank
from synth_models.evaluation.report.figures import CHARTS, Chart, Curves, loss_figure

MAX_PICTURED = 12
"""Models with figures, from the top of the leaderboard. Tables list them all; more figures make a heavy page."""
LONG_NUMBER = 1e4
"""From this size a number is written with an exponent, to keep its column narrow."""
LEAST_P_VALUE = 0.001


@dataclass(frozen=True)
class Cell:
    """One model with one seed, as the report shows it."""

    model: str
    seed: int | None = None
    state: Literal["current", "stale", "failed", "missing"] = "current"
    quick: bool = False
    """Whether it was trained on a smoke-test budget."""
    error: str | None = None
    """Why it failed."""
    card: Card | None = None
    """Read only if the cell is current."""
    losses: Curves = field(default_factory=dict)
    lineage: Mapping[str, str] = field(default_factory=dict)
    """Its ids and settings, by label."""


def render(
    ranking: Ranking,
    cells: Sequence[Cell],
    data: Mapping[str, Any] | None = None,
    symbols: Sequence[str] = (),
    dates: np.ndarray | None = None,
) -> str:
    """The report on a project's models, as the text of an HTML page.

    Args:
        ranking: The leaderboard of the current cells.
        cells: Every cell of the grid, current or not.
        data, symbols, dates: As in `render_card`.
    """
    return _page(ranking, cells, data, symbols, dates, alone=False)


def render_card(
    card: Card,
    name: str,
    data: Mapping[str, Any] | None = None,
    symbols: Sequence[str] = (),
    dates: np.ndarray | None = None,
    lineage: Mapping[str, str] | None = None,
) -> str:
    """The report on one set of scenarios, as the text of an HTML page. Write it as UTF-8.

    Args:
        card: A whole card, from `sm.evaluate`.
        name: What the page calls the scenarios.
        data: Facts about the prices, by label, shown under the verdict.
        symbols: The assets' names, in column order. Without them, columns are numbered.
        dates: The holdout's dates [days], for the axis of the VaR figure. Without them, days are numbered.
        lineage: Where the scenarios came from, by label, shown at the end.
    """
    cell = Cell(name, card=card, lineage=lineage or {})
    return _page(rank({name: [card]}), [cell], data, symbols, dates, alone=True)


def _page(
    ranking: Ranking,
    cells: Sequence[Cell],
    data: Mapping[str, Any] | None,
    symbols: Sequence[str],
    dates: np.ndarray | None,
    alone: bool,
) -> str:
    """`alone` words the page for one set of scenarios, with no leaderboard."""
    by_model = _by_model(ranking, cells)
    scored = _scored(by_model)
    cards = {model: [cell.card for cell in seeds if cell.card] for model, seeds in scored.items()}
    # A model is pictured by its lowest seed, which is chosen without a look at the scores.
    pictured = [seeds[0] for seeds in scored.values()][:MAX_PICTURED]

    def panels(chart: str) -> list[tuple[Cell, str]]:
        return _panels(CHARTS[chart], pictured, dates)

    def shade(standing: Standing, metric: str) -> str:
        return _shade(metric, standing.mean[metric], cards.get(standing.model, []))

    return _render_template(
        ranking=ranking,
        alone=alone,
        cells=by_model,
        scored=scored,
        pictured=pictured,
        standards={card.standard for seeds in cards.values() for card in seeds},
        states=Counter(cell.state for cell in cells),
        quick={model for model, seeds in by_model.items() if any(cell.quick for cell in seeds)},
        data=data or {},
        symbols=symbols,
        panels=panels,
        shade=shade,
        losses=[(cell, _data_url(loss_figure(cell.losses))) for cell in pictured if cell.losses],
        gates=GATES,
        baseline=BASELINE,
        version=VERSION,
    )


def _render_template(**context: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # `synth risk` imports this package for one figure

    environment = Environment(
        loader=PackageLoader(__package__),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "p_value": _p_value}
    return environment.get_template("report.html").render(context)


def _by_model(ranking: Ranking, cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """Each model's cells from the lowest seed up. Models are in the leaderboard's order, and unscored ones last."""
    by_model: dict[str, list[Cell]] = {standing.model: [] for standing in ranking.standings}
    for cell in sorted(cells, key=lambda cell: cell.seed or 0):
        by_model.setdefault(cell.model, []).append(cell)
    return by_model


def _scored(by_model: dict[str, list[Cell]]) -> dict[str, list[Cell]]:
    """The cells with a current card, of the models that have any."""
    scored = {}
    for model, seeds in by_model.items():
        current = [cell for cell in seeds if cell.state == "current" and cell.card]
        if current:
            scored[model] = current
    return scored


def _panels(chart: Chart, cells: Sequence[Cell], dates: np.ndarray | None) -> list[tuple[Cell, str]]:
    """Each cell whose card can show the chart, with the image."""
    panels = []
    for cell in cells:
        card = cell.card
        if card is None or chart.needs not in card.details:
            continue
        if dates is not None:
            card |= Card(details={"holdout_dates": dates})
        panels.append((cell, _data_url(chart.png(card, titled=False))))
    return panels


def _shade(metric: str, value: float, cards: Sequence[Card]) -> str:
    """A CSS class: whether a mean over seeds is "beyond" their mean limits, "outside" their mean band, or neither."""
    if _leaves(metric, value, [card.limits[metric] for card in cards if metric in card.limits]):
        return "beyond"
    if _leaves(metric, value, [card.bands[metric] for card in cards if metric in card.bands]):
        return "outside"
    return ""


def _leaves(metric: str, value: float, ranges: Sequence[tuple[float, float]]) -> bool:
    """Whether a value is on a bad side of the mean of some ranges."""
    if not ranges:
        return False
    low, high = np.mean(ranges, axis=0)
    low_is_good = metric.endswith(("tstr_ratio", "both_ratio"))
    return value > high or (value < low and not low_is_good)


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _number(value: float, style: str = ".3f") -> str:
    """With a true minus sign, and in few characters however large.

    >>> _number(-3.14159), _number(0.0123, ".1%"), _number(2.5e7)
    ('\N{MINUS SIGN}3.142', '1.2%', '2.5e+07')
    """
    text = format(value, style if abs(value) < LONG_NUMBER else ".2g")
    return text.replace("-", "\N{MINUS SIGN}")


def _p_value(value: float) -> str:
    return f"<{LEAST_P_VALUE}" if value < LEAST_P_VALUE else f"{value:.3f}"
