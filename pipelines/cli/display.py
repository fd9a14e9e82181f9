"""What `synth run` and `synth status` print. Text is never read as markup, since it may hold a user's names."""

import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rich import box, progress
from rich.console import Console
from rich.table import Table

from pipelines.planning.caveats import champion_caveats
from pipelines.planning.plan import Plan, Status
from pipelines.project.references import LeaderboardRef, Progress
from pipelines.project.tasks import Task
from pipelines.tracking.champion import served_champion
from synth_models.evaluation.card import GATES
from synth_models.wording import count, some


class Column(NamedTuple):
    metric: str
    title: str
    style: str


COLUMNS = [
    Column("fz0", "FZ0", ".3f"),
    Column("auc", "AUC", ".2f"),
    Column("pca_spread", "PCA", ".2f"),
    Column("correlation_error", "corr.", ".3f"),
    Column("es_error", "ES", ".3f"),
    Column("acf_error", "ACF", ".3f"),
    Column("abs_acf_error", "|ACF|", ".3f"),
]
PIPED_WIDTH = 160  # characters in a line that goes to no terminal

console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


class Bars:
    """A bar for the grid and one for each task at work, with the time left; a line for each cell as it ends."""

    def __init__(self, display: progress.Progress) -> None:
        self.display = display
        self.bars: dict[tuple[Task, str], progress.TaskID] = {}

    def say(self, line: str) -> None:
        say(line)

    def expect(self, cells: int) -> None:
        self.grid = self.display.add_task("cells", total=cells, visible=cells > 0)

    def show(self, progress: list[Progress]) -> None:
        stages = {(each.task, each.stage): each for each in progress if each.task}
        for ended in self.bars.keys() - stages.keys():
            self.display.remove_task(self.bars.pop(ended))
        for (task, stage), each in stages.items():
            if (task, stage) not in self.bars:
                self.bars[task, stage] = self.display.add_task(f"{task}: {stage}", total=None)
            self.display.update(self.bars[task, stage], completed=each.done, total=each.total or None)

    def finish(self, status: Status, failed: bool) -> None:
        self.display.advance(self.grid)
        say(f"{status.cell}: failed" if failed else _outcome(status))


@contextmanager
def bars() -> Iterator[Bars]:
    text = progress.TextColumn("{task.description}", markup=False)
    columns = (text, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
        yield Bars(display)


def _outcome(status: Status) -> str:
    if status.state != "current":
        return f"{status.cell}: {status.state}"
    name = f"{status.cell} (quick)" if status.quick else str(status.cell)
    faults = ", ".join(GATES[gate] for gate, passed in status.gates.items() if not passed)
    return f"{name}: FZ0 {status.metrics['fz0']:.3f}, AUC {status.metrics['auc']:.2f}; {faults or 'passes every gate'}"


def show_leaderboard(plan: Plan) -> None:
    """Means over each model's current cells, and the ranking if it is of these very cells."""
    board = plan.records.leaderboard.read()
    if board and board.digest != plan.digest:
        board = None
    if plan.data:
        say(f"\n{count(plan.data.assets, 'asset')}. Training: {plan.data.train}. Holdout: {plan.data.holdout}.")
        if plan.data.warning:
            say(f"Warning: {plan.data.warning}")
    console.print(_table(plan, board))
    say("Ideal: lowest FZ0, AUC near 0.5, PCA spread 1, and 0 for the errors in correlation, ES and ACFs.")
    if board:
        for model, standing in board.standings.items():
            if model not in board.ranks:
                say(f"  {model}: {standing}")
        say(board.verdict)
    if served := served_champion(plan.project):
        champion = served.champion
        version = f"version {champion.version}, pinned" if served.pinned else f"version {champion.version}"
        sentences = [f"Champion: {champion.model}, as {champion.uri} ({version}).", *champion_caveats(plan, served)]
        say(" ".join(sentences))


def _table(plan: Plan, board: LeaderboardRef | None) -> Table:
    """A row for each model, in the board's order."""
    ranks = board.ranks if board else {}
    by_model: dict[str, list[Status]] = {model: [] for model in board.standings} if board else {}
    for cell, status in plan.cells.items():
        by_model.setdefault(cell.model, []).append(status)
    table = Table("#", "model", "cells", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in COLUMNS:
        table.add_column(column.title, justify="right")
    for model, cells in by_model.items():
        states = Counter("quick" if cell.state == "current" and cell.quick else cell.state for cell in cells)
        scored = [cell.metrics for cell in cells if cell.state == "current"]
        means = [_mean([metrics[column.metric] for metrics in scored], column.style) for column in COLUMNS]
        table.add_row(ranks.get(model, ""), model, ", ".join(f"{n} {state}" for state, n in states.items()), *means)
    return table


def _mean(values: list[float], style: str) -> str:
    if not values:
        return ""
    mean = f"{statistics.fmean(values):{style}}"
    return f"{mean}\n±{statistics.stdev(values):{style}}" if len(values) > 1 else mean


def grouped(causes: dict[str, str]) -> list[str]:
    """One line for each cause.

    >>> grouped({"a": "too few rows", "b": "too few rows"})
    ['a, b: too few rows']
    """
    names = defaultdict(list)
    for name, cause in causes.items():
        names[cause].append(name)
    return [f"{some(names[cause])}: {cause}" for cause in names]
