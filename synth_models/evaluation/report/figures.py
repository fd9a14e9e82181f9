"""Figures as PNG bytes. A card's figures are drawn from the card alone, so a stored card can be drawn again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from synth_models.evaluation.card import Card
from synth_models.evaluation.fidelity.facts import FAN_LEVELS, TAIL_LEVELS
from synth_models.evaluation.report.canvas import (
    ALARM,
    CONTRAST,
    FAINT,
    LINES,
    MUTED,
    NOISE,
    REAL,
    SHADES,
    SYNTHETIC,
    label_axes,
    new_figure,
    plain_text,
    thinned,
    to_png,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curves = Mapping[str, tuple[Sequence[float], Sequence[float]]]
"""Losses named `phase/loss`, each with its steps and its values."""

MAX_PHASES = 6
"""Panels of a figure of losses: two rows."""
LOG_SCALE_RANGE = 30
"""Positive losses that span more than this factor get a logarithmic axis."""
FAN_SCALE = 1.8
"""A portfolio's fan stands alone, so it is larger than a panel of the report."""
MANY_PAIRS = 200
"""From this many pairs of assets, their dots are drawn smaller."""


@dataclass(frozen=True)
class Chart:
    """One figure of a card."""

    title: str
    needs: str
    """The detail without which a card cannot show it."""
    draw: Callable[["Axes", Card], None]

    def png(self, card: Card, titled: bool = True) -> bytes:
        """The figure of this card."""
        figure, (axes,) = new_figure([self.title if titled else ""])
        self.draw(axes, card)
        return to_png(figure)


def card_figures(card: Card) -> dict[str, bytes]:
    """Every figure that a card, or one section of it, can show, by name."""
    return {name: chart.png(card) for name, chart in CHARTS.items() if chart.needs in card.details}


def loss_figure(curves: Curves) -> bytes:
    """The training losses, with one panel for each phase."""
    phases: dict[str, dict[str, tuple[Sequence[float], Sequence[float]]]] = {}
    for name, curve in curves.items():
        phase, _, loss = name.rpartition("/")
        phases.setdefault(phase or "training", {})[loss] = curve
    figure, panels = new_figure(list(phases)[:MAX_PHASES] or ["no losses were logged"])
    for axes, losses in zip(panels, phases.values(), strict=False):
        _losses(axes, losses)
    return to_png(figure)


def fan_figure(values: np.ndarray, title: str, marks: Mapping[str, float]) -> bytes:
    """A fan chart of a portfolio's value.

    Args:
        values: The value along each path [paths, days + 1], from today on.
        title: Shown above it.
        marks: Up to two values to mark on the last day, such as the VaR and the ES, by label.
    """
    figure, (axes,) = new_figure([title], scale=FAN_SCALE)
    _fan(axes, np.quantile(values, FAN_LEVELS, axis=0), named=True)
    axes.axhline(np.median(values[:, 0]), color=REAL, lw=0.6)
    for (label, value), marker in zip(marks.items(), "ov", strict=False):
        axes.plot(values.shape[1] - 1, value, marker, color=ALARM, ms=5, label=label, clip_on=False, zorder=3)
    label_axes(axes, "trading days ahead", "value")
    return to_png(figure)


def _losses(axes: "Axes", losses: Curves) -> None:
    axes.set_prop_cycle(color=LINES)
    for loss, (steps, values) in losses.items():
        axes.plot(thinned(steps), thinned(values), lw=1, marker=_marker(len(steps)), label=plain_text(loss))
    heights = np.concatenate([values for _, values in losses.values()])
    if len(heights) and 0 < LOG_SCALE_RANGE * heights.min() < heights.max() < np.inf:
        axes.set_yscale("log")
        axes.minorticks_off()
    label_axes(axes, "step", "loss")


