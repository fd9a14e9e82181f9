"""Figures as PNG bytes. A card's figures are drawn from the card alone, so a stored card can be drawn again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from synth_models.evaluation.card import Card
from synth_models.evaluation.fidelity.facts import FAN_LEVELS, TAIL_LEVELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Curves = Mapping[str, tuple[Sequence[float], Sequence[float]]]
"""Losses named `phase/loss`, each with its steps and its values."""

REAL, SYNTHETIC, ALARM, NOISE, GRID, MUTED = "#1c2733", "#2274c4", "#c8372d", "#d9dee4", "#edf0f3", "#5b6877"
LINES = (SYNTHETIC, "#e08a1e", "#2e9268", ALARM, "#8258b8", MUTED, "#17a2b0", "#b5651d")
PANEL = (3.5, 2.5)
"""The size of one panel, in inches."""
DPI = 150
MAX_POINTS = 2_000
MAX_PHASES = 6


@dataclass(frozen=True)
class Chart:
    title: str
    needs: str
    """The detail without which a card cannot show it."""
    draw: Callable[["Axes", Card], None]

    def png(self, card: Card, titled: bool = True) -> bytes:
        figure, (axes,) = _canvas([self.title if titled else ""])
        self.draw(axes, card)
        return _png(figure)


def card_figures(card: Card) -> dict[str, bytes]:
    """Every figure that a card, or one section of it, can show, by name."""
    return {name: chart.png(card) for name, chart in CHARTS.items() if chart.needs in card.details}


def loss_figure(curves: Curves) -> bytes:
    """One panel for each phase of training."""
    phases: dict[str, list[tuple[str, Any, Any]]] = {}
    for name, (steps, values) in curves.items():
        phase, _, loss = name.rpartition("/")
        phases.setdefault(phase or "training", []).append((loss, steps, values))
    figure, panels = _canvas(list(phases)[:MAX_PHASES] or ["no losses were logged"])
    for axes, losses in zip(panels, phases.values(), strict=False):
        axes.set_prop_cycle(color=LINES)
        for loss, steps, values in losses:
            axes.plot(_thin(steps), _thin(values), lw=1, marker="." * (len(steps) < 3), label=_plain(loss))
        heights = np.concatenate([values for _, _, values in losses])
        if len(heights) and 0 < 30 * heights.min() < heights.max() < np.inf:
            axes.set_yscale("log")
            axes.minorticks_off()
        _finish(axes, "step", "loss")
    return _png(figure)


def fan_figure(values: np.ndarray, title: str, marks: Mapping[str, float]) -> bytes:
    """The quantiles of a portfolio's value [paths, days + 1] from today on, and two named values on the last day."""
    figure, (axes,) = _canvas([title], scale=1.8)
    _fan(axes, np.quantile(values, FAN_LEVELS, axis=0), named=True)
    axes.axhline(np.median(values[:, 0]), color=REAL, lw=0.6)
    for (label, value), marker in zip(marks.items(), "ov", strict=False):
        axes.plot(values.shape[1] - 1, value, marker, color=ALARM, ms=5, label=label, clip_on=False, zorder=3)
    _finish(axes, "trading days ahead", "value")
    return _png(figure)


def _fan(axes: "Axes", quantiles: np.ndarray, named: bool = False) -> None:
    days, middle = np.arange(quantiles.shape[1]), len(FAN_LEVELS) // 2
    for ring in range(middle):
        label = f"{FAN_LEVELS[ring]:.0%} to {FAN_LEVELS[~ring]:.0%}" if named else None
        shade = ("#dceaf8", "#b5d3f0", "#82b4e4")[ring]
        axes.fill_between(days, quantiles[ring], quantiles[~ring], color=shade, lw=0, label=label)
    axes.plot(days, quantiles[middle], color=SYNTHETIC, lw=1.2, label="median" if named else "synthetic")
    axes.locator_params(axis="x", integer=True)
    axes.margins(x=0)


def _book_fan(axes: "Axes", card: Card) -> None:
    real, synthetic = (100 * np.pad(side, [(0, 0), (1, 0)]) for side in _sides(card, "fan"))
    _fan(axes, synthetic)
    axes.plot(real.T, color=REAL, lw=0.7)[0].set_label("real")
    _finish(axes, "day", "cumulative log return, %")


