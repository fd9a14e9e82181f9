"""What the command line prints. Text is never read as markup, since it may hold a user's names."""

import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from pipelines.market.serving import champion_caveat, serving_champion
from pipelines.planning.grid import Cell
from pipelines.planning.plan import Plan, Status
from pipelines.project.activity import Note
from pipelines.project.references import LeaderboardRef, Task
from synth_models.evaluation.card import GATES
from synth_models.wording import count, some

COLUMNS = {
    "fz0": ("FZ0", ".3f"),
    "auc": ("AUC", ".2f"),
    "pca_spread": ("PCA", ".2f"),
    "correlation_error": ("corr.", ".3f"),
    "es_error": ("ES", ".3f"),
    "acf_error": ("ACF", ".3f"),
    "abs_acf_error": ("|ACF|", ".3f"),
}

console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


class Bars:
    """A bar for the grid and one for each task at work, with the time left; a line for each cell as it ends."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.bars: dict[tuple[Task, str], TaskID] = {}
        self.say = say

    def expect(self, cells: int) -> None:
        self.grid = self.progress.add_task("cells", total=cells, visible=cells > 0)

    def show(self, notes: list[Note]) -> None:
        now = {(note.task, note.stage): note for note in notes if note.task}
        for key in self.bars.keys() - now.keys():
            self.progress.remove_task(self.bars.pop(key))
        for (task, stage), note in now.items():
            if (task, stage) not in self.bars:
                self.bars[task, stage] = self.progress.add_task(f"{label(task)}: {stage}", total=None)
            self.progress.update(self.bars[task, stage], completed=note.done, total=note.total or None)

    def finish(self, status: Status, failed: bool) -> None:
        self.progress.advance(self.grid)
        if failed or status.state != "current":
            return say(f"{status.cell}: {'failed' if failed else status.state}")
        faults = [GATES[gate] for gate, passed in status.gates.items() if not passed]
        scores = f"FZ0 {status.metrics['fz0']:.3f}, AUC {status.metrics['auc']:.2f}"
        say(f"{status.cell}{' (quick)' * status.quick}: {scores}; {', '.join(faults) or 'passes every gate'}")


@contextmanager
def bars() -> Iterator[Bars]:
    text = TextColumn("{task.description}", markup=False)
    columns = (text, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield Bars(progress)


def label(task: Task) -> str:
    return str(Cell.parse(task.partition)) if task.job == "cell" else task.partition or task.job


def show_leaderboard(plan: Plan) -> None:
    """Means over each model's current cells, and the ranking if it is of these very cells."""
    board = plan.store.read(LeaderboardRef, "leaderboard")
    board = board if board and board.digest == plan.digest else None
    ranks, standings = (board.ranks, board.standings) if board else ({}, {})
    models: dict[str, list[Status]] = defaultdict(list, {model: [] for model in standings})
    for cell, status in plan.cells.items():
        models[cell.model].append(status)
    if data := plan.data:
        say(f"\n{count(data.assets, 'asset')}. Training: {data.train}. Holdout: {data.holdout}.")
        if data.warning:
            say(f"Warning: {data.warning}")
    table = Table("#", "model", "cells", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title, _ in COLUMNS.values():
        table.add_column(title, justify="right")
    for model, cells in models.items():
        states = Counter("quick" if cell.state == "current" and cell.quick else cell.state for cell in cells)
        scored = [cell.metrics for cell in cells if cell.state == "current"]
        scores = [_mean([metrics[name] for metrics in scored], style) for name, (_, style) in COLUMNS.items()]
        table.add_row(ranks.get(model, ""), model, ", ".join(f"{n} {state}" for state, n in states.items()), *scores)
    console.print(table)
    say("Ideal: lowest FZ0, AUC near 0.5, PCA spread 1, and 0 for the errors in correlation, ES and ACFs.")
    for model in [model for model in standings if model not in ranks]:
        say(f"  {model}: {standings[model]}")
    if board:
        say(board.verdict)
    champion, pinned = serving_champion(plan.project)
    if champion:
        version = f"version {champion.version}, pinned" if pinned else f"version {champion.version}"
        caveat = champion_caveat(plan.project, champion, pinned)
        say(f"Champion: {champion.model}, as {champion.uri} ({version}). {caveat}".strip())


def _mean(values: list[float], style: str) -> str:
    spread = f"\n±{statistics.stdev(values):{style}}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):{style}}{spread}" if values else ""


def grouped(causes: dict[str, str]) -> list[str]:
    """One line for each cause.

    >>> grouped({"a": "too few rows", "b": "too few rows"})
    ['a, b: too few rows']
    """
    names = defaultdict(list)
    for name, cause in causes.items():
        names[cause].append(name)
    return [f"{some(names[cause])}: {cause}" for cause in names]