def _fan(axes: "Axes", quantiles: np.ndarray, named: bool = False) -> None:
    """Shade between the quantiles [FAN_LEVELS, days]. If `named`, the legend gives their levels."""
    days = np.arange(quantiles.shape[1])
    middle = len(FAN_LEVELS) // 2
    for lower, shade in enumerate(SHADES):
        upper = -1 - lower
        label = f"{FAN_LEVELS[lower]:.0%} to {FAN_LEVELS[upper]:.0%}" if named else None
        axes.fill_between(days, quantiles[lower], quantiles[upper], color=shade, lw=0, label=label)
    axes.plot(days, quantiles[middle], color=SYNTHETIC, lw=1.2, label="median" if named else "synthetic")
    axes.locator_params(axis="x", integer=True)
    axes.margins(x=0)


def _book_fan(axes: "Axes", card: Card) -> None:
    real, synthetic = _sides(card, "fan")
    from_day_zero = [(0, 0), (1, 0)]
    _fan(axes, 100 * np.pad(synthetic, from_day_zero))
    lines = axes.plot(100 * np.pad(real, from_day_zero).T, color=REAL, lw=0.7)
    lines[0].set_label("real")
    label_axes(axes, "day", "cumulative log return, %")


def _against_noise(axes: "Axes", card: Card, fact: str, x: np.ndarray, part: slice = np.s_[:]) -> None:
    """Part of a real and a synthetic curve, over the band of the real one."""
    real, synthetic = _sides(card, fact)
    axes.fill_between(x, *card.details[f"{fact}_band"][:, part], color=NOISE, lw=0, label="noise")
    axes.plot(x, real[part], color=REAL, lw=1, marker=_marker(len(x)), label="real")
    axes.plot(x, synthetic[part], color=SYNTHETIC, lw=1.4, marker="o", ms=2.2, label="synthetic")


def _tails(axes: "Axes", card: Card) -> None:
    rarity = -np.log10(TAIL_LEVELS)
    count = len(TAIL_LEVELS)
    _against_noise(axes, card, "tails", rarity, np.s_[:count])  # losses
    _against_noise(axes, card, "tails", rarity, np.s_[: count - 1 : -1])  # gains, from the rarest
    axes.set_xticks([1, 2, 3], ["10", "100", "1,000"])
    label_axes(axes, "seen once in this many days", "standard deviations")


def _lags(axes: "Axes", card: Card, *, fact: str, label: str) -> None:
    lags = np.arange(len(card.details[f"real_{fact}"])) + 1
    _against_noise(axes, card, fact, lags)
    axes.axhline(0, color=MUTED, lw=0.5)
    axes.locator_params(axis="x", integer=True)
    label_axes(axes, "lag, days", label)


def _correlation(axes: "Axes", card: Card) -> None:
    real, synthetic = _sides(card, "correlation")
    if len(real) == 1:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "One asset has no correlations", ha="center", fontsize=8, color=MUTED)
        return
    pairs = np.triu_indices(len(real), 1)
    x = thinned(real[pairs])
    y = thinned(synthetic[pairs])
    ends = [min(x.min(), y.min(), 0), max(x.max(), y.max()) + 0.05]
    axes.plot(ends, ends, color=REAL, lw=0.7, label="equal")
    size = 4 if len(x) < MANY_PAIRS else 2
    axes.plot(x, y, "o", color=SYNTHETIC, ms=size, mew=0, alpha=0.7, label="a pair of assets")
    label_axes(axes, "real correlation", "synthetic correlation")


def _projection(axes: "Axes", card: Card, *, plane: str, label: str) -> None:
    real, synthetic = _sides(card, plane)
    axes.plot(*real.T, "o", color=CONTRAST, ms=2.4, mew=0, alpha=0.5, label="real")
    axes.plot(*synthetic.T, "o", color=SYNTHETIC, ms=2.4, mew=0, alpha=0.5, label="synthetic")
    label_axes(axes, f"{label} 1", f"{label} 2")


def _breaches(axes: "Axes", card: Card) -> None:
    """The equal-weight book, which is the first, against its 99% VaR, which is the first level."""
    returns = 100 * card.details["book_returns"][:, 0]
    var = 100 * card.details["book_var"][0, :, 0]
    breached = returns < var
    dates = card.details.get("holdout_dates")
    days = np.arange(len(returns)) if dates is None else dates
    axes.plot(days, returns, color=FAINT, lw=0.4)
    axes.plot(days, var, color=SYNTHETIC, lw=0.8, label="99% VaR")
    count = f"breaches: {breached.sum()}, expected {len(days) / 100:.1f}"
    axes.plot(days[breached], returns[breached], "o", color=ALARM, ms=2.8, mew=0, label=count)
    axes.margins(x=0.01)
    if dates is not None:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ticks = AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks, show_offset=False))
    label = "day of the holdout"
    if card.standard:
        fewest, most = _allowed_breaches(card, len(days))
        label = f"day; the {card.standard} standard allows {fewest} to {most}"
    label_axes(axes, label, "log return, %")