def _against_noise(axes: "Axes", card: Card, fact: str, x: np.ndarray, part: slice = np.s_[:]) -> None:
    real, synthetic = _sides(card, fact)
    axes.fill_between(x, *card.details[f"{fact}_band"][:, part], color=NOISE, lw=0, label="noise")
    axes.plot(x, real[part], color=REAL, lw=1, marker="." * (len(x) < 3), label="real")
    axes.plot(x, synthetic[part], color=SYNTHETIC, lw=1.4, marker="o", ms=2.2, label="synthetic")


def _tails(axes: "Axes", card: Card) -> None:
    rarity, count = -np.log10(TAIL_LEVELS), len(TAIL_LEVELS)
    _against_noise(axes, card, "tails", rarity, np.s_[:count])
    _against_noise(axes, card, "tails", rarity, np.s_[: count - 1 : -1])
    axes.set_xticks([1, 2, 3], ["10", "100", "1,000"])
    _finish(axes, "seen once in this many days", "standard deviations")


def _lags(fact: str, label: str) -> Callable[["Axes", Card], None]:
    def draw(axes: "Axes", card: Card) -> None:
        _against_noise(axes, card, fact, np.arange(len(card.details[f"real_{fact}"])) + 1)
        axes.axhline(0, color=MUTED, lw=0.5)
        axes.locator_params(axis="x", integer=True)
        _finish(axes, "lag, days", label)

    return draw


def _correlation(axes: "Axes", card: Card) -> None:
    real, synthetic = _sides(card, "correlation")
    if len(real) == 1:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "One asset has no correlations", ha="center", fontsize=8, color=MUTED)
        return
    pairs = np.triu_indices(len(real), 1)
    x, y = _thin(real[pairs]), _thin(synthetic[pairs])
    ends = [min(x.min(), y.min(), 0), max(x.max(), y.max()) + 0.05]
    axes.plot(ends, ends, color=REAL, lw=0.7, label="equal")
    axes.plot(x, y, "o", color=SYNTHETIC, ms=4 if len(x) < 200 else 2, mew=0, alpha=0.7, label="a pair of assets")
    _finish(axes, "real correlation", "synthetic correlation")


def _cloud(plane: str, label: str) -> Callable[["Axes", Card], None]:
    def draw(axes: "Axes", card: Card) -> None:
        for points, color, side in zip(_sides(card, plane), (LINES[1], SYNTHETIC), ("real", "synthetic"), strict=True):
            axes.plot(*points.T, "o", color=color, ms=2.4, mew=0, alpha=0.5, label=side)
        _finish(axes, f"{label} 1", f"{label} 2")

    return draw


def _breaches(axes: "Axes", card: Card) -> None:
    returns, var = 100 * card.details["book_returns"][:, 0], 100 * card.details["book_var"][0, :, 0]
    dates = card.details.get("holdout_dates")
    days, breached = np.arange(len(returns)) if dates is None else dates, returns < var
    axes.plot(days, returns, color="#aab4bf", lw=0.4)
    axes.plot(days, var, color=SYNTHETIC, lw=0.8, label="99% VaR")
    count = f"breaches: {breached.sum()}, expected {len(days) / 100:.1f}"
    axes.plot(days[breached], returns[breached], "o", color=ALARM, ms=2.8, mew=0, label=count)
    axes.margins(x=0.01)
    if dates is not None:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks, show_offset=False))
    label = "day of the holdout"
    if card.standard:
        fewest, most = _allowed_breaches(card, len(days))
        label = f"day; the {card.standard} standard allows {fewest} to {most}"
    _finish(axes, label, "log return, %")


def _allowed_breaches(card: Card, days: int) -> tuple[int, int]:
    """The least and the greatest count of the book's 99% breaches that `coverage` passes."""
    low, high = card.limits["breaches_99_1d_long_only"]
    rates = np.arange(days + 1) / days
    allowed = np.flatnonzero((low <= rates) & (rates <= high))
    return allowed[0], allowed[-1]


def _pit(axes: "Axes", card: Card) -> None:
    density = card.details["pit_histogram"]
    axes.stairs(density, np.linspace(0, 1, len(density) + 1), fill=True, color="#82b4e4", label="outcomes")
    axes.axhline(1, color=REAL, lw=0.8, label="a correct forecast")
    axes.set(xlim=(0, 1), ylim=(0, max(2, 1.2 * density.max())))
    _finish(axes, "rank of the outcome in its forecast", "density")


def _nearness(axes: "Axes", card: Card) -> None:
    real, synthetic = _sides(card, "nearness")
    shares = np.linspace(0, 100, len(real))
    axes.plot(real, shares, color=REAL, lw=1, label="holdout")
    axes.plot(synthetic, shares, color=SYNTHETIC, lw=1.4, label="synthetic")
    axes.set_xlim(-0.03, 1.03)
    _finish(axes, "nearest over second nearest distance", "% of days")


