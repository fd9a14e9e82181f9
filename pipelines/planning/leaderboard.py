"""From the plan's cells to a ranking and a report."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from pipelines.planning.plan import Plan, Status
from pipelines.project.errors import LostOutput
from pipelines.project.folder import Project
from pipelines.project.provenance import code_label
from pipelines.project.references import DataRef, LeaderboardRef
from pipelines.project.tasks import Cell, Task
from pipelines.tracking.monitor import LOSSES
from pipelines.tracking.scores import whole_card
from synth_models.evaluation import report
from synth_models.evaluation.card import Card
from synth_models.evaluation.ranking import Ranking, rank
from synth_models.wording import some

if TYPE_CHECKING:
    from pipelines.tracking.tracker import Tracker


class Leaderboard:
    """Only current cells are scored, so every line rests on the same data."""

    def __init__(self, plan: Plan, data: DataRef, tracker: "Tracker") -> None:
        self.plan, self.data, self.tracker = plan, data, tracker
        self.cards = {cell: self._card(status) for cell, status in plan.cells.items() if status.state == "current"}
        self.barred = {
            status.cell.model: "quick run" if status.state == "current" else f"a seed is {status.state}"
            for status in plan.cells.values()
            if status.reason or status.quick  # a seed that was never trained has neither
        }
        self.ranking = self._rank()

    def ref(self, run_id: str) -> LeaderboardRef:
        standings, cells = self.ranking.standings, self.plan.cells
        scored = {line.model for line in standings}
        unscored = {cell.model: "not scored" for cell in cells if cell.model not in scored}
        winning = [cells[cell].fit for cell in self.cards if cell.model == self.ranking.winner]
        return LeaderboardRef(
            digest=self.plan.digest,
            run_id=run_id,
            verdict=self.ranking.verdict,
            ranks={line.model: f"{line.rank}=" if line.tied else str(line.rank) for line in standings if line.rank},
            standings={line.model: line.status for line in standings},
            undecided=unscored | self.barred,
            winner=self.ranking.winner,
            validated_by=[fit for fit in winning if fit],
            data=self.data,
        )

    def html(self) -> str:
        lowest_seeds: dict[str, Cell] = {}
        for cell in self.cards:
            lowest_seeds.setdefault(cell.model, cell)
        cells = [self._report_cell(status, cell in lowest_seeds.values()) for cell, status in self.plan.cells.items()]
        holdout = self.plan.store.returns(self.data.holdout)
        about = describe_data(self.plan.project, self.data)
        return report.render(self.ranking, cells, data=about, symbols=holdout.symbols, dates=holdout.dates)

    def _rank(self) -> Ranking:
        by_model = defaultdict(list)
        for cell, card in self.cards.items():
            by_model[cell.model].append(card)
        ranking = rank(by_model, self.barred)
        untrained = [cell.seed for cell in self.plan.cells if cell.model == ranking.winner and cell not in self.cards]
        if untrained:
            return replace(ranking, remark=f"It was judged without its untrained seed {some(untrained)}.")
        return ranking

    def _card(self, status: Status) -> Card:
        assert status.fit and status.evaluation_id
        if card := whole_card(self.tracker, status.fit.run_id, status.evaluation_id):
            return card
        message = f"the scores of {status.cell} are missing from MLflow; the next run scores it again"
        raise LostOutput(Task("cell", *status.cell), message)

    def _report_cell(self, status: Status, with_losses: bool) -> report.Cell:
        return report.Cell(
            *status.cell,
            state=status.state,
            quick=status.quick,
            error=status.reason or None,
            card=self.cards.get(status.cell),
            losses=self.tracker.curves(status.fit.run_id, LOSSES) if status.fit and with_losses else {},
            lineage=_describe_fit(status),
        )


def _describe_fit(status: Status) -> dict[str, str]:
    if not status.fit:
        return {}
    settings = {key: value for key, value in status.fit.fields.items() if key != "train_digest"}
    return {
        "Fit id": status.fit.fit_id,
        "Weights digest": status.fit.weights_digest,
        "Evaluation id": status.evaluation_id or "",
        "MLflow run": status.fit.run_id,
        "Code": code_label(status.fit.code),
        "Settings": ", ".join(f"{key}={settings[key]}" for key in sorted(settings)),
    }


def describe_data(project: Project, data: DataRef) -> dict[str, str]:
    """The data behind a report, as its reader needs it."""
    symbols = project.store.returns(data.holdout).symbols
    sources = project.store.origin(data.prices)["sources"]
    described = {
        "Source": some([source["name"] for source in sources]),
        "Assets": f"{len(symbols)}: {some(symbols)}",
        "Training": str(data.train),
        "Holdout": str(data.holdout),
        "Train digest": data.train.digest,
        "Holdout digest": data.holdout.digest,
    }
    if data.warning:
        described["Warning"] = data.warning
    return described
