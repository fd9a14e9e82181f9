"""The look that all figures share. Matplotlib is slow to import, so that waits for the first figure."""

import math
from collections.abc import Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

REAL = "#1c2733"
SYNTHETIC = "#2274c4"
CONTRAST = "#e08a1e"
ALARM = "#c8372d"
NOISE = "#d9dee4"
GRID = "#edf0f3"
FAINT = "#aab4bf"
MUTED = "#5b6877"
SHADES = ("#dceaf8", "#b5d3f0", "#82b4e4")
"""Of the synthetic colour, from light to dark."""
LINES = (SYNTHETIC, CONTRAST, "#2e9268", ALARM, "#8258b8", MUTED, "#17a2b0", "#b5651d")

# In inches. Margins are fixed, since a layout engine would draw everything twice.
PANEL_WIDTH = 3.5
PANEL_HEIGHT = 2.5
LEFT_MARGIN = 0.58
BOTTOM_MARGIN = 0.42
SIDE_MARGINS = 0.72  # left and right together
END_MARGINS = 0.62  # bottom and top together
TITLED_END_MARGINS = 0.84

PANELS_IN_ROW = 3
LEGEND_IN_ROW = 3
"""The entries that fit in one line above a panel."""
LABEL_SIZE = 7.5
DPI = 150
"""Sharp on a dense screen; more makes the report, which embeds every image, heavy."""
MAX_POINTS = 2_000
"""Of one series. More take time to draw and cannot be told apart."""


def new_figure(titles: Sequence[str], scale: float = 1) -> tuple["Figure", list["Axes"]]:
    """A figure with one empty panel for each title, in rows of three, at `scale` times the usual size."""
    from matplotlib.figure import Figure

    columns = min(len(titles), PANELS_IN_ROW)
    rows = math.ceil(len(titles) / columns)
    width = scale * PANEL_WIDTH
    height = scale * PANEL_HEIGHT
    figure = Figure((columns * width, rows * height), dpi=DPI)
    panels = []
    for place, title in enumerate(titles):
        row, column = divmod(place, columns)
        left = column * width + LEFT_MARGIN
        bottom = (rows - 1 - row) * height + BOTTOM_MARGIN
        end_margins = TITLED_END_MARGINS if title else END_MARGINS
        inches = np.array([left, bottom, width - SIDE_MARGINS, height - end_margins])
        axes = figure.add_axes(tuple(inches / np.tile(figure.get_size_inches(), 2)), axisbelow=True)
        _style(axes, title, scale)
        panels.append(axes)
    return figure, panels


def _style(axes: "Axes", title: str, scale: float) -> None:
    axes.set_title(plain_text(title), loc="left", y=1, pad=16, fontsize=8.5, fontweight="bold", color=REAL)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(NOISE)
    axes.tick_params(length=0, labelsize=LABEL_SIZE, labelcolor=MUTED)
    axes.locator_params(nbins=round(5 * scale))
    axes.grid(axis="y", color=GRID, lw=0.6)
    axes.yaxis.offsetText.set(fontsize=LABEL_SIZE, color=MUTED, horizontalalignment="right")


def label_axes(axes: "Axes", x: str, y: str) -> None:
    """Name the axes and add the legend. A short one stands above them, where it hides nothing."""
    axes.set_xlabel(x, fontsize=LABEL_SIZE, color=MUTED, labelpad=3)
    axes.set_ylabel(y, fontsize=LABEL_SIZE, color=MUTED, labelpad=3)
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))  # one for each label
    place: dict[str, Any]
    if len(entries) <= LEGEND_IN_ROW:
        place = {"loc": (0, 1.01), "ncols": LEGEND_IN_ROW, "frameon": False, "borderpad": 0}
    else:
        place = {"loc": "best", "edgecolor": "none"}
    axes.legend(entries.values(), entries, fontsize=7, handlelength=1.1, handletextpad=0.4, columnspacing=0.9, **place)


def to_png(figure: "Figure") -> bytes:
    """The image, without Matplotlib's version in it."""
    buffer = BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()


def thinned(values: Any) -> np.ndarray:
    """At most MAX_POINTS of the values, evenly spaced."""
    return np.asarray(values)[:: len(values) // MAX_POINTS + 1]


def plain_text(text: str) -> str:
    """Escape dollar signs, since Matplotlib reads what stands between them as mathematics."""
    return text.replace("$", r"\$")