def _allowed_breaches(card: Card, days: int) -> tuple[int, int]:
    """The least and the greatest count of the book's 99% breaches that `coverage` passes."""
    low, high = card.limits["breaches_99_1d_long_only"]
    rates = np.arange(days + 1) / days
    allowed = np.flatnonzero((low <= rates) & (rates <= high))
    return allowed[0], allowed[-1]


def _pit(axes: "Axes", card: Card) -> None:
    density = card.details["pit_histogram"]
    axes.stairs(density, np.linspace(0, 1, len(density) + 1), fill=True, color=SHADES[-1], label="outcomes")
    axes.axhline(1, color=REAL, lw=0.8, label="a correct forecast")
    axes.set(xlim=(0, 1), ylim=(0, max(2, 1.2 * density.max())))
    label_axes(axes, "rank of the outcome in its forecast", "density")


def _nearness(axes: "Axes", card: Card) -> None:
    real, synthetic = _sides(card, "nearness")
    shares = np.linspace(0, 100, len(real))
    axes.plot(real, shares, color=REAL, lw=1, label="holdout")
    axes.plot(synthetic, shares, color=SYNTHETIC, lw=1.4, label="synthetic")
    axes.set_xlim(-0.03, 1.03)
    label_axes(axes, "nearest over second nearest distance", "% of days")


def _tstr(axes: "Axes", card: Card) -> None:
    names = [name for name in card.metrics if name.endswith("_tstr_ratio")]
    places = np.arange(len(names))
    low, high = np.transpose([card.bands[name] for name in names])
    axes.bar(places, high - low, width=0.3, bottom=low, color=NOISE, label="noise")
    axes.use_sticky_edges = False
    axes.plot(places, [card.metrics[name] for name in names], "o", color=SYNTHETIC, ms=4, label="synthetic")
    axes.axhline(1, color=REAL, lw=0.7)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set_xticks(places, [name.removesuffix("_tstr_ratio").replace("step", "day ") for name in names])
    axes.margins(x=0.15)
    label_axes(axes, "what is forecast", "error over that of real data")


CHARTS = {
    "fan": Chart("The equal-weight book", "real_fan", _book_fan),
    "tails": Chart("Tails of daily returns", "real_tails", _tails),
    "acf": Chart("Autocorrelation of returns", "real_acf", partial(_lags, fact="acf", label="autocorrelation")),
    "abs_acf": Chart(
        "Autocorrelation of absolute returns", "real_abs_acf", partial(_lags, fact="abs_acf", label="autocorrelation")
    ),
    "leverage": Chart(
        "A return and the size of later ones", "real_leverage", partial(_lags, fact="leverage", label="correlation")
    ),
    "correlation": Chart("Correlations", "real_correlation", _correlation),
    "pca": Chart("PCA of window means", "real_pca", partial(_projection, plane="pca", label="component")),
    "tsne": Chart("t-SNE of window means", "real_tsne", partial(_projection, plane="tsne", label="dimension")),
    "tstr": Chart("Train on synthetic, test on real", "volatility_errors", _tstr),
    "nearness": Chart("Nearness to the training days", "real_nearness", _nearness),
    "breaches": Chart("VaR of the equal-weight book", "book_var", _breaches),
    "pit": Chart("Probability integral transform", "pit_histogram", _pit),
}


def _sides(card: Card, fact: str) -> tuple[np.ndarray, np.ndarray]:
    """The real and the synthetic detail of that name."""
    return card.details[f"real_{fact}"], card.details[f"synthetic_{fact}"]


def _marker(points: int) -> str:
    """A line of one or two points needs dots to be seen."""
    return "." if points < 3 else ""