def _tstr(axes: "Axes", card: Card) -> None:
    names = [name for name in card.metrics if name.endswith("_tstr_ratio")]
    places = np.arange(len(names))
    low, high = np.transpose([card.bands[name] for name in names])
    axes.bar(places, high - low, 0.3, low, color=NOISE, label="noise")
    axes.use_sticky_edges = False
    axes.plot(places, [card.metrics[name] for name in names], "o", color=SYNTHETIC, ms=4, label="synthetic")
    axes.axhline(1, color=REAL, lw=0.7)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set_xticks(places, [name.removesuffix("_tstr_ratio").replace("step", "day ") for name in names])
    axes.margins(x=0.15)
    _finish(axes, "what is forecast", "error over that of real data")


CHARTS = {
    "fan": Chart("The equal-weight book", "real_fan", _book_fan),
    "tails": Chart("Tails of daily returns", "real_tails", _tails),
    "acf": Chart("Autocorrelation of returns", "real_acf", _lags("acf", "autocorrelation")),
    "abs_acf": Chart("Autocorrelation of absolute returns", "real_abs_acf", _lags("abs_acf", "autocorrelation")),
    "leverage": Chart("A return and the size of later ones", "real_leverage", _lags("leverage", "correlation")),
    "correlation": Chart("Correlations", "real_correlation", _correlation),
    "pca": Chart("PCA of window means", "real_pca", _cloud("pca", "component")),
    "tsne": Chart("t-SNE of window means", "real_tsne", _cloud("tsne", "dimension")),
    "tstr": Chart("Train on synthetic, test on real", "volatility_errors", _tstr),
    "nearness": Chart("Nearness to the training days", "real_nearness", _nearness),
    "breaches": Chart("VaR of the equal-weight book", "book_var", _breaches),
    "pit": Chart("Probability integral transform", "pit_histogram", _pit),
}


def _canvas(titles: Sequence[str], scale: float = 1) -> tuple["Figure", list["Axes"]]:
    """Panels in rows of three. Margins are fixed, since a layout engine would draw everything twice."""
    from matplotlib.figure import Figure

    columns = min(len(titles), 3)
    rows, (width, height) = -(-len(titles) // columns), scale * np.array(PANEL)
    figure = Figure((columns * width, rows * height), dpi=DPI)
    panels = []
    for place, title in enumerate(titles):
        left, bottom = place % columns * width + 0.58, (rows - 1 - place // columns) * height + 0.42
        box = np.array([left, bottom, width - 0.72, height - (0.84 if title else 0.62)])
        axes = figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2)), axisbelow=True)
        axes.set_title(_plain(title), loc="left", y=1, pad=16, fontsize=8.5, fontweight="bold", color=REAL)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(NOISE)
        axes.tick_params(length=0, labelsize=7.5, labelcolor=MUTED)
        axes.locator_params(nbins=round(5 * scale))
        axes.grid(axis="y", color=GRID, lw=0.6)
        axes.yaxis.offsetText.set(fontsize=7.5, color=MUTED, horizontalalignment="right")
        panels.append(axes)
    return figure, panels


def _finish(axes: "Axes", x: str, y: str) -> None:
    """Label the axes. A legend of up to three entries stands above them, where it hides nothing."""
    axes.set_xlabel(x, fontsize=7.5, color=MUTED, labelpad=3)
    axes.set_ylabel(y, fontsize=7.5, color=MUTED, labelpad=3)
    marks = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    place: dict[str, Any] = {"loc": (0, 1.01), "ncols": 3, "frameon": False, "borderpad": 0}
    if len(marks) > 3:
        place = {"loc": "best", "edgecolor": "none"}
    axes.legend(marks.values(), marks, fontsize=7, handlelength=1.1, handletextpad=0.4, columnspacing=0.9, **place)


def _png(figure: "Figure") -> bytes:
    figure.savefig(buffer := BytesIO(), format="png", metadata={"Software": None})
    return buffer.getvalue()


def _sides(card: Card, fact: str) -> tuple[np.ndarray, np.ndarray]:
    return card.details[f"real_{fact}"], card.details[f"synthetic_{fact}"]


def _thin(values: Any) -> np.ndarray:
    return np.asarray(values)[:: len(values) // MAX_POINTS + 1]


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")
